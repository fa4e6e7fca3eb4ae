#include "core/graph/graph.h"

#include "core/base/rng.h"
#include "core/graph/shapes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

frl_graph *frl_graph_create(uint64_t seed, frl_error *error) {
    frl_graph *g = calloc(1, sizeof *g);
    if (g) {
        // Sized for the limits, so that pointers to entries stay valid. Untouched pages cost nothing.
        g->nodes = calloc(FRL_MAX_GRAPH_NODES, sizeof *g->nodes);
        g->states = calloc(FRL_MAX_GRAPH_STATES, sizeof *g->states);
        g->node_count = g->state_count = g->program_count = 1;
        g->seed = seed;
    }
    if (g && g->nodes && g->states)
        return g;
    frl_graph_destroy(g);
    frl_error_set(error, FRL_NO_MEMORY, "out of memory for a graph");
    return NULL;
}

void frl_graph_destroy(frl_graph *g) {
    if (!g)
        return;
    free(g->nodes);
    free(g->states);
    free(g);
}

bool frl_graph_ok(const frl_graph *g, frl_error *error) {
    if (g->error.code != FRL_OK)
        *error = g->error;
    return g->error.code == FRL_OK;
}

void frl_graph_fail(frl_graph *g, const char *format, ...) {
    if (g->error.code != FRL_OK)
        return;
    va_list arguments;
    va_start(arguments, format);
    g->error.code = FRL_BAD_INPUT;
    vsnprintf(g->error.message, sizeof g->error.message, format, arguments);
    va_end(arguments);
}

static bool state_fits(const frl_state_def *def) {
    return def->members >= 1 && def->members <= FRL_MAX_CRITICS && def->rows >= 1 &&
           def->rows <= INT32_MAX / def->members && def->cols >= 1 && def->cols <= FRL_MAX_GRAPH_COLS &&
           (!def->weights || def->dtype == FRL_F32);
}

frl_state frl_add_state(frl_graph *g, frl_state_def def, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(def.name, sizeof def.name, format, arguments);
    va_end(arguments);
    def.members = def.members ? def.members : 1;
    def.rows = def.rows ? def.rows : 1;
    def.trained = false;

    if (length <= 0 || (size_t)length >= sizeof def.name || frl_find_state(g, def.name).id)
        frl_graph_fail(g, "the state name \"%s\" is empty, too long or taken", def.name);
    if (!state_fits(&def))
        frl_graph_fail(g, "state \"%s\" cannot be %d x %d x %d", def.name, def.members, def.rows, def.cols);
    if (g->state_count == FRL_MAX_GRAPH_STATES)
        frl_graph_fail(g, "a graph holds at most %d states", FRL_MAX_GRAPH_STATES - 1);
    if (g->error.code != FRL_OK)
        return (frl_state){0};
    g->states[g->state_count] = def;
    return (frl_state){g->state_count++};
}

frl_params frl_mirror(frl_graph *g, frl_params params, const char *prefix, bool copy) {
    frl_params mirror = {{g->state_count}, params.count};
    for (int i = 0; i < params.count; i++) {
        frl_state source = frl_state_after(params.first, i);
        frl_state_def def = g->states[source.id];
        def.fill = copy ? (frl_fill){FRL_FILL_COPY, .source = source} : (frl_fill){0};
        frl_add_state(g, def, "%s.%s", prefix, g->states[source.id].name);
    }
    return g->error.code == FRL_OK ? mirror : (frl_params){0};
}

frl_program frl_begin(frl_graph *g, const char *name, int max_rows) {
    if (strlen(name) >= FRL_MAX_STATE_NAME_BYTES || frl_find_program(g, name).id)
        frl_graph_fail(g, "the program name \"%s\" is too long or taken", name);
    if (max_rows < 1 || max_rows > FRL_MAX_BATCH_ROWS)
        frl_graph_fail(g, "program \"%s\" cannot have %d rows", name, max_rows);
    if (g->program_count == FRL_MAX_GRAPH_PROGRAMS)
        frl_graph_fail(g, "a graph holds at most %d programs", FRL_MAX_GRAPH_PROGRAMS - 1);
    if (g->error.code != FRL_OK)
        return (frl_program){0};
    frl_program_def *program = &g->programs[g->program_count];
    *program =
        (frl_program_def){.max_rows = max_rows, .first_node = g->node_count, .end_node = g->node_count};
    snprintf(program->name, sizeof program->name, "%s", name);
    return (frl_program){g->program_count++};
}

