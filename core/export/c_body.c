// Each term becomes a loop of known length over local arrays, which is what compilers vectorise most readily.
#include "core/export/c_body.h"

#include "core/export/c_images.h"
#include "core/export/c_math.h"
#include "core/export/c_scratch.h"
#include "core/graph/images.h"
#include "core/policy/layout.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    frl_c_text code, constants;
    const frl_formula *formula;
    frl_c_scratch scratch;
    int loop_length; // of the element-wise loop that is still open, or 0
    const frl_term *term, *x, *y, *z;
} writer;

typedef frl_c_expression expression;

static bool is_literal(const frl_term *term) {
    return term->data && term->rows == 1 && term->cols == 1;
}

// `index` is C. A term of one column has the same value at every index.
static expression at(const writer *w, const frl_term *term, const char *index) {
    expression e;
    index = term->rows == 1 && term->cols == 1 ? "0" : index;
    if (is_literal(term))
        snprintf(e.text, sizeof e.text, "%s", frl_c_float(term->data[0]).text);
    else if (term->data)
        snprintf(e.text, sizeof e.text, "%s_%s[%s]", w->code.prefix, term->name, index);
    else if (term->kind == FRL_TERM_OBSERVATION)
        snprintf(e.text, sizeof e.text, "observation[%s]", index);
    else if (term->kind == FRL_TERM_STATE)
        snprintf(e.text, sizeof e.text, "state[%s]", index);
    else if (term->kind == FRL_OP_PIXELS)
        e = frl_c_pixel(w->formula->spaces, term, index);
    else
        snprintf(e.text, sizeof e.text, "v%d[%s]", w->scratch.array_of[term->index], index);
    return e;
}

static expression after(const writer *w, const frl_term *term, int first) {
    char index[32];
    snprintf(index, sizeof index, first ? "%d + i" : "i", first);
    return at(w, term, index);
}

static void close_loop(writer *w) {
    if (w->loop_length > 1)
        frl_c_code(w->code, "    }\n");
    w->loop_length = 0;
}

static void assign_each(writer *w, int count, expression to, expression from) {
    frl_c_code(w->code, "    for (int i = 0; i < %d; i++)\n        %s = %s;\n", count, to.text, from.text);
}

// In the pattern, $x, $y and $z are the inputs and $r is the result so far.
static void write_statement(writer *w, const char *pattern) {
    int cols = w->term->cols;
    if (w->loop_length != cols) {
        close_loop(w);
        if (cols > 1)
            frl_c_code(w->code, "    for (int i = 0; i < %d; i++) {\n", cols);
        w->loop_length = cols;
    }
    frl_c_code(w->code, "%*s%s = ", cols > 1 ? 8 : 4, "", at(w, w->term, "i").text);
    for (const char *c = pattern; *c; c++)
        if (*c == '$') {
            c++;
            const frl_term *operand = *c == 'r' ? w->term : w->term->inputs[*c - 'x'];
            frl_c_code(w->code, "%s", at(w, operand, "i").text);
        } else if (strncmp(c, "policy_", strlen("policy_")) == 0) {
            frl_c_code(w->code, "policy_");
            c += strlen("policy");
        } else {
            frl_buffer_append(w->code.out, c, 1);
        }
    frl_c_code(w->code, ";\n");
}

// A matrix is stored transposed, so that a product's inner loop has no sum to reorder.
static void constant(writer *w) {
    const frl_term *term = w->term;
    if (is_literal(term))
        return;
    frl_c_code(w->constants, "static const float policy_%s[%d] = {\n", term->name, term->rows * term->cols);
    if (term->rows == 1)
        frl_c_row(w->constants, term->data, term->cols, 1, false);
    for (int col = 0; term->rows > 1 && col < term->cols; col++)
        frl_c_row(w->constants, term->data + col, term->rows, term->cols, false);
    frl_c_code(w->constants, "};\n\n");
}

static void linear(writer *w) {
    int outputs = w->term->cols;
    char index[32];
    snprintf(index, sizeof index, "k * %d + i", outputs);
    frl_c_code(w->code, "\n    /* A layer from %d to %d. */\n", w->x->cols, outputs);
    assign_each(w, outputs, at(w, w->term, "i"), at(w, w->z, "i"));
    frl_c_code(w->code,
               "    for (int k = 0; k < %d; k++)\n"
               "        for (int i = 0; i < %d; i++)\n"
               "            %s += %s * %s;\n",
               w->x->cols, outputs, at(w, w->term, "i").text, at(w, w->x, "k").text, at(w, w->y, index).text);
}

