// A comparison on the terminal: for each task a table, its intervals, its curves and what was left out.
#include "client/cli/compare/comparison.h"

#include <inttypes.h>
#include <math.h>

enum {
    MIN_WIDTH = 26,
    MAX_WIDTH = 100,
    COLUMNS_PER_TICK = 14,
    MIN_CHART_COLUMNS = 40,
    SHORT_TERMINAL_ROWS = 18, // a chart for such a terminal leaves room for its neighbours
};

// Appends the text as one safe line, without its end, and empties it.
static void write_clean(frl_buffer *text, frl_buffer *out) {
    for (size_t i = 0; i < text->size; i++)
        if (text->data[i] == '\n' || text->data[i] == '\t')
            text->data[i] = ' ';
    frl_terminal_clean(text->data, text->size, out);
    out->failed |= text->failed;
    frl_buffer_free(text);
}

static void write_table(const frl_task *task, frl_buffer *out) {
    frl_table table = {.alignments = "rlrrrr"};
    FRL_TABLE_ROW(&table, "", "SETTING", "SEEDS", "MEAN", "IQM", "95% INTERVAL");
    for (int i = 0; i < task->group_count; i++) {
        const frl_group *group = &task->groups[i];
        const frl_estimate *score = &group->score;
        char interval[3 * sizeof(frl_formatted)] = "-";
        if (score->count > 1)
            snprintf(interval, sizeof interval, "%s to %s", frl_format_value(score->low).text,
                     frl_format_value(score->high).text);
        FRL_TABLE_ROW(&table, frl_format_count(i + 1).text, group->label, frl_group_seeds(group).text,
                      frl_format_value(score->mean).text, frl_format_value(score->interquartile_mean).text,
                      interval);
    }
    frl_table_finish(&table, out);
}

typedef struct {
    const char *mean, *interquartile_mean, *line, *left, *right, *tick;
} marks;

static const marks unicode_marks = {"●", "◇", "─", "├", "┤", "┬"};
static const marks ascii_marks = {"o", "x", "-", "|", "|", "+"};

static int column_of(const frl_axis *axis, double value, int width) {
    return (int)lround(frl_axis_place(axis, value) * (width - 1));
}

static void write_interval(const frl_estimate *score, const frl_axis *axis, int width, const marks *mark,
                           frl_buffer *out) {
    const char *cells[MAX_WIDTH] = {0};
    int mean = column_of(axis, score->mean, width);
    int interquartile_mean = column_of(axis, score->interquartile_mean, width);
    int end = FRL_MAX(mean, interquartile_mean);
    if (score->count > 1) {
        int low = column_of(axis, score->low, width);
        int high = column_of(axis, score->high, width);
        for (int column = low; column < high; column++)
            cells[column] = mark->line;
        cells[low] = score->low < frl_axis_tick(axis, 0) ? "<" : mark->left;
        cells[high] = score->high > frl_axis_tick(axis, axis->intervals) ? ">" : mark->right;
        end = FRL_MAX(end, high);
    }
    cells[interquartile_mean] = mark->interquartile_mean;
    cells[mean] = mark->mean;
    for (int column = 0; column <= end; column++)
        frl_buffer_printf(out, "%s", cells[column] ? cells[column] : " ");
}

static void write_score_axis(const frl_axis *axis, int indent, int width, const marks *mark,
                             frl_buffer *out) {
    frl_buffer_printf(out, "%*s", indent, "");
    for (int column = 0, tick = 0; column < width; column++) {
        bool at_tick = column == column_of(axis, frl_axis_tick(axis, tick), width);
        frl_buffer_printf(out, "%s", at_tick ? mark->tick : mark->line);
        tick += at_tick;
    }
    frl_buffer_printf(out, "\n%*s", indent, "");
    for (int tick = 0, written = 0; tick <= axis->intervals; tick++) {
        frl_formatted label = frl_axis_label(axis, tick);
        int length = (int)strlen(label.text);
        int centred = column_of(axis, frl_axis_tick(axis, tick), width) - length / 2;
        int start = FRL_MAX(FRL_MIN(centred, width - length), 0);
        if (start < written + (tick > 0))
            continue;
        frl_buffer_printf(out, "%*s%s", start - written, "", label.text);
        written = start + length;
    }
    frl_buffer_printf(out, "\n");
}

