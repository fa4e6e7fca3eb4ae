// From the last two screens of an Atari game to an observation: the brighter of the two in each of red, green
// and blue, made grey, and shrunk by area. The arithmetic is OpenCV's, which Stable-Baselines3 uses.
//
// A screen comes as the console's colour numbers, a byte each, and few of its rows change in a step. So only
// those are worked on, and the colours are looked up here.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct frl_screen frl_screen;

// NULL without memory, or unless `size` is from 1 to both `height` and `width`.
frl_screen *frl_library_screen_create(int height, int width, int size);
void frl_library_screen_destroy(frl_screen *screen);

// `which` is 0 or 1. False if there is a colour that it has not met; then give it the same picture in RGB.
bool frl_library_screen_take(frl_screen *screen, int which, const uint8_t *colours);
void frl_library_screen_learn(frl_screen *screen, const uint8_t *colours, const uint8_t *rgb);

// Writes size x size bytes. `out` must hold what the last call left in it.
void frl_library_screen_shrink(frl_screen *screen, uint8_t *out);
