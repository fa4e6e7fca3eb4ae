#include "tests/fuzz/small_jobs.h"

#include "backends/backends.h"
#include "core/job/job_file.h"
#include "core/job/trainer_internal.h"
#include "core/policy/layout.h"
#include "core/policy/layout_images.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <string.h>

#define JOB(settings) "{env: Small, steps: 64, net_arch: [3], threads: 1, " settings "}"
#define OFF_POLICY(settings) \
    JOB("buffer_size: 12, batch_size: 4, learning_starts: 4, chunk_steps: 4, train_freq: 4, " settings)

const small_job small_jobs[SMALL_JOB_COUNT] = {
    {JOB("algo: ppo, n_steps: 4, batch_size: 4, n_epochs: 1, normalize: true"), FRL_ACTION_BOX},
    {JOB("algo: ppo, n_steps: 8, chunk_steps: 4, batch_size: 4, n_epochs: 1"), FRL_ACTION_MULTI_DISCRETE},
    {JOB("algo: a2c, n_steps: 4, n_envs: 2"), FRL_ACTION_MULTI_BINARY},
    {OFF_POLICY("algo: dqn, replay_sampler: prioritized, dueling: true"), FRL_ACTION_DISCRETE},
    {OFF_POLICY("algo: dqn, n_steps: 3, n_envs: 2, frame_stack: 2"), FRL_ACTION_DISCRETE},
    {OFF_POLICY("algo: sac, use_sde: true, normalize: true"), FRL_ACTION_BOX},
    {OFF_POLICY("algo: td3, noise_type: ornstein-uhlenbeck"), FRL_ACTION_BOX},
    {OFF_POLICY("algo: crossq, replay_sampler: without_replacement"), FRL_ACTION_BOX},
    {JOB("algo: ppo, pacing: free, n_steps: 8, chunk_steps: 4, batch_size: 4, n_epochs: 1"),
     FRL_ACTION_DISCRETE},
    {OFF_POLICY("algo: dqn, pacing: free, n_steps: 2"), FRL_ACTION_DISCRETE},
    {JOB("algo: a2c, policy: MlpLstmPolicy, lstm_hidden_size: 2, n_envs: 2, n_steps: 8, chunk_steps: 4"),
     FRL_ACTION_DISCRETE},
    {JOB("algo: a2c, n_steps: 8, chunk_steps: 4, " SMALL_CNN), FRL_ACTION_BOX, .images = true},
    {OFF_POLICY("algo: dqn, " SMALL_CNN), FRL_ACTION_DISCRETE, .images = true},
};

frl_spaces small_spaces(frl_action_kind actions) {
    static const frl_action_space spaces[FRL_ACTION_KINDS] = {
        {FRL_ACTION_BOX, .size = 2, .low = {-1, 0}, .high = {2, 1}},
        {FRL_ACTION_DISCRETE, .size = 1, .count = 3, .start = -1},
        {FRL_ACTION_MULTI_DISCRETE, .size = 2, .counts = {2, 3}, .starts = {0, -2}},
        {FRL_ACTION_MULTI_BINARY, .size = 2},
    };
    return (frl_spaces){SMALL_OBSERVATION_SIZE, .action = spaces[actions]};
}

frl_spaces small_image_spaces(frl_action_kind actions) {
    frl_spaces spaces = {.action = small_spaces(actions).action};
    frl_observation_part numbers = {.size = SMALL_OBSERVATION_SIZE, .rank = -1};
    frl_image_array image = {4, (int[]){2, 2, 4, 1}, FRL_CHANNELS_LAST, true};
    frl_error error;
    FUZZ_REQUIRE_OK(frl_spaces_add_part(&spaces, "arm", numbers, &error) &&
                        frl_spaces_add_image(&spaces, "eye", image, &error),
                    error);
    return spaces;
}

static const frl_settings *settings_of(const small_job *job) {
    static frl_settings parsed[SMALL_JOB_COUNT];
    frl_settings *settings = &parsed[job - small_jobs];
    frl_error error;
    if (!settings->algo[0])
        FUZZ_REQUIRE_OK(frl_job_parse("job", job->yaml, strlen(job->yaml), settings, &error), error);
    return settings;
}

frl_trainer *small_trainer_on(const frl_settings *settings, const frl_spaces *spaces) {
    static frl_core_budget budget = {.cores = 1};
    frl_error error;
    frl_trainer *trainer =
        frl_trainer_create(settings, spaces, frl_cpu_backend(), &budget, (frl_trainer_hooks){0}, &error);
    FUZZ_REQUIRE_OK(trainer, error);
    return trainer;
}

frl_trainer *small_trainer(const small_job *job) {
    frl_spaces spaces = (job->images ? small_image_spaces : small_spaces)(job->actions);
    return small_trainer_on(settings_of(job), &spaces);
}

frl_chunk small_chunk(const frl_order *order, int slots, const frl_spaces *spaces, frl_arena *arena) {
    size_t rows = (size_t)(order->steps + 1) * slots;
    float *waves = FRL_NEW(arena, float, rows * spaces->observation_size);
    float *observations = FRL_NEW(arena, float, rows * spaces->observation_size);
    float *zeros = FRL_NEW(arena, float, rows * spaces->action.size);
    uint8_t *flags = FRL_NEW(arena, uint8_t, rows + 1);
    for (size_t i = 0; i < rows * spaces->observation_size; i++) {
        waves[i] = sinf((float)(i + order->round));
        bool is_number = (int)(i % spaces->observation_size) < frl_number_size(spaces);
        observations[i] = is_number ? waves[i] : NAN; // frames then repeat
    }
    flags[order->steps * slots / 2] = order->round % 2 ? FRL_STEP_TERMINATED : FRL_STEP_TRUNCATED;
    return (frl_chunk){.round = order->round,
                       .slots = slots,
                       .steps = order->steps,
                       .ends = order->steps * slots > 0,
                       .observations = observations,
                       .actions = zeros,
                       .log_probs = zeros,
                       .rewards = waves,
                       .flags = flags,
                       .final_observations = waves};
}

bool small_round(const small_job *job, frl_trainer *trainer, frl_error *error) {
    const frl_settings *settings = settings_of(job);
    frl_progress progress = frl_trainer_progress(trainer);
    bool is_free = settings->pacing == FRL_FREE;
    int64_t round = trainer->round;
    if (is_free ? progress.steps >= frl_job_total_steps(&trainer->learner)
                : round >= frl_trainer_rounds(trainer))
        return true;
    frl_free_position position = {.slots = settings->n_envs, .job_steps = progress.steps};
    frl_order order = is_free ? frl_trainer_free_order(trainer, position, progress.needs_priming)
                              : frl_trainer_order(trainer, round);
    frl_arena arena = {0};
    frl_chunk chunk = small_chunk(&order, settings->n_envs, &trainer->learner.spaces, &arena);
    chunk.state_size = trainer->learner.rollout.sequences.state_size;
    chunk.states = FRL_NEW(&arena, float, (size_t)chunk.steps *chunk.slots *chunk.state_size);
    bool learnt = is_free ? frl_trainer_learn_chunk(trainer, &order, &chunk, &progress, error)
                          : frl_trainer_learn(trainer, &chunk, 1, error);
    frl_arena_free(&arena);
    return learnt;
}
