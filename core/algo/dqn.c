// Deep Q-learning (Mnih et al., 2015) as Stable-Baselines3 has it, with the double estimate (van Hasselt et
// al., 2016) and the duelling network (Wang et al., 2016) as options.
#include "core/algo/algorithms.h"
#include "core/algo/critics.h"

#include <float.h>

// A plain network is all head. A duelling one has its last hidden layer twice, on a shared trunk: once for
// the actions' advantages and once for the state's value.
typedef struct {
    frl_encoder encoder;
    frl_mlp trunk, head, value;
    frl_params params; // of all four
} q_network;

static q_network create_network(frl_learner *learner) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    frl_layers hidden = settings->net_arch.critic;
    frl_state first = {g->state_count};
    q_network q = {.encoder = frl_encoder_create(g, "q.encoder", settings, &learner->spaces)};
    frl_mlp_spec spec = {
        .inputs = q.encoder.actor_size,
        .hidden = hidden,
        .outputs = learner->spaces.action.count,
        .activation = settings->activation_fn,
    };
    if (settings->dueling && hidden.count > 1) {
        frl_mlp_spec trunk = spec;
        trunk.hidden.count = hidden.count - 2;
        trunk.outputs = spec.inputs = hidden.widths[hidden.count - 2];
        spec.hidden = (frl_layers){1, {hidden.widths[hidden.count - 1]}};
        q.trunk = frl_mlp_create(g, "trunk", trunk);
    }
    q.head = frl_mlp_create(g, settings->dueling ? "advantage" : "q", spec);
    spec.outputs = 1;
    if (settings->dueling)
        q.value = frl_mlp_create(g, "value", spec);
    q.params = frl_params_since(g, first);
    return q;
}

static q_network create_target(frl_graph *g, const q_network *online) {
    frl_state first = {g->state_count};
    q_network target;
    target.encoder = frl_encoder_target(g, online->encoder);
    target.trunk = frl_mlp_target(g, online->trunk);
    target.head = frl_mlp_target(g, online->head);
    target.value = frl_mlp_target(g, online->value);
    target.params = frl_params_since(g, first);
    return target;
}

// One column per action, allowed or not. The network is the policy, so it reads what an actor may.
static frl_node q_values(frl_graph *g, const q_network *q, frl_observation obs) {
    frl_node x = frl_encode(g, q->encoder, obs).for_actor;
    if (q->trunk.params.count)
        x = frl_unary(g, q->trunk.activation, frl_apply(g, q->trunk, x));
    frl_node head = frl_apply(g, q->head, x);
    if (!q->value.params.count)
        return head;
    // Over all actions: a mean over the allowed ones would move Q with a mask that the network cannot see.
    frl_node mean_advantage = frl_scale(g, frl_sum(g, head, FRL_COLS), 1.0 / frl_shape_of(g, head).cols);
    return frl_add(g, head, frl_sub(g, frl_apply(g, q->value, x), mean_advantage));
}

static frl_node value_of(frl_graph *g, frl_node values, frl_node action) {
    frl_node chosen = frl_one_hot(g, action, FRL_COLS, frl_shape_of(g, values).cols);
    return frl_sum(g, frl_select(g, chosen, values, frl_constant(g, 0)), FRL_COLS);
}

// Epsilon, once the share `used` of the job's steps has been taken.
static frl_node epsilon(frl_graph *g, const frl_settings *settings, frl_node used) {
    if (settings->exploration_fraction == 0)
        return frl_constant(g, settings->exploration_final_eps);
    frl_node fallen = frl_div(g, used, frl_constant(g, FRL_MAX(settings->exploration_fraction, FLT_MIN)));
    double fall = settings->exploration_final_eps - settings->exploration_initial_eps;
    return frl_shift(g, frl_scale(g, frl_min(g, fallen, frl_constant(g, 1)), fall),
                     settings->exploration_initial_eps);
}

