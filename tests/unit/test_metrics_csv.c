#include "core/base/limits.h"
#include "core/format/metrics_csv.h"
#include "tests/unit/scratch.h"

#include <math.h>

#define HEADER "step,seconds,name,value\n"

static frl_metrics_page page;
static frl_error error;

static bool read_text(const char *text, uint64_t offset) {
    return frl_metrics_csv_read(frl_scratch_write("metrics.csv", text), offset, 0, &page, &error);
}

START_TEST(awkward_names_and_values_come_back_unchanged) {
    static const frl_metric metrics[] = {
        {1, 0.25, "charts/SPS", 0.1},       {2, 1, "a,b", -INFINITY}, {3, 2, "say \"hi\"\r\nthere", 1e-300},
        {FRL_MAX_STEPS, 3, "=1+1", 1 / 3.}, {5, 4, "'quoted", 0},     {6, 5, "", NAN}};
    frl_buffer text = {0};
    frl_metrics_csv_write_header(&text);
    for (size_t i = 0; i < FRL_COUNT(metrics); i++)
        frl_metrics_csv_write(&text, &metrics[i]);
    ck_assert(strstr(text.data, HEADER "1,0.25,charts/SPS,0.1\n2,1,\"a,b\",-inf\n") == text.data);
    ck_assert(strstr(text.data, ",'=1+1,"));

    FRL_ASSERT_OK(read_text(text.data, 0), error);
    ck_assert_int_eq(page.count, FRL_COUNT(metrics));
    for (int i = 0; i < page.count; i++) {
        ck_assert_str_eq(page.rows[i].name, metrics[i].name);
        ck_assert(page.rows[i].step == metrics[i].step && page.rows[i].seconds == metrics[i].seconds);
        ck_assert(isnan(metrics[i].value) ? isnan(page.rows[i].value)
                                          : page.rows[i].value == metrics[i].value);
    }
    frl_buffer_free(&text);
}
END_TEST

START_TEST(a_growing_file_gives_each_row_once_and_whole) {
    const char *whole = HEADER "0,0,a,125\n1,0,\"b\nc\",125\n2,0,d,125\n";
    char so_far[100] = "";
    int rows = 0;
    for (size_t size = 0; size <= strlen(whole); size++) {
        FRL_ASSERT_OK(read_text(memcpy(so_far, whole, size), size ? page.next_offset : 0), error);
        for (int i = 0; i < page.count; i++)
            ck_assert(page.rows[i].step == rows++ && page.rows[i].value == 125);
        ck_assert(!page.more);
    }
    ck_assert_int_eq(rows, 3);
}
END_TEST

START_TEST(pages_cover_a_long_file_whichever_limit_ends_them) {
    enum { ROWS = 20000 };
    frl_buffer text = {0};
    frl_buffer_printf(&text, HEADER);
    for (int i = 0; i < ROWS; i++)
        frl_buffer_printf(&text, "%d,0,%0*d,1\n", i, i < ROWS / 2 ? 1 : 100, 0);
    const char *path = frl_scratch_write("long.csv", text.data);
    for (int max_rows = 0; max_rows <= 1000; max_rows += 1000) {
        int in_order = 0;
        page.next_offset = 0;
        do {
            FRL_ASSERT_OK(frl_metrics_csv_read(path, page.next_offset, max_rows, &page, &error), error);
            ck_assert_int_le(page.count, max_rows ? max_rows : FRL_MAX_METRICS_PAGE_ROWS);
            for (int i = 0; i < page.count; i++)
                in_order += page.rows[i].step == in_order;
        } while (page.more);
        ck_assert_int_eq(in_order, ROWS);
        ck_assert_uint_eq(page.next_offset, text.size);
    }
    frl_buffer_free(&text);
    frl_metrics_page_free(&page);
}
END_TEST

START_TEST(a_file_saved_by_a_spreadsheet_reads_the_same) {
    FRL_ASSERT_OK(read_text("\xEF\xBB\xBF\"step\",seconds,name,value\r\n\r\n1E+06,\"2\",a,3\r\n,,,\r\n", 0),
                  error);
    ck_assert(page.count == 1 && page.rows[0].step == 1000000 && page.rows[0].value == 3);
}
END_TEST

START_TEST(bad_files_and_offsets_are_refused) {
    FRL_ASSERT_FAILS(read_text("a,b\n1,2\n", 0), error, FRL_BAD_INPUT, "not a fastrl metrics file");
    FRL_ASSERT_FAILS(read_text(HEADER "1,2,a\n", 0), error, FRL_BAD_INPUT, "row at byte 24");
    FRL_ASSERT_FAILS(read_text(HEADER "1,2,a,0,5\n", 0), error, FRL_BAD_INPUT, "row at byte 24");
    FRL_ASSERT_FAILS(read_text(HEADER "nan,2,a,0\n", 0), error, FRL_BAD_INPUT, "row at byte 24");
    FRL_ASSERT_FAILS(read_text(HEADER "11,2,a,3\n", 25), error, FRL_BAD_INPUT, "starts at byte 25");
    FRL_ASSERT_FAILS(read_text(HEADER, 99), error, FRL_BAD_INPUT, "starts at byte 99");
    FRL_ASSERT_FAILS(frl_metrics_csv_read("/dev/zero", 0, 0, &page, &error), error, FRL_BAD_INPUT,
                     "never ends");
    FRL_ASSERT_FAILS(frl_metrics_csv_read(frl_test_path("none"), 0, 0, &page, &error), error, FRL_NOT_FOUND,
                     "none");
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("metrics_csv", awkward_names_and_values_come_back_unchanged,
                     a_growing_file_gives_each_row_once_and_whole,
                     pages_cover_a_long_file_whichever_limit_ends_them,
                     a_file_saved_by_a_spreadsheet_reads_the_same, bad_files_and_offsets_are_refused);
}
