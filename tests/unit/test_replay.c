// What replay stores and gives back, against a plain list of everything that was added.
// labels: threaded
#include "core/base/rng.h"
#include "core/base/scratch_file.h"
#include "tests/unit/job_text.h"
#include "tests/unit/replay_rig.h"
#include "tests/unit/scratch.h"

#include <math.h>
#include <stdio.h>

enum { BATCH = 37, MOST_SLOTS = 5, MOST_ITEMS = 400, PRELOADED = MOST_SLOTS };

static const char *const samplers[] = {"uniform", "without_replacement", "prioritized"};

typedef struct {
    float obs, next_obs, reward;
    bool terminated, starts;
    int following; // 0 for none
} item;

typedef struct {
    rig *rig;
    frl_rng rng;
    double end_chance;
    item items[MOST_ITEMS];
    int count, observations;
    int open[MOST_SLOTS + 1]; // per slot: 1 + its newest item, while that episode goes on
} model;

static rig *open_rig(const char *settings, int episodes) {
    frl_error error;
    rig *r = rig_open(settings, episodes, frl_test_directory(), &error);
    FRL_ASSERT_OK(r, error);
    return r;
}

static bool chance(model *m, double probability) {
    return frl_rng_uniform(&m->rng, 0, 1) < probability;
}

static int below(model *m, int count) {
    return (int)frl_below(frl_rng_bits(&m->rng), count);
}

// Observations repeat, so that equal ones on both sides of an episode's end hide no mistake.
static float observe(model *m) {
    return chance(m, 0.3) ? 0 : (float)++m->observations;
}

static void add(model *m, int slot, bool must_end) {
    item *previous = m->open[slot] ? &m->items[m->open[slot] - 1] : NULL;
    bool ended = must_end || chance(m, m->end_chance);
    item *it = &m->items[m->count];
    it->obs = previous ? previous->next_obs : observe(m);
    it->next_obs = observe(m);
    it->reward = (float)frl_rng_uniform(&m->rng, -1, 1);
    it->terminated = ended && chance(m, 0.5);
    it->starts = !previous;
    if (previous)
        previous->following = m->count;
    frl_transition transition = {slot == PRELOADED ? 3 : slot,
                                 (float[]){it->obs, -it->obs},
                                 (float[]){(float)m->count, 0.5f},
                                 (float[]){it->next_obs, -it->next_obs},
                                 .reward = it->reward,
                                 .terminated = it->terminated,
                                 .ended = ended};
    (slot == PRELOADED ? frl_replay_preload : frl_replay_add)(&m->rig->replay, m->rig->session, &transition);
    m->count++;
    m->open[slot] = ended ? 0 : m->count;
}

static int oldest_that_fits(const model *m) {
    frl_replay_size size = m->rig->replay.size;
    int first = m->count;
    for (int starts = 0; first > 0; first--) {
        starts += m->items[first - 1].starts;
        int held = m->count - first + 1;
        if (held > size.steps || held + starts > size.steps + size.episodes)
            break;
    }
    return first;
}

static bool row_is_right(const model *m, const rig_row *row) {
    int number = (int)row->action[0];
    if (number < m->rig->replay.stored.first || number >= m->count)
        return false;
    const item *first = &m->items[number];
    const item *last = first;
    double reward = first->reward;
    double discount = m->rig->settings.gamma;
    for (int steps = 1; steps < m->rig->settings.return_steps && last->following; steps++) {
        last = &m->items[last->following];
        reward += discount * last->reward;
        discount *= m->rig->settings.gamma;
    }
    return row->obs[0] == first->obs && row->obs[1] == -first->obs && row->action[1] == 0.5f &&
           row->next_obs[0] == last->next_obs && row->next_obs[1] == -last->next_obs &&
           fabs(row->reward - reward) < 1e-5 &&
           fabs(row->discount - (last->terminated ? 0 : discount)) < 1e-6;
}

