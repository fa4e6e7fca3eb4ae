// Each term of the formula becomes a float32 value of [batch, cols], or a constant that broadcasts to that.
// Around convolutions, values and weights have the axes that Conv takes.
#include "core/base/utf8.h"
#include "core/export/export.h"
#include "core/export/formula.h"
#include "core/export/names.h"
#include "core/export/onnx_observation.h"
#include "core/graph/images.h"
#include "core/policy/json.h"
#include "core/policy/layout.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A term, and where it goes.
typedef struct {
    frl_onnx_graph *g;
    frl_formula *formula;
    const frl_term *term;
    const char *type; // from its mapping
    frl_onnx_value x, y, z;
    frl_onnx_shape *shapes; // of the terms so far
} site;

#define OP(type, ...) ((frl_onnx_node){type, .inputs = {__VA_ARGS__}})

static frl_onnx_node along_columns(frl_onnx_node node) {
    node.attribute.name = "axis";
    node.attribute.values[0] = 1;
    return node;
}

static frl_onnx_value step(site *s, frl_onnx_node node) {
    return frl_onnx_add(s->g, "", node);
}

static void result(site *s, frl_onnx_node node) {
    frl_onnx_add(s->g, s->term->name, node);
}

static frl_onnx_node cast(frl_onnx_value x, frl_onnx_type type) {
    return (frl_onnx_node){"Cast", {x}, {"to", .values = {type}}};
}

static frl_onnx_value is_zero(site *s, frl_onnx_value x) {
    return step(s, OP("Equal", x, frl_onnx_float(s->g, 0)));
}

static void plain(site *s) {
    result(s, OP(s->type, s->x, s->y));
}

static void comparison(site *s) {
    result(s, cast(step(s, OP(s->type, s->x, s->y)), FRL_ONNX_FLOAT));
}

static void selection(site *s) {
    result(s, OP("Where", is_zero(s, s->x), s->z, s->y));
}

static void broadcast(site *s) {
    frl_onnx_value sizes = step(s, OP("Shape", frl_onnx_named("observation")));
    frl_onnx_value batch = step(s, OP("Gather", sizes, frl_onnx_integer(s->g, 0)));
    frl_onnx_node shape = {"Concat", {batch, frl_onnx_integer(s->g, s->term->cols)}, {"axis", .values = {0}}};
    result(s, OP("Expand", s->x, step(s, shape)));
}

static void constant(site *s) {
    const frl_term *term = s->term;
    frl_onnx_tensor(s->g, term->name, FRL_ONNX_FLOAT, s->shapes[term->index], term->data);
}

static void linear(site *s) {
    result(s, (frl_onnx_node){"Gemm", {s->x, s->y, s->z}, {"transB", .values = {1}}});
}

static void pixels(site *s) {
    frl_onnx_value image = frl_onnx_image(s->g, s->formula->policy, s->term->first);
    result(s, OP("Mul", image, frl_onnx_float(s->g, s->term->scale)));
}

static void convolution(site *s) {
    int stride = s->term->window.stride;
    result(s, (frl_onnx_node){"Conv", {s->x, s->y, s->z}, {"strides", 2, {stride, stride}}});
}

static void slice(site *s) {
    result(s, frl_onnx_slice(s->g, s->x, 1, s->term->first, s->term->cols));
}

static void concat(site *s) {
    result(s, along_columns(OP("Concat", s->x, s->y)));
}

static void sum(site *s) {
    result(s, OP("ReduceSum", s->x, frl_onnx_integer(s->g, 1)));
}

static void largest(site *s) {
    result(s, (frl_onnx_node){"ReduceMax", {s->x}, {"axes", 1, {1}}});
}

static void argmax(site *s) {
    result(s, cast(step(s, along_columns(OP("ArgMax", s->x))), FRL_ONNX_FLOAT));
}

// Without images, the graph's input stands for it.
static void observation(site *s) {
    if (s->formula->spaces->pixel_size)
        result(s, frl_onnx_numbers(s->g, s->formula));
}

