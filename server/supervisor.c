#include "server/supervisor.h"

#include "server/child.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    STARTING, // has yet to connect
    SERVING,
    LEAVING, // its stream has ended, and it has a moment to exit by itself
    KILLED,
} actor_phase;

// One incarnation of an actor.
typedef struct {
    frl_child *child; // NULL once reaped
    frl_call *call;   // only while serving
    int64_t ticket;
    actor_phase phase;
    double quiet_seconds;     // in this phase, or since its last sign of progress
    double unassured_seconds; // since it was sent a KeepAlive
    uint64_t finished_steps;
    char fault[320]; // completes "actor N ...", if more is known than how the process ended
    char line[256];  // printed, and not yet logged
    size_t line_length;
} actor_process;

typedef struct {
    frl_supervisor *supervisor;
    int number;
    int fruitless_restarts;
    bool joined;
    actor_process process;
} supervised;

struct frl_supervisor {
    frl_supervisor_config config;
    bool dismissed;
    int restarts;
    int64_t last_ticket;
    size_t logged_bytes;
    supervised actors[];
};

static void log_line(supervised *actor) {
    frl_supervisor *supervisor = actor->supervisor;
    actor_process *process = &actor->process;
    if (process->line_length > 0 && supervisor->logged_bytes < FRL_MAX_ACTOR_OUTPUT_BYTES) {
        const size_t prefix_bytes = 40; // the time and the actor's number
        frl_run_dir_log(supervisor->config.run_dir, "actor %d printed: %.*s", actor->number,
                        (int)process->line_length, process->line);
        supervisor->logged_bytes += prefix_bytes + process->line_length;
        if (supervisor->logged_bytes >= FRL_MAX_ACTOR_OUTPUT_BYTES)
            frl_run_dir_log(supervisor->config.run_dir, "the actors' further output is left out");
    }
    process->line_length = 0;
}

static void on_output(void *context, bool standard_error, const char *data, size_t size) {
    (void)standard_error;
    supervised *actor = context;
    actor_process *process = &actor->process;
    for (size_t i = 0; i < size; i++) {
        if (data[i] != '\n')
            process->line[process->line_length++] = data[i];
        if (data[i] == '\n' || process->line_length == sizeof process->line)
            log_line(actor);
    }
}

static void enter_phase(actor_process *process, actor_phase phase) {
    process->phase = phase;
    process->quiet_seconds = 0;
}

static void end_stream(actor_process *process) {
    if (process->call) {
        frl_call_set_data(process->call, NULL);
        frl_call_finish(process->call, NULL);
        process->call = NULL;
    }
}

static void kill_process(actor_process *process) {
    frl_child_kill(process->child);
    end_stream(process);
    enter_phase(process, KILLED);
}

FRL_PRINTF(2) static void kill_for(actor_process *process, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(process->fault, sizeof process->fault, format, arguments);
    va_end(arguments);
    kill_process(process);
}

static void on_exited(void *context, const char *how, bool interrupted);

static bool spawn(supervised *actor, frl_error *error) {
    const frl_supervisor_config *config = &actor->supervisor->config;
    actor_process *process = &actor->process;
    *process = (actor_process){.ticket = ++actor->supervisor->last_ticket, .phase = STARTING};

    char ticket[24];
    snprintf(ticket, sizeof ticket, "%" PRId64, process->ticket);
    const char *arguments[] = {"--connect", config->address, "--job", config->job_id,
                               "--ticket",  ticket,          NULL};
    frl_child_handlers handlers = {actor, on_output, on_exited};
    if (!(process->child = frl_child_spawn(config->loop, config->program, arguments, handlers, error)))
        return false;
    frl_run_dir_log(config->run_dir, "actor %d is process %d", actor->number, frl_child_pid(process->child));
    return true;
}

