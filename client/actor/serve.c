// The calling thread runs both the event loop and the envs, so a round costs no hand-off. While it is away in
// the envs it lends the loop to a second thread, which sends heartbeats and notices a dismissal.
#include "client/actor/actor.h"

#include "client/actor/duties.h"
#include "client/actor/requests.h"
#include "core/base/utf8.h"
#include "core/job/env_settings.h"
#include "proto/channel.h"

#include <math.h>

enum { TICK_MS = 250 }; // also the longest wait between heartbeats

typedef struct {
    const frl_actor_config *config;
    frl_duties duties;

    uv_mutex_t loop_lock; // whoever holds it may use this block
    uv_loop_t loop;
    uv_timer_t tick;
    double silent_seconds, timeout_seconds; // of the daemon
    double unwanted_seconds;                // that an env has gone on after it was told to stop
    frl_call *call;                         // NULL once the stream has ended
    frl_error outcome;                      // FRL_OK if the daemon ended it so
    frl_requests requests;
    bool failed; // requests are ignored until the dismissal
    bool took_leave;

    uv_mutex_t heart_lock; // guards this block
    uv_cond_t heart_wake;
    uv_thread_t heart;
    uint64_t heartbeat_ms;
    bool heart_stopping;
} session;

static void send_message(session *s, const Fastrl__V1__ActorMessage *message) {
    if (s->call)
        frl_call_send(s->call, message);
}

static void say_hello(session *s) {
    const frl_actor_config *config = s->config;
    char host[UV_MAXHOSTNAMESIZE] = "";
    uv_os_gethostname(host, &(size_t){sizeof host});
    char name[FRL_MAX_ACTOR_NAME_BYTES];
    snprintf(name, sizeof name, "%.48s/%d", host, (int)uv_os_getpid());

    frl_env_name env = frl_env_name_of(config->env ? config->env : "");
    Fastrl__V1__Hello hello = FASTRL__V1__HELLO__INIT;
    hello.protocol_version = FRL_PROTOCOL_VERSION;
    hello.job_id = (char *)(config->job_id ? config->job_id : "");
    hello.env = env.text;
    hello.ticket = config->ticket;
    hello.name = name;
    Fastrl__V1__ActorMessage message = FASTRL__V1__ACTOR_MESSAGE__INIT;
    message.body_case = FASTRL__V1__ACTOR_MESSAGE__BODY_HELLO;
    message.hello = &hello;
    send_message(s, &message);
}

static void send_heartbeat(session *s) {
    Fastrl__V1__Heartbeat heartbeat = FASTRL__V1__HEARTBEAT__INIT;
    heartbeat.finished_steps = (uint64_t)atomic_load(&s->duties.control.steps);
    Fastrl__V1__ActorMessage message = FASTRL__V1__ACTOR_MESSAGE__INIT;
    message.body_case = FASTRL__V1__ACTOR_MESSAGE__BODY_HEARTBEAT;
    message.heartbeat = &heartbeat;
    if (s->call && frl_call_writable(s->call))
        send_message(s, &message);
}

static void take_leave(session *s) {
    Fastrl__V1__ActorMessage message = FASTRL__V1__ACTOR_MESSAGE__INIT;
    message.body_case = FASTRL__V1__ACTOR_MESSAGE__BODY_LEAVE;
    message.leave = &(Fastrl__V1__Leave)FASTRL__V1__LEAVE__INIT;
    send_message(s, &message);
    s->took_leave = true;
}

static void on_request(frl_call *call, const void *received) {
    session *s = frl_call_context(call);
    const Fastrl__V1__DaemonMessage *message = received;
    frl_actor_presence *presence = s->config->presence;
    if (presence && !atomic_exchange(&presence->greeted, true))
        frl_actor_say("connected to %s; waiting for a job", s->config->daemon->address.text);
    s->silent_seconds = 0;
    if (message->body_case == FASTRL__V1__DAEMON_MESSAGE__BODY_KEEP_ALIVE) {
        s->timeout_seconds = fmin(fmax(message->keep_alive->timeout_seconds, FRL_MIN_SILENCE_SECONDS),
                                  FRL_MAX_ACTOR_TIMEOUT_SECONDS);
        send_heartbeat(s);
    } else if (!frl_requests_add(&s->requests, call, message, &s->outcome)) {
        frl_call_cancel(call);
    } else if (message->body_case == FASTRL__V1__DAEMON_MESSAGE__BODY_DISMISSAL) {
        atomic_store(&s->duties.control.stop, true);
    }
}

static void on_closed(frl_call *call, const frl_error *error) {
    session *s = frl_call_context(call);
    s->call = NULL;
    if (error && s->outcome.code == FRL_OK)
        s->outcome = *error;
    atomic_store(&s->duties.control.stop, true);
}

// Ticks are counted and no clock is read, so time in which the actor itself was suspended does not count.
static void on_tick(uv_timer_t *timer) {
    session *s = timer->data;
    if (s->call && s->silent_seconds >= s->timeout_seconds) {
        frl_error_set(&s->outcome, FRL_UNAVAILABLE,
                      "the daemon has been silent for %g s; check that it is running", s->timeout_seconds);
        frl_call_cancel(s->call);
    }
    s->silent_seconds += TICK_MS / 1000.0;
    if (s->config->presence && atomic_load(&s->config->presence->leaving) && !s->took_leave)
        take_leave(s);
}

// A child with a stuck env is killed by the daemon.
static void stand_in(session *s, double seconds) {
    send_heartbeat(s);
    uv_run(&s->loop, UV_RUN_NOWAIT);
    if (!s->config->presence || !atomic_load(&s->duties.control.stop))
        return;
    if ((s->unwanted_seconds += seconds) > FRL_ACTOR_EXIT_SECONDS)
        s->config->presence->stuck(s->call ? NULL : &s->outcome);
}

