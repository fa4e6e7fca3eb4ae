// The trainer under free pacing: counts, orders and replay. test_free_rollouts.c has the on-policy side.
#include "tests/unit/scripted_leases.h"
#include "tests/unit/tiny_job.h"

#include <math.h>

#define FREE_SAC SAC_JOB "pacing: free\nnet_arch: [4]\nbatch_size: 8\n"
#define FREE_DQN DQN_JOB "pacing: free\nnet_arch: [4]\nbatch_size: 8\n"

enum { MIXTURES = 3 };

// False if the mixture cannot run free.
static bool open_pair(scripted pair[2], const frl_algorithm *algorithm, int seed, const char *envs) {
    tiny_job job;
    tiny_job_begin(&job, algorithm, seed % 2 ? FRL_ACTION_DISCRETE : FRL_ACTION_BOX);
    tiny_job_vary(&job, seed);
    tiny_job_offer(&job, "target_kl=null"); // which makes the count of updates depend on the data
    tiny_job_offer(&job, envs);
    frl_settings lockstep = job.settings;
    if (!tiny_job_offer(&job, "pacing=free"))
        return false;
    scripted_open_with(&pair[FRL_LOCKSTEP], lockstep, tiny_job_spaces(&job));
    scripted_open_with(&pair[FRL_FREE], job.settings, tiny_job_spaces(&job));
    scripted_train(&pair[FRL_LOCKSTEP], tiny_job_script);
    return true;
}

// With several slots, the two layouts of a rollout add up advantages in different orders.
START_TEST(one_lease_gives_locksteps_bits) {
    const frl_algorithm *algorithm = NULL;
    int compared = 0;
    for (int i = 0; (algorithm = frl_algorithm_at(i)); i++)
        for (int seed = 0; seed < MIXTURES; seed++) {
            scripted s[2];
            if (!open_pair(s, algorithm, seed, algorithm->on_policy ? "n_envs=1" : "n_envs=3"))
                continue;
            scripted_train_free(&s[FRL_FREE], tiny_job_script, 1);
            const frl_policy *policy = frl_trainer_policy(s[FRL_FREE].trainer);
            ck_assert_mem_eq(frl_policy_weights(policy),
                             frl_policy_weights(frl_trainer_policy(s[FRL_LOCKSTEP].trainer)),
                             frl_policy_weight_count(policy) * sizeof(float));
            compared++;
            scripted_close(&s[0]);
            scripted_close(&s[1]);
        }
    ck_assert_int_gt(compared, 24);
}

START_TEST(any_order_of_arrival_makes_locksteps_updates) {
    const frl_algorithm *algorithm = NULL;
    for (int i = 0; (algorithm = frl_algorithm_at(i)); i++)
        for (int seed = 0; seed < MIXTURES; seed++) {
            scripted s[2];
            if (!open_pair(s, algorithm, seed, "n_envs=5"))
                continue;
            const frl_learner *learner = &s[FRL_FREE].trainer->learner;
            scripted_train_free(&s[FRL_FREE], tiny_job_script, FRL_MIN(3, learner->settings.n_envs));
            frl_progress expected = frl_trainer_progress(s[FRL_LOCKSTEP].trainer);
            frl_progress found = frl_trainer_progress(s[FRL_FREE].trainer);
            ck_assert(found.steps == expected.steps && found.updates == expected.updates &&
                      found.updates > 0);
            ck_assert_double_eq(found.update_ratio, expected.update_ratio);
            scripted_close(&s[0]);
            scripted_close(&s[1]);
        }
}

// The observation counts the slot's steps, and no episode ends.
static script_outcome count_steps(int age, int64_t step, float action) {
    (void)step, (void)action;
    return (script_outcome){(float)age + 1, 1, 0};
}

