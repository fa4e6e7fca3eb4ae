#include "backends/backends.h"
#include "core/base/rng.h"
#include "core/policy/internal.h"
#include "tests/unit/scripted.h"

#include <math.h>

enum { ROWS = 150 }; // more than two runs of a policy's programs

static script_outcome near_a_thousand(int age, int64_t step, float action) {
    (void)age;
    return (script_outcome){1000 + sinf((float)step), action, 0};
}

static frl_buffer trained_policy_file(void) {
    scripted s;
    frl_buffer file = {0};
    scripted_open(&s, PPO_JOB "n_steps: 64\nsteps: 128\nnet_arch: [3]\nnormalize: true", false);
    scripted_train(&s, near_a_thousand);
    FRL_ASSERT_OK(frl_policy_encode(frl_trainer_policy(s.trainer), &file, &s.error), s.error);
    scripted_close(&s);
    return file;
}

static void act(const frl_policy *policy, const frl_backend *backend, float actions[ROWS]) {
    frl_error error;
    float observations[ROWS * SCRIPT_OBSERVATIONS];
    for (size_t i = 0; i < FRL_COUNT(observations); i++)
        observations[i] = 1000 + sinf((float)i);
    frl_agent *agent = frl_agent_create(policy, backend, &error);
    FRL_ASSERT_OK(agent, error);
    frl_agent_act(agent, ROWS, observations, actions);
    frl_agent_destroy(agent);
}

START_TEST(a_loaded_policy_acts_as_it_did_when_saved) {
    static const char *const jobs[] = {PPO_JOB "n_steps: 64\nsteps: 128\nnormalize: true",
                                       SAC_JOB "steps: 128\nnet_arch: [16]\nnormalize: true"};
    for (size_t i = 0; i < FRL_COUNT(jobs); i++) {
        scripted s;
        frl_buffer files[2] = {0};
        scripted_open(&s, jobs[i], false);
        scripted_train(&s, near_a_thousand);
        FRL_ASSERT_OK(frl_policy_encode(s.trainer->policy, &files[0], &s.error), s.error);
        frl_policy *loaded = frl_policy_decode(files[0].data, files[0].size, &s.error);
        FRL_ASSERT_OK(loaded, s.error);
        FRL_ASSERT_OK(frl_policy_encode(loaded, &files[1], &s.error), s.error);
        ck_assert_uint_eq(files[0].size, files[1].size);
        ck_assert_mem_eq(files[0].data, files[1].data, files[0].size);

        float actions[3][ROWS];
        act(s.trainer->policy, frl_cpu_backend(), actions[0]);
        act(loaded, frl_cpu_backend(), actions[1]);
        act(loaded, frl_reference_backend(), actions[2]);
        ck_assert_float_ne(actions[0][0], actions[0][ROWS - 1]);
        for (int row = 0; row < ROWS; row++) {
            ck_assert_float_eq(actions[1][row], actions[0][row]);
            ck_assert_float_eq_tol(actions[2][row], actions[0][row], 1e-5f);
        }
        frl_policy_destroy(loaded);
        frl_buffer_free(&files[0]);
        frl_buffer_free(&files[1]);
        scripted_close(&s);
    }
}

static void explore(const char *job, const frl_spaces *spaces, bool uniformly, frl_exploration out) {
    frl_error error;
    frl_core_budget budget = {.cores = 1};
    frl_settings settings = frl_job_text_settings(job);
    frl_trainer *trainer =
        frl_trainer_create(&settings, spaces, frl_cpu_backend(), &budget, (frl_trainer_hooks){0}, &error);
    FRL_ASSERT_OK(trainer, error);
    frl_agent *agent = frl_agent_create(frl_trainer_policy(trainer), frl_cpu_backend(), &error);
    FRL_ASSERT_OK(agent, error);
    uint64_t keys[ROWS];
    for (int row = 0; row < ROWS; row++)
        keys[row] = frl_derive(5, row);
    if (uniformly)
        frl_agent_explore_uniformly(agent, ROWS, NULL, keys, out);
    else
        frl_agent_explore(agent, ROWS, (float[ROWS]){0}, keys, out);
    frl_agent_destroy(agent);
    frl_trainer_destroy(trainer);
}