// Each op that draws by itself gets its own stream, and its position in it is the program's run count.
static void give_stream(frl_graph *g, frl_program_def *program, frl_node_def *def) {
    def->key = frl_rng_for(g->seed, FRL_STREAM_LEARNER, (uint64_t)g->random_streams++).key;
    if (!program->runs.id)
        program->runs =
            frl_add_state(g, (frl_state_def){.dtype = FRL_I64, .cols = 1}, "%s.runs", program->name);
}

frl_node frl_emit(frl_graph *g, frl_node_def def) {
    frl_program_def *program = &g->programs[g->program_count - 1];
    if (g->program_count == 1)
        frl_graph_fail(g, "a node needs a program");
    if (g->node_count == FRL_MAX_GRAPH_NODES)
        frl_graph_fail(g, "a graph holds at most %d nodes", FRL_MAX_GRAPH_NODES - 1);
    if (g->error.code != FRL_OK)
        return (frl_node){0};

    const char *mistake = frl_infer_shape(g, program, &def);
    if (mistake) {
        frl_graph_fail(g, "program \"%s\", node %d (%s): %s", program->name,
                       g->node_count - program->first_node + 1, frl_op_describe(def.op)->name, mistake);
        return (frl_node){0};
    }
    if (def.op == FRL_OP_RANDOM_KEYS || def.op == FRL_OP_RANDOM_INDEX || def.op == FRL_OP_SHUFFLED_INDEX ||
        def.op == FRL_OP_ROTATED_INDEX || def.op == FRL_OP_DRAW_MEMBERS || def.op == FRL_OP_DEAL ||
        def.op == FRL_OP_TREE_DRAW)
        give_stream(g, program, &def);
    if (frl_op_is(def.op, FRL_WRITES_GRADIENT))
        for (int i = 0; i < frl_op_describe(def.op)->states; i++)
            g->states[def.states[i].id].trained = true;
    g->nodes[g->node_count] = def;
    program->end_node = g->node_count + 1;
    return (frl_node){g->node_count++};
}

static frl_state copy_state(frl_graph *g, const frl_state_def *source) {
    frl_state state = frl_find_state(g, source->name);
    frl_state_def def = *source;
    def.fill = (frl_fill){0};
    return state.id ? state : frl_add_state(g, def, "%s", source->name);
}

frl_program frl_copy_program(frl_graph *g, const frl_graph *source, frl_program program) {
    const frl_program_def *original = &source->programs[program.id];
    frl_program copy = frl_begin(g, original->name, original->max_rows);
    int shift = g->node_count - original->first_node;
    for (int id = original->first_node; id < original->end_node; id++) {
        frl_node_def def = source->nodes[id];
        for (int i = 0; i < FRL_OP_INPUTS && def.inputs[i].id; i++)
            def.inputs[i].id += shift;
        for (int i = 0; i < FRL_OP_STATES && def.states[i].id; i++)
            def.states[i] = copy_state(g, &source->states[def.states[i].id]);
        frl_emit(g, def);
    }
    return copy;
}

frl_state frl_find_state(const frl_graph *g, const char *name) {
    for (int id = 1; id < g->state_count; id++)
        if (strcmp(g->states[id].name, name) == 0)
            return (frl_state){id};
    return (frl_state){0};
}

frl_program frl_find_program(const frl_graph *g, const char *name) {
    for (int id = 1; id < g->program_count; id++)
        if (strcmp(g->programs[id].name, name) == 0)
            return (frl_program){id};
    return (frl_program){0};
}
