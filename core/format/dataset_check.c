#include "core/format/dataset_check.h"

#include "core/base/finite.h"
#include "core/format/dataset_layout.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <xxhash.h>

enum { SLICE_BYTES = 4 << 20 };

// Of a bound's distance from the other, or from zero. It covers a scaling that was done in float32.
static const double ROUNDING = 1e-5;

// A file must say which columns these are: in another order, the policy could be shown a critic's numbers.
static bool check_row_ends(const frl_dataset_summary *summary, const frl_spaces *spaces, frl_error *error) {
    if (summary->critic_only_size == spaces->critic_only_size && summary->mask_size == spaces->mask_size)
        return true;
    return frl_fail(
        error, FRL_BAD_INPUT,
        "its observations end with %d critic-only numbers and a mask of %d, and the env's with %d and %d; "
        "record it on this env with save_dataset, or write fastrl's file with the metadata "
        "`critic_only_size` and `mask_size`",
        summary->critic_only_size, summary->mask_size, spaces->critic_only_size, spaces->mask_size);
}

static bool check_sizes(const frl_dataset_summary *summary, const frl_spaces *spaces, frl_error *error) {
    const char *advice = "; was it recorded on this env?";
    frl_dataset_actions kind = frl_dataset_actions_of(&spaces->action);
    if (!frl_dataset_check_images(&summary->images, spaces, error) || !check_row_ends(summary, spaces, error))
        return false;
    if (summary->observation_size != frl_number_size(spaces))
        return frl_fail(error, FRL_BAD_INPUT,
                        "episode 0: `observations` has %d numbers a step, and the env's have %d%s",
                        summary->observation_size, frl_number_size(spaces), advice);
    if (summary->action_kind != FRL_DATASET_UNSTATED && summary->action_kind != kind)
        return frl_fail(error, FRL_BAD_INPUT, "episode 0: `actions` are %s, and the env's are %s%s",
                        frl_dataset_action_word(summary->action_kind), frl_dataset_action_word(kind), advice);
    if (summary->action_size != spaces->action.size)
        return frl_fail(error, FRL_BAD_INPUT,
                        "episode 0: `actions` has %d numbers a step, and the env's have %d%s",
                        summary->action_size, spaces->action.size, advice);
    return true;
}

static bool check_finite(const char *field, const float *rows, int64_t row, int width, frl_error *error) {
    const float *values = rows + row * width;
    int bad = (int)frl_find_non_finite(values, width);
    if (bad >= 0)
        frl_dataset_refuse_number(field, width > 1 ? bad : -1, values[bad], error);
    return bad < 0;
}

static bool check_box(const frl_action_space *box, const float *action, frl_error *error) {
    for (int i = 0; i < box->size; i++) {
        double low = box->low[i];
        double high = box->high[i];
        double width = isfinite(high - low) ? high - low : 1;
        if (action[i] < low - ROUNDING * FRL_MAX(width, fabs(low)) ||
            action[i] > high + ROUNDING * FRL_MAX(width, fabs(high)))
            return frl_fail(error, FRL_BAD_INPUT,
                            "`actions`[%d] is %.7g, outside the action space's [%.7g, %.7g]; a dataset holds "
                            "actions as the env took them, in its units and clipped",
                            i, action[i], low, high);
    }
    return true;
}

// `mask` may be NULL.
static bool check_choices(const frl_action_space *space, const float *action, const float *mask,
                          frl_error *error) {
    for (int i = 0; i < space->size; i++) {
        frl_choices choices = frl_choices_of(space, i);
        int first = choices.start;
        int last = first + choices.count - 1;
        if (action[i] != floorf(action[i]) || action[i] < (double)first || action[i] > (double)last)
            return frl_fail(error, FRL_BAD_INPUT,
                            "`actions`[%d] is %.7g, and the env takes whole numbers from %d to %d", i,
                            action[i], first, last);
        if (!mask)
            continue;
        if (mask[(int)action[i] - first] == 0)
            return frl_fail(error, FRL_BAD_INPUT,
                            "`actions`[%d] is %.7g, which the mask at the end of its observation forbids", i,
                            action[i]);
        mask += choices.count;
    }
    return true;
}

