#include "client/cli/display/axis.h"

#include <math.h>
#include <stdio.h>

double frl_round_spacing(double least) {
    double power = pow(10, floor(log10(least)));
    double factor = least / power - 1e-9;
    return power * (factor <= 1 ? 1 : factor <= 2 ? 2 : factor <= 5 ? 5 : 10);
}

void frl_widen_range(double *low, double *high) {
    *low = fmin(fmax(*low, -FRL_LARGEST_DRAWN_VALUE), FRL_LARGEST_DRAWN_VALUE);
    *high = fmin(fmax(*high, -FRL_LARGEST_DRAWN_VALUE), FRL_LARGEST_DRAWN_VALUE);
    double size = fmax(fabs(*low), fabs(*high));
    if (*high - *low <= size * 1e-6 || size < 1 / FRL_LARGEST_DRAWN_VALUE) {
        double margin = size < 1 / FRL_LARGEST_DRAWN_VALUE ? 1 : size / 10;
        *low -= margin;
        *high += margin;
    }
}

frl_axis frl_axis_over(double low, double high, int wanted_intervals) {
    frl_widen_range(&low, &high);
    frl_axis axis = {.spacing = frl_round_spacing((high - low) / wanted_intervals)};
    axis.first_tick = floor(low / axis.spacing + 1e-9);
    axis.intervals = (int)fmax(1, ceil(high / axis.spacing - 1e-9) - axis.first_tick);
    return axis;
}

double frl_axis_place(const frl_axis *axis, double value) {
    return fmin(fmax((value / axis->spacing - axis->first_tick) / axis->intervals, 0), 1);
}

double frl_axis_tick(const frl_axis *axis, int tick) {
    return (axis->first_tick + tick) * axis->spacing + 0.0; // the sum has no negative zero
}

frl_formatted frl_axis_label(const frl_axis *axis, int tick) {
    frl_formatted label;
    snprintf(label.text, sizeof label.text, "%.8g", frl_axis_tick(axis, tick));
    return label;
}
