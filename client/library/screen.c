#include "client/library/screen.h"

#include "core/base/arena.h"
#include "core/base/error.h"

#include <math.h>
#include <string.h>

enum { COLOURS = 256, MAX_SIDE = 1024 };

// The source pixels that one output pixel covers along an axis, and each one's share of it.
typedef struct {
    int first, count;
    float *shares;
} span;

struct frl_screen {
    int height, width, size;
    span *across, *down; // [size]

    uint8_t rgb[COLOURS][3], grey[COLOURS];
    bool known[COLOURS];

    uint8_t *kept[2]; // [height][width]
    bool taken[2];
    bool *changed;   // [height], since the last shrink
    float *narrowed; // [height][size]

    frl_arena arena; // holds all of the above, and the screen itself
};

static span *make_spans(frl_arena *arena, int length, int size) {
    int most = length / size + 2;
    span *spans = FRL_NEW(arena, span, size);
    float *shares = FRL_NEW(arena, float, (size_t)size *most);
    // In units of 1 / size of a source pixel, an output pixel is `length` long.
    for (int i = 0; !arena->failed && i < size; i++) {
        int start = i * length;
        int end = start + length;
        spans[i] = (span){.first = start / size, .shares = shares + (size_t)i * most};
        for (int at = spans[i].first * size; at < end; at += size)
            spans[i].shares[spans[i].count++] =
                (float)((double)(FRL_MIN(at + size, end) - FRL_MAX(at, start)) / length);
    }
    return spans;
}

frl_screen *frl_library_screen_create(int height, int width, int size) {
    if (size < 1 || size > FRL_MIN(height, width) || FRL_MAX(height, width) > MAX_SIDE)
        return NULL;
    frl_screen draft = {.height = height, .width = width, .size = size};
    frl_arena *arena = &draft.arena;
    draft.across = make_spans(arena, width, size);
    draft.down = make_spans(arena, height, size);
    for (int which = 0; which < 2; which++)
        draft.kept[which] = FRL_NEW(arena, uint8_t, (size_t)height * width);
    draft.changed = FRL_NEW(arena, bool, height);
    draft.narrowed = FRL_NEW(arena, float, (size_t)height *size);
    frl_screen *screen = FRL_NEW(arena, frl_screen, 1);
    if (arena->failed) {
        frl_arena_free(arena);
        return NULL;
    }
    *screen = draft;
    return screen;
}

void frl_library_screen_destroy(frl_screen *screen) {
    frl_arena arena = screen->arena;
    frl_arena_free(&arena);
}

bool frl_library_screen_take(frl_screen *screen, int which, const uint8_t *colours) {
    size_t width = screen->width;
    bool known = true;
    for (int y = 0; y < screen->height; y++) {
        const uint8_t *row = colours + y * width;
        uint8_t *kept = screen->kept[which] + y * width;
        if (screen->taken[which] && memcmp(kept, row, width) == 0)
            continue;
        memcpy(kept, row, width);
        screen->changed[y] = true;
        for (size_t x = 0; x < width; x++)
            known &= screen->known[row[x]];
    }
    screen->taken[which] = true;
    return known;
}

// BT.601's weights, in 15 bits.
static uint8_t grey_of(int red, int green, int blue) {
    return (uint8_t)((9798 * red + 19235 * green + 3735 * blue + (1 << 14)) >> 15);
}

void frl_library_screen_learn(frl_screen *screen, const uint8_t *colours, const uint8_t *rgb) {
    for (int i = 0; i < screen->height * screen->width; i++, rgb += 3) {
        if (screen->known[colours[i]])
            continue;
        memcpy(screen->rgb[colours[i]], rgb, 3);
        screen->grey[colours[i]] = grey_of(rgb[0], rgb[1], rgb[2]);
        screen->known[colours[i]] = true;
    }
}

static uint8_t grey_of_brighter(const frl_screen *screen, uint8_t one, uint8_t other) {
    if (one == other)
        return screen->grey[one];
    const uint8_t *a = screen->rgb[one];
    const uint8_t *b = screen->rgb[other];
    return grey_of(FRL_MAX(a[0], b[0]), FRL_MAX(a[1], b[1]), FRL_MAX(a[2], b[2]));
}

static void narrow_row(frl_screen *screen, int y) {
    float grey[MAX_SIDE] = {0};
    size_t start = (size_t)y * screen->width;
    for (int x = 0; x < screen->width; x++)
        grey[x] = grey_of_brighter(screen, screen->kept[0][start + x], screen->kept[1][start + x]);
    for (int x = 0; x < screen->size; x++) {
        span covered = screen->across[x];
        float sum = 0;
        for (int i = 0; i < covered.count; i++)
            sum += covered.shares[i] * grey[covered.first + i];
        screen->narrowed[(size_t)y * screen->size + x] = sum;
    }
}

static void blend_rows(const frl_screen *screen, span covered, uint8_t *out) {
    const float *rows = screen->narrowed + (size_t)covered.first * screen->size;
    for (int x = 0; x < screen->size; x++) {
        float sum = 0;
        for (int i = 0; i < covered.count; i++)
            sum += covered.shares[i] * rows[(size_t)i * screen->size + x];
        out[x] = (uint8_t)rintf(sum);
    }
}

void frl_library_screen_shrink(frl_screen *screen, uint8_t *out) {
    for (int y = 0; y < screen->height; y++)
        if (screen->changed[y])
            narrow_row(screen, y);
    for (int y = 0; y < screen->size; y++) {
        span covered = screen->down[y];
        if (memchr(screen->changed + covered.first, true, covered.count))
            blend_rows(screen, covered, out + (size_t)y * screen->size);
    }
    memset(screen->changed, 0, screen->height);
}
