// Zoo files: which entry counts, layers, refusals and Python literals. tests/reference has the zoo's own
// files.
#include "core/format/python_literal.h"
#include "core/format/yaml_json.h"
#include "core/job/sweep_file.h"
#include "tests/unit/job_text.h"
#include "tests/unit/scratch.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#define SET(...)                                  \
    .assignments = (const char *[]){__VA_ARGS__}, \
    .assignment_count = FRL_COUNT(((const char *[]){__VA_ARGS__}))
#define FLAGS(...) ((frl_job_arguments){__VA_ARGS__})

static frl_settings settings;
static frl_error error;
static char notes[4096];

static bool resolve(frl_job_arguments arguments) {
    frl_zoo_files files = {0};
    arguments.zoo_files = &files;
    bool resolved = frl_job_resolve(&arguments, &settings, &error);
    snprintf(notes, sizeof notes, "%s", files.notes.size > 0 ? files.notes.data : "");
    frl_zoo_files_free(&files);
    return resolved;
}

// The entry starts on line 2 of ppo.yml.
static bool resolve_entry(const char *entry, frl_job_arguments arguments) {
    char text[1024];
    snprintf(text, sizeof text, "Pendulum-v1:\n  %s\n", entry);
    arguments.zoo = frl_scratch_write("ppo.yml", text);
    arguments.env = arguments.env ? arguments.env : "Pendulum-v1";
    return resolve(arguments);
}

START_TEST(the_first_entry_that_fits_counts_alone) {
    const char *text = "default: {n_timesteps: 1, n_envs: 9}\natari: {n_timesteps: 2}\n"
                       "Hopper-v2: {n_timesteps: 3}\nHopper-v4: {n_timesteps: 4}\n"
                       "Ant-v4: {n_timesteps: 5}\nAnt-v5: {n_timesteps: 6}\nReacher-v2: {n_timesteps: 7}\n"
                       "ALE/Pong-v5: {n_timesteps: 8}\npython:mine:make: {n_timesteps: 9}\n"
                       "Broken-v0: {policy_kwargs: 'dict(', gama: 1, gama: 2}\n";
    const struct {
        const char *env;
        int steps;
        const char *note;
    } cases[] = {
        {"Hopper-v5", 4, "PPO.yaml:4: Hopper-v5 has no entry of its own, so it gets \"Hopper-v4\"\n"},
        {"gym:Hopper-v5", 4, "\"Hopper-v4\""},
        {"gym:Hopper-v3", 1, "\"default\""},
        {"Ant-v5", 6, ""},
        {"gym:my.envs:Ant-v4", 5, ""},
        {"Reacher-v5", 7, "\"Reacher-v2\""},
        {"gym:ALE/Pong-v5", 8, ""},
        {"gym:ALE/Qbert-v5", 2, "\"atari\""},
        {"gym:QbertNoFrameskip-v4", 2, "\"atari\""},
        {"python:mine:make", 9, ""},
        {"robot.yaml", 1, "\"default\""},
    };
    for (size_t i = 0; i < FRL_COUNT(cases); i++) {
        FRL_ASSERT_OK(resolve(FLAGS(.zoo = frl_scratch_write("PPO.yaml", text), .env = cases[i].env)), error);
        ck_assert_str_eq(settings.algo, "ppo");
        ck_assert_int_eq(settings.steps, cases[i].steps);
        ck_assert_int_eq(settings.n_envs, cases[i].steps == 1 ? 9 : 1);
        ck_assert_msg(cases[i].note[0] ? strstr(notes, cases[i].note) != NULL : !notes[0], "%s", notes);
    }
}
END_TEST

