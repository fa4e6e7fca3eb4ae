// Actions of several choices. Their gradients at ordinary logits are checked against Stable-Baselines3.
#include "backends/backends.h"
#include "core/base/rng.h"
#include "core/graph/autodiff.h"
#include "core/graph/backend.h"
#include "core/nn/distributions.h"
#include "core/nn/mlp.h"
#include "tests/unit/harness.h"

#include <math.h>

enum { ROWS = 20000, LOGITS = 6 };

static const frl_action_space DIALS = {FRL_ACTION_MULTI_DISCRETE, .size = 3, .counts = {2, 1, 3}};
static const frl_action_space SWITCHES = {FRL_ACTION_MULTI_BINARY, .size = LOGITS};

static struct {
    float drawn[ROWS * LOGITS], uniform[ROWS * LOGITS], log_probs[ROWS];
    float mode[ROWS * LOGITS], entropy[ROWS];
    float gradient[LOGITS]; // of the entropy plus the log-probability of an action of zeros
} got;

static frl_state keep(frl_graph *g, const char *name, frl_node x) {
    frl_state table =
        frl_add_state(g, (frl_state_def){.rows = ROWS, .cols = frl_shape_of(g, x).cols}, "%s", name);
    frl_scatter(g, table, x);
    return table;
}

static void run(const frl_action_space *space, const float logits[LOGITS]) {
    frl_error error;
    frl_graph *g = frl_graph_create(1, &error);
    frl_params params = frl_parameter(g, "logits", LOGITS, 0);
    frl_program program = frl_begin(g, "draw", ROWS);
    frl_node rows = frl_broadcast(g, frl_read(g, params.first), (frl_shape){FRL_F32, 1, LOGITS, true});
    frl_distribution d = frl_over_choices(g, space, rows, (frl_node){0});
    frl_sample sample = frl_draw(g, d, frl_random_keys(g));
    frl_node entropy = frl_entropy(g, d);
    const struct {
        frl_state table;
        float *to;
    } results[] = {
        {keep(g, "drawn", sample.action), got.drawn},
        {keep(g, "log_probs", sample.log_prob), got.log_probs},
        {keep(g, "uniform", frl_draw_uniformly(g, space, frl_random_keys(g), (frl_node){0})), got.uniform},
        {keep(g, "mode", frl_mode(g, d)), got.mode},
        {keep(g, "entropy", entropy), got.entropy},
    };
    frl_node zeros = frl_broadcast(g, frl_constant(g, 0), frl_shape_of(g, sample.action));
    frl_backward(g, frl_mean(g, frl_add(g, entropy, frl_log_prob(g, d, zeros))), params);

    frl_session *session = frl_open(frl_cpu_backend(), g, (frl_session_options){0}, &error);
    FRL_ASSERT_OK(session, error);
    frl_upload(session, params.first, logits);
    frl_run(session, program, 0, ROWS);
    for (size_t i = 0; i < FRL_COUNT(results); i++)
        frl_download(session, results[i].table, results[i].to);
    session->backend->read_gradient(session, params.first, got.gradient);
    frl_close(session);
    frl_graph_destroy(g);
}

// The share of rows that are this action must be within four standard errors of its chance.
static void assert_chance(const float *actions, const float *action, int size, double chance) {
    int count = 0;
    for (int row = 0; row < ROWS; row++) {
        int same = 0;
        while (same < size && actions[row * size + same] == action[same])
            same++;
        count += same == size;
        if (same == size && actions == got.drawn && fabs(got.log_probs[row] - log(chance)) > 1e-5)
            ck_abort_msg("row %d has the log-probability %g", row, got.log_probs[row]);
    }
    ck_assert_double_eq_tol((double)count / ROWS, chance, 4 * sqrt(chance * (1 - chance) / ROWS));
}

START_TEST(multi_discrete_dimensions_are_drawn_independently) {
    const double first[] = {0.3, 0.7};
    const double last[] = {0.2, 0.5, 0.3};
    run(&DIALS, (float[]){logf(3), logf(7), 9, logf(2) - 5, logf(5) - 5, logf(3) - 5});
    double entropy = 0;
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 3; j++) {
            float action[] = {(float)i, 0, (float)j};
            assert_chance(got.drawn, action, 3, first[i] * last[j]);
            assert_chance(got.uniform, action, 3, 1.0 / 6);
            entropy -= first[i] * last[j] * log(first[i] * last[j]);
        }
    ck_assert_double_eq_tol(got.entropy[0], entropy, 1e-5);
    ck_assert_mem_eq(got.mode, ((float[]){1, 0, 1}), 3 * sizeof(float));
}

START_TEST(multi_binary_dimensions_are_drawn_independently) {
    const float logits[LOGITS] = {-1, 0, 0.5f, 1, -0.3f, 0.1f};
    run(&SWITCHES, logits);
    double entropy = 0;
    for (int bits = 0; bits < 1 << LOGITS; bits++) {
        float action[LOGITS];
        double chance = 1;
        for (int i = 0; i < LOGITS; i++) {
            action[i] = (float)(bits >> i & 1);
            chance /= 1 + exp((1 - 2.0 * action[i]) * logits[i]);
        }
        assert_chance(got.drawn, action, LOGITS, chance);
        assert_chance(got.uniform, action, LOGITS, 1.0 / (1 << LOGITS));
        entropy -= chance * log(chance);
    }
    ck_assert_double_eq_tol(got.entropy[0], entropy, 1e-5);
    ck_assert_mem_eq(got.mode, ((float[]){0, 0, 1, 1, 0, 1}), sizeof logits);
    ck_assert_float_eq_tol(got.gradient[1], -0.5f, 1e-3f);
}

START_TEST(huge_logits_give_certain_actions_and_exact_gradients) {
    static const struct {
        const frl_action_space *space;
        float action[LOGITS], gradient[LOGITS];
    } CASES[] = {{&DIALS, {1, 0, 2}, {1, -1, 0, 1, 0, -1}},
                 {&SWITCHES, {0, 1, 1, 0, 0, 1}, {0, -1, -1, 0, 0, -1}}};
    for (size_t i = 0; i < FRL_COUNT(CASES); i++) {
        run(CASES[i].space, (float[]){-200, 200, 1e4f, -1e4f, -1e20f, 1e20f});
        for (int j = 0; j < CASES[i].space->size; j++)
            ck_assert(got.mode[j] == CASES[i].action[j] && got.drawn[j] == CASES[i].action[j]);
        ck_assert_float_eq_tol(got.log_probs[0], 0, 1e-6f);
        ck_assert_float_eq_tol(got.entropy[0], 0, 1e-6f);
        for (int j = 0; j < LOGITS; j++)
            ck_assert_float_eq_tol(got.gradient[j], CASES[i].gradient[j], 1e-3f);
    }
}

START_TEST(one_bad_logit_spoils_the_mode_and_the_draw) {
    static const frl_action_space one = {FRL_ACTION_DISCRETE, .size = 1, .count = LOGITS};
    const frl_action_space *const spaces[] = {&one, &DIALS, &SWITCHES};
    for (size_t i = 0; i < 2 * FRL_COUNT(spaces); i++) {
        run(spaces[i / 2], (float[]){0, 1, 2, 3, i % 2 ? NAN : INFINITY, 5});
        ck_assert_float_nan(got.mode[0]);
        ck_assert(!isfinite(got.log_probs[0]));
    }
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("distributions", multi_discrete_dimensions_are_drawn_independently,
                     multi_binary_dimensions_are_drawn_independently,
                     huge_logits_give_certain_actions_and_exact_gradients,
                     one_bad_logit_spoils_the_mode_and_the_draw);
}
