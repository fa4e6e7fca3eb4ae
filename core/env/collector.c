#include "core/env/collector.h"

#include "core/base/arena.h"
#include "core/env/stepper.h"

#include <string.h>

enum { ENV_STREAM, EXPLORATION_STREAM, RANDOM_STREAM, PRIMING_STREAM, STREAMS };

static const frl_stream PURPOSES[STREAMS] = {
    [ENV_STREAM] = FRL_STREAM_ENV,
    [EXPLORATION_STREAM] = FRL_STREAM_EXPLORATION,
    [RANDOM_STREAM] = FRL_STREAM_RANDOM_ACTIONS,
    [PRIMING_STREAM] = FRL_STREAM_PRIMING,
};

struct frl_collector {
    frl_stepper stepper;
    int slots, max_steps;
    size_t observation_size, action_size, memory_size;
    size_t state_size; // the memory's, if the policy is recurrent: its learner needs to know what it was
    frl_key_holding holding;
    int saved_metrics; // those that the env named as it opened

    // What carries over from one chunk to the next, beside the env and the stepper's episode lengths.
    frl_rng *streams[STREAMS]; // [slots] each
    float *latest;             // [slots][observation_size]
    float *memory;             // [slots][memory_size], the policy's
    bool mid_episode;

    // One step's scratch.
    uint64_t *keys, *held_keys;
    float *env_actions;

    // The chunk.
    float *observations, *actions, *log_probs, *rewards, *final_observations, *states;
    uint8_t *flags;
    int ends;

    frl_arena arena; // holds all of the above, and the collector itself
};

// Creating

static void allocate_arrays(frl_collector *c) {
    size_t rows = (size_t)c->max_steps * c->slots;
    for (int stream = 0; stream < STREAMS; stream++)
        c->streams[stream] = FRL_NEW(&c->arena, frl_rng, c->slots);
    c->stepper.episode_steps = FRL_NEW(&c->arena, int64_t, c->slots);
    c->latest = FRL_NEW(&c->arena, float, c->slots * c->observation_size);
    c->memory = FRL_NEW(&c->arena, float, c->slots * c->memory_size);
    c->keys = FRL_NEW(&c->arena, uint64_t, c->slots);
    c->held_keys = FRL_NEW(&c->arena, uint64_t, c->slots);
    c->env_actions = FRL_NEW(&c->arena, float, c->slots * c->action_size);
    c->observations = FRL_NEW(&c->arena, float, (rows + c->slots) * c->observation_size);
    c->actions = FRL_NEW(&c->arena, float, rows * c->action_size);
    c->log_probs = FRL_NEW(&c->arena, float, rows);
    c->rewards = FRL_NEW(&c->arena, float, rows);
    c->states = FRL_NEW(&c->arena, float, rows * c->state_size);
    c->flags = FRL_NEW(&c->arena, uint8_t, rows);
    c->final_observations = FRL_NEW(&c->arena, float, rows * c->observation_size); // touched only as needed
}

// Each incarnation takes the streams of a range of slot numbers that no other uses.
static void seed_streams(frl_collector *c, const frl_collector_config *config) {
    uint64_t first = config->incarnation * FRL_MAX_SLOTS + config->first_slot;
    for (int stream = 0; stream < STREAMS; stream++)
        for (int slot = 0; slot < c->slots; slot++)
            c->streams[stream][slot] = frl_rng_for(config->seed, PURPOSES[stream], first + slot);
}

static bool check_config(const frl_collector_config *config, frl_error *error) {
    if (config->first_slot < 0 || config->slots < 1 || config->slots > FRL_MAX_SLOTS - config->first_slot)
        return frl_fail(error, FRL_BAD_INPUT,
                        "a lease of %d slots from slot %d is outside the %d that a job may have",
                        config->slots, config->first_slot, FRL_MAX_SLOTS);
    if (config->max_steps < 1 || config->max_steps > FRL_MAX_BATCH_ROWS / config->slots)
        return frl_fail(error, FRL_BAD_INPUT, "a chunk of %d steps of %d slots must have 1 to %d rows",
                        config->max_steps, config->slots, FRL_MAX_BATCH_ROWS);
    return true;
}

