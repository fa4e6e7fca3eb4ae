// Images in replay, against a plain list of whole stacks.
// labels: threaded
#include "backends/backends.h"
#include "core/base/rng.h"
#include "core/graph/build.h"
#include "core/replay/replay.h"
#include "tests/unit/job_text.h"
#include "tests/unit/scratch.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 19, MOST_SLOTS = 4, MOST_IMAGES = 2, MOST_FRAMES = 12, MOST_ITEMS = 260, MOST_FLOATS = 400 };

// How an env that stacks for itself fills its stack.
typedef enum { ZEROS, COPIES, KEPT_OVER_RESETS, UNRELATED, STYLES } style;

// Each frame is painted from its number, and 0 is black. All the images of an observation share the numbers.
typedef struct {
    int frames[MOST_FRAMES];
    float number;
} view;

typedef struct {
    view obs, next;
    int following; // 0 for none
} item;

typedef struct {
    // What the env is like. A picture has `cuts` frames along its channels, and is given `own` at a time.
    frl_image pictures[MOST_IMAGES];
    int picture_count, numbers, own, cuts;
    style style;
    double end_chance, still_chance;

    frl_settings settings;
    frl_spaces spaces;
    frl_graph *graph;
    frl_session *session;
    frl_arena arena;
    frl_replay replay;
    frl_program sample;
    frl_state rows;

    frl_rng rng;
    item items[MOST_ITEMS];
    int count, painted;
    view views[MOST_SLOTS];
    int open[MOST_SLOTS]; // 1 + the slot's newest item, while that episode goes on
} model;

static int env_frames(const model *m) {
    return m->own * m->cuts;
}

static int all_frames(const model *m) {
    return env_frames(m) * m->settings.transforms.frame_stack;
}

static frl_node join_all(frl_graph *g, frl_node row, frl_observation obs) {
    row = frl_join(g, row, obs.for_critic);
    for (int i = 0; i < obs.image_count; i++)
        row = frl_concat(g, row, obs.images[i]);
    return row;
}

// `episodes` is 0 for what `buffer_size` gives.
static void open_model(model *m, const char *settings, int episodes) {
    char job[512];
    snprintf(job, sizeof job, SAC_JOB "batch_size: %d\n%s", BATCH, settings);
    m->settings = frl_job_text_settings(job);
    m->settings.cnn.raw_pixels = true;
    m->settings.env_frame_stack = m->cuts;
    m->spaces = (frl_spaces){.action = {FRL_ACTION_BOX, .size = 1}, .layout.part_count = m->picture_count};
    for (int i = 0; i < m->picture_count; i++) {
        frl_image *image = &m->spaces.layout.parts[i].image;
        *image = m->pictures[i];
        image->frames = m->own;
        image->channels *= m->cuts;
        m->spaces.pixel_size += m->settings.transforms.frame_stack * m->own * frl_frame_floats(*image);
    }
    m->spaces.observation_size = m->numbers + m->spaces.pixel_size;
    ck_assert_int_le(m->spaces.observation_size, MOST_FLOATS);

    frl_error error;
    frl_graph *g = m->graph = frl_graph_create(m->settings.seed, &error);
    frl_replay_size size = frl_replay_size_for(m->settings.buffer_size, m->spaces.observation_size);
    size.episodes = episodes ? episodes : size.episodes;
    frl_normalizer normalizer = frl_normalizer_declare(g, &m->settings, &m->spaces);
    m->replay = frl_replay_declare(g, &m->spaces, &m->settings, size);
    frl_state remaining = frl_add_state(g, (frl_state_def){.cols = 1}, "remaining");
    m->sample = frl_begin(g, "sample", BATCH);
    frl_batch batch = frl_replay_sample(g, &m->replay, &normalizer, remaining);
    frl_node row = join_all(g, join_all(g, batch.action, batch.obs), batch.next_obs);
    m->rows = frl_add_state(g, (frl_state_def){.rows = BATCH, .cols = frl_shape_of(g, row).cols}, "rows");
    frl_scatter(g, m->rows, row);
    frl_replay_allocate(&m->replay, &m->arena);
    frl_session_options options = {m->settings.threads, .training = true,
                                   .scratch_directory = frl_test_directory()};
    m->session = frl_open(frl_backend_for_device(m->settings.device), g, options, &error);
    FRL_ASSERT_OK(m->session, error);
}

