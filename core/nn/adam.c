#include "core/nn/adam.h"

#include "core/graph/autodiff.h"

frl_adam frl_adam_create(frl_graph *g, frl_params params, double epsilon, double max_grad_norm) {
    frl_adam adam = {params, .beta1 = 0.9, .beta2 = 0.999, .epsilon = epsilon,
                     .max_grad_norm = max_grad_norm};
    adam.means = frl_mirror(g, params, "adam.mean", false);
    adam.squares = frl_mirror(g, params, "adam.square", false);
    adam.steps =
        frl_add_state(g, (frl_state_def){.cols = 1}, "adam.steps.%s", g->states[params.first.id].name);
    return adam;
}

frl_adam frl_rmsprop_create(frl_graph *g, frl_params params, double epsilon, double max_grad_norm) {
    return (frl_adam){params, .squares = frl_mirror(g, params, "rmsprop.square", false), .beta2 = 0.99,
                      .epsilon = epsilon, .max_grad_norm = max_grad_norm};
}

frl_adam frl_tf_like_rmsprop_create(frl_graph *g, frl_params params, double epsilon, double max_grad_norm) {
    frl_adam rmsprop = frl_rmsprop_create(g, params, 0, max_grad_norm);
    rmsprop.inner_epsilon = epsilon;
    for (int i = 0; i < rmsprop.squares.count; i++)
        g->states[frl_state_after(rmsprop.squares.first, i).id].fill = (frl_fill){FRL_FILL, .scale = 1};
    return rmsprop;
}

void frl_minimize(frl_graph *g, frl_adam adam, frl_node loss, frl_node learning_rate) {
    frl_node_def def = {
        FRL_OP_RMSPROP,
        .inputs = {learning_rate},
        .states = {adam.params.first, adam.squares.first},
        .count = adam.params.count,
        .values = {[FRL_BETA1] = adam.beta1,
                   [FRL_BETA2] = adam.beta2,
                   [FRL_EPSILON] = adam.epsilon,
                   [FRL_INNER_EPSILON] = adam.inner_epsilon,
                   [FRL_MAX_NORM] = adam.max_grad_norm},
    };
    if (adam.means.count) {
        def.op = FRL_OP_ADAM;
        def.states[FRL_ADAM_MEANS] = adam.means.first;
        def.states[FRL_ADAM_SQUARES] = adam.squares.first;
        // A float stops counting at 2^24, long after the bias corrections have reached 1.
        def.inputs[1] = frl_shift(g, frl_read(g, adam.steps), 1);
    }
    frl_backward(g, loss, adam.params);
    frl_emit(g, def);
    if (adam.means.count)
        frl_store(g, adam.steps, def.inputs[1]);
}