frl_collector *frl_collector_create(const frl_collector_config *config, frl_error *error) {
    frl_env *env = check_config(config, error) ? frl_env_create(config->env, config->slots, error) : NULL;
    if (!env)
        return NULL;

    frl_collector draft = {
        .stepper = {.env = env, .control = config->control, .unit = "slot", .first = config->first_slot},
        .slots = config->slots,
        .max_steps = config->max_steps,
        .observation_size = env->spaces.observation_size,
        .action_size = env->spaces.action.size,
        .memory_size = config->needs.memory_size,
        .state_size = config->needs.recurrent ? config->needs.memory_size : 0,
        .holding = config->needs.holding,
        .saved_metrics = frl_env_metrics_count(env->metrics),
    };
    allocate_arrays(&draft);
    frl_collector *c = FRL_NEW(&draft.arena, frl_collector, 1);
    if (draft.arena.failed) {
        frl_error_set(error, FRL_NO_MEMORY,
                      "out of memory for chunks of %d steps of %d slots; lower chunk_steps",
                      config->max_steps, config->slots);
        frl_arena_free(&draft.arena);
        frl_env_destroy(env);
        return NULL;
    }
    *c = draft;
    seed_streams(c, config);
    return c;
}

void frl_collector_destroy(frl_collector *collector) {
    if (!collector)
        return;
    frl_env_destroy(collector->stepper.env);
    frl_arena arena = collector->arena;
    frl_arena_free(&arena);
}

const frl_spaces *frl_collector_spaces(const frl_collector *collector) {
    return &collector->stepper.env->spaces;
}

// Collecting

// A priming round draws everything from a stream of its own, so that it shifts no other.
static frl_rng *streams_for(const frl_collector *c, const frl_order *order, int stream) {
    return c->streams[order->priming ? PRIMING_STREAM : stream];
}

static bool start_episode(frl_collector *c, int slot, frl_rng *rngs, float *observation, frl_error *error) {
    memset(c->memory + slot * c->memory_size, 0, c->memory_size * sizeof(float));
    return frl_stepper_reset(&c->stepper, slot, &rngs[slot], observation, error);
}

static bool start_episodes(frl_collector *c, frl_rng *rngs, frl_error *error) {
    for (int slot = 0; slot < c->slots; slot++)
        if (!start_episode(c, slot, rngs, c->latest + slot * c->observation_size, error))
            return false;
    return true;
}

// A held key is a function of the slot's stream and of the step at which the hold began, so it needs no
// state. Fresh keys are the stream's draws from its start, and held ones are from before its start.
static void derive_held_keys(frl_collector *c, const frl_rng *rngs, int64_t step) {
    for (int slot = 0; slot < c->slots; slot++) {
        int64_t into_period = c->holding.period ? step % c->holding.period : c->stepper.episode_steps[slot];
        uint64_t since = step - into_period % c->holding.steps;
        c->held_keys[slot] = frl_derive(rngs[slot].key, ~since);
    }
}

static bool choose_actions(frl_collector *c, frl_agent *agent, const frl_order *order, int step,
                           frl_error *error) {
    bool random = step < order->random_steps;
    frl_rng *rngs = streams_for(c, order, random ? RANDOM_STREAM : EXPLORATION_STREAM);
    for (int slot = 0; slot < c->slots; slot++)
        c->keys[slot] = frl_rng_bits(&rngs[slot]);
    if (c->holding.steps)
        derive_held_keys(c, rngs, order->first_step + step);
    frl_agent_set_context(agent, (frl_slot_context){order->first_step + step, c->held_keys, c->memory});

    size_t row = (size_t)step * c->slots;
    const float *observations = c->observations + row * c->observation_size;
    frl_exploration out = {c->env_actions, c->actions + row * c->action_size, c->log_probs + row};
    memcpy(c->states + row * c->state_size, c->memory, c->slots * c->state_size * sizeof(float));
    if (random) {
        frl_agent_explore_uniformly(agent, c->slots, observations, c->keys, out);
        memset(out.log_probs, 0, c->slots * sizeof(float));
        return true;
    }

    // Clipping, or picking among discrete actions, can turn a diverged policy's output into a valid action.
    frl_agent_explore(agent, c->slots, observations, c->keys, out);
    return frl_stepper_check_output(&c->stepper, "action", out.stored_actions, (int)c->action_size, error) &&
           frl_stepper_check_output(&c->stepper, "log-probability", out.log_probs, 1, error);
}

