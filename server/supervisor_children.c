#include "server/supervisor_children.h"

#include "server/env_flags.h"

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
    frl_child *child;        // NULL once reaped
    frl_actor_stream stream; // open only while serving
    int64_t ticket;
    actor_phase phase;
    double phase_seconds;
    char fault[320]; // completes "actor N ...", if more is known than how the process ended
    char line[256];  // printed, and not yet logged
    size_t line_length;
} actor_process;

typedef struct {
    frl_children *all;
    int number; // also that of its lease
    int fruitless_restarts;
    actor_process process;
} supervised;

struct frl_children {
    const frl_supervisor_config *config;
    bool dismissed;
    int restarts;
    int64_t last_ticket;
    size_t logged_bytes;
    int count;
    supervised actors[];
};

static void log_line(supervised *actor) {
    frl_children *all = actor->all;
    actor_process *process = &actor->process;
    if (process->line_length > 0 && all->logged_bytes < FRL_MAX_ACTOR_OUTPUT_BYTES) {
        const size_t prefix_bytes = 40; // the time and the actor's number
        frl_run_dir_log(all->config->run_dir, "actor %d printed: %.*s", actor->number,
                        (int)process->line_length, process->line);
        all->logged_bytes += prefix_bytes + process->line_length;
        if (all->logged_bytes >= FRL_MAX_ACTOR_OUTPUT_BYTES)
            frl_run_dir_log(all->config->run_dir, "the actors' further output is left out");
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

static void stop_serving(supervised *actor, actor_phase phase) {
    actor_process *process = &actor->process;
    bool served = process->phase == SERVING;
    process->phase = phase;
    process->phase_seconds = 0;
    if (phase == KILLED && process->child)
        frl_child_kill(process->child);
    frl_actor_stream_end(&process->stream, NULL);

    const frl_supervisor_handlers *handlers = &actor->all->config->handlers;
    if (served && !actor->all->dismissed)
        handlers->lost(handlers->context, actor->number);
}

FRL_PRINTF(2) static void kill_for(supervised *actor, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(actor->process.fault, sizeof actor->process.fault, format, arguments);
    va_end(arguments);
    stop_serving(actor, KILLED);
}

static void on_message(void *context, const Fastrl__V1__ActorMessage *message) {
    supervised *actor = context;
    const frl_supervisor_handlers *handlers = &actor->all->config->handlers;
    frl_error error;
    if (message->body_case == FASTRL__V1__ACTOR_MESSAGE__BODY_HEARTBEAT)
        return;
    if (!handlers->answered(handlers->context, actor->number, actor->process.stream.call, message, &error))
        kill_for(actor, "broke the protocol: %s", error.message);
    else if (message->body_case != FASTRL__V1__ACTOR_MESSAGE__BODY_SLOT_STATE) // which steps no env
        actor->fruitless_restarts = 0;
}

// Nearly always the process has died, and how it did says more than the broken stream.
static void on_closed(void *context, const frl_error *error) {
    if (error && error->code != FRL_UNAVAILABLE && error->code != FRL_CANCELLED)
        kill_for(context, "lost its stream: %s", error->message);
    else
        stop_serving(context, LEAVING);
}

static void on_exited(void *context, const char *how, bool interrupted);

static bool spawn(supervised *actor, frl_error *error) {
    const frl_supervisor_config *config = actor->all->config;
    actor_process *process = &actor->process;
    *process = (actor_process){
        .stream = {.context = actor, .message = on_message, .closed = on_closed},
        .ticket = ++actor->all->last_ticket,
        .phase = STARTING,
    };

    char ticket[24];
    snprintf(ticket, sizeof ticket, "%" PRId64, process->ticket);
    const char *arguments[] = {"--connect", config->address, "--job", config->job_id,
                               "--ticket",  ticket,          NULL};
    frl_child_handlers handlers = {actor, on_output, on_exited};
    if (!(process->child =
              frl_child_spawn_for_env(config->loop, config->program, arguments, &config->plan->settings,
                                      config->plan->bundle_path, handlers, error)))
        return false;
    frl_run_dir_log(config->run_dir, "actor %d is process %d", actor->number, frl_child_pid(process->child));
    return true;
}

static bool restart(supervised *actor, const char *cause, frl_error *error) {
    frl_children *all = actor->all;
    if (actor->fruitless_restarts == FRL_MAX_FRUITLESS_RESTARTS)
        return frl_fail(error, FRL_UNAVAILABLE, "%s, and %d restarts in a row have not helped; see the log",
                        cause, FRL_MAX_FRUITLESS_RESTARTS);
    if (all->restarts == FRL_MAX_ACTOR_RESTARTS)
        return frl_fail(error, FRL_UNAVAILABLE, "%s, and the job has used all its %d restarts; see the log",
                        cause, FRL_MAX_ACTOR_RESTARTS);
    frl_run_dir_log(all->config->run_dir, "%s; restarting it", cause);
    all->restarts++;
    actor->fruitless_restarts++;
    return spawn(actor, error);
}

static void on_exited(void *context, const char *how, bool interrupted) {
    supervised *actor = context;
    actor_process *process = &actor->process;
    const frl_supervisor_handlers *handlers = &actor->all->config->handlers;
    bool blameless = interrupted && process->phase == STARTING; // signalled with the rest of its group
    process->child = NULL;
    log_line(actor);
    stop_serving(actor, KILLED);
    if (actor->all->dismissed) {
        handlers->reaped(handlers->context);
        return;
    }

    char cause[sizeof process->fault + 32];
    snprintf(cause, sizeof cause, "actor %d %s", actor->number, process->fault[0] ? process->fault : how);
    frl_error error;
    if (!restart(actor, cause, &error))
        handlers->failed(handlers->context, &error);
    else if (!blameless)
        handlers->restarted(handlers->context, cause);
}

frl_children *frl_children_create(const frl_supervisor_config *config) {
    int count = config->plan->actors - config->plan->remote_actors;
    frl_children *children = calloc(1, sizeof *children + count * sizeof(supervised));
    if (!children)
        return NULL;
    children->config = config;
    children->count = count;
    for (int i = 0; i < count; i++)
        children->actors[i] = (supervised){.all = children, .number = i};
    return children;
}

bool frl_children_start(frl_children *children, frl_error *error) {
    for (int i = 0; i < children->count; i++)
        if (!spawn(&children->actors[i], error))
            return false;
    return true;
}

bool frl_children_admit(frl_children *children, int64_t ticket, frl_call *call) {
    const frl_supervisor_config *config = children->config;
    for (int i = 0; i < children->count; i++) {
        actor_process *process = &children->actors[i].process;
        if (process->child && process->phase == STARTING && process->ticket == ticket) {
            process->phase = SERVING;
            frl_actor_stream_open(&process->stream, call, config->plan->settings.actor_timeout_seconds);
            config->handlers.joined(config->handlers.context, i);
            return true;
        }
    }
    return false;
}

static bool is_working(const supervised *actor) {
    const frl_supervisor_handlers *handlers = &actor->all->config->handlers;
    return handlers->owes(handlers->context, actor->number);
}

static void enforce_deadline(supervised *actor, double seconds) {
    actor_process *process = &actor->process;
    const frl_settings *settings = &actor->all->config->plan->settings;
    double timeout_seconds = settings->actor_timeout_seconds;
    if (process->phase == STARTING && frl_env_kind_of(settings->env) != FRL_ENV_BUILT_IN)
        timeout_seconds = frl_load_seconds(settings); // it loads the env before it connects
    double phase_seconds = process->phase_seconds;    // leaves out the tick in which the phase began
    process->phase_seconds += seconds;

    if (process->phase == STARTING && phase_seconds >= timeout_seconds)
        kill_for(actor, "did not connect within %g s (actor_timeout)", timeout_seconds);
    else if (process->phase == SERVING && frl_actor_stream_tick(&process->stream, seconds, is_working(actor)))
        kill_for(actor, "finished no env step for %g s (actor_timeout)", timeout_seconds);
    else if (process->phase == LEAVING && phase_seconds >= FRL_ACTOR_EXIT_SECONDS)
        kill_for(actor, "ended its stream");
}

void frl_children_tick(frl_children *children, double seconds) {
    for (int i = 0; i < children->count; i++)
        if (children->actors[i].process.child)
            enforce_deadline(&children->actors[i], seconds);
}

frl_call *frl_children_stream(const frl_children *children, int lease) {
    return children->actors[lease].process.stream.call;
}

int frl_children_connected(const frl_children *children) {
    int count = 0;
    for (int i = 0; i < children->count; i++)
        count += children->actors[i].process.phase == SERVING;
    return count;
}

// An idle actor gets to close its envs. A busy one might take long to notice, so it is killed.
void frl_children_dismiss(frl_children *children) {
    children->dismissed = true;
    for (int i = 0; i < children->count; i++) {
        supervised *actor = &children->actors[i];
        if (actor->process.child)
            stop_serving(actor, actor->process.phase == SERVING && !is_working(actor) ? LEAVING : KILLED);
    }
}

bool frl_children_have_processes(const frl_children *children) {
    for (int i = 0; i < children->count; i++)
        if (children->actors[i].process.child)
            return true;
    return false;
}

void frl_children_destroy(frl_children *children) {
    free(children);
}
