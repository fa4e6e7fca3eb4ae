#include "core/policy/layout.h"
#include "proto/messages.h"

#include <math.h>
#include <string.h>

static Fastrl__V1__Image *write_image(frl_image image, Fastrl__V1__Image *message) {
    fastrl__v1__image__init(message);
    message->frames = image.frames;
    message->channels = image.channels;
    message->height = image.height;
    message->width = image.width;
    message->channels_last = image.channels_last;
    return message;
}

static void write_layout(const frl_spaces *spaces, frl_spaces_message *out) {
    out->message.critic_only_size = spaces->critic_only_size;
    out->message.mask_size = spaces->mask_size;
    out->message.pixel_size = spaces->pixel_size;
    out->message.parts = out->part_list;
    for (int i = 0, images = 0; i < spaces->layout.part_count; i++) {
        const frl_observation_part *part = &spaces->layout.parts[i];
        Fastrl__V1__ObservationPart *message = out->part_list[out->message.n_parts++] = &out->parts[i];
        fastrl__v1__observation_part__init(message);
        message->name = (char *)part->name;
        message->size = part->size;
        message->count = part->count;
        message->start = part->start;
        message->n_shape = part->rank;
        message->shape = (uint32_t *)part->shape;
        message->critic_only = part->critic_only;
        if (part->image.frames)
            message->image = write_image(part->image, &out->images[images++]);
    }

    fastrl__v1__shape__init(&out->action_shape);
    out->action_shape.n_axes = spaces->layout.action_rank;
    out->action_shape.axes = (uint32_t *)spaces->layout.action_shape;
    out->message.action_shape = spaces->layout.action_is_shaped ? &out->action_shape : NULL;
    out->message.action_names = out->name_list;
    memcpy(out->names, spaces->layout.action_names, strlen(spaces->layout.action_names) + 1);
    for (char *name = out->names, *end; (end = strchr(name, '\n')); name = end + 1) {
        *end = '\0';
        out->name_list[out->message.n_action_names++] = name;
    }
}

void frl_spaces_to_message(const frl_spaces *spaces, frl_spaces_message *out) {
    const frl_action_space *action = &spaces->action;
    fastrl__v1__spaces__init(&out->message);
    fastrl__v1__box_space__init(&out->box);
    fastrl__v1__discrete_space__init(&out->discrete);
    fastrl__v1__multi_discrete_space__init(&out->multi_discrete);
    fastrl__v1__multi_binary_space__init(&out->multi_binary);
    write_layout(spaces, out);
    out->message.observation_size = spaces->observation_size;
    if (action->kind == FRL_ACTION_BOX) {
        out->box.n_low = out->box.n_high = action->size;
        out->box.low = (float *)action->low;
        out->box.high = (float *)action->high;
        out->box.integer = action->integer;
        out->message.action_case = FASTRL__V1__SPACES__ACTION_BOX;
        out->message.box = &out->box;
    } else if (action->kind == FRL_ACTION_MULTI_DISCRETE) {
        out->multi_discrete.n_counts = out->multi_discrete.n_starts = action->size;
        out->multi_discrete.counts = (uint32_t *)action->counts;
        out->multi_discrete.starts = (int32_t *)action->starts;
        out->message.action_case = FASTRL__V1__SPACES__ACTION_MULTI_DISCRETE;
        out->message.multi_discrete = &out->multi_discrete;
    } else if (action->kind == FRL_ACTION_MULTI_BINARY) {
        out->multi_binary.size = action->size;
        out->message.action_case = FASTRL__V1__SPACES__ACTION_MULTI_BINARY;
        out->message.multi_binary = &out->multi_binary;
    } else {
        out->discrete.count = action->count;
        out->discrete.start = action->start;
        out->message.action_case = FASTRL__V1__SPACES__ACTION_DISCRETE;
        out->message.discrete = &out->discrete;
    }
}

static bool read_box(const Fastrl__V1__BoxSpace *box, frl_action_space *action, frl_error *error) {
    if (box->n_low != box->n_high || box->n_low < 1 || box->n_low > FRL_MAX_ACTION_SIZE)
        return frl_fail(error, FRL_BAD_INPUT,
                        "the action box has %zu lower and %zu upper bounds; it needs 1 to %d of each",
                        box->n_low, box->n_high, FRL_MAX_ACTION_SIZE);
    action->kind = FRL_ACTION_BOX;
    action->size = (int)box->n_low;
    action->integer = box->integer;
    for (int i = 0; i < action->size; i++) {
        if (!islessequal(box->low[i], box->high[i]))
            return frl_fail(error, FRL_BAD_INPUT, "action dimension %d has the empty range [%g, %g]", i,
                            box->low[i], box->high[i]);
        action->low[i] = box->low[i];
        action->high[i] = box->high[i];
    }
    return true;
}

// What is too large for an int is still too large afterwards.
static int saturated(size_t count) {
    return (int)FRL_MIN(count, (size_t)INT32_MAX);
}

