#include "tests/unit/tiny_job.h"

#include "core/policy/layout.h"
#include "core/policy/layout_images.h"

#include <math.h>
#include <stdio.h>

static const frl_action_space action_spaces[FRL_ACTION_KINDS] = {
    {FRL_ACTION_BOX, .size = 3, .low = {-1, 0, -3}, .high = {2, 1, 3}},
    {FRL_ACTION_DISCRETE, .size = 1, .count = 3, .start = -1},
    {FRL_ACTION_MULTI_DISCRETE, .size = 3, .counts = {2, 5, 1}, .starts = {0, -2, 0}},
    {FRL_ACTION_MULTI_BINARY, .size = 3},
};

static bool resolve(const tiny_job *job, frl_settings *settings) {
    frl_job_arguments arguments = {.algo = job->algorithm->name,
                                   .env = "Script",
                                   .assignments = job->assignments,
                                   .assignment_count = job->count};
    frl_error error;
    if (!frl_job_resolve(&arguments, settings, &error))
        return false;

    // Those that the learner refuses, once it knows the spaces.
    if (frl_policy_extractor(settings->policy) == FRL_NATURE_CNN && settings->normalize.norm_obs &&
        !job->critic_only)
        return false;
    return job->actions->kind == FRL_ACTION_BOX ||
           !(settings->sde.on || settings->action_bounds.given || settings->log_std_init != 0);
}

bool tiny_job_offer(tiny_job *job, const char *assignment) {
    ck_assert_int_lt(job->count, TINY_JOB_MOST_SETTINGS);
    job->assignments[job->count++] = assignment;
    frl_settings settings;
    bool taken = resolve(job, &settings);
    if (taken)
        memcpy(&job->settings, &settings, sizeof settings);
    else
        job->count--;
    return taken;
}

void tiny_job_begin(tiny_job *job, const frl_algorithm *algorithm, frl_action_kind kind) {
    while (!frl_algorithm_takes(algorithm, kind))
        kind = (kind + 1) % FRL_ACTION_KINDS;
    *job = (tiny_job){algorithm, .actions = &action_spaces[kind]};
    if (algorithm->offline)
        ck_assert(tiny_job_offer(job, "dataset=script"));
    if (algorithm->on_policy)
        ck_assert(tiny_job_offer(job, "n_steps=12"));
    ck_assert(tiny_job_offer(job, algorithm->offline ? "steps=8" : "steps=36"));
    static const char *const small[] = {"net_arch=[9, 7]",    "batch_size=10",   "n_epochs=2",
                                        "learning_starts=20", "buffer_size=128", "train_freq=2",
                                        "gradient_steps=1",   "chunk_steps=12",  "num_random=2",
                                        "threads=1",          "eval_every=1",    "learning_rate=1e-3"};
    for (size_t i = 0; i < FRL_COUNT(small); i++)
        tiny_job_offer(job, small[i]);
    if (job->settings.policy_delay > 2)
        ck_assert(tiny_job_offer(job, "policy_delay=2"));
    if (job->settings.target_update_interval > 1)
        ck_assert(tiny_job_offer(job, "target_update_interval=3"));
}

// Each comes after those that it needs.
static const char *const features[] = {
    "n_envs=3",
    "net_arch=[]",
    "net_arch=[17]",
    "net_arch=[5, 18, 3]",
    "activation_fn=elu",
    "activation_fn=tanh",
    "normalize=true",
    "reward_scale=0.5",
    "reward_clip=0.7",
    "action_bounds=[-0.5, 0.5]",
    "normalize_advantage=false",
    "batch_size=1",
    "batch_size=37",
    "learning_rate=cos_1e-3",
    "qf_learning_rate=lin_1e-3",
    "n_steps=3",
    "replay_sampler=without_replacement",
    "replay_sampler=prioritized",
    "buffer_size=7",
    "buffer_size=101",
    "dataset=script",
    "chunk_steps=1",
    "train_freq=[1, episode]",
    "gradient_steps=-1",
    "policy_delay=1",
    "policy_delay=3",
    "target_update_interval=2",
    "tau=0.3",
    "n_critics=1",
    "n_critics=5",
    "layer_norm=true",
    "dropout_rate=0.3",
    "noise_type=normal",
    "noise_type=ornstein-uhlenbeck",
    "use_sde=true",
    "sde_sample_freq=2",
    "use_expln=true",
    "full_std=false",
    "squash_output=true",
    "use_sde_at_warmup=true",
    "ent_coef=0.1",
    "n_quantiles=3",
    "renorm_warmup_steps=1",
    "double_q=true",
    "dueling=true",
    "baseline=false",
    "estimator=td0",
    "bootstrap_truncated=false",
    "clip_range_vf=0.01",
    "target_kl=1e-5",
    "use_rms_prop=false",
    "with_lagrange=true",
    "deterministic_backup=false",
    "frame_stack=2",
};

