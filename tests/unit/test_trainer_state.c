// A restored trainer goes on as if it had never stopped. FASTRL_MIXTURES asks for more mixtures of features.
#include "tests/unit/resumable.h"

#include <math.h>
#include <stdlib.h>

static frl_error error;

static void begin_mixture(tiny_job *job, const frl_algorithm *algorithm, int seed) {
    tiny_job_begin(job, algorithm, seed % 2 ? FRL_ACTION_BOX : (seed / 2 + 1) % FRL_ACTION_KINDS);
    ck_assert(tiny_job_offer(job, algorithm->offline ? "steps=12" : "steps=60"));
    tiny_job_offer(job, "learning_rate=lin_1e-3");
    tiny_job_offer(job, "chunk_steps=4");
    tiny_job_offer(job, "log_every=7");
    tiny_job_vary(job, seed + 100);
    ck_assert(tiny_job_offer(job, seed % 3 == 1 ? "device=reference" : "device=cpu"));
    if (seed % 3 == 0)
        tiny_job_offer(job, "replay_storage=mmap");
    if (seed % 4 == 2 && tiny_job_offer(job, "pacing=free"))
        tiny_job_offer(job, "target_kl=null"); // the made-up log-probabilities would stop every update
}

// Whatever training has changed in the trainer's own struct, which holds the learner's, must come back. So a
// field that is added there and not saved fails here, whether or not this job's result depends on it.
static void assert_changes_came_back(const frl_trainer *fresh, const frl_trainer *trained,
                                     const frl_trainer *restored, const tiny_job *job) {
    const char *before = (const char *)fresh;
    const char *saved = (const char *)trained;
    const char *after = (const char *)restored;
    for (size_t at = 0; at < sizeof *fresh; at++)
        if (before[at] != saved[at] && saved[at] != after[at])
            ck_abort_msg("byte %zu of frl_trainer is not in the checkpoint: %s", at, tiny_job_describe(job));
}

static void check_mixture(const tiny_job *job, int seed, frl_run_dir *run) {
    static frl_trainer fresh, trained;
    resumable straight;
    resumable broken;
    resumable_open(&straight, job);
    int rounds = 0;
    for (; !resumable_is_done(&straight); rounds++)
        ck_assert_msg(resumable_advance(&straight), "%s: %s", tiny_job_describe(job),
                      straight.s.error.message);

    // Early, when little is filled, and twice among the updates.
    const int stops[] = {seed % 3, rounds / 2 + seed % 2, rounds - 1 - seed % 2};
    resumable_open(&broken, job);
    memcpy(&fresh, broken.s.trainer, sizeof fresh);
    for (int round = 0; round < rounds; round++) {
        if (round == stops[0] || round == stops[1] || round == stops[2]) {
            memcpy(&trained, broken.s.trainer, sizeof trained);
            resumable_renew(&broken, job, run);
            assert_changes_came_back(&fresh, &trained, broken.s.trainer, job);
            memcpy(&fresh, broken.s.trainer, sizeof fresh);
        }
        FRL_ASSERT_OK(resumable_advance(&broken), broken.s.error);
    }
    ck_assert(resumable_is_done(&broken) && broken.s.trainer->updates > 0);
    resumable_assert_same_policy(&straight, &broken, job);
    ck_assert_msg(strcmp(straight.metrics.data, broken.metrics.data) == 0, "the metrics differ: %s",
                  tiny_job_describe(job));
    ck_assert(strstr(broken.metrics.data, "losses/"));
    resumable_close(&straight);
    resumable_close(&broken);
}

START_TEST(every_algorithm_goes_on_bit_for_bit) {
    const char *wanted = getenv("FASTRL_MIXTURES");
    frl_run_dir *run = resumable_run_dir();
    const frl_algorithm *algorithm = NULL;
    for (int i = 0; (algorithm = frl_algorithm_at(i)); i++)
        for (int seed = 0; seed < (wanted ? strtol(wanted, NULL, 10) : 3); seed++) {
            tiny_job job;
            begin_mixture(&job, algorithm, seed + 3 * i);
            check_mixture(&job, seed + i, run);
        }
    FRL_ASSERT_OK(frl_run_dir_close(run, &error), error);
}
END_TEST