static void write_intervals(const frl_task *task, const frl_terminal *terminal, frl_buffer *out) {
    const marks *mark = terminal->unicode ? &unicode_marks : &ascii_marks;
    int digits = (int)strlen(frl_format_count(task->group_count).text);
    int width = FRL_MIN(FRL_MAX(terminal->columns - digits - 3, MIN_WIDTH), MAX_WIDTH);
    frl_axis axis = frl_task_score_axis(task, width / COLUMNS_PER_TICK + 1);
    frl_buffer_printf(out, "\n%s mean  %s IQM  %s%s%s 95%% interval\n", mark->mean, mark->interquartile_mean,
                      mark->left, mark->line, mark->right);
    for (int i = 0; i < task->group_count && task->groups[i].score.count > 0; i++) {
        frl_buffer_printf(out, "%*s  %s", digits, frl_format_count(i + 1).text,
                          frl_terminal_style(terminal, FRL_STYLE_ACCENT));
        write_interval(&task->groups[i].score, &axis, width, mark, out);
        frl_buffer_printf(out, "%s\n", frl_terminal_style(terminal, FRL_STYLE_PLAIN));
    }
    write_score_axis(&axis, digits + 2, width, mark, out);
}

// Appends the line at `*text`, or the words of it that fit the width, and moves on. Returns their width.
static int take_line(const char **text, int width, frl_buffer *out) {
    const char *at = *text;
    const char *last_space = NULL;
    int shown = 0;
    int shown_at_space = 0;
    for (; *at && *at != '\n' && (shown < width || *at == '\033' || (*at & 0xc0) == 0x80); at++) {
        if (*at == ' ' && shown > width / 4) {
            last_space = at;
            shown_at_space = shown;
        }
        if (*at == '\033')
            at += strcspn(at, "m");
        else
            shown += (*at & 0xc0) != 0x80;
    }
    if (*at && *at != '\n' && *at != ' ' && last_space) {
        at = last_space;
        shown = shown_at_space;
    }
    frl_buffer_append(out, *text, (size_t)(at - *text));
    *text = at + (*at == '\n' || *at == ' ');
    return shown;
}

// Frees the two texts, of which the second may be empty.
static void write_side_by_side(frl_buffer texts[2], int width, frl_buffer *out) {
    const char *left = texts[0].data ? texts[0].data : "";
    const char *right = texts[1].data ? texts[1].data : "";
    while (*left || *right) {
        int shown = take_line(&left, width - 1, out);
        frl_buffer_printf(out, "%*s", *right ? width - shown : 0, "");
        take_line(&right, width - 1, out);
        frl_buffer_printf(out, "\n");
    }
    for (int i = 0; i < 2; i++) {
        out->failed |= texts[i].failed;
        frl_buffer_free(&texts[i]);
    }
}

