#include "server/actor_fit.h"

#include "core/env/spec.h"
#include "core/policy/layout.h"

#include <inttypes.h>
#include <string.h>

static bool same_simulator(const frl_simulator *actor, const frl_job_plan *plan, frl_error *error) {
    const frl_simulator *job = &plan->simulator;
    bool built_in = frl_env_kind_of(plan->settings.env) == FRL_ENV_BUILT_IN;
    if (strcmp(actor->name, job->name) != 0)
        return frl_fail(error, FRL_BAD_INPUT, "the actor's simulator is \"%s\" and the job's is \"%s\"",
                        actor->name, job->name);
    if (strcmp(actor->version, job->version) != 0)
        return frl_fail(error, FRL_BAD_INPUT,
                        "the actor has %s version %s and the job has %s; install both from one release",
                        job->name, actor->version, job->version);
    if (actor->model_hash != job->model_hash)
        return frl_fail(error, FRL_BAD_INPUT,
                        "the actor's model has the hash %016" PRIx64 " and the job's has %016" PRIx64
                        "; %s on both machines",
                        actor->model_hash, job->model_hash,
                        built_in ? "check FASTRL_MODELS_DIR" : "use one release and one env");
    return true;
}

static bool same_dimension(const frl_action_space *actor, const frl_action_space *job, int i,
                           frl_error *error) {
    if (job->kind == FRL_ACTION_BOX)
        return (actor->low[i] == job->low[i] && actor->high[i] == job->high[i]) ||
               frl_fail(error, FRL_BAD_INPUT, "the actor's action %d spans [%g, %g] and the job's [%g, %g]",
                        i, actor->low[i], actor->high[i], job->low[i], job->high[i]);
    frl_choices theirs = frl_choices_of(actor, i);
    frl_choices ours = frl_choices_of(job, i);
    return (theirs.count == ours.count && theirs.start == ours.start) ||
           frl_fail(error, FRL_BAD_INPUT,
                    "the actor's action %d has %d choices from %d and the job's %d from %d", i, theirs.count,
                    theirs.start, ours.count, ours.start);
}

static bool same_spaces(const frl_spaces *actor, const frl_job_plan *plan, frl_error *error) {
    const frl_action_space *action = &plan->spaces.action;
    int frame_size = frl_visible_size(&plan->spaces) / FRL_MAX(plan->settings.transforms.frame_stack, 1);
    bool has_images = actor->pixel_size || plan->spaces.pixel_size; // then parts say more than sizes
    if (!has_images && frl_visible_size(actor) != frame_size)
        return frl_fail(error, FRL_BAD_INPUT, "the actor's observations have size %d and the job's %d",
                        frl_visible_size(actor), frame_size);
    if (actor->action.kind != action->kind || actor->action.size != action->size)
        return frl_fail(error, FRL_BAD_INPUT,
                        "the actor's actions are %s of size %d and the job's are %s of size %d",
                        frl_action_kind_adjective(actor->action.kind), actor->action.size,
                        frl_action_kind_adjective(action->kind), action->size);
    if (actor->action.integer != action->integer)
        return frl_fail(error, FRL_BAD_INPUT, "the %s actions are whole numbers, and the %s are not",
                        action->integer ? "job's" : "actor's", action->integer ? "actor's" : "job's");
    for (int i = 0; i < action->size; i++)
        if (!same_dimension(&actor->action, action, i, error))
            return false;
    frl_spaces stacked = *actor;
    return frl_transform_spaces(&plan->settings.transforms, &stacked, error) &&
           frl_observations_agree(&stacked, "the actor", &plan->spaces, "the job", error);
}

bool frl_actor_fits(const frl_job_plan *plan, const Fastrl__V1__Description *description, frl_error *error) {
    if (description->error)
        return frl_fail(error, FRL_BAD_INPUT, "the actor cannot open %s: %s", plan->settings.env,
                        description->error->message);
    frl_simulator simulator = frl_simulator_from_message(description);
    frl_spaces spaces;
    if (same_simulator(&simulator, plan, error) &&
        frl_spaces_from_message(description->spaces, &spaces, error) && same_spaces(&spaces, plan, error))
        return true;
    frl_error_prefix(error, "%s", plan->settings.env);
    return false;
}