START_TEST(every_way_of_acting_shares_one_scale) {
    frl_spaces spaces = {1, .action = {FRL_ACTION_BOX, .size = 2, .low = {0, -100}, .high = {1, 300}}};
    for (int way = 0; way < 3; way++) {
        float env[ROWS][2];
        float stored[ROWS][2];
        explore(way == 0 ? PPO_JOB : SAC_JOB, &spaces, way == 2,
                (frl_exploration){env[0], stored[0], (float[ROWS]){0}});
        float agreement = 0;
        for (int row = 0; row < ROWS; row++) {
            ck_assert_float_eq_tol(env[row][0], 0.5f + 0.5f * fmaxf(-1, fminf(1, stored[row][0])), 1e-6f);
            ck_assert_float_eq_tol(env[row][1], 100 + 200 * fmaxf(-1, fminf(1, stored[row][1])), 1e-4f);
            ck_assert(row == 0 || stored[row][0] != stored[row - 1][0]);
            agreement += stored[row][0] * stored[row][1] > 0 ? 1.0f / ROWS : 0;
        }
        ck_assert_float_eq_tol(agreement, 0.5f, 0.15f); // each dimension has its own noise
    }
}

START_TEST(discrete_actions_begin_at_their_start) {
    frl_spaces spaces = {1, .action = {FRL_ACTION_DISCRETE, .size = 1, .count = 3, .start = -1}};
    for (int uniformly = 0; uniformly < 2; uniformly++) {
        float env[ROWS];
        float stored[ROWS];
        int counts[3] = {0};
        explore(PPO_JOB, &spaces, uniformly, (frl_exploration){env, stored, (float[ROWS]){0}});
        for (int row = 0; row < ROWS; row++) {
            ck_assert(env[row] == stored[row] - 1 && (env[row] == -1 || env[row] == 0 || env[row] == 1));
            counts[(int)stored[row]]++;
        }
        ck_assert(counts[0] > 30 && counts[1] > 30 && counts[2] > 30);
    }
}

START_TEST(a_wrong_file_is_refused_with_its_cause) {
    static const char *const edits[][3] = {
        {"fastrl-policy", "someone-elses", "not a fastrl policy"},
        {"\"format_version\":\"1\"", "\"format_version\":\"2\"", "upgrade fastrl"},
        {"\\\"tanh\\\"", "\\\"gelu\\\"", "the op \"gelu\""},
        {"\\\"size\\\":4", "\\\"size\\\":5", "does not fit the spaces"},
        {"\"actor.0.bias\":", "\"actor.0.bios\":", "\"actor.0.bias\" is missing"},
    };
    for (size_t i = 0; i < FRL_COUNT(edits); i++) {
        frl_error error;
        frl_buffer file = trained_policy_file();
        char *place = memmem(file.data, file.size, edits[i][0], strlen(edits[i][0]));
        ck_assert_msg(place, "%s is not in the file", edits[i][0]);
        memcpy(place, edits[i][1], strlen(edits[i][0]));
        FRL_ASSERT_FAILS(frl_policy_decode(file.data, file.size, &error), error, FRL_BAD_INPUT, edits[i][2]);
        frl_buffer_free(&file);
    }
}

// Encodes the policy after a change to it, and expects the file to be refused.
static void assert_refused_after(void (*change)(frl_policy *policy), const char *text) {
    scripted s;
    frl_buffer file = {0};
    scripted_open(&s, PPO_JOB "net_arch: [3]", false);
    change(s.trainer->policy);
    FRL_ASSERT_OK(frl_policy_encode(s.trainer->policy, &file, &s.error), s.error);
    FRL_ASSERT_FAILS(frl_policy_decode(file.data, file.size, &s.error), s.error, FRL_BAD_INPUT, text);
    frl_buffer_free(&file);
    scripted_close(&s);
}

static void spoil_a_weight(frl_policy *policy) {
    policy->weights[1] = NAN;
}

static void add_an_index(frl_policy *policy) {
    frl_graph *g = policy->graph;
    frl_node index = frl_gather(g, frl_find_state(g, "port.key"), (frl_node){0}, 0, 1);
    frl_gather(g, frl_find_state(g, "port.observation"), index, 0, 1);
}