START_TEST(an_entry_lies_over_the_preset_and_under_the_file_and_flags) {
    frl_scratch_write("jobs/tuned/ppo.yml",
                      "CartPole-v1: {n_envs: 2, n_epochs: 3, gamma: 0.5, n_timesteps: 7}");
    const char *job = frl_scratch_write("jobs/job.yaml", PPO_JOB "preset: cleanrl\nzoo: tuned\nn_epochs: 5");
    FRL_ASSERT_OK(resolve(FLAGS(.path = job, .steps = "9")), error);
    ck_assert(settings.n_steps == 128 && settings.n_envs == 2 && settings.gamma == 0.5);
    ck_assert(settings.n_epochs == 5 && settings.steps == 9);
    frl_assert_reads_back(&settings);
    FRL_ASSERT_OK(resolve(FLAGS(.path = job, SET("zoo=null"))), error);
    ck_assert(settings.n_envs == 4 && settings.gamma == 0.99);
    FRL_ASSERT_FAILS(resolve(FLAGS(.path = job, .zoo = "tuned")), error, FRL_NOT_FOUND, "--zoo: ");
    FRL_ASSERT_FAILS(resolve(FLAGS(.path = job, .algo = "a2c", SET("preset=zoo"))), error, FRL_NOT_FOUND,
                     "job.yaml:4: ");
}
END_TEST

START_TEST(a_higher_layer_can_drop_what_fastrl_lacks) {
    const char *entry = "{policy: CnnPolicy, env_wrapper: a.B, n_envs: 3, policy_kwargs: "
                        "'dict(activation_fn=nn.GELU, ortho_init=False)'}";
    FRL_ASSERT_FAILS(resolve_entry(entry, FLAGS(SET("policy=MlpPolicy"))), error, FRL_BAD_INPUT, "a.B\n");
    ck_assert(strstr(error.message, "GELU") && !strstr(error.message, "Cnn"));
    FRL_ASSERT_OK(
        resolve_entry(entry, FLAGS(SET("policy=MlpPolicy", "env_wrapper=null", "activation_fn=elu"))), error);
    ck_assert(settings.n_envs == 3 && settings.activation_fn == FRL_ELU && !settings.ortho_init);
}
END_TEST

START_TEST(what_has_no_effect_is_left_out_with_a_note_or_used_once_it_has_one) {
    FRL_ASSERT_OK(resolve_entry("sde_sample_freq: 4", FLAGS(0)), error);
    ck_assert(settings.sde.sample_freq == -1 && strstr(notes, "ppo.yml:2: sde_sample_freq has no effect"));
    FRL_ASSERT_OK(resolve_entry("sde_sample_freq: 4", FLAGS(SET("use_sde=true"))), error);
    ck_assert(settings.sde.sample_freq == 4 && !notes[0]);
    FRL_ASSERT_OK(resolve_entry("{frame_stack: 2, normalize: true}", FLAGS(.algo = "sac")), error);
    ck_assert(strstr(notes, "named after ppo, and read for sac") && strstr(notes, "in the other order"));
    FRL_ASSERT_OK(
        resolve_entry("{policy: MultiInputPolicy, env_kwargs: {g: 9.0}}", FLAGS(.env = "gym:Pendulum-v1")),
        error);
    ck_assert_str_eq(settings.env_kwargs, "{\"g\":9.0}");
}
END_TEST