static bool check_action(const frl_spaces *spaces, const float *observation, const float *action,
                         frl_error *error) {
    if (spaces->action.kind == FRL_ACTION_BOX)
        return check_box(&spaces->action, action, error);
    const float *mask = observation + frl_mask_start(spaces);
    return check_choices(&spaces->action, action, spaces->mask_size ? mask : NULL, error);
}

// The step after an episode's last has only an observation.
static bool check_step(frl_dataset_checker *checker, const frl_dataset_summary *summary, frl_error *error) {
    const frl_dataset_episode *episode = &checker->episode;
    int64_t step = checker->step;
    if (!check_finite("observations", episode->observations, step, summary->observation_size, error))
        return false;
    if (step == episode->steps)
        return true;
    if (!check_finite("actions", episode->actions, step, summary->action_size, error) ||
        !check_finite("rewards", episode->rewards, step, 1, error))
        return false;
    checker->total_reward += episode->rewards[step];
    return !checker->spaces ||
           check_action(checker->spaces, episode->observations + step * summary->observation_size,
                        episode->actions + step * summary->action_size, error);
}

static void hash_row(frl_dataset_checker *checker, const float *rows, int width) {
    checker->hash = XXH3_64bits_withSeed(rows + checker->step * width, width * sizeof(float), checker->hash);
}

static void hash_step(frl_dataset_checker *checker, const frl_dataset_summary *summary) {
    const frl_dataset_episode *episode = &checker->episode;
    hash_row(checker, episode->observations, summary->observation_size);
    for (int i = 0; i < summary->images.count; i++) {
        size_t bytes = summary->images.at[i].bytes;
        checker->hash =
            XXH3_64bits_withSeed(episode->images[i] + checker->step * bytes, bytes, checker->hash);
    }
    if (checker->step == episode->steps) {
        checker->hash = XXH3_64bits_withSeed(&(uint8_t){episode->terminated}, 1, checker->hash);
        return;
    }
    hash_row(checker, episode->actions, summary->action_size);
    hash_row(checker, episode->rewards, 1);
}

static bool check_slice(void *context, frl_error *error) {
    frl_dataset_checker *checker = context;
    const frl_dataset_summary *summary = frl_dataset_summarize(checker->dataset);
    if (checker->spaces && !check_sizes(summary, checker->spaces, error))
        return false;
    for (int64_t bytes = 0; bytes < SLICE_BYTES; bytes += frl_dataset_step_bytes(summary), checker->step++) {
        if (checker->episode.steps == 0 || checker->step > checker->episode.steps) {
            checker->step = 0;
            checker->finished = !frl_dataset_next(checker->dataset, &checker->episode);
        }
        if (checker->finished)
            break;
        if (!check_step(checker, summary, error)) {
            frl_error_prefix(error, "episode %" PRId64 ", step %" PRId64, checker->episode.index,
                             checker->step);
            return false;
        }
        hash_step(checker, summary);
    }
    frl_dataset_release_pages(checker->dataset);
    return true;
}

bool frl_dataset_check_slice(frl_dataset_checker *checker, frl_error *error) {
    return frl_dataset_guard(check_slice, checker, error);
}

bool frl_dataset_check(const frl_dataset *dataset, const frl_spaces *spaces, frl_error *error) {
    for (frl_dataset_checker checker = {dataset, .spaces = spaces}; !checker.finished;)
        if (!frl_dataset_check_slice(&checker, error))
            return false;
    return true;
}

void frl_dataset_refuse_number(const char *field, int64_t index, double value, frl_error *error) {
    char place[32] = "";
    if (index >= 0)
        snprintf(place, sizeof place, "[%" PRId64 "]", index);
    if (isfinite(value))
        frl_error_set(error, FRL_BAD_INPUT, "`%s`%s is %g, which overflows float32", field, place, value);
    else
        frl_error_set(error, FRL_BAD_INPUT, "`%s`%s is %s, and every number must be finite", field, place,
                      isnan(value) ? "NaN" : "infinite");
}
