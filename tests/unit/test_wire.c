// Unpacking, statuses and addresses: the parts of the transport that need no socket.
// link: frl_proto
#include "fastrl/v1/jobs.pb-c.h"
#include "proto/address.h"
#include "proto/status.h"
#include "proto/wire.h"
#include "tests/unit/harness.h"

#include <stdlib.h>
#include <unistd.h>

static frl_error error;

static bool unpacks_as_list(const char *data, size_t size) {
    frl_arena memory = {0};
    bool unpacked =
        frl_wire_unpack(&fastrl__v1__list_response__descriptor, data, size, &memory, &error) != NULL;
    ck_assert_uint_le(memory.bytes, size + FRL_MAX_UNPACK_OVERHEAD_BYTES);
    frl_arena_free(&memory);
    return unpacked;
}

START_TEST(strings_are_checked_at_every_depth) {
    // One job, with a state and then an id of two bytes.
    FRL_ASSERT_OK(unpacks_as_list("\x0a\x06\x10\x01\x0a\x02\xc3\xa9", 8), error);
    FRL_ASSERT_FAILS(unpacks_as_list("\x0a\x06\x10\x01\x0a\x02\xc0\x80", 8), error, FRL_BAD_INPUT, "\"id\"");
    FRL_ASSERT_FAILS(unpacks_as_list("\x0a\x06\x10\x01\x0a\x02z\x00", 8), error, FRL_BAD_INPUT, "zero byte");
    FRL_ASSERT_FAILS(unpacks_as_list("\x0a\x06\x10\x01\x0a\x02z", 7), error, FRL_BAD_INPUT, "not a valid");
}

START_TEST(a_small_message_cannot_claim_much_memory) {
    frl_buffer empty_jobs = {0};
    while (empty_jobs.size < FRL_MAX_MESSAGE_BYTES)
        frl_buffer_append(&empty_jobs, "\x0a\x00", 2);
    FRL_ASSERT_OK(unpacks_as_list(empty_jobs.data, 2000), error);
    FRL_ASSERT_FAILS(unpacks_as_list(empty_jobs.data, empty_jobs.size), error, FRL_NO_MEMORY,
                     "too much memory");
    frl_buffer_free(&empty_jobs);
}

START_TEST(codes_survive_the_trip_through_a_status) {
    for (frl_code code = FRL_OK; code <= FRL_INTERNAL; code++)
        ck_assert_int_eq(frl_status_to_code(frl_status_from_code(code)),
                         code == FRL_DIVERGED ? FRL_ENV_FAILED : code);
}

START_TEST(a_damaged_status_message_is_still_text) {
    char message[12];
    frl_status_decode_message("%zz%00%FF%4", 11, message, sizeof message);
    ck_assert_str_eq(message, "%zz??%4");
    frl_status_decode_message("0123456789%C3%A9", 16, message, sizeof message); // cut inside a character
    ck_assert_str_eq(message, "0123456789?");
}

static const char *resolved(const char *flag) {
    static frl_address address;
    FRL_ASSERT_OK(frl_address_resolve(flag, &address, &error), error);
    return address.text;
}

START_TEST(each_source_of_an_address_overrides_the_last) {
    unsetenv("FASTRL_ADDRESS");
    setenv("XDG_RUNTIME_DIR", "relative", 1);
    setenv("XDG_DATA_HOME", "", 1);
    setenv("HOME", "/home/a", 1);
    ck_assert_str_eq(resolved(NULL), "unix:/home/a/.local/share/fastrl/fastrld.sock");
    setenv("XDG_DATA_HOME", "/data", 1);
    ck_assert_str_eq(resolved(NULL), "unix:/data/fastrl/fastrld.sock");
    setenv("XDG_RUNTIME_DIR", "/run/a", 1);
    ck_assert_str_eq(resolved(NULL), "unix:/run/a/fastrl/fastrld.sock");
    setenv("FASTRL_ADDRESS", "unix:///b.sock", 1);
    ck_assert_str_eq(resolved(NULL), "unix:/b.sock");
    ck_assert_int_eq(chdir("/usr"), 0);
    ck_assert_str_eq(resolved("unix:c.sock"), "unix:/usr/c.sock");
    ck_assert_str_eq(resolved("node-7.lab:065535"), "node-7.lab:65535");
    ck_assert_str_eq(resolved("[fe80::1%lo]:0"), "[fe80::1%lo]:0");
}

START_TEST(bad_addresses_are_refused) {
    frl_address address;
    const char *const no_host[] = {":1",  "::1:1", "[::1:1", "[node]:1", "[]:1",
                                   "]:1", "a b:1", ".:1",    "u@h:1"};
    for (size_t i = 0; i < FRL_COUNT(no_host); i++)
        FRL_ASSERT_FAILS(frl_address_parse(no_host[i], &address, &error), error, FRL_BAD_INPUT,
                         "names no host");
    const char *const no_form[] = {"node", "node:", "node:-1", "node:http", "[::1]", "https://node:1"};
    for (size_t i = 0; i < FRL_COUNT(no_form); i++)
        FRL_ASSERT_FAILS(frl_address_parse(no_form[i], &address, &error), error, FRL_BAD_INPUT, "HOST:PORT");
    FRL_ASSERT_FAILS(frl_address_parse("node:65536", &address, &error), error, FRL_BAD_INPUT,
                     "at most 65535");
    FRL_ASSERT_FAILS(frl_address_parse("node:18446744073709551617", &address, &error), error, FRL_BAD_INPUT,
                     "at most");
    FRL_ASSERT_FAILS(frl_address_parse("/a.sock", &address, &error), error, FRL_BAD_INPUT, "unix:PATH");
    FRL_ASSERT_FAILS(frl_address_parse("unix:", &address, &error), error, FRL_BAD_INPUT, "names no socket");
    char text[2 * FRL_MAX_PATH_BYTES] = "unix:/";
    memset(text + strlen(text), 'a', FRL_MAX_PATH_BYTES);
    FRL_ASSERT_FAILS(frl_address_parse(text, &address, &error), error, FRL_BAD_INPUT, "longer than");
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("wire", strings_are_checked_at_every_depth, a_small_message_cannot_claim_much_memory,
                     codes_survive_the_trip_through_a_status, a_damaged_status_message_is_still_text,
                     each_source_of_an_address_overrides_the_last, bad_addresses_are_refused);
}
