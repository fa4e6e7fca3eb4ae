// How long, wide and large a job is.
#include "core/algo/algorithms.h"
#include "core/graph/images.h"
#include "core/graph/plan.h"
#include "core/job/round_size.h"
#include "core/job/trainer_internal.h"
#include "core/policy/internal.h"

#include <string.h>

enum {
    PRIMING_TRANSITIONS = 1024,
    LEAST_PRIMING_STEPS = 32, // of each slot, so that the statistics are not those of start states

    // A thread pays for its meetings with the others once it has this many rows, and multiplications.
    // One vector of rows is enough where a single row's convolutions take that many.
    LEAST_THREAD_ROWS = 32,
    LEAST_THREAD_WORK = 300000,

    WIDEST_LANES = 16, // of a vector, to which the cpu backend rounds rows and repeats unbatched values
};

int64_t frl_job_slot_steps(const frl_learner *learner) {
    const frl_settings *settings = &learner->settings;
    if (settings->train_freq_in_episodes)
        return settings->steps;
    int64_t period = learner->on_policy ? settings->n_steps : settings->train_freq;
    return FRL_ROUND_UP(FRL_CEIL_DIV(settings->steps, settings->n_envs), period);
}

int64_t frl_job_total_steps(const frl_learner *learner) {
    return frl_job_slot_steps(learner) * learner->settings.n_envs;
}

int64_t frl_job_planned_steps(const frl_settings *settings) {
    frl_learner unbuilt = {.settings = *settings, .on_policy = frl_algorithm_find(settings->algo)->on_policy};
    return frl_job_total_steps(&unbuilt);
}

int64_t frl_job_warm_up_steps(const frl_learner *learner) {
    const frl_settings *settings = &learner->settings;
    bool warms_up = !learner->on_policy && !settings->sde.at_warmup && !settings->init_from[0];
    return warms_up ? FRL_CEIL_DIV(settings->learning_starts, settings->n_envs) : 0;
}

int frl_job_priming_steps(const frl_learner *learner) {
    const frl_settings *settings = &learner->settings;
    if (!learner->on_policy || !(settings->normalize.norm_obs || settings->normalize.norm_reward))
        return 0;
    return FRL_MAX(LEAST_PRIMING_STEPS, PRIMING_TRANSITIONS / settings->n_envs);
}

static int64_t count_parameters(const frl_graph *g) {
    int64_t count = 0;
    for (int id = 1; id < g->state_count; id++)
        count += g->states[id].trained ? (int64_t)frl_state_items(&g->states[id]) : 0;
    return count;
}

// A row's multiplications in the filters that a program trains, past their first place on the image.
static int64_t repeated_filter_work(const frl_graph *g, const frl_program_def *program) {
    int64_t work = 0;
    for (const frl_node_def *def = g->nodes + program->first_node; def < g->nodes + program->end_node; def++)
        if (def->op == FRL_OP_CONV_GRAD)
            work += (int64_t)frl_state_items(&g->states[def->states[0].id]) *
                    (frl_image_pixels(frl_convolved(def->image, def->window, 1)) - 1);
    return work;
}

static bool uses_reference(const frl_learner *learner) {
    return strcmp(learner->settings.device, "reference") == 0;
}

int frl_job_threads(const frl_learner *learner, int cores) {
    if (learner->settings.threads)
        return learner->settings.threads;
    if (uses_reference(learner))
        return 1;
    const frl_program_def *update = &learner->graph->programs[learner->updates[0].program.id];
    int64_t rows = update->max_rows;
    int64_t filter_work = repeated_filter_work(learner->graph, update);
    int64_t row_work = FRL_MIN(count_parameters(learner->graph) + filter_work, LEAST_THREAD_WORK);
    int least_rows = filter_work >= LEAST_THREAD_WORK ? WIDEST_LANES : LEAST_THREAD_ROWS;
    int64_t useful = FRL_MIN(rows / least_rows, rows * row_work / LEAST_THREAD_WORK);
    return (int)FRL_MAX(1, FRL_MIN(useful, FRL_MIN(cores, FRL_MAX_THREADS)));
}

static void add_state_bytes(const frl_learner *learner, frl_job_needs *needs) {
    for (int id = 1; id < learner->graph->state_count; id++) {
        const frl_state_def *state = &learner->graph->states[id];
        uint64_t bytes = frl_state_items(state) * frl_dtype_bytes(state->dtype);
        if (state->weights) // a gradient per thread, and with over two their sum
            needs->memory_bytes += bytes * (state->trained ? 1 + needs->threads + (needs->threads > 2) : 1);
        else if (state->on_disk)
            needs->disk_bytes += bytes;
        else
            needs->replay_bytes += bytes;
    }
    needs->replay_bytes += learner->on_policy ? frl_rollout_host_bytes(&learner->rollout)
                                              : frl_replay_host_bytes(&learner->replay);
    needs->memory_bytes += needs->replay_bytes;
}