// In a convolution's loops: the input under its window. Pixels are found with less arithmetic by their plane.
static expression under_window(const writer *w) {
    frl_image input = w->term->image;
    int area = input.height * input.width;
    int stride = w->term->window.stride;
    char place[80];
    snprintf(place, sizeof place, "((%d * y + down) * %d + %d * x + across)", stride, input.width, stride);
    if (w->x->kind == FRL_OP_PIXELS && w->x->image.height * w->x->image.width == area)
        return frl_c_pixel_at(w->formula->spaces, w->x, "c", place);
    char index[112];
    snprintf(index, sizeof index, "c * %d + %s", area, place);
    return at(w, w->x, index);
}

// It is a layer at each place of the window, so the filters are the inner loop.
static void convolution(writer *w) {
    frl_image input = w->term->image;
    int side = w->term->window.size;
    frl_image output = frl_convolved(input, w->term->window, w->y->rows);
    int filters = output.channels;
    char weight[80];
    char result[80];
    snprintf(weight, sizeof weight, "((c * %d + down) * %d + across) * %d + i", side, side, filters);
    snprintf(result, sizeof result, "(i * %d + y) * %d + x", output.height, output.width);
    frl_c_code(w->code, "\n    /* A convolution from %d x %d x %d to %d x %d x %d. */\n", input.channels,
               input.height, input.width, filters, output.height, output.width);
    frl_c_code(w->code,
               "    for (int y = 0; y < %d; y++)\n"
               "        for (int x = 0; x < %d; x++) {\n"
               "            for (int i = 0; i < %d; i++)\n"
               "                sums[i] = %s;\n"
               "            for (int c = 0; c < %d; c++)\n"
               "                for (int down = 0; down < %d; down++)\n"
               "                    for (int across = 0; across < %d; across++) {\n"
               "                        const float value = %s;\n"
               "                        for (int i = 0; i < %d; i++)\n"
               "                            sums[i] += value * %s;\n"
               "                    }\n"
               "            for (int i = 0; i < %d; i++)\n"
               "                %s = sums[i];\n"
               "        }\n",
               output.height, output.width, filters, at(w, w->z, "i").text, input.channels, side, side,
               under_window(w).text, filters, at(w, w->y, weight).text, filters, at(w, w->term, result).text);
}

static void slice(writer *w) {
    assign_each(w, w->term->cols, at(w, w->term, "i"), after(w, w->x, w->term->first));
}

static void concat(writer *w) {
    assign_each(w, w->x->cols, at(w, w->term, "i"), at(w, w->x, "i"));
    assign_each(w, w->y->cols, after(w, w->term, w->x->cols), at(w, w->y, "i"));
}

static void reduce(writer *w, const char *first_value, const char *statement) {
    frl_c_code(w->code, "    %s = %s;\n", at(w, w->term, "0").text, first_value);
    if (w->x->cols > 1)
        frl_c_code(w->code, "    for (int i = 1; i < %d; i++)\n        %s\n", w->x->cols, statement);
}

static void sum(writer *w) {
    char statement[4 * sizeof(expression)];
    snprintf(statement, sizeof statement, "%s += %s;", at(w, w->term, "0").text, at(w, w->x, "i").text);
    reduce(w, at(w, w->x, "0").text, statement);
}

static void largest(writer *w) {
    char statement[5 * sizeof(expression)];
    expression result = at(w, w->term, "0");
    expression next = at(w, w->x, "i");
    snprintf(statement, sizeof statement, "if (%s > %s)\n            %s = %s;", next.text, result.text,
             result.text, next.text);
    reduce(w, at(w, w->x, "0").text, statement);
}

static void argmax(writer *w) {
    if (w->x->cols == 1) {
        frl_c_code(w->code, "    (void)%s;\n    %s = 0.0f;\n", at(w, w->x, "0").text,
                   at(w, w->term, "0").text);
        return;
    }
    frl_c_code(w->code,
               "    {\n"
               "        int best = 0;\n"
               "        for (int i = 1; i < %d; i++)\n"
               "            if (%s > %s)\n"
               "                best = i;\n"
               "        %s = (float)best;\n"
               "    }\n",
               w->x->cols, at(w, w->x, "i").text, at(w, w->x, "best").text, at(w, w->term, "0").text);
}

static void input(writer *w) {
    (void)w; // it is read where it lies
}

