// A policy's deterministic action, in forms that run without fastrl. Each takes the raw numbers of
// frl_encode_visible, and the action mask apart. FRL_BAD_INPUT for a graph that the format cannot express.
#pragma once

#include "core/policy/policy.h"

typedef struct frl_backend frl_backend;

// Of the names, types and metadata that users of an export depend on.
#define FRL_EXPORT_FORMAT_VERSION "1"

#define FRL_DEFAULT_C_PREFIX "policy"

// Appends an ONNX model. The same policy always gives the same bytes.
bool frl_export_onnx(const frl_policy *policy, frl_buffer *out, frl_error *error);

// Appends a C99 file whose symbols all start with `prefix`. The backend computes its test vectors.
bool frl_export_c(const frl_policy *policy, const char *prefix, const frl_backend *backend, frl_buffer *out,
                  frl_error *error);
