#include "core/export/formula.h"

#include "core/base/finite.h"
#include "core/env/images.h"
#include "core/export/terms.h"
#include "core/policy/internal.h"
#include "core/policy/layout.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    frl_formula *formula;
    const frl_graph *graph;
    frl_term *observation; // the numbers of the row that the graph reads, if it has any
    frl_term *state;
    frl_node action, next_state;
    int state_replaced; // by this node
    frl_term **of_node, **of_state;
} derivation;

const float *frl_state_weights(const frl_policy *policy, frl_state state) {
    const float *weights = policy->weights;
    for (int id = 1; id < state.id; id++)
        weights += policy->graph->states[id].weights ? frl_state_items(&policy->graph->states[id]) : 0;
    return weights;
}

static bool is_port(const derivation *d, frl_state state, frl_port port) {
    return strcmp(d->graph->states[state.id].name, frl_port_definition(port, d->formula->spaces).name) == 0;
}

static frl_term *visible_numbers(frl_formula *formula) {
    const frl_spaces *spaces = formula->spaces;
    frl_term *row = frl_term_add(formula, FRL_TERM_OBSERVATION, frl_visible_raw_size(spaces), NULL, NULL);
    bool discrete = false;
    for (int i = 0; i < spaces->layout.part_count; i++)
        discrete |= spaces->layout.parts[i].count && !spaces->layout.parts[i].critic_only;
    return discrete ? frl_term_add(formula, FRL_TERM_ONE_HOT, frl_visible_size(spaces), row, NULL) : row;
}

static frl_term *whole_observation(frl_formula *formula) {
    const frl_spaces *spaces = formula->spaces;
    int mask_start = frl_mask_start(spaces);
    frl_term *row = mask_start ? frl_term_slice(formula, visible_numbers(formula), 0, mask_start) : NULL;
    if (!spaces->mask_size)
        return row;
    frl_term *mask = frl_term_add(formula, FRL_TERM_MASK, spaces->mask_size, NULL, NULL);
    return row ? frl_term_concat(formula, row, mask) : mask;
}

static frl_term *state_term(derivation *d, frl_state state) {
    const frl_state_def *def = &d->graph->states[state.id];
    if (!d->of_state[state.id]) {
        frl_term *term = d->of_state[state.id] =
            frl_term_add(d->formula, FRL_OP_CONSTANT, def->cols, NULL, NULL);
        term->rows = def->rows;
        term->data = frl_state_weights(d->formula->policy, state);
        memcpy(term->name, def->name, sizeof def->name);
    }
    return d->of_state[state.id];
}

static frl_term *fixed_term(frl_formula *formula, const frl_node_def *def) {
    float *data;
    frl_term *term = frl_term_constant(formula, def->shape.cols, &data);
    for (int i = 0; data && i < term->cols; i++)
        data[i] = def->op == FRL_OP_POSITION ? (float)i : (float)def->values[0];
    return term;
}

static frl_term *op_term(derivation *d, const frl_node_def *def, frl_term *inputs[FRL_TERM_INPUTS]) {
    int count = 0;
    for (; inputs[count]; count++)
        inputs[count] = frl_term_varying(d->formula, inputs[count]);
    for (int i = 0; i < FRL_OP_STATES && def->states[i].id; i++)
        inputs[count++] = state_term(d, def->states[i]);
    frl_term *term = frl_term_add(d->formula, def->op, def->shape.cols, NULL, NULL);
    memcpy(term->inputs, inputs, sizeof term->inputs);
    term->first = def->first;
    term->image = def->image;
    term->window = def->window;
    return term;
}

// A policy reads pixels only as one of its images.
static frl_term *pixels_term(frl_formula *formula, const frl_node_def *def) {
    frl_images images = frl_images_of(formula->spaces);
    frl_term *term = frl_term_add(formula, FRL_OP_PIXELS, def->shape.cols, NULL, NULL);
    while (images.at[term->first].first != def->first)
        term->first++;
    term->image = def->image;
    term->scale = (float)def->values[0];
    return term;
}

static frl_term *gathered_term(derivation *d, const frl_node_def *def) {
    frl_term *row = is_port(d, def->states[0], FRL_PORT_MEMORY) ? d->state : d->observation;
    return frl_term_slice(d->formula, row, def->first, def->shape.cols);
}

