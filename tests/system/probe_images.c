// Probes with images. Each shows a bright upright bar on a dim, random background, in one of four places from
// left to right, and is cut off after ten steps.
//
// Naming the place pays 1, so chance earns 2.5 of 10. With a box, the places are at -0.75, -0.25, 0.25 and
// 0.75, and an action costs its distance from there: doing nothing earns -5.
//
// With two images, the first tells only the half that the bar is in, and the second only the place within it.
#include "core/env/plain.h"
#include "core/policy/layout.h"
#include "core/policy/layout_images.h"
#include "tests/system/probe_envs.h"

#include <math.h>
#include <string.h>

enum { PLACES = 4, EPISODE_STEPS = 10, MOST_IMAGES = 2, MOST_FRAMES = 4, NUMBERS = 3, SECRETS = 2 };

typedef struct {
    const char *name;
    int rank, shape[4];
    bool stacked;
} picture;

typedef struct {
    picture pictures[MOST_IMAGES];
    bool box;
    bool numbers; // which say nothing; some are for critics only
    bool masked;  // one wrong place is forbidden, and to name it is an error
    bool once;    // the bar stays where it is, and shows only as the episode begins
    bool white;   // the background has every bit set, and so looks like NaN
} probe;

typedef struct {
    int place, shade;
    bool shown;
} scene;

typedef struct {
    scene scenes[MOST_FRAMES]; // the newest first
    int forbidden;
} slot_state;

static bool open_probe(frl_env *env, frl_error *error) {
    const probe *task = env->type->task;
    frl_spaces *spaces = &env->spaces;
    spaces->action = task->box ? (frl_action_space){FRL_ACTION_BOX, .size = 1, .low = {-1}, .high = {1}}
                               : (frl_action_space){FRL_ACTION_DISCRETE, .size = 1, .count = PLACES};
    for (const picture *p = task->pictures; p < task->pictures + MOST_IMAGES && p->rank; p++)
        if (!frl_spaces_add_image(spaces, p->name,
                                  (frl_image_array){p->rank, p->shape, .stacked = p->stacked}, error))
            return false;
    frl_observation_part numbers = {.size = NUMBERS, .rank = -1};
    frl_observation_part secret = {.size = SECRETS, .rank = -1, .critic_only = true};
    return (!task->numbers || (frl_spaces_add_part(spaces, "numbers", numbers, error) &&
                               frl_spaces_add_part(spaces, "secret", secret, error))) &&
           (!task->masked || frl_spaces_add_mask(spaces, error)) &&
           frl_plain_env_allocate(env, sizeof(slot_state), error);
}

// One frame, with the bar in one of so many places.
static void paint(frl_image image, scene s, int places, bool white, uint8_t *bytes) {
    int left = s.place * image.width / places;
    int right = s.shown ? (s.place + 1) * image.width / places : left;
    int step = image.channels_last ? image.channels : 1;
    for (int channel = 0; channel < image.channels; channel++) {
        uint8_t *at = bytes + (image.channels_last ? channel : channel * image.height * image.width);
        for (int y = 0; y < image.height; y++)
            for (int x = 0; x < image.width; x++, at += step) {
                int dim = (s.shade + 11 * channel + 5 * y + 3 * x) & 31;
                bool on_bar = x >= left && x < right;
                *at = white ? (on_bar ? dim : 255) : (on_bar ? 255 - dim : dim);
            }
    }
}

static void paint_images(const frl_env *env, const slot_state *state, float *observation) {
    const probe *task = env->type->task;
    frl_images images = frl_images_of(&env->spaces);
    for (int i = 0; i < images.count; i++) {
        frl_image image = images.at[i].image;
        float *frame = observation + images.at[i].first;
        for (int age = image.frames - 1; age >= 0; age--, frame += frl_frame_floats(image)) {
            scene s = state->scenes[age];
            if (images.count > 1)
                s.place = i == 0 ? s.place / 2 : s.place % 2;
            frame[frl_frame_floats(image) - 1] = 0;
            paint(image, s, PLACES / images.count, task->white, (uint8_t *)frame);
        }
    }
}

static scene draw_scene(frl_rng *rng) {
    int place = (int)frl_below(frl_rng_bits(rng), PLACES);
    return (scene){place, (int)frl_below(frl_rng_bits(rng), 32), true};
}