static void close_model(model *m) {
    frl_close(m->session);
    frl_graph_destroy(m->graph);
    frl_arena_free(&m->arena);
}

// Two frames may differ in one pixel only, and four pixels of 255 are a float's NaN.
static uint8_t pixel(int frame, int at, int pixels) {
    return frame == 0 ? 0 : at == pixels - 1 ? frame % 251 : at == 0 ? frame / 251 + 1 : at < 8 ? 255 : at;
}

static void paint(const model *m, const view *v, float *observation) {
    memset(observation, 0, m->spaces.observation_size * sizeof(float));
    for (int i = 0; i < m->numbers; i++)
        observation[i] = v->number + (float)i;
    frl_images images = frl_images_of(&m->spaces);
    for (int i = 0; i < images.count; i++) {
        frl_image given = images.at[i].image;
        int area = given.height * given.width;
        int pixels = (int)frl_frame_pixels(m->pictures[i]);
        for (int frame = 0; frame < all_frames(m); frame++) {
            int first = images.at[i].first + frame / m->cuts * frl_frame_floats(given);
            for (int at = 0; at < pixels; at++) {
                int planar = frame % m->cuts * pixels + at;
                int place = given.channels_last ? planar % area * given.channels + planar / area : planar;
                ((uint8_t *)(observation + first))[place] = pixel(v->frames[frame], at, pixels);
            }
        }
    }
}

// Gives the end of what it has compared, or NULL if that differs.
static const float *match(const model *m, const view *v, const float *sampled) {
    bool same = true;
    for (int i = 0; i < m->numbers; i++)
        same &= *sampled++ == v->number + (float)i;
    for (int i = 0; i < m->picture_count; i++)
        for (int frame = 0, pixels = (int)frl_frame_pixels(m->pictures[i]); frame < all_frames(m); frame++)
            for (int at = 0; at < pixels; at++)
                same &= *sampled++ == (float)pixel(v->frames[frame], at, pixels);
    return same ? sampled : NULL;
}

static void add(model *m, int slot, view obs, view next, bool ended) {
    float rows[2][MOST_FLOATS];
    paint(m, &obs, rows[0]);
    paint(m, &next, rows[1]);
    frl_replay_add(&m->replay, m->session,
                   &(frl_transition){slot, rows[0], &(float){(float)m->count}, rows[1], .ended = ended});
    if (m->open[slot])
        m->items[m->open[slot] - 1].following = m->count;
    m->items[m->count++] = (item){obs, .next = next};
    m->open[slot] = ended ? 0 : m->count;
    m->views[slot] = next;
}

// Marks the items that were drawn.
static void check_sample(model *m, bool *drawn) {
    size_t cols = m->graph->states[m->rows.id].cols;
    float *rows = malloc(BATCH * cols * sizeof *rows);
    frl_run(m->session, m->sample, 0, BATCH);
    frl_download(m->session, m->rows, rows);
    for (const float *row = rows; row < rows + BATCH * cols; row += cols) {
        int number = (int)row[0];
        if (number < m->replay.stored.first || number >= m->count)
            ck_abort_msg("seed %d: item %d is not stored", (int)m->settings.seed, number);
        const item *last = &m->items[number];
        for (int steps = 1; steps < m->settings.return_steps && last->following; steps++)
            last = &m->items[last->following];
        const float *rest = match(m, &m->items[number].obs, row + 1);
        if (!rest || !match(m, &last->next, rest))
            ck_abort_msg("seed %d: item %d of %d is wrong", (int)m->settings.seed, number, m->count);
        if (drawn)
            drawn[number] = true;
    }
    free(rows);
}

static bool chance(model *m, double probability) {
    return frl_rng_uniform(&m->rng, 0, 1) < probability;
}

