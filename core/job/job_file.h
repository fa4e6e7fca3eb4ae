// From what the user gave to checked settings: defaults, then a preset, a zoo entry, a job file and flags,
// each over the one before. Failures are FRL_BAD_INPUT (FRL_NOT_FOUND for a missing file) and say where and
// why.
#pragma once

#include "core/base/error.h"
#include "core/format/yaml_tree.h"
#include "core/job/settings.h"

#include <stddef.h>

// A resolved job file carries these two keys beside its settings.
#define FRL_FORMAT_VERSION_KEY "format_version"
#define FRL_VERSIONS_KEY "versions"
#define FRL_JOB_FORMAT_VERSION 1

// A job as it stands on a command line, unparsed. Whatever was not given is NULL.
typedef struct {
    const char *path; // the job file
    const char *algo, *env, *steps, *seed, *preset, *zoo;
    const char *const *assignments; // each --set's KEY=VALUE, in order
    int assignment_count;
    struct frl_zoo_files *zoo_files; // reads the zoo file; with NULL, a job that names one is refused
} frl_job_arguments;

bool frl_job_resolve(const frl_job_arguments *arguments, frl_settings *settings, frl_error *error);

// Whether a flag gives the setting, and so overrules the file.
bool frl_job_flags_give(const frl_job_arguments *arguments, const char *name);

// Like frl_job_resolve, for a job file in memory, resolved or not; it opens no file, and so refuses `zoo`.
// `name` stands for it in messages.
bool frl_job_parse(const char *name, const void *text, size_t size, frl_settings *settings, frl_error *error);

// The same for a mapping that is already loaded, with another that overrules it as flags would.
bool frl_job_resolve_nodes(const frl_yaml *file, const frl_yaml *overrides, struct frl_zoo_files *zoo_files,
                           frl_settings *settings, frl_error *error);
