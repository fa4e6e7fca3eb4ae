// A job's progress: one line that is redrawn on a terminal, and a few plain lines anywhere else.
#pragma once

#include "client/cli/display/terminal.h"

#include <stdint.h>

typedef struct {
    const char *note; // shown in place of the time left, such as "queued"; may be NULL
    int64_t steps, total_steps;
    double seconds; // of training
    double recent_return;
    bool offline; // the steps are updates
    bool last;
} frl_reading;

// Start it zeroed.
typedef struct {
    frl_reading previous;
    double steps_per_second; // lately
    double logged_seconds;
    int logged_tenths;
} frl_meter;

// Appends what to write for this reading, which may be nothing.
void frl_meter_update(frl_meter *meter, const frl_reading *reading, const frl_terminal *terminal,
                      frl_buffer *out);
