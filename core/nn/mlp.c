#include "core/nn/mlp.h"

#include <math.h>

static const frl_op activation_ops[] = {
    [FRL_RELU] = FRL_OP_RELU,
    [FRL_TANH] = FRL_OP_TANH,
    [FRL_ELU] = FRL_OP_ELU,
    [FRL_LEAKY_RELU] = FRL_OP_LEAKY_RELU,
};

frl_mlp frl_mlp_create(frl_graph *g, const char *name, frl_mlp_spec spec) {
    frl_state first = {g->state_count};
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
    return (frl_mlp){frl_params_since(g, first), activation_ops[spec.activation]};
}

frl_mlp frl_mlp_target(frl_graph *g, frl_mlp source) {
    return (frl_mlp){frl_mirror(g, source.params, "target", true), source.activation};
}

frl_node frl_apply(frl_graph *g, frl_mlp mlp, frl_node x) {
    for (int i = 0; i < mlp.params.count; i += 2) {
        if (i > 0)
            x = frl_unary(g, mlp.activation, x);
        x = frl_linear(g, x, frl_state_after(mlp.params.first, i), frl_state_after(mlp.params.first, i + 1));
    }
    return x;
}

frl_node frl_apply_q(frl_graph *g, frl_mlp critics, frl_node observation, frl_node action) {
    return frl_apply(g, critics, frl_concat(g, observation, action));
}

frl_params frl_parameter(frl_graph *g, const char *name, int cols, double initial) {
    frl_state_def def = {.cols = cols, .weights = true, .fill.scale = initial};
    return (frl_params){frl_add_state(g, def, "%s", name), 1};
}