static void state(site *s) {
    (void)s; // the graph's input stands for it
}

static void mask(site *s) {
    frl_onnx_node allowed = OP("Not", is_zero(s, frl_onnx_named("action_mask")));
    result(s, cast(step(s, allowed), FRL_ONNX_FLOAT));
}

// Each column takes one raw number: as it is, or compared with the value that the column stands for.
static void one_hot(site *s) {
    const frl_layout *layout = &s->formula->spaces->layout;
    int cols = s->term->cols;
    int64_t *sources = FRL_NEW(&s->formula->arena, int64_t, cols);
    float *values = FRL_NEW(&s->formula->arena, float, cols);
    bool *discrete = FRL_NEW(&s->formula->arena, bool, cols);
    if (s->formula->arena.failed)
        return;
    for (int col = 0, raw = 0, i = 0; col < cols; i = (i + 1) % layout->part_count) {
        const frl_observation_part *part = &layout->parts[i];
        for (int number = 0; !part->critic_only && number < frl_part_raw_size(part); number++, raw++)
            for (int choice = 0; choice < FRL_MAX(part->count, 1); choice++, col++) {
                sources[col] = raw;
                values[col] = (float)(part->start + choice);
                discrete[col] = part->count > 0;
            }
    }
    frl_onnx_value indices = frl_onnx_vector(s->g, FRL_ONNX_INT64, cols, sources);
    frl_onnx_value raw = step(s, along_columns(OP("Gather", s->x, indices)));
    frl_onnx_node matches = OP("Equal", raw, frl_onnx_vector(s->g, FRL_ONNX_FLOAT, cols, values));
    frl_onnx_value hot = step(s, cast(step(s, matches), FRL_ONNX_FLOAT));
    frl_onnx_value which = frl_onnx_vector(s->g, FRL_ONNX_BOOL, cols, discrete);
    result(s, OP("Where", which, hot, raw));
}

// Elu's and LeakyRelu's default parameters are ours.
static const struct {
    void (*write)(site *s);
    const char *type;
} mappings[FRL_TERM_KINDS] = {
    [FRL_OP_COPY] = {broadcast, NULL},
    [FRL_OP_NEG] = {plain, "Neg"},
    [FRL_OP_ADD] = {plain, "Add"},
    [FRL_OP_SUB] = {plain, "Sub"},
    [FRL_OP_MUL] = {plain, "Mul"},
    [FRL_OP_DIV] = {plain, "Div"},
    [FRL_OP_MIN] = {plain, "Min"},
    [FRL_OP_MAX] = {plain, "Max"},
    [FRL_OP_SQRT] = {plain, "Sqrt"},
    [FRL_OP_EXP] = {plain, "Exp"},
    [FRL_OP_LOG] = {plain, "Log"},
    [FRL_OP_AT_MOST] = {comparison, "LessOrEqual"},
    [FRL_OP_EQUAL] = {comparison, "Equal"},
    [FRL_OP_SELECT] = {selection, NULL},
    [FRL_OP_RELU] = {plain, "Relu"},
    [FRL_OP_TANH] = {plain, "Tanh"},
    [FRL_OP_SIGMOID] = {plain, "Sigmoid"},
    [FRL_OP_ELU] = {plain, "Elu"},
    [FRL_OP_LEAKY_RELU] = {plain, "LeakyRelu"},
    [FRL_OP_CONSTANT] = {constant, NULL},
    [FRL_OP_LINEAR] = {linear, NULL},
    [FRL_OP_SLICE] = {slice, NULL},
    [FRL_OP_CONCAT] = {concat, NULL},
    [FRL_OP_SUM] = {sum, NULL},
    [FRL_OP_LARGEST] = {largest, NULL},
    [FRL_OP_ARGMAX] = {argmax, NULL},
    [FRL_OP_PIXELS] = {pixels, NULL},
    [FRL_OP_CONV] = {convolution, NULL},
    [FRL_TERM_OBSERVATION] = {observation, NULL},
    [FRL_TERM_STATE] = {state, NULL},
    [FRL_TERM_ONE_HOT] = {one_hot, NULL},
    [FRL_TERM_MASK] = {mask, NULL},
    [FRL_TERM_ROUND] = {plain, "Round"},
};

