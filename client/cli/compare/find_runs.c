// From compare's operands to runs, each with its settings and its outcome.
#include "client/cli/compare/comparison.h"
#include "client/cli/records.h"
#include "core/base/file.h"
#include "core/job/env_settings.h"
#include "core/job/run_dir.h"
#include "core/job/settings_absent.h"
#include "core/job/settings_output.h"
#include "core/job/settings_table.h"
#include "core/job/sweep_names.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct {
    frl_comparison *comparison;
    frl_cli *cli;
    json_t *seen; // has a key for each job and directory, so that neither counts twice and no link loops
    const char *operand;
    int matches; // of the operand, also those that an earlier one had
    frl_error *error;
} search;

// They change how or where a job runs and what it writes. Some change its rounding, as another seed would.
static const char *const incidental_settings[] = {
    "device",       "threads",        "actor_timeout",    "log_every",        "eval_every",
    "save_dataset", "replay_storage", "checkpoint_every", "keep_checkpoints", "final_checkpoint",
    "python",       "python_path",    "working_dir",
};
static const char *const incidental_in_lockstep[] = {"actors", "remote_actors"};

static void leave_out(json_t *settings, const char *const *names, size_t count, const frl_words *kept) {
    for (size_t i = 0; i < count; i++) {
        bool keep = false;
        for (int j = 0; j < kept->count; j++)
            keep |= strcmp(kept->items[j], names[i]) == 0;
        if (!keep)
            json_object_del(settings, names[i]);
    }
}

static bool check_kept_settings(const frl_words *kept, frl_error *error) {
    for (int i = 0; i < kept->count; i++) {
        const char *name = kept->items[i];
        if (strcmp(name, "seed") == 0)
            return frl_fail(error, FRL_BAD_INPUT,
                            "--by seed leaves nothing to average; --json has each seed's value");
        if (frl_setting_find(name, NULL))
            continue;
        const char *meant = frl_setting_suggest(name, NULL);
        return meant
                   ? frl_fail(error, FRL_BAD_INPUT, "--by: unknown setting \"%s\"; did you mean \"%s\"?",
                              name, meant)
                   : frl_fail(error, FRL_BAD_INPUT,
                              "--by: unknown setting \"%s\"; `fastrl-client train --help` lists them", name);
    }
    return true;
}

static bool fail_no_memory(frl_error *error) {
    return frl_fail(error, FRL_NO_MEMORY, "out of memory for the runs");
}

static bool take_settings(search *s, frl_compared_run *run, const frl_settings *settings) {
    const frl_words *kept = &s->cli->options.by;
    run->settings = frl_settings_to_json(settings);
    json_object_del(run->settings, "seed");
    frl_env_name name = frl_env_name_of(settings->env);
    const char *env = settings->task_version[0] ? name.text : settings->env;
    json_object_set_new(run->settings, "env", json_string(env));
    if (settings->task_version[0]) // wherever it lay, and apart from its other versions
        json_object_set_new(run->settings, FRL_TASK_VERSION_KEY, json_string(settings->task_version));
    leave_out(run->settings, incidental_settings, FRL_COUNT(incidental_settings), kept);
    if (settings->pacing == FRL_LOCKSTEP)
        leave_out(run->settings, incidental_in_lockstep, FRL_COUNT(incidental_in_lockstep), kept);
    char *key = json_dumps(run->settings, JSON_COMPACT);
    if (!key)
        return fail_no_memory(s->error);
    run->key = frl_comparison_keep(s->comparison, key);
    free(key);
    run->env = frl_comparison_keep(s->comparison, env);
    run->budget = settings->steps;
    run->offline = frl_algorithm_find(settings->algo)->offline;
    run->evaluates = settings->eval_episodes > 0;
    run->seed = settings->seed;
    return true;
}

static bool first_sight(search *s, const char *identity) {
    return !json_object_get(s->seen, identity) && json_object_set_new(s->seen, identity, json_true()) == 0;
}

// NULL on failure.
static frl_compared_run *add_run(search *s, const char *source) {
    frl_comparison *comparison = s->comparison;
    if (comparison->run_count == FRL_MAX_COMPARED_RUNS) {
        frl_error_set(s->error, FRL_BAD_INPUT,
                      "there are more runs than the limit of %d; compare fewer at once",
                      FRL_MAX_COMPARED_RUNS);
        return NULL;
    }
    frl_compared_run *run = FRL_NEW(&comparison->arena, frl_compared_run, 1);
    if (!run) {
        fail_no_memory(s->error);
        return NULL;
    }
    run->source = frl_comparison_keep(comparison, source);
    run->order = comparison->run_count;
    run->value = NAN;
    return comparison->runs[comparison->run_count++] = run;
}

static bool add_job(void *context, const Fastrl__V1__Job *job, frl_error *error) {
    search *s = context;
    (void)error;
    s->matches++;
    if (!first_sight(s, job->id))
        return true;
    frl_compared_run *run = add_run(s, job->id);
    if (!run)
        return false;
    run->on_daemon = true;
    run->name = job->name[0] ? frl_comparison_keep(s->comparison, job->name) : NULL;
    run->outcome = frl_outcome_of_job(job);
    return true;
}

// A name stands for its job, and for those whose names go on from it, as a sweep's do.
static bool add_if_named(void *context, const Fastrl__V1__Job *job, frl_error *error) {
    const char *name = ((search *)context)->operand;
    size_t length = strlen(name);
    bool named = strncmp(job->name, name, length) == 0 &&
                 (!job->name[length] || job->name[length] == FRL_SWEEP_SEPARATOR[0]);
    return !named || add_job(context, job, error);
}

