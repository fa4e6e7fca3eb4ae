// The agent here is a stand-in, so that its output can be predicted and spoilt.
// link: frl_env
// labels: threaded
#include "core/env/builtin.h"
#include "core/env/collector.h"
#include "core/env/plain.h"
#include "tests/unit/harness.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

typedef enum {
    SOUND,
    BAD_OBSERVATION,
    BAD_RESET,
    BAD_REWARD,
    RAISES,
    BAD_ACTION,
    BAD_STORED_ACTION,
    BAD_LOG_PROB
} fault;

// Strikes the second slot of the lease once this many vector steps are done.
static struct {
    fault kind;
    int after;
    int steps_done;
} plan;

static bool strikes(fault kind, int slot) {
    return plan.kind == kind && plan.steps_done == plan.after && slot == 1;
}

static const frl_slot_needs NEEDS = {.memory_size = 2, .holding = {.steps = 3, .period = 8}};

struct frl_agent {
    const frl_spaces *spaces;
    frl_slot_context context;
    bool uses_context;
};

void frl_agent_set_context(frl_agent *agent, frl_slot_context context) {
    agent->context = context;
}

static void draw_action(const frl_agent *agent, int row, uint64_t key, frl_exploration out) {
    const frl_action_space *space = &agent->spaces->action;
    frl_rng rng = {.key = key};
    for (int i = row * space->size; i < (row + 1) * space->size; i++) {
        out.stored_actions[i] = (float)frl_rng_uniform(&rng, -1, 1);
        out.env_actions[i] = space->kind == FRL_ACTION_BOX ? out.stored_actions[i] / 2 : (float)(key & 1);
    }
}

void frl_agent_explore_uniformly(const frl_agent *agent, int rows, const float *observations,
                                 const uint64_t *keys, frl_exploration out) {
    (void)observations;
    for (int row = 0; row < rows; row++)
        draw_action(agent, row, keys[row], out);
}

// All that the agent was told of a slot, now and earlier in the episode, in one number.
static float digest_context(const frl_slot_context *context, int row) {
    float *memory = context->memory + row * NEEDS.memory_size;
    memory[1] = memory[0] / 2 + memory[1] / 4;
    memory[0] = (float)(context->step + (int64_t)(context->held_keys[row] % 1000));
    return memory[0] + memory[1];
}

// The log-probability shows which observation the agent was given.
void frl_agent_explore(frl_agent *agent, int rows, const float *observations, const uint64_t *keys,
                       frl_exploration out) {
    for (int row = 0; row < rows; row++) {
        draw_action(agent, row, keys[row], out);
        out.log_probs[row] = -1 - observations[row * agent->spaces->observation_size];
        if (agent->uses_context)
            out.log_probs[row] += digest_context(&agent->context, row);
        if (strikes(BAD_ACTION, row))
            out.env_actions[2 * row + 1] = NAN;
        if (strikes(BAD_STORED_ACTION, row))
            out.stored_actions[2 * row + 1] = INFINITY;
        if (strikes(BAD_LOG_PROB, row))
            out.log_probs[row] = NAN;
    }
}

// The probe observes its step counter, two draws of its stream and the last action.
enum { COUNTER, RESET_DRAW, STEP_DRAW, LAST_ACTION, PROBE_SIZE };

typedef float probe_state[PROBE_SIZE];

static bool probe_open(frl_env *env, frl_error *error) {
    env->spaces = (frl_spaces){
        PROBE_SIZE, .action = {.kind = FRL_ACTION_BOX, .size = 2, .low = {-1, -1}, .high = {1, 1}}};
    return frl_plain_env_allocate(env, sizeof(probe_state), error);
}

static bool probe_reset(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *error) {
    (void)error;
    float *state = ((probe_state *)env->data)[slot];
    memset(state, 0, sizeof(probe_state));
    state[RESET_DRAW] = strikes(BAD_RESET, slot) ? INFINITY : (float)frl_rng_uniform(rng, 0, 1);
    memcpy(observation, state, sizeof(probe_state));
    return true;
}

