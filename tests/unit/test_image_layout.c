// link: frl_proto
#include "core/base/finite.h"
#include "core/base/rng.h"
#include "core/env/transforms.h"
#include "core/policy/json.h"
#include "core/policy/layout.h"
#include "core/policy/layout_images.h"
#include "proto/repeated_frames.h"
#include "tests/unit/harness.h"

#include <limits.h>
#include <math.h>

#define ARRAY(...) .rank = FRL_COUNT(((int[]){__VA_ARGS__})), .shape = ((int[]){__VA_ARGS__})

static const frl_action_space two_choices = {FRL_ACTION_DISCRETE, .size = 1, .count = 2};
static frl_error error;

static frl_spaces lone(frl_image_array array) {
    frl_spaces spaces = {.action = two_choices};
    FRL_ASSERT_OK(frl_spaces_add_image(&spaces, "", array, &error), error);
    FRL_ASSERT_OK(frl_spaces_check_layout(&spaces, &error), error);
    return spaces;
}

// An image of 6 bytes, 2 numbers, one of 2 frames of 5 bytes, a number for critics, and a mask of 2.
static frl_spaces mixed(int frame_stack) {
    frl_spaces s = {.action = two_choices};
    frl_observation_part secret = {.size = 1, .critic_only = true};
    FRL_ASSERT_OK(
        frl_spaces_add_image(&s, "eye", (frl_image_array){ARRAY(2, 1, 3)}, &error) &&
            frl_spaces_add_part(&s, "arm", (frl_observation_part){.size = 2, .rank = -1}, &error) &&
            frl_spaces_add_image(&s, "map", (frl_image_array){ARRAY(2, 1, 5), .stacked = true}, &error) &&
            frl_spaces_add_part(&s, "secret", secret, &error) && frl_spaces_add_mask(&s, &error) &&
            frl_transform_spaces(&(frl_transforms){.frame_stack = frame_stack}, &s, &error) &&
            frl_spaces_check_layout(&s, &error),
        error);
    return s;
}

START_TEST(a_shape_tells_the_axes_unless_the_env_does) {
    const struct {
        frl_image_array array;
        const char *meaning;
    } cases[] = {
        {{ARRAY(9, 7)}, "9x7"},
        {{ARRAY(3, 9, 7)}, "9x7 with 3 channels first"},
        {{ARRAY(9, 7, 3)}, "9x7 with 3 channels last"},
        {{ARRAY(9, 3, 7)}, "9x3 with 7 channels last"},
        {{ARRAY(5, 5, 5)}, "5x5 with 5 channels first"},
        {{ARRAY(3, 9, 7), .order = FRL_CHANNELS_LAST}, "3x9 with 7 channels last"},
        {{ARRAY(9, 7, 3), .order = FRL_CHANNELS_FIRST}, "7x3 with 9 channels first"},
        {{ARRAY(4, 9, 7), .stacked = true}, "4 frames of 9x7"},
        {{ARRAY(4, 9, 7, 3)}, "4 frames of 9x7 with 3 channels last"},
        {{ARRAY(4, 3, 9, 7)}, "4 frames of 9x7 with 3 channels first"},
    };
    for (size_t i = 0; i < FRL_COUNT(cases); i++) {
        frl_image_words words = frl_describe_image(lone(cases[i].array).layout.parts[0].image);
        ck_assert_str_eq(words.text, cases[i].meaning);
    }
}

START_TEST(an_image_past_a_limit_is_refused) {
    const struct {
        frl_image_array array;
        const char *text;
    } cases[] = {
        {{ARRAY(9)}, "has 1 axes"},
        {{ARRAY(2, 2, 2, 2, 2)}, "has 5 axes"},
        {{ARRAY(9, 7), .stacked = true}, "has 2 axes"},
        {{ARRAY(9, 0)}, "must have 1 to 4194304 bytes"},
        {{ARRAY(-3, -3)}, "must have 1 to"},
        {{ARRAY(INT_MAX, INT_MAX, INT_MAX, INT_MAX)}, "must have 1 to"},
        {{ARRAY(1 << 16, 1 << 16, 3)}, "must have 1 to"},
        {{ARRAY(1 << 20, 2, 2), .order = FRL_CHANNELS_FIRST}, "four bytes of an image count as one"},
    };
    for (size_t i = 0; i < FRL_COUNT(cases); i++) {
        frl_spaces spaces = lone((frl_image_array){ARRAY(2, 2)});
        FRL_ASSERT_FAILS(frl_spaces_add_image(&spaces, "eye", cases[i].array, &error), error, FRL_BAD_INPUT,
                         cases[i].text);
    }

    frl_spaces spaces = lone((frl_image_array){ARRAY(512, 512)});
    FRL_ASSERT_FAILS(frl_transform_spaces(&(frl_transforms){.frame_stack = 17}, &spaces, &error), error,
                     FRL_BAD_INPUT, "lower frame_stack");
    for (char name[] = "1"; name[0] < '0' + FRL_MAX_IMAGES; name[0]++)
        FRL_ASSERT_OK(frl_spaces_add_image(&spaces, name, (frl_image_array){ARRAY(2, 2)}, &error), error);
    FRL_ASSERT_FAILS(frl_spaces_add_image(&spaces, "9", (frl_image_array){ARRAY(2, 2)}, &error), error,
                     FRL_BAD_INPUT, "may have 8 images");
}

