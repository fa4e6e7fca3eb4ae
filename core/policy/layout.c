#include "core/policy/layout.h"

#include "core/base/utf8.h"
#include "core/policy/layout_images.h"

#include <math.h>
#include <string.h>

static bool is_line(const char *text, size_t length) {
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)text[i] < ' ' || text[i] == 0x7F)
            return false;
    return frl_utf8_valid(text, length);
}

static bool check_part(const frl_observation_part *part, const frl_observation_part *previous,
                       frl_error *error) {
    const int64_t largest_exact = 1 << 24;
    if (!is_line(part->name, strlen(part->name)))
        return frl_fail(error, FRL_BAD_INPUT, "an observation's name must be one line of UTF-8");
    if (part->size < 1 || part->count < 0 ||
        (int64_t)frl_part_raw_size(part) * FRL_MAX(part->count, 1) > FRL_MAX_OBSERVATION_SIZE)
        return frl_fail(error, FRL_BAD_INPUT,
                        "observation \"%s\" must have 1 to %d numbers, with one for each discrete choice",
                        part->name, FRL_MAX_OBSERVATION_SIZE);
    if (part->start < -largest_exact || (int64_t)part->start + part->count > largest_exact)
        return frl_fail(error, FRL_BAD_INPUT, "observation \"%s\": values from %d on do not fit a float32",
                        part->name, part->start);
    if (part->rank < 0 || part->rank > FRL_MAX_PART_RANK)
        return frl_fail(error, FRL_BAD_INPUT, "observation \"%s\" has %d axes, and may have %d; reshape it",
                        part->name, part->rank, FRL_MAX_PART_RANK);
    for (int axis = 0; axis < part->rank; axis++)
        if (part->shape[axis] < 1 || part->shape[axis] > FRL_MAX_OBSERVATION_SIZE)
            return frl_fail(error, FRL_BAD_INPUT, "observation \"%s\" has an axis of length %d", part->name,
                            part->shape[axis]);
    if (previous && previous->critic_only && !part->critic_only)
        return frl_fail(error, FRL_BAD_INPUT, "observation \"%s\" must come before the critic-only \"%s\"",
                        part->name, previous->name);
    return frl_check_image_part(part, error);
}

// Of one frame.
typedef struct {
    int64_t visible_raw, visible, critic_only, pixels;
    int images;
} frame_sizes;

static frame_sizes measure(const frl_layout *layout) {
    frame_sizes sizes = {0};
    for (int i = 0; i < layout->part_count; i++) {
        const frl_observation_part *part = &layout->parts[i];
        *(part->critic_only ? &sizes.critic_only : &sizes.visible) += frl_part_encoded_size(part);
        sizes.visible_raw += part->critic_only ? 0 : frl_part_raw_size(part);
        sizes.pixels += frl_image_floats(part->image);
        sizes.images += part->image.frames > 0;
    }
    return sizes;
}

static bool check_image_count(int images, frl_error *error) {
    return images <= FRL_MAX_IMAGES ||
           frl_fail(error, FRL_BAD_INPUT, "an observation may have %d images; join some as channels of one",
                    FRL_MAX_IMAGES);
}

static bool grow(frl_spaces *spaces, int size, frl_error *error) {
    if (size > FRL_MAX_OBSERVATION_SIZE - spaces->observation_size)
        return frl_fail(error, FRL_BAD_INPUT, "an observation may have %d numbers%s",
                        FRL_MAX_OBSERVATION_SIZE,
                        spaces->pixel_size ? ", where four bytes of an image count as one" : "");
    spaces->observation_size += size;
    return true;
}

bool frl_spaces_add_part(frl_spaces *spaces, const char *name, frl_observation_part part, frl_error *error) {
    frl_layout *layout = &spaces->layout;
    if (layout->part_count == FRL_MAX_OBSERVATION_PARTS)
        return frl_fail(error, FRL_BAD_INPUT, "an observation may have %d parts; join some into one array",
                        FRL_MAX_OBSERVATION_PARTS);
    if (strlen(name) >= sizeof part.name)
        return frl_fail(error, FRL_BAD_INPUT, "the name of observation \"%.200s\" is longer than %d bytes",
                        name, FRL_MAX_PART_NAME_BYTES - 1);
    strncpy(part.name, name, sizeof part.name); // pads, so that equal layouts have equal names
    if (part.rank == -1) {
        part.rank = 1;
        part.shape[0] = part.size;
    }
    if (!check_part(&part, layout->part_count ? &layout->parts[layout->part_count - 1] : NULL, error) ||
        (part.image.frames && !check_image_count(measure(layout).images + 1, error)))
        return false;
    spaces->pixel_size += frl_image_floats(part.image);
    if (!grow(spaces, frl_part_encoded_size(&part) + frl_image_floats(part.image), error))
        return false;
    spaces->critic_only_size += part.critic_only ? frl_part_encoded_size(&part) : 0;
    layout->parts[layout->part_count++] = part;
    return true;
}