static void beat(void *context) {
    session *s = context;
    uv_mutex_lock(&s->heart_lock);
    while (!s->heart_stopping) {
        // If the lock is taken, the other thread is not in an env, and nothing is overdue.
        if (uv_cond_timedwait(&s->heart_wake, &s->heart_lock, s->heartbeat_ms * 1000000) == UV_ETIMEDOUT &&
            uv_mutex_trylock(&s->loop_lock) == 0) {
            stand_in(s, (double)s->heartbeat_ms / 1000);
            uv_mutex_unlock(&s->loop_lock);
        }
    }
    uv_mutex_unlock(&s->heart_lock);
}

static void set_heart(session *s, double interval_seconds, bool stopping) {
    uv_mutex_lock(&s->heart_lock);
    uint64_t interval_ms = (uint64_t)fmin(fmax(1000 * interval_seconds, 1), TICK_MS);
    if (stopping || interval_ms != s->heartbeat_ms)
        uv_cond_signal(&s->heart_wake);
    s->heartbeat_ms = interval_ms;
    s->heart_stopping = stopping;
    uv_mutex_unlock(&s->heart_lock);
}

// The daemon then dismisses the actor, and so reads this before it sees the process end.
static void report_failure(session *s, uint32_t lease, frl_error *error) {
    frl_utf8_repair_in_place(error->message);
    Fastrl__V1__Error failure = frl_error_to_message(error);
    Fastrl__V1__ActorMessage message = FASTRL__V1__ACTOR_MESSAGE__INIT;
    message.body_case = FASTRL__V1__ACTOR_MESSAGE__BODY_FAILURE;
    message.failure = &failure;
    message.lease = lease;
    send_message(s, &message);
    s->failed = true;
    if (s->config->presence)
        frl_actor_say("%s", error->message);
}

// Entered and left with the loop's lock.
static void answer_request(session *s, const Fastrl__V1__DaemonMessage *request) {
    atomic_bool *stop = &s->duties.control.stop;
    bool dismissal = request->body_case == FASTRL__V1__DAEMON_MESSAGE__BODY_DISMISSAL;
    if (!dismissal && (s->failed || atomic_load(stop)))
        return;
    if (request->body_case == FASTRL__V1__DAEMON_MESSAGE__BODY_ASSIGNMENT)
        set_heart(s, request->assignment->heartbeat_seconds, false);

    Fastrl__V1__ActorMessage answer;
    frl_error error;
    uv_mutex_unlock(&s->loop_lock);
    bool handled = frl_duties_handle(&s->duties, request, &answer, &error);
    uv_mutex_lock(&s->loop_lock);
    s->unwanted_seconds = 0;

    answer.lease = request->lease;
    if (dismissal) {
        s->failed = false;
        atomic_store(stop, !s->call);
        say_hello(s);
    } else if (!handled && !atomic_load(stop)) {
        report_failure(s, request->lease, &error);
    } else if (handled && answer.body_case != FASTRL__V1__ACTOR_MESSAGE__BODY__NOT_SET) {
        send_message(s, &answer);
    }
}

static void answer_requests(session *s) {
    while (s->call) {
        if (!s->requests.oldest || !frl_call_writable(s->call)) {
            uv_run(&s->loop, UV_RUN_ONCE);
            continue;
        }
        answer_request(s, s->requests.oldest->message);
        frl_requests_drop_oldest(&s->requests);
    }
    while (s->requests.oldest)
        frl_requests_drop_oldest(&s->requests);
}

static void run_session(session *s, frl_channel *channel) {
    uv_timer_init(&s->loop, &s->tick);
    s->tick.data = s;
    uv_timer_start(&s->tick, on_tick, TICK_MS, TICK_MS);

    uv_mutex_lock(&s->loop_lock);
    int status = uv_thread_create(&s->heart, beat, s);
    frl_call_handlers handlers = {.message = on_request, .closed = on_closed};
    if (status != 0) {
        frl_error_set(&s->outcome, FRL_NO_MEMORY, "cannot start an actor's thread: %s", uv_strerror(status));
    } else if ((s->call = frl_channel_call(channel, &frl_serve_method, handlers, s, 0, &s->outcome))) {
        say_hello(s);
        answer_requests(s);
    }
    uv_mutex_unlock(&s->loop_lock);

    frl_duties_clear(&s->duties); // an env may also hang as it closes
    set_heart(s, 0, true);
    if (status == 0)
        uv_thread_join(&s->heart);
    uv_close((uv_handle_t *)&s->tick, NULL);
}

bool frl_actor_serve(const frl_actor_config *config, frl_error *error) {
    session s = {.config = config,
                 .duties.config = config,
                 .timeout_seconds = FRL_GREETING_SECONDS,
                 .heartbeat_ms = TICK_MS};
    if (uv_mutex_init(&s.loop_lock) || uv_mutex_init(&s.heart_lock) || uv_cond_init(&s.heart_wake) ||
        uv_loop_init(&s.loop))
        return frl_fail(error, FRL_NO_MEMORY, "no memory or descriptors for an event loop");

    frl_channel *channel = frl_channel_dial(&s.loop, config->daemon, &s.outcome);
    if (channel) {
        run_session(&s, channel);
        frl_channel_close(channel);
    }
    uv_run(&s.loop, UV_RUN_DEFAULT);
    uv_loop_close(&s.loop);
    uv_cond_destroy(&s.heart_wake);
    uv_mutex_destroy(&s.heart_lock);
    uv_mutex_destroy(&s.loop_lock);
    *error = s.outcome;
    return s.outcome.code == FRL_OK;
}
