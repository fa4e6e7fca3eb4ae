#include "core/replay/transition.h"

#include "core/base/finite.h"

#include <inttypes.h>
#include <stddef.h>

frl_transition frl_chunk_transition(const frl_chunk *chunk, const frl_spaces *spaces, int step,
                                    int slot_in_chunk, int *ends_seen) {
    size_t at = (size_t)step * chunk->slots + slot_in_chunk;
    size_t width = spaces->observation_size;
    bool ended = chunk->flags[at] & FRL_STEP_ENDED;
    return (frl_transition){
        .slot = chunk->first_slot + slot_in_chunk,
        .observation = chunk->observations + at * width,
        .action = chunk->actions + at * spaces->action.size,
        .next_observation = ended ? chunk->final_observations + (*ends_seen)++ * width
                                  : chunk->observations + (at + chunk->slots) * width,
        .state = chunk->state_size ? chunk->states + at * chunk->state_size : NULL,
        .log_prob = chunk->log_probs[at],
        .reward = chunk->rewards[at],
        .terminated = chunk->flags[at] & FRL_STEP_TERMINATED,
        .ended = ended,
        .unstable = chunk->flags[at] & FRL_STEP_UNSTABLE,
        .lost_life = chunk->flags[at] & FRL_STEP_LOST_LIFE,
        .ends_chunk = step == chunk->steps - 1,
        .chunk_slots = chunk->slots,
    };
}

// One of a chunk's arrays, and who is to blame for what it holds.
typedef struct {
    const char *name;
    const float *values;
    size_t rows, width;
    frl_code blame;
    size_t pixels; // floats at a row's end that are no numbers
} field;

// The [step][slot] position of the chunk's n-th episode end, or of the chunk's end if it has no more.
static size_t place_of_end(const frl_chunk *chunk, size_t n) {
    size_t at = 0;
    for (; at < (size_t)chunk->steps * chunk->slots; at++)
        if ((chunk->flags[at] & FRL_STEP_ENDED) && n-- == 0)
            break;
    return at;
}

// Steps count from 1, and an observation belongs to the step that gave it.
static bool check_field(const frl_chunk *chunk, const frl_order *order, field f, frl_error *error) {
    int64_t bad = frl_find_non_finite_in_rows(f.values, f.rows, f.width, f.width - f.pixels);
    if (bad < 0)
        return true;
    size_t i = bad;
    size_t at = f.values == chunk->final_observations ? place_of_end(chunk, i / f.width) : i / f.width;
    return frl_fail(error, f.blame, "%s: %s %zu is %g in slot %zu at step %" PRId64,
                    f.blame == FRL_DIVERGED ? "the policy has diverged" : "the environment gave bad data",
                    f.name, i % f.width, f.values[i], chunk->first_slot + at % chunk->slots,
                    order->first_step + (int64_t)(at / chunk->slots) + (f.values != chunk->observations));
}

static bool check_contents(const frl_chunk *chunk, const frl_order *order, const frl_spaces *spaces,
                           frl_error *error) {
    size_t count = (size_t)chunk->steps * chunk->slots;
    int ends = 0;
    for (size_t at = 0; at < count; at++)
        ends += (chunk->flags[at] & FRL_STEP_ENDED) != 0;
    if (ends != chunk->ends)
        return frl_fail(error, FRL_INTERNAL, "a chunk ends %d episodes but has %d final observations", ends,
                        chunk->ends);

    size_t width = spaces->observation_size;
    const field fields[] = {
        {"observation", chunk->observations, count + chunk->slots, width, FRL_ENV_FAILED, spaces->pixel_size},
        {"final observation", chunk->final_observations, ends, width, FRL_ENV_FAILED, spaces->pixel_size},
        {"reward", chunk->rewards, count, 1, FRL_ENV_FAILED, 0},
        {"recurrent state", chunk->states, count, chunk->state_size, FRL_DIVERGED, 0},
        {"action", chunk->actions, count, spaces->action.size, FRL_DIVERGED, 0},
        {"log-probability", chunk->log_probs, count, 1, FRL_DIVERGED, 0},
    };
    for (size_t i = 0; i < FRL_COUNT(fields); i++)
        if (!check_field(chunk, order, fields[i], error))
            return false;
    return true;
}

bool frl_check_chunk(const frl_chunk *chunk, const frl_order *order, int slots, const frl_spaces *spaces,
                     frl_error *error) {
    if (chunk->steps != order->steps || chunk->first_slot < 0 || chunk->slots < 1 ||
        chunk->slots > slots - chunk->first_slot)
        return frl_fail(error, FRL_INTERNAL, "the chunk from slot %d does not answer its order",
                        chunk->first_slot);
    return check_contents(chunk, order, spaces, error);
}

bool frl_check_round(const frl_chunk *chunks, int chunk_count, const frl_order *order, int slots,
                     const frl_spaces *spaces, frl_error *error) {
    int covered = 0;
    for (const frl_chunk *chunk = chunks; chunk < chunks + chunk_count; covered += chunk++->slots) {
        if (chunk->round != order->round || chunk->steps != order->steps || chunk->first_slot != covered ||
            chunk->slots < 1 || chunk->slots > slots - covered)
            return frl_fail(error, FRL_INTERNAL, "the chunk from slot %d does not belong to round %" PRId64,
                            chunk->first_slot, order->round);
        if (!check_contents(chunk, order, spaces, error))
            return false;
    }
    return covered == slots || frl_fail(error, FRL_INTERNAL, "round %" PRId64 " has %d of its %d slots",
                                        order->round, covered, slots);
}