static bool probe_step(frl_env *env, const frl_env_step *step, frl_error *error) {
    for (int slot = 0; slot < env->slots; slot++) {
        if (strikes(RAISES, slot) || !isfinite(step->actions[2 * slot] + step->actions[2 * slot + 1]))
            return frl_fail(error, FRL_ENV_FAILED, "the probe broke");
        float *state = ((probe_state *)env->data)[slot];
        state[COUNTER]++;
        state[STEP_DRAW] = (float)frl_rng_uniform(&step->rngs[slot], 0, 1);
        state[LAST_ACTION] = strikes(BAD_OBSERVATION, slot) ? NAN : step->actions[2 * slot];
        memcpy(step->observations + slot * PROBE_SIZE, state, sizeof(probe_state));
        step->rewards[slot] = strikes(BAD_REWARD, slot) ? -INFINITY : 10 * state[COUNTER];
        step->flags[slot] = 0;
    }
    plan.steps_done++;
    return true;
}

static const frl_env_type PROBE = {
    .id = "Probe-v0",
    .max_episode_steps = 4,
    .open = probe_open,
    .reset = probe_reset,
    .step = probe_step,
    FRL_PLAIN_ENV,
};

static const frl_env_type *const ALL_ENVS[] = {&PROBE, &frl_cartpole, &frl_pendulum, &frl_half_cheetah};

enum { MAX_STEPS = 1100, MAX_LEASE = 8 };

typedef struct {
    frl_collector *collector;
    frl_agent agent;
    frl_chunk chunk;
    frl_error error;
} lease;

static lease open_with(frl_collector_config config) {
    lease l = {0};
    config.max_steps = MAX_STEPS;
    config.needs = config.needs.memory_size ? config.needs : NEEDS;
    l.collector = frl_collector_create(&config, &l.error);
    FRL_ASSERT_OK(l.collector, l.error);
    l.agent.spaces = frl_collector_spaces(l.collector);
    return l;
}

static lease open_lease(const frl_env_type *env, int first_slot, int slots) {
    return open_with((frl_collector_config){.env = env, .seed = 7, .first_slot = first_slot, .slots = slots});
}

static bool try_order(lease *l, frl_order order) {
    return frl_collector_run(l->collector, &l->agent, &order, &l->chunk, &l->error);
}

static const frl_chunk *run(lease *l, frl_order order) {
    FRL_ASSERT_OK(try_order(l, order), l->error);
    return &l->chunk;
}

static void digest_floats(uint64_t *digest, const float *values, int count) {
    for (int i = 0; i < count; i++) {
        uint32_t bits = 0;
        memcpy(&bits, &values[i], sizeof bits);
        *digest = frl_derive(*digest, bits);
    }
}

// Collects steps [from, to) in chunks, and folds all that each slot did into digests[slot].
static void digest_steps(lease *l, int from, int to, int chunk_steps, uint64_t digests[MAX_LEASE]) {
    enum { RANDOM_STEPS = 25 };
    l->agent.uses_context = true;
    int observation_size = l->agent.spaces->observation_size;
    int action_size = l->agent.spaces->action.size;
    for (int at = from; at < to; at += chunk_steps) {
        int steps = FRL_MIN(chunk_steps, to - at);
        int random_steps = FRL_MIN(steps, FRL_MAX(0, RANDOM_STEPS - at));
        const frl_chunk *c =
            run(l, (frl_order){.first_step = at, .steps = steps, .random_steps = random_steps});
        int end = 0;
        for (int row = 0; row < steps * c->slots; row++) {
            uint64_t *digest = &digests[c->first_slot + row % c->slots];
            digest_floats(digest, c->observations + row * observation_size, observation_size);
            digest_floats(digest, c->actions + row * action_size, action_size);
            digest_floats(digest, (float[]){c->log_probs[row], c->rewards[row], c->flags[row]}, 3);
            if (c->flags[row] & FRL_STEP_ENDED)
                digest_floats(digest, c->final_observations + end++ * observation_size, observation_size);
        }
        if (end != c->ends)
            ck_abort_msg("%d flags end an episode, but the chunk counts %d", end, c->ends);
    }
}

