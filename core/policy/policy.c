#include "core/policy/internal.h"
#include "core/policy/layout_images.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static frl_state find_port(const frl_graph *g, frl_port port, const frl_spaces *spaces) {
    frl_state_def def = frl_port_definition(port, spaces);
    return frl_find_state(g, def.name);
}

static bool has_ports(const frl_graph *g, const frl_spaces *spaces, frl_error *error) {
    int tables = 0;
    for (int id = 1; id < g->state_count; id++)
        tables += !g->states[id].weights;
    for (int port = 0; port < FRL_PORTS; port++) {
        frl_state_def wanted = frl_port_definition((frl_port)port, spaces);
        const frl_state_def *found = &g->states[frl_find_state(g, wanted.name).id];
        if (found == g->states && port >= FRL_REQUIRED_PORTS)
            continue;
        if (port == FRL_PORT_MEMORY)
            wanted.cols = FRL_MIN(found->cols, FRL_MAX_POLICY_MEMORY);
        tables--;
        if (found->weights || found->dtype != wanted.dtype || found->members != wanted.members ||
            found->rows != wanted.rows || found->cols != wanted.cols)
            return frl_fail(error, FRL_BAD_INPUT, "\"%s\" is missing or does not fit the spaces",
                            wanted.name);
    }
    return tables == 0 || frl_fail(error, FRL_BAD_INPUT, "the graph has state besides ports and weights");
}

static bool writes_port(const frl_graph *g, const frl_program_def *program, const frl_state_def *port) {
    for (const frl_node_def *def = g->nodes + program->first_node; def < g->nodes + program->end_node; def++)
        if (def->op == FRL_OP_SCATTER && def->states[0].id == frl_find_state(g, port->name).id &&
            frl_shape_of(g, def->inputs[0]).cols == port->cols)
            return true;
    return false;
}

static bool acts_from_memory(const frl_graph *g, const frl_spaces *spaces) {
    const frl_program_def *act = &g->programs[frl_find_program(g, frl_policy_program_name(FRL_ACT)).id];
    frl_state memory = find_port(g, FRL_PORT_MEMORY, spaces);
    return memory.id && writes_port(g, act, &g->states[memory.id]);
}

static bool has_programs(const frl_graph *g, const frl_spaces *spaces, frl_error *error) {
    for (int mode = 0; mode < FRL_POLICY_MODES; mode++) {
        const char *name = frl_policy_program_name((frl_policy_mode)mode);
        const frl_program_def *program = &g->programs[frl_find_program(g, name).id];
        if (program->max_rows != FRL_POLICY_ROWS)
            return frl_fail(error, FRL_BAD_INPUT, "the graph has no program \"%s\" of %d rows", name,
                            FRL_POLICY_ROWS);
        for (int port = FRL_PORT_ACTION; port <= (mode == FRL_ACT ? FRL_PORT_ACTION : FRL_PORT_LOG_PROB);
             port++) {
            frl_state_def output = frl_port_definition((frl_port)port, spaces);
            if (!writes_port(g, program, &output))
                return frl_fail(error, FRL_BAD_INPUT, "the program \"%s\" does not write \"%s\"", name,
                                output.name);
        }
    }
    return g->program_count == 1 + FRL_POLICY_MODES ||
           frl_fail(error, FRL_BAD_INPUT, "the graph has other programs");
}

static bool is_an_image(const frl_node_def *def, const frl_spaces *spaces) {
    frl_images images = frl_images_of(spaces);
    for (const frl_placed_image *placed = images.at; placed < images.at + images.count; placed++)
        if (def->first == placed->first && frl_same_image(def->image, placed->image))
            return true;
    return false;
}

// An index could point anywhere, so a policy reads only its own rows. It reads pixels as pixels, and numbers
// as numbers.
static bool keeps_to_its_row(const frl_graph *g, const frl_node_def *def, const frl_spaces *spaces) {
    bool observes = def->states[0].id == find_port(g, FRL_PORT_OBSERVATION, spaces).id;
    switch (def->op) {
    case FRL_OP_GATHER:
        return !def->inputs[0].id && (!observes || def->first + def->shape.cols <= frl_number_size(spaces));
    case FRL_OP_PIXELS: return !def->inputs[0].id && observes && is_an_image(def, spaces);
    default: return true;
    }
}

