// link: frl_display
#include "client/cli/display/chart.h"
#include "client/cli/display/format.h"
#include "client/cli/display/meter.h"
#include "client/cli/display/table.h"
#include "core/base/rng.h"
#include "core/base/utf8.h"
#include "tests/unit/harness.h"

#include <float.h>
#include <math.h>

#define ASSERT_TEXT(formatted, expected)         \
    do {                                         \
        frl_formatted result = formatted;        \
        ck_assert_str_eq(result.text, expected); \
    } while (0)

static frl_curve curve;
static frl_buffer out;

// In characters, without escape sequences.
static int widest_line(const char *text) {
    int widest = 0;
    for (int width = 0; *text; text++) {
        if (*text == '\033')
            text += strcspn(text, "mK");
        else if (*text == '\n' || *text == '\r')
            width = 0;
        else
            width += (*text & 0xc0) != 0x80;
        widest = FRL_MAX(widest, width);
    }
    return widest;
}

static int count_lines(const char *text) {
    int lines = 0;
    for (; (text = strchr(text, '\n')); text++)
        lines++;
    return lines;
}

static const char *draw(int columns, int rows, bool unicode) {
    frl_buffer_clear(&out);
    frl_chart_draw(&curve, &(frl_terminal){.columns = columns, .rows = rows, .unicode = unicode}, &out);
    return out.data;
}

START_TEST(numbers_are_rounded_before_their_unit_is_chosen) {
    ASSERT_TEXT(frl_format_count(999), "999");
    ASSERT_TEXT(frl_format_count(-100000), "-100,000");
    ASSERT_TEXT(frl_format_count(INT64_MAX), "9,223,372,036,854,775,807");
    ASSERT_TEXT(frl_format_compact(45123), "45.1k");
    ASSERT_TEXT(frl_format_compact(999700), "1M");
    ASSERT_TEXT(frl_format_value(-151.26), "-151.3");
    ASSERT_TEXT(frl_format_value(NAN), "-");
    ASSERT_TEXT(frl_format_value(-DBL_MAX), "-1.8e+308");
    ASSERT_TEXT(frl_format_bytes(1023), "1023 B");
    ASSERT_TEXT(frl_format_bytes((1 << 20) - 1), "1.0 MiB");
    ASSERT_TEXT(frl_format_seconds(0.254), "0.25s");
    ASSERT_TEXT(frl_format_seconds(59.7), "1m00s");
    ASSERT_TEXT(frl_format_seconds(7800), "2h10m");
    ASSERT_TEXT(frl_format_seconds(INFINITY), "-");
    ASSERT_TEXT(frl_format_time(86400), "1970-01-02T00:00:00Z");
}

START_TEST(cleaning_disarms_escapes_and_keeps_text) {
    static const char text[] = "\033[2J \xc2\x9b \x9b \a\0\x7f a\rb\r\n\tcaf\xc3\xa9";
    frl_buffer_clear(&out);
    frl_terminal_clean(text, sizeof text - 1, &out);
    ck_assert_str_eq(out.data, "?[2J ? ? ??? a?b\n\tcaf\xc3\xa9");
}

START_TEST(a_table_aligns_characters_and_keeps_a_row_on_one_line) {
    frl_table table = {.alignments = "lrl"};
    FRL_TABLE_ROW(&table, "caf\xc3\xa9", "1", "a\nb");
    FRL_TABLE_ROW(&table, "x", "100", "\033c");
    frl_buffer_clear(&out);
    frl_table_finish(&table, &out);
    ck_assert_str_eq(out.data, "caf\xc3\xa9    1  a b\nx     100  ?c\n");
}

START_TEST(a_chart_puts_values_at_their_ticks) {
    curve = (frl_curve){0};
    frl_curve_add(&curve, 0, -100);
    frl_curve_add(&curve, 499, -100);
    frl_curve_add(&curve, 500, NAN);
    frl_curve_add(&curve, 520, 100);
    frl_curve_add(&curve, 1000, 100);
    ck_assert_str_eq(draw(27, 14, false), " 100 +          .---------\n"
                                          "     |          :\n"
                                          "   0 +         .'\n"
                                          "     |         :\n"
                                          "-100 +---------'\n"
                                          "     ++---------+--------+\n"
                                          "      0        500      1k\n");
    ck_assert(strstr(draw(27, 14, true), "-100 ┤⠒⠒⠒"));
}

