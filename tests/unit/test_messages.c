// link: frl_proto
#include "proto/messages.h"
#include "tests/unit/harness.h"

#include <math.h>

static const frl_spaces BOX = {
    3, .action = {FRL_ACTION_BOX, .size = 2, .low = {0, -INFINITY}, .high = {1, 300}}};
static const frl_spaces CHOICES = {3, .action = {FRL_ACTION_DISCRETE, .size = 1, .count = 3, .start = -1}};
static const frl_spaces DIALS = {
    3, .action = {FRL_ACTION_MULTI_DISCRETE, .size = 2, .counts = {3, 5}, .starts = {-1, 7}}};
static const frl_spaces SWITCHES = {3, .action = {FRL_ACTION_MULTI_BINARY, .size = 4}};
static const frl_order ORDER = {.round = 7, .steps = 2};
enum { FIRST_SLOT = 4, SLOTS = 2 };

START_TEST(every_error_code_survives_the_trip) {
    for (frl_code code = FRL_BAD_INPUT; code <= FRL_INTERNAL; code++) {
        frl_error sent;
        frl_error received;
        frl_error_set(&sent, code, "100%% broken");
        Fastrl__V1__Error message = frl_error_to_message(&sent);
        frl_error_from_message(&message, &received);
        ck_assert_int_eq(received.code, code);
        ck_assert_str_eq(received.message, "100% broken");
    }
}

START_TEST(an_error_of_no_known_kind_is_still_an_error) {
    Fastrl__V1__Error message = FASTRL__V1__ERROR__INIT;
    frl_error error;
    frl_error_from_message(&message, &error);
    ck_assert_int_eq(error.code, FRL_INTERNAL);
}

START_TEST(spaces_survive_the_trip) {
    const frl_spaces *cases[] = {&BOX, &CHOICES, &DIALS, &SWITCHES};
    for (size_t i = 0; i < FRL_COUNT(cases); i++) {
        frl_spaces_message sent;
        frl_spaces received;
        frl_error error;
        frl_spaces_to_message(cases[i], &sent);
        FRL_ASSERT_OK(frl_spaces_from_message(&sent.message, &received, &error), error);
        ck_assert_mem_eq(&received, cases[i], sizeof received);
    }
}

static void expect_bad_spaces(const Fastrl__V1__Spaces *message, const char *text) {
    frl_spaces spaces;
    frl_error error;
    FRL_ASSERT_FAILS(frl_spaces_from_message(message, &spaces, &error), error, FRL_BAD_INPUT, text);
}

START_TEST(impossible_spaces_are_refused) {
    frl_spaces_message m;
    expect_bad_spaces(NULL, "observation");
    frl_spaces_to_message(&BOX, &m);
    m.box.high = (float[]){1, NAN};
    expect_bad_spaces(&m.message, "dimension 1");
    m.box.n_high = 1;
    expect_bad_spaces(&m.message, "2 lower and 1 upper");
    m.message.action_case = FASTRL__V1__SPACES__ACTION__NOT_SET;
    expect_bad_spaces(&m.message, "neither");

    frl_spaces_to_message(&CHOICES, &m);
    m.discrete.start = INT32_MAX;
    expect_bad_spaces(&m.message, "float32");
    m.discrete.count = 0;
    expect_bad_spaces(&m.message, "has 0 choices");

    frl_spaces_to_message(&DIALS, &m);
    m.multi_discrete.starts = (int32_t[]){0, INT32_MIN};
    expect_bad_spaces(&m.message, "float32");
    m.multi_discrete.counts = (uint32_t[]){2, UINT32_MAX};
    expect_bad_spaces(&m.message, "dimension 1 has");
    m.multi_discrete.n_counts = FRL_MAX_MULTI_DISCRETE_SIZE + 1;
    expect_bad_spaces(&m.message, "65 counts and 2 starts");
    m.multi_discrete.n_starts = m.multi_discrete.n_counts;
    m.multi_discrete.counts = (uint32_t[FRL_MAX_MULTI_DISCRETE_SIZE + 1]){0};
    m.multi_discrete.starts = (int32_t[FRL_MAX_MULTI_DISCRETE_SIZE + 1]){0};
    expect_bad_spaces(&m.message, "65 dimensions; it must have 1 to 64");

    frl_spaces_to_message(&SWITCHES, &m);
    m.multi_binary.size = 0;
    expect_bad_spaces(&m.message, "multi-binary action has 0 dimensions");
    m.message.observation_size = UINT32_MAX;
    expect_bad_spaces(&m.message, "observation");
}

