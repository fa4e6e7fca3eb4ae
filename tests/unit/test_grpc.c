// A server and a channel on one loop, over a real socket. The server's handlers are each test's own.
// link: frl_proto
#include "fastrl/v1/actors.pb-c.h"
#include "fastrl/v1/jobs.pb-c.h"
#include "grpc/health/v1/health.pb-c.h"
#include "proto/channel.h"
#include "proto/server.h"
#include "tests/unit/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SMALL_LIMIT_BYTES = 1000, PIECE_BYTES = 100000, PIECES = 200 };

static const frl_method get = {&fastrl__v1__jobs__descriptor, "Get", FRL_UNARY, SMALL_LIMIT_BYTES};
static const frl_method unlimited_get = {&fastrl__v1__jobs__descriptor, "Get", FRL_UNARY, 0};
static const frl_method unserved = {&fastrl__v1__jobs__descriptor, "Cancel", FRL_UNARY, 0};
static const frl_method watch = {&fastrl__v1__jobs__descriptor, "Watch", FRL_SERVER_STREAM, 0};
static const frl_method serve = {&fastrl__v1__actors__descriptor, "Serve", FRL_BIDI_STREAM,
                                 FRL_MAX_ACTOR_MESSAGE_BYTES};

// What one end of a call has seen.
typedef struct {
    frl_call *call;
    int messages, closes, drains;
    frl_status status;
    frl_error error;
} observer;

static uv_loop_t loop;
static frl_address address;
static frl_route route;
static frl_server *server;
static frl_channel *channel;
static observer served, calling;
static frl_error error;

static void count_message(frl_call *call, const void *message) {
    (void)message;
    observer *seen = frl_call_context(call);
    seen->call = call;
    seen->messages++;
}

static void record_close(frl_call *call, const frl_error *cause) {
    observer *seen = frl_call_context(call);
    seen->closes++;
    seen->status = frl_call_status(call);
    seen->error = cause ? *cause : (frl_error){0};
}

static void set_address(const char *name) {
    char text[FRL_MAX_PATH_BYTES];
    snprintf(text, sizeof text, "unix:%s", frl_test_path(name));
    FRL_ASSERT_OK(frl_address_parse(text, &address, &error), error);
}

static void start_at(const char *name, const frl_method *method, frl_call_handlers handlers) {
    served = calling = (observer){0};
    uv_loop_init(&loop);
    set_address(name);
    handlers.closed = record_close;
    route = (frl_route){method, handlers};
    FRL_ASSERT_OK((server = frl_server_create(&loop, &route, 1, &served, &error)), error);
    FRL_ASSERT_OK(frl_server_listen(server, &address, &error), error);
    FRL_ASSERT_OK((channel = frl_channel_open(&loop, &address, &error)), error);
}

static void start(const frl_method *method, frl_call_handlers handlers) {
    start_at("run/test.sock", method, handlers);
}

static void close_server(void) {
    frl_server_close(server);
    server = NULL;
}

static void close_channel(void) {
    frl_channel_close(channel);
    channel = NULL;
}

// Every test ends here, with no handle and no socket left.
static void stop(void) {
    if (channel)
        close_channel();
    if (server)
        close_server();
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(uv_loop_close(&loop), 0);
    ck_assert_int_ne(access(address.path, F_OK), 0);
}

static void run_until(const int *counter, int value) {
    while (*counter < value)
        if (uv_run(&loop, UV_RUN_NOWAIT) == 0)
            break;
    ck_assert_int_eq(*counter, value);
}

static frl_call *begin(const frl_method *method, void (*on_message)(frl_call *, const void *),
                       uint64_t timeout_ms) {
    frl_call_handlers handlers = {.message = on_message, .closed = record_close};
    frl_call *call = frl_channel_call(channel, method, handlers, &calling, timeout_ms, &error);
    FRL_ASSERT_OK(call, error);
    return call;
}

static frl_call *begin_watch(uint64_t timeout_ms) {
    frl_call *call = begin(&watch, count_message, timeout_ms);
    ck_assert(frl_call_send(call, &(Fastrl__V1__WatchRequest)FASTRL__V1__WATCH_REQUEST__INIT));
    return call;
}

// Gives the id in the reply.
static bool request_job(const frl_method *method, const char *id, char reply_id[64]) {
    Fastrl__V1__GetRequest request = FASTRL__V1__GET_REQUEST__INIT;
    request.id = (char *)id;
    frl_arena memory = {0};
    const Fastrl__V1__Job *job = frl_channel_request(channel, method, &request, 0, &memory, &error);
    if (job)
        snprintf(reply_id, 64, "%s", job->id);
    frl_arena_free(&memory);
    return job != NULL;
}