START_TEST(a_chart_spends_no_rows_on_a_tick_far_from_the_curve) {
    curve = (frl_curve){0};
    frl_curve_add(&curve, 0, -10);
    frl_curve_add(&curve, 100, 390);
    const char *text = draw(80, 30, false);
    ck_assert(strstr(text, "400 +") && strstr(text, "  0 +") && !strstr(text, "-100"));
}

START_TEST(any_curve_fits_any_terminal) {
    static const double scales[] = {0, DBL_MIN, 1e-7, 1, 12345, 1e18, DBL_MAX / 2};
    frl_rng rng = {.key = 1};
    for (int trial = 0; trial < 2000; trial++) {
        curve.count = 0;
        double offset = scales[trial % 7] * (trial % 3 - 1);
        double last_step = pow(10, frl_rng_uniform(&rng, -1, 18));
        for (int i = 0; i < 1 + trial % 50; i++)
            frl_curve_add(&curve, frl_rng_uniform(&rng, -0.1, 1) * last_step,
                          offset + scales[trial / 7 % 7] * frl_rng_uniform(&rng, -1, 1));
        int columns = (int)frl_rng_uniform(&rng, 30, 200);
        int rows = (int)frl_rng_uniform(&rng, 10, 60);
        const char *text = draw(columns, rows, trial % 2);
        ck_assert_int_lt(widest_line(text), columns);
        ck_assert_int_lt(count_lines(text), rows);
        ck_assert(frl_utf8_valid(text, out.size) && !strstr(text, "nan") && !strstr(text, "inf"));
        ck_assert_int_ge(count_lines(draw(1, 1, true)), 5); // too small to fit, and still a chart
    }
}

START_TEST(a_long_curve_is_averaged_evenly) {
    curve = (frl_curve){0};
    for (int i = 0; i < 4 * FRL_MAX_CURVE_POINTS; i++)
        frl_curve_add(&curve, i, 2 * i);
    ck_assert_int_eq(curve.count, FRL_MAX_CURVE_POINTS);
    for (int i = 0; i < curve.count; i += 1000) {
        ck_assert_double_eq_tol(curve.points[i].step, 4 * i + 1.5, 1e-9);
        ck_assert_double_eq_tol(curve.points[i].value, 8 * i + 3, 1e-9);
    }
}

START_TEST(a_live_line_never_wraps) {
    frl_reading reading = {.steps = 45100, .total_steps = 100000, .seconds = 10, .recent_return = -1234.56};
    for (int columns = 1; columns <= 120; columns++) {
        frl_buffer_clear(&out);
        frl_terminal terminal = {.columns = columns, .live = true, .unicode = true, .colour = true};
        frl_meter_update(&(frl_meter){0}, &reading, &terminal, &out);
        ck_assert_int_lt(widest_line(out.data), columns);
        ck_assert(out.data[0] == '\r' && count_lines(out.data) == 0);
        ck_assert(columns < 80 ||
                  strstr(out.data, " 45%  45.1k/100k  return -1234.6  12s left  4.51k steps/s"));
    }
}

START_TEST(plain_progress_is_sparse) {
    frl_meter meter = {0};
    frl_buffer_clear(&out);
    for (int i = 0; i <= 1000; i++) {
        frl_reading reading = {
            .steps = i, .total_steps = 1000, .seconds = i / 10.0, .recent_return = NAN, .last = i == 1000};
        frl_meter_update(&meter, &reading, &(frl_terminal){.columns = 80}, &out);
    }
    ck_assert_int_eq(count_lines(out.data), 10);
    ck_assert(!strpbrk(out.data, "\r\033") && strstr(out.data, "100%  1k/1k  in 1m40s  10 steps/s\n"));
}

Suite *frl_test_suite(void) {
    return FRL_SUITE(
        "display", numbers_are_rounded_before_their_unit_is_chosen, cleaning_disarms_escapes_and_keeps_text,
        a_table_aligns_characters_and_keeps_a_row_on_one_line, a_chart_puts_values_at_their_ticks,
        a_chart_spends_no_rows_on_a_tick_far_from_the_curve, any_curve_fits_any_terminal,
        a_long_curve_is_averaged_evenly, a_live_line_never_wraps, plain_progress_is_sparse);
}
