#include "core/replay/replay.h"

#include "core/graph/build.h"

#include <string.h>

static int row_size(const frl_replay *replay) {
    return 2 * replay->observation_size + replay->action_size + 2;
}

frl_replay_size frl_replay_size_for(int64_t buffer_size) {
    return (frl_replay_size){buffer_size, buffer_size};
}

frl_replay frl_replay_declare(frl_graph *g, const frl_spaces *spaces, const frl_settings *settings,
                              frl_replay_size size) {
    frl_replay replay = {spaces->observation_size, spaces->action.size, .steps = (int)size.steps};
    replay.table =
        frl_add_state(g, (frl_state_def){.rows = replay.steps, .cols = row_size(&replay)}, "replay");
    replay.filled = frl_add_state(g, (frl_state_def){.dtype = FRL_I32, .cols = 1}, "replay.filled");
    return replay;
}

frl_batch frl_replay_sample(frl_graph *g, const frl_replay *replay, const frl_normalizer *normalizer,
                            double gamma) {
    int width = replay->observation_size;
    frl_node rows = frl_gather(g, replay->table, frl_random_index(g, replay->filled), 0, row_size(replay));
    frl_batch batch;
    batch.obs = frl_normalize_observation(g, normalizer, frl_slice(g, rows, 0, width));
    batch.next_obs = frl_normalize_observation(g, normalizer, frl_slice(g, rows, width, width));
    batch.action = frl_slice(g, rows, 2 * width, replay->action_size);
    batch.reward = frl_normalize_reward(g, normalizer, frl_slice(g, rows, row_size(replay) - 2, 1));
    batch.discount = frl_scale(g, frl_slice(g, rows, row_size(replay) - 1, 1), gamma);
    return batch;
}

void frl_replay_allocate(frl_replay *replay, frl_arena *arena) {
    replay->row = FRL_NEW(arena, float, row_size(replay));
}

void frl_replay_add(frl_replay *replay, frl_session *session, const frl_transition *transition) {
    size_t width = replay->observation_size;
    float *row = replay->row;
    memcpy(row, transition->observation, width * sizeof *row);
    memcpy(row + width, transition->next_observation, width * sizeof *row);
    memcpy(row + 2 * width, transition->action, replay->action_size * sizeof *row);
    row[row_size(replay) - 2] = transition->reward;
    row[row_size(replay) - 1] = transition->terminated ? 0 : 1;

    int capacity = replay->steps;
    frl_upload_rows(session, replay->table, (int)(replay->added++ % capacity), 1, row);
    if (replay->added <= capacity)
        frl_upload(session, replay->filled, &(int32_t){(int32_t)replay->added});
}

void frl_replay_preload(frl_replay *replay, frl_session *session, const frl_transition *transition) {
    frl_replay_add(replay, session, transition);
}