// Each thread packs a copy of the weights of the scan that it is on, or up to five of a convolution's.
static size_t packed_floats(const frl_graph *g, const frl_plan *plan) {
    size_t floats = 0;
    for (const frl_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        if (frl_op_is(step->def.op, FRL_IS_SCAN) || step->def.op == FRL_OP_CONV) {
            size_t copies = step->def.op == FRL_OP_CONV ? 5 : 1;
            floats = FRL_MAX(floats, copies * frl_state_items(&g->states[step->def.states[0].id]));
        }
    return floats;
}

static bool add_plan_bytes(const frl_graph *g, frl_job_needs *needs, frl_error *error) {
    frl_arena arena = {0};
    bool planned = true;
    for (int id = 1; planned && id < g->program_count; id++) {
        frl_plan plan;
        planned = frl_plan_program(g, (frl_program){id}, &arena, &plan, error);
        int64_t rows = FRL_ROUND_UP(g->programs[id].max_rows, WIDEST_LANES * needs->threads);
        size_t unbatched_floats = plan.unbatched_floats * WIDEST_LANES * needs->threads;
        needs->memory_bytes += (plan.row_floats * rows + unbatched_floats) * sizeof(float);
        needs->memory_bytes += planned ? packed_floats(g, &plan) * needs->threads * sizeof(float) : 0;
    }
    frl_arena_free(&arena);
    return planned;
}

// The reference backend has no plan: it keeps every value, in double precision.
static void add_value_bytes(const frl_graph *g, frl_job_needs *needs) {
    for (const frl_program_def *p = g->programs + 1; p < g->programs + g->program_count; p++)
        for (int id = p->first_node; id < p->end_node; id++) {
            frl_shape shape = g->nodes[id].shape;
            needs->memory_bytes +=
                sizeof(double) * shape.members * shape.cols * (shape.batched ? p->max_rows : 1);
        }
}

static uint64_t chunk_bytes(const frl_learner *learner) {
    int steps = FRL_MAX(learner->settings.chunk_steps, frl_job_priming_steps(learner));
    return learner->offline ? 0
                            : frl_round_bytes(&learner->settings, &learner->spaces,
                                              learner->rollout.sequences.state_size, steps);
}

// An actor has the policy as it came, and an agent for each of training and evaluation. An agent packs a
// second copy of its large layers.
static bool measure_actor(const frl_policy *policy, uint64_t *bytes, frl_error *error) {
    frl_job_needs agent = {.threads = 1};
    for (const frl_state_def *state = policy->graph->states + 1;
         state < policy->graph->states + policy->graph->state_count; state++)
        agent.memory_bytes +=
            frl_state_items(state) * frl_dtype_bytes(state->dtype) * (state->weights ? 2 : 1);
    bool planned = add_plan_bytes(policy->graph, &agent, error);
    *bytes = policy->weight_count * sizeof(float) + 2 * agent.memory_bytes;
    return planned;
}

static bool measure(const frl_learner *learner, int cores, frl_job_needs *needs, frl_error *error) {
    frl_policy *policy = frl_acting_extract(learner, error);
    if (!policy)
        return false;
    *needs = (frl_job_needs){
        .threads = frl_job_threads(learner, cores),
        .parameters = count_parameters(learner->graph),
        .total_steps = frl_job_total_steps(learner),
        .memory_bytes = 2 * policy->weight_count * sizeof(float),
        .round_steps = learner->settings.chunk_steps,
        .chunk_bytes = chunk_bytes(learner),
        .state_size = learner->rollout.sequences.state_size,
    };
    bool measured = measure_actor(policy, &needs->actor_bytes, error);
    frl_policy_destroy(policy);
    if (!measured)
        return false;
    add_state_bytes(learner, needs);
    if (!uses_reference(learner))
        return add_plan_bytes(learner->graph, needs, error);
    add_value_bytes(learner->graph, needs);
    return true;
}

bool frl_job_measure(const frl_settings *settings, const frl_spaces *spaces, int cores, frl_job_needs *needs,
                     frl_error *error) {
    frl_learner learner;
    bool measured =
        frl_learner_build(&learner, settings, spaces, error) && measure(&learner, cores, needs, error);
    frl_learner_release(&learner);
    return measured;
}