static void add_acting(frl_learner *learner, const q_network *online) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    frl_observation obs = frl_begin_act(learner);
    frl_end_act(learner, frl_greedy(g, q_values(g, online, obs), obs.mask));

    // Each row tosses its own coin. The largest of its other draws names a random action.
    frl_node keys;
    obs = frl_begin_explore(learner, &keys);
    int actions = learner->spaces.action.count;
    frl_node draws = frl_uniform(g, keys, actions + 1);
    frl_node used = frl_scale(g, frl_acting_step(learner), settings->n_envs / (double)settings->steps);
    frl_node explores = frl_at_most(g, frl_slice(g, draws, actions, 1), epsilon(g, settings, used));
    frl_node random = frl_argmax(g, frl_only_allowed(g, frl_slice(g, draws, 0, actions), obs.mask), FRL_COLS);
    frl_node greedy = frl_greedy(g, q_values(g, online, obs), obs.mask);
    frl_end_explore(learner, (frl_sample){.action = frl_select(g, explores, random, greedy)});
}

// Half the square up to 1, and linear beyond.
static frl_node huber(frl_graph *g, frl_node error) {
    frl_node slope = frl_detach(g, frl_clip(g, error, 1));
    return frl_mul(g, slope, frl_sub(g, error, frl_scale(g, slope, 0.5)));
}

// An episode's final observation may allow nothing. Its value is then that of the best action of all.
static frl_node never_empty(frl_graph *g, frl_node mask) {
    if (!mask.id)
        return mask;
    frl_node allows_any = frl_largest(g, frl_square(g, mask), FRL_COLS);
    return frl_select(g, allows_any, mask, frl_constant(g, 1));
}

// The slow network values the best allowed action. With double_q, the online one says which that is.
static frl_node best_value(frl_learner *learner, const q_network *online, const q_network *slow,
                           frl_observation obs) {
    frl_graph *g = learner->graph;
    frl_node mask = never_empty(g, obs.mask);
    frl_node q = q_values(g, slow, obs);
    if (!learner->settings.double_q)
        return frl_largest(g, frl_only_allowed(g, q, mask), FRL_COLS);
    return value_of(g, q, frl_argmax(g, frl_only_allowed(g, q_values(g, online, obs), mask), FRL_COLS));
}

static void add_update(frl_learner *learner, const q_network *online, const q_network *slow) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    frl_adam adam = frl_adam_create(g, online->params, FRL_ADAM_EPSILON, settings->max_grad_norm);
    frl_begin_update(learner, "update", 1);
    frl_batch batch = frl_sample_batch(learner);

    frl_node next_value = best_value(learner, online, slow, batch.next_obs);
    frl_node q = value_of(g, q_values(g, online, batch.obs), batch.action);
    frl_node error = frl_sub(g, q, frl_bellman_target(g, batch, next_value));
    frl_node row_loss = settings->td_loss == FRL_HUBER_LOSS ? huber(g, error) : frl_square(g, error);
    frl_node loss = frl_replay_loss(learner, batch, row_loss, error);
    frl_node rate = frl_scheduled(learner, settings->learning_rate);
    frl_minimize(g, adam, loss, rate);

    frl_node used = frl_shift(g, frl_neg(g, frl_read(g, learner->remaining)), 1);
    frl_report(learner, "charts/epsilon", epsilon(g, settings, used));
    frl_report(learner, "charts/learning_rate", rate);
    frl_report(learner, "losses/q_values", frl_mean(g, q));
    frl_report(learner, "losses/td_loss", loss);
}

void frl_build_dqn(frl_learner *learner) {
    const frl_settings *settings = &learner->settings;
    q_network online = create_network(learner);
    q_network slow = create_target(learner->graph, &online);
    add_acting(learner, &online);
    add_update(learner, &online, &slow);

    frl_begin_periodic(learner, "targets", FRL_MAX(1, settings->target_update_interval / settings->n_envs));
    frl_polyak(learner->graph, slow.params, online.params, settings->tau);
}