START_TEST(nothing_crosses_a_reset) {
    lease l = open_lease(&PROBE, 3, 2);
    for (int round = 0; round < 4; round++) {
        const frl_chunk *c = run(&l, (frl_order){.round = round, .first_step = 3 * round, .steps = 3});
        ck_assert(c->round == round && c->first_slot == 3 && c->slots == 2 && c->steps == 3);
        ck_assert_int_eq(c->restarted, round == 0);
        int end = 0;
        for (int row = 0; row < 6; row++) {
            int counter = (3 * round + row / 2) % 4;
            const float *before = c->observations + row * PROBE_SIZE;
            const float *after =
                counter == 3 ? c->final_observations + end++ * PROBE_SIZE : before + 2 * PROBE_SIZE;
            ck_assert_float_eq(before[COUNTER], counter);
            ck_assert_float_eq(after[COUNTER], counter + 1);
            ck_assert_float_eq(after[RESET_DRAW], before[RESET_DRAW]);
            ck_assert_float_eq(after[LAST_ACTION], c->actions[2 * row] / 2);
            ck_assert_float_eq(c->log_probs[row], -1 - counter);
            ck_assert_float_eq(c->rewards[row], 10 * (counter + 1));
            ck_assert_int_eq(c->flags[row], counter == 3 ? FRL_STEP_TRUNCATED : 0);
        }
        ck_assert_int_eq(c->ends, end);
    }
    frl_collector_destroy(l.collector);
}
END_TEST

START_TEST(only_a_recurrent_policy_sends_the_state_that_each_step_began_from) {
    lease l = open_lease(&PROBE, 0, 2);
    ck_assert_int_eq(run(&l, (frl_order){.steps = 3})->state_size, 0);
    frl_collector_destroy(l.collector);

    frl_slot_needs needs = NEEDS;
    needs.recurrent = true;
    l = open_with((frl_collector_config){.env = &PROBE, .slots = 2, .needs = needs});
    l.agent.uses_context = true;
    float left[2] = {0}; // by each slot's last step: the sum of its memory, which its log-probability shows
    for (int round = 0; round < 4; round++) {
        const frl_chunk *c =
            run(&l, (frl_order){.first_step = 3 * round + 1, .steps = 3, .priming = round == 0});
        ck_assert_int_eq(c->state_size, 2);
        for (int row = 0; row < 6; row++) {
            float counter = c->observations[row * PROBE_SIZE + COUNTER];
            const float *state = c->states + 2 * row;
            if (counter == 0)
                ck_assert(state[0] == 0 && state[1] == 0);
            else
                ck_assert_float_eq_tol(state[0] + state[1], left[row % 2], 1e-3f);
            left[row % 2] = c->log_probs[row] + 1 + counter;
            ck_assert_float_gt(left[row % 2], 0);
        }
    }
    frl_collector_destroy(l.collector);
}
END_TEST

START_TEST(random_steps_come_first_and_have_no_log_probability) {
    lease l = open_lease(&PROBE, 0, 1);
    run(&l, (frl_order){.steps = 4});
    const frl_chunk *c = run(&l, (frl_order){.first_step = 4, .steps = 4, .random_steps = 2});
    ck_assert_mem_eq(c->log_probs, ((float[]){0, 0, -3, -4}), 4 * sizeof(float));
    frl_collector_destroy(l.collector);
}
END_TEST

START_TEST(a_slot_does_not_depend_on_its_lease_or_on_chunk_length) {
    for (size_t i = 0; i < FRL_COUNT(ALL_ENVS); i++) {
        uint64_t together[MAX_LEASE] = {0};
        uint64_t apart[MAX_LEASE] = {0};
        lease leases[] = {open_lease(ALL_ENVS[i], 0, 3), open_lease(ALL_ENVS[i], 0, 1),
                          open_lease(ALL_ENVS[i], 1, 2)};
        digest_steps(&leases[0], 0, MAX_STEPS, MAX_STEPS, together);
        digest_steps(&leases[1], 0, MAX_STEPS, 1, apart);
        digest_steps(&leases[2], 0, MAX_STEPS, 16, apart);
        ck_assert_mem_eq(together, apart, sizeof together);
        ck_assert_uint_ne(together[0], together[1]);
        for (size_t l = 0; l < FRL_COUNT(leases); l++)
            frl_collector_destroy(leases[l].collector);
    }
}
END_TEST

START_TEST(priming_leaves_no_trace) {
    lease primed = open_lease(&PROBE, 0, 2);
    lease plain = open_lease(&PROBE, 0, 2);
    const frl_chunk *c = run(&primed, (frl_order){.steps = 6, .random_steps = 6, .priming = true});
    float priming_draws[] = {c->observations[RESET_DRAW], c->actions[0]};

    frl_order first = {.round = 1, .steps = 10, .random_steps = 3};
    c = run(&primed, first);
    ck_assert(c->restarted);
    ck_assert_mem_eq(c->observations, run(&plain, first)->observations, sizeof(probe_state) * 11 * 2);
    ck_assert_float_ne(priming_draws[0], c->observations[RESET_DRAW]);
    ck_assert_float_ne(priming_draws[1], c->actions[0]);
    frl_collector_destroy(primed.collector);
    frl_collector_destroy(plain.collector);
}
END_TEST