static void echo_id(frl_call *call, const void *message) {
    Fastrl__V1__Job job = FASTRL__V1__JOB__INIT;
    job.id = ((const Fastrl__V1__GetRequest *)message)->id;
    if (strcmp(job.id, "missing") == 0)
        frl_call_finish(call, &(frl_error){FRL_NOT_FOUND, " 100% \"caf\xc3\xa9\"\nsecond line \xff "});
    else if (strcmp(job.id, "silent") == 0)
        frl_call_finish(call, NULL);
    else
        frl_call_reply(call, &job);
}

START_TEST(unary_calls_give_replies_and_errors) {
    start(&get, (frl_call_handlers){.message = echo_id});
    char id[64];
    for (int i = 0; i < 2 * FRL_MAX_CALLS_PER_CONNECTION; i++)
        FRL_ASSERT_OK(request_job(&get, "caf\xc3\xa9", id), error);
    ck_assert_str_eq(id, "caf\xc3\xa9");
    FRL_ASSERT_OK(request_job(&get, "a\xff\xc3z", id), error);
    ck_assert_str_eq(id, "a??z");
    FRL_ASSERT_FAILS(request_job(&get, "missing", id), error, FRL_NOT_FOUND, "");
    ck_assert_str_eq(error.message, " 100% \"caf\xc3\xa9\"\nsecond line \xef\xbf\xbd ");
    FRL_ASSERT_FAILS(request_job(&get, "silent", id), error, FRL_INTERNAL, "without a whole message");
    stop();
    ck_assert_int_eq(served.closes, 2 * FRL_MAX_CALLS_PER_CONNECTION + 3);
}

START_TEST(an_unknown_method_is_unimplemented) {
    start(&get, (frl_call_handlers){.message = echo_id});
    frl_call_send(begin(&unserved, NULL, 0), &(Fastrl__V1__CancelRequest)FASTRL__V1__CANCEL_REQUEST__INIT);
    run_until(&calling.closes, 1);
    ck_assert_int_eq(calling.status, FRL_STATUS_UNIMPLEMENTED);
    ck_assert(strstr(calling.error.message, "/fastrl.v1.Jobs/Cancel"));
    stop();
}

START_TEST(a_message_past_the_limit_fails_only_its_call) {
    start(&get, (frl_call_handlers){.message = echo_id});
    static char large[1 << 20];
    memset(large, 'x', sizeof large - 1);
    char id[64];
    FRL_ASSERT_FAILS(request_job(&get, large, id), error, FRL_NO_MEMORY, "limit of 1000"); // by the sender
    FRL_ASSERT_FAILS(request_job(&unlimited_get, large, id), error, FRL_NO_MEMORY, "limit of 1000");
    FRL_ASSERT_OK(request_job(&get, "7", id), error);
    stop();
}

START_TEST(a_reply_may_come_later) {
    start(&watch, (frl_call_handlers){.message = count_message});
    begin_watch(0);
    run_until(&served.messages, 1);
    Fastrl__V1__Job job = FASTRL__V1__JOB__INIT;
    ck_assert(frl_call_send(served.call, &job));
    run_until(&calling.messages, 1);
    ck_assert(frl_call_send(served.call, &job));
    frl_call_refuse(served.call, FRL_STATUS_FAILED_PRECONDITION, "job %d", 7);
    ck_assert(!frl_call_send(served.call, &job));
    ck_assert_int_eq(served.closes, 0); // never from inside a function
    run_until(&calling.closes, 1);
    ck_assert_int_eq(calling.messages, 2);
    ck_assert_int_eq(calling.status, FRL_STATUS_FAILED_PRECONDITION);
    ck_assert_str_eq(calling.error.message, "job 7");
    stop();
    ck_assert_int_eq(served.closes, 1);
}

static void send_while_writable(frl_call *call) {
    static char text[PIECE_BYTES];
    memset(text, 'x', sizeof text - 1);
    Fastrl__V1__Job job = FASTRL__V1__JOB__INIT;
    job.run_dir = text;
    served.drains++;
    for (; served.messages < PIECES && frl_call_writable(call); served.messages++)
        ck_assert(frl_call_send(call, &job));
    if (served.messages == PIECES)
        frl_call_finish(call, NULL);
}