START_TEST(pixels_follow_the_numbers_with_each_frame_padded) {
    frl_spaces spaces = mixed(2);
    ck_assert(frl_spaces_hold_frames(&spaces, 2) && !frl_spaces_hold_frames(&spaces, 1));
    ck_assert_int_eq(frl_visible_raw_size(&spaces), 4);
    ck_assert_int_eq(frl_raw_pixel_bytes(&spaces), 32);
    struct {
        float numbers[8];
        char pixels[48];
    } row;
    ck_assert_uint_eq(spaces.observation_size * sizeof(float), sizeof row);
    memset(&row, 0xff, sizeof row);
    frl_encode_pixels(&spaces, (const uint8_t *)"abcdefABCDEF11111222223333344444", (float *)&row);
    frl_encode_visible(&spaces, (float[]){1, 2, 3, 4}, (float[]){0, 1}, (float *)&row);
    const float due[] = {1, 2, 3, 4, 0, 0, 0, 1};
    for (size_t i = 0; i < FRL_COUNT(due); i++)
        ck_assert_float_eq(row.numbers[i], due[i]);
    ck_assert_mem_eq(row.pixels,
                     "abcdef\0\0ABCDEF\0\0"
                     "11111\0\0\0"
                     "22222\0\0\0"
                     "33333\0\0\0"
                     "44444\0\0\0",
                     sizeof row.pixels);
}

START_TEST(images_survive_json_and_the_protocol) {
    static frl_spaces_message message;
    frl_spaces sent = mixed(3);
    frl_spaces received[2];
    json_t *json = frl_spaces_to_json(&sent);
    FRL_ASSERT_OK(frl_spaces_from_json(&received[0], json, &error), error);
    frl_spaces_to_message(&sent, &message);
    FRL_ASSERT_OK(frl_spaces_from_message(&message.message, &received[1], &error), error);
    for (size_t i = 0; i < FRL_COUNT(received); i++) {
        FRL_ASSERT_OK(frl_observations_agree(&sent, "one", &received[i], "other", &error), error);
        frl_images images = frl_images_of(&received[i]);
        ck_assert(images.count == 2 && images.at[0].image.channels_last && images.at[1].image.frames == 6);
    }
    json_decref(json);
}

START_TEST(no_size_from_outside_can_be_changed_alone) {
    frl_spaces s;
    frl_observation_part *eye = &s.layout.parts[0];
    int *const fields[] = {&s.observation_size, &s.pixel_size,        &eye->size,
                           &eye->count,         &eye->rank,           &eye->shape[0],
                           &eye->shape[2],      &eye->image.frames,   &eye->image.height,
                           &eye->image.width,   &eye->image.channels, &s.layout.parts[1].image.frames};
    const int values[] = {INT_MIN, -1, 0, 1, 2, 4, 12, 1 << 16, FRL_MAX_OBSERVATION_SIZE, INT_MAX};
    for (size_t f = 0; f < FRL_COUNT(fields); f++)
        for (size_t v = 0; v < FRL_COUNT(values); v++) {
            s = mixed(2);
            bool is_same = *fields[f] == values[v];
            *fields[f] = values[v];
            ck_assert_msg(frl_spaces_check_layout(&s, &error) == is_same, "field %zu as %d", f, values[v]);
        }

    s = mixed(1);
    s.layout.part_count = 0;
    FRL_ASSERT_FAILS(frl_spaces_check_layout(&s, &error), error, FRL_BAD_INPUT, "do not add up");
    s = lone((frl_image_array){ARRAY(2, 2)});
    eye->critic_only = true;
    FRL_ASSERT_FAILS(frl_spaces_check_layout(&s, &error), error, FRL_BAD_INPUT, "cannot be for critics only");
}

START_TEST(images_agree_only_if_their_bytes_lie_alike) {
    frl_spaces first = lone((frl_image_array){ARRAY(3, 8, 8)});
    frl_spaces other = lone((frl_image_array){ARRAY(8, 8, 3)});
    FRL_ASSERT_FAILS(frl_observations_agree(&first, "the policy", &other, "the env", &error), error,
                     FRL_BAD_INPUT,
                     "3 channels first for the policy, and 8x8 with 3 channels last for the env");
    other = (frl_spaces){first.observation_size, .action = two_choices};
    FRL_ASSERT_FAILS(frl_observations_agree(&other, "a", &first, "b", &error), error, FRL_BAD_INPUT,
                     "no image for a");
    other = first;
    FRL_ASSERT_OK(frl_transform_spaces(&(frl_transforms){.frame_stack = 2}, &other, &error), error);
    FRL_ASSERT_FAILS(frl_observations_agree(&first, "a", &other, "b", &error), error, FRL_BAD_INPUT,
                     "b stacks 2");

    first = lone((frl_image_array){ARRAY(8, 8)});
    other = lone((frl_image_array){ARRAY(8, 8, 1)});
    FRL_ASSERT_OK(frl_observations_agree(&first, "a", &other, "b", &error), error);
}

