// The life of a remote actor between and around its connections.
#include "client/actor/actor.h"

#include "client/interpreter/interpreter.h"
#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/rng.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

// Signal handlers and the session's second thread need these.
static frl_actor_presence presence;
static char **command_line;
static bool has_one_job;

void frl_actor_say(const char *format, ...) {
    char text[FRL_MAX_LOG_LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *c = text; *c; c++) {
        if (*c == '\n')
            continue;
        if ((unsigned char)c[0] == 0xC2 && (unsigned char)c[1] >= 0x80 && (unsigned char)c[1] < 0xA0)
            c[0] = c[1] = '?';
        else if ((unsigned char)*c < ' ' || *c == 0x7F)
            *c = '?';
    }
    const char *margin = "fastrl-actor: ";
    for (const char *line = text; line; margin = "    ") {
        int length = (int)strcspn(line, "\n");
        fprintf(stderr, "%s%.*s\n", margin, length, line);
        line = line[length] ? line + length + 1 : NULL;
    }
}

static void on_leave_overdue(int number) {
    (void)number;
    static const char TEXT[] = "fastrl-actor: left without handing its slots over\n";
    frl_write_all(STDERR_FILENO, TEXT, sizeof TEXT - 1);
    _exit(FRL_EXIT_SUCCEEDED);
}

static void on_stop_signal(int number) {
    static double first_seconds;
    if (!atomic_load(&presence.greeted))
        _exit(FRL_EXIT_SUCCEEDED);
    if (!atomic_exchange(&presence.leaving, true)) {
        first_seconds = frl_now_seconds();
        alarm(FRL_ACTOR_LEAVE_SECONDS);
    } else if (number == SIGINT && frl_now_seconds() - first_seconds > FRL_SAME_SIGNAL_SECONDS) {
        on_leave_overdue(number);
    }
}

// A signal that is ignored, as SIGINT is for a script's background command, stays so.
static void watch_signals(void) {
    struct sigaction action = {.sa_handler = on_leave_overdue, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    sigaction(SIGALRM, &action, NULL);
    action.sa_handler = on_stop_signal;
    const int numbers[] = {SIGTERM, SIGINT};
    for (size_t i = 0; i < FRL_COUNT(numbers); i++) {
        struct sigaction inherited;
        if (sigaction(numbers[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

static bool has_finished(const frl_error *outcome) {
    return atomic_load(&presence.leaving) || (has_one_job && outcome && outcome->code == FRL_OK);
}

// No thread can be taken out of an env, so the process replaces itself.
static void start_afresh(const frl_error *outcome) {
    if (has_finished(outcome))
        _exit(FRL_EXIT_SUCCEEDED);
    if (outcome && outcome->code != FRL_OK)
        frl_actor_say("%s", outcome->message);
    frl_actor_say("an env is stuck; starting afresh");
    frl_start_program_again(command_line);
    frl_actor_say("cannot start afresh: %s", frl_errno_text(errno));
    _exit(FRL_EXIT_FAILED);
}

bool frl_actor_serve_remotely(frl_actor_config config, char **argv, frl_error *error) {
    command_line = argv;
    has_one_job = config.job_id != NULL;
    presence.stuck = start_afresh;
    config.presence = &presence;
    watch_signals();

    frl_rng jitter = {.key = frl_derive(uv_hrtime(), uv_os_getpid())}; // so that no crowd returns at once
    double wait_seconds = FRL_FIRST_RECONNECT_SECONDS;
    frl_error last_said = {0};
    for (;;) {
        bool ended_well = frl_actor_serve(&config, error);
        bool greeted = atomic_exchange(&presence.greeted, false);
        if (has_finished(error))
            break;
        if (error->code == FRL_BAD_INPUT || error->code == FRL_NOT_FOUND)
            return false;
        if (ended_well)
            frl_error_set(error, FRL_UNAVAILABLE, "the daemon ended the stream");
        if (greeted || strcmp(error->message, last_said.message) != 0)
            frl_actor_say("%s; trying again", error->message);
        last_said = *error;

        wait_seconds = greeted ? FRL_FIRST_RECONNECT_SECONDS : wait_seconds;
        uv_sleep((unsigned)(1000 * wait_seconds * frl_rng_uniform(&jitter, 0.5, 1)));
        wait_seconds = FRL_MIN(2 * wait_seconds, FRL_MAX_RECONNECT_SECONDS);
    }
    if (atomic_load(&presence.leaving))
        frl_actor_say("has left");
    else
        frl_actor_say("job %s has ended", config.job_id);
    return true;
}