START_TEST(refusals_name_the_line_and_the_feature) {
    static const char *const cases[][2] = {
        {"policy: TransformerPolicy", "ppo.yml:2: policy must be MlpPolicy, "},
        {"callback:\n    - a.Stop: {after: 1}\n    - b.Log",
         "ppo.yml:2: fastrl does not have the callback a.Stop, nor b.Log"},
        {"vec_env_wrapper: rl_zoo3.wrappers.FrameSkip", "does not have the vec_env_wrapper"},
        {"env_wrapper: [{a.B: null, size: 1}]", "with any arguments indented"},
        {"env_wrapper: {rl_zoo3.wrappers.FrameSkip: {n: 2}}", "FrameSkip takes one argument"},
        {"env_kwargs: {g: 1}", "ppo.yml:2: env_kwargs has no effect"},
        {"normalize: {gamma: 0.5}", "no gamma for normalize"},
        {"normalize: dict(training=False)", "normalize.training"},
        {"replay_buffer_kwargs: dict(handle_timeout_termination=False)",
         "handle_timeout_termination=\"False\""},
        {"policy_kwargs: dict(net_arch=[8, dict(pi=[8])])", "layers that the actor and the critic share"},
        {"policy_kwargs: dict(features_extractor_class=Mine)", "features_extractor_class \"Mine\""},
        {"policy_kwargs: dict(optimizer_class=th.optim.AdamW)", "\"th.optim.AdamW\", only Adam"},
        {"policy_kwargs: dict(optimizer_kwargs=dict(weight_decay=0.1))", "weight_decay=\"0.1\""},
        {"policy_kwargs: dict(optimizer_kwargs={})", "change Adam's eps or betas"},
        {"policy_kwargs: '[1]'", "policy_kwargs must be like"},
        {"n_envs: 2\n  gama: 0.9", "ppo.yml:3: unknown setting \"gama\" for ppo; did you mean \"gamma\"?"},
        {"python: ./program", "a zoo file cannot set python"},
        {"policy_kwargs: dict(init_from='x')", "a zoo file cannot set init_from"},
        {"preset: small", "a zoo file cannot set preset"},
        {"", "ppo.yml:1: the entry \"Pendulum-v1\" must hold"},
    };
    for (size_t i = 0; i < FRL_COUNT(cases); i++) {
        bool accepted = resolve_entry(cases[i][0], FLAGS(0));
        ck_assert_msg(!accepted, "accepted %s", cases[i][0]);
        FRL_ASSERT_FAILS(accepted, error, FRL_BAD_INPUT, cases[i][1]);
    }
    FRL_ASSERT_FAILS(resolve_entry("{}", FLAGS(.env = "Pendulum-v0")), error, FRL_BAD_INPUT,
                     "no entry for Pendulum-v0, and none called default, but one for Pendulum-v1");
    FRL_ASSERT_FAILS(resolve(FLAGS(.zoo = "qrdqn.yml", .env = "a")), error, FRL_BAD_INPUT, "give --algo");
    FRL_ASSERT_FAILS(resolve(FLAGS(.zoo = "ppo.yml")), error, FRL_BAD_INPUT, "give --env");
    FRL_ASSERT_FAILS(resolve(FLAGS(.zoo = frl_scratch_write("ppo.yml", PPO_JOB), .env = "a")), error,
                     FRL_BAD_INPUT, "this is a job file");
}
END_TEST

START_TEST(a_job_from_the_network_opens_no_zoo_file) {
    char text[FRL_MAX_PATH_BYTES];
    snprintf(text, sizeof text, PPO_JOB "zoo: %s", frl_scratch_write("ppo.yml", "default: {}"));
    const char *const cases[][2] = {{text, "job.yaml:3: only a client reads zoo files"}};
    frl_assert_jobs_refused(cases, 1);
}
END_TEST

START_TEST(a_sweep_reads_each_file_once_and_notes_each_thing_once) {
    frl_scratch_write("ppo.yml", "default: {n_envs: 2}");
    const char *path = frl_scratch_write("a2c.yml", "default: {n_envs: 3}");
    const char text[] = "{env: CartPole-v1, grid: {zoo: [ppo.yml, a2c.yml], gamma: [0.5, 0.6]}}";
    frl_zoo_files files = {0};
    frl_sweep sweep;
    FRL_ASSERT_OK(frl_sweep_parse(&sweep, path, text, strlen(text), &files, &error), error);
    ck_assert(sweep.point_count == 4 && files.count == 2 && sweep.points[1].settings.n_envs == 2);
    ck_assert(strcmp(sweep.points[2].settings.algo, "a2c") == 0 && sweep.points[2].settings.n_envs == 3);
    ck_assert_ptr_null(strstr(strstr(files.notes.data, "ppo.yml:1") + 1, "ppo.yml:1"));
    frl_sweep_free(&sweep);
    frl_zoo_files_free(&files);
}
END_TEST

