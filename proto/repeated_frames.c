#include "proto/repeated_frames.h"

#include "core/env/images.h"

#include <string.h>

_Static_assert(FRL_MAX_IMAGES <= 8, "an observation has one byte, with a bit for each image");

// An observation's parts, in bytes.
typedef struct {
    size_t row, numbers;
    int image_count;
    struct {
        size_t first, frame, older; // `older` is all frames but the newest
    } images[FRL_MAX_IMAGES];
    unsigned stacked; // a bit for each image that has older frames
} geometry;

static geometry geometry_of(const frl_spaces *spaces) {
    frl_images images = frl_images_of(spaces);
    geometry g = {spaces->observation_size * sizeof(float), frl_number_size(spaces) * sizeof(float),
                  .image_count = images.count};
    for (int i = 0; i < images.count; i++) {
        g.images[i].first = images.at[i].first * sizeof(float);
        g.images[i].frame = frl_frame_floats(images.at[i].image) * sizeof(float);
        g.images[i].older = (images.at[i].image.frames - 1) * g.images[i].frame;
        g.stacked |= (unsigned)(g.images[i].older > 0) << i;
    }
    return g;
}

static size_t dropped_bytes(const geometry *g, unsigned repeats, int image) {
    return repeats >> image & 1 ? g->images[image].older : 0;
}

// Frames are compared, and never assumed to repeat: an env that stacks its own may do so in any way.
static uint8_t find_repeats(const geometry *g, const uint8_t *previous, const uint8_t *row) {
    uint8_t repeats = 0;
    for (int i = 0; i < g->image_count; i++) {
        size_t first = g->images[i].first;
        if (memcmp(row + first, previous + first + g->images[i].frame, g->images[i].older) == 0)
            repeats |= 1 << i;
    }
    return repeats & g->stacked;
}

void frl_drop_repeated_frames(Fastrl__V1__Chunk *message, const frl_spaces *spaces, frl_buffer *room) {
    geometry g = geometry_of(spaces);
    if (!g.stacked)
        return;
    size_t count = (size_t)message->steps * message->slots;
    size_t step_bytes = message->slots * g.row;
    const uint8_t *row = message->observations.data + step_bytes;
    frl_buffer_clear(room);
    frl_buffer_extend(room, count);
    frl_buffer_append(room, message->observations.data, step_bytes);
    for (size_t at = 0; at < count && !room->failed; at++, row += g.row) {
        uint8_t repeats = ((uint8_t *)room->data)[at] = find_repeats(&g, row - step_bytes, row);
        frl_buffer_append(room, row, g.numbers);
        for (int i = 0; i < g.image_count; i++) {
            size_t dropped = dropped_bytes(&g, repeats, i);
            frl_buffer_append(room, row + g.images[i].first + dropped,
                              g.images[i].older + g.images[i].frame - dropped);
        }
    }
    if (room->failed)
        return;
    message->repeated_frames = frl_bytes_field(room->data, count);
    message->observations = frl_bytes_field(room->data + count, room->size - count);
}

static bool check_lengths(const Fastrl__V1__Chunk *message, const geometry *g, size_t count,
                          size_t whole_bytes, frl_error *error) {
    ProtobufCBinaryData repeats = message->repeated_frames;
    if (repeats.len != count)
        return frl_fail(error, FRL_BAD_INPUT, "a chunk's repeated_frames have %zu bytes instead of %zu",
                        repeats.len, count);
    size_t due = whole_bytes;
    for (size_t at = 0; at < count; at++) {
        if (repeats.data[at] & ~g->stacked)
            return frl_fail(error, FRL_BAD_INPUT,
                            "a chunk's repeated_frames name an image that is not stacked");
        for (int i = 0; i < g->image_count; i++)
            due -= dropped_bytes(g, repeats.data[at], i);
    }
    return message->observations.len == due ||
           frl_fail(error, FRL_BAD_INPUT, "a chunk's observations have %zu bytes instead of %zu",
                    message->observations.len, due);
}

static const uint8_t *take(uint8_t *to, const uint8_t *from, size_t bytes) {
    memcpy(to, from, bytes);
    return from + bytes;
}

bool frl_restore_repeated_frames(Fastrl__V1__Chunk *message, int steps, int slots, const frl_spaces *spaces,
                                 frl_buffer *room, frl_error *error) {
    if (message->repeated_frames.len == 0)
        return true;
    geometry g = geometry_of(spaces);
    size_t count = (size_t)steps * slots;
    size_t step_bytes = slots * g.row;
    size_t whole_bytes = (steps + 1) * step_bytes;
    if (!check_lengths(message, &g, count, whole_bytes, error))
        return false;
    frl_buffer_clear(room);
    uint8_t *whole = frl_buffer_extend(room, whole_bytes);
    if (!whole)
        return frl_fail(error, FRL_NO_MEMORY, "no memory for a chunk's observations");

    const uint8_t *sent = take(whole, message->observations.data, step_bytes);
    uint8_t *row = whole + step_bytes;
    for (size_t at = 0; at < count; at++, row += g.row) {
        sent = take(row, sent, g.numbers);
        for (int i = 0; i < g.image_count; i++) {
            uint8_t *image = row + g.images[i].first;
            size_t dropped = dropped_bytes(&g, message->repeated_frames.data[at], i);
            memcpy(image, image - step_bytes + g.images[i].frame, dropped);
            sent = take(image + dropped, sent, g.images[i].older + g.images[i].frame - dropped);
        }
    }
    message->observations = frl_bytes_field(whole, whole_bytes);
    message->repeated_frames = frl_bytes_field(NULL, 0);
    return true;
}