static Fastrl__V1__Chunk good_chunk(void) {
    static const float numbers[18];
    static const uint8_t flags[] = {0, FRL_STEP_TRUNCATED, FRL_STEP_ENDED | FRL_STEP_UNSTABLE, 0};
    frl_chunk chunk = {ORDER.round, FIRST_SLOT, SLOTS,   ORDER.steps, 2,     true,
                       numbers,     numbers,    numbers, numbers,     flags, .final_observations = numbers};
    return frl_chunk_to_message(&chunk, &BOX);
}

START_TEST(a_chunk_is_viewed_in_place_with_its_ends_counted) {
    Fastrl__V1__Chunk message = good_chunk();
    ck_assert_uint_eq(message.observations.len, sizeof(float[3][2][3]));
    ck_assert_uint_eq(message.actions.len, sizeof(float[2][2][2]));
    frl_chunk chunk;
    frl_error error;
    FRL_ASSERT_OK(frl_chunk_from_message(&message, &ORDER, FIRST_SLOT, SLOTS, &BOX, 0, &chunk, &error),
                  error);
    ck_assert(chunk.ends == 2 && chunk.restarted && chunk.first_slot == FIRST_SLOT);
    ck_assert_ptr_eq(chunk.observations, message.observations.data);
}

static void expect_bad_chunk(const Fastrl__V1__Chunk *message, const char *text) {
    frl_chunk chunk;
    frl_error error;
    FRL_ASSERT_FAILS(frl_chunk_from_message(message, &ORDER, FIRST_SLOT, SLOTS, &BOX, 0, &chunk, &error),
                     error, FRL_BAD_INPUT, text);
}

#define EXPECT_BAD_CHUNK(field, value, text)      \
    do {                                          \
        Fastrl__V1__Chunk message = good_chunk(); \
        message.field = (value);                  \
        expect_bad_chunk(&message, text);         \
    } while (0)

START_TEST(a_chunk_that_is_wrong_in_any_field_is_refused) {
    uint8_t unknown_bit[] = {0, 128, 0, 0};
    uint8_t three_ends[] = {1, 1, 1, 0};
    EXPECT_BAD_CHUNK(round, 8, "round 8");
    EXPECT_BAD_CHUNK(steps, UINT32_MAX, "4294967295 steps");
    EXPECT_BAD_CHUNK(first_slot, 0, "slots from 0");
    EXPECT_BAD_CHUNK(slots, 3, "3 slots");
    EXPECT_BAD_CHUNK(collect_seconds, NAN, "seconds");
    EXPECT_BAD_CHUNK(observations.len, 48, "observations have 48 bytes instead of 72");
    EXPECT_BAD_CHUNK(actions.len, 33, "actions");
    EXPECT_BAD_CHUNK(log_probs.len, 0, "log_probs");
    EXPECT_BAD_CHUNK(states.len, 16, "states have 16 bytes instead of 0");
    EXPECT_BAD_CHUNK(rewards.len, 15, "rewards");
    EXPECT_BAD_CHUNK(flags.len, 3, "flags have 3");
    EXPECT_BAD_CHUNK(flags.data, unknown_bit, "unknown bits");
    EXPECT_BAD_CHUNK(flags.data, three_ends, "final_observations");
}

START_TEST(a_discrete_action_must_be_one_of_the_choices) {
    const frl_spaces spaces = {3, .action = {FRL_ACTION_DISCRETE, .size = 1, .count = 2}};
    const float values[] = {0, 1, NAN, 2, -1, 0.5F, 1e20F};
    for (size_t i = 0; i < FRL_COUNT(values); i++) {
        float actions[] = {0, 1, 0, values[i]};
        Fastrl__V1__Chunk message = good_chunk();
        message.actions = frl_bytes_field(actions, sizeof actions);
        frl_chunk chunk;
        frl_error error;
        bool taken = frl_chunk_from_message(&message, &ORDER, FIRST_SLOT, SLOTS, &spaces, 0, &chunk, &error);
        ck_assert(i < 3 ? taken : !taken && strstr(error.message, "of 2 choices"));
    }
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("messages", every_error_code_survives_the_trip,
                     an_error_of_no_known_kind_is_still_an_error, spaces_survive_the_trip,
                     impossible_spaces_are_refused, a_chunk_is_viewed_in_place_with_its_ends_counted,
                     a_chunk_that_is_wrong_in_any_field_is_refused,
                     a_discrete_action_must_be_one_of_the_choices);
}