// With `json` NULL, the text must be refused with the message.
static void expect_literal(const char *text, const char *json, const char *message) {
    frl_arena arena = {0};
    frl_yaml scalar = {.kind = FRL_YAML_SCALAR, .text = text, .source = "file", .line = 7};
    const frl_yaml *tree = frl_python_literal_parse(&arena, "key", &scalar, &error);
    if (json) {
        FRL_ASSERT_OK(tree, error);
        json_t *value = frl_yaml_to_json(tree, &error);
        char *written = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
        ck_assert_str_eq(written, json);
        free(written);
        json_decref(value);
    } else {
        FRL_ASSERT_FAILS(tree != NULL, error, FRL_BAD_INPUT, message);
        ck_assert_ptr_eq(strstr(error.message, "file:7: key"), error.message);
    }
    frl_arena_free(&arena);
}

START_TEST(literals_read_as_python_reads_them) {
    static const char *const cases[][2] = {
        {" dict( a = -2,\n b=[1_000, .5, 25e-2, 0x10,], # c=1\n)", "{\"a\":-2,\"b\":[1000,0.5,0.25,16]}"},
        {"{'a': True, \"b\": None, 'c': nn.ReLU}", "{\"a\":true,\"b\":null,\"c\":\"nn.ReLU\"}"},
        {"[(), (1), (1,), ((1, 2)), dict(), {}]", "[[],1,[1],[1,2],{},{}]"},
        {"['1', 'it\\'s # \\\\ \\n', \"None\"]", "[\"1\",\"it's # \\\\ \\n\",\"None\"]"},
    };
    for (size_t i = 0; i < FRL_COUNT(cases); i++)
        expect_literal(cases[i][0], cases[i][1], NULL);
}
END_TEST

START_TEST(python_that_would_have_to_run_is_refused) {
    static const char *const cases[][2] = {
        {"dict(a=print('x'))", "calls \"print\""},
        {"dict(a=[256] * 2)", "expected , or ) at \"* 2)\""},
        {"dict(a=lambda x: x)", "expected , or )"},
        {"dict(**other)", "expected name=value"},
        {"dict(a=1", "at the end"},
        {"dict(a=1))", "expected nothing more"},
        {"dict(a=1, a=2)", "has \"a\" twice"},
        {"{a: 1}", "a key in quotes"},
        {"[1,,]", "expected a value"},
        {"[1e999]", "expected a number"},
        {"'open", "closing quote"},
        {"'open\\", "one of the escapes"},
        {"", "expected a value at the end"},
    };
    for (size_t i = 0; i < FRL_COUNT(cases); i++)
        expect_literal(cases[i][0], NULL, cases[i][1]);

    static const char *const repeats[][3] = {
        {"", "(", "levels of nesting"}, {"[", "%d,", "values"}, {"dict(", "k%d=1,", "keys"}};
    for (size_t i = 0; i < FRL_COUNT(repeats); i++) {
        frl_buffer text = {0};
        frl_buffer_printf(&text, "%s", repeats[i][0]);
        for (int n = 0; n < FRL_MAX_YAML_NODES; n++)
            frl_buffer_printf(&text, repeats[i][1], n);
        expect_literal(text.data, NULL, repeats[i][2]);
        frl_buffer_free(&text);
    }
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("zoo", the_first_entry_that_fits_counts_alone,
                     an_entry_lies_over_the_preset_and_under_the_file_and_flags,
                     a_higher_layer_can_drop_what_fastrl_lacks,
                     what_has_no_effect_is_left_out_with_a_note_or_used_once_it_has_one,
                     refusals_name_the_line_and_the_feature, a_job_from_the_network_opens_no_zoo_file,
                     a_sweep_reads_each_file_once_and_notes_each_thing_once,
                     literals_read_as_python_reads_them, python_that_would_have_to_run_is_refused);
}
