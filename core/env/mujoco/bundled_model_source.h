// Compiles a model whose files all come from a callback. Packing records what MuJoCo asks for in this way,
// and loading answers the same questions from the bundle.
#pragma once

#include "core/format/bundle.h"

#include <mujoco/mujoco.h>

typedef struct {
    // NULL if there is no such file. Calls never overlap, and what they give must outlast the compilation.
    const frl_bundled_file *(*find)(void *context, const char *name);
    void *context;
    const char *model;                                           // the name of the first file
    bool (*edit)(void *context, mjSpec *spec, frl_error *error); // may be NULL
    void *edit_context;
} frl_model_source;

// What one attempt leaves behind. Zero it first, and free `read` afterwards.
typedef struct {
    frl_buffer read; // pointers to the files that were read while parsing, in order
    bool by_mujoco;  // the error is MuJoCo's own text, which names no file
} frl_model_trail;

// Call it under frl_mujoco_guard. NULL on failure.
mjModel *frl_model_source_try(const frl_model_source *source, frl_model_trail *trail, frl_error *error);

// The same, with the file and line before a message of MuJoCo's.
mjModel *frl_model_source_compile(const frl_model_source *source, frl_error *error);
