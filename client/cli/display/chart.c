// Each character cell is a grid of 2 x 4 dots, which a Braille pattern can show exactly.
#include "client/cli/display/chart.h"

#include "client/cli/display/axis.h"

#include <assert.h>
#include <math.h>
#include <string.h>

enum {
    DOTS_ACROSS = 2,
    DOTS_DOWN = 4,
    MIN_COLUMNS = 8,
    MAX_COLUMNS = 100,
    MIN_ROWS = 5,
    MAX_ROWS = 17,
    OTHER_ROWS = 9, // of the terminal, for the title, the step axis and what follows a chart
    ROWS_PER_TICK = 3,
    COLUMNS_PER_TICK = 12,
};

void frl_curve_add(frl_curve *curve, double step, double value) {
    if (!isfinite(value))
        return;
    if (curve->count == 0 || curve->in_last == (int64_t)1 << curve->halvings) {
        if (curve->count == FRL_MAX_CURVE_POINTS) {
            curve->count /= 2;
            curve->halvings++;
            for (int i = 0; i < curve->count; i++)
                curve->points[i] =
                    (frl_point){(curve->points[2 * i].step + curve->points[2 * i + 1].step) / 2,
                                (curve->points[2 * i].value + curve->points[2 * i + 1].value) / 2};
        }
        curve->points[curve->count++] = (frl_point){0};
        curve->in_last = 0;
    }
    frl_point *last = &curve->points[curve->count - 1];
    curve->in_last++;
    last->step += (step - last->step) / (double)curve->in_last;
    last->value += (fmin(fmax(value, -FRL_LARGEST_DRAWN_VALUE), FRL_LARGEST_DRAWN_VALUE) - last->value) /
                   (double)curve->in_last;
}

// The value axis: ticks are whole multiples of `spacing`, each in the middle of a row.
typedef struct {
    double spacing;
    double first_tick; // in spacings
    int intervals;
    int rows_per_interval;
    int low_row, high_row; // those that are drawn, counted from the first tick's
} value_axis;

typedef struct {
    const frl_terminal *terminal;
    const frl_point *points;
    int point_count;
    const frl_frame *frame; // NULL fits the axes to the points
    int columns, label_width;
    double last_step;
    double means[MAX_COLUMNS * DOTS_ACROSS]; // of the points in each column of dots; NaN for none
    value_axis axis;
    uint8_t cells[MAX_ROWS][MAX_COLUMNS]; // Braille bits, bottom row first
    bool shaded[MAX_ROWS][MAX_COLUMNS];
} chart;

static void average_columns(chart *c) {
    int width = c->columns * DOTS_ACROSS;
    int counts[MAX_COLUMNS * DOTS_ACROSS] = {0};
    memset(c->means, 0, sizeof c->means);
    for (int i = 0; i < c->point_count; i++) {
        long x = lround(fmax(c->points[i].step, 0) / c->last_step * (width - 1));
        c->means[x] += c->points[i].value;
        counts[x]++;
    }
    for (int x = 0; x < width; x++)
        c->means[x] = counts[x] ? c->means[x] / counts[x] : NAN;
}

static double row_of(const value_axis *axis, double value) {
    return (value / axis->spacing - axis->first_tick) * axis->rows_per_interval;
}

// Leaves out the empty rows towards an outer tick that the curve does not come near, if two other ticks
// remain.
static value_axis with_rows(value_axis axis, int rows_per_interval, double low, double high) {
    axis.rows_per_interval = rows_per_interval;
    int top = axis.intervals * rows_per_interval;
    int low_row = (int)lround(row_of(&axis, low));
    int high_row = (int)lround(row_of(&axis, high));
    axis.low_row = axis.intervals < 3 || low_row <= 1 ? 0 : low_row;
    axis.high_row = axis.intervals < 3 || high_row >= top - 1 ? top : high_row;
    return axis;
}

