// metrics.csv: the header `step,seconds,name,value`, then one row per point, quoted as RFC 4180 says.
#pragma once

#include "core/base/buffer.h"

#include <stdint.h>
#include <stdio.h>

typedef struct {
    int64_t step;
    double seconds; // since the run began
    const char *name;
    double value; // may be NaN or infinite
} frl_metric;

void frl_metrics_csv_write_header(frl_buffer *out);
void frl_metrics_csv_write(frl_buffer *out, const frl_metric *metric);

// Start with it zeroed. It can be read into again and again, and owns the rows and their names.
typedef struct {
    frl_metric *rows;
    int count;
    uint64_t next_offset; // where the next page starts
    bool more;            // the page filled up before the file ended
    frl_buffer text;
} frl_metrics_page;

// Reads up to `max_rows` (at most FRL_MAX_METRICS_PAGE_ROWS, also meant by 0) from a byte offset, which is
// 0 or an earlier page's `next_offset`. An unfinished last line is left for a later call, so a file can be
// read while it is written. FRL_NOT_FOUND if there is no file; FRL_BAD_INPUT for a bad row or offset.
bool frl_metrics_csv_read(const char *path, uint64_t offset, int max_rows, frl_metrics_page *page,
                          frl_error *error);
void frl_metrics_page_free(frl_metrics_page *page);

// Where the file ends, leaving out the rows at its end whose steps lie past `last_step`. A last row with no
// line end is left out too, unless `last_step` is below INT64_MAX and vouches for it.
int64_t frl_metrics_csv_measure(FILE *file, int64_t last_step);
