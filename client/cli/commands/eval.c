#include "backends/backends.h"
#include "client/cli/job_report.h"
#include "core/base/file.h"
#include "core/job/run_dir.h"

#include <sys/stat.h>

enum { DEFAULT_EPISODES = 10, DEFAULT_MAX_STEPS = 10000 };

static frl_policy *load_policy(const char *path, frl_error *error) {
    char inside[FRL_MAX_PATH_BYTES];
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        if (!frl_path_join(inside, sizeof inside, path, FRL_RUN_POLICY_FILE, error))
            return NULL;
        path = inside;
    }
    frl_buffer file = {0};
    frl_policy *policy = NULL;
    if (frl_file_read(path, FRL_MAX_POLICY_BYTES, &file, error) &&
        !(policy = frl_policy_decode(file.data, file.size, error)))
        frl_error_prefix(error, "%s", path);
    frl_buffer_free(&file);
    if (!policy && frl_exit_status_for(error) == FRL_EXIT_BAD_INPUT) {
        frl_error cause = *error;
        frl_error_set(error, cause.code,
                      "%s; eval takes a run directory, or a " FRL_RUN_POLICY_FILE " from one", cause.message);
    }
    return policy;
}

static bool evaluate(const frl_cli_options *options, const frl_policy *policy, frl_error *error) {
    const char *env = options->env ? options->env : frl_policy_env(policy);
    frl_evaluation_config config = {.env = frl_env_find(frl_builtin_envs(), env, error),
                                    .seed = (uint64_t)options->seed,
                                    .episodes = options->episodes ? (int)options->episodes : DEFAULT_EPISODES,
                                    .max_steps =
                                        options->max_steps ? (int)options->max_steps : DEFAULT_MAX_STEPS};
    frl_evaluation result;
    if (!config.env || !frl_evaluate(&config, policy, frl_cpu_backend(), &result, error))
        return false;
    if (options->json)
        return frl_output_json(frl_evaluation_to_json(&result), error);
    frl_table table = {.alignments = "ll"};
    frl_table_add_fact(&table, "policy", "%s, on %s", frl_policy_algo(policy), config.env->id);
    frl_add_evaluation_rows(&result, "", &table);
    frl_table_add_fact(&table, "length", "%.1f steps on average", result.length_mean);
    return frl_output_table(&table, error);
}

static bool run(frl_cli *cli, frl_error *error) {
    frl_backends_init();
    frl_policy *policy = load_policy(cli->operand, error);
    if (!policy)
        return false;
    bool evaluated = evaluate(&cli->options, policy, error);
    frl_policy_destroy(policy);
    return evaluated;
}

static const frl_flag flags[] = {
    {"--env", "E", FRL_FLAG_TEXT, FRL_OPTION(env), "the environment; by default the one it was trained on", 0,
     0},
    {"--episodes", "N", FRL_FLAG_INTEGER, FRL_OPTION(episodes), "how many to run; by default 10", 1,
     FRL_MAX_REPEATS},
    {"--seed", "S", FRL_FLAG_INTEGER, FRL_OPTION(seed), "the source of their random streams; by default 0", 0,
     FRL_MAX_SEED},
    {"--max-steps", "N", FRL_FLAG_INTEGER, FRL_OPTION(max_steps), "the cap on an episode; by default 10000",
     1, INT32_MAX},
};

const frl_cli_command frl_eval_command = {
    .name = "eval",
    .operand = "POLICY",
    .summary = "Score a policy's deterministic actions",
    .details =
        "POLICY is a policy file, or a run directory for its " FRL_RUN_POLICY_FILE ". No daemon is needed.",
    .flags = flags,
    .flag_count = FRL_COUNT(flags),
    .run = run,
};
