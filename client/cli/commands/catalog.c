// algos and envs: what this build has.
#include "client/cli/cli.h"
#include "client/cli/display/format.h"
#include "client/cli/output.h"
#include "core/algo/algorithms.h"
#include "core/env/env.h"
#include "core/policy/json.h"

#include <stdio.h>

static json_t *actions_to_json(const frl_algorithm *algorithm) {
    json_t *kinds = json_array();
    for (frl_action_kind kind = 0; kind < FRL_ACTION_KINDS; kind++)
        if (frl_algorithm_takes(algorithm, kind))
            json_array_append_new(kinds, json_string(frl_action_kind_name(kind)));
    return kinds;
}

static void add_algo(const frl_algorithm *algorithm, frl_table *table) {
    char actions[128] = "";
    size_t length = 0;
    for (frl_action_kind kind = 0; kind < FRL_ACTION_KINDS; kind++)
        if (frl_algorithm_takes(algorithm, kind))
            length += snprintf(actions + length, sizeof actions - length, "%s%s", length ? ", " : "",
                               frl_action_kind_name(kind));
    FRL_TABLE_ROW(table, algorithm->name, frl_algorithm_kind(algorithm), actions, algorithm->summary);
}

static bool list_algos(frl_cli *cli, frl_error *error) {
    const frl_algorithm *a = NULL;
    if (cli->options.json) {
        json_t *algos = json_array();
        for (int i = 0; (a = frl_algorithm_at(i)); i++)
            json_array_append_new(algos, json_pack("{s:s, s:s, s:o, s:s}", "name", a->name, "kind",
                                                   frl_algorithm_kind(a), "actions", actions_to_json(a),
                                                   "summary", a->summary));
        return frl_output_json(json_pack("{s:o}", "algos", algos), error);
    }
    frl_table table = {.alignments = "llll"};
    FRL_TABLE_ROW(&table, "ALGO", "KIND", "ACTIONS", "SUMMARY");
    for (int i = 0; (a = frl_algorithm_at(i)); i++)
        add_algo(a, &table);
    return frl_output_table(&table, error);
}

// `spaces` is NULL for an env that cannot be opened here, and `about` then says why.
static void add_env(const frl_env_type *type, const frl_spaces *spaces, const char *about, json_t *envs,
                    frl_table *table) {
    if (envs) {
        json_t *limit = type->max_episode_steps ? json_integer(type->max_episode_steps) : json_null();
        json_array_append_new(envs, json_pack("{s:s, s:o, s:o, s:o}", "name", type->id, "spaces",
                                              spaces ? frl_spaces_to_json(spaces) : json_null(),
                                              "max_episode_steps", limit, "summary", frl_json_text(about)));
        return;
    }
    char size[16] = "-";
    frl_formatted action = {"-"};
    if (spaces) {
        snprintf(size, sizeof size, "%d", spaces->observation_size);
        action = frl_format_action(&spaces->action);
    }
    FRL_TABLE_ROW(table, type->id, size, action.text, about);
}

static bool list_envs(frl_cli *cli, frl_error *error) {
    json_t *envs = cli->options.json ? json_array() : NULL;
    frl_table table = {.alignments = "lrll"};
    if (!envs)
        FRL_TABLE_ROW(&table, "ENV", "OBS", "ACTION", "SUMMARY");
    frl_env_catalog catalog = frl_builtin_envs();
    for (size_t i = 0; i < catalog.count; i++) {
        frl_spaces spaces;
        bool usable = frl_env_describe(catalog.types[i], &spaces, error);
        add_env(catalog.types[i], usable ? &spaces : NULL,
                usable ? catalog.types[i]->summary : error->message, envs, &table);
    }
    return envs ? frl_output_json(json_pack("{s:o}", "envs", envs), error) : frl_output_table(&table, error);
}

const frl_cli_command frl_algos_command = {
    .name = "algos", .summary = "List the algorithms", .run = list_algos};
const frl_cli_command frl_envs_command = {
    .name = "envs",
    .summary = "List the built-in environments",
    .details = "--env also takes your own:\n\n"
               "  TASK.yaml               a task file, beside its MuJoCo model\n"
               "  gym:ID                  a Gymnasium env, run in $FASTRL_PYTHON or else python3\n"
               "  python:MODULE:CALLABLE  likewise, from your own class or function\n"
               "  plugin:LIB.so           a simulator in a shared library",
    .run = list_envs,
};
