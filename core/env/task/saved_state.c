#include "core/env/task/simulation.h"
#include "core/env/task/task_env.h"

#include <string.h>

typedef struct {
    struct {
        void *data;
        size_t bytes;
    } parts[FRL_SOURCE_COUNT + 3];
    int count;
} state_parts;

static void add(state_parts *list, void *data, size_t count, size_t item_bytes) {
    list->parts[list->count].data = data;
    list->parts[list->count].bytes = count * item_bytes;
    list->count += count > 0;
}

// What is derived lags the state, so it cannot be computed again. Kept are the bodies' positions, and
// whatever else a step reads before its physics has run.
static state_parts list_state(const frl_robot *r) {
    const frl_simulation *sim = r->simulation;
    const frl_task_program *programs = sim->task->programs;
    frl_source_set read_first = programs[FRL_REMEMBER].reads | programs[FRL_CONTROL].reads;
    frl_source_set kept = FRL_ONLY(FRL_SOURCE_XPOS) | FRL_ONLY(FRL_SOURCE_XIPOS) |
                          (read_first & frl_sources_with(FRL_DERIVED)) | sim->randomized;

    state_parts list = {0};
    add(&list, sim->scratch_state, mj_stateSize(r->model, mjSTATE_INTEGRATION), sizeof(mjtNum));
    for (int source = 0; source < FRL_SOURCE_COUNT; source++)
        if (kept & FRL_ONLY(source))
            add(&list, r->machine.arrays[source], frl_source_length(r->model, source), sizeof(double));
    add(&list, r->memory, sim->task->memory_size, sizeof(double));
    add(&list, r->observation, sim->task->spaces.observation_size, sizeof(float));
    return list;
}

size_t frl_robot_state_bytes(const frl_robot *robot) {
    state_parts list = list_state(robot);
    size_t bytes = 0;
    for (int i = 0; i < list.count; i++)
        bytes += list.parts[i].bytes;
    return bytes;
}

void frl_task_env_save(const frl_env *env, int slot, void *state) {
    const frl_simulation *sim = env->data;
    const frl_robot *r = &sim->robots[slot];
    state_parts list = list_state(r);
    mj_getState(r->model, r->data, sim->scratch_state, mjSTATE_INTEGRATION);
    char *at = state;
    for (int i = 0; i < list.count; at += list.parts[i++].bytes)
        memcpy(at, list.parts[i].data, list.parts[i].bytes);
}

void frl_task_env_restore(frl_env *env, int slot, const void *state) {
    const frl_simulation *sim = env->data;
    frl_robot *r = &sim->robots[slot];
    state_parts list = list_state(r);
    mj_resetData(r->model, r->data); // forgets warnings, and a step that was abandoned
    const char *at = state;
    for (int i = 0; i < list.count; at += list.parts[i++].bytes)
        memcpy(list.parts[i].data, at, list.parts[i].bytes);
    mj_setState(r->model, r->data, sim->scratch_state, mjSTATE_INTEGRATION);
    r->model_is_stale = sim->randomized != 0; // MuJoCo may fail at that, so it waits for the guard of a step
}
