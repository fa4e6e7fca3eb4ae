// A comparison as a picture: for each task a row for each setting with its interval, and then the curves.
#include "client/cli/compare/comparison.h"
#include "core/base/utf8.h"

#include <math.h>

// In pixels.
enum {
    WIDTH = 900,
    MARGIN = 20,
    PLOT_LEFT = 80,
    PLOT_RIGHT = WIDTH - 40,
    PLOT_HEIGHT = 320,
    SCORES_LEFT = 520,
    LINE = 20,
    CHARACTER = 7, // a generous mean width
};

static const char *const colours[FRL_MAX_DRAWN_SETTINGS] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                            "#e69f00", "#56b4e9", "#5d3a9b", "#8c564b",
                                                            "#9a9a00", "#000000"};

typedef struct {
    frl_buffer body;
    frl_buffer text; // for the next write_text
    int y;           // how far down it has been filled
} picture;

static const char *colour_of(int group) {
    return group < FRL_MAX_DRAWN_SETTINGS ? colours[group] : "#777777";
}

// XML has no way to write a control character, U+FFFE or U+FFFF.
static void write_escaped(const char *text, size_t size, frl_buffer *out) {
    frl_buffer clean = {0};
    frl_terminal_clean(text, size, &clean);
    for (size_t at = 0; at < clean.size;) {
        uint32_t c = '?';
        size_t length = frl_utf8_decode(clean.data + at, clean.size - at, &c);
        at += FRL_MAX(length, 1);
        if (c == '&' || c == '<' || c == '>' || c > '~')
            frl_buffer_printf(out, "&#%u;", c == 0xFFFE || c == 0xFFFF ? '?' : (unsigned)c);
        else
            frl_buffer_printf(out, "%c", (int)c);
    }
    out->failed |= clean.failed;
    frl_buffer_free(&clean);
}

static void write_span(picture *p, double x, double y, const char *attributes, const char *text,
                       size_t size) {
    frl_buffer_printf(&p->body, "<text x=\"%.1f\" y=\"%.1f\"%s>", x, y, attributes);
    write_escaped(text, size, &p->body);
    frl_buffer_printf(&p->body, "</text>\n");
}

static void write_label(picture *p, double x, double y, const char *attributes, const char *text) {
    write_span(p, x, y, attributes, text, strlen(text));
}

// Writes the pending text in as many lines as it needs between `left` and `right`, and empties it.
static void write_text(picture *p, int left, int right, const char *attributes) {
    size_t room = (size_t)(right - left) / CHARACTER;
    for (size_t at = 0; at < p->text.size;) {
        const char *rest = p->text.data + at;
        size_t size = FRL_MIN(p->text.size - at, room);
        size_t word_end = size;
        while (word_end > 0 && rest[word_end] && rest[word_end] != ' ')
            word_end--;
        size = word_end > 0 ? word_end : size;
        while ((rest[size] & 0xc0) == 0x80 && size > 1)
            size--;
        p->y += LINE;
        write_span(p, left, p->y, attributes, rest, size);
        at += size + (rest[size] == ' ');
    }
    p->body.failed |= p->text.failed;
    frl_buffer_clear(&p->text);
}

static void write_line(picture *p, double x1, double y1, double x2, double y2, const char *colour,
                       int width) {
    frl_buffer_printf(&p->body, "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\" stroke-width=\"%d\"/>\n", x1,
                      y1, x2, y2, colour, width);
}

typedef struct {
    frl_axis values;
    double last_step;
    int bottom;
} plot_area;

static double x_of(const plot_area *plot, double step) {
    return PLOT_LEFT + step / plot->last_step * (PLOT_RIGHT - PLOT_LEFT);
}

static double y_of(const plot_area *plot, double value) {
    return plot->bottom - frl_axis_place(&plot->values, value) * PLOT_HEIGHT;
}

static void write_point(picture *p, const plot_area *plot, double step, double value) {
    frl_buffer_printf(&p->body, "%.1f,%.1f ", x_of(plot, step), y_of(plot, value));
}

static void write_band(picture *p, const plot_area *plot, const frl_group *group, const char *colour) {
    frl_buffer_printf(&p->body, "<polygon fill=\"%s\" fill-opacity=\"0.15\" points=\"", colour);
    for (int i = 0; i < group->curve_length; i++)
        write_point(p, plot, group->curve[i].step, group->curve[i].high);
    for (int i = group->curve_length - 1; i >= 0; i--)
        write_point(p, plot, group->curve[i].step, group->curve[i].low);
    frl_buffer_printf(&p->body, "\"/>\n");
}

static void write_curve(picture *p, const plot_area *plot, const frl_group *group, const char *colour) {
    frl_buffer_printf(&p->body, "<polyline fill=\"none\" stroke=\"%s\" stroke-width=\"2\" points=\"", colour);
    for (int i = 0; i < group->curve_length; i++)
        write_point(p, plot, group->curve[i].step, group->curve[i].value);
    frl_buffer_printf(&p->body, "\"/>\n");
}