static bool step_slots(frl_collector *c, frl_rng *rngs, int step, frl_error *error) {
    size_t row = (size_t)step * c->slots;
    frl_env_step result = {
        .actions = c->env_actions,
        .rngs = rngs,
        .observations = c->observations + (row + c->slots) * c->observation_size,
        .rewards = c->rewards + row,
        .flags = c->flags + row,
    };
    if (!frl_stepper_step(&c->stepper, &result, error))
        return false;

    // Where an episode ended, its last observation is set aside and the next one's first takes its place.
    for (int slot = 0; slot < c->slots; slot++) {
        if (!(result.flags[slot] & FRL_STEP_ENDED))
            continue;
        float *observation = result.observations + slot * c->observation_size;
        memcpy(c->final_observations + c->ends++ * c->observation_size, observation,
               c->observation_size * sizeof(float));
        if (!start_episode(c, slot, rngs, observation, error))
            return false;
    }
    return true;
}

bool frl_collector_run(frl_collector *collector, frl_agent *agent, const frl_order *order, frl_chunk *chunk,
                       frl_error *error) {
    frl_collector *c = collector;
    if (order->steps < 1 || order->steps > c->max_steps)
        return frl_fail(error, FRL_BAD_INPUT, "an order of %d steps; the range is 1 to %d", order->steps,
                        c->max_steps);
    if (order->first_step < 0 || order->first_step > INT64_MAX - order->steps)
        return frl_fail(error, FRL_BAD_INPUT, "an order's first step is out of range");

    frl_rng *env_rngs = streams_for(c, order, ENV_STREAM);
    bool restarted = order->priming || !c->mid_episode;
    c->stepper.step = order->first_step;
    c->ends = 0;
    if (restarted && !start_episodes(c, env_rngs, error))
        return false;

    size_t row_floats = c->slots * c->observation_size;
    memcpy(c->observations, c->latest, row_floats * sizeof(float));
    for (int step = 0; step < order->steps; step++)
        if (!choose_actions(c, agent, order, step, error) || !step_slots(c, env_rngs, step, error))
            return false;
    memcpy(c->latest, c->observations + order->steps * row_floats, row_floats * sizeof(float));
    c->mid_episode = !order->priming;

    *chunk = (frl_chunk){
        .round = order->round,
        .first_slot = c->stepper.first,
        .slots = c->slots,
        .steps = order->steps,
        .ends = c->ends,
        .restarted = restarted,
        .observations = c->observations,
        .actions = c->actions,
        .log_probs = c->log_probs,
        .rewards = c->rewards,
        .flags = c->flags,
        .final_observations = c->final_observations,
        .env_totals = frl_env_metrics_take(c->stepper.env->metrics),
        .state_size = (int)c->state_size,
        .states = c->states,
    };
    return true;
}

// Saving and restoring

enum { RECORD_VERSION = 1 };

// A slot's record is this, its latest observation, the policy's memory, the env's state and its episode's
// metrics, in the machine's byte order.
typedef struct {
    uint32_t version;
    uint32_t slot;
    uint64_t env_key; // a hash of the env's id
    uint64_t mid_episode;
    int64_t episode_steps;
    frl_rng streams[STREAMS];
} record_head;

static size_t metrics_offset(const frl_collector *c) {
    return sizeof(record_head) + (c->observation_size + c->memory_size) * sizeof(float) +
           c->stepper.env->state_bytes;
}

static size_t record_bytes(const frl_collector *c) {
    return metrics_offset(c) + c->saved_metrics * sizeof(double);
}