static frl_term *node_term(derivation *d, const frl_node_def *def) {
    frl_term *inputs[FRL_TERM_INPUTS] = {0};
    for (int i = 0; i < FRL_OP_INPUTS && def->inputs[i].id; i++)
        inputs[i] = d->of_node[def->inputs[i].id];
    switch (def->op) {
    case FRL_OP_CONSTANT:
    case FRL_OP_POSITION: return fixed_term(d->formula, def);
    case FRL_OP_DETACH: return inputs[0];
    case FRL_OP_READ: return state_term(d, def->states[0]);
    case FRL_OP_GATHER: return gathered_term(d, def);
    case FRL_OP_PIXELS: return pixels_term(d->formula, def);
    case FRL_OP_SLICE: return frl_term_slice(d->formula, inputs[0], def->first, def->shape.cols);
    default:
        return frl_op_is(def->op, FRL_IS_ELEMENTWISE)
                   ? frl_term_elementwise(d->formula, def->op, def->shape.cols, inputs)
                   : op_term(d, def, inputs);
    }
}

static bool reads_an_input(const derivation *d, int id) {
    const frl_node_def *def = &d->graph->nodes[id];
    return (def->op == FRL_OP_GATHER || def->op == FRL_OP_PIXELS) &&
           (is_port(d, def->states[0], FRL_PORT_OBSERVATION) ||
            (is_port(d, def->states[0], FRL_PORT_MEMORY) && id < d->state_replaced));
}

static bool check_node(const derivation *d, int id, frl_error *error) {
    const frl_node_def *def = &d->graph->nodes[id];
    const frl_state_def *state = &d->graph->states[def->states[0].id];
    bool reduces = def->op == FRL_OP_SUM || def->op == FRL_OP_LARGEST || def->op == FRL_OP_ARGMAX;
    if (def->shape.members > 1 || (reduces && def->axis == FRL_MEMBERS))
        return frl_fail(error, FRL_BAD_INPUT,
                        "its action comes from an ensemble, which an export cannot hold");
    return !def->states[0].id || state->weights || reads_an_input(d, id) ||
           frl_fail(error, FRL_BAD_INPUT, "its action depends on \"%s\", which an export has no input for",
                    state->name);
}

// Every other write is to a port that no term may read, so it can be left out.
static bool find_results(derivation *d, const frl_program_def *act, frl_error *error) {
    bool recurrent = frl_policy_state_size(d->formula->policy) > 0;
    for (int id = act->first_node; id < act->end_node; id++) {
        const frl_node_def *def = &d->graph->nodes[id];
        if (def->op != FRL_OP_SCATTER)
            continue;
        bool writes_action = is_port(d, def->states[0], FRL_PORT_ACTION);
        bool writes_state = recurrent && is_port(d, def->states[0], FRL_PORT_MEMORY);
        if (is_port(d, def->states[0], FRL_PORT_OBSERVATION) || (writes_action && d->action.id) ||
            (writes_state && d->next_state.id))
            return frl_fail(error, FRL_BAD_INPUT, "it overwrites \"%s\", which an export cannot do",
                            d->graph->states[def->states[0].id].name);
        if (writes_action)
            d->action = def->inputs[0];
        if (writes_state) {
            d->next_state = def->inputs[0];
            d->state_replaced = id;
        }
    }
    return true;
}

static bool derive_results(derivation *d, bool *needed, frl_error *error) {
    frl_formula *formula = d->formula;
    const frl_graph *g = d->graph;
    const frl_program_def *act = &g->programs[frl_find_program(g, frl_policy_program_name(FRL_ACT)).id];
    if (!find_results(d, act, error))
        return false;
    needed[d->action.id] = needed[d->next_state.id] = true;
    for (int id = act->end_node - 1; id >= act->first_node; id--)
        for (int i = 0; needed[id] && i < FRL_OP_INPUTS; i++)
            needed[g->nodes[id].inputs[i].id] = true;

    d->observation = whole_observation(formula);
    if (d->next_state.id)
        d->state = frl_term_add(formula, FRL_TERM_STATE, frl_policy_state_size(formula->policy), NULL, NULL);
    for (int id = act->first_node; id < act->end_node; id++) {
        if (needed[id] && !check_node(d, id, error))
            return false;
        d->of_node[id] = needed[id] ? node_term(d, &g->nodes[id]) : NULL;
    }
    frl_term *action = frl_term_varying(formula, d->of_node[d->action.id]);
    formula->action = formula->spaces->action.integer
                          ? frl_term_add(formula, FRL_TERM_ROUND, action->cols, action, NULL)
                          : action;
    if (d->next_state.id)
        formula->next_state = frl_term_varying(formula, d->of_node[d->next_state.id]);
    return true;
}

