// Which rows of the graph's states a checkpoint holds. All of a state is kept unless it is named here, so a
// new one cannot be forgotten.
#include "core/job/trainer_state_internal.h"

static void add_run(frl_row_runs *rows, size_t first, int64_t count) {
    rows->runs[rows->count].first = (int)first;
    rows->runs[rows->count++].count = (int)count;
}

// These are written before they are read, in each rollout or update.
static bool is_scratch(const frl_learner *learner, int id) {
    const frl_rollout *r = &learner->rollout;
    const frl_ring *ring = &learner->replay.sampler.ring;
    const frl_state scratch[] = {
        r->observations, r->values,     r->records, r->rewards, r->successors,
        r->advantages,   r->decays,     r->order,   r->places,  r->ordered_advantages,
        ring->drawn,     ring->proposed};
    frl_params sequences = r->sequences.tables;
    bool found = id >= sequences.first.id && id < sequences.first.id + sequences.count;
    for (size_t i = 0; i < FRL_COUNT(scratch); i++)
        found |= scratch[i].id == id;
    for (int port = 0; port < FRL_PORTS; port++)
        found |= learner->ports[port].id == id;
    return found;
}

frl_row_ring frl_ring_with_table(const frl_replay *replay, int id) {
    frl_row_ring rings[FRL_MAX_REPLAY_RINGS];
    for (int i = 0, count = frl_replay_rings(replay, rings); i < count; i++)
        if (rings[i].table.id == id)
            return rings[i];
    return (frl_row_ring){0};
}

bool frl_is_replay_table(const frl_replay *replay, int id) {
    bool found = id == replay->observations.id || id == replay->values.id || id == replay->links.id;
    for (int i = 0; i < replay->image_count; i++)
        found |= id == replay->images[i].ring.table.id || id == replay->images[i].names.id;
    return found;
}

// The lines of each level that lie over filled rows, and the last.
static void add_tree_runs(frl_row_runs *rows, const frl_replay *replay) {
    frl_tree_layout layout = frl_tree_layout_for(replay->sampler.ring.capacity);
    int64_t lines = frl_filled_rows(replay);
    for (int level = 0; level <= layout.top; level++) {
        lines = FRL_CEIL_DIV(lines, FRL_TREE_FAN);
        add_run(rows, layout.sums[level] / FRL_TREE_FAN, lines);
        if (level > 0)
            add_run(rows, layout.mins[level] / FRL_TREE_FAN, lines);
    }
    add_run(rows, layout.largest / FRL_TREE_FAN, 1);
}

// Oldest first, which is the order in which training will overwrite them.
static void add_ring_runs(frl_row_runs *rows, frl_row_ring ring) {
    int64_t next_row = ring.passed % ring.rows;
    if (ring.passed >= ring.rows)
        add_run(rows, next_row, ring.rows - next_row);
    add_run(rows, 0, next_row);
}

frl_row_runs frl_rows_to_keep(const frl_learner *learner, int id) {
    const frl_replay *replay = &learner->replay;
    const frl_state_def *def = &learner->graph->states[id];
    frl_row_runs rows = {0};
    // An offline job's replay is its dataset, which every start loads.
    if (is_scratch(learner, id) || (learner->offline && frl_is_replay_table(replay, id)))
        return rows;
    frl_row_ring ring = frl_ring_with_table(replay, id);
    if (ring.rows)
        add_ring_runs(&rows, ring);
    else if (frl_is_replay_table(replay, id))
        add_run(&rows, 0, frl_filled_rows(replay));
    else if (id == replay->sampler.ring.tree.id)
        add_tree_runs(&rows, replay);
    else
        add_run(&rows, 0, (int64_t)def->members * def->rows);
    return rows;
}
