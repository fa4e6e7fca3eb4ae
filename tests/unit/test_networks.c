// How networks start, and how they turn into actions.
#include "backends/backends.h"
#include "tests/unit/scripted.h"

#include <math.h>

enum { HIDDEN = 40 };

static void read_initial(const char *job, const char *name, int rows, float *values) {
    scripted s;
    scripted_open(&s, job, false);
    scripted_read(&s, name, rows, values);
    scripted_close(&s);
}

// The products of each pair among `count` vectors must be gain^2 times the identity.
static void assert_orthogonal(const float *matrix, int count, int stride, int length, int step, double gain) {
    for (int a = 0; a < count; a++)
        for (int b = 0; b < count; b++) {
            double product = 0;
            for (int i = 0; i < length; i++)
                product += (double)matrix[a * stride + i * step] * matrix[b * stride + i * step];
            ck_assert_double_eq_tol(product / (gain * gain), a == b, 1e-6);
        }
}

START_TEST(orthogonal_layers_have_their_gains) {
    static const char job[] = PPO_JOB "net_arch: [40, 40]\nlog_std_init: -1.5";
    float matrix[HIDDEN * HIDDEN];
    read_initial(job, "actor.0.weight", HIDDEN, matrix);
    assert_orthogonal(matrix, SCRIPT_OBSERVATIONS, 1, HIDDEN, SCRIPT_OBSERVATIONS, M_SQRT2);
    read_initial(job, "actor.1.weight", HIDDEN, matrix);
    assert_orthogonal(matrix, HIDDEN, HIDDEN, HIDDEN, 1, M_SQRT2);
    read_initial(job, "actor.2.weight", 1, matrix);
    assert_orthogonal(matrix, 1, 0, HIDDEN, 1, 0.01);
    read_initial(job, "critic.2.weight", 1, matrix);
    assert_orthogonal(matrix, 1, 0, HIDDEN, 1, 1);
    read_initial(job, "log_std", 1, matrix);
    ck_assert_float_eq(matrix[0], -1.5f);
}

START_TEST(other_layers_start_as_in_pytorch) {
    static const char *const biases[] = {"actor.0.bias", "critic.0.bias"};
    for (size_t i = 0; i < FRL_COUNT(biases); i++) {
        float values[HIDDEN];
        float largest = 0;
        read_initial(PPO_JOB "net_arch: [40]\northo_init: false", biases[i], 1, values);
        for (int j = 0; j < HIDDEN; j++)
            largest = fmaxf(largest, fabsf(values[j]));
        ck_assert_msg(largest > 0.4f && largest <= 0.5f, "%s reaches %g", biases[i], largest);
    }
}

START_TEST(targets_start_as_copies_while_twins_and_seeds_differ) {
    float critics[2][HIDDEN];
    float targets[2][HIDDEN];
    float reseeded[2][HIDDEN];
    read_initial(SAC_JOB "net_arch: [40]", "critics.1.weight", 2, critics[0]);
    read_initial(SAC_JOB "net_arch: [40]", "target.critics.1.weight", 2, targets[0]);
    read_initial(SAC_JOB "net_arch: [40]\nseed: 1", "critics.1.weight", 2, reseeded[0]);
    ck_assert_mem_eq(critics, targets, sizeof critics);
    ck_assert_mem_ne(critics[0], critics[1], sizeof critics[0]);
    ck_assert_mem_ne(critics, reseeded, sizeof critics);
}

static bool always(void *context) {
    (void)context;
    return true;
}

START_TEST(a_slow_start_can_be_cancelled) {
    frl_error error;
    frl_core_budget budget = {.cores = 1};
    frl_spaces spaces = {3, .action = {FRL_ACTION_DISCRETE, .size = 1, .count = 2}};
    frl_settings settings = frl_job_text_settings(PPO_JOB);
    frl_trainer_hooks hooks = {.cancelled = always};
    FRL_ASSERT_FAILS(frl_trainer_create(&settings, &spaces, frl_cpu_backend(), &budget, hooks, &error), error,
                     FRL_CANCELLED, "cancelled");
}

static void use_written_weights(scripted *s) {
    FRL_ASSERT_OK(frl_trainer_refresh_policy(s->trainer, &s->error), s->error);
    frl_agent_reload(s->agent);
}

START_TEST(sac_acts_with_the_tanh_of_its_mean_through_each_activation) {
    const struct {
        const char *job;
        float hidden; // from -2
    } cases[] = {
        {SAC_JOB "net_arch: [1]\nactivation_fn: relu", 0},
        {SAC_JOB "net_arch: [1]\nactivation_fn: tanh", tanhf(-2)},
        {SAC_JOB "net_arch: [1]\nactivation_fn: elu", expm1f(-2)},
        {SAC_JOB "net_arch: [1]\nactivation_fn: leaky_relu", -0.02f},
    };
    for (size_t i = 0; i < FRL_COUNT(cases); i++) {
        scripted s;
        float action = 0;
        scripted_open(&s, cases[i].job, false);
        scripted_write(&s, "actor.0.bias", (float[]){-2});
        scripted_write(&s, "actor.1.weight", (float[]){1, 0});
        scripted_write(&s, "actor.1.bias", (float[]){0.5f, 0});
        use_written_weights(&s);
        frl_agent_act(s.agent, 1, (float[SCRIPT_OBSERVATIONS]){0}, &action);
        ck_assert_float_eq_tol(action, tanhf(cases[i].hidden + 0.5f), 1e-6f);
        scripted_close(&s);
    }
}

START_TEST(categorical_draws_follow_their_probabilities) {
    enum { DRAWS = 20000 };
    scripted s;
    int seconds = 0;
    scripted_open(&s, PPO_JOB "net_arch: []", true);
    scripted_write(&s, "actor.0.bias", (float[]){logf(0.7f) + 3, logf(0.3f) + 3});
    use_written_weights(&s);
    for (int draw = 0; draw < DRAWS; draw++) {
        float action = 0;
        float log_prob = 0;
        frl_agent_explore(s.agent, 1, (float[SCRIPT_OBSERVATIONS]){0}, &(uint64_t){frl_rng_bits(&s.rng)},
                          (frl_exploration){&action, NULL, &log_prob});
        seconds += action == 1;
        if (fabsf(expf(log_prob) - (action == 1 ? 0.3f : 0.7f)) > 1e-5f)
            ck_abort_msg("action %g has log-probability %g", action, log_prob);
    }
    ck_assert_double_eq_tol(seconds, 0.3 * DRAWS, 4 * sqrt(0.3 * 0.7 * DRAWS));
    scripted_close(&s);
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("networks", orthogonal_layers_have_their_gains, other_layers_start_as_in_pytorch,
                     targets_start_as_copies_while_twins_and_seeds_differ, a_slow_start_can_be_cancelled,
                     sac_acts_with_the_tanh_of_its_mean_through_each_activation,
                     categorical_draws_follow_their_probabilities);
}
