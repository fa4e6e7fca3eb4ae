// The calling thread runs both the event loop and the envs, so a round costs no hand-off. While it is away in
// the envs it lends the loop to a second thread, which sends heartbeats and notices a dismissal.
#include "client/actor/actor.h"

#include "client/actor/worker.h"
#include "proto/channel.h"

enum { TICK_MS = 500 };

typedef struct {
    const Fastrl__V1__DaemonMessage *message;
    frl_arena memory;
} request;

typedef struct {
    frl_worker worker;

    uv_mutex_t loop_lock; // whoever holds it may use this block
    uv_loop_t loop;
    uv_timer_t tick;
    double silent_seconds, timeout_seconds; // of the daemon
    frl_call *call;                         // NULL once the stream has ended
    frl_error outcome;                      // FRL_OK for a dismissal
    request requests[FRL_MAX_ACTOR_REQUESTS];
    uint64_t received, handled;

    uv_mutex_t heart_lock; // guards this block
    uv_cond_t heart_wake;
    uv_thread_t heart;
    uint64_t heartbeat_ns; // 0 until the thread runs
    bool heart_stopping;
} session;

static void on_request(frl_call *call, const void *received) {
    session *s = frl_call_context(call);
    const Fastrl__V1__DaemonMessage *message = received;
    s->silent_seconds = 0;
    if (message->body_case == FASTRL__V1__DAEMON_MESSAGE__BODY_KEEP_ALIVE) {
        s->timeout_seconds = message->keep_alive->timeout_seconds;
    } else if (s->received - s->handled < FRL_MAX_ACTOR_REQUESTS) {
        s->requests[s->received++ % FRL_MAX_ACTOR_REQUESTS] = (request){message, frl_call_keep_message(call)};
    } else {
        frl_error_set(&s->outcome, FRL_UNAVAILABLE, "the daemon sent more requests than an actor may hold");
        frl_call_cancel(call);
    }
}

static void on_closed(frl_call *call, const frl_error *error) {
    session *s = frl_call_context(call);
    s->call = NULL;
    if (error && s->outcome.code == FRL_OK)
        s->outcome = *error;
    atomic_store(&s->worker.control.stop, true);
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
}

static void send_heartbeat(session *s) {
    if (uv_mutex_trylock(&s->loop_lock) != 0)
        return; // the other thread is not in an env, so nothing is overdue
    Fastrl__V1__Heartbeat heartbeat = FASTRL__V1__HEARTBEAT__INIT;
    heartbeat.finished_steps = (uint64_t)atomic_load(&s->worker.control.steps);
    Fastrl__V1__ActorMessage message = FASTRL__V1__ACTOR_MESSAGE__INIT;
    message.body_case = FASTRL__V1__ACTOR_MESSAGE__BODY_HEARTBEAT;
    message.heartbeat = &heartbeat;
    if (s->call && frl_call_writable(s->call))
        frl_call_send(s->call, &message);
    uv_run(&s->loop, UV_RUN_NOWAIT);
    uv_mutex_unlock(&s->loop_lock);
}

static void beat(void *context) {
    session *s = context;
    uv_mutex_lock(&s->heart_lock);
    while (!s->heart_stopping)
        if (uv_cond_timedwait(&s->heart_wake, &s->heart_lock, s->heartbeat_ns) == UV_ETIMEDOUT)
            send_heartbeat(s);
    uv_mutex_unlock(&s->heart_lock);
}

static bool start_heart(session *s, double interval_seconds, frl_error *error) {
    const double shortest_seconds = 0.001;
    const double longest_seconds = 60;
    double seconds = interval_seconds >= shortest_seconds ? interval_seconds : shortest_seconds;
    s->heartbeat_ns = (uint64_t)(1e9 * FRL_MIN(seconds, longest_seconds));
    int status = uv_thread_create(&s->heart, beat, s);
    if (status == 0)
        return true;
    s->heartbeat_ns = 0;
    return frl_fail(error, FRL_NO_MEMORY, "cannot start an actor's thread: %s", uv_strerror(status));
}

static void stop_heart(session *s) {
    if (s->heartbeat_ns == 0)
        return;
    uv_mutex_lock(&s->heart_lock);
    s->heart_stopping = true;
    uv_cond_signal(&s->heart_wake);
    uv_mutex_unlock(&s->heart_lock);
    uv_thread_join(&s->heart);
}

