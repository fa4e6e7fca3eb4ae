#include "client/cli/compare/statistics.h"

#include <math.h>
#include <stdlib.h>

static const double CONFIDENCE = 0.95;

// P(|T| < sqrt(freedom) tan(angle)), which for whole degrees of freedom is a finite series in the cosine.
static double central_probability(double angle, int freedom) {
    double cosine = cos(angle);
    int odd = freedom % 2;
    double term = odd ? cosine : 1;
    double sum = 0;
    for (int power = odd; power < freedom - 1; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

static double critical_t(int freedom) {
    double low = 0;
    double high = M_PI_2;
    for (int bit = 0; bit < 56; bit++) {
        double middle = (low + high) / 2;
        *(central_probability(middle, freedom) < CONFIDENCE ? &low : &high) = middle;
    }
    return sqrt(freedom) * tan(low);
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// A running mean is exact for equal values, so that seeds which agree get an interval of no width.
static double mean_of(const double *values, int count) {
    double mean = 0;
    for (int i = 0; i < count; i++)
        mean += values[i] / (i + 1) - mean / (i + 1);
    return mean;
}

frl_estimate frl_estimate_from(double *values, int count) {
    frl_estimate estimate = {count, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    if (count == 0)
        return estimate;
    qsort(values, (size_t)count, sizeof *values, ascending);
    estimate.least = values[0];
    estimate.greatest = values[count - 1];
    estimate.mean = mean_of(values, count);
    estimate.interquartile_mean = mean_of(values + count / 4, count - 2 * (count / 4));
    if (count == 1)
        return estimate;

    double spread = 0;
    for (int i = 0; i < count; i++)
        spread = hypot(spread, values[i] - estimate.mean);
    estimate.deviation = spread / sqrt(count - 1);
    double margin = critical_t(count - 1) * estimate.deviation / sqrt(count);
    estimate.low = estimate.mean - margin;
    estimate.high = estimate.mean + margin;
    return estimate;
}
