// The safetensors format: a 64-bit header length, a JSON header, then packed little-endian tensors.
#pragma once

#include "core/base/buffer.h"
#include "core/base/limits.h"

#include <stdint.h>

typedef enum { FRL_STORED_F32, FRL_STORED_I32, FRL_STORED_I64, FRL_STORED_U8 } frl_stored_type;

// A view: it owns neither its name nor its data.
typedef struct {
    const char *name;
    frl_stored_type type;
    int rank; // 0 for a scalar
    int64_t shape[FRL_MAX_STORED_RANK];
    const void *data; // row-major; in a file that was read it may be unaligned, so copy it out with memcpy
} frl_stored_tensor;

typedef struct {
    const char *key;
    const char *value;
} frl_stored_text;

const char *frl_stored_type_name(frl_stored_type type);
size_t frl_stored_count(const frl_stored_tensor *tensor); // elements
size_t frl_stored_bytes(const frl_stored_tensor *tensor);

// Appends a file. The same arguments give the same bytes, and each tensor is aligned to its type from the
// file's start. Names must be distinct, and all text UTF-8.
bool frl_safetensors_write(const frl_stored_tensor *tensors, int tensor_count,
                           const frl_stored_text *metadata, int metadata_count, frl_buffer *out,
                           frl_error *error);

// For a file too large for memory: fills exactly `size` bytes with the start of one whose tensors follow in
// the order given. Their data is not read.
bool frl_safetensors_write_header(const frl_stored_tensor *tensors, int tensor_count,
                                  const frl_stored_text *metadata, int metadata_count, char *out, size_t size,
                                  frl_error *error);

typedef struct frl_safetensors frl_safetensors;

// Checks the whole file; NULL with FRL_BAD_INPUT if it is cut short, damaged or something else. The bytes
// must outlive the result, and all that the calls below return lasts as long as the result.
frl_safetensors *frl_safetensors_open(const void *data, size_t size, frl_error *error);
void frl_safetensors_close(frl_safetensors *file); // NULL is fine

const frl_stored_tensor *frl_safetensors_at(const frl_safetensors *file, int index); // NULL past the end
const frl_stored_tensor *frl_safetensors_find(const frl_safetensors *file, const char *name); // or NULL
const char *frl_safetensors_metadata(const frl_safetensors *file, const char *key);           // or NULL