static void add_a_learners_op(frl_policy *policy) {
    frl_row_count(policy->graph);
}

static void drop_the_last_output(frl_policy *policy) {
    policy->graph->programs[policy->graph->program_count - 1].end_node--;
}

static void add_port(frl_policy *policy, const char *name, frl_dtype dtype, int rows, int cols) {
    frl_add_state(policy->graph, (frl_state_def){.dtype = dtype, .rows = rows, .cols = cols}, "%s", name);
}

static void add_a_short_step_port(frl_policy *policy) {
    add_port(policy, "port.step", FRL_F32, FRL_POLICY_ROWS - 1, 1);
}

static void add_too_much_memory(frl_policy *policy) {
    add_port(policy, "port.memory", FRL_F32, FRL_POLICY_ROWS, FRL_MAX_POLICY_MEMORY + 1);
}

static void add_an_unknown_port(frl_policy *policy) {
    add_port(policy, "port.other", FRL_F32, FRL_POLICY_ROWS, 1);
}

static void add_a_held_key_alone(frl_policy *policy) {
    add_port(policy, "port.held_key", FRL_I32, FRL_POLICY_ROWS, 2);
}

static void add_a_holding_alone(frl_policy *policy) {
    policy->needs.holding = (frl_key_holding){4, 8};
}

static void hold_for_negative_steps(frl_policy *policy) {
    add_a_held_key_alone(policy);
    policy->needs.holding = (frl_key_holding){-1, 8};
}

static void leave_a_dimension_no_choice(frl_policy *policy) {
    policy->spaces.action = (frl_action_space){FRL_ACTION_MULTI_DISCRETE, .size = 1};
}

START_TEST(a_well_formed_file_that_is_no_sound_policy_is_refused) {
    assert_refused_after(spoil_a_weight, "holds nan");
    assert_refused_after(add_an_index, "cannot use this \"gather\"");
    assert_refused_after(add_a_learners_op, "cannot use this \"row_count\"");
    assert_refused_after(drop_the_last_output, "does not write \"port.log_prob\"");
    assert_refused_after(add_a_short_step_port, "\"port.step\" is missing or does not fit");
    assert_refused_after(add_too_much_memory, "\"port.memory\" is missing or does not fit");
    assert_refused_after(add_an_unknown_port, "state besides ports and weights");
    assert_refused_after(add_a_held_key_alone, "key_holding");
    assert_refused_after(add_a_holding_alone, "key_holding");
    assert_refused_after(hold_for_negative_steps, "key_holding");
    assert_refused_after(leave_a_dimension_no_choice, "its spaces are malformed");
}

// The digits are the shapes, offsets and links of the graph. The sanitizers watch what is accepted.
START_TEST(a_file_with_wrong_numbers_is_refused_or_safe_to_run) {
    frl_buffer file = trained_policy_file();
    frl_rng rng = frl_rng_for(1, FRL_STREAM_WEIGHTS, 0);
    int refused = 0;
    int accepted = 0;
    for (char *c = file.data; c < file.data + file.size; c++) {
        char original = *c;
        if (original < '0' || original > '9')
            continue;
        frl_error error;
        *c = (char)('0' + (original - '0' + 1 + frl_rng_bits(&rng) % 9) % 10);
        frl_policy *policy = frl_policy_decode(file.data, file.size, &error);
        if (policy)
            act(policy, frl_cpu_backend(), (float[ROWS]){0});
        else
            ck_assert_int_eq(error.code, FRL_BAD_INPUT);
        *(policy ? &accepted : &refused) += 1;
        frl_policy_destroy(policy);
        *c = original;
    }
    ck_assert(refused > 50 && accepted > 50);
    frl_buffer_free(&file);
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("policy", a_loaded_policy_acts_as_it_did_when_saved,
                     every_way_of_acting_shares_one_scale, discrete_actions_begin_at_their_start,
                     a_wrong_file_is_refused_with_its_cause,
                     a_well_formed_file_that_is_no_sound_policy_is_refused,
                     a_file_with_wrong_numbers_is_refused_or_safe_to_run);
}
