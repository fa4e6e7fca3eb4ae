// Lets Python drive the real trainer and look at its state, through ctypes (trainer_probe.py).
#include "backends/backends.h"
#include "core/graph/draws.h"
#include "core/job/job_file.h"
#include "core/job/trainer_internal.h"
#include "core/policy/agent.h"
#include "core/policy/json.h"

#include <stdlib.h>
#include <string.h>

frl_trainer *probe_create(const char *job, const char *spaces_json, bool (*before_update)(void *),
                          frl_error *error);
int probe_updates(const frl_trainer *trainer);
bool probe_is_valuing(const frl_trainer *trainer);
bool probe_shape(frl_trainer *trainer, const char *name, int shape[3]);
void probe_read(frl_trainer *trainer, const char *name, bool gradient, float *data);
void probe_write(frl_trainer *trainer, const char *name, const float *data);
void probe_act(frl_trainer *trainer, int rows, const float *observations, const uint64_t *keys, float *best,
               float *drawn, float *log_probs);
size_t probe_policy_file(const frl_trainer *trainer, void *bytes);
void probe_normals(const uint64_t *keys, int rows, int cols, float *noise);
void probe_indices(frl_trainer *trainer, int run, int first_row, int rows, int filled, int32_t *indices);
void probe_dropout(frl_trainer *trainer, int run, int which, const int shape[3], double rate, float *kept);
void probe_noise(frl_trainer *trainer, int run, int which, int rows, int cols, bool uniform, float *noise);

// The spaces are written as in a policy file.
frl_trainer *probe_create(const char *job, const char *spaces_json, bool (*before_update)(void *),
                          frl_error *error) {
    static frl_core_budget budget = {.cores = 2};
    frl_spaces spaces;
    json_t *json = json_loads(spaces_json, 0, NULL);
    bool have_spaces = frl_spaces_from_json(&spaces, json, error);
    json_decref(json);
    frl_settings settings;
    if (!have_spaces || !frl_job_parse("job", job, strlen(job), &settings, error))
        return NULL;
    frl_dataset *dataset = NULL;
    if (settings.dataset.source[0]) {
        if (!(dataset = frl_dataset_open(settings.dataset.source, error)))
            return NULL;
        settings.dataset.summary = *frl_dataset_summarize(dataset);
    }
    frl_trainer *trainer =
        frl_trainer_create(&settings, &spaces, frl_backend_for_device(settings.device), &budget,
                           (frl_trainer_hooks){.cancelled = before_update, .dataset = dataset}, error);
    frl_dataset_close(dataset);
    return trainer;
}

static frl_state find(const frl_trainer *trainer, const char *name) {
    return frl_find_state(trainer->learner.graph, name);
}

int probe_updates(const frl_trainer *trainer) {
    return (int)frl_trainer_progress(trainer).updates;
}

// The trainer asks whether it is cancelled then too, and not only before an update.
bool probe_is_valuing(const frl_trainer *trainer) {
    return trainer->learner.rollout.added > 0;
}

bool probe_shape(frl_trainer *trainer, const char *name, int shape[3]) {
    const frl_state_def *def = &trainer->learner.graph->states[find(trainer, name).id];
    memcpy(shape, (int[]){def->members, def->rows, def->cols}, 3 * sizeof *shape);
    return def->cols > 0;
}

void probe_read(frl_trainer *trainer, const char *name, bool gradient, float *data) {
    if (gradient)
        trainer->session->backend->read_gradient(trainer->session, find(trainer, name), data);
    else
        frl_download(trainer->session, find(trainer, name), data);
}

void probe_write(frl_trainer *trainer, const char *name, const float *data) {
    frl_upload(trainer->session, find(trainer, name), data);
}

void probe_act(frl_trainer *trainer, int rows, const float *observations, const uint64_t *keys, float *best,
               float *drawn, float *log_probs) {
    frl_agent *agent =
        frl_agent_create(frl_trainer_policy(trainer), trainer->session->backend, &(frl_error){0});
    if (!agent)
        abort();
    frl_agent_act(agent, rows, observations, best);
    frl_agent_explore(agent, rows, observations, keys, (frl_exploration){NULL, drawn, log_probs});
    frl_agent_destroy(agent);
}

// With no bytes, only its size.
size_t probe_policy_file(const frl_trainer *trainer, void *bytes) {
    frl_buffer file = {0};
    if (!frl_policy_encode(frl_trainer_policy(trainer), &file, &(frl_error){0}))
        abort();
    size_t size = file.size;
    if (bytes)
        memcpy(bytes, file.data, size);
    frl_buffer_free(&file);
    return size;
}

void probe_normals(const uint64_t *keys, int rows, int cols, float *noise) {
    for (int row = 0; row < rows; row++)
        for (int col = 0; col < cols; col++)
            *noise++ = (float)frl_draw_normal(keys[row], col);
}

// The key, in one update, of the n-th op of a kind, counted through all the update's parts.
static uint64_t key_of(const frl_trainer *trainer, frl_op op, int n, int update) {
    const frl_learner *learner = &trainer->learner;
    const frl_graph *g = learner->graph;
    for (const frl_update *part = learner->updates; part < learner->updates + learner->update_count; part++) {
        const frl_program_def *program = &g->programs[part->program.id];
        for (int id = program->first_node; id < program->end_node; id++)
            if (g->nodes[id].op == op && n-- == 0)
                return frl_run_key(&g->nodes[id], program, update / part->every);
    }
    abort();
}

// Counted in the order added, when `filled` had been. Replay must be uniform. A recurrent policy's are
// places in the order of sequences.
void probe_indices(frl_trainer *trainer, int run, int first_row, int rows, int filled, int32_t *indices) {
    bool shuffled = trainer->learner.on_policy;
    bool recurrent = frl_policy_recurs(trainer->learner.settings.policy);
    frl_node_def shuffle = {recurrent ? FRL_OP_ROTATED_INDEX : FRL_OP_SHUFFLED_INDEX, .count = filled};
    uint64_t key = key_of(trainer, shuffled ? shuffle.op : FRL_OP_RANDOM_INDEX, 0, run);
    int oldest = shuffled ? 0 : (int)FRL_MAX(0, filled - trainer->learner.replay.size.steps);
    for (int row = 0; row < rows; row++)
        indices[row] = (int32_t)(shuffled ? frl_draw_permuted(&shuffle, key, first_row + row)
                                          : oldest + frl_below(frl_derive(key, row), filled - oldest));
}

void probe_noise(frl_trainer *trainer, int run, int which, int rows, int cols, bool uniform, float *noise) {
    uint64_t key = key_of(trainer, FRL_OP_RANDOM_KEYS, which, run);
    for (int row = 0; row < rows; row++)
        for (int col = 0; col < cols; col++)
            *noise++ = (float)(uniform ? frl_draw_uniform : frl_draw_normal)(frl_derive(key, row), col);
}

void probe_dropout(frl_trainer *trainer, int run, int which, const int shape[3], double rate, float *kept) {
    uint64_t key = key_of(trainer, FRL_OP_RANDOM_KEYS, which, run);
    for (int member = 0; member < shape[0]; member++)
        for (int row = 0; row < shape[1]; row++)
            for (int col = 0; col < shape[2]; col++)
                *kept++ = frl_draw_dropped(frl_derive(key, row), member * shape[2] + col, rate) ? 0 : 1;
}