static const char *kind_name(int kind) {
    static const char *const own[] = {"observation", "state", "one_hot", "mask", "round"};
    return kind < FRL_OP_COUNT ? frl_op_describe((frl_op)kind)->name : own[kind - FRL_OP_COUNT];
}

static void name_term(frl_term *term) {
    if (!term->name[0])
        snprintf(term->name, sizeof term->name, "%s", kind_name(term->kind));
    char *c = term->name;
    for (; *c; c++)
        if (!(*c >= 'a' && *c <= 'z') && !(*c >= 'A' && *c <= 'Z') && !(*c >= '0' && *c <= '9'))
            *c = '_';
    snprintf(c, sizeof term->name - (size_t)(c - term->name), "_%d", term->index);
}

static void keep_results_to_the_end(frl_formula *formula) {
    formula->action->last_reader = formula->count;
    if (formula->next_state)
        formula->next_state->last_reader = formula->count;
}

static void keep_what_is_read(frl_formula *formula) {
    keep_results_to_the_end(formula);
    for (int i = formula->count - 1; i >= 0; i--)
        for (int k = 0; formula->terms[i]->last_reader && k < FRL_TERM_INPUTS; k++)
            if (formula->terms[i]->inputs[k])
                formula->terms[i]->inputs[k]->last_reader = i;
    int kept = 0;
    for (int i = 0; i < formula->count; i++) {
        frl_term *term = formula->terms[i];
        if (!term->last_reader)
            continue;
        term->index = kept;
        formula->terms[kept++] = term;
        name_term(term);
        for (int k = 0; k < FRL_TERM_INPUTS && term->inputs[k]; k++)
            term->inputs[k]->last_reader = term->index;
    }
    formula->count = kept;
    keep_results_to_the_end(formula);
}

static bool constants_are_finite(const frl_formula *formula, frl_error *error) {
    for (int i = 0; i < formula->count; i++) {
        const frl_term *term = formula->terms[i];
        const float *numbers = term->data ? term->data : &term->scale;
        int64_t bad = frl_find_non_finite(numbers, term->data ? (size_t)term->rows * term->cols : 1);
        if (bad >= 0)
            return frl_fail(error, FRL_BAD_INPUT,
                            "its weights lead to %g whatever it observes, so it has diverged or is damaged",
                            numbers[bad]);
    }
    return true;
}

bool frl_formula_derive(frl_formula *formula, const frl_policy *policy, frl_error *error) {
    const frl_graph *g = policy->graph;
    *formula = (frl_formula){.policy = policy, .spaces = &policy->spaces};
    frl_arena *arena = &formula->arena;
    derivation d = {formula, g, .of_node = FRL_NEW(arena, frl_term *, g->node_count),
                    .of_state = FRL_NEW(arena, frl_term *, g->state_count)};
    bool *needed = FRL_NEW(arena, bool, g->node_count);
    frl_terms_reserve(formula, g->node_count);
    bool derived = !arena->failed && derive_results(&d, needed, error);
    if (arena->failed)
        return frl_fail(error, FRL_NO_MEMORY, "out of memory for an export");
    if (!derived)
        return false;
    keep_what_is_read(formula);
    return constants_are_finite(formula, error);
}

void frl_formula_free(frl_formula *formula) {
    frl_arena_free(&formula->arena);
}

bool frl_term_unmapped(const frl_term *term, const char *format, frl_error *error) {
    return frl_fail(error, FRL_BAD_INPUT, "it uses the op \"%s\", which this version cannot write as %s",
                    kind_name(term->kind), format);
}