bool frl_collector_save(const frl_collector *collector, frl_buffer *out, frl_error *error) {
    const frl_collector *c = collector;
    const frl_env *env = c->stepper.env;
    size_t observation_bytes = c->observation_size * sizeof(float);
    size_t memory_bytes = c->memory_size * sizeof(float);
    char *record = frl_buffer_extend(out, c->slots * record_bytes(c));
    if (!record)
        return frl_fail(error, FRL_NO_MEMORY, "out of memory for the state of %d slots", c->slots);

    for (int slot = 0; slot < c->slots; slot++, record += record_bytes(c)) {
        record_head head = {
            .version = RECORD_VERSION,
            .slot = c->stepper.first + slot,
            .env_key = frl_key_of_text(env->type->id),
            .mid_episode = c->mid_episode,
            .episode_steps = c->stepper.episode_steps[slot],
        };
        for (int stream = 0; stream < STREAMS; stream++)
            head.streams[stream] = c->streams[stream][slot];
        memcpy(record, &head, sizeof head);
        memcpy(record + sizeof head, c->latest + slot * c->observation_size, observation_bytes);
        memcpy(record + sizeof head + observation_bytes, c->memory + slot * c->memory_size, memory_bytes);
        if (env->state_bytes)
            env->type->save(env, slot, record + sizeof head + observation_bytes + memory_bytes);
        frl_env_metrics_save(env->metrics, slot, c->saved_metrics, record + metrics_offset(c));
    }
    return true;
}

static bool check_records(const frl_collector *c, const char *records, size_t size, frl_error *error) {
    const frl_env *env = c->stepper.env;
    if (size != c->slots * record_bytes(c))
        return frl_fail(error, FRL_BAD_INPUT, "the saved state has %zu bytes, but %d slots of %s need %zu",
                        size, c->slots, env->type->id, c->slots * record_bytes(c));

    record_head first;
    memcpy(&first, records, sizeof first);
    int64_t longest = env->type->max_episode_steps ? env->type->max_episode_steps : INT64_MAX / 2;
    for (int slot = 0; slot < c->slots; slot++) {
        record_head head;
        memcpy(&head, records + slot * record_bytes(c), sizeof head);
        if (head.version != RECORD_VERSION)
            return frl_fail(error, FRL_BAD_INPUT,
                            "the saved state is of version %u, and this build reads version %d", head.version,
                            RECORD_VERSION);
        if (head.env_key != frl_key_of_text(env->type->id) ||
            head.slot != (uint32_t)(c->stepper.first + slot))
            return frl_fail(error, FRL_BAD_INPUT, "the saved state is not that of slot %d of %s",
                            c->stepper.first + slot, env->type->id);
        if (head.mid_episode != first.mid_episode || head.episode_steps < 0 || head.episode_steps >= longest)
            return frl_fail(error, FRL_BAD_INPUT, "the saved state of slot %u is damaged", head.slot);
    }
    return true;
}

bool frl_collector_restore(frl_collector *collector, const void *records, size_t size, frl_error *error) {
    frl_collector *c = collector;
    if (!check_records(c, records, size, error))
        return false;

    frl_env *env = c->stepper.env;
    size_t observation_bytes = c->observation_size * sizeof(float);
    size_t memory_bytes = c->memory_size * sizeof(float);
    const char *record = records;
    for (int slot = 0; slot < c->slots; slot++, record += record_bytes(c)) {
        record_head head;
        memcpy(&head, record, sizeof head);
        c->mid_episode = head.mid_episode;
        c->stepper.episode_steps[slot] = head.episode_steps;
        for (int stream = 0; stream < STREAMS; stream++)
            c->streams[stream][slot] = head.streams[stream];
        memcpy(c->latest + slot * c->observation_size, record + sizeof head, observation_bytes);
        memcpy(c->memory + slot * c->memory_size, record + sizeof head + observation_bytes, memory_bytes);
        if (env->state_bytes)
            env->type->restore(env, slot, record + sizeof head + observation_bytes + memory_bytes);
        frl_env_metrics_restore(env->metrics, slot, c->saved_metrics, record + metrics_offset(c));
    }
    return true;
}