// Slots take turns, or with `ragged` go at any pace. That shares fewer observations, so fewer items may fit.
static void play(model *m, bool ragged, const char *settings) {
    int slots = m->rig->settings.n_envs;
    for (int left = below(m, 2) * below(m, 30); left > 0; left--)
        add(m, PRELOADED, left == 1);
    for (int turn = 0; m->count < MOST_ITEMS; turn++) {
        int slot = ragged ? below(m, slots) : turn % slots;
        if (chance(m, 0.03)) {
            frl_replay_restart(&m->rig->replay, slot);
            m->open[slot] = 0;
        }
        add(m, slot, false);
        int64_t first = m->rig->replay.stored.first;
        if (ragged ? first < oldest_that_fits(m) : first != oldest_that_fits(m))
            ck_abort_msg("%s\nthe oldest of %d is %d", settings, m->count, (int)first);
        if (!chance(m, 0.2))
            continue;
        rig_row rows[BATCH];
        rig_sample(m->rig, rows);
        for (int i = 0; i < BATCH; i++)
            if (!row_is_right(m, &rows[i]))
                ck_abort_msg("%s\nitem %g of %d is wrong", settings, rows[i].action[0], m->count);
    }
}

START_TEST(samples_match_a_plain_list) {
    static const char *const devices[] = {"threads: 1", "device: reference", "threads: 1", "threads: 3"};
    for (int seed = 0; seed < 120; seed++) {
        model m = {.rng = frl_rng_for(seed, FRL_STREAM_ENV, 0)};
        m.end_chance = (double[]){0.02, 0.2, 0.6, 1}[below(&m, 4)];
        int slots = 1 + below(&m, MOST_SLOTS);
        int size = slots + below(&m, 2) * below(&m, 60);
        int steps = (int[]){1, 2, 3, 9}[below(&m, 4)];
        char settings[256];
        snprintf(settings, sizeof settings,
                 "seed: %d\nn_envs: %d\nbuffer_size: %d\nbatch_size: %d\nn_steps: %d\ngamma: 0.9\n"
                 "replay_sampler: %s\n%s",
                 seed, slots, size, BATCH, steps, samplers[seed % 3], devices[seed % 4]);
        m.rig = open_rig(settings, below(&m, 2) * (1 + below(&m, 4)));
        play(&m, seed % 5 == 0, settings);
        rig_close(m.rig);
    }
}

static void add_step(rig *r, int slot, float obs, float next_obs, float reward, bool truncated) {
    rig_add(r,
            &(frl_transition){slot, (float[]){obs, obs}, (float[]){reward, 0}, (float[]){next_obs, next_obs},
                              .reward = reward, .ended = truncated, .ends_chunk = true});
}

// The first row that paid this reward itself.
static rig_row sample_paying(rig *r, float reward) {
    rig_row rows[BATCH];
    rig_sample(r, rows);
    for (int i = 0; i < BATCH; i++)
        if (rows[i].action[0] == reward)
            return rows[i];
    ck_abort_msg("no row pays %g", reward);
}

START_TEST(three_step_returns_stop_at_a_truncation_but_not_at_a_chunks_end) {
    for (size_t i = 0; i < FRL_COUNT(samplers); i++) {
        char settings[128];
        snprintf(settings, sizeof settings,
                 "n_envs: 2\nbatch_size: %d\nn_steps: 3\ngamma: 0.5\nreplay_sampler: %s", BATCH, samplers[i]);
        rig *r = open_rig(settings, 0);
        for (int step = 0; step < 4; step++)
            for (int slot = 0; slot < 2; slot++) {
                float reward = (float[]){1, 2, 100, 200}[step] * (slot ? -1.0f : 1);
                add_step(r, slot, (float)(step % 2), (float)(step % 2 + 1), reward, step % 2);
            }
        rig_row first = sample_paying(r, 1);
        ck_assert(first.reward == 1 + 0.5f * 2 && first.discount == 0.25f && first.next_obs[0] == 2);
        rig_row second = sample_paying(r, 2);
        ck_assert(second.reward == 2 && second.discount == 0.5f && second.next_obs[0] == 2);
        ck_assert_float_eq(sample_paying(r, -100).reward, -100 - 0.5f * 200);
        rig_close(r);
    }
}

START_TEST(a_step_from_elsewhere_begins_an_episode) {
    rig *r = open_rig("batch_size: 37\nn_steps: 3", 0);
    add_step(r, 0, 0, 1, 10, false);
    add_step(r, 0, 7, 8, 20, false);
    ck_assert(sample_paying(r, 10).reward == 10 && sample_paying(r, 10).next_obs[0] == 1);
    ck_assert_float_eq(sample_paying(r, 20).obs[0], 7);
    rig_close(r);
}