bool frl_spaces_add_mask(frl_spaces *spaces, frl_error *error) {
    if (spaces->action.kind == FRL_ACTION_BOX)
        return frl_fail(error, FRL_BAD_INPUT,
                        "an action mask needs discrete actions, and these are continuous");
    if (!frl_check_choices(&spaces->action, error))
        return false;
    spaces->mask_size = frl_choice_total(&spaces->action);
    return grow(spaces, spaces->mask_size, error);
}

void frl_spaces_name_actions(frl_spaces *spaces, const char *const *names) {
    char *text = spaces->layout.action_names;
    size_t used = 0;
    for (int i = 0; i < spaces->action.size; i++) {
        size_t length = names[i] ? strlen(names[i]) : 0;
        if (!length || !is_line(names[i], length) || used + length + 1 >= FRL_MAX_ACTION_NAMES_BYTES) {
            used = 0;
            break;
        }
        memcpy(text + used, names[i], length);
        used += length;
        text[used++] = '\n';
    }
    text[used] = '\0';
}

static bool names_fit(const frl_spaces *spaces) {
    int lines = 0;
    const char *line = spaces->layout.action_names;
    for (const char *end; (end = strchr(line, '\n')); line = end + 1, lines++)
        if (end == line || !is_line(line, end - line))
            return false;
    return !line[0] && (lines == 0 || lines == spaces->action.size);
}

// The parts of one name must fill its shape, and an image does so alone.
static bool shapes_fit(const frl_layout *layout) {
    for (int first = 0, next = 0; first < layout->part_count; first = next) {
        const frl_observation_part *array = &layout->parts[first];
        double missing = 1;
        bool has_image = false;
        for (int axis = 0; axis < array->rank; axis++)
            missing *= array->shape[axis];
        for (; next < layout->part_count && strcmp(layout->parts[next].name, array->name) == 0; next++) {
            missing -= layout->parts[next].size;
            has_image |= layout->parts[next].image.frames > 0;
        }
        if (missing != 0 || (next - first > 1 && has_image))
            return false;
    }
    return true;
}

static bool action_shape_fits(const frl_spaces *spaces) {
    const frl_layout *layout = &spaces->layout;
    double size = 1;
    for (int axis = 0; axis < FRL_MIN(layout->action_rank, FRL_MAX_PART_RANK); axis++)
        size *= FRL_MAX(layout->action_shape[axis], 0);
    return !layout->action_is_shaped ||
           (layout->action_rank >= 0 && layout->action_rank <= FRL_MAX_PART_RANK &&
            size == spaces->action.size);
}

static bool is_stack_of(const frl_spaces *spaces, frame_sizes frame, int64_t frames) {
    return frames * frame.visible == frl_visible_size(spaces) &&
           frames * frame.critic_only == spaces->critic_only_size &&
           frames * frame.pixels == spaces->pixel_size;
}

static bool sizes_fit(const frl_spaces *spaces, frame_sizes frame) {
    if (!spaces->layout.part_count)
        return !spaces->pixel_size;
    if (frame.pixels)
        return is_stack_of(spaces, frame, spaces->pixel_size / frame.pixels);
    return frame.visible && is_stack_of(spaces, frame, frl_visible_size(spaces) / frame.visible);
}

bool frl_spaces_check_layout(const frl_spaces *spaces, frl_error *error) {
    const frl_layout *layout = &spaces->layout;
    for (int i = 0; i < layout->part_count; i++)
        if (!check_part(&layout->parts[i], i ? &layout->parts[i - 1] : NULL, error))
            return false;
    bool maskable = spaces->action.kind != FRL_ACTION_BOX;
    if (spaces->mask_size && !(maskable && spaces->mask_size == frl_choice_total(&spaces->action)))
        return frl_fail(error, FRL_BAD_INPUT, "the action mask does not fit the actions");
    if (spaces->critic_only_size < 0 || spaces->critic_only_size > spaces->observation_size ||
        spaces->pixel_size < 0 || spaces->pixel_size > spaces->observation_size ||
        frl_visible_size(spaces) < (spaces->pixel_size ? 0 : 1))
        return frl_fail(error, FRL_BAD_INPUT, "the policy would observe nothing");

    frame_sizes frame = measure(layout);
    if (!check_image_count(frame.images, error))
        return false;
    if (!sizes_fit(spaces, frame) || !shapes_fit(layout))
        return frl_fail(error, FRL_BAD_INPUT, "the observation's parts do not add up to its size");
    if (!action_shape_fits(spaces))
        return frl_fail(error, FRL_BAD_INPUT, "the actions' shape does not fit their size");
    return names_fit(spaces) || frl_fail(error, FRL_BAD_INPUT, "the actions' names do not fit the actions");
}

