// Random mixtures of features, in every algorithm. FASTRL_MIXTURES asks for more of them.
// labels: threaded
#include "backends/backends.h"
#include "tests/unit/tiny_job.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_FLOATS = 8192, ROWS = 5, MOST_MEMORY = 24 };

static frl_error error;

// Over all the states at once, since a bias before a norm has a gradient of nothing but rounding.
static double gradient_error(const frl_trainer *fast, const frl_trainer *exact) {
    static float ours[MOST_FLOATS], theirs[MOST_FLOATS];
    const frl_graph *g = fast->learner.graph;
    double differences = 0;
    double squares = 0;
    for (int id = 1; id < g->state_count; id++) {
        if (!g->states[id].trained)
            continue;
        ck_assert_uint_le(frl_state_items(&g->states[id]), MOST_FLOATS);
        fast->session->backend->read_gradient(fast->session, (frl_state){id}, ours);
        exact->session->backend->read_gradient(exact->session, (frl_state){id}, theirs);
        for (size_t i = 0; i < frl_state_items(&g->states[id]); i++) {
            differences += pow(ours[i] - theirs[i], 2);
            squares += pow(theirs[i], 2);
        }
    }
    return sqrt(differences / (squares + 1e-12));
}

typedef struct {
    float best[ROWS * SCRIPT_MOST_ACTIONS], drawn[ROWS * SCRIPT_MOST_ACTIONS];
    float stored[ROWS * SCRIPT_MOST_ACTIONS], log_probs[ROWS];
    frl_slot_needs needs;
} behaviour;

static behaviour behaviour_of(const frl_policy *policy) {
    const uint64_t keys[ROWS] = {1, 2, 3, 4, 5};
    const uint64_t held_keys[ROWS] = {6, 7, 8, 9, 10};
    float memory[ROWS * MOST_MEMORY] = {0.5f, -0.25f};
    float observations[ROWS * SCRIPT_MOST_NUMBERS];
    for (size_t i = 0; i < FRL_COUNT(observations); i++)
        observations[i] = sinf((float)i);
    behaviour b = {.needs = frl_policy_needs(policy)};
    frl_agent *agent = frl_agent_create(policy, frl_cpu_backend(), &error);
    FRL_ASSERT_OK(agent, error);
    frl_agent_set_context(agent, (frl_slot_context){.step = 2, .held_keys = held_keys, .memory = memory});
    frl_agent_act(agent, ROWS, observations, b.best);
    frl_agent_explore(agent, ROWS, observations, keys, (frl_exploration){b.drawn, b.stored, b.log_probs});
    frl_agent_destroy(agent);
    return b;
}

static void check_policy_file(const tiny_job *job, const frl_policy *policy) {
    frl_buffer file = {0};
    FRL_ASSERT_OK(frl_policy_encode(policy, &file, &error), error);
    frl_policy *loaded = frl_policy_decode(file.data, file.size, &error);
    ck_assert_msg(loaded, "%s: %s", tiny_job_describe(job), error.message);
    behaviour before = behaviour_of(policy);
    behaviour after = behaviour_of(loaded);
    ck_assert_mem_eq(&before, &after, sizeof before);
    ck_assert_int_eq(frl_policy_transforms(loaded).frame_stack, job->settings.transforms.frame_stack);
    frl_policy_destroy(loaded);
    frl_buffer_free(&file);
}

// Both devices learn from the same steps, with an actor lost before every other round.
static void check_mixture(tiny_job *job, const char *threads) {
    scripted fast;
    scripted exact;
    // Adam makes whole steps of the rounding that is the gradient of an encoder's bias ahead of a batch norm.
    if (job->settings.batch_norm.on && frl_policy_convolves(job->settings.policy))
        ck_assert(tiny_job_offer(job, "learning_rate=1e-8") && tiny_job_offer(job, "qf_learning_rate=1e-8"));
    ck_assert(tiny_job_offer(job, "device=reference"));
    scripted_open_with(&exact, job->settings, tiny_job_spaces(job));
    ck_assert(tiny_job_offer(job, "device=cpu") && tiny_job_offer(job, threads));
    scripted_open_with(&fast, job->settings, tiny_job_spaces(job));
    while (fast.trainer->round < frl_trainer_rounds(fast.trainer)) {
        scripted_collect(&fast, tiny_job_script);
        fast.chunk.restarted = fast.trainer->round % 2;
        exact.chunk = fast.chunk;
        ck_assert_msg(scripted_learn(&fast), "%s: %s", tiny_job_describe(job), fast.error.message);
        FRL_ASSERT_OK(scripted_learn(&exact), exact.error);
    }
    ck_assert_int_gt(fast.trainer->updates, 0);
    ck_assert_int_eq(fast.trainer->updates, exact.trainer->updates);
    double off = gradient_error(fast.trainer, exact.trainer);
    ck_assert_msg(off < 2e-3, "%s: off by %g", tiny_job_describe(job), off);

    check_policy_file(job, frl_trainer_policy(fast.trainer));
    frl_assert_reads_back(&job->settings);
    scripted_close(&fast);
    scripted_close(&exact);
}

START_TEST(threads_agree_with_the_reference_and_files_read_back) {
    static const char *const threads[] = {"threads=3", "threads=1", "threads=7"};
    const char *wanted = getenv("FASTRL_MIXTURES");
    const frl_algorithm *algorithm = NULL;
    for (int i = 0; (algorithm = frl_algorithm_at(i)); i++)
        for (int seed = 0; seed < (wanted ? strtol(wanted, NULL, 10) : 6); seed++) {
            tiny_job job;
            tiny_job_begin(&job, algorithm, seed % 2 ? FRL_ACTION_BOX : (seed / 2 + 1) % FRL_ACTION_KINDS);
            tiny_job_vary(&job, seed);
            check_mixture(&job, threads[seed % FRL_COUNT(threads)]);
        }
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("combinations", threads_agree_with_the_reference_and_files_read_back);
}