static void offer_recurrence(tiny_job *job, frl_rng *rng) {
    static const char *const choices[] = {"recurrent_cell=gru", "n_lstm_layers=2", "enable_critic_lstm=false",
                                          "shared_lstm=true"};
    ck_assert(tiny_job_offer(job, "policy=MlpLstmPolicy") && tiny_job_offer(job, "lstm_hidden_size=6"));
    for (size_t i = 0; i < FRL_COUNT(choices); i++)
        if (frl_rng_uniform(rng, 0, 1) < 0.5)
            tiny_job_offer(job, choices[i]);
}

void tiny_job_add_images(tiny_job *job, bool alone) {
    if (alone && tiny_job_offer(job, "features_extractor_class=NatureCNN"))
        ck_assert(tiny_job_offer(job, "features_dim=11"));
    else
        ck_assert(tiny_job_offer(job, "features_extractor_class=CombinedExtractor") &&
                  tiny_job_offer(job, "cnn_output_dim=11"));
    ck_assert(tiny_job_offer(job, "cnn_arch=[[5, 3, 2], [6, 2, 1]]"));
}

static void offer_images(tiny_job *job, frl_rng *rng) {
    if (job->settings.dataset.source[0]) // the script's stacks are no histories, so replay could not hold it
        ck_assert(tiny_job_offer(job, "frame_stack=1"));
    tiny_job_add_images(job, frl_rng_uniform(rng, 0, 1) < 0.5);
    tiny_job_offer(job, frl_rng_uniform(rng, 0, 1) < 0.5 ? "share_features_extractor=true"
                                                         : "share_features_extractor=false");
}

void tiny_job_vary(tiny_job *job, uint64_t seed) {
    frl_rng rng = frl_rng_for(seed, FRL_STREAM_EXPLORATION, frl_key_of_text(job->algorithm->name));
    for (size_t i = 0; i < FRL_COUNT(features); i++)
        if (frl_rng_uniform(&rng, 0, 1) < 0.4)
            tiny_job_offer(job, features[i]);
    if (job->settings.dataset.source[0] && job->settings.buffer_size < SCRIPT_DATASET_STEPS)
        tiny_job_offer(job, "buffer_size=101");
    job->critic_only = frl_rng_uniform(&rng, 0, 1) < 0.4;
    job->masked = job->actions->kind != FRL_ACTION_BOX && frl_rng_uniform(&rng, 0, 1) < 0.5;
    if (job->algorithm->on_policy && frl_rng_uniform(&rng, 0, 1) < 0.5)
        offer_recurrence(job, &rng);
    if (frl_rng_uniform(&rng, 0, 1) < 0.35)
        offer_images(job, &rng);
}

static frl_spaces spaces_with_images(const tiny_job *job) {
    static const int near[] = {2, 5, 7}, far[] = {6, 5, 3};
    frl_spaces spaces = {.action = *job->actions};
    frl_error error;
    bool made = frl_spaces_add_image(&spaces, "near", (frl_image_array){.rank = 3, .shape = near}, &error);
    frl_observation_part part = {.size = SCRIPT_OBSERVATIONS, .rank = -1};
    if (frl_policy_extractor(job->settings.policy) == FRL_COMBINED_EXTRACTOR)
        made = made && frl_spaces_add_part(&spaces, "numbers", part, &error) &&
               frl_spaces_add_image(&spaces, "far", (frl_image_array){.rank = 3, .shape = far}, &error);
    part = (frl_observation_part){.size = 2, .rank = -1, .critic_only = true};
    made = made && (!job->critic_only || frl_spaces_add_part(&spaces, "secret", part, &error)) &&
           (!job->masked || frl_spaces_add_mask(&spaces, &error));
    FRL_ASSERT_OK(made && frl_transform_spaces(&job->settings.transforms, &spaces, &error), error);
    return spaces;
}

frl_spaces tiny_job_spaces(const tiny_job *job) {
    if (frl_policy_convolves(job->settings.policy))
        return spaces_with_images(job);
    frl_spaces spaces = {.critic_only_size = job->critic_only ? 2 : 0,
                         .mask_size = job->masked ? frl_choice_total(job->actions) : 0,
                         .action = *job->actions};
    spaces.observation_size = SCRIPT_OBSERVATIONS + spaces.critic_only_size + spaces.mask_size;
    return spaces;
}

const char *tiny_job_describe(const tiny_job *job) {
    static char text[2048];
    int length = snprintf(text, sizeof text, "%s, %s%s%s:", job->algorithm->name,
                          frl_action_kind_adjective(job->actions->kind), job->masked ? ", masked" : "",
                          job->critic_only ? ", critic-only" : "");
    for (int i = 0; i < job->count; i++)
        length += snprintf(text + length, sizeof text - length, " %s", job->assignments[i]);
    return text;
}

script_outcome tiny_job_script(int age, int64_t step, float action) {
    uint8_t ending = step % 2 ? FRL_STEP_TERMINATED : FRL_STEP_TRUNCATED;
    return (script_outcome){2 * sinf((float)step) + action, 2 * cosf((float)step) - action,
                            age == 4 ? ending : 0};
}
