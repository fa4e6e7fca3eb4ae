#include "core/nn/mlp.h"

#include "core/nn/norms.h"

#include <math.h>

static const frl_op activation_ops[] = {
    [FRL_RELU] = FRL_OP_RELU,
    [FRL_TANH] = FRL_OP_TANH,
    [FRL_ELU] = FRL_OP_ELU,
    [FRL_LEAKY_RELU] = FRL_OP_LEAKY_RELU,
};

static void declare_layers(frl_graph *g, const char *name, frl_mlp_spec spec) {
    int ins = spec.inputs;
    for (int layer = 0; layer <= spec.hidden.count; layer++) {
        bool last = layer == spec.hidden.count;
        int outs = last ? spec.outputs : spec.hidden.widths[layer];
        frl_state_def weight = {.members = spec.members, .rows = outs, .cols = ins, .weights = true};
        frl_state_def bias = {.members = spec.members, .cols = outs, .weights = true};
        if (spec.orthogonal_gain > 0 && FRL_MIN(ins, outs) > FRL_MAX_ORTHOGONAL_WIDTH)
            frl_graph_fail(g,
                           "a layer of %d x %d is too large for ortho_init, whose limit is %d on the "
                           "narrower side; turn it off, or use a smaller net_arch",
                           ins, outs, FRL_MAX_ORTHOGONAL_WIDTH);
        if (spec.orthogonal_gain > 0)
            weight.fill = (frl_fill){FRL_FILL_ORTHOGONAL, .scale = last ? spec.orthogonal_gain : M_SQRT2};
        else
            weight.fill = bias.fill = (frl_fill){FRL_FILL_UNIFORM, .scale = 1 / sqrt(ins)};
        frl_add_state(g, weight, "%s.%d.weight", name, layer);
        frl_add_state(g, bias, "%s.%d.bias", name, layer);
        ins = outs;
    }
}

static int inputs_of(frl_mlp_spec spec, int layer) {
    return layer ? spec.hidden.widths[layer - 1] : spec.inputs;
}

frl_mlp frl_mlp_create(frl_graph *g, const char *name, frl_mlp_spec spec) {
    frl_state first = {g->state_count};
    int layers = spec.hidden.count + 1;
    declare_layers(g, name, spec);
    for (int layer = 0; spec.layer_norm && layer < spec.hidden.count; layer++)
        frl_norm_declare(g, name, layer, spec.members, spec.hidden.widths[layer]);
    for (int layer = 0; spec.batch_norm.on && layer < layers; layer++)
        frl_norm_declare(g, name, layer, spec.members, inputs_of(spec, layer));
    frl_mlp mlp = {
        .params = frl_params_since(g, first),
        .layers = layers,
        .activation = activation_ops[spec.activation],
        .dropout_rate = spec.dropout_rate,
        .layer_norm = spec.layer_norm,
        .batch_norm = spec.batch_norm,
        .statistics = {g->state_count},
    };
    for (int layer = 0; spec.batch_norm.on && layer < layers; layer++)
        frl_renorm_declare(g, name, layer, spec.members, inputs_of(spec, layer));
    return mlp;
}

frl_mlp frl_mlp_target(frl_graph *g, frl_mlp source) {
    source.params = frl_mirror(g, source.params, "target", true);
    return source;
}

frl_mlp frl_mlp_subset(frl_graph *g, frl_mlp ensemble, int members) {
    frl_state first = {g->state_count};
    for (int i = 0; i < ensemble.params.count; i++) {
        const frl_state_def *whole = &g->states[ensemble.params.first.id + i];
        frl_state_def part = {.members = members, .rows = whole->rows, .cols = whole->cols, .weights = true};
        frl_add_state(g, part, "subset.%s", whole->name);
    }
    ensemble.params = frl_params_since(g, first);
    return ensemble;
}

// Layers and then norms have two states each.
static frl_state pair(frl_mlp mlp, int number) {
    return frl_state_after(mlp.params.first, 2 * number);
}

static frl_node product(frl_graph *g, frl_mlp mlp, int layer, frl_node x) {
    frl_state weights = pair(mlp, layer);
    return (mlp.first_member_only ? frl_linear_first : frl_linear)(g, x, weights,
                                                                   frl_state_after(weights, 1));
}

static void batch_norm(frl_graph *g, frl_mlp mlp, int layer, frl_node *parts, int count) {
    frl_renorm norm = {mlp.batch_norm, pair(mlp, mlp.layers + layer),
                       frl_state_after(mlp.statistics, FRL_RENORM_STATES * layer)};
    if (mlp.in_training)
        frl_renorm_train(g, norm, parts, count);
    else
        for (int i = 0; i < count; i++)
            parts[i] = frl_renorm_apply(g, norm, parts[i]);
}

static frl_node hidden_layer(frl_graph *g, frl_mlp mlp, int layer, frl_node x) {
    x = product(g, mlp, layer, x);
    if (mlp.dropout_rate > 0)
        x = frl_dropout(g, x, frl_random_keys(g), mlp.dropout_rate);
    if (mlp.layer_norm)
        x = frl_layer_norm(g, pair(mlp, mlp.layers + layer), x);
    return frl_unary(g, mlp.activation, x);
}

static void apply_hidden(frl_graph *g, frl_mlp mlp, frl_node *parts, int count) {
    for (int layer = 0; layer < mlp.layers; layer++) {
        if (mlp.batch_norm.on)
            batch_norm(g, mlp, layer, parts, count);
        for (int i = 0; layer < mlp.layers - 1 && i < count; i++)
            parts[i] = hidden_layer(g, mlp, layer, parts[i]);
    }
}

frl_node frl_apply_hidden(frl_graph *g, frl_mlp mlp, frl_node x) {
    apply_hidden(g, mlp, &x, 1);
    return x;
}

frl_node frl_apply_last(frl_graph *g, frl_mlp mlp, frl_node hidden) {
    return product(g, mlp, mlp.layers - 1, hidden);
}

void frl_apply_jointly(frl_graph *g, frl_mlp mlp, frl_node *parts, int count) {
    apply_hidden(g, mlp, parts, count);
    for (int i = 0; i < count; i++)
        parts[i] = frl_apply_last(g, mlp, parts[i]);
}

frl_node frl_apply(frl_graph *g, frl_mlp mlp, frl_node x) {
    return frl_apply_last(g, mlp, frl_apply_hidden(g, mlp, x));
}

frl_params frl_parameter(frl_graph *g, const char *name, int cols, double initial) {
    frl_state_def def = {.cols = cols, .weights = true, .fill.scale = initial};
    return (frl_params){frl_add_state(g, def, "%s", name), 1};
}
