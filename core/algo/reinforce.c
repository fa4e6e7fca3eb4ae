// REINFORCE (Williams, 1992): the plain policy gradient, weighted by each step's Monte Carlo return.
//
// A baseline is a learned value that is taken off the return. It also stands in for the rest of an episode
// that was cut short. Without one, the return is the rewards up to the cut. Leaving such episodes out instead
// would keep only those that end soon, and nothing at all of an env that never ends.
#include "core/algo/actor_critic.h"
#include "core/algo/algorithms.h"

static const double monte_carlo_lambda = 1;

void frl_build_reinforce(frl_learner *learner) {
    frl_actor_critic n = frl_actor_critic_create(learner, monte_carlo_lambda);
    frl_add_policy_gradient_update(learner, &n);
}