static int below(model *m, int count) {
    return (int)frl_below(frl_rng_bits(&m->rng), count);
}

// The env moves its own stack on by `moves` frames, and frame_stack then takes all of that.
static view advance(model *m, view v, int moves) {
    int own = env_frames(m);
    int all = all_frames(m);
    memmove(v.frames, v.frames + own, (all - own) * sizeof *v.frames);
    int *newest = v.frames + all - own;
    for (int move = 0; move < (m->style == UNRELATED ? own : moves); move++) {
        int frame = chance(m, m->still_chance) ? newest[own - 1] * below(m, 2) : ++m->painted;
        memmove(newest, newest + 1, (own - 1) * sizeof *newest);
        newest[own - 1] = frame;
    }
    v.number = (float)below(m, 3);
    return v;
}

static view reset(model *m, int slot) {
    int older = all_frames(m) - env_frames(m);
    view v = advance(m, m->style == KEPT_OVER_RESETS ? m->views[slot] : (view){0}, 1);
    memset(v.frames, 0, older * sizeof *v.frames);
    for (int frame = older; m->style == COPIES && frame < all_frames(m); frame++)
        v.frames[frame] = v.frames[all_frames(m) - 1];
    return v;
}

static void step(model *m, int slot, bool ended) {
    view obs = m->open[slot] ? m->views[slot] : reset(m, slot);
    add(m, slot, obs, advance(m, obs, m->settings.transforms.action_repeat), ended);
}

// The promise: all of `buffer_size`, less one for each episode too many.
static void check_held(const model *m, int episodes) {
    int first = m->count;
    for (int starts = 0; first > 0; first--) {
        bool follows = false;
        for (int i = 0; i < first - 1; i++)
            follows |= m->items[i].following == first - 1;
        starts += !follows;
        int held = m->count - first + 1;
        if (held > m->settings.buffer_size || held + starts > m->settings.buffer_size + episodes)
            break;
    }
    if (m->replay.stored.first > first)
        ck_abort_msg("seed %d: the oldest of %d is %d, not %d", (int)m->settings.seed, m->count,
                     (int)m->replay.stored.first, first);
}

static void play(model *m, int episodes) {
    int slots = m->settings.n_envs;
    int longest_chunk = (int[]){1, 1, 4, 40}[below(m, 4)];
    bool in_turn = longest_chunk == 1 && below(m, 2);
    bool promised = m->style != UNRELATED && (in_turn || !m->numbers);
    for (int turn = 0, slot = 0, left = 0; m->count < MOST_ITEMS; turn++, left--) {
        if (left == 0) {
            slot = in_turn ? turn % slots : below(m, slots);
            left = 1 + below(m, longest_chunk);
        }
        if (chance(m, 0.03)) {
            frl_replay_restart(&m->replay, slot);
            m->open[slot] = 0;
        }
        step(m, slot, chance(m, m->end_chance));
        if (chance(m, 0.15))
            check_sample(m, NULL);
        if (promised && chance(m, 0.03))
            check_held(m, episodes);
    }
}

static void vary_env(model *m) {
    m->picture_count = 1 + below(m, MOST_IMAGES);
    for (int i = 0; i < m->picture_count; i++)
        m->pictures[i] = (frl_image){1, 1 + below(m, 3), 1 + below(m, 3), 2 + below(m, 3), below(m, 2)};
    m->numbers = 3 * below(m, 2);
    m->own = 1 + below(m, 2) * below(m, 3);
    m->cuts = 1 + (below(m, 3) == 0);
    m->style = (style)below(m, STYLES);
    m->end_chance = (double[]){0.02, 0.1, 0.5, 1}[below(m, 4)];
    m->still_chance = 0.4 * (below(m, 3) == 0);
}