// Entered and left with the loop's lock.
static bool answer_request(session *s, const Fastrl__V1__DaemonMessage *message, frl_error *error) {
    if (message->body_case == FASTRL__V1__DAEMON_MESSAGE__BODY_ASSIGNMENT && s->heartbeat_ns == 0 &&
        !start_heart(s, message->assignment->heartbeat_seconds, error))
        return false;

    Fastrl__V1__ActorMessage answer;
    uv_mutex_unlock(&s->loop_lock);
    bool handled = frl_worker_handle(&s->worker, message, &answer, error);
    uv_mutex_lock(&s->loop_lock);

    if (handled && s->call && answer.body_case != FASTRL__V1__ACTOR_MESSAGE__BODY__NOT_SET)
        frl_call_send(s->call, &answer);
    return handled;
}

// Waits to be dismissed, so that the daemon reads the message before it sees the process end.
static void report_failure(session *s, const frl_error *error) {
    Fastrl__V1__Error failure = frl_error_to_message(error);
    Fastrl__V1__ActorMessage message = FASTRL__V1__ACTOR_MESSAGE__INIT;
    message.body_case = FASTRL__V1__ACTOR_MESSAGE__BODY_FAILURE;
    message.failure = &failure;
    if (s->call)
        frl_call_send(s->call, &message);
    while (s->call)
        uv_run(&s->loop, UV_RUN_ONCE);
}

static void drop_oldest_request(session *s) {
    frl_arena_free(&s->requests[s->handled++ % FRL_MAX_ACTOR_REQUESTS].memory);
}

static void answer_requests(session *s) {
    while (s->call) {
        if (s->handled == s->received || !frl_call_writable(s->call)) {
            uv_run(&s->loop, UV_RUN_ONCE);
            continue;
        }
        frl_error error;
        if (!answer_request(s, s->requests[s->handled % FRL_MAX_ACTOR_REQUESTS].message, &error))
            report_failure(s, &error);
        drop_oldest_request(s);
    }
    while (s->handled < s->received)
        drop_oldest_request(s);
}

static bool say_hello(session *s, frl_channel *channel, const frl_actor_config *config) {
    frl_call_handlers handlers = {.message = on_request, .closed = on_closed};
    if (!(s->call = frl_channel_call(channel, &frl_serve_method, handlers, s, 0, &s->outcome)))
        return false;
    Fastrl__V1__Hello hello = FASTRL__V1__HELLO__INIT;
    hello.protocol_version = FRL_PROTOCOL_VERSION;
    hello.job_id = (char *)config->job_id;
    hello.ticket = config->ticket;
    Fastrl__V1__ActorMessage message = FASTRL__V1__ACTOR_MESSAGE__INIT;
    message.body_case = FASTRL__V1__ACTOR_MESSAGE__BODY_HELLO;
    message.hello = &hello;
    frl_call_send(s->call, &message);
    return true;
}

static void run_session(session *s, frl_channel *channel, const frl_actor_config *config) {
    uv_timer_init(&s->loop, &s->tick);
    s->tick.data = s;
    uv_timer_start(&s->tick, on_tick, TICK_MS, TICK_MS);

    uv_mutex_lock(&s->loop_lock);
    if (say_hello(s, channel, config))
        answer_requests(s);
    uv_mutex_unlock(&s->loop_lock);

    stop_heart(s);
    uv_close((uv_handle_t *)&s->tick, NULL);
}

bool frl_actor_serve(const frl_actor_config *config, frl_error *error) {
    session s = {.worker.catalog = config->catalog, .timeout_seconds = FRL_GREETING_SECONDS};
    if (uv_mutex_init(&s.loop_lock) || uv_mutex_init(&s.heart_lock) || uv_cond_init(&s.heart_wake) ||
        uv_loop_init(&s.loop))
        return frl_fail(error, FRL_NO_MEMORY, "no memory or descriptors for an event loop");

    frl_channel *channel = frl_channel_open(&s.loop, config->address, &s.outcome);
    if (channel) {
        run_session(&s, channel, config);
        frl_channel_close(channel);
    }
    uv_run(&s.loop, UV_RUN_DEFAULT);
    uv_loop_close(&s.loop);
    uv_cond_destroy(&s.heart_wake);
    uv_mutex_destroy(&s.heart_lock);
    uv_mutex_destroy(&s.loop_lock);
    frl_worker_free(&s.worker);
    *error = s.outcome;
    return s.outcome.code == FRL_OK;
}
