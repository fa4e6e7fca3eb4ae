// Ranges of values and their ticks.
#pragma once

#include "client/cli/display/format.h"

#define FRL_LARGEST_DRAWN_VALUE 1e300 // so that no sum or span overflows

// The least of 1, 2 and 5 times a power of ten that is at least `least`.
double frl_round_spacing(double least);

// Gives a range some height if it is flat, and keeps it within what can be drawn.
void frl_widen_range(double *low, double *high);

// An axis that starts and ends at a tick.
typedef struct {
    double spacing;
    double first_tick; // in spacings
    int intervals;
} frl_axis;

frl_axis frl_axis_over(double low, double high, int wanted_intervals);

// From 0 at the first tick to 1 at the last. A value beyond the axis is at its end.
double frl_axis_place(const frl_axis *axis, double value);

double frl_axis_tick(const frl_axis *axis, int tick);
frl_formatted frl_axis_label(const frl_axis *axis, int tick);