static bool find_by_name(search *s) {
    if (!frl_cli_connect(s->cli, s->error)) {
        frl_error_prefix(s->error, "\"%s\" is no directory, and as a name it needs a daemon", s->operand);
        return false;
    }
    return frl_visit_jobs(s->cli, add_if_named, s, s->error) &&
           (s->matches > 0 || frl_fail(s->error, FRL_NOT_FOUND,
                                       "\"%s\" is neither a directory nor the name of a job or a sweep; "
                                       "`fastrl-client list` shows the names",
                                       s->operand));
}

static bool find_by_id(search *s) {
    Fastrl__V1__GetRequest request = FASTRL__V1__GET_REQUEST__INIT;
    request.id = (char *)s->operand;
    const Fastrl__V1__Job *job = frl_cli_request(s->cli, "Get", &request, s->error);
    return job && add_job(s, job, s->error);
}

static bool holds(const char *folder, const char *name) {
    char path[FRL_MAX_PATH_BYTES];
    struct stat status;
    frl_error too_long;
    return frl_path_join(path, sizeof path, folder, name, &too_long) && stat(path, &status) == 0;
}

// A job.yaml alone may be the user's own, beside folders of runs.
static bool is_run_directory(const char *path) {
    int files =
        holds(path, FRL_RUN_JOB_FILE) + holds(path, FRL_RUN_METRICS_FILE) + holds(path, FRL_RUN_RESULT_FILE);
    return files >= 2 || (files == 1 && holds(path, FRL_RUN_METRICS_FILE) && holds(path, FRL_RUN_LOG_FILE));
}

// Runs may be in there, so it is listed as one.
static bool add_closed_folder(search *s, const char *path, const char *reason) {
    frl_compared_run *run = add_run(s, path);
    if (run)
        run->outcome = frl_outcome_in_state(FRL_UNREADABLE, reason);
    s->matches++;
    return run != NULL;
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.' && entry->d_type != DT_REG;
}

// NOLINTNEXTLINE(misc-no-recursion): FRL_MAX_COMPARED_DEPTH bounds it
static bool find_in_folder(search *s, const char *path, int depth) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return true;
    char identity[64];
    snprintf(identity, sizeof identity, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    bool is_run = is_run_directory(path);
    bool is_new = first_sight(s, identity);
    s->matches += is_run || !is_new;
    if (is_run || !is_new)
        return !is_new || add_run(s, path);
    if (depth == FRL_MAX_COMPARED_DEPTH || json_object_size(s->seen) > FRL_MAX_COMPARED_FOLDERS)
        return frl_fail(
            s->error, FRL_BAD_INPUT,
            "%s has more than the limit of %d folders, or of %d levels; name folders nearer the runs",
            s->operand, FRL_MAX_COMPARED_FOLDERS, FRL_MAX_COMPARED_DEPTH);

    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_visible, alphasort);
    bool ok = count >= 0 || add_closed_folder(s, path, frl_errno_text(errno));
    for (int i = 0; i < count; i++) {
        char inner[FRL_MAX_PATH_BYTES];
        ok = ok && frl_path_join(inner, sizeof inner, path, entries[i]->d_name, s->error) &&
             find_in_folder(s, inner, depth + 1);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

static bool find_operand(search *s) {
    struct stat status;
    if (!s->operand[0])
        return frl_fail(s->error, FRL_BAD_INPUT, "an operand is empty; give a job id, a name or a directory");
    if (frl_is_job_id(s->operand))
        return find_by_id(s);
    if (stat(s->operand, &status) != 0 || !S_ISDIR(status.st_mode))
        return find_by_name(s);
    return find_in_folder(s, s->operand, 0) &&
           (s->matches > 0 ||
            frl_fail(s->error, FRL_NOT_FOUND,
                     "%s holds no run; give a folder that `train`, `sweep --out` or `fetch` has written to",
                     s->operand));
}

// Damage to one run's files is that run's outcome. Only the loss of the daemon ends the comparison.
static bool read_run(search *s, frl_compared_run *run) {
    frl_settings settings;
    bool read = frl_read_settings(s->cli, run->source, &settings, s->error);
    if (read && !take_settings(s, run, &settings))
        return false;
    if (read && (run->on_daemon || frl_outcome_of_directory(run->source, &run->outcome, s->error)))
        return true;
    run->outcome = frl_outcome_in_state(FRL_UNREADABLE, s->error->message);
    return s->error->code != FRL_UNAVAILABLE;
}

bool frl_comparison_find_runs(frl_comparison *comparison, frl_cli *cli, frl_error *error) {
    search s = {comparison, cli, json_object(), .error = error};
    comparison->runs = FRL_NEW(&comparison->arena, frl_compared_run *, FRL_MAX_COMPARED_RUNS);
    bool ok = ((s.seen && comparison->runs) || fail_no_memory(error)) &&
              check_kept_settings(&cli->options.by, error);
    for (int i = 0; ok && i < cli->operands.count; i++) {
        s.operand = cli->operands.items[i];
        s.matches = 0;
        ok = find_operand(&s);
    }
    for (int i = 0; ok && i < comparison->run_count; i++)
        ok = frl_outcome_is(&comparison->runs[i]->outcome, FRL_UNREADABLE) ||
             read_run(&s, comparison->runs[i]);
    json_decref(s.seen);
    return ok;
}