START_TEST(bursts_targets_and_schedules_follow_the_steps_of_all_leases) {
    scripted s;
    scripted_open(&s,
                  FREE_DQN "n_envs: 4\nchunk_steps: 5\nsteps: 200\nlearning_starts: 16\ntrain_freq: 2\n"
                           "gradient_steps: 3\ntarget_update_interval: 12\nlearning_rate: lin_1e-3",
                  true);
    scripted_lease small = {0, .slots = 1};
    scripted_lease large = {1, .slots = 3};
    scripted_deliver(&s, &large, count_steps);
    scripted_deliver(&s, &small, count_steps);
    frl_progress progress = frl_trainer_progress(s.trainer);
    ck_assert(progress.steps == 20 && progress.updates == 0 && isnan(progress.update_ratio));

    scripted_deliver(&s, &small, count_steps); // a burst at step 24
    ck_assert_int_eq(frl_trainer_progress(s.trainer).updates, 3);
    float online[4];
    float target[4];
    scripted_deliver(&s, &small, count_steps);
    scripted_deliver(&s, &small, count_steps); // one at 32
    scripted_read(&s, "q.0.bias", 1, online);
    scripted_read(&s, "target.q.0.bias", 1, target);
    ck_assert_mem_ne(online, target, sizeof online);
    scripted_deliver(&s, &small, count_steps); // a copy to the target at 36, and a burst at 40
    scripted_read(&s, "target.q.0.bias", 1, target);
    ck_assert_mem_eq(online, target, sizeof online);
    progress = frl_trainer_progress(s.trainer);
    ck_assert(progress.steps == 40 && progress.updates == 9 && progress.update_ratio == 3.0 / 8);
    ck_assert_float_eq_tol(scripted_metric(&s, "charts/learning_rate"), 0.8e-3f, 1e-9f);

    // The small lease is gone for good. The job ends inside a chunk, and a later one changes nothing.
    for (int chunk = 0; chunk < 12; chunk++)
        scripted_deliver(&s, &large, count_steps);
    progress = frl_trainer_progress(s.trainer);
    ck_assert(progress.steps == 200 && progress.updates == 69 && progress.dropped_steps == 0);
    scripted_close(&s);
}

static frl_order order_at(const scripted *s, int slots, int64_t lease_steps, int64_t job_steps) {
    return frl_trainer_free_order(s->trainer, (frl_free_position){slots, lease_steps, job_steps}, false);
}

START_TEST(warm_up_and_epsilon_follow_the_job_and_held_noise_the_lease) {
    scripted s;
    scripted_open(&s, FREE_DQN "n_envs: 8\nchunk_steps: 16\nlearning_starts: 100", true); // rounded up to 104
    ck_assert_int_eq(order_at(&s, 1, 0, 80).random_steps, 16);
    ck_assert_int_eq(order_at(&s, 1, 0, 96).random_steps, 8);
    ck_assert_int_eq(order_at(&s, 3, 0, 96).random_steps, 3);
    ck_assert_int_eq(order_at(&s, 1, 0, 104).random_steps, 0);
    ck_assert_int_eq(order_at(&s, 1, 16, 8000).first_step, 1000);
    scripted_close(&s);

    scripted_open(&s, FREE_SAC "n_envs: 8\nuse_sde: true\nuse_sde_at_warmup: true\ntrain_freq: 64", false);
    ck_assert_int_eq(order_at(&s, 1, 0, 0).random_steps, 0);
    ck_assert_int_eq(order_at(&s, 1, 16, 8000).first_step, 16);
    scripted_close(&s);
}

// Episodes of two steps pay (1, 2), then (100, 200).
static script_outcome two_episodes(int age, int64_t step, float action) {
    (void)action;
    return (script_outcome){(float)age + 1, (float)(age + 1) * (step < 2 ? 1.0f : 100.0f),
                            age == 1 ? FRL_STEP_TRUNCATED : 0};
}

START_TEST(links_and_returns_stay_with_their_slots) {
    scripted s;
    scripted_open(&s, FREE_SAC "n_envs: 2\nchunk_steps: 1\nn_steps: 3", false);
    scripted_lease leases[] = {{0, .slots = 1}, {1, .slots = 1}};
    static const int arrivals[] = {0, 1, 1, 1, 1, 0, 0, 1};
    for (size_t i = 0; i < FRL_COUNT(arrivals); i++)
        scripted_deliver(&s, &leases[arrivals[i]], two_episodes);

    // The first lease's actor is lost in mid-episode.
    s.ages[0] = 0;
    frl_order order = scripted_collect_lease(&s, &leases[0], two_episodes);
    s.chunk.restarted = true;
    scripted_learn_chunk(&s, &order, frl_trainer_progress(s.trainer));
    scripted_deliver(&s, &leases[0], two_episodes);

    static const int32_t following[] = {5, 2, 2, 4, 4, 5, 6, 7, 9, 9};
    int32_t links[FRL_COUNT(following)][FRL_LINKS];
    scripted_read(&s, "replay.links", FRL_COUNT(following), links);
    for (size_t row = 0; row < FRL_COUNT(following); row++)
        ck_assert_int_eq(links[row][FRL_LINK_FOLLOWING], following[row]);
    ck_assert_int_eq(frl_trainer_progress(s.trainer).episodes, 4);
    ck_assert_double_eq(frl_trainer_progress(s.trainer).recent_return, (3 + 300 + 3 + 300) / 4.0);
    scripted_close(&s);
}

