#include "client/cli/display/meter.h"

#include "client/cli/display/format.h"

#include <math.h>
#include <string.h>

enum { MIN_BAR_COLUMNS = 10, MAX_BAR_COLUMNS = 40, FIGURES_COLUMNS = 62 };

static const double SMOOTHING_SECONDS = 3;
static const double LEAST_LOG_SECONDS = 2;
static const double MOST_LOG_SECONDS = 60;

// The mean since the start would remember a fast warm-up for too long.
static void follow_speed(frl_meter *meter, const frl_reading *reading) {
    double seconds = reading->seconds - meter->previous.seconds;
    if (seconds <= 0 || reading->steps <= meter->previous.steps)
        return;
    double speed = (double)(reading->steps - meter->previous.steps) / seconds;
    double weight = fmin(1, seconds / fmin(SMOOTHING_SECONDS, reading->seconds / 4));
    meter->steps_per_second += (speed - meter->steps_per_second) * weight;
    meter->previous = *reading;
}

static double done_fraction(const frl_reading *reading) {
    return reading->total_steps > 0 ? fmin(fmax((double)reading->steps / (double)reading->total_steps, 0), 1)
                                    : 0;
}

// ASCII, most needed first, with two spaces between figures.
static void write_figures(const frl_meter *meter, const frl_reading *reading, frl_buffer *out) {
    double speed = reading->last && reading->seconds > 0 ? (double)reading->steps / reading->seconds
                                                         : meter->steps_per_second;
    frl_buffer_printf(out, "%3d%%  %s/%s", (int)(100 * done_fraction(reading)),
                      frl_format_compact((double)reading->steps).text,
                      frl_format_compact((double)reading->total_steps).text);
    if (!isnan(reading->recent_return))
        frl_buffer_printf(out, "  return %s", frl_format_value(reading->recent_return).text);
    if (reading->note)
        frl_buffer_printf(out, "  %s", reading->note);
    else if (reading->last)
        frl_buffer_printf(out, "  in %s", frl_format_seconds(reading->seconds).text);
    else if (speed > 0)
        frl_buffer_printf(out, "  %s left",
                          frl_format_seconds((double)(reading->total_steps - reading->steps) / speed).text);
    if (speed > 0)
        frl_buffer_printf(out, "  %s %s/s", frl_format_compact(speed).text,
                          reading->offline ? "updates" : "steps");
}

static void write_bar(double fraction, int columns, const frl_terminal *terminal, frl_buffer *out) {
    int filled = (int)(fraction * columns);
    frl_buffer_printf(out, "%s", frl_terminal_style(terminal, FRL_STYLE_ACCENT));
    for (int i = 0; i < filled; i++)
        frl_buffer_printf(out, "%s", terminal->unicode ? "━" : "#");
    frl_buffer_printf(out, "%s", frl_terminal_style(terminal, FRL_STYLE_PLAIN FRL_STYLE_FAINT));
    for (int i = filled; i < columns; i++)
        frl_buffer_printf(out, "%s", terminal->unicode ? "─" : "-");
    frl_buffer_printf(out, "%s ", frl_terminal_style(terminal, FRL_STYLE_PLAIN));
}

// A line that wrapped could not be redrawn, so figures that do not fit are dropped.
static void write_live_line(const char *figures, const frl_reading *reading, const frl_terminal *terminal,
                            frl_buffer *out) {
    int room = terminal->columns - 1;
    int bar_columns = FRL_MIN(FRL_MAX(room - FIGURES_COLUMNS, MIN_BAR_COLUMNS), MAX_BAR_COLUMNS);
    frl_buffer_printf(out, "\r");
    if (room >= 3 * bar_columns / 2 + MIN_BAR_COLUMNS) {
        write_bar(done_fraction(reading), bar_columns, terminal, out);
        room -= bar_columns + 1;
    }
    int length = (int)strlen(figures);
    if (length > room)
        for (length = room; length > 0 && strncmp(figures + length, "  ", 2) != 0;)
            length--;
    frl_buffer_printf(out, "%.*s\033[K%s", length, figures, reading->last ? "\n" : "");
}

// At each tenth of the job, but neither often nor rarely.
static bool is_worth_logging(frl_meter *meter, const frl_reading *reading) {
    int tenths = (int)(10 * done_fraction(reading));
    double quiet_seconds = reading->seconds - meter->logged_seconds;
    bool advanced = tenths > meter->logged_tenths && tenths < 10 && quiet_seconds >= LEAST_LOG_SECONDS;
    if (!reading->last && !advanced && quiet_seconds < MOST_LOG_SECONDS)
        return false;
    meter->logged_tenths = tenths;
    meter->logged_seconds = reading->seconds;
    return true;
}

void frl_meter_update(frl_meter *meter, const frl_reading *reading, const frl_terminal *terminal,
                      frl_buffer *out) {
    follow_speed(meter, reading);
    frl_buffer figures = {0};
    write_figures(meter, reading, &figures);
    if (!figures.failed && terminal->live)
        write_live_line(figures.data, reading, terminal, out);
    else if (!figures.failed && is_worth_logging(meter, reading))
        frl_buffer_printf(out, "%s\n", figures.data);
    frl_buffer_free(&figures);
}
