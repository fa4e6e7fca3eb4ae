#include "client/cli/follow.h"
#include "client/cli/job_request.h"
#include "client/cli/private_daemon.h"
#include "client/cli/stop_signals.h"
#include "core/base/file.h"
#include "core/job/env_settings.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    frl_job_request request;
    frl_follower follower;
    frl_stop_signals signals;
    char run_dir[FRL_MAX_PATH_BYTES];
    bool made_runs, made_run_dir;
} training;

static void on_stop_signal(void *context) {
    training *t = context;
    t->request.given_up = true;
    frl_follower_pause(&t->follower);
}

// runs/ppo-CartPole-v1-20310504-123000. Making it settles which of two trainings gets the name.
static bool make_run_dir(training *t, const frl_settings *settings, frl_error *error) {
    char when[32];
    struct tm local;
    strftime(when, sizeof when, "%Y%m%d-%H%M%S", localtime_r(&(time_t){time(NULL)}, &local));
    char name[FRL_MAX_NAME_BYTES];
    int length = snprintf(name, sizeof name, FRL_RUNS_DIRECTORY "/%.32s-%.64s-%s", settings->algo,
                          frl_env_name_of(settings->env).text, when);
    for (char *c = name + sizeof FRL_RUNS_DIRECTORY; *c; c++)
        *c = isalnum((unsigned char)*c) || *c == '-' ? *c : '_';

    t->made_runs = mkdir(FRL_RUNS_DIRECTORY, 0777) == 0;
    int cause = t->made_runs ? EEXIST : errno;
    for (int copy = 1; cause == EEXIST && copy <= FRL_MAX_SAME_NAMED_RUNS; copy++) {
        if (!frl_cli_absolute_path(name, t->run_dir, error))
            return false;
        if ((t->made_run_dir = mkdir(t->run_dir, 0777) == 0))
            return true;
        cause = errno;
        snprintf(name + length, sizeof name - (size_t)length, "-%d", copy + 1);
    }
    return frl_fail(error, FRL_BAD_INPUT,
                    "cannot make a run directory under ./" FRL_RUNS_DIRECTORY ": %s; name one with --out",
                    frl_errno_text(cause));
}

static bool choose_run_dir(training *t, const char *out, const frl_settings *settings, frl_error *error) {
    if (!out)
        return make_run_dir(t, settings, error);
    t->request.resume = true;
    return frl_cli_absolute_path(out, t->run_dir, error);
}

// rmdir spares a directory that has anything in it.
static void remove_unused_directories(const training *t) {
    if (t->made_run_dir)
        rmdir(t->run_dir);
    if (t->made_runs)
        rmdir(FRL_RUNS_DIRECTORY);
}

static bool train(training *t, frl_cli *cli, frl_error *error) {
    frl_private_daemon private;
    const Fastrl__V1__Job *job = NULL;
    bool trained = frl_private_daemon_start(&private, cli, error) &&
                   (job = frl_job_request_submit(&t->request, cli, t->run_dir, error)) &&
                   frl_follow(&t->follower, job->id, error);
    // Nothing is left to pause, so from here a signal may simply end the client.
    frl_stop_signals_release(&t->signals);
    frl_private_daemon_stop(&private, cli);
    return trained;
}

static bool run(frl_cli *cli, frl_error *error) {
    if (cli->options.daemon.connect)
        return frl_fail(error, FRL_BAD_INPUT,
                        "train starts its own daemon; leave out --connect, or use `submit --watch`");
    training t = {.follower = {.cli = cli, .owned = true}};
    bool trained = frl_job_request_prepare(&t.request, cli, true, error) &&
                   frl_private_daemon_can_run(&t.request.settings, error);
    if (trained) {
        frl_stop_signals_catch(&t.signals, &cli->loop, on_stop_signal, &t);
        trained = choose_run_dir(&t, cli->options.out, &t.request.settings, error) && train(&t, cli, error);
        remove_unused_directories(&t);
        frl_stop_signals_close(&t.signals);
    }
    frl_job_request_free(&t.request);
    return trained;
}

static const frl_flag flags[] = {
    {"--out", "DIR", FRL_FLAG_TEXT, FRL_OPTION(out),
     "the run directory; by default a new one under ./" FRL_RUNS_DIRECTORY, 0, 0},
};

const frl_cli_command frl_train_command = {
    .name = "train",
    .summary = "Train in the foreground, with no daemon to start",
    .details =
        "Ctrl-C pauses the job at a checkpoint. With the same --out and settings, train goes on with that\n"
        "run, extends it to a larger --steps, or does nothing if it has finished.",
    .takes_job = true,
    .flags = flags,
    .flag_count = FRL_COUNT(flags),
    .run = run,
};
