// What rendering leaves to Python: encoding, and the pictures of envs that Gymnasium draws. See _render.py.
#pragma once

#include "core/base/error.h"

#include <stdint.h>

// Whoever drew it owns the pixels, until the next picture.
typedef struct {
    const uint8_t *pixels; // RGB, top row first
    int width, height;
    double steps_per_second; // of the env, in real time
} frl_picture;

typedef struct {
    const char *format; // "mp4" or "gif"
    int descriptor;
    int width, height; // to which pictures are scaled
    double frames_per_second;
} frl_video;

typedef struct {
    // Before the env is loaded. `env` is its id, or NULL if `draw` will not be called.
    bool (*prepare)(const char *env, frl_error *error);
    // The bare env's latest observation, and the action that led to it; NULL after a reset.
    bool (*draw)(const float *observation, const float *action, frl_picture *picture, frl_error *error);
    bool (*encode)(const frl_video *video, const frl_picture *picture, frl_error *error);
    bool (*finish)(frl_error *error); // the video, and lets go of its descriptor; also after a failure
} frl_studio;

// For libfastrl.so, before it runs the client. The studio must stay where it is.
void frl_render_use_studio(const frl_studio *given);
