#include "core/export/test_vectors.h"

#include "core/base/rng.h"
#include "core/policy/agent.h"
#include "core/policy/internal.h"
#include "core/policy/layout.h"

#include <float.h>
#include <math.h>

// Rounding may move an action as far as a nudge to the observation does, which also covers a near tie between
// two choices. A continuous action gets a share of its size besides.
static const double nudge_in_deviations = 1e-4;
static const double share_of_size = 1e-4;
enum { NUDGES = 8 };

typedef struct {
    const frl_spaces *spaces;
    const float *means, *deviations; // of the encoded numbers; NULL without a normaliser
    frl_rng rng;
    frl_agent *agent;
    float *encoded, *nudged; // whole observations
} maker;

static const float *statistic(const frl_policy *policy, const char *name) {
    frl_state state = frl_find_state(policy->graph, name);
    const frl_state_def *def = &policy->graph->states[state.id];
    return def->weights && def->cols >= frl_visible_size(&policy->spaces) ? frl_state_weights(policy, state)
                                                                          : NULL;
}

static float near(maker *m, float centre, int col, double deviations) {
    double offset = deviations * frl_rng_uniform(&m->rng, -1, 1) * (m->deviations ? m->deviations[col] : 1);
    return (float)fmax(-FLT_MAX, fmin(centre + offset, FLT_MAX));
}

static void draw_observation(maker *m, double deviations, float *raw) {
    const frl_layout *layout = &m->spaces->layout;
    const frl_observation_part vector = {.size = frl_visible_size(m->spaces)};
    for (int col = 0, i = 0; col < vector.size; i = (i + 1) % FRL_MAX(layout->part_count, 1)) {
        const frl_observation_part *part = layout->part_count ? &layout->parts[i] : &vector;
        for (int k = 0; !part->critic_only && k < part->size; k++, col += FRL_MAX(part->count, 1))
            *raw++ = part->count ? (float)(part->start + (int)frl_below(frl_rng_bits(&m->rng), part->count))
                                 : near(m, m->means ? m->means[col] : 0, col, deviations);
    }
}

static void draw_mask(maker *m, float *mask) {
    for (int dimension = 0; m->spaces->mask_size && dimension < m->spaces->action.size; dimension++) {
        int count = frl_choices_of(&m->spaces->action, dimension).count;
        for (int i = 0; i < count; i++)
            mask[i] = (float)(frl_rng_bits(&m->rng) & 1);
        mask[frl_below(frl_rng_bits(&m->rng), count)] = 1;
        mask += count;
    }
}

static float least_tolerance(const frl_action_space *space, int dimension, float action) {
    if (space->kind != FRL_ACTION_BOX)
        return 0;
    float half_range = space->high[dimension] / 2 - space->low[dimension] / 2;
    return (float)(share_of_size * fmaxf(fabsf(action), isfinite(half_range) ? half_range : 1));
}

// False if a number is not finite.
static bool compute(maker *m, const float *raw, const float *mask, float *action, float *tolerances) {
    const frl_action_space *space = &m->spaces->action;
    frl_encode_visible(m->spaces, raw, mask, m->encoded);
    frl_encode_visible(m->spaces, raw, mask, m->nudged);
    frl_agent_act(m->agent, 1, m->encoded, action);
    for (int nudge = 0; nudge < NUDGES; nudge++) {
        for (int col = 0; col < frl_visible_size(m->spaces); col++)
            m->nudged[col] = nudge % 2 ? m->encoded[col] - (m->nudged[col] - m->encoded[col])
                                       : near(m, m->encoded[col], col, nudge_in_deviations);
        float moved[FRL_MAX_ACTION_SIZE];
        frl_agent_act(m->agent, 1, m->nudged, moved);
        for (int i = 0; i < space->size; i++) {
            float tolerance = least_tolerance(space, i, action[i]) + fabsf(moved[i] - action[i]);
            if (!isfinite(tolerance))
                return false;
            tolerances[i] = fmaxf(tolerances[i], tolerance);
        }
    }
    return true;
}

bool frl_test_vectors_make(frl_test_vectors *vectors, frl_formula *formula, const frl_backend *backend,
                           frl_error *error) {
    const frl_spaces *spaces = formula->spaces;
    frl_arena *arena = &formula->arena;
    size_t inputs = frl_visible_raw_size(spaces);
    size_t outputs = spaces->action.size;
    *vectors = (frl_test_vectors){FRL_NEW(arena, float, inputs *FRL_TEST_VECTORS),
                                  FRL_NEW(arena, float, FRL_MAX(spaces->mask_size, 1) * FRL_TEST_VECTORS),
                                  FRL_NEW(arena, float, outputs *FRL_TEST_VECTORS),
                                  FRL_NEW(arena, float, outputs *FRL_TEST_VECTORS)};
    maker m = {spaces, .means = statistic(formula->policy, "observation.mean"),
               .deviations = statistic(formula->policy, "observation.std"),
               .encoded = FRL_NEW(arena, float, spaces->observation_size),
               .nudged = FRL_NEW(arena, float, spaces->observation_size)};
    if (arena->failed)
        return frl_fail(error, FRL_NO_MEMORY, "out of memory for an export");
    if (!(m.agent = frl_agent_create(formula->policy, backend, error)))
        return false;

    // From small to large, since a policy without a normaliser does not tell the size of what it observes.
    bool finite = true;
    for (size_t i = 0; finite && i < FRL_TEST_VECTORS; i++) {
        float *raw = vectors->observations + i * inputs;
        float *mask = vectors->masks + i * spaces->mask_size;
        draw_observation(&m, ldexp(4, (int)i + 1 - FRL_TEST_VECTORS), raw);
        draw_mask(&m, mask);
        finite = compute(&m, raw, mask, vectors->actions + i * outputs, vectors->tolerances + i * outputs);
    }
    frl_agent_destroy(m.agent);
    return finite ||
           frl_fail(error, FRL_BAD_INPUT,
                    "its action for an ordinary observation is not finite, so it has diverged or is damaged");
}
