// Settings that are sound, but do nothing in a job of this length. They are not refused, since a short trial
// of a long job's settings is a fair thing to run.
#include "core/job/trainer.h"
#include "core/nn/encoder_inputs.h"

#include <string.h>

// Off-policy or offline. Exact, unless bursts follow episodes.
static double most_updates(const frl_settings *s, int64_t total_steps) {
    if (s->gradient_steps == 0)
        return (double)total_steps;
    if (s->train_freq_in_episodes)
        return s->gradient_steps < 0 ? (double)total_steps
                                     : (double)(total_steps - s->learning_starts) * s->gradient_steps;
    int64_t burst_steps = (int64_t)s->train_freq * s->n_envs;
    int64_t bursts = total_steps / burst_steps - s->learning_starts / burst_steps;
    return (double)bursts * (double)(s->gradient_steps < 0 ? burst_steps : s->gradient_steps);
}

// DQN counts env steps. The others count updates, and move their targets in the first.
static bool targets_stand_still(const frl_settings *s, int64_t total_steps) {
    if (s->target_update_interval <= 1)
        return false;
    return strcmp(s->algo, "dqn") == 0 ? s->target_update_interval / s->n_envs > total_steps / s->n_envs
                                       : s->target_update_interval >= most_updates(s, total_steps);
}

const char *frl_job_warning(const frl_settings *s, int64_t total_steps) {
    if (total_steps <= s->learning_starts)
        return s->init_from[0] ? "the policy does not learn, since steps does not pass learning_starts"
                               : "the job makes no update, since steps does not pass learning_starts";
    if (s->policy_delay > 1 && s->policy_delay > most_updates(s, total_steps))
        return "the policy never learns, since the job has fewer updates than policy_delay";
    if (targets_stand_still(s, total_steps))
        return "the target networks stand still, since target_update_interval is as long as the job";
    if (s->n_steps && s->sde.sample_freq >= s->n_steps)
        return "sde_sample_freq has no effect, since the noise is new after n_steps anyway";
    if (!s->n_steps && !s->train_freq_in_episodes && s->sde.sample_freq >= s->train_freq)
        return "sde_sample_freq has no effect, since the noise is new after train_freq anyway";
    return NULL;
}

const char *frl_critic_only_warning(const frl_settings *s) {
    if (strcmp(s->algo, "dqn") == 0)
        return "the env's critic-only observations go unused, since dqn's Q network is its policy";
    if (strcmp(s->algo, "bc") == 0 || (strcmp(s->algo, "reinforce") == 0 && !s->baseline))
        return "the env's critic-only observations go unused, since the job has no critic";
    return NULL;
}

static const char *image_warning(const frl_settings *s, const frl_spaces *spaces) {
    if (frl_policy_convolves(s->policy))
        return frl_encoder_flattens_an_array(s, spaces)
                   ? "an array of three axes is only flattened, since it is no image; declare it as a uint8 "
                     "Box from 0 to 255, or set normalize_images: false if it is scaled and has its channels "
                     "first"
                   : NULL;
    if (!spaces->pixel_size)
        return NULL;
    return frl_policy_recurs(s->policy)
               ? "MlpLstmPolicy only flattens the env's images; CnnLstmPolicy or MultiInputLstmPolicy "
                 "convolves them"
               : "MlpPolicy only flattens the env's images; CnnPolicy or MultiInputPolicy convolves them";
}

size_t frl_job_warnings(const frl_settings *s, int64_t total_steps, const frl_spaces *spaces,
                        const char *warnings[FRL_JOB_WARNINGS]) {
    size_t count = 0;
    if ((warnings[count] = frl_job_warning(s, total_steps)))
        count++;
    if (spaces->critic_only_size && (warnings[count] = frl_critic_only_warning(s)))
        count++;
    if ((warnings[count] = image_warning(s, spaces)))
        count++;
    return count;
}
