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

// In a value that has a batch, the first length is 0, which is also how Reshape is told to keep it.
typedef struct {
    int rank;
    int64_t lengths[2 + FRL_MAX_PART_RANK];
} frl_onnx_shape;

typedef struct {
    const char *type;
    frl_onnx_value inputs[4];
    struct {
        const char *name;
        int count; // of a list; 0 for one plain value
        int64_t values[5];
    } attribute;
} frl_onnx_node;

static inline frl_onnx_shape frl_onnx_rows(int cols) {
    return (frl_onnx_shape){2, {0, cols}};
}

static inline frl_onnx_shape frl_onnx_with_axes(frl_onnx_shape shape, int count, const int *lengths) {
    for (int axis = 0; axis < count; axis++)
        shape.lengths[shape.rank++] = lengths[axis];
    return shape;
}

frl_onnx_value frl_onnx_named(const char *name);
frl_onnx_value frl_onnx_add(frl_onnx_graph *g, const char *name, frl_onnx_node node);

frl_onnx_value frl_onnx_tensor(frl_onnx_graph *g, const char *name, frl_onnx_type type, frl_onnx_shape shape,
                               const void *data);
frl_onnx_value frl_onnx_vector(frl_onnx_graph *g, frl_onnx_type type, int length, const void *data);
frl_onnx_value frl_onnx_float(frl_onnx_graph *g, float value);
frl_onnx_value frl_onnx_integer(frl_onnx_graph *g, int64_t value);
frl_onnx_value frl_onnx_reshape(frl_onnx_graph *g, frl_onnx_value x, frl_onnx_shape shape);
frl_onnx_node frl_onnx_slice(frl_onnx_graph *g, frl_onnx_value x, int axis, int first, int count);

// The first axis is the batch.
void frl_onnx_declare_input(frl_onnx_graph *g, const char *name, frl_onnx_shape shape);
void frl_onnx_declare_output(frl_onnx_graph *g, const char *name, frl_onnx_type type, frl_onnx_shape shape);

// Appends the model, and frees the graph. The metadata is pairs of a key and a value.
void frl_onnx_finish(frl_onnx_graph *g, const char *const (*metadata)[2], size_t count, frl_buffer *out);