START_TEST(no_two_streams_are_equal) {
    enum { RUNS = 2 * 3, KINDS = 4 }; // seeds by incarnations; the purposes
    float draws[RUNS * KINDS * MAX_LEASE];
    size_t count = 0;
    for (int i = 0; i < RUNS; i++) {
        lease l = open_with((frl_collector_config){
            .env = &PROBE, .seed = 1 + i % 2, .incarnation = i / 2, .slots = MAX_LEASE});
        const frl_chunk *c = run(&l, (frl_order){.steps = 1, .random_steps = 1, .priming = true});
        for (int slot = 0; slot < MAX_LEASE; slot++)
            draws[count++] = c->actions[2 * slot];
        c = run(&l, (frl_order){.steps = 2, .random_steps = 1});
        for (int slot = 0; slot < MAX_LEASE; slot++) {
            draws[count++] = c->observations[slot * PROBE_SIZE + RESET_DRAW];
            draws[count++] = c->actions[2 * slot];
            draws[count++] = c->actions[2 * (MAX_LEASE + slot)];
        }
        frl_collector_destroy(l.collector);
    }
    int repeats = 0;
    for (size_t a = 0; a < count; a++)
        for (size_t b = 0; b < a; b++)
            repeats += draws[a] == draws[b];
    ck_assert_int_eq(repeats, 0);
}
END_TEST

START_TEST(saved_slots_continue_bit_for_bit_under_another_split) {
    enum { SAVED_AT = 901 };
    for (size_t i = 0; i < FRL_COUNT(ALL_ENVS); i++) {
        uint64_t straight[MAX_LEASE] = {0};
        uint64_t resumed[MAX_LEASE] = {0};
        lease whole = open_lease(ALL_ENVS[i], 0, 2);
        digest_steps(&whole, 0, SAVED_AT, 100, (uint64_t[MAX_LEASE]){0});
        frl_buffer saved = {0};
        FRL_ASSERT_OK(frl_collector_save(whole.collector, &saved, &whole.error), whole.error);
        digest_steps(&whole, SAVED_AT, MAX_STEPS, MAX_STEPS, straight);

        for (int slot = 0; slot < 2; slot++) {
            lease part = open_with(
                (frl_collector_config){.env = ALL_ENVS[i], .incarnation = 1, .first_slot = slot, .slots = 1});
            const char *record = saved.data + slot * saved.size / 2;
            FRL_ASSERT_OK(frl_collector_restore(part.collector, record, saved.size / 2, &part.error),
                          part.error);
            digest_steps(&part, SAVED_AT, MAX_STEPS, MAX_STEPS, resumed);
            ck_assert(!part.chunk.restarted);
            frl_collector_destroy(part.collector);
        }
        ck_assert_mem_eq(straight, resumed, sizeof straight);
        frl_buffer_free(&saved);
        frl_collector_destroy(whole.collector);
    }
}
END_TEST

START_TEST(the_wrong_saved_state_is_refused) {
    frl_env_type twin = PROBE;
    twin.id = "Twin-v0";
    lease leases[] = {open_lease(&PROBE, 0, 2), open_lease(&PROBE, 1, 2), open_lease(&twin, 0, 2),
                      open_lease(&PROBE, 0, 3)};
    const char *const reasons[] = {"of version 9", "not that of slot 1", "of Twin-v0",
                                   "3 slots of Probe-v0 need"};
    frl_buffer saved = {0};
    frl_error error;
    FRL_ASSERT_OK(frl_collector_save(leases[0].collector, &saved, &error), error);
    for (int i = 3; i >= 0; i--) {
        if (i == 0)
            saved.data[saved.size / 2] = 9;
        FRL_ASSERT_FAILS(frl_collector_restore(leases[i].collector, saved.data, saved.size, &error), error,
                         FRL_BAD_INPUT, reasons[i]);
        frl_collector_destroy(leases[i].collector);
    }
    frl_buffer_free(&saved);
}
END_TEST

