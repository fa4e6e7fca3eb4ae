// A zoo file, after a byte that picks the algorithm; or after '=', a Python literal.
#include "core/algo/algorithms.h"
#include "core/format/python_literal.h"
#include "core/job/job_file.h"
#include "core/job/settings_output.h"
#include "core/job/zoo_files.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

// NOLINTNEXTLINE(misc-no-recursion): FRL_MAX_YAML_DEPTH bounds it
static void check_tree(const frl_yaml *node, int depth) {
    FUZZ_REQUIRE(depth <= FRL_MAX_YAML_DEPTH && node->line == 1);
    FUZZ_REQUIRE(node->kind == FRL_YAML_SCALAR ? node->count == 0 : !node->text[0]);
    for (int i = 0; i < node->count; i++) {
        frl_yaml_item item = node->items[i];
        FUZZ_REQUIRE(node->kind == FRL_YAML_MAPPING ? frl_yaml_find(node, item.key->text) == item.value
                                                    : !item.key);
        check_tree(item.value, depth + 1);
    }
}

static void run_literal(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    frl_yaml scalar = {.kind = FRL_YAML_SCALAR, .text = text, .source = "zoo.yml", .line = 1};
    frl_arena arena = {0};
    frl_error error = {0};
    const frl_yaml *tree = frl_python_literal_parse(&arena, "key", &scalar, &error);
    if (tree)
        check_tree(tree, 0);
    else
        fuzz_check_refusal(&error);
    frl_arena_free(&arena);
    free(text);
}

// The daemon must be able to read it, and it must name no code or file that the job did not.
static void check_job(const frl_settings *settings, const frl_job_arguments *arguments) {
    FUZZ_REQUIRE(strcmp(settings->env, arguments->env) == 0 && strcmp(settings->algo, arguments->algo) == 0);
    FUZZ_REQUIRE(!settings->python[0] && !settings->python_path[0] && !settings->working_dir[0] &&
                 !settings->init_from[0] && !settings->dataset.source[0]);
    frl_buffer text = {0};
    frl_settings again;
    frl_error error;
    FUZZ_REQUIRE_OK(frl_settings_write_yaml(settings, NULL, 0, &text, &error) &&
                        frl_job_parse("resolved", text.data, text.size, &again, &error),
                    error);
    frl_buffer_free(&text);
}

static void run(const uint8_t *data, size_t size) {
    if (size == 0)
        return;
    if (data[0] == '=') {
        run_literal(data + 1, size - 1);
        return;
    }
    const frl_algorithm *algorithm = frl_algorithm_at(data[0] % 16);
    frl_zoo_files files = {0};
    frl_job_arguments arguments = {.algo = algorithm ? algorithm->name : "ppo",
                                   .env = "gym:Hopper-v5",
                                   .zoo = fuzz_file_of(data + 1, size - 1),
                                   .zoo_files = &files};
    frl_settings settings;
    frl_error error = {0};
    if (frl_job_resolve(&arguments, &settings, &error))
        check_job(&settings, &arguments);
    else
        fuzz_check_refusal(&error);
    frl_zoo_files_free(&files);
}

static void prepare(void) {
    static const char *const files[] = {
        "default: &base\n  n_timesteps: !!float 1e5\n  policy: 'MlpPolicy'\nHopper-v4:\n  <<: *base\n"
        "  learning_rate: lin_3e-4\n  normalize: \"{'norm_obs': True, 'gamma': 0.99}\"\n  frame_stack: 2\n"
        "  policy_kwargs: \"dict(activation_fn=nn.ReLU,\n    net_arch=[64, 64])\"\n",
        "Hopper-v5:\n\tenv_wrapper:\n\t\t- rl_zoo3.wrappers.FrameSkip:\n\t\t\t\tskip: 2\n\tnoise_type: "
        "normal\n"
        "\ttrain_freq: [1, episode]\n\treplay_buffer_kwargs: dict(handle_timeout_termination=True)\n",
        "// JSON\n{\"default\": {\"env_kwargs\": {\"a\": \"\\ud83d\\ude00\"}, \"policy_kwargs\": "
        "\"dict(optimizer_class=th.optim.Adam, optimizer_kwargs=dict(eps=1e-5, betas=(0.9, 0.999)), "
        "net_arch=[dict(pi=[8], vf=[])])\"}}",
    };
    frl_buffer seed = {0};
    for (int algo = 0; frl_algorithm_at(algo); algo++) {
        for (size_t i = 0; !frl_algorithm_at(algo)->offline && i < FRL_COUNT(files); i++) {
            frl_buffer_clear(&seed);
            frl_buffer_printf(&seed, "%c%s", '@' + algo, files[i]);
            fuzz_add_seed(seed.data, seed.size);
        }
    }
    frl_buffer_free(&seed);
    fuzz_add_text_seed("=dict(a=[1, -2.5e-3, (None,), (nn.Tanh)], b={'c\\n': \"d\", 'e': {}}, # note\n)");
    static const char *const words[] = {"dict(",
                                        "None",
                                        "True",
                                        "RMSprop",
                                        "HerReplayBuffer",
                                        "callback",
                                        "weight_decay",
                                        "training",
                                        "replay_buffer_class",
                                        "features_extractor_class"};
    fuzz_add_words(words, FRL_COUNT(words));
    fuzz_add_yaml_words();
}

const fuzz_target fuzz_zoo_file = {"zoo_file", 3000, 2048, prepare, run, fuzz_mutate_text};