static bool is_safe_to_run(const frl_graph *g, const frl_spaces *spaces, frl_error *error) {
    size_t row_floats = 0;
    double row_products = 0;
    for (const frl_node_def *def = g->nodes + 1; def < g->nodes + g->node_count; def++) {
        if (!frl_op_is(def->op, FRL_IS_PORTABLE) || (def->states[0].id && !keeps_to_its_row(g, def, spaces)))
            return frl_fail(error, FRL_BAD_INPUT, "a policy cannot use this \"%s\"",
                            frl_op_describe(def->op)->name);
        size_t floats = (size_t)def->shape.members * def->shape.cols;
        row_floats += floats;
        if (frl_op_is(def->op, FRL_IS_PRODUCT))
            row_products += (double)floats * g->states[def->states[0].id].cols;
    }
    if (row_floats > FRL_MAX_POLICY_ROW_FLOATS)
        return frl_fail(error, FRL_BAD_INPUT,
                        "the policy computes %zu numbers per observation; the limit is %d", row_floats,
                        FRL_MAX_POLICY_ROW_FLOATS);
    return row_products <= FRL_MAX_POLICY_ROW_PRODUCTS ||
           frl_fail(error, FRL_BAD_INPUT,
                    "the policy takes %.3g multiplications per observation and the limit is %.3g; use a "
                    "smaller image or cnn_arch",
                    row_products, FRL_MAX_POLICY_ROW_PRODUCTS);
}

// Goes by the name of the largest tensor.
static const char *advice_on_size(const frl_graph *g) {
    const frl_state_def *largest = NULL;
    for (const frl_state_def *state = g->states + 1; state < g->states + g->state_count; state++)
        if (state->weights && (!largest || frl_state_items(state) > frl_state_items(largest)))
            largest = state;
    if (largest && strstr(largest->name, ".encoder."))
        return "use a smaller image, longer strides or more layers in cnn_arch, or fewer features";
    if (largest && strstr(largest->name, ".rnn."))
        return "use a smaller lstm_hidden_size, or fewer n_lstm_layers";
    return "use a smaller net_arch";
}

static bool allocate_weights(frl_policy *policy, frl_error *error) {
    for (int id = 1; id < policy->graph->state_count; id++)
        if (policy->graph->states[id].weights)
            policy->weight_count += frl_state_items(&policy->graph->states[id]);
    if (policy->weight_count > FRL_MAX_POLICY_WEIGHTS)
        return frl_fail(error, FRL_BAD_INPUT, "the policy has %zu weights and the limit is %d; %s",
                        policy->weight_count, FRL_MAX_POLICY_WEIGHTS, advice_on_size(policy->graph));
    policy->weights = calloc(policy->weight_count + 1, sizeof *policy->weights);
    return policy->weights || frl_fail(error, FRL_NO_MEMORY, "out of memory for a policy's weights");
}

frl_policy *frl_policy_create(frl_graph *graph, const char *algo, const char *env, const frl_spaces *spaces,
                              frl_error *error) {
    frl_policy *policy = calloc(1, sizeof *policy);
    if (!policy) {
        frl_graph_destroy(graph);
        frl_error_set(error, FRL_NO_MEMORY, "out of memory for a policy");
        return NULL;
    }
    snprintf(policy->algo, sizeof policy->algo, "%s", algo);
    snprintf(policy->env, sizeof policy->env, "%s", env);
    policy->spaces = *spaces;
    policy->graph = graph;
    policy->needs.memory_size = graph->states[find_port(graph, FRL_PORT_MEMORY, spaces).id].cols;
    policy->needs.recurrent = acts_from_memory(graph, spaces);
    if (frl_graph_ok(graph, error) && has_ports(graph, spaces, error) && has_programs(graph, spaces, error) &&
        is_safe_to_run(graph, spaces, error) && allocate_weights(policy, error))
        return policy;
    frl_policy_destroy(policy);
    return NULL;
}

bool frl_policy_hold_keys(frl_policy *policy, frl_key_holding holding, frl_error *error) {
    bool fits = find_port(policy->graph, FRL_PORT_HELD_KEY, &policy->spaces).id
                    ? holding.steps >= 1 && holding.period >= 0
                    : holding.steps == 0 && holding.period == 0;
    if (!fits)
        return frl_fail(error, FRL_BAD_INPUT, "its key_holding does not fit its graph");
    policy->needs.holding = holding;
    return true;
}

void frl_policy_destroy(frl_policy *policy) {
    if (!policy)
        return;
    frl_graph_destroy(policy->graph);
    free(policy->weights);
    free(policy);
}

const char *frl_policy_algo(const frl_policy *policy) {
    return policy->algo;
}

const char *frl_policy_env(const frl_policy *policy) {
    return policy->env;
}

frl_transforms frl_policy_transforms(const frl_policy *policy) {
    return policy->transforms;
}

const frl_spaces *frl_policy_spaces(const frl_policy *policy) {
    return &policy->spaces;
}

frl_slot_needs frl_policy_needs(const frl_policy *policy) {
    return policy->needs;
}

int frl_policy_state_size(const frl_policy *policy) {
    return policy->needs.recurrent ? policy->needs.memory_size : 0;
}

size_t frl_policy_weight_count(const frl_policy *policy) {
    return policy->weight_count;
}

const float *frl_policy_weights(const frl_policy *policy) {
    return policy->weights;
}

void frl_policy_set_weights(frl_policy *policy, const void *weights) {
    memcpy(policy->weights, weights, policy->weight_count * sizeof *policy->weights);
}
