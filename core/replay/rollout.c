#include "core/replay/rollout.h"

#include <assert.h>
#include <string.h>

enum { LOG_PROB, REWARD, BOOTSTRAPS, GOES_ON, FIELDS }; // a record's columns after the action

// Values are computed this many rows at a time, so that the activations stay in cache.
enum { VALUE_ROWS = 256 };

static int record_size(const frl_rollout *rollout) {
    return rollout->action_size + FIELDS;
}

static frl_state add_table(frl_graph *g, const char *name, frl_dtype dtype, int rows, int cols) {
    return frl_add_state(g, (frl_state_def){.dtype = dtype, .rows = rows, .cols = cols}, "rollout.%s", name);
}

frl_rollout frl_rollout_declare(frl_graph *g, const frl_spaces *spaces, int slots, int steps) {
    frl_rollout r = {spaces->observation_size, spaces->action.size, slots, .size = slots * steps};
    r.observations = add_table(g, "observations", FRL_F32, 2 * r.size, r.observation_size);
    r.values = add_table(g, "values", FRL_F32, 2 * r.size, 1);
    r.records = add_table(g, "records", FRL_F32, r.size, record_size(&r));
    r.successors = add_table(g, "successors", FRL_I32, r.size, 1);
    r.advantages = add_table(g, "advantages", FRL_F32, r.size, 1);
    r.decays = add_table(g, "decays", FRL_F32, r.size, 1);
    return r;
}

static frl_node own_field(frl_graph *g, const frl_rollout *rollout, int field) {
    return frl_gather(g, rollout->records, (frl_node){0}, rollout->action_size + field, 1);
}

static frl_node variance(frl_graph *g, frl_node x) {
    return frl_mse(g, x, frl_mean(g, x));
}

frl_node frl_rollout_estimate(frl_graph *g, frl_rollout *rollout, frl_mlp critic,
                              const frl_normalizer *normalizer, double gamma, double lambda) {
    rollout->value_program = frl_begin(g, "values", VALUE_ROWS);
    frl_node obs = frl_normalize_observation(g, normalizer, frl_rows(g, rollout->observations));
    frl_scatter(g, rollout->values, frl_apply(g, critic, obs));

    // A_t = delta_t + gamma lambda A_{t+1} within an episode, where delta_t = r_t + gamma V_{t+1} - V_t.
    rollout->advantage_program = frl_begin(g, "advantages", rollout->size);
    frl_node value = frl_rows(g, rollout->values);
    frl_node next_value = frl_gather(g, rollout->values, frl_rows(g, rollout->successors), 0, 1);
    frl_node future = frl_scale(g, frl_mul(g, own_field(g, rollout, BOOTSTRAPS), next_value), gamma);
    frl_node reward = frl_normalize_reward(g, normalizer, own_field(g, rollout, REWARD));
    frl_scatter(g, rollout->advantages, frl_sub(g, frl_add(g, reward, future), value));
    frl_scatter(g, rollout->decays, frl_scale(g, own_field(g, rollout, GOES_ON), gamma * lambda));
    frl_scan_back(g, rollout->advantages, rollout->decays, rollout->slots);

    frl_node advantage = frl_rows(g, rollout->advantages);
    frl_node spread = frl_shift(g, variance(g, frl_add(g, advantage, value)), 1e-8);
    return frl_shift(g, frl_neg(g, frl_div(g, variance(g, advantage), spread)), 1);
}

frl_minibatch frl_rollout_sample(frl_graph *g, const frl_rollout *rollout, const frl_normalizer *normalizer) {
    frl_node index = frl_shuffled_index(g, rollout->size);
    frl_node obs = frl_gather(g, rollout->observations, index, 0, rollout->observation_size);
    frl_node record = frl_gather(g, rollout->records, index, 0, rollout->action_size + 1);
    frl_minibatch batch;
    batch.obs = frl_normalize_observation(g, normalizer, obs);
    batch.action = frl_slice(g, record, 0, rollout->action_size);
    batch.log_prob = frl_slice(g, record, rollout->action_size + LOG_PROB, 1);
    batch.advantage = frl_gather(g, rollout->advantages, index, 0, 1);
    batch.target_value = frl_add(g, batch.advantage, frl_gather(g, rollout->values, index, 0, 1));
    return batch;
}

void frl_rollout_allocate(frl_rollout *rollout, frl_arena *arena) {
    size_t size = rollout->size;
    rollout->host_observations = FRL_NEW(arena, float, 2 * size * rollout->observation_size);
    rollout->host_records = FRL_NEW(arena, float, size *record_size(rollout));
    rollout->host_successors = FRL_NEW(arena, int32_t, size);
}

static float *fields_of(const frl_rollout *rollout, int row) {
    return rollout->host_records + (size_t)row * record_size(rollout) + rollout->action_size;
}

static void put_observation(frl_rollout *rollout, int row, const float *observation) {
    size_t width = rollout->observation_size;
    memcpy(rollout->host_observations + row * width, observation, width * sizeof *observation);
}

void frl_rollout_add(frl_rollout *rollout, const frl_transition *transition) {
    assert(rollout->added < rollout->size);
    int row = rollout->added++;
    float *fields = fields_of(rollout, row);
    put_observation(rollout, row, transition->observation);
    memcpy(fields - rollout->action_size, transition->action, rollout->action_size * sizeof *fields);
    fields[LOG_PROB] = transition->log_prob;
    fields[REWARD] = transition->reward;
    fields[BOOTSTRAPS] = transition->terminated ? 0 : 1;
    fields[GOES_ON] = transition->ended ? 0 : 1;

    int successor = row + rollout->slots;
    if (transition->terminated) {
        successor = row; // any row will do
    } else if (transition->ended || transition->ends_chunk) {
        successor = rollout->size + rollout->spare_rows++;
        put_observation(rollout, successor, transition->next_observation);
    }
    rollout->host_successors[row] = successor;
}

void frl_rollout_truncate(frl_rollout *rollout, int slot) {
    if (rollout->added > 0)
        fields_of(rollout, rollout->added - rollout->slots + slot)[GOES_ON] = 0;
}

void frl_rollout_finish(frl_rollout *rollout, frl_session *session) {
    assert(rollout->added == rollout->size);
    int rows = rollout->size + rollout->spare_rows;
    frl_upload_rows(session, rollout->observations, 0, rows, rollout->host_observations);
    frl_upload(session, rollout->records, rollout->host_records);
    frl_upload(session, rollout->successors, rollout->host_successors);
    for (int first = 0; first < rows; first += VALUE_ROWS)
        frl_run(session, rollout->value_program, first, FRL_MIN(VALUE_ROWS, rows - first));
    frl_run(session, rollout->advantage_program, 0, rollout->size);
    rollout->added = rollout->spare_rows = 0;
}
