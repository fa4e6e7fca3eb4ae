#include "core/env/evaluate.h"
#include "core/policy/layout.h"

static bool choices_fit(const frl_action_space *own, const frl_action_space *env, frl_error *error) {
    for (int i = 0; i < own->size; i++) {
        frl_choices ours = frl_choices_of(own, i);
        frl_choices theirs = frl_choices_of(env, i);
        if (ours.count == theirs.count && ours.start == theirs.start)
            continue;
        frl_error_set(error, FRL_BAD_INPUT, "it picks among %d actions from %d, and the env has %d from %d",
                      ours.count, ours.start, theirs.count, theirs.start);
        if (own->size > 1)
            frl_error_prefix(error, "dimension %d", i);
        return false;
    }
    return true;
}

static bool box_actions_fit(const frl_action_space *own, const frl_action_space *env, frl_error *error) {
    for (int i = 0; i < own->size; i++)
        if (own->low[i] < env->low[i] || own->high[i] > env->high[i])
            return frl_fail(error, FRL_BAD_INPUT,
                            "its action %d spans [%g, %g], and the env accepts [%g, %g]", i, own->low[i],
                            own->high[i], env->low[i], env->high[i]);
    return true;
}

static bool spaces_fit(const frl_spaces *own, const frl_spaces *env, int frames, frl_error *error) {
    bool has_images = own->pixel_size || env->pixel_size; // then their parts say more than their sizes
    if (!has_images && frl_visible_size(own) != frl_visible_size(env))
        return frl_fail(error, FRL_BAD_INPUT, "it reads observations of size %d, and the env's have size %d",
                        frl_visible_size(own) / frames, frl_visible_size(env) / frames);
    if (own->action.kind != env->action.kind)
        return frl_fail(error, FRL_BAD_INPUT, "its actions are %s, and the env's are %s",
                        frl_action_kind_adjective(own->action.kind),
                        frl_action_kind_adjective(env->action.kind));
    if (own->action.size != env->action.size)
        return frl_fail(error, FRL_BAD_INPUT, "its actions have size %d, and the env's have size %d",
                        own->action.size, env->action.size);
    return (own->action.kind == FRL_ACTION_BOX ? box_actions_fit : choices_fit)(&own->action, &env->action,
                                                                                error) &&
           frl_observations_agree(own, "the policy", env, "the env", error);
}

bool frl_policy_fits(const frl_policy *policy, const char *env_id, const frl_spaces *env_spaces,
                     frl_error *error) {
    int frames = FRL_MAX(frl_policy_transforms(policy).frame_stack, 1);
    if (spaces_fit(frl_policy_spaces(policy), env_spaces, frames, error))
        return true;
    frl_error_prefix(error, "the policy was trained on %s and does not fit %s", frl_policy_env(policy),
                     env_id);
    return false;
}
