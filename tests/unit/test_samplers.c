// How often each sampler draws each transition, and what becomes of priorities.
#include "core/graph/draws.h"
#include "tests/unit/harness.h"
#include "tests/unit/replay_rig.h"

#include <math.h>

enum { BATCH = 250, MOST_ITEMS = 2000, TREE_FLOATS = 2048 };

#define FULL_BATCH "batch_size: 250\n"
#define PRIORITIZED \
    FULL_BATCH "replay_sampler: prioritized\nprioritized_replay_alpha: 1\nprioritized_replay_eps: 1e-12\n"

static rig_row rows[BATCH];
static float tree[TREE_FLOATS];

static void add(rig *r, int count, bool ended) {
    for (int i = 0; i < count; i++) {
        float number = (float)r->replay.stored.end;
        rig_add(r, &(frl_transition){0, (float[2]){0}, (float[2]){number}, (float[2]){0}, .ended = ended});
    }
}

static rig *open_with(const char *settings, int episodes, int items) {
    frl_error error;
    rig *r = rig_open(settings, episodes, NULL, &error);
    FRL_ASSERT_OK(r, error);
    add(r, items, false);
    return r;
}

static int drawn(int row) {
    return (int)rows[row].action[0];
}

static void sample(rig *r) {
    rig_sample(r, rows);
    for (int row = 0; row < r->settings.batch_size; row++)
        if (drawn(row) < r->replay.stored.first || drawn(row) >= r->replay.stored.end ||
            rows[row].discount == 0)
            ck_abort_msg("item %d is not stored", drawn(row));
}

static void prioritize(rig *r, float (*error_of)(int row)) {
    float errors[BATCH][RIG_ERRORS];
    for (int row = 0; row < BATCH; row++) {
        float error = error_of(row);
        memcpy(errors[row], (float[]){error, -error, 2 * error, 0}, sizeof errors[row]);
    }
    rig_prioritize(r, errors[0]);
    rig_read_tree(r, tree);
}

// Two-sided, at four standard deviations of Wilson and Hilferty's normal form: too even a spread fails too.
static void assert_distribution(const rig *r, const int *counts, float (*share_of)(int item)) {
    frl_span stored = r->replay.stored;
    double draws = 0;
    double shares = 0;
    for (int item = (int)stored.first; item < stored.end; item++) {
        draws += counts[item];
        shares += share_of(item);
    }
    double chi_square = 0;
    for (int item = (int)stored.first; item < stored.end; item++) {
        double expected = draws * share_of(item) / shares;
        chi_square += (counts[item] - expected) * (counts[item] - expected) / expected;
    }
    double freedom = (double)(stored.end - stored.first - 1);
    double z = (cbrt(chi_square / freedom) - 1 + 2 / (9 * freedom)) / sqrt(2 / (9 * freedom));
    ck_assert_msg(fabs(z) < 4, "chi-square is %g with %g degrees of freedom", chi_square, freedom);
}

static void assert_draws(rig *r, float (*share_of)(int item)) {
    int counts[MOST_ITEMS] = {0};
    for (int batch = 0; batch < 800; batch++) {
        sample(r);
        for (int row = 0; row < BATCH; row++)
            counts[drawn(row)]++;
    }
    assert_distribution(r, counts, share_of);
}

static float one(int any) {
    (void)any;
    return 1;
}

START_TEST(uniform_draws_are_uniform) {
    rig *r = open_with(FULL_BATCH "buffer_size: 700", 10, 300);
    assert_draws(r, one);
    add(r, 800, false);
    assert_draws(r, one);
    add(r, 200, true); // the ring now has a gap
    ck_assert_int_lt(r->replay.stored.end - r->replay.stored.first, 520);
    assert_draws(r, one);
    rig_close(r);
}

START_TEST(passes_are_shuffled_evenly) {
    rig *r = open_with("batch_size: 50\nbuffer_size: 50\nreplay_sampler: without_replacement", 0, 70);
    int firsts[MOST_ITEMS] = {0};
    int seconds[MOST_ITEMS] = {
        0}; // counted from the first, so that neighbours are seen not to travel together
    for (int pass = 0; pass < 5000; pass++) {
        sample(r);
        firsts[drawn(0)]++;
        seconds[20 + (drawn(1) - drawn(0) + 50) % 50]++;
    }
    assert_distribution(r, firsts, one);
    r->replay.stored.first++; // no item follows itself
    assert_distribution(r, seconds, one);
    rig_close(r);
}

// A pass owes each item that was stored when it began, until that is drawn or overwritten.
START_TEST(a_pass_has_each_item_once_while_replay_grows_and_wraps) {
    for (int pace = 1; pace < 100; pace *= 3) {
        rig *r = open_with("batch_size: 11\nbuffer_size: 60\nreplay_sampler: without_replacement\nthreads: 2",
                           5, 1);
        frl_rng rng = frl_rng_for(pace, FRL_STREAM_ENV, 0);
        bool owed[MOST_ITEMS] = {0};
        while (r->replay.stored.end < MOST_ITEMS - 200) {
            add(r, (int)frl_below(frl_rng_bits(&rng), 2 * pace + 1), frl_rng_bits(&rng) % 4 == 0);
            sample(r);
            bool *stored = owed + r->replay.stored.first;
            size_t count = r->replay.stored.end - r->replay.stored.first;
            for (int row = 0; row < 11; row++) {
                if (!memchr(stored, true, count))
                    memset(stored, true, count);
                if (!owed[drawn(row)])
                    ck_abort_msg("item %d comes too soon", drawn(row));
                owed[drawn(row)] = false;
            }
        }
        rig_close(r);
    }
}