static void one_hot(writer *w) {
    const frl_layout *layout = &w->formula->spaces->layout;
    int parts = 0;
    frl_c_code(w->constants,
               "/* The parts of a frame. With a count, each number is one of that many from `start`. */\n"
               "static const struct {\n"
               "    int size, count;\n"
               "    float start;\n"
               "} policy_parts[] = {\n");
    for (; parts < layout->part_count && !layout->parts[parts].critic_only; parts++)
        frl_c_code(w->constants, "    {%d, %d, %s},\n", frl_part_raw_size(&layout->parts[parts]),
                   layout->parts[parts].count, frl_c_float((float)layout->parts[parts].start).text);
    frl_c_code(w->constants, "};\n\n");
    expression raw = at(w, w->x, "from");
    expression encoded = at(w, w->term, "to");
    frl_c_code(w->code,
               "    /* Discrete numbers become one-hot. */\n"
               "    for (int from = 0, to = 0, p = 0; to < %d; p = (p + 1) %% %d)\n"
               "        for (int i = 0; i < policy_parts[p].size; i++, from++) {\n"
               "            for (int k = 0; k < policy_parts[p].count; k++, to++)\n"
               "                %s = %s == policy_parts[p].start + (float)k ? 1.0f : 0.0f;\n"
               "            if (policy_parts[p].count == 0) {\n"
               "                %s = %s;\n"
               "                to++;\n"
               "            }\n"
               "        }\n",
               w->term->cols, parts, encoded.text, raw.text, encoded.text, raw.text);
}

static void mask(writer *w) {
    assign_each(w, w->term->cols, at(w, w->term, "i"),
                (expression){"!action_mask || action_mask[i] != 0.0f ? 1.0f : 0.0f"});
}

// An element-wise op has a pattern, and any other a function. What must bound its input does so in a loop
// before its own, because GCC does not vectorise the two together.
static const struct {
    const char *pattern, *bounding;
    unsigned functions;
    void (*write)(writer *w);
} mappings[FRL_TERM_KINDS] = {
    [FRL_OP_COPY] = {.pattern = "$x"},
    [FRL_OP_NEG] = {.pattern = "-$x"},
    [FRL_OP_ADD] = {.pattern = "$x + $y"},
    [FRL_OP_SUB] = {.pattern = "$x - $y"},
    [FRL_OP_MUL] = {.pattern = "$x * $y"},
    [FRL_OP_DIV] = {.pattern = "$x / $y"},
    [FRL_OP_MIN] = {"policy_min($x, $y)", .functions = FRL_C_MIN},
    [FRL_OP_MAX] = {"policy_max($x, $y)", .functions = FRL_C_MAX},
    [FRL_OP_SQRT] = {"policy_sqrt($x)", .functions = FRL_C_SQRT},
    [FRL_OP_EXP] = {"policy_exp($x)", .functions = FRL_C_EXP},
    [FRL_OP_LOG] = {"policy_log($x)", .functions = FRL_C_LOG},
    [FRL_OP_AT_MOST] = {.pattern = "$x <= $y ? 1.0f : 0.0f"},
    [FRL_OP_EQUAL] = {.pattern = "$x == $y ? 1.0f : 0.0f"},
    [FRL_OP_SELECT] = {.pattern = "$x != 0.0f ? $y : $z"},
    [FRL_OP_RELU] = {"policy_max($x, 0.0f)", .functions = FRL_C_MAX},
    [FRL_OP_TANH] = {"policy_tanh($r)", "policy_min(policy_max($x, -9.0f), 9.0f)",
                     .functions = FRL_C_TANH | FRL_C_MIN | FRL_C_MAX},
    [FRL_OP_SIGMOID] = {"0.5f + 0.5f * policy_tanh($r)", "policy_min(policy_max(0.5f * $x, -9.0f), 9.0f)",
                        .functions = FRL_C_TANH | FRL_C_MIN | FRL_C_MAX},
    [FRL_OP_ELU] = {"policy_elu($r)", "policy_max($x, -18.0f)",
                    .functions = FRL_C_ELU | FRL_C_MIN | FRL_C_MAX},
    [FRL_OP_LEAKY_RELU] = {"policy_max($x, $x * 0.01f)", .functions = FRL_C_MAX},
    [FRL_OP_CONSTANT] = {.write = constant},
    [FRL_OP_LINEAR] = {.write = linear},
    [FRL_OP_SLICE] = {.write = slice},
    [FRL_OP_CONCAT] = {.write = concat},
    [FRL_OP_SUM] = {.write = sum},
    [FRL_OP_LARGEST] = {.write = largest},
    [FRL_OP_ARGMAX] = {.write = argmax},
    [FRL_OP_PIXELS] = {.write = input},
    [FRL_OP_CONV] = {.write = convolution},
    [FRL_TERM_OBSERVATION] = {.write = input},
    [FRL_TERM_STATE] = {.write = input},
    [FRL_TERM_ONE_HOT] = {.write = one_hot},
    [FRL_TERM_MASK] = {.write = mask},
    [FRL_TERM_ROUND] = {"policy_round($x)", .functions = FRL_C_ROUND},
};

