// The settings of DQN, DDPG and TD3, the pace of their updates, and the work in them.
#include "tests/unit/scripted.h"

static script_outcome five_steps(int age, int64_t step, float action) {
    (void)step;
    return (script_outcome){(float)age, action, age == 4 ? FRL_STEP_TRUNCATED : 0};
}

START_TEST(settings_without_an_effect_are_refused) {
    static const char *const cases[][2] = {
        {DQN_JOB "net_arch: {pi: [8], qf: [8]}", "write it like [64, 64]"},
        {DQN_JOB "net_arch.qf: [8]", "not of dqn"},
        {DQN_JOB "net_arch.pi: [8]", "not of dqn"},
        {DQN_JOB "n_critics: 2", "not of dqn"},
        {DQN_JOB "noise_type: normal", "not of dqn"},
        {DQN_JOB "exploration_fraction: 0\nexploration_initial_eps: 0.5",
         "exploration_initial_eps has no effect"},
        {DQN_JOB "tau: 0\ntarget_update_interval: 5", "target_update_interval has no effect while tau is 0"},
        {DQN_JOB "exploration_final_eps: 5", "from 0 to 1"},
        {DQN_JOB "td_loss: l2", "huber or mse"},
        {DQN_JOB "duelling: true", "did you mean \"dueling\""},
        {TD3_JOB "target_update_interval: 2", "not of td3"},
        {TD3_JOB "noise_std: 0.3", "noise_std has no effect while noise_type is null"},
        {TD3_JOB "noise_type: pink", "null, normal or ornstein-uhlenbeck"},
        {TD3_JOB "noise_type: [normal]", "null, normal or ornstein-uhlenbeck"},
        {TD3_JOB "action_noise: normal", "use noise_type and noise_std"},
        {TD3_JOB "target_policy_noise: 0\ntarget_noise_clip: 0.1", "target_noise_clip has no effect"},
        {TD3_JOB "train_freq: [1, epoch]", "must be step or episode"},
        {"algo: ddpg\nenv: Pendulum-v1\ntarget_policy_noise: 0.1", "is a setting of td3"},
    };
    frl_assert_jobs_refused(cases, FRL_COUNT(cases));
}

START_TEST(bursts_follow_episodes_and_the_last_step) {
#define EPISODIC TD3_JOB "net_arch: [4]\nbatch_size: 4\nchunk_steps: 3\n"
    static const struct {
        const char *job;
        int steps, updates;
    } cases[] = {
        {EPISODIC "steps: 30\nlearning_starts: 12\ntrain_freq: [1, episode]\ngradient_steps: -1", 30, 20},
        {EPISODIC "steps: 33\nlearning_starts: 0\ntrain_freq: [2, episode]\ngradient_steps: -1", 33, 33},
        {EPISODIC "steps: 33\nlearning_starts: 10\ntrain_freq: [2, episode]\ngradient_steps: 7", 33, 21},
    };
    for (size_t i = 0; i < FRL_COUNT(cases); i++) {
        scripted s;
        scripted_open(&s, cases[i].job, false);
        scripted_train(&s, five_steps);
        ck_assert_int_eq(frl_trainer_progress(s.trainer).steps, cases[i].steps);
        ck_assert_int_eq(frl_trainer_progress(s.trainer).updates, cases[i].updates);
        scripted_close(&s);
    }
}

START_TEST(td3s_actor_pays_for_one_critic) {
    scripted s;
    scripted_open(&s, TD3_JOB "net_arch: [4]\nbuffer_size: 10\nn_critics: 5", false);
    const frl_graph *g = s.trainer->learner.graph;
    const frl_program_def *actor = &g->programs[frl_find_program(g, "actor").id];
    ck_assert_int_gt(actor->end_node, actor->first_node);
    for (int id = actor->first_node; id < actor->end_node; id++)
        ck_assert_int_le(g->nodes[id].shape.members, 1);
    scripted_close(&s);
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("dqn_td3", settings_without_an_effect_are_refused,
                     bursts_follow_episodes_and_the_last_step, td3s_actor_pays_for_one_critic);
}
