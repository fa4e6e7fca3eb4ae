// The command line of fastrl-actor.
#include "client/actor/actor.h"

#include "backends/backends.h"
#include "client/actor/child.h"
#include "client/interpreter/interpreter.h"
#include "core/base/file.h"
#include "core/base/flags.h"
#include "core/env/load.h"
#include "core/env/task_pack.h"
#include "core/job/env_settings.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define OUTPUT_VARIABLE "FASTRL_DESCRIPTION_FD"

typedef struct {
    frl_endpoint_flags daemon;
    const char *job, *env, *env_kwargs, *bundle, *atari_wrapper;
    frl_interpreter interpreter;
    bool describe, baselines, version;
    int64_t ticket, parent_fd;
} options;

static const frl_flag flags[] = {
    FRL_ENDPOINT_FLAGS(offsetof(options, daemon)),
    {"--job", "ID", FRL_FLAG_TEXT, offsetof(options, job), "serve only this job, and exit when it has ended",
     0, 0},
    {"--describe", NULL, FRL_FLAG_SWITCH, offsetof(options, describe),
     "write the env's spaces to standard output, as a packed fastrl.v1.Description", 0, 0},
    {"--env", "E", FRL_FLAG_TEXT, offsetof(options, env),
     "serve only jobs of this env, as a Python or plug-in env needs; or the env to describe", 0, 0},
    {"--env-kwargs", "YAML", FRL_FLAG_TEXT, offsetof(options, env_kwargs),
     "serve only jobs with these env_kwargs; by default the env gets each job's", 0, 0},
    {"--version", NULL, FRL_FLAG_SWITCH, offsetof(options, version), "print the version", 0, 0},
    // Between the daemon and its own children.
    {"--ticket", "N", FRL_FLAG_INTEGER, offsetof(options, ticket), NULL, 1, INT64_MAX},
    {"--parent-fd", "N", FRL_FLAG_INTEGER, offsetof(options, parent_fd), NULL, 3, INT_MAX},
    {"--baselines", NULL, FRL_FLAG_SWITCH, offsetof(options, baselines), NULL, 0, 0},
    {"--bundle", "F", FRL_FLAG_TEXT, offsetof(options, bundle), NULL, 0, 0},
    {"--atari-wrapper", "JSON", FRL_FLAG_TEXT, offsetof(options, atari_wrapper), NULL, 0, 0},
    {"--python", "F", FRL_FLAG_TEXT, offsetof(options, interpreter.python), NULL, 0, 0},
    {"--python-path", "DIRS", FRL_FLAG_TEXT, offsetof(options, interpreter.python_path), NULL, 0, 0},
    {"--working-dir", "DIR", FRL_FLAG_TEXT, offsetof(options, interpreter.working_dir), NULL, 0, 0},
};

static void print_help(void) {
    frl_buffer text = {0};
    frl_flags_describe(flags, FRL_COUNT(flags), &text);
    printf(
        "Usage: fastrl-actor [--connect ADDR] [--token-file F] [--tls-ca F] [--job ID] [--env E]\n"
        "       fastrl-actor --describe --env E\n\n"
        "Steps envs for whichever job of fastrld needs remote actors. A Python env runs in $FASTRL_PYTHON,\n"
        "or else python3, and is imported from the current folder or $PYTHONPATH.\n\n%s",
        text.failed ? "" : text.data);
    frl_buffer_free(&text);
}

// The env as the command line gives it.
typedef struct {
    frl_env_catalog catalog;
    char id[2 * FRL_MAX_PATH_BYTES];
    char kwargs[FRL_MAX_ENV_KWARGS_BYTES];
    frl_buffer bundle;
    frl_env_spec spec;
} given_env;

// Whatever the env or its interpreter prints goes to standard error, and so cannot spoil the description.
// The variable carries the descriptor into the interpreter.
static bool set_output_aside(int *output, frl_error *error) {
    const char *kept = getenv(OUTPUT_VARIABLE);
    *output = kept ? (int)strtol(kept, NULL, 10) : dup(STDOUT_FILENO);
    char number[16];
    snprintf(number, sizeof number, "%d", *output);
    return (*output >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 &&
            setenv(OUTPUT_VARIABLE, number, 1) == 0) ||
           frl_fail(error, FRL_IO_FAILED, "cannot redirect standard output: %s", frl_errno_text(errno));
}

static bool name_env(const options *given, given_env *env, frl_error *error) {
    const char *path = frl_env_path(given->env);
    char library[FRL_MAX_PATH_BYTES];
    if (frl_env_kind_of(given->env) != FRL_ENV_PLUGIN)
        snprintf(env->id, sizeof env->id, "%s", path ? frl_env_name_of(given->env).text : given->env);
    else if (frl_path_absolute(path, library, error))
        snprintf(env->id, sizeof env->id, "%.*s%s", (int)(path - given->env), given->env, library);
    else
        return false;
    env->spec = (frl_env_spec){.id = env->id, .kwargs = env->kwargs, .atari_wrapper = given->atari_wrapper};
    if (given->env_kwargs && given->parent_fd) // the daemon gives JSON, which is never cleaned as YAML is
        snprintf(env->kwargs, sizeof env->kwargs, "%s", given->env_kwargs);
    return !given->env_kwargs || given->parent_fd ||
           frl_env_kwargs_parse("--env-kwargs", given->env_kwargs, env->kwargs, error);
}