static bool write_term(writer *w, const frl_term *term, frl_error *error) {
    w->term = term;
    w->x = term->inputs[0];
    w->y = term->inputs[1];
    w->z = term->inputs[2];
    if (mappings[term->kind].bounding) {
        write_statement(w, mappings[term->kind].bounding);
        close_loop(w);
    }
    if (mappings[term->kind].pattern) {
        write_statement(w, mappings[term->kind].pattern);
        if (mappings[term->kind].bounding)
            close_loop(w);
        return true;
    }
    if (!mappings[term->kind].write)
        return frl_term_unmapped(term, "C", error);
    if (term->kind != FRL_OP_CONSTANT)
        close_loop(w);
    mappings[term->kind].write(w);
    return true;
}

static bool has_term(const frl_formula *formula, int kind) {
    for (int i = 0; i < formula->count; i++)
        if (formula->terms[i]->kind == kind)
            return true;
    return false;
}

static int most_filters(const frl_formula *formula) {
    int most = 0;
    for (int i = 0; i < formula->count; i++)
        if (formula->terms[i]->kind == FRL_OP_CONV)
            most = FRL_MAX(most, formula->terms[i]->inputs[1]->rows);
    return most;
}

// Gives their floats. Those of a policy with images are large, so its user may move them off the stack.
static size_t declare_arrays(const writer *w) {
    int filters = most_filters(w->formula);
    size_t floats = filters;
    for (int i = 0; i < w->scratch.count; i++) {
        frl_c_code(w->code,
                   w->formula->spaces->pixel_size ? "    POLICY_SCRATCH_STORAGE float v%d[%d];\n"
                                                  : "    float v%d[%d];\n",
                   i, w->scratch.sizes[i]);
        floats += w->scratch.sizes[i];
    }
    if (filters)
        frl_c_code(w->code, "    float sums[%d];\n", filters);
    return floats;
}

static void pass_over_unread_parameters(const writer *w) {
    const frl_spaces *spaces = w->formula->spaces;
    if (frl_visible_size(spaces) && !has_term(w->formula, FRL_TERM_OBSERVATION))
        frl_c_code(w->code, "    (void)observation;\n");
    if (spaces->pixel_size && !has_term(w->formula, FRL_OP_PIXELS))
        frl_c_code(w->code, "    (void)pixels;\n");
    if (spaces->mask_size && !has_term(w->formula, FRL_TERM_MASK))
        frl_c_code(w->code, "    (void)action_mask;\n");
}

bool frl_c_body_write(frl_c_body *body, frl_formula *formula, const char *prefix, frl_error *error) {
    *body = (frl_c_body){0};
    writer w = {{&body->statements, prefix},
                {&body->constants, prefix},
                formula,
                .scratch = frl_c_scratch_plan(formula)};
    if (formula->arena.failed)
        return frl_fail(error, FRL_NO_MEMORY, "out of memory for an export");
    body->scratch_floats = declare_arrays(&w);
    pass_over_unread_parameters(&w);

    for (int i = 0; i < formula->count; i++) {
        if (!write_term(&w, formula->terms[i], error))
            return false;
        body->functions |= mappings[formula->terms[i]->kind].functions;
    }
    close_loop(&w);
    assign_each(&w, formula->action->cols, (expression){"action[i]"}, at(&w, formula->action, "i"));
    if (formula->next_state && formula->next_state->kind != FRL_TERM_STATE)
        assign_each(&w, formula->next_state->cols, (expression){"state[i]"},
                    at(&w, formula->next_state, "i"));
    else if (formula->next_state)
        frl_c_code(w.code, "    (void)state;\n");
    return !(body->statements.failed || body->constants.failed) ||
           frl_fail(error, FRL_NO_MEMORY, "out of memory for an export");
}

void frl_c_body_free(frl_c_body *body) {
    frl_buffer_free(&body->constants);
    frl_buffer_free(&body->statements);
}
