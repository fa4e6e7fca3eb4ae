// What each setting accepts, and how settings bear on each other.
#include "tests/unit/job_text.h"

START_TEST(our_own_defaults_follow_the_algorithm) {
    frl_settings ppo = frl_job_text_settings(PPO_JOB "n_steps: 128");
    frl_settings sac = frl_job_text_settings(SAC_JOB);
    ck_assert(ppo.chunk_steps == 128 && ppo.policy_lag == 0 && sac.chunk_steps == 16 && sac.policy_lag == 1);
    ck_assert(sac.steps == 100000 && sac.seed == 0 && sac.n_envs == 1 && sac.actor_timeout_seconds == 60);
    ck_assert(sac.threads == 0 && sac.actors == FRL_AUTO && sac.log_every == 0 &&
              strcmp(sac.device, "auto") == 0);
    ck_assert(sac.eval_every == 0 && sac.eval_episodes == 10 && sac.eval_max_steps == 10000);
    ck_assert(!sac.normalize.norm_obs && !sac.normalize.norm_reward && !sac.action_bounds.given);
    ck_assert(sac.ent_coef.automatic && sac.ent_coef.value == 1 && !ppo.ent_coef.automatic);
}
END_TEST

START_TEST(the_zoos_spellings_reach_their_fields) {
    frl_settings s = frl_job_text_settings(
        SAC_JOB "policy: 'MlpPolicy'\nlearning_rate: lin_7.3e-4\nent_coef: auto_0.1\ngradient_steps: -1\n"
                "train_freq: [8, \"step\"]\nnet_arch: {pi: [], qf: [400, 300]}\nactivation_fn: nn.LeakyReLU\n"
                "normalize: {norm_reward: False, clip_obs: 5}\naction_bounds: [-2, 0.5]\ntarget_entropy: -3\n"
                "seed: 9007199254740991\nuse_sde: False\nn_steps: 1\npolicy_kwargs: {}\n");
    ck_assert(s.learning_rate.linear && s.learning_rate.initial == 7.3e-4);
    ck_assert(s.ent_coef.automatic && s.ent_coef.value == 0.1);
    ck_assert(!s.target_entropy.automatic && s.target_entropy.value == -3);
    ck_assert(s.gradient_steps == -1 && s.train_freq == 8 && s.seed == FRL_MAX_SEED);
    ck_assert(s.net_arch.actor.count == 0 && s.net_arch.critic.count == 2 &&
              s.net_arch.critic.widths[1] == 300);
    ck_assert_int_eq(s.activation_fn, FRL_LEAKY_RELU);
    ck_assert(s.normalize.norm_obs && !s.normalize.norm_reward && s.normalize.clip_obs == 5);
    ck_assert(s.action_bounds.given && s.action_bounds.low == -2 && s.action_bounds.high == 0.5);
}
END_TEST

#define ENV "\nenv: a\n"

START_TEST(defaults_follow_the_policy_whichever_layer_names_it) {
    frl_settings s = frl_job_text_settings(PPO_JOB "policy: CnnLstmPolicy");
    ck_assert(s.n_steps == 128 && s.chunk_steps == 128 && s.batch_size == 128);
    ck_assert(s.net_arch.actor.count == 0 && s.net_arch.critic.count == 0 && s.cnn.shared);
    s = frl_job_text_settings(PPO_JOB "net_arch.vf: [7]\nn_steps: 2048\npolicy: CnnLstmPolicy");
    ck_assert(s.n_steps == 2048 && s.net_arch.actor.count == 0 && s.net_arch.critic.widths[0] == 7);
    s = frl_job_text_settings(PPO_JOB "policy: MultiInputPolicy");
    ck_assert(s.n_steps == 2048 && s.batch_size == 64 && s.net_arch.actor.count == 2);
    s = frl_job_text_settings("algo: a2c" ENV "policy: MlpLstmPolicy");
    ck_assert(s.n_steps == 5 && s.recurrence.hidden_size == 256 && s.recurrence.for_critic);
    s = frl_job_text_settings("algo: td3" ENV "policy: CnnPolicy");
    ck_assert(s.net_arch.actor.widths[0] == 256 && s.net_arch.critic.widths[1] == 256 && !s.cnn.shared);
    ck_assert_int_eq(frl_job_text_settings("algo: dqn" ENV "policy: CnnPolicy").net_arch.critic.count, 0);
}
END_TEST