// The probe fails on a non-finite action, so FRL_DIVERGED also shows that it never saw one.
START_TEST(bad_numbers_are_placed_and_blamed) {
    static const struct {
        fault kind;
        int after;
        frl_code code;
        const char *text;
    } CASES[] = {
        {BAD_OBSERVATION, 999, FRL_ENV_FAILED,
         "Probe-v0, slot 6, step 1000: observation 3 is NaN: the env gave"},
        {BAD_RESET, 1000, FRL_ENV_FAILED, "slot 6, step 1000: observation 1 is infinite after a reset"},
        {BAD_REWARD, 999, FRL_ENV_FAILED, "slot 6, step 1000: the reward is infinite"},
        {RAISES, 999, FRL_ENV_FAILED, "Probe-v0, step 1000: the probe broke"},
        {BAD_ACTION, 999, FRL_DIVERGED,
         "slot 6, step 1000: the policy's action 1 is NaN: the learner diverged"},
        {BAD_STORED_ACTION, 999, FRL_DIVERGED, "slot 6, step 1000: the policy's action 1 is infinite"},
        {BAD_LOG_PROB, 999, FRL_DIVERGED, "slot 6, step 1000: the policy's log-probability"},
    };
    for (size_t i = 0; i < FRL_COUNT(CASES); i++) {
        plan.kind = CASES[i].kind;
        plan.after = CASES[i].after;
        plan.steps_done = 0;
        lease l = open_lease(&PROBE, 5, 3);
        run(&l, (frl_order){.steps = 900});
        FRL_ASSERT_FAILS(try_order(&l, (frl_order){.first_step = 900, .steps = 200}), l.error, CASES[i].code,
                         CASES[i].text);
        frl_collector_destroy(l.collector);
    }
    plan.kind = SOUND;
}
END_TEST

START_TEST(sizes_out_of_range_are_refused) {
    frl_error error;
    frl_collector_config config = {.env = &PROBE, .first_slot = FRL_MAX_SLOTS, .slots = 1, .max_steps = 1};
    FRL_ASSERT_FAILS(frl_collector_create(&config, &error), error, FRL_BAD_INPUT, "a lease of 1 slots");
    config = (frl_collector_config){.env = &PROBE, .slots = 2, .max_steps = FRL_MAX_BATCH_ROWS};
    FRL_ASSERT_FAILS(frl_collector_create(&config, &error), error, FRL_BAD_INPUT, "rows");

    lease l = open_lease(&PROBE, 0, 1);
    FRL_ASSERT_FAILS(try_order(&l, (frl_order){.steps = 0}), l.error, FRL_BAD_INPUT, "0 steps");
    FRL_ASSERT_FAILS(try_order(&l, (frl_order){.steps = MAX_STEPS + 1}), l.error, FRL_BAD_INPUT, "the range");
    FRL_ASSERT_FAILS(try_order(&l, (frl_order){.first_step = -1, .steps = 1}), l.error, FRL_BAD_INPUT,
                     "first step");
    frl_collector_destroy(l.collector);
}
END_TEST

static void *collect_until_stopped(void *argument) {
    while (try_order(argument, (frl_order){.steps = MAX_STEPS}))
        sched_yield();
    return NULL;
}

START_TEST(another_thread_follows_and_stops_it) {
    frl_env_control control = {0};
    lease l = open_with((frl_collector_config){.env = &PROBE, .slots = 3, .control = &control});
    plan.steps_done = 0;
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, collect_until_stopped, &l), 0);
    while (atomic_load(&control.steps) < 100)
        sched_yield();
    atomic_store(&control.stop, true);
    pthread_join(thread, NULL);

    ck_assert_int_eq(l.error.code, FRL_CANCELLED);
    ck_assert_int_eq(atomic_load(&control.steps), 3 * (int64_t)plan.steps_done);
    frl_collector_destroy(l.collector);
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("collector", nothing_crosses_a_reset,
                     only_a_recurrent_policy_sends_the_state_that_each_step_began_from,
                     random_steps_come_first_and_have_no_log_probability,
                     a_slot_does_not_depend_on_its_lease_or_on_chunk_length, priming_leaves_no_trace,
                     no_two_streams_are_equal, saved_slots_continue_bit_for_bit_under_another_split,
                     the_wrong_saved_state_is_refused, bad_numbers_are_placed_and_blamed,
                     sizes_out_of_range_are_refused, another_thread_follows_and_stops_it);
}