static value_axis choose_axis(const chart *c, int max_rows) {
    double low = c->frame ? c->frame->least : INFINITY;
    double high = c->frame ? c->frame->greatest : -INFINITY;
    for (int x = 0; x < c->columns * DOTS_ACROSS; x++) {
        low = fmin(low, c->means[x]);
        high = fmax(high, c->means[x]);
    }
    frl_widen_range(&low, &high);
    int most_intervals = FRL_MAX(2, (max_rows - 1) / 2);
    value_axis axis = {.spacing = frl_round_spacing((high - low) * ROWS_PER_TICK / (max_rows + 2))};
    for (;;) { // ends once a spacing covers the span
        axis.first_tick = floor(low / axis.spacing + 1e-9);
        axis.intervals = (int)fmax(1, ceil(high / axis.spacing - 1e-9) - axis.first_tick);
        if (axis.intervals <= most_intervals)
            break;
        axis.spacing = frl_round_spacing(axis.spacing * 1.5);
    }
    for (int rows = max_rows;; rows--) {
        axis = with_rows(axis, rows, low, high);
        if (axis.high_row - axis.low_row < max_rows)
            return axis;
    }
}

static frl_formatted tick_label(const value_axis *axis, int tick) {
    frl_formatted label;
    snprintf(label.text, sizeof label.text, "%.8g", (axis->first_tick + tick) * axis->spacing + 0.0);
    return label;
}

// The labels' width decides the curve's, whose averages decide the labels, so widen until they agree.
static void lay_out(chart *c) {
    c->last_step = c->frame ? fmax(c->frame->last_step, 1) : 1;
    for (int i = 0; i < c->point_count; i++)
        c->last_step = fmax(c->last_step, c->points[i].step);
    int max_rows = FRL_MIN(FRL_MAX(c->terminal->rows - OTHER_ROWS, MIN_ROWS), MAX_ROWS);
    for (int needed = 1; needed > c->label_width;) {
        c->label_width = needed;
        c->columns = FRL_MIN(FRL_MAX(c->terminal->columns - c->label_width - 3, MIN_COLUMNS), MAX_COLUMNS);
        average_columns(c);
        c->axis = choose_axis(c, max_rows);
        for (int tick = 0; tick <= c->axis.intervals; tick++)
            needed = FRL_MAX(needed, (int)strlen(tick_label(&c->axis, tick).text));
    }
}

static void set_dot(chart *c, int x, int y) {
    static const uint8_t bits[DOTS_DOWN][DOTS_ACROSS] = {
        {0x40, 0x80}, {0x04, 0x20}, {0x02, 0x10}, {0x01, 0x08}};
    c->cells[y / DOTS_DOWN][x / DOTS_ACROSS] |= bits[y % DOTS_DOWN][x % DOTS_ACROSS];
}

static void trace_curve(chart *c) {
    int last_x = -1;
    int last_y = 0;
    for (int x = 0; x < c->columns * DOTS_ACROSS; x++) {
        if (isnan(c->means[x]))
            continue;
        double row = row_of(&c->axis, c->means[x]) - c->axis.low_row;
        int y = (int)fmin(fmax((row + 0.5) * DOTS_DOWN, 0), MAX_ROWS * DOTS_DOWN - 1);
        int length = last_x < 0 ? 1 : FRL_MAX(x - last_x, FRL_MAX(y - last_y, last_y - y));
        for (int i = 0; i < length; i++)
            set_dot(c, x - (int)lround((double)(x - last_x) * i / length),
                    y - (int)lround((double)(y - last_y) * i / length));
        last_x = x;
        last_y = y;
    }
}

static void shade_band(chart *c, const frl_band_point *points, int count) {
    for (int column = 0, next = 1; column < c->columns && count > 1; column++) {
        double step = (column + 0.5) / c->columns * c->last_step;
        while (next + 1 < count && points[next].step < step)
            next++;
        const frl_band_point *a = &points[next - 1];
        const frl_band_point *b = &points[next];
        double along = (step - a->step) / (b->step - a->step);
        double low = row_of(&c->axis, a->low + (b->low - a->low) * along);
        double high = row_of(&c->axis, a->high + (b->high - a->high) * along);
        for (int row = c->axis.low_row; along >= 0 && along <= 1 && row <= c->axis.high_row; row++)
            c->shaded[row - c->axis.low_row][column] = low <= row && row <= high;
    }
}