START_TEST(the_extractors_spellings_reach_their_fields) {
    frl_settings s = frl_job_text_settings(
        PPO_JOB
        "policy: MlpLstmPolicy\nfeatures_extractor_class: torch_layers.NatureCNN\n"
        "features_extractor_kwargs: {features_dim: 128}\ncnn_arch: [[16, 5, 2]]\nnormalize_images: no");
    ck_assert(s.policy == FRL_CNN_LSTM_POLICY && s.cnn.features == 128 && s.net_arch.actor.count == 0);
    ck_assert(s.cnn.layers.count == 1 && s.cnn.layers.at[0].filters == 16 && s.cnn.raw_pixels);
    ck_assert(s.cnn.layers.at[0].window.size == 5 && s.cnn.layers.at[0].window.stride == 2);
    s = frl_job_text_settings(SAC_JOB
                              "policy: MultiInputPolicy\nfeatures_extractor_kwargs.cnn_output_dim: 9");
    ck_assert(s.cnn.part_features == 9 && !s.cnn.raw_pixels);
}
END_TEST

START_TEST(settings_of_images_and_memory_are_refused_where_they_do_not_fit) {
    static const char *const cases[][2] = {
        {"algo: ppo_lstm" ENV, "write algo: ppo, with policy: MlpLstmPolicy"},
        {"algo: RecurrentPPO" ENV, "write algo: ppo, with policy: MlpLstmPolicy"},
        {PPO_JOB "policy: MlpGruPolicy", "set recurrent_cell: gru"},
        {PPO_JOB "features_extractor_class: Impala", "describe your own network with cnn_arch"},
        {SAC_JOB "policy: CnnLstmPolicy", "job.yaml:3: CnnLstmPolicy is recurrent"},
        {SAC_JOB "lstm_hidden_size: 8", "is a setting of ppo, not of sac"},
        {PPO_JOB "lstm_hidden_size: 8", "job.yaml:3: lstm_hidden_size has no effect unless policy is"},
        {PPO_JOB "policy: CnnPolicy\nrecurrent_cell: gru", "recurrent_cell has no effect"},
        {PPO_JOB "policy: MlpLstmPolicy\nshared_lstm: true", "job.yaml:4: shared_lstm gives the critic"},
        {PPO_JOB
         "policy: CnnLstmPolicy\nshared_lstm: on\nenable_critic_lstm: off\nshare_features_extractor: no",
         "share_features_extractor cannot be false"},
        {"algo: reinforce" ENV "policy: MlpLstmPolicy\nbaseline: no\nenable_critic_lstm: no",
         "without a baseline"},
        {PPO_JOB "cnn_arch: [[8, 3, 1]]", "cnn_arch has no effect unless policy begins with"},
        {PPO_JOB "share_features_extractor: false", "share_features_extractor has no effect"},
        {"algo: dqn" ENV "policy: CnnPolicy\nshare_features_extractor: true", "not of dqn"},
        {PPO_JOB "policy: MultiInputPolicy\nfeatures_dim: 8", "features_dim has no effect"},
        {PPO_JOB "policy: CnnPolicy\ncnn_output_dim: 8", "cnn_output_dim has no effect"},
        {PPO_JOB "policy: CnnPolicy\nactivation_fn: relu", "activation_fn has no effect"},
        {PPO_JOB "policy: CnnPolicy\ncnn_arch: [32, 8, 4]", "write it like [[32, 8, 4], [64, 4, 2]]"},
        {PPO_JOB "policy: CnnPolicy\ncnn_arch: []", "a list of [filters, size, stride]"},
        {PPO_JOB "policy: CnnPolicy\ncnn_arch: [[8, 3, 0]]",
         "a stride in cnn_arch must be a whole number from 1"},
        {PPO_JOB "policy: CnnPolicy\ncnn_arch: [[8, 65, 1]]",
         "size in cnn_arch must be a whole number from 1 to 64"},
        {PPO_JOB "features_extractor_class: MyNet", "FlattenExtractor, NatureCNN or CombinedExtractor"},
        {PPO_JOB "features_extractor_kwargs: {depth: 2}",
         "unknown setting \"features_extractor_kwargs.depth\""},
    };
    frl_assert_jobs_refused(cases, FRL_COUNT(cases));
}
END_TEST

