#include "core/nn/adam.h"

#include "core/graph/autodiff.h"

frl_adam frl_adam_create(frl_graph *g, frl_params params, double epsilon, double max_grad_norm) {
    frl_adam adam = {params, .epsilon = epsilon, .max_grad_norm = max_grad_norm};
    adam.means = frl_mirror(g, params, "adam.mean", false);
    adam.squares = frl_mirror(g, params, "adam.square", false);
    adam.steps =
        frl_add_state(g, (frl_state_def){.cols = 1}, "adam.steps.%s", g->states[params.first.id].name);
    return adam;
}

void frl_minimize(frl_graph *g, frl_adam adam, frl_node loss, frl_node learning_rate) {
    // A float stops counting at 2^24, long after the bias corrections have reached 1.
    frl_node step = frl_shift(g, frl_read(g, adam.steps), 1);
    frl_backward(g, loss, adam.params);
    frl_emit(g, (frl_node_def){
                    FRL_OP_ADAM,
                    .inputs = {learning_rate, step},
                    .states = {adam.params.first, adam.means.first, adam.squares.first},
                    .count = adam.params.count,
                    .values = {[FRL_BETA1] = 0.9,
                               [FRL_BETA2] = 0.999,
                               [FRL_EPSILON] = adam.epsilon,
                               [FRL_MAX_NORM] = adam.max_grad_norm},
                });
    frl_store(g, adam.steps, step);
}