static void write_cell(const chart *c, uint8_t dots, bool shaded, frl_buffer *out) {
    bool top = dots & 0x09;
    bool middle = dots & 0x36;
    bool bottom = dots & 0xc0;
    if (!dots && shaded)
        frl_buffer_printf(out, "%s%s%s%s", frl_terminal_style(c->terminal, FRL_STYLE_FAINT),
                          c->terminal->unicode ? "░" : ".", frl_terminal_style(c->terminal, FRL_STYLE_PLAIN),
                          frl_terminal_style(c->terminal, FRL_STYLE_ACCENT));
    else if (!dots)
        frl_buffer_append(out, " ", 1);
    else if (c->terminal->unicode)
        frl_buffer_append(out, (uint8_t[]){0xe2, 0xa0 | dots >> 6, 0x80 | (dots & 0x3f)}, 3); // U+2800 + dots
    else if (c->frame) // light marks would be lost in the shade
        frl_buffer_append(out, "*", 1);
    else
        frl_buffer_append(out, top && bottom ? ":" : top ? "'" : bottom ? "." : middle ? "-" : " ", 1);
}

static void write_row(const chart *c, int row, frl_buffer *out) {
    const frl_terminal *terminal = c->terminal;
    bool tick = row % c->axis.rows_per_interval == 0;
    const char *edge = terminal->unicode ? (tick ? "┤" : "│") : (tick ? "+" : "|");
    frl_formatted label = tick_label(&c->axis, row / c->axis.rows_per_interval);
    frl_buffer_printf(out, "%*s %s%s%s%s", c->label_width, tick ? label.text : "",
                      frl_terminal_style(terminal, FRL_STYLE_FAINT), edge,
                      frl_terminal_style(terminal, FRL_STYLE_PLAIN),
                      frl_terminal_style(terminal, FRL_STYLE_ACCENT));
    const uint8_t *cells = c->cells[row - c->axis.low_row];
    const bool *shaded = c->shaded[row - c->axis.low_row];
    int end = c->columns;
    while (end > 0 && !cells[end - 1] && !shaded[end - 1])
        end--;
    for (int column = 0; column < end; column++)
        write_cell(c, cells[column], shaded[column], out);
    frl_buffer_printf(out, "%s\n", frl_terminal_style(terminal, FRL_STYLE_PLAIN));
}

static void write_step_axis(const chart *c, frl_buffer *out) {
    bool ticks[MAX_COLUMNS] = {false};
    char labels[MAX_COLUMNS];
    memset(labels, ' ', sizeof labels);
    int labels_end = 0;
    double spacing = frl_round_spacing(fmax(1, c->last_step * COLUMNS_PER_TICK / c->columns / 1.5));
    for (int tick = 0; tick * spacing <= c->last_step; tick++) {
        int column =
            (int)lround(tick * spacing / c->last_step * (c->columns * DOTS_ACROSS - 1)) / DOTS_ACROSS;
        frl_formatted label = frl_format_compact(tick * spacing);
        int length = (int)strlen(label.text);
        int start = FRL_MIN(column - length / 2, c->columns - length);
        if (start < labels_end + (tick > 0))
            continue;
        ticks[column] = true;
        memcpy(labels + start, label.text, (size_t)length);
        labels_end = start + length;
    }
    bool unicode = c->terminal->unicode;
    frl_buffer_printf(out, "%*s %s%s", c->label_width, "", frl_terminal_style(c->terminal, FRL_STYLE_FAINT),
                      unicode ? "└" : "+");
    for (int column = 0; column < c->columns; column++)
        frl_buffer_printf(out, "%s", unicode ? (ticks[column] ? "┬" : "─") : (ticks[column] ? "+" : "-"));
    frl_buffer_printf(out, "%s\n%*s  %.*s\n", frl_terminal_style(c->terminal, FRL_STYLE_PLAIN),
                      c->label_width, "", labels_end, labels);
}

static void write_chart(chart *c, frl_buffer *out) {
    trace_curve(c);
    for (int row = c->axis.high_row; row >= c->axis.low_row; row--)
        write_row(c, row, out);
    write_step_axis(c, out);
}

void frl_chart_draw(const frl_curve *curve, const frl_terminal *terminal, frl_buffer *out) {
    assert(curve->count > 0);
    chart c = {.terminal = terminal, .points = curve->points, .point_count = curve->count};
    lay_out(&c);
    write_chart(&c, out);
}

void frl_chart_draw_band(const frl_band_point *points, int count, frl_frame frame,
                         const frl_terminal *terminal, frl_buffer *out) {
    frl_curve curve = {0};
    for (int i = 0; i < count; i++)
        frl_curve_add(&curve, points[i].step, points[i].value);
    chart c = {.terminal = terminal, .points = curve.points, .point_count = curve.count, .frame = &frame};
    lay_out(&c);
    shade_band(&c, points, count);
    write_chart(&c, out);
}