static void offer_all(tiny_job *job, const char *algo, const char *const *assignments) {
    tiny_job_begin(job, frl_algorithm_find(algo), FRL_ACTION_BOX);
    for (; *assignments; assignments++)
        ck_assert_msg(tiny_job_offer(job, *assignments), "%s refuses %s", algo, *assignments);
}

START_TEST(so_does_each_kind_of_storage) {
    const struct {
        const char *algo, *settings[7];
    } cases[] = {
        {"ppo", {"pacing=free", "n_envs=3", "chunk_steps=2", "normalize=true", "steps=72"}},
        {"ppo", {"n_envs=3", "chunk_steps=2", "target_kl=1e-5", "steps=72"}},
        {"dqn", {"replay_sampler=prioritized", "buffer_size=5000", "n_steps=3", "steps=700", "net_arch=[]"}},
        {"dqn", {"replay_sampler=prioritized", "buffer_size=23", "n_envs=2", "steps=200", "chunk_steps=3"}},
        {"td3", {"replay_sampler=without_replacement", "dataset=script", "buffer_size=110", "chunk_steps=3"}},
    };
    frl_run_dir *run = resumable_run_dir();
    for (size_t i = 0; i < FRL_COUNT(cases); i++) {
        tiny_job job;
        offer_all(&job, cases[i].algo, cases[i].settings);
        check_mixture(&job, 1, run);
    }
    FRL_ASSERT_OK(frl_run_dir_close(run, &error), error);
}
END_TEST

// Runs the job to its end, and then on to `more_steps`.
static void extend(resumable *r, tiny_job *job, const char *more_steps, frl_run_dir *run) {
    resumable_open(r, job);
    resumable_finish(r);
    int64_t rounds = r->s.trainer->round;
    resumable_renew(r, job, run);
    ck_assert(resumable_is_done(r));
    ck_assert(tiny_job_offer(job, more_steps));
    resumable_renew(r, job, run);
    ck_assert_int_eq(r->s.trainer->round, rounds);
    frl_buffer_clear(&r->metrics);
    frl_buffer_printf(&r->metrics, "\n");
    resumable_finish(r);
    ck_assert_int_eq(frl_trainer_steps(r->s.trainer), frl_job_total_steps(&r->s.trainer->learner));
}

START_TEST(with_constant_schedules_an_extended_job_is_a_straight_one) {
    const struct {
        const char *algo, *more_steps, *settings[6];
    } cases[] = {
        {"ppo", "steps=100", {"normalize=true", "n_envs=2"}},
        {"sac", "steps=100", {"buffer_size=50", "replay_sampler=without_replacement"}},
        {"dqn", "steps=100", {"exploration_fraction=0"}},
        {"iql", "steps=230", {"steps=130", "eval_every=0"}},
        {"bc", "steps=31", {"steps=13", "eval_every=5"}},
    };
    frl_run_dir *run = resumable_run_dir();
    for (size_t i = 0; i < FRL_COUNT(cases); i++) {
        tiny_job job;
        resumable extended;
        resumable straight;
        offer_all(&job, cases[i].algo, cases[i].settings);
        extend(&extended, &job, cases[i].more_steps, run);
        resumable_open(&straight, &job);
        resumable_finish(&straight);
        resumable_assert_same_policy(&straight, &extended, &job);
        resumable_close(&extended);
        resumable_close(&straight);
    }
    FRL_ASSERT_OK(frl_run_dir_close(run, &error), error);
}
END_TEST

static double logged(const resumable *r, const char *step_and_name) {
    const char *point = strstr(r->metrics.data, step_and_name);
    ck_assert_msg(point, "no point%s in %s", step_and_name, r->metrics.data);
    return strtod(point + strlen(step_and_name), NULL);
}

