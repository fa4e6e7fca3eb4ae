// Columns that are as wide as their widest cell.
#pragma once

#include "core/base/buffer.h"

// Start it with its alignments and the rest zeroed: `frl_table table = {.alignments = "llr"}`.
typedef struct {
    const char *alignments; // 'l' or 'r' for each column
    frl_buffer cells;       // each with its terminator
} frl_table;

// `cells` has one text per column.
void frl_table_add_row(frl_table *table, const char *const *cells, size_t count);
#define FRL_TABLE_ROW(table, ...)                                \
    frl_table_add_row(table, (const char *const[]){__VA_ARGS__}, \
                      FRL_COUNT(((const char *const[]){__VA_ARGS__})))

// A row of a table with two columns.
void frl_table_add_fact(frl_table *table, const char *label, const char *format, ...) FRL_PRINTF(3);

// Appends the rows, safe for a terminal, and frees the table.
void frl_table_finish(frl_table *table, frl_buffer *out);
