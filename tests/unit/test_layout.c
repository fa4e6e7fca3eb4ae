// link: frl_proto
#include "core/policy/json.h"
#include "core/policy/layout.h"
#include "proto/messages.h"
#include "tests/unit/harness.h"

static frl_error error;

static void add(frl_spaces *spaces, const char *name, frl_observation_part part) {
    FRL_ASSERT_OK(frl_spaces_add_part(spaces, name, part, &error), error);
}

// 2 numbers, a choice of 3 from -1, dials of 2 and 3 choices, 2 numbers for critics, and a mask of 2.
static frl_spaces mixed(void) {
    frl_spaces spaces = {.action = {FRL_ACTION_DISCRETE, .size = 1, .count = 2}};
    add(&spaces, "arm/joints", (frl_observation_part){.size = 2, .rank = 2, .shape = {1, 2}});
    add(&spaces, "gear \"é\"", (frl_observation_part){.size = 1, .count = 3, .start = -1});
    add(&spaces, "dials", (frl_observation_part){.size = 1, .count = 2, .rank = 1, .shape = {2}});
    add(&spaces, "dials", (frl_observation_part){.size = 1, .count = 3, .rank = 1, .shape = {2}});
    add(&spaces, "secret", (frl_observation_part){.size = 2, .rank = -1, .critic_only = true});
    FRL_ASSERT_OK(frl_spaces_add_mask(&spaces, &error), error);
    frl_spaces_name_actions(&spaces, (const char *[]){"lever"});
    spaces.layout.action_is_shaped = true;
    return spaces;
}

START_TEST(raw_numbers_become_an_observation) {
    frl_spaces spaces = mixed();
    float observation[14];
    ck_assert_int_eq(spaces.observation_size, 14);
    ck_assert_int_eq(frl_visible_raw_size(&spaces), 5);
    frl_encode_visible(&spaces, (float[]){7, 8, -1, 1, 2}, (float[]){0, 5}, observation);
    ck_assert_mem_eq(observation, ((float[]){7, 8, 1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 1}), sizeof observation);
    frl_encode_visible(&spaces, (float[]){7, 8, 2, 0.5f, -1}, NULL, observation);
    ck_assert_mem_eq(observation, ((float[]){7, 8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1}), sizeof observation);
}

START_TEST(stacked_frames_repeat_the_layout) {
    frl_spaces spaces = mixed();
    FRL_ASSERT_OK(frl_transform_spaces(&(frl_transforms){.frame_stack = 2}, &spaces, &error), error);
    FRL_ASSERT_OK(frl_spaces_check_layout(&spaces, &error), error);
    ck_assert(frl_spaces_hold_frames(&spaces, 2) && !frl_spaces_hold_frames(&spaces, 1));
    ck_assert_int_eq(frl_visible_raw_size(&spaces), 10);
    float observation[26];
    frl_encode_visible(&spaces, (float[]){1, 2, 0, 0, 0, 3, 4, 1, 1, 1}, (float[]){1, 0}, observation);
    const float due[] = {1, 2, 0, 1, 0, 1, 0, 1, 0, 0, 3, 4, 0, 0, 1, 0, 1, 0, 1, 0, 0, 0, 0, 0, 1, 0};
    for (size_t i = 0; i < FRL_COUNT(due); i++)
        ck_assert_float_eq(observation[i], due[i]);
}

START_TEST(a_layout_survives_json_and_the_protocol) {
    static frl_spaces_message message;
    frl_spaces sent = mixed();
    frl_spaces received;
    json_t *json = frl_spaces_to_json(&sent);
    frl_spaces_to_message(&sent, &message);
    for (int way = 0; way < 2; way++) {
        FRL_ASSERT_OK(way ? frl_spaces_from_json(&received, json, &error)
                          : frl_spaces_from_message(&message.message, &received, &error),
                      error);
        json_t *again = frl_spaces_to_json(&received);
        ck_assert(json_equal(json, again));
        json_decref(again);
        ck_assert_str_eq(received.layout.parts[1].name, "gear \"é\"");
        ck_assert_int_eq(received.layout.parts[1].start, -1);
        ck_assert_int_eq(received.layout.parts[0].shape[1], 2);
        ck_assert_str_eq(received.layout.action_names, "lever\n");
        ck_assert(received.layout.parts[4].critic_only && received.layout.action_is_shaped);
        ck_assert(received.critic_only_size == 2 && received.mask_size == 2);
    }
    json_decref(json);
}

START_TEST(a_layout_that_does_not_add_up_is_refused) {
    frl_spaces s;
    const struct {
        int *field, value;
        const char *text;
    } cases[] = {
        {&s.observation_size, 15, "do not add up"},
        {&s.critic_only_size, 12, "observe nothing"},
        {&s.critic_only_size, INT32_MAX, "observe nothing"},
        {&s.mask_size, 3, "mask does not fit"},
        {&s.layout.parts[0].shape[1], 3, "do not add up"},
        {&s.layout.parts[0].rank, 7, "7 axes"},
        {&s.layout.parts[1].count, INT32_MAX, "must have 1 to"},
        {&s.layout.parts[1].start, 1 << 24, "do not fit a float32"},
        {&s.layout.action_rank, 1, "shape does not fit"},
    };
    for (size_t i = 0; i < FRL_COUNT(cases); i++) {
        s = mixed();
        *cases[i].field = cases[i].value;
        FRL_ASSERT_FAILS(frl_spaces_check_layout(&s, &error), error, FRL_BAD_INPUT, cases[i].text);
    }
    s = mixed();
    frl_observation_part part = {.size = 1};
    FRL_ASSERT_FAILS(frl_spaces_add_part(&s, "late", part, &error), error, FRL_BAD_INPUT, "must come before");
    FRL_ASSERT_FAILS(frl_spaces_add_part(&s, "a\nb", part, &error), error, FRL_BAD_INPUT, "one line");
}

START_TEST(observations_of_one_size_may_still_differ) {
    frl_spaces own = mixed();
    frl_spaces other = mixed();
    FRL_ASSERT_OK(frl_observations_agree(&own, "A", &other, "B", &error), error);
    other.layout.parts[1].start = 0;
    FRL_ASSERT_FAILS(frl_observations_agree(&own, "A", &other, "B", &error), error, FRL_BAD_INPUT,
                     "3 choices from -1 for A, and 3 from 0 for B");
    other.layout.parts[0].name[0] = 'f';
    FRL_ASSERT_FAILS(frl_observations_agree(&own, "A", &other, "B", &error), error, FRL_BAD_INPUT,
                     "\"arm/joints\" of size 2 for A, and \"frm/joints\"");
    other.mask_size = 0;
    FRL_ASSERT_FAILS(frl_observations_agree(&other, "B", &own, "A", &error), error, FRL_BAD_INPUT,
                     "A has an action mask, and B has none");

    frl_spaces named = {0};
    add(&named, "joints", (frl_observation_part){.size = 3, .rank = -1});
    FRL_ASSERT_OK(frl_observations_agree(&named, "A", &(frl_spaces){.observation_size = 3}, "B", &error),
                  error);
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("layout", raw_numbers_become_an_observation, stacked_frames_repeat_the_layout,
                     a_layout_survives_json_and_the_protocol, a_layout_that_does_not_add_up_is_refused,
                     observations_of_one_size_may_still_differ);
}
