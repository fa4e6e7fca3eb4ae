#include "client/library/policy.h"

#include "backends/backends.h"
#include "core/base/arena.h"
#include "core/base/rng.h"
#include "core/policy/agent.h"
#include "core/policy/json.h"
#include "core/policy/layout.h"
#include "core/policy/layout_images.h"
#include "core/policy/ports.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

// Past the end of any schedule, so that DQN samples with its final epsilon.
static const int64_t AFTER_TRAINING_STEP = (int64_t)1 << 50;

struct frl_predictor {
    const frl_spaces *spaces;
    frl_agent *agent;
    int frames, raw_size, pixel_bytes, memory_size;
    float *raw;          // one row
    float *observations; // FRL_POLICY_ROWS rows
    frl_arena arena;
};

frl_policy *frl_library_policy_open(const void *data, size_t size, frl_error *error) {
    return frl_policy_decode(data, size, error);
}

void frl_library_policy_close(frl_policy *policy) {
    frl_policy_destroy(policy);
}

static json_t *visible_parts_to_json(const frl_layout *layout) {
    json_t *parts = json_array();
    for (int i = 0; i < layout->part_count && !layout->parts[i].critic_only; i++) {
        const frl_observation_part *part = &layout->parts[i];
        parts = frl_json_append(parts, json_pack("{ss so si si si sb sb}", "name", part->name, "shape",
                                                 frl_shape_to_json(part->rank, part->shape), "size",
                                                 part->size, "count", part->count, "start", part->start,
                                                 "is_image", part->image.frames > 0, "channels_last",
                                                 part->image.channels_last));
    }
    return parts;
}

size_t frl_library_policy_describe(const frl_policy *policy, char *text, size_t room) {
    const frl_spaces *spaces = frl_policy_spaces(policy);
    frl_transforms transforms = frl_policy_transforms(policy);
    frl_slot_needs needs = frl_policy_needs(policy);
    json_t *json =
        json_pack("{ss ss so so so si si si ss si si si si}", "algo", frl_policy_algo(policy), "env",
                  frl_policy_env(policy), "spaces", frl_spaces_to_json(spaces), "transforms",
                  frl_transforms_to_json(&transforms), "parts", visible_parts_to_json(&spaces->layout),
                  "raw_size", frl_visible_raw_size(spaces), "mask_size", spaces->mask_size, "action_size",
                  spaces->action.size, "action_names", spaces->layout.action_names, "memory_size",
                  needs.memory_size, "state_size", frl_policy_state_size(policy), "held_steps",
                  needs.holding.steps, "held_period", needs.holding.period);
    size_t length = json_dumpb(json, text, room, 0);
    json_decref(json);
    return length;
}

frl_predictor *frl_library_predictor_open(const frl_policy *policy, frl_error *error) {
    const frl_spaces *spaces = frl_policy_spaces(policy);
    frl_arena arena = {0};
    frl_predictor *p = FRL_NEW(&arena, frl_predictor, 1);
    float *raw = FRL_NEW(&arena, float, frl_visible_raw_size(spaces));
    float *observations = FRL_NEW(&arena, float, (size_t)FRL_POLICY_ROWS * spaces->observation_size);
    frl_agent *agent = arena.failed ? NULL : frl_agent_create(policy, frl_cpu_backend(), error);
    if (!agent) {
        if (arena.failed)
            frl_error_set(error, FRL_NO_MEMORY, "out of memory for a policy's buffers");
        frl_arena_free(&arena);
        return NULL;
    }
    *p = (frl_predictor){.spaces = spaces,
                         .agent = agent,
                         .frames = FRL_MAX(frl_policy_transforms(policy).frame_stack, 1),
                         .raw_size = frl_visible_raw_size(spaces),
                         .pixel_bytes = frl_raw_pixel_bytes(spaces),
                         .memory_size = frl_policy_needs(policy).memory_size,
                         .raw = raw,
                         .observations = observations,
                         .arena = arena};
    return p;
}

void frl_library_predictor_close(frl_predictor *predictor) {
    frl_agent_destroy(predictor->agent);
    frl_arena arena = predictor->arena;
    frl_arena_free(&arena);
}

// Says which number of a row the error is about, and is false.
static bool locate_number(const frl_predictor *p, int at, frl_error *error) {
    const frl_layout *layout = &p->spaces->layout;
    int frame_size = p->raw_size / p->frames;
    int index = at % frame_size;
    const frl_observation_part *part = layout->parts;
    for (; layout->part_count && index >= frl_part_raw_size(part); part++)
        index -= frl_part_raw_size(part);
    for (; part > layout->parts && strcmp(part[-1].name, part->name) == 0; part--)
        index += part[-1].size;
    if (layout->part_count && part->name[0])
        frl_error_prefix(error, "number %d of observation \"%s\"", index, part->name);
    else
        frl_error_prefix(error, "number %d of the observation", index);
    if (p->frames > 1)
        frl_error_prefix(error, "frame %d", at / frame_size);
    return false;
}