START_TEST(schedules_rescale_after_a_short_last_round) {
    frl_run_dir *run = resumable_run_dir();
    tiny_job job;
    resumable r;
    offer_all(&job, "dqn",
              (const char *[]){"steps=30", "learning_rate=lin_1e-3", "exploration_fraction=1",
                               "exploration_final_eps=0", NULL});
    extend(&r, &job, "steps=2000", run);
    ck_assert_int_eq(r.s.trainer->updates, (2000 - 20) / 2);
    ck_assert_double_eq_tol(logged(&r, "\n500 charts/learning_rate "), 0.75e-3, 1e-9);
    ck_assert_double_eq_tol(logged(&r, "\n500 charts/epsilon "), 0.75, 1e-6);
    ck_assert_double_eq(logged(&r, "\n2000 charts/learning_rate "), 0);
    for (const char *line = r.metrics.data; line[1]; line = strchr(line + 1, '\n'))
        ck_assert_int_eq(strtol(line + 1, NULL, 10) % (2000 / 500), 0);
    resumable_close(&r);

    offer_all(&job, "ppo", (const char *[]){"clip_range=lin_0.2", "learning_rate=lin_1e-3", NULL});
    extend(&r, &job, "steps=96", run);
    ck_assert_double_eq_tol(logged(&r, "\n48 charts/learning_rate "), 0.5e-3, 1e-9);
    resumable_close(&r);
    FRL_ASSERT_OK(frl_run_dir_close(run, &error), error);
}
END_TEST

START_TEST(a_checkpoint_of_another_job_is_refused) {
    const struct {
        const char *algo, *change, *message;
        frl_code code;
    } cases[] = {
        {"sac", "seed=5", "in \"seed\"", FRL_IO_FAILED},
        {"sac", "net_arch=[4]", "in \"trainer.state.actor.0.weight\"", FRL_IO_FAILED},
        {"td3", "seed=0", "in \"algo\"", FRL_IO_FAILED},
        {"sac", "steps=30", "set steps to 36 again", FRL_BAD_INPUT},
    };
    frl_run_dir *run = resumable_run_dir();
    tiny_job job;
    resumable r;
    offer_all(&job, "sac", (const char *[]){NULL});
    resumable_open(&r, &job);
    resumable_finish(&r);
    resumable_save(&r, run);
    frl_checkpoint *checkpoint = frl_checkpoint_open(run, &error);
    for (size_t i = 0; i < FRL_COUNT(cases); i++) {
        offer_all(&job, cases[i].algo, (const char *[]){cases[i].change, NULL});
        FRL_ASSERT_FAILS(resumable_restore(&r, &job, checkpoint), r.s.error, cases[i].code, cases[i].message);
    }
    frl_checkpoint_close(checkpoint);
    resumable_close(&r);
    FRL_ASSERT_OK(frl_run_dir_close(run, &error), error);
}
END_TEST

START_TEST(a_diverged_learner_replaces_no_checkpoint) {
    frl_run_dir *run = resumable_run_dir();
    tiny_job job;
    resumable r;
    offer_all(&job, "sac", (const char *[]){NULL});
    resumable_open(&r, &job);
    resumable_save(&r, run);
    scripted_write(&r.s, "adam.square.log_alpha", &(float){INFINITY});
    frl_checkpoint_writer *writer = frl_checkpoint_begin(run, 0, &error);
    frl_trainer_save(r.s.trainer, writer);
    FRL_ASSERT_FAILS(frl_checkpoint_commit(writer, 1, &error), error, FRL_DIVERGED, "adam.square.log_alpha");
    frl_checkpoint *checkpoint = frl_checkpoint_open(run, &error);
    FRL_ASSERT_OK(checkpoint && resumable_restore(&r, &job, checkpoint), r.s.error);
    frl_checkpoint_close(checkpoint);
    resumable_close(&r);
    FRL_ASSERT_OK(frl_run_dir_close(run, &error), error);
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("trainer_state", every_algorithm_goes_on_bit_for_bit, so_does_each_kind_of_storage,
                     with_constant_schedules_an_extended_job_is_a_straight_one,
                     schedules_rescale_after_a_short_last_round, a_checkpoint_of_another_job_is_refused,
                     a_diverged_learner_replaces_no_checkpoint);
}
