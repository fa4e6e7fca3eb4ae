#include "core/base/file.h"
#include "core/job/settings_output.h"
#include "tests/unit/job_text.h"

#include <stdlib.h>

#define REFERENCE_PAGE FRL_SOURCE_DIR "/docs/settings.md"

static frl_error error;

START_TEST(a_resolved_job_reads_back_byte_for_byte) {
    static const char *const jobs[] = {
        PPO_JOB,
        SAC_JOB,
        PPO_JOB
        "preset: cleanrl\nnet_arch: []\neval_episodes: 0\nnormalize: {norm_obs: no, clip_reward: 1e30}",
        PPO_JOB "steps: 1e12\nseed: 9007199254740991\nn_envs: 6\nnet_arch: {pi: [1], vf: [2, 3, 4]}\n"
                "activation_fn: elu\northo_init: no\nlog_std_init: -2\nlearning_rate: 1e-5\n"
                "gamma: 0.30000000000000004\nbatch_size: 7\nn_steps: 12\nn_epochs: 3\ngae_lambda: 1\n"
                "clip_range: lin_0.1\nnormalize_advantage: no\nent_coef: 1e-8\nvf_coef: 2\nmax_grad_norm: 5\n"
                "eval_every: 8\neval_max_steps: 9\nlog_every: 10\ndevice: cpu\nthreads: 2\nactors: 3\n"
                "chunk_steps: 4\npolicy_lag: 2\nactor_timeout: 0.5\naction_bounds: [-1e-7, 3]",
        SAC_JOB
        "ent_coef: auto_1e-7\ntarget_entropy: 0\ngradient_steps: -1\ntrain_freq: [3, step]\ntau: 1\n"
        "n_critics: 5\nbuffer_size: 77\nlearning_starts: 0\ntarget_update_interval: 2\nnormalize: yes",
        SAC_JOB "ent_coef: 1\nchunk_steps: auto",
        DQN_JOB "net_arch: [7, 5]\nmax_grad_norm: null\ntd_loss: mse\ndueling: true",
        TD3_JOB "train_freq: [2, episode]\nnoise_type: ornstein-uhlenbeck\nnoise_std: 0.5",
        TD3_JOB "noise_type: None\ntarget_policy_noise: 0",
        PPO_JOB "preset: cleanrl\ntarget_kl: 0.03",
        "algo: a2c\nenv: any\nestimator: td0",
        "algo: reinforce\nenv: any\nbaseline: false\nnet_arch: [8]",
        "algo: reinforce\nenv: any\nnet_arch: {pi: [8], vf: []}",
    };
    for (size_t i = 0; i < FRL_COUNT(jobs); i++) {
        frl_settings settings;
        FRL_ASSERT_OK(frl_job_parse("job.yaml", jobs[i], strlen(jobs[i]), &settings, &error), error);
        frl_assert_reads_back(&settings);
    }
}
END_TEST

START_TEST(any_env_name_stays_text) {
    static const char *const names[] = {"null",
                                        "1e3",
                                        "a: b #c",
                                        "*x",
                                        " \"\\' ",
                                        "python:m:f",
                                        "\xE2\x80\x9C\xC2\xA0\xE2\x80\xA8\xF0\x9F\x98\x80\xE2\x80\x9D"};
    for (size_t i = 0; i < FRL_COUNT(names); i++) {
        frl_settings settings;
        FRL_ASSERT_OK(
            frl_job_resolve(&(frl_job_arguments){.algo = "ppo", .env = names[i]}, &settings, &error), error);
        ck_assert_str_eq(settings.env, names[i]);
        frl_assert_reads_back(&settings);
    }
}
END_TEST

START_TEST(help_lists_the_settings_of_one_algorithm_or_of_all) {
    frl_buffer help = {0};
    frl_settings_write_help("sac", &help);
    ck_assert(strstr(help.data, "\n  buffer_size ") && !strstr(help.data, "On-policy learning"));
    frl_buffer_clear(&help);
    frl_settings_write_help(NULL, &help);
    ck_assert(strstr(help.data, "\n  buffer_size ") && strstr(help.data, "\n  n_epochs "));
    frl_buffer_free(&help);
}
END_TEST

START_TEST(the_reference_page_is_current) {
    frl_buffer current = {0};
    frl_buffer page = {0};
    frl_settings_write_reference(&current);
    if (getenv("FASTRL_RENEW_DOCS"))
        FRL_ASSERT_OK(frl_file_replace(REFERENCE_PAGE, current.data, current.size, &error), error);
    FRL_ASSERT_OK(frl_file_read(REFERENCE_PAGE, INT32_MAX, &page, &error), error);
    ck_assert_msg(strcmp(page.data, current.data) == 0, "run this test with FASTRL_RENEW_DOCS=1");
    frl_buffer_free(&current);
    frl_buffer_free(&page);
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("settings_output", a_resolved_job_reads_back_byte_for_byte, any_env_name_stays_text,
                     help_lists_the_settings_of_one_algorithm_or_of_all, the_reference_page_is_current);
}
