// What a few seeds say about a setting.
#pragma once

typedef struct {
    int count;
    double mean;
    double interquartile_mean; // without the lowest and the highest count / 4, rounded down
    double deviation;          // the sample's, with count - 1
    double low, high;          // Student's 95% interval for the mean
    double least, greatest;
} frl_estimate;

// Sorts the values, which must be finite. What so few values cannot tell is NaN.
frl_estimate frl_estimate_from(double *values, int count);
