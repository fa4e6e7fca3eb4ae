#include "core/export/onnx_writer.h"

#include "core/export/protobuf.h"
#include "core/format/little_endian.h"

#include <stdio.h>

// The numbers of the fields in onnx.proto.
enum { MODEL_IR_VERSION = 1, MODEL_PRODUCER, MODEL_PRODUCER_VERSION, MODEL_GRAPH = 7, MODEL_OPSET };
enum { MODEL_METADATA = 14, OPSET_DOMAIN = 1, OPSET_VERSION, ENTRY_KEY = 1, ENTRY_VALUE };
enum { GRAPH_NODE = 1, GRAPH_NAME, GRAPH_INITIALIZER = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT };
enum { NODE_INPUT = 1, NODE_OUTPUT, NODE_NAME, NODE_OP_TYPE, NODE_ATTRIBUTE };
enum { ATTRIBUTE_NAME = 1, ATTRIBUTE_INT = 3, ATTRIBUTE_INTS = 8, ATTRIBUTE_TYPE = 20 };
enum { TENSOR_DIMS = 1, TENSOR_DATA_TYPE, TENSOR_NAME = 8, TENSOR_RAW_DATA };
enum { VALUE_NAME = 1, VALUE_TYPE, TYPE_TENSOR = 1, TENSOR_TYPE_ELEMENT = 1, TENSOR_TYPE_SHAPE };
enum { SHAPE_DIM = 1, DIM_VALUE = 1, DIM_PARAM };

enum { ATTRIBUTE_IS_INT = 2, ATTRIBUTE_IS_INTS = 7 };

frl_onnx_value frl_onnx_named(const char *name) {
    frl_onnx_value value;
    snprintf(value.name, sizeof value.name, "%s", name);
    return value;
}

static frl_onnx_value new_value(frl_onnx_graph *g, const char *name) {
    frl_onnx_value value = frl_onnx_named(name);
    if (!name[0])
        snprintf(value.name, sizeof value.name, "t%d", g->unnamed++);
    return value;
}

frl_onnx_value frl_onnx_add(frl_onnx_graph *g, const char *name, frl_onnx_node node) {
    frl_onnx_value output = new_value(g, name);
    frl_buffer fields = {0};
    for (size_t i = 0; i < FRL_COUNT(node.inputs) && node.inputs[i].name[0]; i++)
        frl_pb_text(&fields, NODE_INPUT, node.inputs[i].name);
    frl_pb_text(&fields, NODE_OUTPUT, output.name);
    frl_pb_text(&fields, NODE_NAME, output.name);
    frl_pb_text(&fields, NODE_OP_TYPE, node.type);
    if (node.attribute.name) {
        frl_buffer attribute = {0};
        frl_pb_text(&attribute, ATTRIBUTE_NAME, node.attribute.name);
        int count = node.attribute.count;
        for (int i = 0; i < FRL_MAX(count, 1); i++)
            frl_pb_integer(&attribute, count ? ATTRIBUTE_INTS : ATTRIBUTE_INT, node.attribute.values[i]);
        frl_pb_integer(&attribute, ATTRIBUTE_TYPE, count ? ATTRIBUTE_IS_INTS : ATTRIBUTE_IS_INT);
        frl_pb_message(&fields, NODE_ATTRIBUTE, &attribute);
    }
    frl_pb_message(&g->fields, GRAPH_NODE, &fields);
    return output;
}

frl_onnx_value frl_onnx_tensor(frl_onnx_graph *g, const char *name, frl_onnx_type type, frl_onnx_shape shape,
                               const void *data) {
    size_t bytes = type == FRL_ONNX_BOOL ? 1 : type == FRL_ONNX_INT64 ? 8 : 4;
    frl_onnx_value value = new_value(g, name);
    frl_buffer fields = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        frl_pb_integer(&fields, TENSOR_DIMS, shape.lengths[axis]);
        bytes *= shape.lengths[axis];
    }
    frl_pb_integer(&fields, TENSOR_DATA_TYPE, type);
    frl_pb_text(&fields, TENSOR_NAME, value.name);
    frl_pb_bytes(&fields, TENSOR_RAW_DATA, data, bytes);
    frl_pb_message(&g->fields, GRAPH_INITIALIZER, &fields);
    return value;
}