static void begin_flood(frl_call *call, const void *message) {
    (void)message;
    send_while_writable(call);
    ck_assert_int_lt(served.messages, PIECES); // the client has read nothing yet
}

START_TEST(a_sender_waits_for_a_slow_reader) {
    start(&watch, (frl_call_handlers){.message = begin_flood, .drained = send_while_writable});
    begin_watch(0);
    run_until(&calling.closes, 1);
    ck_assert_int_eq(calling.status, FRL_STATUS_OK);
    ck_assert_int_eq(calling.messages, PIECES);
    ck_assert_int_gt(served.drains, 1);
    stop();
}

static const size_t echo_sizes[] = {1, 16379, 16384, 70000, 5 << 20, 3, 40 << 20, 100};

static void echo_chunk(frl_call *call, const void *message) {
    frl_arena kept = frl_call_keep_message(call);
    Fastrl__V1__Order order = FASTRL__V1__ORDER__INIT;
    order.weights = ((const Fastrl__V1__ActorMessage *)message)->chunk->observations;
    ck_assert_uint_eq((uintptr_t)order.weights.data % 64, 0);
    Fastrl__V1__DaemonMessage reply = FASTRL__V1__DAEMON_MESSAGE__INIT;
    reply.body_case = FASTRL__V1__DAEMON_MESSAGE__BODY_ORDER;
    reply.order = &order;
    ck_assert(frl_call_send(call, &reply));
    ck_assert_uint_gt(kept.bytes, order.weights.len);
    frl_arena_free(&kept);
}

static void finish_ok(frl_call *call) {
    frl_call_finish(call, NULL);
}

static uint8_t *pattern;

static void check_echo(frl_call *call, const void *message) {
    ProtobufCBinaryData weights = ((const Fastrl__V1__DaemonMessage *)message)->order->weights;
    ck_assert_uint_eq(weights.len, echo_sizes[calling.messages]);
    ck_assert_int_eq(memcmp(weights.data, pattern + calling.messages, weights.len), 0);
    count_message(call, message);
}

static void send_chunk(frl_call *call, uint8_t *data, size_t size) {
    Fastrl__V1__Chunk chunk = FASTRL__V1__CHUNK__INIT;
    chunk.observations = (ProtobufCBinaryData){size, data};
    Fastrl__V1__ActorMessage message = FASTRL__V1__ACTOR_MESSAGE__INIT;
    message.body_case = FASTRL__V1__ACTOR_MESSAGE__BODY_CHUNK;
    message.chunk = &chunk;
    ck_assert(frl_call_send(call, &message));
}

START_TEST(a_bidirectional_stream_keeps_every_byte_in_order) {
    start(&serve, (frl_call_handlers){.message = echo_chunk, .input_ended = finish_ok});
    pattern = malloc(41 << 20);
    for (size_t i = 0; i < 41 << 20; i++)
        pattern[i] = (uint8_t)(i % 251);
    frl_call *call = begin(&serve, check_echo, 0);
    for (size_t i = 0; i < FRL_COUNT(echo_sizes); i++)
        send_chunk(call, pattern + i, echo_sizes[i]);
    frl_call_end_output(call);
    run_until(&calling.closes, 1);
    ck_assert_int_eq(calling.status, FRL_STATUS_OK);
    ck_assert_int_eq(calling.messages, FRL_COUNT(echo_sizes));
    free(pattern);
    stop();
}

START_TEST(a_server_may_end_a_stream_that_the_client_holds_open) {
    start(&serve, (frl_call_handlers){.message = count_message});
    send_chunk(begin(&serve, NULL, 0), (uint8_t[]){1}, 1);
    run_until(&served.messages, 1);
    frl_call_finish(served.call, NULL);
    run_until(&calling.closes, 1);
    run_until(&served.closes, 1);
    ck_assert_int_eq(calling.status, FRL_STATUS_OK);
    ck_assert_int_eq(served.status, FRL_STATUS_OK);
    stop();
}

START_TEST(closing_a_channel_first_sends_what_is_queued) {
    start(&serve, (frl_call_handlers){.message = count_message});
    static uint8_t data[1 << 20];
    send_chunk(begin(&serve, NULL, 0), data, sizeof data);
    close_channel();
    run_until(&served.closes, 1);
    ck_assert_int_eq(served.messages, 1);
    ck_assert_int_eq(served.error.code, FRL_UNAVAILABLE);
    stop();
    ck_assert_int_eq(calling.error.code, FRL_CANCELLED);
}

