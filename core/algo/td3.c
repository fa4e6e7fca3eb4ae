// Twin delayed DDPG (Fujimoto et al., 2018), as Stable-Baselines3 has it. With one critic, no delay and no
// noise on the target's action, it is DDPG (Lillicrap et al., 2016).
#include "core/algo/algorithms.h"
#include "core/algo/critics.h"

static frl_network create_actor(frl_learner *learner) {
    frl_graph *g = learner->graph;
    frl_encoder encoder = frl_encoder_create(g, "actor.encoder", &learner->settings, &learner->spaces);
    frl_mlp_spec spec = {
        .inputs = encoder.actor_size,
        .hidden = learner->settings.net_arch.actor,
        .outputs = learner->spaces.action.size,
        .activation = learner->settings.activation_fn,
    };
    return frl_network_create(g, "actor", encoder, false, spec);
}

static frl_node policy(frl_graph *g, frl_network actor, frl_observation obs) {
    return frl_tanh(g, frl_apply_actor(g, actor, obs));
}

// Clipped noise on the target's action keeps the actor from exploiting a narrow peak of the critics.
static frl_node smoothed(frl_graph *g, const frl_settings *settings, frl_node action) {
    if (settings->target_policy_noise == 0)
        return action;
    frl_node noise = frl_normal(g, frl_random_keys(g), frl_shape_of(g, action).cols);
    noise = frl_clip(g, frl_scale(g, noise, settings->target_policy_noise), settings->target_noise_clip);
    return frl_clip(g, frl_add(g, action, noise), 1);
}

// The policy is deterministic: only `noise_type` makes it explore.
static void add_acting(frl_learner *learner, frl_network actor) {
    frl_observation obs = frl_begin_act(learner);
    frl_end_act(learner, policy(learner->graph, actor, obs));

    frl_node keys;
    obs = frl_begin_explore(learner, &keys);
    frl_end_explore(learner, (frl_sample){.action = policy(learner->graph, actor, obs)});
}

void frl_build_td3(frl_learner *learner) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    frl_network actor = create_actor(learner);
    frl_network target_actor = frl_network_target(g, actor);
    frl_adam actor_adam = frl_adam_create(g, actor.params, FRL_ADAM_EPSILON, 0);
    frl_critics critics = frl_critics_create(learner, actor.encoder, 1, true);
    add_acting(learner, actor);

    // The critics move towards the least of their slow copies' values, at the slow actor's action.
    frl_begin_update(learner, "update", 1);
    frl_batch batch = frl_sample_batch(learner);
    frl_node next_action = smoothed(g, settings, policy(g, target_actor, batch.next_obs));
    frl_node next_q = frl_least_q(g, critics.target, batch.next_obs, next_action);
    frl_node target = frl_bellman_target(g, batch, next_q);
    frl_node q = frl_apply_q(g, critics.online, batch.obs, batch.action);
    frl_critics_improve(learner, &critics, frl_scale(g, frl_bellman_loss(learner, batch, q, target), 2), q);

    // The actor climbs the first critic, and then all the slow copies follow.
    frl_observation obs = frl_delay(learner, "actor", settings->policy_delay, batch.obs);
    frl_node value = frl_apply_q(g, frl_first_member(critics.online), obs, policy(g, actor, obs));
    frl_node actor_loss = frl_neg(g, frl_mean(g, value));
    frl_node rate = frl_scheduled(learner, settings->learning_rate);
    frl_minimize(g, actor_adam, actor_loss, frl_actor_rate(learner, rate));
    frl_polyak(g, critics.target.params, critics.online.params, settings->tau);
    frl_polyak(g, target_actor.params, actor.params, settings->tau);
    frl_follow_shared_encoder(learner, &critics); // a second time, as in Stable-Baselines3

    frl_report(learner, "charts/learning_rate", rate);
    frl_report(learner, "losses/actor_loss", actor_loss);
}