START_TEST(a_wrong_key_is_told_which_kind_of_wrong_it_is) {
    static const char *const cases[][2] = {
        {SAC_JOB "learing_rate: 1",
         "job.yaml:3: unknown setting \"learing_rate\" for sac; did you mean \"learning_rate\"?"},
        {SAC_JOB "lr: 1", "did you mean \"learning_rate\"?"},
        {SAC_JOB "norm_obs: true", "did you mean \"normalize.norm_obs\"?"},
        {SAC_JOB "normalize:\n  norm_ob: true", "job.yaml:4: unknown setting \"normalize.norm_ob\""},
        {SAC_JOB "colour: red", "unknown setting \"colour\" for sac; `fastrl-client"},
        {SAC_JOB "n_epochs: 4", "job.yaml:3: \"n_epochs\" is a setting of ppo, not of sac"},
        {SAC_JOB "net_arch: {pi: [1], vf: [1]}", "did you mean \"net_arch.qf\"?"},
        {PPO_JOB "net_arch: {pi: [1], qf: [1]}", "did you mean \"net_arch.vf\"?"},
        {PPO_JOB "verbose: 1", "job.yaml:3: \"verbose\" is a Stable-Baselines3 setting that"},
        {PPO_JOB "stats_window_size: 10", "does not have for ppo"},
        {PPO_JOB "stats_window_size: 0", "does not have for ppo"},
        {SAC_JOB "n_steps: 2048", "from 1 to 1024"},
        {PPO_JOB "policy_kwargs: \"dict(net_arch=[8])\"", "at the top level"},
        {PPO_JOB "steps: 5\nn_timesteps: 6", "job.yaml:4: steps is given twice, first on line 3"},
        {PPO_JOB "normalize: {clip_obs: 1}\nnormalize.clip_obs: 2", "given twice"},
        {PPO_JOB "net_arch.pi: [1]\nnet_arch: [2]", "job.yaml:4: net_arch would undo net_arch.pi"},
        {"", "job.yaml: the job has no algo"},
        {"algo: ppo", "the job has no env"},
        {"model: a.xml\nrewards: {alive: 1}", "job.yaml: this is a task file, not a job file"},
        {"env: a\nalgorithm: ppo", "job.yaml:2: unknown setting \"algorithm\"; did you mean \"algo\"?"},
    };
    frl_assert_jobs_refused(cases, FRL_COUNT(cases));
}
END_TEST