START_TEST(either_side_may_cancel) {
    start(&watch, (frl_call_handlers){.message = count_message});
    frl_call_cancel(begin_watch(0)); // before the server has seen it
    run_until(&calling.closes, 1);
    run_until(&served.closes, 1);
    for (int side = 0; side < 2; side++) {
        served = calling = (observer){0};
        frl_call *call = begin_watch(0);
        run_until(&served.messages, 1);
        frl_call_cancel(side ? call : served.call);
        run_until(&calling.closes, 1);
        run_until(&served.closes, 1);
        ck_assert_int_eq(calling.error.code, FRL_CANCELLED);
        ck_assert_int_eq(served.error.code, FRL_CANCELLED);
    }
    stop();
}

START_TEST(a_deadline_ends_the_call_on_both_sides) {
    start(&watch, (frl_call_handlers){.message = count_message});
    begin_watch(20);
    run_until(&calling.closes, 1);
    run_until(&served.closes, 1);
    ck_assert_int_eq(calling.status, FRL_STATUS_DEADLINE_EXCEEDED);
    ck_assert_int_eq(served.status, FRL_STATUS_CANCELLED);
    stop();
}

static void check_health(frl_call *call, const void *message) {
    const Grpc__Health__V1__HealthCheckResponse *response = message;
    ck_assert_int_eq(response->status,
                     server ? GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__SERVING
                            : GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__NOT_SERVING);
    count_message(call, message);
}

START_TEST(a_closing_server_tells_its_clients) {
    static const frl_method health = {&grpc__health__v1__health__descriptor, "Watch", FRL_SERVER_STREAM, 0};
    start(&get, (frl_call_handlers){.message = echo_id});
    frl_call_send(begin(&health, check_health, 0),
                  &(Grpc__Health__V1__HealthCheckRequest)GRPC__HEALTH__V1__HEALTH_CHECK_REQUEST__INIT);
    run_until(&calling.messages, 1);
    close_server();
    run_until(&calling.closes, 1);
    ck_assert_int_eq(calling.messages, 2);
    ck_assert_str_eq(calling.error.message, "the daemon is stopping");
    char id[64];
    FRL_ASSERT_FAILS(request_job(&get, "7", id), error, FRL_UNAVAILABLE, "daemon");
    stop();
}

START_TEST(a_long_socket_path_works_or_is_refused) {
    char name[400];
    snprintf(name, sizeof name, "%0150d/%0150d/test.sock", 1, 2);
    start_at(name, &get, (frl_call_handlers){.message = echo_id});
    struct stat status;
    ck_assert(stat(address.path, &status) == 0 && S_ISSOCK(status.st_mode) &&
              (status.st_mode & 0777) == 0600);
    char id[64];
    FRL_ASSERT_OK(request_job(&get, "7", id), error);
    snprintf(name, sizeof name, "%0150d.sock", 1);
    set_address(name);
    FRL_ASSERT_FAILS(frl_server_listen(server, &address, &error), error, FRL_BAD_INPUT, "too long");
    stop();
}

START_TEST(listening_replaces_only_a_dead_socket) {
    start(&get, (frl_call_handlers){.message = echo_id});
    FRL_ASSERT_FAILS(frl_server_listen(server, &address, &error), error, FRL_BAD_INPUT, "already listens");
    ck_assert_int_eq(link(address.path, frl_test_path("dead.sock")), 0); // outlasts the server
    stop();
    FRL_ASSERT_FAILS(frl_channel_open(&loop, &address, &error), error, FRL_UNAVAILABLE, "start fastrld");

    start_at("dead.sock", &get, (frl_call_handlers){.message = echo_id});
    frl_address listening = address;
    set_address("run");
    FRL_ASSERT_FAILS(frl_server_listen(server, &address, &error), error, FRL_BAD_INPUT, "not a socket");
    address = listening;
    stop();
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("grpc", unary_calls_give_replies_and_errors, an_unknown_method_is_unimplemented,
                     a_message_past_the_limit_fails_only_its_call, a_reply_may_come_later,
                     a_sender_waits_for_a_slow_reader, a_bidirectional_stream_keeps_every_byte_in_order,
                     a_server_may_end_a_stream_that_the_client_holds_open,
                     closing_a_channel_first_sends_what_is_queued, either_side_may_cancel,
                     a_deadline_ends_the_call_on_both_sides, a_closing_server_tells_its_clients,
                     a_long_socket_path_works_or_is_refused, listening_replaces_only_a_dead_socket);
}