// One chart for each setting, on the same axes: overlaid intervals cannot be told apart in characters.
static void write_curves(const frl_task *task, const frl_terminal *terminal, frl_buffer *out) {
    frl_buffer text = {0};
    frl_buffer_printf(&text, "%s by step: the mean of the seeds, and its interval", task->curve_metric);
    frl_buffer_printf(out, "\n");
    write_clean(&text, out);
    if (task->group_count > FRL_MAX_DRAWN_SETTINGS)
        frl_buffer_printf(out, "\nOnly the first %d settings are drawn.", FRL_MAX_DRAWN_SETTINGS);
    frl_buffer_printf(out, "\n");

    frl_terminal part = *terminal;
    int across = task->drawn_count > 1 && terminal->columns >= 2 * MIN_CHART_COLUMNS ? 2 : 1;
    part.columns = FRL_MIN(FRL_MAX(terminal->columns / across, MIN_WIDTH), MAX_WIDTH);
    part.rows = task->drawn_count > 1 ? FRL_MIN(part.rows, SHORT_TERMINAL_ROWS) : part.rows;
    for (int first = 0; first < task->drawn_count; first += across) {
        frl_buffer titles[2] = {{0}};
        frl_buffer charts[2] = {{0}};
        for (int i = first; i < FRL_MIN(first + across, task->drawn_count); i++) {
            const frl_group *group = &task->groups[i];
            frl_buffer_printf(&text, "%d  %s", i + 1, group->label);
            write_clean(&text, &titles[i - first]);
            frl_chart_draw_band(group->curve, group->curve_length, task->frame, &part, &charts[i - first]);
        }
        frl_buffer_printf(out, "\n");
        write_side_by_side(titles, part.columns, out);
        write_side_by_side(charts, part.columns, out);
    }
}

static void write_uncounted_run(const frl_compared_run *run, frl_buffer *out) {
    const frl_outcome *outcome = &run->outcome;
    frl_buffer text = {0};
    frl_buffer_printf(&text, "%s%s: %s", run->on_daemon ? "job " : "", run->source, outcome->state);
    if (outcome->steps > 0 && outcome->steps < outcome->total_steps)
        frl_buffer_printf(&text, " at step %s", frl_format_count(outcome->steps).text);
    if (outcome->reason[0])
        frl_buffer_printf(&text, "%s%s", frl_outcome_is(outcome, "succeeded") ? ", but " : ": ",
                          outcome->reason);
    write_clean(&text, out);
    frl_buffer_printf(out, "\n");
}

static void write_uncounted(const frl_task *task, frl_buffer *out) {
    const char *heading = "\nNot counted:\n";
    for (int i = 0; i < task->group_count; i++) {
        for (int j = 0; j < task->groups[i].run_count; j++) {
            const frl_compared_run *run = task->groups[i].runs[j];
            if (!isnan(run->value))
                continue;
            frl_buffer_printf(out, "%s  setting %d, seed %" PRIu64 ", ", heading, i + 1, run->seed);
            write_uncounted_run(run, out);
            heading = "";
        }
    }
}

static void write_task(const frl_task *task, const frl_terminal *terminal, frl_buffer *out) {
    frl_buffer title = {0};
    frl_task_write_title(task, &title);
    write_clean(&title, out);
    frl_buffer_printf(out, "\n%s\n",
                      task->fell_back ? "This is the return in training, since a run has no evaluation.\n"
                                      : "");
    write_table(task, out);
    write_uncounted(task, out);
    if (task->groups[0].score.count > 0)
        write_intervals(task, terminal, out);
    if (task->drawn_count > 0)
        write_curves(task, terminal, out);
    frl_buffer_printf(out, "\n");
}

void frl_comparison_write_text(const frl_comparison *comparison, const frl_terminal *terminal,
                               frl_buffer *out) {
    bool few_seeds = false;
    for (int i = 0; i < comparison->task_count; i++) {
        const frl_task *task = &comparison->tasks[i];
        write_task(task, terminal, out);
        for (int j = 0; j < task->group_count; j++)
            few_seeds |= task->groups[j].score.count > 0 && task->groups[j].score.count < 4;
    }
    for (int i = 0; i < comparison->run_count; i++) {
        if (!comparison->runs[i]->settings) {
            frl_buffer_printf(out, "Not counted: ");
            write_uncounted_run(comparison->runs[i], out);
        }
    }
    frl_buffer_printf(out, "Intervals are Student's t, for the mean over seeds.\n");
    if (few_seeds)
        frl_buffer_printf(
            out, "One seed gives no interval and two a very wide one. Below four, IQM is the mean.\n");
}