static frl_onnx_shape flat_shape(const frl_term *term) {
    return (frl_onnx_shape){2, {term->data ? term->rows : 0, term->cols}};
}

// A ReLU takes whatever comes, so that runtimes find it next to its Conv and fuse the two.
static frl_onnx_shape wanted_shape(const site *s, const frl_term *reader, int which) {
    const frl_term *input = reader->inputs[which];
    if (reader->kind == FRL_OP_RELU)
        return s->shapes[input->index];
    if (reader->kind != FRL_OP_CONV)
        return flat_shape(input);
    int side = reader->window.size;
    return which == 0   ? frl_onnx_planes(reader->image)
           : which == 1 ? (frl_onnx_shape){4, {input->rows, reader->image.channels, side, side}}
                        : (frl_onnx_shape){1, {input->cols}};
}

static frl_onnx_shape own_shape(const site *s, const frl_term *term) {
    switch (term->kind) {
    case FRL_OP_PIXELS: return frl_onnx_planes(term->image);
    case FRL_OP_CONV: return frl_onnx_planes(frl_convolved(term->image, term->window, term->inputs[1]->rows));
    case FRL_OP_RELU: return s->shapes[term->inputs[0]->index];
    case FRL_OP_CONSTANT: {
        const frl_term *reader = s->formula->terms[term->last_reader];
        return wanted_shape(s, reader, reader->inputs[0] == term ? 0 : reader->inputs[1] == term ? 1 : 2);
    }
    default: return flat_shape(term);
    }
}

static frl_onnx_value value_in_shape(const site *s, const frl_term *term, frl_onnx_shape wanted) {
    bool is_input = term->kind == FRL_TERM_OBSERVATION && !s->formula->spaces->pixel_size;
    frl_onnx_value value = frl_onnx_named(is_input                       ? "observation"
                                          : term->kind == FRL_TERM_STATE ? "state"
                                                                         : term->name);
    const frl_onnx_shape *own = &s->shapes[term->index];
    bool fits = own->rank == wanted.rank && memcmp(own->lengths, wanted.lengths, sizeof wanted.lengths) == 0;
    return fits ? value : frl_onnx_reshape(s->g, value, wanted);
}

static frl_onnx_value operand(const site *s, int which) {
    const frl_term *input = s->term->inputs[which];
    return input ? value_in_shape(s, input, wanted_shape(s, s->term, which)) : frl_onnx_named("");
}

// An integer has no NaN, so the lowest one takes its place.
static frl_onnx_node whole_numbers(site *s, frl_onnx_value x, frl_onnx_type type) {
    frl_onnx_value lowest = frl_onnx_float(s->g, type == FRL_ONNX_INT8 ? INT8_MIN : (float)INT32_MIN);
    return cast(step(s, OP("Where", step(s, OP("IsNaN", x)), lowest, x)), type);
}

// Gymnasium's type and shape for the space, so that a row can go to the env as it is.
static void write_action(site *s, frl_onnx_value action) {
    const frl_spaces *spaces = s->formula->spaces;
    frl_observation_part array = frl_action_array(spaces);
    frl_onnx_shape shape = frl_onnx_with_axes((frl_onnx_shape){1, {-1}}, array.rank, array.shape);
    if (array.rank != 1)
        action = frl_onnx_reshape(s->g, action, shape);
    frl_onnx_type type = spaces->action.kind == FRL_ACTION_BOX && !spaces->action.integer ? FRL_ONNX_FLOAT
                         : spaces->action.kind == FRL_ACTION_MULTI_BINARY                 ? FRL_ONNX_INT8
                                                                                          : FRL_ONNX_INT64;
    frl_onnx_add(s->g, "action",
                 type == FRL_ONNX_FLOAT ? OP("Identity", action) : whole_numbers(s, action, type));
    frl_onnx_declare_output(s->g, "action", type, shape);
}