START_TEST(only_the_numbers_of_a_row_must_be_finite) {
    enum { ROWS = 3, WIDTH = 150, CHECKED = 131 };
    float values[ROWS * WIDTH] = {0};
    for (int at = 0; at < ROWS * WIDTH; at++) {
        values[at] = at % 2 ? NAN : -INFINITY;
        ck_assert_int_eq(frl_find_non_finite(values, FRL_COUNT(values)), at);
        ck_assert_int_eq(frl_find_non_finite_in_rows(values, ROWS, WIDTH, CHECKED),
                         at % WIDTH < CHECKED ? at : -1);
        values[at] = 0;
    }
}

enum { STEPS = 9, SLOTS = 3, MOST_ROW_FLOATS = 32 };

// Random rows, in which each image mostly carries on that of the step before. Gives the bytes that repeat.
static size_t draw_rows(const frl_spaces *spaces, frl_rng *rng, uint8_t *rows) {
    size_t row_bytes = spaces->observation_size * sizeof(float);
    for (size_t i = 0; i < row_bytes * (STEPS + 1) * SLOTS; i++)
        rows[i] = (uint8_t)frl_rng_bits(rng);
    size_t repeated = 0;
    frl_images images = frl_images_of(spaces);
    for (size_t at = 0; at < (size_t)STEPS * SLOTS * images.count; at++) {
        frl_placed_image placed = images.at[at % images.count];
        size_t frame = frl_frame_floats(placed.image) * sizeof(float);
        size_t older = frl_rng_bits(rng) % 4 ? (placed.image.frames - 1) * frame : 0;
        uint8_t *before = rows + at / images.count * row_bytes + placed.first * sizeof(float);
        memcpy(before + SLOTS * row_bytes, before + frame, older);
        repeated += older;
    }
    return repeated;
}

START_TEST(a_message_leaves_out_just_the_frames_that_repeat) {
    uint8_t rows[sizeof(float[STEPS + 1][SLOTS][MOST_ROW_FLOATS])];
    frl_buffer sent = {0};
    frl_buffer restored = {0};
    for (int seed = 0; seed < 30; seed++) {
        frl_spaces spaces = mixed(1 + seed % 3);
        frl_rng rng = frl_rng_for(seed, FRL_STREAM_ENV, 0);
        size_t repeated = draw_rows(&spaces, &rng, rows);
        frl_chunk chunk = {.slots = SLOTS, .steps = STEPS};
        Fastrl__V1__Chunk message = frl_chunk_to_message(&chunk, &spaces);
        size_t whole = message.observations.len;
        message.observations.data = rows;
        frl_drop_repeated_frames(&message, &spaces, &sent);
        ck_assert_uint_eq(message.observations.len, whole - repeated);
        FRL_ASSERT_OK(frl_restore_repeated_frames(&message, STEPS, SLOTS, &spaces, &restored, &error), error);
        ck_assert_uint_eq(message.observations.len, whole);
        ck_assert_mem_eq(message.observations.data, rows, whole);
    }
    frl_buffer_free(&sent);
    frl_buffer_free(&restored);
}

START_TEST(marks_that_do_not_fit_a_message_are_refused) {
    frl_spaces spaces = mixed(1); // only its second image is stacked
    const struct {
        uint8_t mark;
        size_t marks, bytes;
        const char *text;
    } cases[] = {
        {2, 2, 80, "repeated_frames have 2 bytes instead of 1"},
        {1, 1, 80, "not stacked"},
        {6, 1, 80, "not stacked"},
        {2, 1, 88, "observations have 88 bytes instead of 80"},
        {0, 1, 80, "observations have 80 bytes instead of 88"},
    };
    for (size_t i = 0; i < FRL_COUNT(cases); i++) {
        Fastrl__V1__Chunk message = {.repeated_frames = frl_bytes_field(&cases[i].mark, cases[i].marks),
                                     .observations.len = cases[i].bytes};
        FRL_ASSERT_FAILS(frl_restore_repeated_frames(&message, 1, 1, &spaces, &(frl_buffer){0}, &error),
                         error, FRL_BAD_INPUT, cases[i].text);
    }
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("image_layout", a_shape_tells_the_axes_unless_the_env_does,
                     an_image_past_a_limit_is_refused, pixels_follow_the_numbers_with_each_frame_padded,
                     images_survive_json_and_the_protocol, no_size_from_outside_can_be_changed_alone,
                     images_agree_only_if_their_bytes_lie_alike, only_the_numbers_of_a_row_must_be_finite,
                     a_message_leaves_out_just_the_frames_that_repeat,
                     marks_that_do_not_fit_a_message_are_refused);
}
