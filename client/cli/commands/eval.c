#include "backends/backends.h"
#include "client/cli/display/format.h"
#include "client/cli/env_report.h"
#include "client/cli/job_report.h"
#include "client/cli/policy_source.h"
#include "core/job/run_dir.h"

enum { DEFAULT_EPISODES = 10, DEFAULT_MAX_STEPS = 10000 };

static bool score(const frl_cli *cli, const frl_policy *policy, const frl_policy_env_source *source,
                  frl_evaluation *result, frl_error *error) {
    const frl_cli_options *options = &cli->options;
    frl_cli_env env;
    if (!frl_cli_load_env(cli, source, &env, error))
        return false;
    frl_evaluation_config config = {.env = env.type,
                                    .seed = (uint64_t)options->seed,
                                    .episodes = options->episodes ? (int)options->episodes : DEFAULT_EPISODES,
                                    .max_steps =
                                        options->max_steps ? (int)options->max_steps : DEFAULT_MAX_STEPS};
    bool scored = frl_evaluate(&config, policy, frl_cpu_backend(), result, error);
    frl_cli_unload_env(&env);
    return scored;
}

static bool evaluate(const frl_cli *cli, const frl_policy *policy, const frl_policy_env_source *source,
                     frl_error *error) {
    frl_evaluation result;
    if (!score(cli, policy, source, &result, error))
        return false;
    const frl_env_tally *metrics = &result.env_metrics;
    if (cli->options.json)
        return frl_output_json(frl_scores_to_json(&result), error);
    frl_table table = {.alignments = "ll"};
    frl_table_add_fact(&table, "policy", "%s, on %s", frl_policy_algo(policy), source->name.text);
    frl_add_evaluation_rows(&result, "", &table);
    frl_table_add_fact(&table, "length", "%.1f steps on average", result.length_mean);
    for (int64_t i = 0; i < metrics->count; i++)
        FRL_TABLE_ROW(&table, metrics->rows[i].name, frl_format_value(frl_env_tally_mean(metrics, i)).text);
    return frl_output_table(&table, error);
}

static bool run(frl_cli *cli, frl_error *error) {
    frl_backends_init();
    frl_policy *policy = frl_cli_load_policy(cli->operand, "eval", error);
    if (!policy)
        return false;
    frl_policy_env_source source;
    bool evaluated =
        frl_cli_find_policy_env(cli, policy, &source, error) && evaluate(cli, policy, &source, error);
    frl_policy_env_source_free(&source);
    frl_policy_destroy(policy);
    return evaluated;
}

static const frl_flag flags[] = {
    FRL_POLICY_ENV_FLAGS,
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
        "POLICY is a policy file, or a run directory for its " FRL_RUN_POLICY_FILE ". No daemon is needed.\n"
        "A policy in a run directory runs on that run's env. By itself, it needs --env for a task file or "
        "your own code.",
    .flags = flags,
    .flag_count = FRL_COUNT(flags),
    .run = run,
};
