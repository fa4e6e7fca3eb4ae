// A task file and the files of its model, as one safetensors file that can travel to any actor.
#pragma once

#include "core/base/buffer.h"
#include "core/base/limits.h"

#include <stdint.h>

// A view. A name is a label and never a path to open; most are relative to the task file's folder.
typedef struct {
    const char *name;
    const void *data; // not terminated
    size_t size;
} frl_bundled_file;

// Appends a bundle. `model` names one of `files`. The same files give the same bytes, in whichever order.
bool frl_bundle_write(const frl_bundled_file *task, const char *model, const frl_bundled_file *files,
                      int count, frl_buffer *out, frl_error *error);

typedef struct frl_bundle frl_bundle;

// Checks the whole bundle; NULL with FRL_BAD_INPUT if it is damaged or something else. The bytes must outlive
// the result, and all that the calls below return lasts as long as the result.
frl_bundle *frl_bundle_open(const void *data, size_t size, frl_error *error);
void frl_bundle_close(frl_bundle *bundle); // NULL is fine

const frl_bundled_file *frl_bundle_task(const frl_bundle *bundle);  // under its base name
const frl_bundled_file *frl_bundle_model(const frl_bundle *bundle); // the file that the task names
// These two see the model's files only.
const frl_bundled_file *frl_bundle_at(const frl_bundle *bundle, int index);          // NULL past the end
const frl_bundled_file *frl_bundle_find(const frl_bundle *bundle, const char *name); // or NULL

// Of all that it holds but the task file's name. frl_task_pack stores text in one form, so how a file was
// saved makes no difference.
uint64_t frl_bundle_hash(const frl_bundle *bundle);