// Larger than the size up to which replay has room for any number of episodes.
START_TEST(replay_holds_buffer_size_steps_however_short_the_chunks) {
    enum { HELD = 150000 };
    scripted s;
    scripted_open(&s,
                  FREE_SAC "n_envs: 2\nchunk_steps: 1\nbuffer_size: 150000\nsteps: 1e6\nlearning_starts: 1e6",
                  false);
    scripted_lease lease = {0, .slots = 1};
    frl_order order = scripted_collect_lease(&s, &lease, count_steps);
    for (int step = 0; step < 2 * HELD; step++) { // no step begins where the slot's last one stopped
        s.chunk.first_slot = step % 2;
        scripted_learn_chunk(&s, &order, (frl_progress){0});
    }
    frl_span stored;
    scripted_read(&s, "ring.marks", 1, &stored);
    ck_assert_int_eq(stored.end - stored.first, HELD);
    scripted_close(&s);
}

START_TEST(the_lag_is_the_updates_since_a_steps_weights) {
    scripted s;
    scripted_open(&s, FREE_SAC "n_envs: 2\nchunk_steps: 4\nlearning_starts: 0", false);
    ck_assert(isnan(frl_trainer_progress(s.trainer).policy_lag));
    scripted_lease lease = {0, .slots = 1};
    for (int chunk = 0; chunk < 2; chunk++) { // lags of 0, 0, 1, 1, then 2, 2, 3, 3
        frl_order order = scripted_collect_lease(&s, &lease, count_steps);
        scripted_learn_chunk(&s, &order, (frl_progress){.updates = 0});
    }
    ck_assert_double_eq_tol(frl_trainer_progress(s.trainer).policy_lag, 1.5, 1e-9);
    scripted_close(&s);

    // In lockstep: a round of 16 updates, and on average half of the step's own.
    scripted_open(&s, SAC_JOB "net_arch: [4]\nbatch_size: 8\nsteps: 800", false);
    scripted_train(&s, two_episodes);
    ck_assert_double_eq_tol(frl_trainer_progress(s.trainer).policy_lag, 16 + 7.5, 0.5);
    ck_assert_double_eq(frl_trainer_progress(s.trainer).update_ratio, 1);
    scripted_close(&s);
}

START_TEST(a_bad_chunk_is_refused_before_any_of_it_is_stored) {
    scripted s;
    scripted_open(&s, FREE_SAC "n_envs: 3\nchunk_steps: 4", false);
    frl_order order = scripted_collect_lease(&s, &(scripted_lease){1, 2, .steps = 40}, count_steps);
    frl_progress start = frl_trainer_progress(s.trainer);
    s.rewards[5] = NAN;
    FRL_ASSERT_FAILS(frl_trainer_learn_chunk(s.trainer, &order, &s.chunk, &start, &s.error), s.error,
                     FRL_ENV_FAILED, "in slot 2 at step 43");
    s.chunk.first_slot = 2;
    FRL_ASSERT_FAILS(frl_trainer_learn_chunk(s.trainer, &order, &s.chunk, &start, &s.error), s.error,
                     FRL_INTERNAL, "does not answer its order");
    ck_assert_int_eq(frl_trainer_progress(s.trainer).steps, 0);
    scripted_close(&s);
}

Suite *frl_test_suite(void) {
    return FRL_SUITE(
        "free_pacing", one_lease_gives_locksteps_bits, any_order_of_arrival_makes_locksteps_updates,
        bursts_targets_and_schedules_follow_the_steps_of_all_leases,
        warm_up_and_epsilon_follow_the_job_and_held_noise_the_lease, links_and_returns_stay_with_their_slots,
        replay_holds_buffer_size_steps_however_short_the_chunks, the_lag_is_the_updates_since_a_steps_weights,
        a_bad_chunk_is_refused_before_any_of_it_is_stored);
}