static bool restart(supervised *actor, const char *cause, frl_error *error) {
    frl_supervisor *supervisor = actor->supervisor;
    if (actor->fruitless_restarts == FRL_MAX_FRUITLESS_RESTARTS)
        return frl_fail(error, FRL_UNAVAILABLE, "%s, and %d restarts in a row have not helped; see the log",
                        cause, FRL_MAX_FRUITLESS_RESTARTS);
    if (supervisor->restarts == FRL_MAX_ACTOR_RESTARTS)
        return frl_fail(error, FRL_UNAVAILABLE, "%s, and the job has used all its %d restarts; see the log",
                        cause, FRL_MAX_ACTOR_RESTARTS);
    frl_run_dir_log(supervisor->config.run_dir, "%s; restarting it", cause);
    supervisor->restarts++;
    actor->fruitless_restarts++;
    return spawn(actor, error);
}

static void on_exited(void *context, const char *how, bool interrupted) {
    supervised *actor = context;
    actor_process *process = &actor->process;
    const frl_supervisor_handlers *handlers = &actor->supervisor->config.handlers;
    process->child = NULL;
    log_line(actor);
    end_stream(process);
    if (actor->supervisor->dismissed) {
        handlers->reaped(handlers->context);
        return;
    }

    frl_error error;
    if (interrupted && !actor->joined && actor->fruitless_restarts < FRL_MAX_FRUITLESS_RESTARTS) {
        actor->fruitless_restarts++;
        if (!spawn(actor, &error))
            handlers->failed(handlers->context, &error);
        return;
    }
    if (actor->joined)
        handlers->lost(handlers->context, actor->number);
    actor->joined = false;
    char cause[sizeof process->fault + 32];
    snprintf(cause, sizeof cause, "actor %d %s", actor->number, process->fault[0] ? process->fault : how);
    if (restart(actor, cause, &error))
        handlers->restarted(handlers->context, cause);
    else
        handlers->failed(handlers->context, &error);
}

frl_supervisor *frl_supervisor_create(const frl_supervisor_config *config, frl_error *error) {
    frl_supervisor *supervisor = calloc(1, sizeof *supervisor + config->plan->actors * sizeof(supervised));
    if (!supervisor) {
        frl_error_set(error, FRL_NO_MEMORY, "no memory for %d actors", config->plan->actors);
        return NULL;
    }
    supervisor->config = *config;
    for (int i = 0; i < config->plan->actors; i++)
        supervisor->actors[i] = (supervised){.supervisor = supervisor, .number = i};
    return supervisor;
}

bool frl_supervisor_start(frl_supervisor *supervisor, frl_error *error) {
    for (int i = 0; i < supervisor->config.plan->actors; i++)
        if (!spawn(&supervisor->actors[i], error))
            return false;
    return true;
}

static bool is_working(const supervised *actor) {
    const frl_supervisor_handlers *handlers = &actor->supervisor->config.handlers;
    return handlers->owes(handlers->context, actor->number);
}

static void enforce_deadline(supervised *actor, double seconds) {
    actor_process *process = &actor->process;
    double timeout_seconds = actor->supervisor->config.plan->settings.actor_timeout_seconds;
    double quiet_seconds = process->quiet_seconds; // leaves out the tick in which the quiet began
    process->quiet_seconds += seconds;

    if (process->phase == STARTING && quiet_seconds >= timeout_seconds)
        kill_for(process, "did not connect within %g s (actor_timeout)", timeout_seconds);
    else if (process->phase == SERVING && !is_working(actor))
        process->quiet_seconds = 0;
    else if (process->phase == SERVING && quiet_seconds >= timeout_seconds)
        kill_for(process, "finished no env step for %g s (actor_timeout)", timeout_seconds);
    else if (process->phase == LEAVING && quiet_seconds >= FRL_ACTOR_EXIT_SECONDS)
        kill_for(process, "ended its stream");
}

static double silence_limit_seconds(const frl_supervisor *supervisor) {
    return FRL_MAX(supervisor->config.plan->settings.actor_timeout_seconds, FRL_MIN_SILENCE_SECONDS);
}

