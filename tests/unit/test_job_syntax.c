// A job file as YAML: the ways to save one, syntax errors and limits.
#include "core/base/buffer.h"
#include "core/base/rng.h"
#include "core/base/utf8.h"
#include "core/format/yaml_tree.h"
#include "tests/unit/job_text.h"

#include <stdio.h>

#define CLEAN SAC_JOB "steps: 1000000\nlearning_rate: 0.001\nnormalize:\n  norm_reward: false\n"
#define NO_BREAK_SPACE "\xC2\xA0"
#define CURLY(text) "\xE2\x80\x9C" text "\xE2\x80\x9D"

START_TEST(every_way_to_save_a_job_gives_the_same_settings) {
    static const char *const variants[] = {
        "\xEF\xBB\xBF" CLEAN,
        "%YAML 1.1\n---\n" CLEAN "...\n",
        "---\n" CLEAN "---\n",
        "# caf\xE9, in Latin-1\n" CLEAN "\t\n\t# indented by a tab",
        "algo: sac\r\nenv: Pendulum-v1\r\nsteps: 1e6\r\nlearning_rate: 1e-3\r\nnormalize:\r  norm_reward: "
        "False",
        SAC_JOB "steps: !!float 1e6\nlearning_rate: '1E-3'\nnormalize:\n\tnorm_reward:\tNO\n",
        SAC_JOB
        "n_timesteps: 1_000_000\nlearning_rate: +.001\nnormalize: True\nnormalize.norm_reward: \"off\"\n",
        "{\n\t\"algo\":\" SAC \",\"env\":\"Pendulum-v1\",\n\t\"steps\":1000000.0,\"learning_rate\":1e-03,\n"
        "\t\"normalize\":{\"norm_reward\":false}\n}",
        "algo:" NO_BREAK_SPACE "sac\nenv: " CURLY(
            "Pendulum-v1") "\nsteps: 1000000\xE2\x80\x8B\n"
                           "learning_rate: 0.001\nnormalize:\n" NO_BREAK_SPACE NO_BREAK_SPACE CURLY(
                               "norm_reward") ": false\n",
        "// As an editor saves it.\n{\n  \"algo\": \"sac\",\n\t// env\n\t\"env\": \"Pendulum-v1\", "
        "\"steps\": 1E+6\n"
        "\t,\"learning_rate\": 0.001, \"normalize\": {\"norm_reward\": false},\n}",
        SAC_JOB "<<:\n\t- steps: 1e6\n\t  gamma: 0.99\n\t- tau: 0.005\n\t\tlearning_rate: 0.001\n"
                "normalize:\n    norm_reward: false\n",
        SAC_JOB "<<: [&first {steps: 1e6}, {steps: 5, learning_rate: 9}, *first]\nlearning_rate: 0.001\n"
                "normalize: {<<: {norm_obs: yes, norm_reward: yes}, norm_reward: no}\n",
    };
    for (size_t i = 0; i < FRL_COUNT(variants); i++)
        frl_assert_same_settings(frl_job_text_settings(variants[i]), frl_job_text_settings(CLEAN));
}
END_TEST

START_TEST(utf16_reads_in_either_byte_order_with_or_without_a_mark) {
    const uint16_t units[] = u"\uFEFFalgo: ppo\r\nenv: \u00E9\U0001F600";
    for (int form = 0; form < 4; form++) {
        frl_buffer bytes = {0};
        for (size_t i = form / 2; units[i]; i++) {
            uint16_t unit = form % 2 ? __builtin_bswap16(units[i]) : units[i];
            frl_buffer_append(&bytes, &unit, sizeof unit);
        }
        frl_settings settings;
        frl_error error;
        FRL_ASSERT_OK(frl_job_parse("job.yaml", bytes.data, bytes.size, &settings, &error), error);
        ck_assert_str_eq(settings.env, "\xC3\xA9\xF0\x9F\x98\x80");
        frl_buffer_free(&bytes);
    }
}
END_TEST

START_TEST(json_escapes_of_a_surrogate_pair_are_one_character) {
    frl_settings settings = frl_job_text_settings(
        "{\"algo\": \"ppo\", \"env\": \"\\ud83d\\uDE00\\\\ud83d\\u00e9\\ud83d\\ude01\"}");
    ck_assert_str_eq(settings.env, "\xF0\x9F\x98\x80\\ud83d\xC3\xA9\xF0\x9F\x98\x81");
    settings = frl_job_text_settings("algo: ppo\nenv: '\\ud83d\\ude00'");
    ck_assert_str_eq(settings.env, "\\ud83d\\ude00");
}
END_TEST

