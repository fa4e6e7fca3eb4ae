// Critic-only observations teach every critic, and reach no policy.
#include "tests/unit/tiny_job.h"

#include <math.h>

enum { ROWS = 9, MIXTURES = 4 };

typedef struct {
    float best[ROWS * SCRIPT_MOST_ACTIONS], drawn[ROWS * SCRIPT_MOST_ACTIONS];
    float stored[ROWS * SCRIPT_MOST_ACTIONS], log_probs[ROWS];
} behaviour;

static behaviour behave(const scripted *s, float secret) {
    const frl_spaces *spaces = &s->trainer->learner.spaces;
    const uint64_t keys[ROWS] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    float observations[ROWS * SCRIPT_MOST_NUMBERS];
    for (int i = 0; i < ROWS * spaces->observation_size; i++) {
        int past_visible = i % spaces->observation_size - frl_visible_size(spaces);
        observations[i] = past_visible < 0                          ? sinf((float)i)
                          : past_visible < spaces->critic_only_size ? secret
                                                                    : 1;
    }
    behaviour b = {0};
    frl_agent_reload(s->agent);
    frl_agent_set_context(s->agent, (frl_slot_context){0}); // or a recurrent policy remembers the last call
    frl_agent_act(s->agent, ROWS, observations, b.best);
    frl_agent_explore(s->agent, ROWS, observations, keys, (frl_exploration){b.drawn, b.stored, b.log_probs});
    return b;
}

// A NaN would show even through a weight of zero.
START_TEST(no_action_depends_on_them) {
    const frl_algorithm *algorithm = NULL;
    for (int i = 0; (algorithm = frl_algorithm_at(i)); i++)
        for (int seed = 0; seed < MIXTURES; seed++) {
            tiny_job job;
            scripted s;
            tiny_job_begin(&job, algorithm, seed % 2 ? FRL_ACTION_BOX : 1 + (i + seed / 2) % 3);
            tiny_job_vary(&job, seed + 200);
            job.critic_only = true;
            scripted_open_with(&s, job.settings, tiny_job_spaces(&job));
            scripted_train(&s, tiny_job_script);
            behaviour told = behave(&s, 3);
            behaviour untold = behave(&s, NAN);
            ck_assert_msg(isfinite(untold.best[0]), "%s", tiny_job_describe(&job));
            ck_assert_mem_eq(&told, &untold, sizeof told);
            scripted_close(&s);
        }
}

// Whether the weights that meet the first critic-only number have changed, in every member.
static bool has_learnt_from_them(const scripted *fresh, const scripted *trained, frl_state weights) {
    static float before[2048], after[FRL_COUNT(before)];
    const frl_state_def *def = &trained->trainer->learner.graph->states[weights.id];
    ck_assert_uint_le(frl_state_items(def), FRL_COUNT(before));
    frl_download(fresh->trainer->session, weights, before);
    frl_download(trained->trainer->session, weights, after);
    int members = 0;
    for (int member = 0; member < def->members; member++) {
        bool changed = false;
        for (int row = member * def->rows; row < (member + 1) * def->rows; row++)
            changed |=
                before[row * def->cols + SCRIPT_OBSERVATIONS] != after[row * def->cols + SCRIPT_OBSERVATIONS];
        members += changed;
    }
    return members == def->members;
}

static void check_critics(const char *algo, const char *change, int wanted) {
    static const char *const first_layers[] = {"critic.0.weight", "critics.0.weight", "value.0.weight"};
    tiny_job job;
    scripted fresh;
    scripted trained;
    tiny_job_begin(&job, frl_algorithm_find(algo), FRL_ACTION_BOX);
    ck_assert(tiny_job_offer(&job, "activation_fn=tanh") && tiny_job_offer(&job, change));
    job.critic_only = true;
    scripted_open_with(&fresh, job.settings, tiny_job_spaces(&job));
    scripted_open_with(&trained, job.settings, tiny_job_spaces(&job));
    scripted_train(&trained, tiny_job_script);

    const frl_graph *g = trained.trainer->learner.graph;
    int found = 0;
    for (size_t i = 0; i < FRL_COUNT(first_layers); i++) {
        frl_state weights = frl_find_state(g, first_layers[i]);
        int action_size = i == 1 ? job.actions->size : 0;
        if (g->states[weights.id].cols == tiny_job_spaces(&job).observation_size + action_size)
            found += has_learnt_from_them(&fresh, &trained, weights);
    }
    ck_assert_msg(found == wanted, "%s: %d critics learnt", tiny_job_describe(&job), found);
    ck_assert_int_eq(frl_critic_only_warning(&job.settings) != NULL, wanted == 0);
    scripted_close(&fresh);
    scripted_close(&trained);
}

START_TEST(every_critic_learns_from_them_and_a_job_without_one_warns) {
    const frl_algorithm *algorithm = NULL;
    for (int i = 0; (algorithm = frl_algorithm_at(i)); i++) {
        bool has_none = strcmp(algorithm->name, "dqn") == 0 || strcmp(algorithm->name, "bc") == 0;
        check_critics(algorithm->name, "normalize=true",
                      has_none                              ? 0
                      : strcmp(algorithm->name, "iql") == 0 ? 2
                                                            : 1);
    }
    check_critics("reinforce", "baseline=false", 0);
}

START_TEST(their_statistics_are_their_own_and_stay_out_of_the_policy) {
    tiny_job job;
    scripted s;
    tiny_job_begin(&job, frl_algorithm_find("ppo"), FRL_ACTION_DISCRETE);
    ck_assert(tiny_job_offer(&job, "normalize=true"));
    scripted_open_with(&s, job.settings, tiny_job_spaces(&job));
    size_t plain_weights = frl_policy_weight_count(frl_trainer_policy(s.trainer));
    scripted_close(&s);

    job.critic_only = job.masked = true;
    scripted_open_with(&s, job.settings, tiny_job_spaces(&job));
    ck_assert_uint_eq(frl_policy_weight_count(frl_trainer_policy(s.trainer)), plain_weights);
    scripted_collect(&s, tiny_job_script);
    FRL_ASSERT_OK(scripted_learn(&s), s.error);
    double sum = 0;
    for (int step = 0; step < s.chunk.steps; step++)
        sum += s.observations[step * tiny_job_spaces(&job).observation_size + SCRIPT_OBSERVATIONS + 1];
    float means[2];
    scripted_read(&s, "critic_only.mean", 1, means);
    ck_assert_double_eq_tol(means[1], sum / s.chunk.steps, 1e-5);
    scripted_close(&s);
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("critic_only", no_action_depends_on_them,
                     every_critic_learns_from_them_and_a_job_without_one_warns,
                     their_statistics_are_their_own_and_stay_out_of_the_policy);
}
