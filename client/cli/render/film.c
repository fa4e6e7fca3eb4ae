#include "client/cli/render/film.h"

#include "core/env/task/task_env.h"
#include "core/replay/chunk.h"

#include <math.h>
#include <stdio.h>

#define ERASE "\033[K"

enum { DEFAULT_WIDTH = 640, DEFAULT_HEIGHT = 480, MAX_MP4_RATE = 60, MAX_GIF_RATE = 30 };

static frl_film *film_of(const frl_env *env) {
    return (frl_film *)env->type->task;
}

static bool take_picture(frl_film *film, const frl_env *inner, const float *observation, const float *action,
                         frl_picture *picture, frl_error *error) {
    const mjModel *model = NULL;
    const mjData *data = NULL;
    if (!frl_task_slot(inner, 0, &model, &data))
        return film->studio->draw(observation, action, picture, error);
    picture->steps_per_second = 1 / inner->control_seconds;
    return frl_stage_draw(film->stage, data, picture, error);
}

// Real time, with every so many steps left out of a fast env.
static void plan_video(frl_film *film, const frl_picture *first) {
    frl_video *video = &film->video;
    bool gif = strcmp(video->format, "gif") == 0;
    film->stride = (int)fmin(ceil(first->steps_per_second / (gif ? MAX_GIF_RATE : MAX_MP4_RATE) - 1e-6), 1e6);
    film->stride = FRL_MAX(film->stride, 1);
    video->frames_per_second = first->steps_per_second / film->stride;
    if (video->width == 0) {
        video->width = gif ? first->width : FRL_ROUND_UP(first->width, 2);
        video->height = gif ? first->height : FRL_ROUND_UP(first->height, 2);
    }
}

static bool shoot(frl_env *env, const float *observation, const float *action, frl_error *error) {
    frl_film *film = film_of(env);
    frl_picture picture = {0};
    if (!take_picture(film, env->data, observation, action, &picture, error))
        return false;
    if (film->frames++ == 0)
        plan_video(film, &picture);
    if (film->show_progress)
        fprintf(stderr, "\rfilming episode %d, step %d" ERASE, film->episodes, film->episode_steps);
    return film->studio->encode(&film->video, &picture, error);
}

static bool open_filmed(frl_env *env, frl_error *error) {
    frl_film *film = film_of(env);
    frl_env *inner = env->data = frl_env_open_inside(env, film->inner, error);
    if (!inner)
        return false;
    env->spaces = inner->spaces;
    env->control_seconds = inner->control_seconds;

    const mjModel *model = NULL;
    const mjData *data = NULL;
    film->renderer = "gymnasium";
    if (!frl_task_slot(inner, 0, &model, &data))
        return true;
    bool sized = film->video.width > 0;
    film->stage = frl_stage_create(model, film->camera, sized ? film->video.width : DEFAULT_WIDTH,
                                   sized ? film->video.height : DEFAULT_HEIGHT, error);
    film->renderer = film->stage ? frl_stage_renderer(film->stage) : NULL;
    return film->stage != NULL;
}

static void close_filmed(frl_env *env) {
    if (film_of(env)->show_progress)
        fputs("\r" ERASE, stderr);
    frl_stage_destroy(film_of(env)->stage);
    film_of(env)->stage = NULL;
    frl_env_destroy(env->data);
}

static bool reset_filmed(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *error) {
    frl_env *inner = env->data;
    film_of(env)->episodes++;
    film_of(env)->episode_steps = 0;
    return inner->type->reset(inner, slot, rng, observation, error) && shoot(env, observation, NULL, error);
}

static bool step_filmed(frl_env *env, const frl_env_step *step, frl_error *error) {
    frl_env *inner = env->data;
    frl_film *film = film_of(env);
    if (frl_slot_is_idle(step, 0))
        return true;
    if (!inner->type->step(inner, step, error))
        return false;
    bool due = ++film->episode_steps % film->stride == 0 || (step->flags[0] & FRL_STEP_ENDED);
    return !due || shoot(env, step->observations, step->actions, error);
}

const frl_env_type *frl_film_wrap(frl_film *film, const frl_env_type *inner) {
    film->inner = inner;
    film->type = (frl_env_type){.id = inner->id,
                                .max_episode_steps = inner->max_episode_steps,
                                .task = film,
                                .open = open_filmed,
                                .close = close_filmed,
                                .reset = reset_filmed,
                                .step = step_filmed};
    return &film->type;
}