// In the latest frame only: in an earlier one, a value out of range marks the time before the episode.
static bool check_discrete_values(const frl_predictor *p, const double *raw, frl_error *error) {
    const frl_layout *layout = &p->spaces->layout;
    int at = p->raw_size - p->raw_size / p->frames;
    for (int i = 0; i < layout->part_count && !layout->parts[i].critic_only;
         at += frl_part_raw_size(&layout->parts[i++])) {
        const frl_observation_part *part = &layout->parts[i];
        int last = part->start + part->count - 1;
        for (int k = at; part->count && k < at + part->size; k++)
            if (raw[k] < part->start || raw[k] > last || raw[k] != floor(raw[k])) {
                frl_error_set(error, FRL_BAD_INPUT, "%.9g is not a whole number from %d to %d", raw[k],
                              part->start, last);
                return locate_number(p, k, error);
            }
    }
    return true;
}

static bool narrow(frl_predictor *p, const double *raw, frl_error *error) {
    for (int i = 0; i < p->raw_size; i++) {
        if (!(fabs(raw[i]) <= FLT_MAX)) {
            if (isfinite(raw[i]))
                frl_error_set(error, FRL_BAD_INPUT, "%g is too large for a float32", raw[i]);
            else
                frl_error_set(error, FRL_BAD_INPUT, "%s is not a finite number",
                              isnan(raw[i]) ? "NaN" : "infinity");
            return locate_number(p, i, error);
        }
        p->raw[i] = (float)raw[i];
    }
    return true;
}

static bool check_mask(const frl_action_space *space, const float *mask, frl_error *error) {
    for (int dimension = 0; dimension < space->size; dimension++) {
        bool allowed = false;
        for (int i = 0; i < frl_choices_of(space, dimension).count; i++, mask++) {
            if (*mask != 0 && *mask != 1)
                return frl_fail(error, FRL_BAD_INPUT, "action_mask holds %g; give only 0 and 1, or booleans",
                                *mask);
            allowed |= *mask == 1;
        }
        if (!allowed)
            return frl_fail(error, FRL_BAD_INPUT, "action_mask allows no choice in action dimension %d",
                            dimension);
    }
    return true;
}

static bool locate_row(frl_prediction *call, int64_t row) {
    if (call->rows > 1)
        frl_error_prefix(&call->error, "row %" PRId64, row);
    return false;
}

static bool encode(frl_prediction *call, const double *raw, int64_t first, int rows) {
    frl_predictor *p = call->predictor;
    const frl_spaces *spaces = p->spaces;
    for (int64_t row = first; row < first + rows; row++) {
        const double *numbers = raw + row * p->raw_size;
        const float *mask = call->masks ? call->masks + row * spaces->mask_size : NULL;
        if (!narrow(p, numbers, &call->error) || !check_discrete_values(p, numbers, &call->error) ||
            (mask && !check_mask(&spaces->action, mask, &call->error)))
            return locate_row(call, row);
        float *observation = p->observations + (row - first) * spaces->observation_size;
        frl_encode_visible(spaces, p->raw, mask, observation);
        if (p->pixel_bytes)
            frl_encode_pixels(spaces, call->pixels + row * p->pixel_bytes, observation);
    }
    return true;
}

static bool act(frl_prediction *call, int64_t first, int rows) {
    frl_predictor *p = call->predictor;
    int size = p->spaces->action.size;
    float *actions = call->actions + first * size;
    uint64_t keys[FRL_POLICY_ROWS];
    uint64_t held_keys[FRL_POLICY_ROWS];
    for (int i = 0; i < rows; i++) {
        keys[i] = frl_derive(call->key, first + i);
        held_keys[i] = frl_derive(call->held_key, first + i);
    }
    float *memory = call->memory ? call->memory + first * p->memory_size : NULL;
    frl_agent_set_context(p->agent, (frl_slot_context){AFTER_TRAINING_STEP, held_keys, memory});
    if (call->sampled)
        frl_agent_explore(p->agent, rows, p->observations, keys, (frl_exploration){.env_actions = actions});
    else
        frl_agent_act(p->agent, rows, p->observations, actions);

    for (int i = 0; i < rows * size; i++)
        if (!isfinite(actions[i])) {
            frl_error_set(&call->error, FRL_DIVERGED,
                          "the policy's action is not finite: it diverged, or the observation is far outside "
                          "what it was trained on");
            return locate_row(call, first + i / size);
        }
    return true;
}

bool frl_library_predict(frl_prediction *call, const double *raw) {
    for (int64_t first = 0; first < call->rows; first += FRL_POLICY_ROWS) {
        int rows = (int)FRL_MIN(FRL_POLICY_ROWS, call->rows - first);
        if (!encode(call, raw, first, rows) || !act(call, first, rows))
            return false;
    }
    return true;
}