START_TEST(a_wrong_value_is_told_what_would_be_right) {
    static const char *const cases[][2] = {
        {PPO_JOB "gamma: 1.5", "job.yaml:3: gamma must be a number from 0 to 1, not \"1.5\""},
        {PPO_JOB "gamma: 0,99", "write numbers like"},
        {PPO_JOB "gamma: nan", "gamma must be"},
        {PPO_JOB "gamma:", "not nothing"},
        {PPO_JOB "gamma: true", "gamma must be"},
        {PPO_JOB "clip_range: 0", "above 0"},
        {PPO_JOB "steps: 100k", "write numbers like"},
        {PPO_JOB "steps: 100.000", "could mark thousands"},
        {PPO_JOB "steps: 2.5", "a whole number"},
        {PPO_JOB "steps: 1e99", "a whole number"},
        {PPO_JOB "seed: 9007199254740993", "seed must be"},
        {PPO_JOB "threads: 0", "auto or a whole number"},
        {PPO_JOB "ent_coef: auto", "ent_coef must be a number"},
        {PPO_JOB "learning_rate: lin_", "lin_X or cos_X"},
        {PPO_JOB "ortho_init: maybe", "true or false"},
        {PPO_JOB "net_arch: 64", "like [64, 64]"},
        {PPO_JOB "net_arch: [1,024]", "never thousands"},
        {PPO_JOB "net_arch: [1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1]", "the limit is 16"},
        {PPO_JOB "net_arch: {pi: [8]}", "needs both pi and vf"},
        {PPO_JOB "action_bounds: [1, 1]", "low below high"},
        {PPO_JOB "activation_fn: rleu", "did you mean \"relu\"?"},
        {PPO_JOB "max_policy_lag: 1", "unless pacing is free"},
        {PPO_JOB "activation_fn: nn.GELU", "gelu is not available"},
        {PPO_JOB "preset: clean", "did you mean \"cleanrl\"?"},
        {SAC_JOB "ent_coef: auto_0", "above 0"},
        {SAC_JOB "gradient_steps: 0", "-1 or a whole number"},
        {SAC_JOB "train_freq: [1, episode]\nn_envs: 2", "in episodes needs one env"},
        {SAC_JOB "buffer_size: 2147483648", "to 2000000000"},
        {"algo: sca\nenv: a", "job.yaml:1: algo must be ppo, a2c, "},
        {"algo: sca\nenv: a", ", not \"sca\"; did you mean \"sac\"?"},
        {"algo: sac\nenv: \"a\\nb\"", "env must be a line"},
        {"format_version: 2\nalgo: new\n", "upgrade fastrl"},
    };
    frl_assert_jobs_refused(cases, FRL_COUNT(cases));
}
END_TEST

START_TEST(settings_that_clash_or_would_do_nothing_are_refused) {
    static const char *const cases[][2] = {
        {PPO_JOB "chunk_steps: 100", "job.yaml:3: chunk_steps (100) must divide n_steps (2048)"},
        {PPO_JOB "actors: 2", "job.yaml:3: actors (2) is more than n_envs (1)"},
        {PPO_JOB "batch_size: 1", "needs a batch_size above 1"},
        {PPO_JOB "n_steps: 1", "needs n_steps x n_envs above 1"},
        {PPO_JOB "n_steps: 16777216\nn_envs: 4096", "n_steps x n_envs is 68719476736"},
        {SAC_JOB "train_freq: 16777216\nn_envs: 2", "train_freq x n_envs"},
        {SAC_JOB "chunk_steps: 16777216\nn_envs: 2", "chunk_steps x n_envs"},
        {SAC_JOB "buffer_size: 3\nn_envs: 4", "cannot hold one step"},
        {SAC_JOB "eval_episodes: 0\neval_every: 100", "job.yaml:4: eval_every has no effect"},
        {SAC_JOB "eval_max_steps: 5\neval_episodes: 0", "job.yaml:3: eval_max_steps has no effect"},
        {SAC_JOB "ent_coef: 0.2\ntarget_entropy: -1", "target_entropy has no effect"},
        {SAC_JOB "tau: 0\ntarget_update_interval: 5", "target_update_interval has no effect"},
        {SAC_JOB "normalize.clip_obs: 5", "normalize.clip_obs has no effect"},
        {SAC_JOB "normalize: {norm_reward: no, clip_reward: 5}", "normalize.clip_reward has no effect"},
        {SAC_JOB "net_arch: []\nactivation_fn: tanh", "activation_fn has no effect"},
    };
    frl_assert_jobs_refused(cases, FRL_COUNT(cases));
    ck_assert_int_eq(frl_job_text_settings(PPO_JOB "batch_size: 1\nnormalize_advantage: no").batch_size, 1);
    ck_assert(!frl_job_text_settings(SAC_JOB "ent_coef: 0.2\ntarget_entropy: auto").ent_coef.automatic);
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("settings", our_own_defaults_follow_the_algorithm, the_zoos_spellings_reach_their_fields,
                     defaults_follow_the_policy_whichever_layer_names_it,
                     the_extractors_spellings_reach_their_fields,
                     settings_of_images_and_memory_are_refused_where_they_do_not_fit,
                     a_wrong_key_is_told_which_kind_of_wrong_it_is, a_wrong_value_is_told_what_would_be_right,
                     settings_that_clash_or_would_do_nothing_are_refused);
}