START_TEST(each_observation_is_stored_once) {
    rig *r = open_rig("n_envs: 3\nbuffer_size: 1e6", 0);
    for (int step = 0; step < 100; step++)
        for (int slot = 0; slot < 3; slot++)
            add_step(r, slot, (float)(step % 20), (float)(step % 20 + 1), 0, step % 20 == 19);
    ck_assert_int_eq(r->replay.observations_added, 300 + 15);
    ck_assert_int_eq(r->replay.observation_rows, 1000000 + 65536 + 6);
    rig_close(r);
    ck_assert_int_eq(frl_replay_size_for(65536, 32).episodes, 65536);
    ck_assert_int_eq(frl_replay_size_for(65536, 84 * 84).episodes, 4096); // not each frame twice
    ck_assert_int_eq(frl_replay_size_for(16000000, 32).episodes, 1000000);
}

#define MAPPED "buffer_size: 90\nbatch_size: 37\nn_steps: 2\nreplay_sampler: prioritized\n"

START_TEST(a_mapped_file_gives_the_same_bits_and_has_no_name) {
    static const char *const settings[] = {MAPPED, MAPPED "replay_storage: mmap"};
    rig_row rows[2][BATCH];
    for (int i = 0; i < 2; i++) {
        model m = {open_rig(settings[i], 0), .end_chance = 0.1};
        play(&m, false, settings[i]);
        rig_sample(m.rig, rows[i]);
        ck_assert_int_eq(frl_scratch_count("."), 0);
        rig_close(m.rig);
    }
    ck_assert_mem_eq(rows[0], rows[1], sizeof rows[0]);
}

START_TEST(a_file_that_does_not_fit_is_refused_at_the_start) {
    frl_error error;
    frl_scratch_limit_file_size(1 << 20);
    rig *r = rig_open("replay_storage: mmap", 0, frl_test_directory(), &error);
    frl_scratch_limit_file_size(-1);
    FRL_ASSERT_FAILS(r, error, FRL_DISK_FULL, "lower buffer_size: cannot reserve 8.1 MiB");

    uint64_t free_bytes = 0;
    FRL_ASSERT_OK(frl_disk_free_bytes(frl_test_path("not/made/yet"), &free_bytes, &error), error);
    FRL_ASSERT_FAILS(frl_scratch_file_open(frl_test_directory(), 100 * free_bytes, &error) >= 0, error,
                     FRL_DISK_FULL, "No space left");
    FRL_ASSERT_FAILS(rig_open("replay_storage: mmap", 0, frl_test_path("gone"), &error), error, FRL_BAD_INPUT,
                     "cannot write in");
    ck_assert_int_eq(frl_scratch_count("."), 0);
}

START_TEST(settings_with_no_effect_are_refused) {
    static const char *const cases[][2] = {
        {SAC_JOB "prioritized_replay_alpha: 0.5", "unless replay_sampler is prioritized"},
        {SAC_JOB "prioritized_replay_beta0: 1", "unless replay_sampler is prioritized"},
        {SAC_JOB "replay_sampler: prioritized\nprioritized_replay_alpha: 0\nprioritized_replay_beta0: 1",
         "prioritized_replay_beta0 has no effect while prioritized_replay_alpha is 0"},
        {SAC_JOB "replay_sampler: prioritized\nprioritized_replay_alpha: 0\nprioritized_replay_eps: 1",
         "prioritized_replay_eps has no effect while prioritized_replay_alpha is 0"},
        {SAC_JOB "prioritized_replay: true", "replay_sampler"},
        {SAC_JOB "replay_sampler: prioritized\nprioritized_replay_eps: 0", "above 0"},
        {PPO_JOB "replay_storage: mmap", "replay_storage"},
        {"algo: bc\nenv: Pendulum-v1\ndataset: d\nreplay_sampler: prioritized",
         "uniform or without_replacement"},
        {"algo: bc\nenv: Pendulum-v1\ndataset: d\nn_steps: 3", "n_steps"},
    };
    frl_assert_jobs_refused(cases, FRL_COUNT(cases));
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("replay", samples_match_a_plain_list,
                     three_step_returns_stop_at_a_truncation_but_not_at_a_chunks_end,
                     a_step_from_elsewhere_begins_an_episode, each_observation_is_stored_once,
                     a_mapped_file_gives_the_same_bits_and_has_no_name,
                     a_file_that_does_not_fit_is_refused_at_the_start, settings_with_no_effect_are_refused);
}