static void write_curves(picture *p, const frl_task *task) {
    frl_buffer_printf(&p->text, "%s by %s: the mean of the seeds, and its interval", task->curve_metric,
                      task->offline ? "update" : "step");
    write_text(p, MARGIN, WIDTH - MARGIN, "");
    plot_area plot = {frl_axis_over(task->frame.least, task->frame.greatest, 8), task->frame.last_step,
                      p->y + LINE + PLOT_HEIGHT};
    for (int tick = 0; tick <= plot.values.intervals; tick++) {
        double y = y_of(&plot, frl_axis_tick(&plot.values, tick));
        write_line(p, PLOT_LEFT, y, PLOT_RIGHT, y, tick == 0 ? "#555555" : "#e3e3e3", 1);
        write_label(p, PLOT_LEFT - 8, y + 4, " text-anchor=\"end\"", frl_axis_label(&plot.values, tick).text);
    }
    double spacing = frl_round_spacing(fmax(plot.last_step / 10, 1));
    for (int tick = 0; tick * spacing <= plot.last_step; tick++) {
        double x = x_of(&plot, tick * spacing);
        write_line(p, x, plot.bottom, x, plot.bottom + 5, "#555555", 1);
        write_label(p, x, plot.bottom + LINE, " text-anchor=\"middle\"",
                    frl_format_compact(tick * spacing).text);
    }
    for (int i = task->drawn_count - 1; i >= 0; i--)
        if (task->groups[i].score.count > 1)
            write_band(p, &plot, &task->groups[i], colour_of(i));
    for (int i = task->drawn_count - 1; i >= 0; i--)
        write_curve(p, &plot, &task->groups[i], colour_of(i));
    p->y = plot.bottom + 3 * LINE / 2;
}

static double score_x(const frl_axis *axis, double value) {
    return SCORES_LEFT + frl_axis_place(axis, value) * (PLOT_RIGHT - SCORES_LEFT);
}

// An interval that goes past the axis has no bar at that end.
static void write_score(picture *p, const frl_group *group, const frl_axis *axis, int y, const char *colour) {
    const frl_estimate *score = &group->score;
    double low = score_x(axis, score->low);
    double high = score_x(axis, score->high);
    if (score->count > 1)
        write_line(p, low, y, high, y, colour, 2);
    if (score->low >= frl_axis_tick(axis, 0))
        write_line(p, low, y - 5, low, y + 5, colour, 2);
    if (score->high <= frl_axis_tick(axis, axis->intervals))
        write_line(p, high, y - 5, high, y + 5, colour, 2);
    frl_buffer_printf(&p->body, "<circle cx=\"%.1f\" cy=\"%d\" r=\"4\" fill=\"%s\"/>\n",
                      score_x(axis, score->mean), y, colour);
    frl_buffer_printf(&p->body, "<path d=\"M%.1f %dl7 7l-7 7l-7 -7z\" fill=\"none\" stroke=\"%s\"/>\n",
                      score_x(axis, score->interquartile_mean), y - 7, colour);
}

static void write_scores(picture *p, const frl_task *task) {
    bool scored = task->groups[0].score.count > 0;
    frl_axis axis = frl_axis_over(0, 1, 1);
    if (scored)
        axis = frl_task_score_axis(task, 5);
    for (int i = 0; i < task->group_count; i++) {
        const frl_group *group = &task->groups[i];
        int middle = p->y + LINE - 4;
        write_line(p, MARGIN, middle, MARGIN + LINE, middle, colour_of(i), 4);
        if (group->score.count > 0)
            write_score(p, group, &axis, middle, colour_of(i));
        frl_buffer_printf(&p->text, "%s (seeds: %s)", group->label, frl_group_seeds(group).text);
        write_text(p, MARGIN + 3 * LINE / 2, SCORES_LEFT - MARGIN, "");
        p->y += LINE / 4;
    }
    if (!scored)
        return;
    p->y += LINE / 2;
    write_line(p, SCORES_LEFT, p->y, PLOT_RIGHT, p->y, "#555555", 1);
    for (int tick = 0; tick <= axis.intervals; tick++) {
        double x = score_x(&axis, frl_axis_tick(&axis, tick));
        write_line(p, x, p->y, x, p->y + 5, "#555555", 1);
        write_label(p, x, p->y + LINE, " text-anchor=\"middle\"", frl_axis_label(&axis, tick).text);
    }
    p->y += LINE;
    frl_buffer_printf(&p->text, "dot: mean; diamond: IQM; bar: 95%% t interval");
    write_text(p, SCORES_LEFT, WIDTH, " fill=\"#555555\"");
}

void frl_comparison_write_svg(const frl_comparison *comparison, frl_buffer *out) {
    picture p = {0};
    for (int i = 0; i < comparison->task_count; i++) {
        const frl_task *task = &comparison->tasks[i];
        p.y += LINE / 2;
        frl_task_write_title(task, &p.text);
        write_text(&p, MARGIN, WIDTH - 5 * MARGIN, " font-weight=\"bold\"");
        write_scores(&p, task);
        if (task->drawn_count > 0)
            write_curves(&p, task);
    }
    int height = p.y + MARGIN;
    frl_buffer_printf(
        out,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
        "font-family=\"sans-serif\" font-size=\"12\">\n<rect width=\"%d\" height=\"%d\" fill=\"white\"/>\n",
        WIDTH, height, WIDTH, height, WIDTH, height);
    frl_buffer_append(out, p.body.data, p.body.size);
    frl_buffer_printf(out, "</svg>\n");
    out->failed |= p.body.failed;
    frl_buffer_free(&p.body);
    frl_buffer_free(&p.text);
}
