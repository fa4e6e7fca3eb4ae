#include "core/graph/draws.h"

#include <math.h>

static void draw_pair(uint64_t key, int col, double uniforms[2]) {
    uint32_t x0 = (uint32_t)col;
    uint32_t x1 = 0;
    FRL_THREEFRY(uint32_t, (uint32_t)key, (uint32_t)(key >> 32), x0, x1);
    uniforms[0] = ((x0 >> 9) + 0.5) * 0x1p-23;
    uniforms[1] = ((x1 >> 9) + 0.5) * 0x1p-23;
}

double frl_draw_uniform(uint64_t key, int col) {
    double uniforms[2];
    draw_pair(key, col, uniforms);
    return uniforms[0];
}

// Half a turn of the sine has the distribution of a whole one, and needs no range reduction.
double frl_draw_normal(uint64_t key, int col) {
    double uniforms[2];
    draw_pair(key, col, uniforms);
    return sqrt(-2 * log(uniforms[0])) * sin(M_PI * (uniforms[1] - 0.5));
}