static void observe(const frl_env *env, slot_state *state, frl_rng *rng, float *observation) {
    const frl_spaces *spaces = &env->spaces;
    for (int i = 0; i < frl_mask_start(spaces); i++)
        observation[i] = (float)frl_rng_uniform(rng, -1, 1);
    state->forbidden = -1;
    if (spaces->mask_size)
        state->forbidden =
            (state->scenes[0].place + 1 + (int)frl_below(frl_rng_bits(rng), PLACES - 1)) % PLACES;
    for (int i = 0; i < spaces->mask_size; i++)
        observation[frl_mask_start(spaces) + i] = i == state->forbidden ? 0 : 1;
    paint_images(env, state, observation);
}

// An env that stacks its own frames begins with copies of the first, as Gymnasium's wrapper does.
static bool reset_probe(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *error) {
    (void)error;
    slot_state *state = &((slot_state *)env->data)[slot];
    scene first = draw_scene(rng);
    for (int age = 0; age < MOST_FRAMES; age++)
        state->scenes[age] = first;
    observe(env, state, rng, observation);
    return true;
}

static bool step_probe(frl_env *env, const frl_env_step *step, frl_error *error) {
    const probe *task = env->type->task;
    for (int slot = 0; slot < env->slots; slot++) {
        if (frl_slot_is_idle(step, slot))
            continue;
        slot_state *state = &((slot_state *)env->data)[slot];
        float action = step->actions[slot];
        int place = state->scenes[0].place;
        if (!task->box && (int)action == state->forbidden)
            return frl_fail(error, FRL_ENV_FAILED, "%g is forbidden", action);
        step->rewards[slot] =
            task->box ? -fabsf(action - ((float)place / 2 - 0.75f)) : (float)((int)action == place);
        step->flags[slot] = 0;

        memmove(state->scenes + 1, state->scenes, (MOST_FRAMES - 1) * sizeof(scene));
        state->scenes[0] = draw_scene(&step->rngs[slot]);
        if (task->once)
            state->scenes[0] = (scene){place, state->scenes[0].shade, false};
        observe(env, state, &step->rngs[slot],
                step->observations + (size_t)slot * env->spaces.observation_size);
    }
    return true;
}

#define PROBE(name, ...)                                                                                   \
    &(const frl_env_type) {                                                                                \
        .id = (name), .summary = "a probe", .max_episode_steps = EPISODE_STEPS,                            \
        .task = &(const probe){__VA_ARGS__}, .open = open_probe, .reset = reset_probe, .step = step_probe, \
        FRL_PLAIN_ENV                                                                                      \
    }

static const frl_env_type *const probes[] = {
    PROBE("Bar", .pictures = {{"", 3, .shape = {3, 10, 12}}}),
    PROBE("BarLast", .pictures = {{"", 3, .shape = {10, 12, 3}}}),
    PROBE("BarBox", .pictures = {{"", 3, .shape = {3, 10, 12}}}, .box = true),
    PROBE("BarBoxLast", .pictures = {{"", 3, .shape = {10, 12, 3}}}, .box = true),
    PROBE("BarGray", .pictures = {{"", 2, .shape = {9, 13}}}),
    PROBE("BarStacked", .pictures = {{"", 3, .shape = {4, 9, 13}, .stacked = true}}),
    PROBE("BarStackedLast", .pictures = {{"", 4, .shape = {2, 9, 13, 3}}}),
    PROBE("BarOnce", .pictures = {{"", 2, .shape = {9, 13}}}, .once = true),
    PROBE("BarOnWhite", .pictures = {{"", 3, .shape = {3, 10, 12}}}, .white = true),
    PROBE("Bars", .pictures = {{"far", 3, .shape = {11, 9, 3}}, {"near", 3, .shape = {1, 9, 15}}},
          .numbers = true, .masked = true),
    PROBE("BarsBox", .pictures = {{"far", 3, .shape = {11, 9, 3}}, {"near", 3, .shape = {1, 9, 15}}},
          .numbers = true, .box = true),
    PROBE("Bar84", .pictures = {{"", 3, .shape = {84, 84, 1}}}),
    PROBE("Bar84Channels", .pictures = {{"", 3, .shape = {84, 84, 4}}}),
    PROBE("BarScreen", .pictures = {{"", 3, .shape = {210, 160, 3}}}),
};

frl_env_catalog image_probes(void) {
    return (frl_env_catalog){probes, .count = FRL_COUNT(probes)};
}
