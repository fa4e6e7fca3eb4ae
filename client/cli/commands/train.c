#include "client/cli/follow.h"
#include "client/cli/job_request.h"
#include "client/cli/private_daemon.h"
#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/job/run_dir.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};

typedef struct {
    frl_job_request request;
    frl_follower follower;
    uv_signal_t signals[FRL_COUNT(stop_signals)];
    double first_signal_seconds;
    char run_dir[FRL_MAX_PATH_BYTES];
    bool made_runs, made_run_dir;
} training;

// The first signal cancels the job. A later one ends the client, and leaves the daemon to save and exit.
static void on_signal(uv_signal_t *handle, int number) {
    training *t = handle->data;
    if (!t->follower.cancel_wanted) {
        t->first_signal_seconds = frl_now_seconds();
        t->request.given_up = true;
        frl_follower_cancel(&t->follower);
    } else if (frl_now_seconds() - t->first_signal_seconds > FRL_SAME_SIGNAL_SECONDS) {
        uv_signal_stop(handle);
        raise(number);
    }
}

static void catch_signals(training *t, uv_loop_t *loop) {
    for (size_t i = 0; i < FRL_COUNT(stop_signals); i++) {
        uv_signal_init(loop, &t->signals[i]);
        t->signals[i].data = t;
        struct sigaction action = {0};
        sigaction(stop_signals[i], NULL, &action);
        if (stop_signals[i] != SIGHUP || action.sa_handler != SIG_IGN) // as under nohup
            uv_signal_start(&t->signals[i], on_signal, stop_signals[i]);
        uv_unref((uv_handle_t *)&t->signals[i]);
    }
}

static void release_signals(training *t, uv_loop_t *loop) {
    for (size_t i = 0; i < FRL_COUNT(stop_signals); i++)
        uv_close((uv_handle_t *)&t->signals[i], NULL);
    uv_run(loop, UV_RUN_DEFAULT);
}

// runs/ppo-CartPole-v1-20310504-123000. Making it settles which of two trainings gets the name.
static bool make_run_dir(training *t, const frl_settings *settings, frl_error *error) {
    char when[32];
    struct tm local;
    strftime(when, sizeof when, "%Y%m%d-%H%M%S", localtime_r(&(time_t){time(NULL)}, &local));
    char name[FRL_MAX_NAME_BYTES];
    int length = snprintf(name, sizeof name, FRL_RUNS_DIRECTORY "/%.32s-%.64s-%s", settings->algo,
                          settings->env, when);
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
    return frl_cli_absolute_path(out, t->run_dir, error) && frl_run_dir_check_unused(t->run_dir, error);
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
    // Nothing is left to cancel, so from here a signal may simply end the client.
    for (size_t i = 0; i < FRL_COUNT(stop_signals); i++)
        uv_signal_stop(&t->signals[i]);
    frl_private_daemon_stop(&private, cli);
    return trained;
}

static bool run(frl_cli *cli, frl_error *error) {
    if (cli->options.daemon.connect)
        return frl_fail(error, FRL_BAD_INPUT,
                        "train starts its own daemon; leave out --connect, or use `submit --watch`");
    training t = {.follower = {.cli = cli, .owned = true}};
    bool trained = frl_job_request_prepare(&t.request, cli, error);
    if (trained) {
        catch_signals(&t, &cli->loop);
        trained = choose_run_dir(&t, cli->options.out, &t.request.settings, error) && train(&t, cli, error);
        remove_unused_directories(&t);
        release_signals(&t, &cli->loop);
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
    .details = "Ctrl-C cancels the job and keeps the policy so far.",
    .takes_job = true,
    .flags = flags,
    .flag_count = FRL_COUNT(flags),
    .run = run,
};
