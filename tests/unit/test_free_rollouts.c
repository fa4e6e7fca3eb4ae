// Rollouts that are filled by whichever chunks arrive.
// labels: threaded
#include "tests/unit/scripted_leases.h"
#include "tests/unit/tiny_job.h"

#include <math.h>
#include <stdio.h>

#define FREE_PPO PPO_JOB "pacing: free\nn_epochs: 1\nnet_arch: []\n"

// A linear critic with zero bias values the zero observation at 0, so an advantage is a sum of rewards.
#define PLAIN_SUMS FREE_PPO "gamma: 0.5\ngae_lambda: 1\nlearning_rate: 1e-30\n"

static script_outcome paid_one(int age, int64_t step, float action) {
    (void)age, (void)step, (void)action;
    return (script_outcome){0, 1, 0};
}

static script_outcome paid_one_thrice(int age, int64_t step, float action) {
    (void)step, (void)action;
    return (script_outcome){0, 1, age == 2 ? FRL_STEP_TERMINATED : 0};
}

static void assert_advantages(const scripted *s, const float expected[8]) {
    float advantages[8];
    scripted_read(s, "rollout.advantages", 8, advantages);
    for (int i = 0; i < 8; i++)
        ck_assert_float_eq_tol(advantages[i], expected[i], 1e-6f);
}

START_TEST(a_slots_chunks_join_across_those_of_others) {
    scripted s;
    scripted_open(&s, PLAIN_SUMS "n_envs: 2\nn_steps: 4\nchunk_steps: 2", true);
    scripted_lease leases[] = {{0, .slots = 1}, {1, .slots = 1}};
    for (int i = 0; i < 4; i++)
        scripted_deliver(&s, &leases[i == 1], paid_one);
    assert_advantages(&s, (float[]){1.96875f, 1.9375f, 1.5f, 1, 1.875f, 1.75f, 1.5f, 1});
    scripted_close(&s);
}

START_TEST(steps_past_the_lag_are_dropped_and_their_episodes_count) {
    scripted s;
    scripted_open(&s, PLAIN_SUMS "n_envs: 4\nn_steps: 2\nmax_policy_lag: 0\nsteps: 16", true);
    scripted_lease small = {0, .slots = 1};
    scripted_lease large = {1, .slots = 3};
    frl_progress start = frl_trainer_progress(s.trainer);
    scripted_deliver(&s, &large, paid_one_thrice);
    scripted_deliver(&s, &large, paid_one_thrice); // two of its six steps fill the rollout
    assert_advantages(&s, (float[]){1.75f, 1.75f, 1.5f, 1.5f, 1.5f, 1, 1, 1});
    frl_progress progress = frl_trainer_progress(s.trainer);
    ck_assert(progress.steps == 8 && progress.rollouts == 1 && progress.dropped_steps == 4);
    ck_assert(progress.episodes == 3 && progress.recent_return == 3);

    frl_order order = scripted_collect_lease(&s, &small, paid_one_thrice);
    scripted_learn_chunk(&s, &order, start);
    for (int i = 0; i < 4; i++)
        scripted_deliver(&s, &small, paid_one_thrice);
    assert_advantages(&s, (float[]){1, 1.75f, 1.5f, 1, 1.75f, 1.5f, 1, 1});
    progress = frl_trainer_progress(s.trainer);
    ck_assert(progress.steps == 16 && progress.dropped_steps == 6 && progress.episodes == 6);
    ck_assert(progress.update_ratio == 1.0 / 8 && progress.policy_lag == 0);
    scripted_close(&s);
}

START_TEST(priming_takes_chunks_of_any_lease_and_leaves_out_late_ones) {
    scripted s;
    scripted_open(&s, FREE_PPO "n_envs: 2\nn_steps: 4\nnormalize: true", true);
    scripted_lease fast = {0, .slots = 1};
    scripted_deliver(&s, &fast, tiny_job_script);
    ck_assert(frl_trainer_progress(s.trainer).needs_priming);
    frl_order priming = scripted_collect_lease(&s, &fast, tiny_job_script);
    scripted_learn_chunk(&s, &priming, frl_trainer_progress(s.trainer));
    frl_progress progress = frl_trainer_progress(s.trainer);
    ck_assert(priming.priming && !progress.needs_priming && progress.steps == 0 && progress.episodes == 0);
    float primed[SCRIPT_OBSERVATIONS];
    scripted_read(&s, "observation.std", 1, primed);
    ck_assert_float_gt(primed[0], 1.1f);

    s.chunk.first_slot = 1;
    scripted_learn_chunk(&s, &priming, progress);
    ck_assert_double_eq(s.trainer->learner.normalizer.visible.moments.count, 1024);

    // The statistics stand still until a rollout has been learnt.
    for (int chunk = 0; chunk < 2; chunk++) {
        float now[SCRIPT_OBSERVATIONS];
        scripted_deliver(&s, &fast, tiny_job_script);
        scripted_read(&s, "observation.std", 1, now);
        ck_assert((now[0] != primed[0]) == chunk);
    }
    scripted_close(&s);
}

// A plain list of the steps that a rollout should hold, and GAE by its definition.

enum { SLOTS = 7, STEPS = 12, SIZE = SLOTS * STEPS, MAX_LAG = 1 };

typedef struct {
    int slot;
    bool continued; // the slot's next step in the list is its episode's next
    float observation, next_observation, reward;
    uint8_t flags;
} listed_step;

typedef struct {
    listed_step steps[SIZE];
    int count;
    int64_t rollouts, dropped;
    double weight, bias; // of the critic, for observations whose columns are equal
} referee;