frl_onnx_value frl_onnx_vector(frl_onnx_graph *g, frl_onnx_type type, int length, const void *data) {
    return frl_onnx_tensor(g, "", type, (frl_onnx_shape){1, {length}}, data);
}

frl_onnx_value frl_onnx_float(frl_onnx_graph *g, float value) {
    return frl_onnx_vector(g, FRL_ONNX_FLOAT, 1, &value);
}

frl_onnx_value frl_onnx_integer(frl_onnx_graph *g, int64_t value) {
    return frl_onnx_vector(g, FRL_ONNX_INT64, 1, &value);
}

frl_onnx_value frl_onnx_reshape(frl_onnx_graph *g, frl_onnx_value x, frl_onnx_shape shape) {
    frl_onnx_value lengths = frl_onnx_vector(g, FRL_ONNX_INT64, shape.rank, shape.lengths);
    return frl_onnx_add(g, "", (frl_onnx_node){"Reshape", .inputs = {x, lengths}});
}

frl_onnx_node frl_onnx_slice(frl_onnx_graph *g, frl_onnx_value x, int axis, int first, int count) {
    frl_onnx_value start = frl_onnx_integer(g, first);
    frl_onnx_value end = frl_onnx_integer(g, first + count);
    return (frl_onnx_node){"Slice", .inputs = {x, start, end, frl_onnx_integer(g, axis)}};
}

static void declare(frl_onnx_graph *g, int field, const char *name, frl_onnx_type element,
                    frl_onnx_shape axes) {
    frl_buffer dim = {0};
    frl_buffer shape = {0};
    frl_pb_text(&dim, DIM_PARAM, "batch");
    frl_pb_message(&shape, SHAPE_DIM, &dim);
    for (int axis = 1; axis < axes.rank; axis++) {
        frl_pb_integer(&dim, DIM_VALUE, axes.lengths[axis]);
        frl_pb_message(&shape, SHAPE_DIM, &dim);
    }
    frl_buffer tensor = {0};
    frl_pb_integer(&tensor, TENSOR_TYPE_ELEMENT, element);
    frl_pb_message(&tensor, TENSOR_TYPE_SHAPE, &shape);
    frl_buffer type = {0};
    frl_pb_message(&type, TYPE_TENSOR, &tensor);
    frl_buffer value = {0};
    frl_pb_text(&value, VALUE_NAME, name);
    frl_pb_message(&value, VALUE_TYPE, &type);
    frl_pb_message(&g->fields, field, &value);
}

void frl_onnx_declare_input(frl_onnx_graph *g, const char *name, frl_onnx_shape shape) {
    declare(g, GRAPH_INPUT, name, FRL_ONNX_FLOAT, shape);
}

void frl_onnx_declare_output(frl_onnx_graph *g, const char *name, frl_onnx_type type, frl_onnx_shape shape) {
    declare(g, GRAPH_OUTPUT, name, type, shape);
}

void frl_onnx_finish(frl_onnx_graph *g, const char *const (*metadata)[2], size_t count, frl_buffer *out) {
    frl_pb_integer(out, MODEL_IR_VERSION, FRL_ONNX_IR_VERSION);
    frl_pb_text(out, MODEL_PRODUCER, "fastrl");
    frl_pb_text(out, MODEL_PRODUCER_VERSION, FRL_VERSION);
    frl_pb_text(&g->fields, GRAPH_NAME, "policy");
    frl_pb_message(out, MODEL_GRAPH, &g->fields);

    frl_buffer part = {0};
    frl_pb_text(&part, OPSET_DOMAIN, "");
    frl_pb_integer(&part, OPSET_VERSION, FRL_ONNX_OPSET);
    frl_pb_message(out, MODEL_OPSET, &part);
    for (size_t i = 0; i < count; i++) {
        frl_pb_text(&part, ENTRY_KEY, metadata[i][0]);
        frl_pb_text(&part, ENTRY_VALUE, metadata[i][1]);
        frl_pb_message(out, MODEL_METADATA, &part);
    }
}