START_TEST(samples_match_a_list_of_whole_stacks) {
    static const char *const samplers[] = {"uniform", "without_replacement", "prioritized"};
    static const char *const devices[] = {"threads: 1", "device: reference", "replay_storage: mmap",
                                          "threads: 3"};
    for (int seed = 0; seed < 160; seed++) {
        model m = {.rng = frl_rng_for(seed, FRL_STREAM_ENV, 0)};
        vary_env(&m);
        int slots = 1 + below(&m, MOST_SLOTS);
        int size = slots + (below(&m, 4) > 0) * below(&m, 70);
        int episodes = 1 + below(&m, 5);
        int frame_stack = 1 + below(&m, FRL_MIN(4, MOST_FRAMES / env_frames(&m)));
        int repeat = 1 + (below(&m, 4) == 0);
        int steps = (int[]){1, 1, 3, 9}[below(&m, 4)];
        char settings[256];
        snprintf(settings, sizeof settings,
                 "seed: %d\nn_envs: %d\nbuffer_size: %d\nframe_stack: %d\naction_repeat: %d\nn_steps: %d\n"
                 "replay_sampler: %s\n%s",
                 seed, slots, size, frame_stack, repeat, steps, samplers[seed % 3], devices[seed % 4]);
        open_model(&m, settings, episodes);
        play(&m, episodes);
        close_model(&m);
    }
}

static model grey_env(void) {
    return (model){.pictures = {{1, 1, 3, 3, false}}, .picture_count = 1, .own = 1, .cuts = 1};
}

// The frame is the step counter, from 1, and episodes are cut after 4 steps.
START_TEST(a_counter_never_crosses_a_reset) {
    static const view counted[] = {
        {{0, 0, 1}, 0}, {{0, 1, 2}, 0}, {{1, 2, 3}, 0}, {{2, 3, 4}, 0}, {{3, 4, 5}, 0}};
    model m = grey_env();
    open_model(&m, "n_envs: 2\nbuffer_size: 16\nframe_stack: 3\nreplay_sampler: without_replacement", 0);
    for (int age = 0; m.count < 200; age = (age + 1) % 4) {
        for (int slot = 0; slot < 2; slot++)
            add(&m, slot, counted[age], counted[age + 1], age == 3);
        bool drawn[MOST_ITEMS] = {0};
        check_sample(&m, drawn);
        check_sample(&m, drawn);
        for (int number = 0; number < m.count; number++)
            ck_assert_int_eq(drawn[number], number >= m.count - 16);
    }
    ck_assert_int_gt(m.replay.images[0].ring.passed, 3L * m.replay.images[0].ring.rows);
    close_model(&m);
}

START_TEST(an_episode_takes_one_more_frame_than_it_has_steps) {
    for (int kind = 0; kind < 6; kind++) {
        model m = grey_env();
        m.style = (style)(kind % 3);
        m.pictures[0].channels_last = kind == 4;
        *(kind < 3 ? &m.own : &m.cuts) = kind == 0 ? 1 : 4;
        open_model(
            &m, kind == 0 ? "n_envs: 3\nbuffer_size: 300\nframe_stack: 4" : "n_envs: 3\nbuffer_size: 300", 0);
        for (int i = 0; i < 3 * 70; i++)
            step(&m, i / 35 % 3, i % 7 == 6);
        ck_assert_int_eq(m.replay.images[0].needed, 3 * 70 + 3 * 10);
        check_sample(&m, NULL);
        close_model(&m);
    }
}

// The still frame outlives many laps of the ring, which the other slot drives.
START_TEST(a_frame_that_stands_still_is_kept_once) {
    model m = grey_env();
    m.painted = 1;
    open_model(&m, "n_envs: 2\nbuffer_size: 6\nframe_stack: 2", 1);
    while (m.count < 200) {
        add(&m, 0, (view){{1, 1}, 0}, (view){{1, 1}, 0}, false);
        step(&m, 1, false);
        check_sample(&m, NULL);
    }
    ck_assert_int_eq(m.replay.images[0].needed, 1 + 3 + 2);
    ck_assert_int_eq(m.replay.stored.end - m.replay.stored.first, 6);
    close_model(&m);
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("frames", samples_match_a_list_of_whole_stacks, a_counter_never_crosses_a_reset,
                     an_episode_takes_one_more_frame_than_it_has_steps,
                     a_frame_that_stands_still_is_kept_once);
}
