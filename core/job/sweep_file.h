// A sweep file is a job file with `name`, `seeds` and `grid`. Each point of the grid runs with each seed.
#pragma once

#include "core/format/yaml_tree.h"
#include "core/job/settings.h"
#include "core/job/zoo_files.h"

typedef struct {
    const char *name;      // "lr,gamma=0.9": the sweep's, and the values that the grid gives
    frl_yaml values;       // a mapping of those
    const frl_yaml *file;  // the mapping that they lie over
    const frl_yaml *place; // to blame for a fault that has no line of its own
    frl_settings settings; // but for the seed
} frl_sweep_point;

typedef struct {
    const char *name; // its point's, then ",seed=1"
    const frl_sweep_point *point;
    uint64_t seed;
} frl_sweep_job;

typedef struct {
    const char *name;
    frl_sweep_point *points;
    frl_sweep_job *jobs; // every point with the first seed, then with the second, ...
    int point_count, job_count;
    frl_arena arena;
} frl_sweep;

// Expands the text and checks the settings of every point. It opens only zoo files, and with a NULL
// `zoo_files` refuses those. `path` gives the default name and stands in messages, and must outlive the
// sweep. Free the sweep whether or not this succeeds.
bool frl_sweep_parse(frl_sweep *sweep, const char *path, const void *text, size_t size,
                     frl_zoo_files *zoo_files, frl_error *error);

// Refuses two points with the same settings. Call it again after changing them, as by resolving paths.
bool frl_sweep_check_distinct(const frl_sweep *sweep, frl_error *error);

void frl_sweep_free(frl_sweep *sweep);