// What only a child or a description has. Python enters its folder by itself.
static bool fetch_env(const options *given, given_env *env, frl_error *error) {
    frl_env_kind kind = frl_env_kind_of(given->env);
    const char *folder = given->interpreter.working_dir;
    if (folder && (kind == FRL_ENV_PYTHON ? access(folder, X_OK) : chdir(folder)) != 0)
        return frl_fail(error, FRL_BAD_INPUT, "cannot enter the working_dir %s: %s; set another", folder,
                        frl_errno_text(errno));
    if (kind == FRL_ENV_TASK &&
        !(given->bundle ? frl_file_read(given->bundle, FRL_MAX_BUNDLE_BYTES, &env->bundle, error)
                        : frl_task_pack(given->env, &env->bundle, error)))
        return false;
    env->spec.bundle = env->bundle.data;
    env->spec.bundle_bytes = env->bundle.size;
    return true;
}

static const frl_env_type *load_env(const options *given, given_env *env, frl_error *error) {
    const frl_env_type *type =
        fetch_env(given, env, error) ? frl_env_load(env->catalog, &env->spec, error) : NULL;
    frl_buffer_free(&env->bundle);
    return type;
}

static bool describe(const options *given, given_env *env, int output, frl_error *error) {
    unsetenv(OUTPUT_VARIABLE);
    fcntl(output, F_SETFD, FD_CLOEXEC);
    frl_buffer packed = {0};
    const frl_env_type *type = load_env(given, env, error);
    bool described = frl_actor_describe(type, given->baselines, &packed, error);
    if (!frl_write_all(output, packed.data, packed.size))
        described = frl_fail(error, FRL_IO_FAILED, "cannot write the description: %s", frl_errno_text(errno));
    frl_buffer_free(&packed);
    close(output);
    if (given->parent_fd &&
        frl_env_names_code(given->env)) // so that nothing the env has left holds up the job
        alarm((unsigned)FRL_ACTOR_EXIT_SECONDS);
    frl_env_unload(type);
    return described;
}

static bool serve_as_child(const options *given, given_env *env, frl_actor_config config, frl_error *error) {
    frl_error load_failure;
    if (given->env && !(config.loaded = load_env(given, env, &load_failure)))
        config.load_failure = &load_failure;
    bool served = frl_actor_serve(&config, error);
    frl_env_unload(config.loaded);
    if (!served)
        frl_child_end_if_orphaned();
    return served;
}

// What can be told before there is a job, whose env_kwargs the env may need.
static bool check_remote_env(const given_env *env, frl_error *error) {
    frl_env_kind kind = frl_env_kind_of(env->id);
    if (kind == FRL_ENV_PLUGIN && access(frl_env_path(env->id), R_OK) != 0)
        return frl_fail(error, FRL_NOT_FOUND, "cannot read the plug-in %s: %s; check --env",
                        frl_env_path(env->id), frl_errno_text(errno));
    return kind != FRL_ENV_BUILT_IN || frl_env_find(env->catalog, env->id, error);
}

static bool serve(const options *given, given_env *env, char **argv, frl_error *error) {
    frl_endpoint daemon;
    if ((given->env && !given->ticket && !check_remote_env(env, error)) ||
        !frl_endpoint_resolve(&given->daemon, &daemon, error))
        return false;
    frl_backends_init();
    frl_actor_config config = {.catalog = env->catalog,
                               .daemon = &daemon,
                               .job_id = given->job,
                               .env = given->env ? env->id : NULL,
                               .env_kwargs = given->env_kwargs ? env->kwargs : NULL,
                               .ticket = given->ticket};
    return given->ticket ? serve_as_child(given, env, config, error)
                         : frl_actor_serve_remotely(config, argv, error);
}

static bool check_flags(const options *given, frl_error *error) {
    if (given->describe &&
        (!given->env || given->job || given->daemon.connect || frl_endpoint_tcp_flag(&given->daemon)))
        return frl_fail(error, FRL_BAD_INPUT,
                        "--describe takes --env and nothing else but --env-kwargs; see --help");
    if (given->env_kwargs && (!given->env || frl_env_kind_of(given->env) == FRL_ENV_BUILT_IN))
        return frl_fail(error, FRL_BAD_INPUT, "--env-kwargs needs an --env that is not built in");
    return true;
}

// For a Python env, all that comes before the interpreter is done a second time inside it.
static bool start(const options *given, char **argv, frl_env_catalog catalog, frl_error *error) {
    given_env env = {.catalog = catalog};
    int output = -1;
    if (given->parent_fd)
        frl_child_detach(given->env && frl_env_names_code(given->env));
    if (!check_flags(given, error) || (given->env && !name_env(given, &env, error)) ||
        (given->describe && !set_output_aside(&output, error)))
        return false;
    if (given->env && frl_env_kind_of(given->env) == FRL_ENV_PYTHON)
        env.catalog = frl_catalog_in_python(catalog, &given->interpreter, argv);
    if (given->parent_fd && !frl_child_follow_parent((int)given->parent_fd, error))
        return false;
    setvbuf(stdout, NULL, _IOLBF, 0); // so that an env's last prints survive its crash
    return given->describe ? describe(given, &env, output, error) : serve(given, &env, argv, error);
}

static bool run(int argc, char **argv, frl_env_catalog catalog, frl_error *error) {
    options given = {0};
    frl_command_line line;
    if (!frl_flags_parse(flags, FRL_COUNT(flags), argc - 1, argv + 1, &given, &line, error))
        return false;
    if (line.help) {
        print_help();
        return true;
    }
    if (given.version) {
        puts("fastrl-actor " FRL_VERSION);
        return true;
    }
    if (line.operands.count > 0)
        return frl_fail(error, FRL_BAD_INPUT, "unexpected \"%s\"; see --help", line.operands.items[0]);
    return start(&given, argv, catalog, error);
}

int frl_actor_main(int argc, char **argv, frl_env_catalog catalog) {
    frl_error error;
    if (run(argc, argv, catalog, &error))
        return 0;
    frl_actor_say("%s", error.message);
    return frl_exit_status_for(&error);
}