static void read_critic(referee *r, const scripted *s) {
    float weights[SCRIPT_OBSERVATIONS];
    float bias = 0;
    scripted_read(s, "critic.0.weight", 1, weights);
    scripted_read(s, "critic.0.bias", 1, &bias);
    r->weight = weights[0] + weights[1] + weights[2] + weights[3];
    r->bias = bias;
}

static double advantage_of(const referee *r, int first) {
    double sum = 0;
    double factor = 1;
    for (const listed_step *t = &r->steps[first]; t < r->steps + SIZE; t++) {
        if (t->slot != r->steps[first].slot)
            continue;
        double next_value = t->flags & FRL_STEP_TERMINATED ? 0 : r->weight * t->next_observation + r->bias;
        sum += factor * (t->reward + 0.9 * next_value - (r->weight * t->observation + r->bias));
        factor *= 0.9 * 0.8;
        if (!t->continued)
            break;
    }
    return sum;
}

static void cut(referee *r, int slot) {
    for (int i = r->count - 1; i >= 0; i--)
        if (r->steps[i].slot == slot) {
            r->steps[i].continued = false;
            return;
        }
}

static void check_rollout(referee *r, const scripted *s) {
    float advantages[SIZE];
    scripted_read(s, "rollout.advantages", SIZE, advantages);
    for (int row = 0; row < SIZE; row++)
        ck_assert_double_eq_tol(advantages[row], advantage_of(r, row), 1e-4);
    r->count = 0;
    r->rollouts++;
}

// After the trainer has learnt from the chunk.
static void follow(referee *r, const scripted *s, int64_t acted_rollouts) {
    const frl_chunk *c = &s->chunk;
    for (int slot = 0; c->restarted && slot < c->slots; slot++)
        cut(r, c->first_slot + slot);
    for (size_t at = 0, ends = 0; at < (size_t)c->steps * c->slots; at++) {
        int slot = c->first_slot + (int)(at % c->slots);
        float next = c->flags[at] ? c->final_observations[SCRIPT_OBSERVATIONS * ends++]
                                  : c->observations[SCRIPT_OBSERVATIONS * (at + c->slots)];
        if (r->rollouts - acted_rollouts > MAX_LAG) {
            r->dropped++;
            cut(r, slot);
            continue;
        }
        r->steps[r->count++] = (listed_step){slot, !c->flags[at],  c->observations[SCRIPT_OBSERVATIONS * at],
                                             next, c->rewards[at], c->flags[at]};
        if (r->count == SIZE)
            check_rollout(r, s);
    }
}

static void check_arrivals(int chunk_steps, const char *running) {
    char job[512];
    snprintf(job, sizeof job,
             FREE_PPO "gamma: 0.9\ngae_lambda: 0.8\nn_envs: %d\nn_steps: %d\nchunk_steps: %d\n"
                      "max_policy_lag: %d\n%s",
             SLOTS, STEPS, chunk_steps, MAX_LAG, running);
    scripted s;
    scripted_open(&s, job, false);
    scripted_lease leases[] = {{0, .slots = 2}, {2, .slots = 2}, {4, .slots = 3}};
    frl_rng rng = frl_rng_for(chunk_steps, FRL_STREAM_ENV, 0);
    referee r = {0};
    while (r.rollouts < 20) {
        double draw = frl_rng_uniform(&rng, 0, 1);
        frl_order order = scripted_collect_lease(&s, &leases[(int)(draw * draw * 3)], tiny_job_script);
        s.chunk.restarted = frl_rng_uniform(&rng, 0, 1) < 0.1;
        int64_t acted_rollouts = r.rollouts - (int64_t)frl_rng_uniform(&rng, 0, 2.2);
        read_critic(&r, &s);
        scripted_learn_chunk(&s, &order, (frl_progress){.rollouts = acted_rollouts});
        follow(&r, &s, acted_rollouts);
    }
    frl_progress progress = frl_trainer_progress(s.trainer);
    ck_assert(progress.steps == r.rollouts * SIZE + r.count && progress.rollouts == r.rollouts);
    ck_assert(progress.dropped_steps == r.dropped && r.dropped > 0);
    scripted_close(&s);
}

START_TEST(advantages_match_their_definition_for_random_arrivals) {
    static const int chunk_steps[] = {1, 3, 4, STEPS};
    static const char *const running[] = {"threads: 1", "threads: 3", "device: reference"};
    for (size_t i = 0; i < FRL_COUNT(chunk_steps) * FRL_COUNT(running); i++)
        check_arrivals(chunk_steps[i / FRL_COUNT(running)], running[i % FRL_COUNT(running)]);
}

START_TEST(what_cannot_be_right_is_refused) {
    static const char *const cases[][2] = {
        {PPO_JOB "pacing: free\npolicy_lag: 3",
         "job.yaml:4: policy_lag (3) orders steps 3 rollouts ahead, and max_policy_lag (2) drops"},
        {"algo: reinforce\nenv: a\npacing: free\nbaseline: false\nchunk_steps: 10",
         "job.yaml:5: with free pacing and no baseline, returns would stop wherever"},
    };
    frl_assert_jobs_refused(cases, FRL_COUNT(cases));
    ck_assert_int_eq(
        frl_job_text_settings(PPO_JOB "pacing: free\npolicy_lag: 3\nchunk_steps: 1024").policy_lag, 3);
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("free_rollouts", a_slots_chunks_join_across_those_of_others,
                     steps_past_the_lag_are_dropped_and_their_episodes_count,
                     priming_takes_chunks_of_any_lease_and_leaves_out_late_ones,
                     advantages_match_their_definition_for_random_arrivals, what_cannot_be_right_is_refused);
}
