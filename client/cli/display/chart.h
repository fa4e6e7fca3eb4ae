// A curve against env steps, drawn with characters.
#pragma once

#include "client/cli/display/terminal.h"
#include "core/base/limits.h"

#include <stdint.h>

typedef struct {
    double step, value;
} frl_point;

// Start it zeroed. It takes any number of points: when it is full, neighbours are averaged.
typedef struct {
    frl_point points[FRL_MAX_CURVE_POINTS];
    int count;
    int halvings;    // each point stands for 2^halvings that were added
    int64_t in_last; // how many the last one stands for
} frl_curve;

// Leaves out a value that is not finite.
void frl_curve_add(frl_curve *curve, double step, double value);

// Appends the chart, with its axes, in lines that fit the terminal. The curve must have a point.
void frl_chart_draw(const frl_curve *curve, const frl_terminal *terminal, frl_buffer *out);

typedef struct {
    double step, value;
    double low, high; // of its interval; NaN for none
} frl_band_point;

// What several charts share, so that they can be compared by eye.
typedef struct {
    double last_step, least, greatest;
} frl_frame;

// The same for a curve with a shaded interval, which is cut off at the frame. Its points are in order of
// step.
void frl_chart_draw_band(const frl_band_point *points, int count, frl_frame frame,
                         const frl_terminal *terminal, frl_buffer *out);
