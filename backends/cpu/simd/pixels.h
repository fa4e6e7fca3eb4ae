// Frames of bytes, turned into blocks of planar floats. Four pixels at a time are transposed as one word.
#pragma once

#include "backends/cpu/simd/gather.h"

enum { WORD_PIXELS = 4, SQUARE_PIXELS = WORD_PIXELS * LANES, PIXELS_AHEAD_FLOATS = 64 };

// Where the next pixel of a frame goes. A planar frame is one channel.
typedef struct {
    float *out;
    ptrdiff_t plane_floats;
    int channel, channels;
} pixel_cursor;

INLINE void put_pixels(pixel_cursor *c, vec square[LANES], int count, float scale) {
    transpose(square);
    for (int word = 0; word * WORD_PIXELS < count; word++)
        UNROLL for (int byte = 0; byte < WORD_PIXELS; byte++) {
            if (word * WORD_PIXELS + byte == count)
                return;
            ivec pixels = (ivec)(((uvec)square[word] >> 8 * byte) & 255);
            store(c->out + c->channel * c->plane_floats, __builtin_convertvector(pixels, vec) * scale);
            if (++c->channel == c->channels) {
                c->channel = 0;
                c->out += LANES;
            }
        }
}

static void unpack_frame(float *out, const float *const rows[LANES], frl_image image, float scale) {
    pixel_cursor c = {out, (ptrdiff_t)image.height * image.width * LANES, 0,
                      image.channels_last ? image.channels : 1};
    int left = (int)frl_frame_pixels(image);
    vec square[LANES];
    ptrdiff_t word = 0;
    for (; left >= SQUARE_PIXELS; left -= SQUARE_PIXELS, word += LANES) {
        UNROLL for (int lane = 0; lane < LANES; lane++) {
            memcpy(&square[lane], rows[lane] + word, sizeof(vec));
            __builtin_prefetch(rows[lane] + word + PIXELS_AHEAD_FLOATS);
        }
        put_pixels(&c, square, SQUARE_PIXELS, scale);
    }
    for (int lane = 0; lane < LANES; lane++) {
        square[lane] = (vec){0};
        memcpy(&square[lane], rows[lane] + word, left);
    }
    put_pixels(&c, square, left, scale);
}

static void unpack_pixels(const frl_gathering *g, const float *table, frl_image image, float scale) {
    const float *rows[LANES];
    UNROLL for (int lane = 0; lane < LANES; lane++) rows[lane] =
        gathered_row(g, table, lane < g->rows ? lane : g->rows - 1);
    unpack_frame(g->out, rows, image, scale);
}