bool frl_spaces_hold_frames(const frl_spaces *spaces, int frames) {
    if (spaces->layout.part_count)
        return is_stack_of(spaces, measure(&spaces->layout), frames);
    return frl_visible_size(spaces) % frames == 0 && spaces->critic_only_size % frames == 0;
}

int frl_visible_raw_size(const frl_spaces *spaces) {
    frame_sizes frame = measure(&spaces->layout);
    int visible = frl_visible_size(spaces);
    return frame.visible ? (int)(visible / frame.visible * frame.visible_raw) : visible;
}

static void encode_part(const frl_observation_part *part, const float *raw, float *encoded) {
    if (!part->count) {
        memcpy(encoded, raw, part->size * sizeof *raw);
        return;
    }
    for (int i = 0; i < part->size; i++) {
        double index = (double)raw[i] - part->start;
        if (index >= 0 && index < part->count && index == floor(index))
            encoded[i * part->count + (int)index] = 1;
    }
}

void frl_encode_visible(const frl_spaces *spaces, const float *raw, const float *mask, float *observation) {
    const frl_layout *layout = &spaces->layout;
    int visible = frl_visible_size(spaces);
    memset(observation, 0, frl_number_size(spaces) * sizeof *observation);
    if (!layout->part_count)
        memcpy(observation, raw, visible * sizeof *raw);
    for (int at = 0, i = 0; layout->part_count && at < visible; i = (i + 1) % layout->part_count) {
        const frl_observation_part *part = &layout->parts[i];
        if (part->critic_only || part->image.frames)
            continue;
        encode_part(part, raw, observation + at);
        raw += part->size;
        at += frl_part_encoded_size(part);
    }
    for (int i = 0; i < spaces->mask_size; i++)
        observation[visible + spaces->critic_only_size + i] = !mask || mask[i] != 0 ? 1 : 0;
}

void frl_round_actions(const frl_action_space *space, int rows, float *actions) {
    for (size_t i = 0; space->integer && i < (size_t)rows * space->size; i++)
        actions[i] = rintf(actions[i]) + 0.0f; // never -0
}

static bool is_plain(const frl_layout *layout) {
    for (int i = 0; i < layout->part_count; i++)
        if (layout->parts[i].count || layout->parts[i].image.frames)
            return false;
    return true;
}

static bool is_nameless_vector(const frl_layout *layout) {
    return is_plain(layout) &&
           (layout->part_count == 0 || (layout->part_count == 1 && !layout->parts[0].name[0]));
}

bool frl_observations_agree(const frl_spaces *own, const char *own_name, const frl_spaces *other,
                            const char *other_name, frl_error *error) {
    if (own->mask_size != other->mask_size)
        return frl_fail(error, FRL_BAD_INPUT, "%s has an action mask, and %s has none",
                        own->mask_size ? own_name : other_name, own->mask_size ? other_name : own_name);
    if (own->critic_only_size != other->critic_only_size)
        return frl_fail(error, FRL_BAD_INPUT, "%s has %d critic-only observations, and %s has %d", own_name,
                        own->critic_only_size, other_name, other->critic_only_size);
    const frl_layout *ours = &own->layout;
    const frl_layout *theirs = &other->layout;
    if ((is_nameless_vector(ours) && is_plain(theirs)) || (is_nameless_vector(theirs) && is_plain(ours)))
        return true;
    for (int i = 0; i < FRL_MAX(ours->part_count, theirs->part_count); i++) {
        const frl_observation_part none = {0};
        const frl_observation_part *a = i < ours->part_count ? &ours->parts[i] : &none;
        const frl_observation_part *b = i < theirs->part_count ? &theirs->parts[i] : &none;
        if (!frl_same_image(a->image, b->image))
            return frl_fail(error, FRL_BAD_INPUT, "part %d of the observation is %s for %s, and %s for %s", i,
                            frl_describe_image(a->image).text, own_name, frl_describe_image(b->image).text,
                            other_name);
        if (strcmp(a->name, b->name) != 0 || a->size != b->size)
            return frl_fail(
                error, FRL_BAD_INPUT,
                "part %d of the observation is \"%s\" of size %d for %s, and \"%s\" of size %d for %s", i,
                a->name, a->size, own_name, b->name, b->size, other_name);
        if (a->count != b->count || a->start != b->start)
            return frl_fail(error, FRL_BAD_INPUT,
                            "observation \"%s\" has %d choices from %d for %s, and %d from %d for %s",
                            a->name, a->count, a->start, own_name, b->count, b->start, other_name);
    }
    return own->pixel_size == other->pixel_size ||
           frl_fail(error, FRL_BAD_INPUT, "%s stacks %d frames of its first image, and %s stacks %d",
                    own_name, frl_images_of(own).at[0].image.frames, other_name,
                    frl_images_of(other).at[0].image.frames);
}
