#include "tests/unit/replay_rig.h"

#include "backends/backends.h"
#include "core/graph/build.h"
#include "core/job/job_file.h"
#include "core/nn/fill.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void build(rig *r, int episodes) {
    frl_graph *g = r->graph;
    int rows = r->settings.batch_size;
    frl_spaces spaces = {2, .action = {FRL_ACTION_BOX, .size = 2}};
    frl_replay_size size = frl_replay_size_for(r->settings.buffer_size, spaces.observation_size);
    size.episodes = episodes ? episodes : size.episodes;
    r->normalizer = frl_normalizer_declare(g, &r->settings, &spaces);
    r->replay = frl_replay_declare(g, &spaces, &r->settings, size);
    r->remaining = frl_add_state(g, (frl_state_def){.cols = 1, .fill.scale = 1}, "remaining");
    r->rows =
        frl_add_state(g, (frl_state_def){.rows = rows, .cols = sizeof(rig_row) / sizeof(float)}, "rows");
    r->errors = frl_add_state(g, (frl_state_def){.rows = rows, .cols = RIG_ERRORS}, "errors");

    r->sample = frl_begin(g, "sample", rows);
    frl_batch b = frl_replay_sample(g, &r->replay, &r->normalizer, r->remaining);
    frl_node parts[] = {b.action, b.next_obs.for_critic, b.reward, b.discount,
                        b.weight.id ? b.weight : frl_constant(g, 1)};
    frl_node row = b.obs.for_critic;
    for (size_t i = 0; i < FRL_COUNT(parts); i++)
        row = frl_concat(g, row, parts[i]);
    frl_scatter(g, r->rows, row);

    r->prioritize = frl_begin(g, "prioritize", rows);
    frl_node is_second = frl_one_hot(g, frl_constant(g, 1), FRL_MEMBERS, 2);
    frl_node second = frl_gather(g, r->errors, (frl_node){0}, 2, 2);
    frl_node errors = frl_select(g, is_second, second, frl_gather(g, r->errors, (frl_node){0}, 0, 2));
    frl_sampler_prioritize(g, &r->replay.sampler, errors);
}

rig *rig_open(const char *settings, int episodes, const char *directory, frl_error *error) {
    char job[1024];
    snprintf(job, sizeof job, "algo: sac\nenv: rig\n%s", settings);
    rig *r = calloc(1, sizeof *r);
    if (frl_job_parse("job", job, strlen(job), &r->settings, error) &&
        (r->graph = frl_graph_create(r->settings.seed, error))) {
        build(r, episodes);
        frl_replay_allocate(&r->replay, &r->arena);
        frl_session_options options = {r->settings.threads, .training = true, .scratch_directory = directory};
        r->session = frl_open(frl_backend_for_device(r->settings.device), r->graph, options, error);
        if (r->session && frl_fill_states(r->session, (frl_canceller){0}, error))
            return r;
    }
    rig_close(r);
    return NULL;
}

void rig_close(rig *r) {
    frl_close(r->session);
    frl_graph_destroy(r->graph);
    frl_arena_free(&r->arena);
    free(r);
}

void rig_add(rig *r, const frl_transition *transition) {
    frl_replay_add(&r->replay, r->session, transition);
}

void rig_sample(rig *r, rig_row *rows) {
    frl_run(r->session, r->sample, 0, r->settings.batch_size);
    frl_download(r->session, r->rows, rows);
}

void rig_prioritize(rig *r, const float *errors) {
    frl_upload(r->session, r->errors, errors);
    frl_run(r->session, r->prioritize, 0, r->settings.batch_size);
}

void rig_write(rig *r, const char *state, const void *data) {
    frl_upload(r->session, frl_find_state(r->graph, state), data);
}

void rig_read_tree(rig *r, float *tree) {
    frl_download(r->session, r->replay.sampler.ring.tree, tree);
}