static bool read_discrete(const Fastrl__V1__DiscreteSpace *discrete, frl_action_space *action,
                          frl_error *error) {
    action->kind = FRL_ACTION_DISCRETE;
    action->size = 1;
    action->count = saturated(discrete->count);
    action->start = discrete->start;
    return frl_check_choices(action, error);
}

static bool read_multi_discrete(const Fastrl__V1__MultiDiscreteSpace *space, frl_action_space *action,
                                frl_error *error) {
    if (space->n_counts != space->n_starts)
        return frl_fail(error, FRL_BAD_INPUT,
                        "the multi-discrete action has %zu counts and %zu starts; each dimension needs both",
                        space->n_counts, space->n_starts);
    action->kind = FRL_ACTION_MULTI_DISCRETE;
    action->size = saturated(space->n_counts);
    for (int i = 0; i < FRL_MIN(action->size, FRL_MAX_MULTI_DISCRETE_SIZE); i++) {
        action->counts[i] = saturated(space->counts[i]);
        action->starts[i] = space->starts[i];
    }
    return frl_check_choices(action, error);
}

static bool read_multi_binary(const Fastrl__V1__MultiBinarySpace *space, frl_action_space *action,
                              frl_error *error) {
    action->kind = FRL_ACTION_MULTI_BINARY;
    action->size = saturated(space->size);
    return frl_check_choices(action, error);
}

static bool read_action(const Fastrl__V1__Spaces *message, frl_spaces *spaces, frl_error *error) {
    switch (message->action_case) {
    case FASTRL__V1__SPACES__ACTION_BOX: return read_box(message->box, &spaces->action, error);
    case FASTRL__V1__SPACES__ACTION_DISCRETE: return read_discrete(message->discrete, &spaces->action, error);
    case FASTRL__V1__SPACES__ACTION_MULTI_DISCRETE:
        return read_multi_discrete(message->multi_discrete, &spaces->action, error);
    case FASTRL__V1__SPACES__ACTION_MULTI_BINARY:
        return read_multi_binary(message->multi_binary, &spaces->action, error);
    default:
        return frl_fail(error, FRL_BAD_INPUT, "the action space is neither a box nor of a discrete kind");
    }
}

static bool read_part(const Fastrl__V1__ObservationPart *message, frl_observation_part *part) {
    if (strlen(message->name) >= sizeof part->name || message->n_shape > FRL_MAX_PART_RANK)
        return false;
    *part = (frl_observation_part){.size = saturated(message->size),
                                   .count = saturated(message->count),
                                   .start = message->start,
                                   .rank = (int)message->n_shape,
                                   .critic_only = message->critic_only};
    memcpy(part->name, message->name, strlen(message->name) + 1);
    for (int axis = 0; axis < part->rank; axis++)
        part->shape[axis] = saturated(message->shape[axis]);
    const Fastrl__V1__Image *image = message->image;
    if (image)
        part->image = (frl_image){saturated(image->frames), saturated(image->channels),
                                  saturated(image->height), saturated(image->width), image->channels_last};
    return true;
}

static bool read_layout(const Fastrl__V1__Spaces *message, frl_spaces *spaces, frl_error *error) {
    frl_layout *layout = &spaces->layout;
    spaces->critic_only_size = saturated(message->critic_only_size);
    spaces->mask_size = saturated(message->mask_size);
    spaces->pixel_size = saturated(message->pixel_size);
    for (size_t i = 0; i < message->n_parts; i++)
        if (i == FRL_MAX_OBSERVATION_PARTS ||
            !read_part(message->parts[i], &layout->parts[layout->part_count++]))
            return frl_fail(error, FRL_BAD_INPUT, "part %zu of the observation is past a limit", i);
    if (message->action_shape) {
        layout->action_is_shaped = true;
        layout->action_rank = saturated(message->action_shape->n_axes);
        for (int axis = 0; axis < FRL_MIN(layout->action_rank, FRL_MAX_PART_RANK); axis++)
            layout->action_shape[axis] = saturated(message->action_shape->axes[axis]);
    }
    if (message->n_action_names == (size_t)spaces->action.size)
        frl_spaces_name_actions(spaces, (const char *const *)message->action_names);
    if (message->n_action_names && !layout->action_names[0])
        return frl_fail(error, FRL_BAD_INPUT, "the actions' names do not fit the actions");
    return frl_spaces_check_layout(spaces, error);
}

bool frl_spaces_from_message(const Fastrl__V1__Spaces *message, frl_spaces *spaces, frl_error *error) {
    if (!message || message->observation_size < 1 || message->observation_size > FRL_MAX_OBSERVATION_SIZE)
        return frl_fail(error, FRL_BAD_INPUT, "an observation must hold 1 to %d numbers",
                        FRL_MAX_OBSERVATION_SIZE);
    *spaces = (frl_spaces){.observation_size = (int)message->observation_size};
    return read_action(message, spaces, error) && read_layout(message, spaces, error);
}
