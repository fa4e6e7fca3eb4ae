// A byte that picks a listener and a size of piece, and then all that a peer writes to its connection.
#include "proto/wire.h"
#include "tests/fuzz/script.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { UNIX_SOCKET, TCP_PORT, TLS_PORT, LISTENERS };
enum { DATA = 0, HEADERS = 1, RST_STREAM = 3, SETTINGS = 4, PING = 6, WINDOW_UPDATE = 8 };
enum { END_STREAM = 1, END_HEADERS = 4, FRAME_HEAD_BYTES = 9, MOST_PIECES = 16 };

static const char preface[] = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

static int connect_to(const frl_address *address) {
    struct sockaddr_un local = {.sun_family = AF_UNIX};
    struct sockaddr_in remote = {
        .sin_family = AF_INET, .sin_port = htons(address->port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    bool tcp = address->kind == FRL_ADDRESS_TCP;
    FUZZ_REQUIRE(tcp || strlen(address->path) < sizeof local.sun_path);
    memcpy(local.sun_path, address->path, sizeof local.sun_path - 1);
    int peer = socket(tcp ? AF_INET : AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    FUZZ_REQUIRE(connect(peer, tcp ? (struct sockaddr *)&remote : (struct sockaddr *)&local,
                         tcp ? sizeof remote : sizeof local) == 0);
    // A reset leaves no port waiting behind it.
    setsockopt(peer, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    return peer;
}

static void run(const uint8_t *data, size_t size) {
    if (size == 0)
        return;
    int listener = data[0] % LISTENERS;
    size_t piece = size / (1 + data[0] / LISTENERS % MOST_PIECES) + 1;
    rig_start(listener == TLS_PORT);
    int peer = connect_to(rig_address(listener != UNIX_SOCKET));
    for (size_t sent = 1; sent < size; sent += piece) {
        send(peer, data + sent, FRL_MIN(piece, size - sent), MSG_NOSIGNAL | MSG_DONTWAIT);
        rig_settle();
        static char ignored[1 << 16];
        if (recv(peer, ignored, sizeof ignored, MSG_DONTWAIT) == 0)
            break;
    }
    close(peer);
    rig_stop();
}

static void add_frame(frl_buffer *out, int type, int flags, int stream, const void *payload, size_t size) {
    uint8_t head[FRAME_HEAD_BYTES] = {size >> 16, size >> 8, size, type, flags, 0, 0, 0, stream};
    frl_buffer_append(out, head, sizeof head);
    frl_buffer_append(out, payload, size);
}

// As HPACK literals, which a mutation can change.
static void add_headers(frl_buffer *out, int stream, const frl_method *method, const char *token) {
    char path[FRL_MAX_NAME_BYTES];
    snprintf(path, sizeof path, "/%s/%s", method->service->name, method->name);
    const char *const fields[][2] = {{":method", "POST"},
                                     {":scheme", "http"},
                                     {":authority", "a"},
                                     {":path", path},
                                     {"content-type", "application/grpc"},
                                     {"authorization", token}};
    frl_buffer block = {0};
    for (size_t i = 0; i < FRL_COUNT(fields); i++)
        frl_buffer_printf(&block, "%c%c%s%c%s", 0x10, (int)strlen(fields[i][0]), fields[i][0],
                          (int)strlen(fields[i][1]), fields[i][1]);
    add_frame(out, HEADERS, END_HEADERS, stream, block.data, block.size);
    frl_buffer_free(&block);
}

static void add_message(frl_buffer *out, int stream, int flags, const void *packed, size_t size) {
    frl_buffer framed = {0};
    frl_buffer_append(&framed, (uint8_t[]){0, 0, 0, size >> 8, size}, 5);
    frl_buffer_append(&framed, packed, size);
    add_frame(out, DATA, flags, stream, framed.data, framed.size);
    frl_buffer_free(&framed);
}

static void add_actor_stream(frl_buffer *out, int stream) {
    add_headers(out, stream, &frl_serve_method, "Bearer " RIG_ACTOR_TOKEN);
    add_message(out, stream, 0, "\x0a\x02\x08\x01", 4); // Hello
    add_message(out, stream, 0, "\x22\x02\x08\x05", 4); // Heartbeat
}

// The calls of a script, on each kind of listener.
static void add_seeds(const void *script, size_t script_size) {
    for (int listener = 0; listener < LISTENERS; listener++) {
        frl_buffer out = {0};
        frl_buffer_printf(&out, "%c%s", LISTENERS * 4 + listener, preface);
        add_frame(&out, SETTINGS, 0, 0, "\0\4\0\1\0\0", 6);
        const uint8_t *data = script;
        size_t size = script_size;
        int stream = -1;
        for (script_step step; script_next(&data, &size, &step);) {
            if (step.kind == STEP_JOIN)
                add_actor_stream(&out, stream += 2);
            if (step.kind > STEP_REMOTE_CALL)
                continue;
            add_headers(&out, stream += 2, script_method(&step), "Bearer " RIG_CLIENT_TOKEN);
            add_message(&out, stream, END_STREAM, step.payload, step.size);
        }
        add_frame(&out, WINDOW_UPDATE, 0, 0, "\0\1\0\0", 4);
        add_frame(&out, PING, 0, 0, "12345678", 8);
        add_frame(&out, RST_STREAM, 0, stream, "\0\0\0\x08", 4);
        fuzz_add_seed(out.data, out.size);
        frl_buffer_free(&out);
    }
}

static void prepare(void) {
    script_make_seeds(add_seeds);
    fuzz_add_seed("\2\x16\3\1\0\4\1\0\0\0", 10); // the start of a TLS handshake
    static const char *const words[] = {preface,        "GET / HTTP/1.1\r\n\r\n", "grpc-encoding",
                                        "grpc-timeout", RIG_ACTOR_TOKEN,          "Bearer ",
                                        "+proto",       "\xff\xff\xff\xff\x0f"};
    fuzz_add_words(words, FRL_COUNT(words));
}

// Half of the time, only inside one frame, so that the frames after it still count.
static size_t mutate(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    size_t wanted = size ? seed / 2 % size : 0;
    for (size_t at = sizeof preface; seed % 2 && at + FRAME_HEAD_BYTES < size;) {
        size_t payload = (size_t)data[at] << 16 | data[at + 1] << 8 | data[at + 2];
        at += FRAME_HEAD_BYTES + payload;
        if (at > wanted && at <= size && payload > 0) {
            LLVMFuzzerMutate(data + at - payload, payload, payload);
            return size;
        }
    }
    return LLVMFuzzerMutate(data, size, capacity);
}

const fuzz_target fuzz_grpc_bytes = {"grpc_bytes", 400, 8192, prepare, run, mutate, .writes = true};