START_TEST(bad_yaml_is_refused_at_its_line) {
    static const char *const cases[][2] = {
        {PPO_JOB "gamma: 0.9\n\ngamma: 0.8\n", "job.yaml:5: \"gamma\" is given twice, first on line 3"},
        {"algo: ppo\r\nenv: a\r\ngamma:0.9\r\nseed: 1\r\n", "job.yaml:3: invalid YAML"},
        {PPO_JOB "net_arch: [64, 64\nseed: 1\ngamma: 0.9\n", "job.yaml:3: invalid YAML"},
        {PPO_JOB "device: \"cpu\nseed: 1\n", "job.yaml:3: invalid YAML"},
        {PPO_JOB "normalize:\n  norm_obs: true\n\tclip_obs: 5\n",
         "job.yaml:5: this line is indented with a tab"},
        {PPO_JOB "a: \"\\ud83d\\ude00\"\nb: \"\\ud83d\"\n", "job.yaml:4: invalid YAML"},
        {PPO_JOB "env_kwargs: {\"limit\": NaN}", "job.yaml:3: \"NaN\" is no number"},
        {PPO_JOB "---\nseed: 1\n", "job.yaml:4: a second YAML document"},
        {PPO_JOB "net_arch: &loop [*loop]\n", "job.yaml:3: the alias *loop"},
        {PPO_JOB "<<: 5\n", "job.yaml:3: << merges mappings"},
        {PPO_JOB "<<: {}\n<<: {}\n", "job.yaml:4: << is given twice"},
        {PPO_JOB "[a]: 5\n", "job.yaml:3: a key must be a short name"},
        {PPO_JOB "seed: !include other.yaml\n", "job.yaml:3: the tag \"!include\""},
        {PPO_JOB "seed: \"1\\02\"\n", "job.yaml:3: a value holds a zero byte"},
        {PPO_JOB "\x1A", "job.yaml:3: found the control character U+001A"},
        {"algo: ppo\nenv: caf\xE9\n", "job.yaml:2: this text is not UTF-8"},
        {PPO_JOB "log_std_init: \xE2\x88\x92 1\n", "U+2212"},
        {"%TAG ! x\n---\n" PPO_JOB, "job.yaml:1: %TAG"},
        {"algo=ppo\nenv=CartPole-v1\n", "job.yaml:1: a job file holds lines like"},
        {"```yaml\n" PPO_JOB "```\n", "job.yaml:1: ``` is Markdown"},
        {"- algo: ppo\n", "this is a list"},
    };
    frl_assert_jobs_refused(cases, FRL_COUNT(cases));
}
END_TEST

// Each `format` may use the number of its repeat, and then the number before that.
static void expect_limit(const char *start, const char *format, int repeats, const char *message) {
    frl_buffer text = {0};
    frl_buffer_printf(&text, PPO_JOB "%s", start);
    for (int i = 1; i <= repeats; i++)
        frl_buffer_printf(&text, format, i, i - 1);
    const char *const cases[][2] = {{text.data, message}};
    frl_assert_jobs_refused(cases, 1);
    frl_buffer_free(&text);
}

START_TEST(input_past_a_limit_is_refused) {
    expect_limit("", "# %100d\n", FRL_MAX_JOB_FILE_BYTES / 100, "larger than the limit");
    expect_limit("net_arch: ", "[", FRL_MAX_JOB_FILE_BYTES / 2, "nested deeper than the limit");
    expect_limit("net_arch: [", "%d,", FRL_MAX_YAML_NODES, "values, with aliases expanded");
    expect_limit("net_arch: [", "&a%d 1,", FRL_MAX_YAML_ANCHORS + 1, "anchors");
    expect_limit("", "key%d: 1\n", FRL_MAX_YAML_KEYS, "keys");
    expect_limit("a0: &a0 [x]\n", "a%1$d: &a%1$d [*a%2$d, *a%2$d]\n", 64, "with aliases expanded");
}
END_TEST

START_TEST(a_damaged_job_is_read_or_refused_in_valid_text) {
    const char alphabet[] = "[]{}:,&*!<-?|>'\"#\\\n\t 019._ae\xC3\xE2\xFF";
    frl_rng rng = frl_rng_for(2, FRL_STREAM_ENV, 0);
    int unclear = 0;
    for (int round = 0; round < 3000; round++) {
        char text[] =
            CLEAN "net_arch: {pi: &a [8, 8], <<: {qf: *a}}\ntrain_freq: [4, step]\npreset: cleanrl\n";
        for (int change = 0; change <= round % 4; change++)
            text[frl_rng_bits(&rng) % (sizeof text - 1)] = alphabet[frl_rng_bits(&rng) % sizeof alphabet];
        frl_settings settings;
        frl_error error;
        if (!frl_job_parse("job.yaml", text, sizeof text - 1, &settings, &error))
            unclear += error.code != FRL_BAD_INPUT || strstr(error.message, "job.yaml") != error.message ||
                       !frl_utf8_valid(error.message, strlen(error.message));
    }
    ck_assert_int_eq(unclear, 0);
}
END_TEST

static void expect_same_as_in_a_file(const char *text) {
    frl_arena arena = {0};
    frl_error error;
    const frl_yaml *flag = frl_yaml_load_value(&arena, "x", text, &error);
    const frl_yaml *file = frl_yaml_load(&arena, "x", text, strlen(text), &error);
    ck_assert_msg(flag && file ? flag->kind == file->kind && strcmp(flag->text, file->text) == 0
                               : flag == file,
                  "\"%s\"", text);
    frl_arena_free(&arena);
}

START_TEST(a_value_reads_the_same_in_a_flag_as_in_a_file) {
    static const char *const pieces[] = {"", "a", "1", "_", ".", "-", "null", " ", ":", "...", "---"};
    const size_t count = FRL_COUNT(pieces);
    for (size_t i = 0; i < count * count * count; i++) {
        char text[16];
        snprintf(text, sizeof text, "%s%s%s", pieces[i % count], pieces[i / count % count],
                 pieces[i / count / count]);
        expect_same_as_in_a_file(text);
    }
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("job_syntax", every_way_to_save_a_job_gives_the_same_settings,
                     utf16_reads_in_either_byte_order_with_or_without_a_mark,
                     json_escapes_of_a_surrogate_pair_are_one_character, bad_yaml_is_refused_at_its_line,
                     input_past_a_limit_is_refused, a_damaged_job_is_read_or_refused_in_valid_text,
                     a_value_reads_the_same_in_a_flag_as_in_a_file);
}
