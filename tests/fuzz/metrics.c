// metrics.csv, read in small pages, and from a cursor that no page gave.
#include "core/format/metrics_csv.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <string.h>

enum { PAGE_ROWS = 3 };

// Writes the rows out again, up to the first bad page.
static bool copy_rows(const char *path, uint64_t offset, size_t size, frl_buffer *out) {
    frl_metrics_page page = {.more = true};
    frl_error error = {0};
    frl_metrics_csv_write_header(out);
    while (page.more && frl_metrics_csv_read(path, offset, PAGE_ROWS, &page, &error)) {
        FUZZ_REQUIRE(page.count <= PAGE_ROWS && page.next_offset <= size);
        FUZZ_REQUIRE(page.next_offset > offset || !page.more);
        for (int i = 0; i < page.count; i++)
            frl_metrics_csv_write(out, &page.rows[i]);
        offset = page.next_offset;
    }
    frl_metrics_page_free(&page);
    if (error.code != FRL_OK)
        fuzz_check_refusal(&error);
    return error.code == FRL_OK;
}

static void run(const uint8_t *data, size_t size) {
    frl_buffer first = {0};
    frl_buffer second = {0};
    const char *path = fuzz_file_of(data, size);
    copy_rows(path, size / 2, size, &first);
    frl_buffer_clear(&first);

    copy_rows(path, 0, size, &first);
    FUZZ_REQUIRE(copy_rows(fuzz_file_of(first.data, first.size), 0, first.size, &second));
    FUZZ_REQUIRE(strcmp(first.data, second.data) == 0);
    frl_buffer_free(&first);
    frl_buffer_free(&second);
}

static void prepare(void) {
    const frl_metric rows[] = {{1, 0.25, "charts/SPS", 1e6},
                               {20, 4294967296.1, "a, \"quoted\"\nname", NAN},
                               {300, 2.5, "losses/qf_loss", -INFINITY},
                               {4000, 3, "eval/episodic_return", -1.5e-9}};
    frl_buffer file = {0};
    frl_metrics_csv_write_header(&file);
    for (size_t i = 0; i < FRL_COUNT(rows); i++)
        frl_metrics_csv_write(&file, &rows[i]);
    fuzz_add_seed(file.data, file.size);
    frl_buffer_free(&file);
    static const char *const words[] = {"\r\n", "\"\"", "nan", "inf", "0x1p3", "1e999", "\xef\xbb\xbf"};
    fuzz_add_words(words, FRL_COUNT(words));
}

const fuzz_target fuzz_metrics = {"metrics", 3000, 1024, prepare, run, fuzz_mutate_text};
