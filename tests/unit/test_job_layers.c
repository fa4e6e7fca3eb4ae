// Defaults, preset, file and flags over each other.
#include "core/algo/algorithms.h"
#include "core/job/presets.h"
#include "tests/unit/job_text.h"
#include "tests/unit/scratch.h"

#define SET(...)                                  \
    .assignments = (const char *[]){__VA_ARGS__}, \
    .assignment_count = FRL_COUNT(((const char *[]){__VA_ARGS__}))

static frl_settings settings;
static frl_error error;

static bool resolve(const char *file_text, frl_job_arguments arguments) {
    arguments.path = file_text ? frl_scratch_write("job.yaml", file_text) : NULL;
    return frl_job_resolve(&arguments, &settings, &error);
}

START_TEST(each_layer_wins_over_the_one_below) {
    frl_job_arguments flags = {.env = "CartPole-v1",
                               .steps = "2e3",
                               .seed = "07",
                               .preset = "cleanrl",
                               SET("n_epochs=6", "n_epochs = 7", "net_arch.vf=[8]")};
    FRL_ASSERT_OK(resolve("{algo: ppo, env: other, n_envs: 2, n_epochs: 5, n_timesteps: 9}", flags), error);
    ck_assert(settings.gamma == 0.99 && settings.n_steps == 128 && settings.n_envs == 2);
    ck_assert(settings.n_epochs == 7 && settings.steps == 2000 && settings.seed == 7);
    ck_assert(settings.net_arch.actor.count == 2 && settings.net_arch.critic.count == 1);
}
END_TEST

START_TEST(a_whole_replaces_its_parts_and_a_dotted_key_changes_one) {
    const char *file = PPO_JOB "normalize: {clip_obs: 5, norm_reward: false}";
    FRL_ASSERT_OK(resolve(file, (frl_job_arguments){SET("normalize=true")}), error);
    ck_assert(settings.normalize.norm_reward && settings.normalize.clip_obs == 10);
    FRL_ASSERT_OK(resolve(file, (frl_job_arguments){SET("normalize.norm_reward=true")}), error);
    ck_assert(settings.normalize.norm_reward && settings.normalize.clip_obs == 5);
    FRL_ASSERT_OK(resolve(PPO_JOB, (frl_job_arguments){SET("normalize.norm_obs=true")}), error);
    ck_assert(settings.normalize.norm_obs && !settings.normalize.norm_reward);
}
END_TEST

START_TEST(a_flag_may_turn_off_what_the_file_tuned_but_not_tune_what_is_off) {
    FRL_ASSERT_OK(resolve(SAC_JOB "eval_every: 500", (frl_job_arguments){SET("eval_episodes=0")}), error);
    ck_assert_int_eq(settings.eval_every, 0);
    FRL_ASSERT_FAILS(resolve(SAC_JOB "eval_episodes: 0", (frl_job_arguments){SET("eval_every=500")}), error,
                     FRL_BAD_INPUT, "--set eval_every: eval_every has no effect");
}
END_TEST

START_TEST(bad_flags_are_named) {
    const struct {
        frl_job_arguments flags;
        const char *message;
    } cases[] = {
        {{.steps = "-5"}, "--steps: steps must be"},
        {{.env = ""}, "--env: env must be"},
        {{.env = "caf\xE9"}, "--env: env must be"},
        {{.algo = "sac"}, "job.yaml:3: \"n_epochs\" is a setting of ppo"},
        {{.env = "Other-v0", .preset = "cleanrl"},
         "--preset: the preset cleanrl has no settings for ppo on Other-v0"},
        {{.seed = "1", SET("seed=2")}, "--set seed: seed is also given by --seed"},
        {{SET("gamma")}, "--set: expected KEY=VALUE"},
        {{SET(" =1")}, "--set: expected KEY=VALUE"},
        {{SET("gamma=")}, "--set gamma: gamma must be"},
        {{SET("gama=1")}, "did you mean \"gamma\"?"},
        {{SET("net_arch=[64")}, "--set net_arch: invalid YAML"},
        {{SET("format_version=1")}, "unknown setting"},
    };
    for (size_t i = 0; i < FRL_COUNT(cases); i++)
        FRL_ASSERT_FAILS(resolve(PPO_JOB "n_epochs: 2", cases[i].flags), error, FRL_BAD_INPUT,
                         cases[i].message);
    FRL_ASSERT_FAILS(resolve(NULL, (frl_job_arguments){.env = "a"}), error, FRL_BAD_INPUT, "give --algo");
}
END_TEST

// Also shows that the entry is well formed, which the library takes on trust.
static void expect_entry_resolves(const frl_preset *preset, const frl_yaml *entry) {
    const frl_yaml *algo = frl_yaml_find(entry, "algo");
    const frl_yaml *envs = frl_yaml_find(entry, "envs");
    ck_assert(algo && frl_yaml_find(entry, "settings") && entry->count == (envs ? 3 : 2));
    for (int i = 0; i < (envs ? envs->count : 1); i++) {
        frl_job_arguments flags = {.algo = algo->text,
                                   .env = envs ? envs->items[i].value->text : "gym:any",
                                   .preset = preset->name,
                                   SET("dataset=any")};
        flags.assignment_count = frl_algorithm_find(algo->text)->offline ? 1 : 0;
        FRL_ASSERT_OK(resolve(NULL, flags), error);
    }
}

START_TEST(every_entry_of_every_preset_resolves) {
    frl_arena arena = {0};
    const frl_preset *preset = NULL;
    for (int i = 0; (preset = frl_preset_at(i)); i++) {
        const frl_yaml *entries =
            frl_yaml_load(&arena, preset->file_name, preset->text, preset->size, &error);
        FRL_ASSERT_OK(entries, error);
        ck_assert(entries->kind == FRL_YAML_LIST && entries->count > 0);
        for (int j = 0; j < entries->count; j++)
            expect_entry_resolves(preset, entries->items[j].value);
    }
    frl_arena_free(&arena);
}
END_TEST

START_TEST(cleanrl_tells_discrete_from_continuous_envs) {
    frl_settings discrete = frl_job_text_settings(PPO_JOB "preset: cleanrl");
    frl_settings continuous = frl_job_text_settings("{algo: ppo, env: HalfCheetah-v5, preset: cleanrl}");
    ck_assert(discrete.n_envs == 4 && discrete.chunk_steps == 128 && !discrete.normalize.norm_obs);
    ck_assert(continuous.n_envs == 1 && continuous.learning_rate.linear && continuous.normalize.norm_obs);
    ck_assert_int_eq(frl_job_text_settings(SAC_JOB "preset: cleanrl").learning_starts, 5000);
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("job_layers", each_layer_wins_over_the_one_below,
                     a_whole_replaces_its_parts_and_a_dotted_key_changes_one,
                     a_flag_may_turn_off_what_the_file_tuned_but_not_tune_what_is_off, bad_flags_are_named,
                     every_entry_of_every_preset_resolves, cleanrl_tells_discrete_from_continuous_envs);
}
