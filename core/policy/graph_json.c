// Nodes name their states, and number their inputs from 0 within the program. Reading goes through
// frl_emit, so a file gets the same checks as our own code.
#include "core/policy/json.h"

#include <string.h>

static const char *const dtype_names[] = {
    [FRL_F32] = "f32", [FRL_I32] = "i32", [FRL_U8] = "u8", [FRL_I64] = "i64"};
static const char *const axis_names[] = {[FRL_COLS] = "cols", [FRL_MEMBERS] = "members"};

// Only the nodes that have an image or a window say so. Takes over the node, and is NULL on failure.
static json_t *with_geometry(json_t *node, frl_image image, frl_window window) {
    int failed = 0;
    if (image.frames)
        failed |= json_object_set_new(node, "image", frl_image_to_json(image));
    if (window.size)
        failed |= json_object_set_new(node, "window",
                                      json_pack("{si si}", "size", window.size, "stride", window.stride));
    if (!failed)
        return node;
    json_decref(node);
    return NULL;
}

static json_t *node_to_json(const frl_graph *g, const frl_node_def *def, int first_node) {
    json_t *inputs = json_array();
    json_t *states = json_array();
    for (int i = 0; i < FRL_OP_INPUTS && def->inputs[i].id; i++)
        inputs = frl_json_append(inputs, json_integer(def->inputs[i].id - first_node));
    for (int i = 0; i < FRL_OP_STATES && def->states[i].id; i++)
        states = frl_json_append(states, json_string(g->states[def->states[i].id].name));
    json_t *node = json_pack("{ss so so si si sb ss si sf}", "op", frl_op_describe(def->op)->name, "inputs",
                             inputs, "states", states, "members", def->shape.members, "cols", def->shape.cols,
                             "batched", def->shape.batched, "axis", axis_names[def->axis], "first",
                             def->first, "value", def->values[0]);
    return with_geometry(node, def->image, def->window);
}

json_t *frl_graph_to_json(const frl_graph *g) {
    json_t *states = json_array();
    json_t *programs = json_array();
    for (const frl_state_def *s = g->states + 1; s < g->states + g->state_count; s++)
        states = frl_json_append(states, json_pack("{ss ss si si si sb}", "name", s->name, "type",
                                                   dtype_names[s->dtype], "members", s->members, "rows",
                                                   s->rows, "cols", s->cols, "weights", s->weights));
    for (const frl_program_def *p = g->programs + 1; p < g->programs + g->program_count; p++) {
        json_t *nodes = json_array();
        for (int id = p->first_node; id < p->end_node; id++)
            nodes = frl_json_append(nodes, node_to_json(g, &g->nodes[id], p->first_node));
        programs = frl_json_append(
            programs, json_pack("{ss si so}", "name", p->name, "rows", p->max_rows, "nodes", nodes));
    }
    return json_pack("{so so}", "states", states, "programs", programs);
}

static int find_name(frl_graph *g, const char *const *names, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return (int)i;
    frl_graph_fail(g, "\"%s\" is not a type or an axis", name);
    return 0;
}

static void read_state(frl_graph *g, json_t *json) {
    frl_state_def def = {0};
    const char *name = "";
    const char *type = "";
    int weights = 0;
    json_error_t problem;
    if (json_unpack_ex(json, &problem, 0, "{ss ss si si si sb}", "name", &name, "type", &type, "members",
                       &def.members, "rows", &def.rows, "cols", &def.cols, "weights", &weights))
        frl_graph_fail(g, "a state is malformed: %s", problem.text);
    def.dtype = (frl_dtype)find_name(g, dtype_names, FRL_COUNT(dtype_names), type);
    def.weights = weights;
    frl_add_state(g, def, "%s", name);
}

static void read_operands(frl_graph *g, frl_node_def *def, json_t *inputs, json_t *states) {
    int first_node = g->programs[g->program_count - 1].first_node;
    bool fine = json_array_size(inputs) <= FRL_OP_INPUTS && json_array_size(states) <= FRL_OP_STATES;
    for (size_t i = 0; fine && i < json_array_size(inputs); i++) {
        json_int_t number = json_integer_value(json_array_get(inputs, i));
        fine = json_is_integer(json_array_get(inputs, i)) && number >= 0 && number < FRL_MAX_GRAPH_NODES;
        def->inputs[i].id = fine ? first_node + (int)number : 0;
    }
    for (size_t i = 0; fine && i < json_array_size(states); i++) {
        const char *name = json_string_value(json_array_get(states, i));
        def->states[i] = frl_find_state(g, name ? name : "");
        fine = def->states[i].id != 0;
    }
    if (!fine)
        frl_graph_fail(g, "a node has unknown inputs or states");
}

static void read_geometry(frl_graph *g, frl_node_def *def, json_t *node) {
    json_t *image = json_object_get(node, "image");
    json_t *window = json_object_get(node, "window");
    bool image_read = frl_image_from_json(&def->image, image);
    bool window_read = frl_integer_from_json(&def->window.size, json_object_get(window, "size")) &&
                       frl_integer_from_json(&def->window.stride, json_object_get(window, "stride"));
    if ((frl_op_is(def->op, FRL_IS_IMAGE_OP) ? !image_read : image != NULL) ||
        (def->op == FRL_OP_CONV ? !window_read : window != NULL))
        frl_graph_fail(g, "a node's image or window is malformed");
}

static void read_node(frl_graph *g, json_t *json) {
    frl_node_def def = {0};
    const char *op = "";
    const char *axis = "";
    json_t *inputs = NULL;
    json_t *states = NULL;
    int batched = 0;
    json_error_t problem;
    if (json_unpack_ex(json, &problem, 0, "{ss so so si si sb ss si sF}", "op", &op, "inputs", &inputs,
                       "states", &states, "members", &def.shape.members, "cols", &def.shape.cols, "batched",
                       &batched, "axis", &axis, "first", &def.first, "value", &def.values[0]))
        frl_graph_fail(g, "a node is malformed: %s", problem.text);
    def.op = frl_op_find(op);
    if (def.op == FRL_OP_NONE)
        frl_graph_fail(g, "it uses the op \"%s\", which this version of fastrl lacks", op);
    def.shape.batched = batched;
    def.axis = (frl_axis)find_name(g, axis_names, FRL_COUNT(axis_names), axis);
    read_operands(g, &def, inputs, states);
    read_geometry(g, &def, json);
    frl_emit(g, def);
}

static void read_program(frl_graph *g, json_t *json) {
    const char *name = "";
    int rows = 0;
    json_t *nodes = NULL;
    json_error_t problem;
    if (json_unpack_ex(json, &problem, 0, "{ss si so}", "name", &name, "rows", &rows, "nodes", &nodes))
        frl_graph_fail(g, "a program is malformed: %s", problem.text);
    frl_begin(g, name, rows);
    for (size_t i = 0; i < json_array_size(nodes) && g->error.code == FRL_OK; i++)
        read_node(g, json_array_get(nodes, i));
}

void frl_graph_from_json(frl_graph *g, json_t *json) {
    json_t *states = json_object_get(json, "states");
    json_t *programs = json_object_get(json, "programs");
    for (size_t i = 0; i < json_array_size(states) && g->error.code == FRL_OK; i++)
        read_state(g, json_array_get(states, i));
    for (size_t i = 0; i < json_array_size(programs) && g->error.code == FRL_OK; i++)
        read_program(g, json_array_get(programs, i));
}