static void declare_inputs(frl_onnx_graph *g, const frl_formula *formula) {
    frl_onnx_declare_input(g, "observation", frl_onnx_observation_shape(formula->policy));
    if (formula->spaces->mask_size)
        frl_onnx_declare_input(g, "action_mask", frl_onnx_rows(formula->spaces->mask_size));
    if (formula->next_state)
        frl_onnx_declare_input(g, "state", flat_shape(formula->next_state));
}

static void write_next_state(site *s, const frl_term *next_state) {
    frl_onnx_add(s->g, "next_state", OP("Identity", value_in_shape(s, next_state, flat_shape(next_state))));
    frl_onnx_declare_output(s->g, "next_state", FRL_ONNX_FLOAT, flat_shape(next_state));
}

static bool write_graph(frl_onnx_graph *g, frl_formula *formula, frl_error *error) {
    site s = {g, formula, .shapes = FRL_NEW(&formula->arena, frl_onnx_shape, formula->count)};
    if (!s.shapes)
        return frl_fail(error, FRL_NO_MEMORY, "out of memory for an export");
    declare_inputs(g, formula);
    for (int i = 0; i < formula->count; i++) {
        s.term = formula->terms[i];
        if (!mappings[s.term->kind].write)
            return frl_term_unmapped(s.term, "ONNX", error);
        s.type = mappings[s.term->kind].type;
        s.x = operand(&s, 0);
        s.y = operand(&s, 1);
        s.z = operand(&s, 2);
        s.shapes[i] = own_shape(&s, s.term);
        mappings[s.term->kind].write(&s);
    }
    write_action(&s, value_in_shape(&s, formula->action, flat_shape(formula->action)));
    if (formula->next_state)
        write_next_state(&s, formula->next_state);
    return true;
}

static void write_model(frl_onnx_graph *g, const frl_formula *formula, frl_buffer *out) {
    frl_transforms transforms = frl_policy_transforms(formula->policy);
    char algo[FRL_MAX_NAME_BYTES];
    char env[FRL_MAX_NAME_BYTES];
    snprintf(algo, sizeof algo, "%s", frl_policy_algo(formula->policy));
    snprintf(env, sizeof env, "%s", frl_policy_env(formula->policy));
    frl_utf8_repair_in_place(algo);
    frl_utf8_repair_in_place(env);
    char *documents[] = {frl_json_dump(frl_observation_names(formula->policy)),
                         frl_json_dump(frl_action_names(formula->policy)),
                         frl_json_dump(frl_spaces_to_json(formula->spaces)),
                         frl_json_dump(frl_transforms_to_json(&transforms))};
    const char *const metadata[][2] = {
        {"format", "fastrl-export"},
        {"format_version", FRL_EXPORT_FORMAT_VERSION},
        {"algo", algo},
        {"env", env},
        {"observation_names", documents[0]},
        {"action_names", documents[1]},
        {"spaces", documents[2]},
        {"transforms", documents[3]},
    };
    for (size_t i = 0; i < FRL_COUNT(documents); i++)
        out->failed |= !documents[i];
    if (!out->failed)
        frl_onnx_finish(g, metadata, FRL_COUNT(metadata), out);
    for (size_t i = 0; i < FRL_COUNT(documents); i++)
        free(documents[i]);
}

bool frl_export_onnx(const frl_policy *policy, frl_buffer *out, frl_error *error) {
    frl_formula formula;
    frl_onnx_graph g = {0};
    bool written = frl_formula_derive(&formula, policy, error) && write_graph(&g, &formula, error);
    if (written)
        write_model(&g, &formula, out);
    if (written && (out->failed || formula.arena.failed))
        written = frl_fail(error, FRL_NO_MEMORY, "out of memory for an export");
    frl_buffer_free(&g.fields);
    frl_formula_free(&formula);
    return written;
}
