// Settings written out for programs and people. Only those that apply to the job appear.
#pragma once

#include "core/base/buffer.h"
#include "core/job/settings.h"

typedef struct {
    const char *name; // "mujoco"
    const char *version;
} frl_library_version;

// Appends the resolved job file, from which frl_job_parse gives back identical settings. Its `versions`
// mapping holds those of fastrl, libyaml and jansson, and then `libraries`, which may be NULL.
bool frl_settings_write_yaml(const frl_settings *settings, const frl_library_version *libraries,
                             int library_count, frl_buffer *out, frl_error *error);

// A new jansson object with the same keys and values, without `format_version` and `versions`. NULL when
// memory has run out.
struct json_t *frl_settings_to_json(const frl_settings *settings);

// Appends the list of settings for --help: one algorithm's, or with NULL all.
void frl_settings_write_help(const char *algo, frl_buffer *out);

// Appends docs/settings.md.
void frl_settings_write_reference(frl_buffer *out);
