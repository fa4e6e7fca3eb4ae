// Behaviour cloning: the policy under which the dataset's actions are likeliest. It reads no reward.
#include "core/algo/actor.h"
#include "core/algo/algorithms.h"

void frl_build_bc(frl_learner *learner) {
    frl_graph *g = learner->graph;
    frl_actor actor = frl_actor_create(learner);
    frl_adam adam = frl_adam_create(g, actor.params, FRL_ADAM_EPSILON, 0);
    frl_actor_add_acting(learner, &actor);

    frl_begin_update(learner, "update", 1);
    frl_batch batch = frl_sample_batch(learner);
    frl_node rate = frl_scheduled(learner, learner->settings.learning_rate);
    frl_assessment cloned = frl_actor_assess(learner, &actor, batch.obs, batch.action);
    frl_node loss = frl_neg(g, frl_mean(g, cloned.log_prob));
    frl_minimize(g, adam, loss, rate);

    frl_report(learner, "charts/learning_rate", rate);
    frl_report(learner, "losses/actor_loss", loss);
    frl_report(learner, "losses/entropy", frl_mean(g, cloned.entropy));
}
