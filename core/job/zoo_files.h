// The files of rl-baselines3-zoo that a client's jobs name. Each maps env ids to entries of settings.
#pragma once

#include "core/base/buffer.h"
#include "core/base/limits.h"
#include "core/format/yaml_tree.h"

enum { FRL_MAX_ZOO_FILES = 64 }; // in one sweep

// Start it zeroed. A file is read once, so all the jobs of a sweep see the same one, and it may be a pipe.
typedef struct frl_zoo_files {
    frl_arena arena;
    const frl_yaml *trees[FRL_MAX_ZOO_FILES]; // the source of each is its path
    int count;
    frl_buffer notes; // lines for the user, on whatever was not taken as it stands
} frl_zoo_files;

// The algorithm that a file is named after, as "ppo" for ppo.yml, with the place of `path`. NULL on failure.
const frl_yaml *frl_zoo_algorithm(const frl_yaml *path, frl_arena *arena, frl_error *error);

// The env's entry, with its name as the key. `path` names a file, or a folder that holds ALGO.yml (for a
// recurrent PPO, ppo_lstm.yml). If it is relative and stands in a file, it starts from that file's folder.
// `policy` is the job's own, or NULL.
bool frl_zoo_find_entry(frl_zoo_files *files, const frl_yaml *path, const char *algo, const char *policy,
                        const char *env, frl_yaml_item *entry, frl_error *error);

// Adds a line to the notes, unless it is there.
void frl_zoo_note(frl_zoo_files *files, const frl_yaml *place, const char *format, ...) FRL_PRINTF(3);

void frl_zoo_files_free(frl_zoo_files *files);
