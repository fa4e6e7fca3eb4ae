// Quantities that mjData has no array for. Those that a task reads are measured into the slot's memory.
#pragma once

#include "core/env/task/program.h"

typedef enum {
    FRL_PROBE_QUAT,
    FRL_PROBE_GRAVITY,        // its direction in the part's frame
    FRL_PROBE_VELOCITY,       // angular, then linear
    FRL_PROBE_LOCAL_VELOCITY, // likewise
    FRL_PROBE_CONTACT,
    FRL_PROBE_CONTACT_FORCE,
} frl_probe_kind;

typedef struct frl_probe frl_probe;
struct frl_probe {
    frl_probe_kind kind;
    frl_parts parts;
    frl_parts others; // a contact counts only with these, if there are any
    int at;           // in the memory
    const frl_probe *next;
};

// The numbers for each part.
int frl_probe_width(frl_probe_kind kind);

// The whole list, which may be NULL.
void frl_probes_measure(const frl_probe *probe, const mjModel *model, const mjData *data, double *memory);