static float varied(int item) {
    return 0.1f + (float)(item * 7 % 11) / 2;
}

static float varied_by_item(int row) {
    return varied(drawn(row));
}

static float varied_or_new(int item) {
    return item < 1100 ? varied(item) : 5.1f;
}

START_TEST(prioritized_draws_are_proportional) {
    static const char *const settings[] = {PRIORITIZED "buffer_size: 700",
                                           PRIORITIZED "buffer_size: 700\ndevice: reference"};
    for (int i = 0; i < 2; i++) {
        rig *r = open_with(settings[i], 10, 1100);
        for (int batch = 0; batch < 200; batch++) {
            sample(r);
            prioritize(r, varied_by_item);
        }
        add(r, 100, true);
        assert_draws(r, varied_or_new);
        rig_close(r);
    }
}

static float wild(int row) {
    static uint64_t calls;
    return row % 8 ? 1 : ldexpf(1, (int)frl_below(frl_mix(++calls), 60) - 20);
}

// Moves the rig to a run in which some row's draw at this place of its descent is the largest that can be.
static void seek_the_total(rig *r, int level, int which) {
    const frl_node_def *draw = r->graph->nodes;
    while (draw->op != FRL_OP_TREE_DRAW)
        draw++;
    for (int64_t run = 0;; run++) {
        uint64_t key = frl_run_key(draw, &r->graph->programs[r->sample.id], run);
        for (int row = 0; row < BATCH; row++)
            if (frl_descent_uniform(frl_derive(key, frl_descent_counter(row, level)), which) ==
                1 - 0x1p-24f) {
                rig_write(r, "sample.runs", &run);
                return;
            }
    }
}

START_TEST(a_million_updates_leave_no_drift_and_no_empty_row_is_drawn) {
    rig *r = open_with(PRIORITIZED "buffer_size: 500", 0, 100);
    frl_tree_layout layout = frl_tree_layout_for(500);
    for (int batch = 0; batch < 1000000 / BATCH; batch++) {
        sample(r);
        prioritize(r, batch < 3990 ? wild : varied_by_item);
    }
    double sum = 0;
    float smallest = INFINITY;
    for (int row = 0; row < 100; row++) {
        sum += tree[row];
        smallest = fminf(smallest, tree[row]);
    }
    ck_assert(sum < 600 && tree[layout.largest] > 1e11);
    ck_assert_double_eq_tol(tree[layout.sums[layout.top]] / sum, 1, 3e-7);
    ck_assert_float_eq(tree[layout.mins[layout.top]], smallest);
    for (int place = 0; place < 2 * layout.top; place++) {
        seek_the_total(r, place / 2, place % 2);
        sample(r);
    }
    rig_close(r);
}

static const char *const small_trees[] = {PRIORITIZED "buffer_size: 20",
                                          PRIORITIZED "buffer_size: 20\nthreads: 3",
                                          PRIORITIZED "buffer_size: 20\ndevice: reference"};

static float large_if_overwritten(int row) {
    return drawn(row) < 12 ? 1000 : 3;
}

START_TEST(an_update_for_an_overwritten_item_is_dropped) {
    for (size_t i = 0; i < FRL_COUNT(small_trees); i++) {
        rig *r = open_with(small_trees[i], 0, 27);
        sample(r);
        add(r, 5, false);
        prioritize(r, large_if_overwritten);
        sample(r);
        rig_read_tree(r, tree);
        for (int row = 0; row < 20; row++)
            ck_assert_float_eq_tol(tree[row], 3, 1e-5);
        rig_close(r);
    }
}

static float by_row(int row) {
    return (float)row + 1;
}

START_TEST(the_later_of_two_rows_counts) {
    for (size_t i = 0; i < FRL_COUNT(small_trees); i++) {
        rig *r = open_with(small_trees[i], 0, 20);
        sample(r);
        prioritize(r, by_row);
        float expected[20] = {0};
        for (int row = 0; row < BATCH; row++)
            expected[drawn(row)] = by_row(row);
        for (int item = 0; item < 20; item++)
            ck_assert_float_eq_tol(tree[item], expected[item], 1e-3);
        rig_close(r);
    }
}

static float spoilt(int row) {
    return (float[]){NAN, INFINITY, -INFINITY, 1e30f, 0}[drawn(row) % 5];
}

START_TEST(errors_that_are_not_finite_change_nothing) {
    for (size_t i = 0; i < FRL_COUNT(small_trees); i++) {
        rig *r = open_with(small_trees[i], 0, 20);
        sample(r);
        prioritize(r, spoilt);
        const float expected[] = {1, 1, 1, FRL_GREATEST_PRIORITY, 1e-12f};
        for (int item = 0; item < 20; item++)
            ck_assert_float_eq_tol(tree[item] / expected[item % 5], 1, 1e-5);
        sample(r);
        ck_assert(drawn(0) % 5 == 3 && rows[0].weight > 0 && rows[0].weight < 1);
        rig_close(r);
    }
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("samplers", uniform_draws_are_uniform, passes_are_shuffled_evenly,
                     a_pass_has_each_item_once_while_replay_grows_and_wraps,
                     prioritized_draws_are_proportional,
                     a_million_updates_leave_no_drift_and_no_empty_row_is_drawn,
                     an_update_for_an_overwritten_item_is_dropped, the_later_of_two_rows_counts,
                     errors_that_are_not_finite_change_nothing);
}