static void send_keep_alive(supervised *actor) {
    Fastrl__V1__KeepAlive keep_alive = FASTRL__V1__KEEP_ALIVE__INIT;
    keep_alive.timeout_seconds = silence_limit_seconds(actor->supervisor);
    Fastrl__V1__DaemonMessage message = FASTRL__V1__DAEMON_MESSAGE__INIT;
    message.body_case = FASTRL__V1__DAEMON_MESSAGE__BODY_KEEP_ALIVE;
    message.keep_alive = &keep_alive;
    if (frl_call_writable(actor->process.call))
        frl_call_send(actor->process.call, &message);
    actor->process.unassured_seconds = 0;
}

void frl_supervisor_tick(frl_supervisor *supervisor, double seconds) {
    for (int i = 0; i < supervisor->config.plan->actors; i++) {
        supervised *actor = &supervisor->actors[i];
        if (actor->process.child)
            enforce_deadline(actor, seconds);
        actor->process.unassured_seconds += seconds;
        if (actor->process.call && actor->process.unassured_seconds >= silence_limit_seconds(supervisor) / 4)
            send_keep_alive(actor);
    }
}

frl_call *frl_supervisor_stream(const frl_supervisor *supervisor, int actor) {
    return supervisor->actors[actor].process.call;
}

int frl_supervisor_connected(const frl_supervisor *supervisor) {
    int count = 0;
    for (int i = 0; i < supervisor->config.plan->actors; i++)
        count += supervisor->actors[i].process.call != NULL;
    return count;
}

// An idle actor gets to close its envs. A busy one might take long to notice, so it is killed.
void frl_supervisor_dismiss(frl_supervisor *supervisor) {
    supervisor->dismissed = true;
    for (int i = 0; i < supervisor->config.plan->actors; i++) {
        actor_process *process = &supervisor->actors[i].process;
        if (process->call && !is_working(&supervisor->actors[i])) {
            end_stream(process);
            enter_phase(process, LEAVING);
        } else if (process->child) {
            kill_process(process);
        }
    }
}

bool frl_supervisor_has_processes(const frl_supervisor *supervisor) {
    for (int i = 0; i < supervisor->config.plan->actors; i++)
        if (supervisor->actors[i].process.child)
            return true;
    return false;
}

void frl_supervisor_destroy(frl_supervisor *supervisor) {
    free(supervisor);
}

bool frl_supervisor_admit(frl_supervisor *supervisor, int64_t ticket, frl_call *call) {
    for (int i = 0; i < supervisor->config.plan->actors; i++) {
        actor_process *process = &supervisor->actors[i].process;
        if (process->child && process->phase == STARTING && process->ticket == ticket) {
            process->call = call;
            frl_call_set_data(call, &supervisor->actors[i]);
            enter_phase(process, SERVING);
            supervisor->actors[i].joined = true;
            send_keep_alive(&supervisor->actors[i]);
            supervisor->config.handlers.joined(supervisor->config.handlers.context, i);
            return true;
        }
    }
    return false;
}

void frl_supervised_message(frl_call *call, const Fastrl__V1__ActorMessage *message) {
    supervised *actor = frl_call_data(call);
    actor_process *process = &actor->process;
    if (message->body_case == FASTRL__V1__ACTOR_MESSAGE__BODY_HEARTBEAT) {
        if (message->heartbeat->finished_steps > process->finished_steps) {
            process->finished_steps = message->heartbeat->finished_steps;
            process->quiet_seconds = 0;
        }
        return;
    }

    const frl_supervisor_handlers *handlers = &actor->supervisor->config.handlers;
    frl_error error;
    if (handlers->answered(handlers->context, actor->number, call, message, &error)) {
        process->quiet_seconds = 0;
        actor->fruitless_restarts = 0;
    } else {
        kill_for(process, "broke the protocol: %s", error.message);
    }
}

// Nearly always the process has died, and how it did says more than the broken stream.
void frl_supervised_closed(frl_call *call, const frl_error *error) {
    supervised *actor = frl_call_data(call);
    actor->process.call = NULL;
    if (error && error->code != FRL_UNAVAILABLE && error->code != FRL_CANCELLED)
        kill_for(&actor->process, "lost its stream: %s", error->message);
    else
        enter_phase(&actor->process, LEAVING);
}
