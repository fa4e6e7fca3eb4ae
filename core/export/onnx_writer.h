// Appends the nodes, constants, inputs and outputs of an ONNX graph.
#pragma once

#include "core/base/buffer.h"
#include "core/base/limits.h"

#include <stdint.h>

enum { FRL_ONNX_OPSET = 13, FRL_ONNX_IR_VERSION = 7 };

typedef enum { FRL_ONNX_FLOAT = 1, FRL_ONNX_INT8 = 3, FRL_ONNX_INT64 = 7, FRL_ONNX_BOOL = 9 } frl_onnx_type;

typedef struct {
    frl_buffer fields; // of a GraphProto
    int unnamed;       // values so far that were given no name
} frl_onnx_graph;

// An empty name asks for a fresh one.
typedef struct {
    char name[2 * FRL_MAX_STATE_NAME_BYTES];
} frl_onnx_value;

typedef struct {
    const char *type;
    frl_onnx_value inputs[4];
    struct {
        const char *name;
        int64_t value;
        bool in_list; // of one
    } attribute;
} frl_onnx_node;

frl_onnx_value frl_onnx_named(const char *name);
frl_onnx_value frl_onnx_add(frl_onnx_graph *g, const char *name, frl_onnx_node node);

// With no rows it has one axis.
frl_onnx_value frl_onnx_tensor(frl_onnx_graph *g, const char *name, frl_onnx_type type, int rows, int cols,
                               const void *data);
frl_onnx_value frl_onnx_float(frl_onnx_graph *g, float value);
frl_onnx_value frl_onnx_integer(frl_onnx_graph *g, int64_t value);

// The batch comes before the axes that are given.
void frl_onnx_declare_input(frl_onnx_graph *g, const char *name, int cols);
void frl_onnx_declare_output(frl_onnx_graph *g, const char *name, frl_onnx_type type, int rank,
                             const int *shape);

// Appends the model, and frees the graph. The metadata is pairs of a key and a value.
void frl_onnx_finish(frl_onnx_graph *g, const char *const (*metadata)[2], size_t count, frl_buffer *out);
