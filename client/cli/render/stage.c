#include "client/cli/render/stage.h"

#include "client/cli/render/opengl.h"
#include "client/cli/render/rays.h"
#include "core/base/buffer.h"
#include "core/env/mujoco/guard.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SPARE_GEOMS = 4096, SHADOW_PIXELS = 1024 };
enum { ALONG_X = 1, ALONG_Y = 2, ALONG_Z = 4 };

struct frl_stage {
    const mjModel *original; // while it is being set up
    const char *camera_name;
    const mjData *state; // while it draws

    mjModel *model;
    mjData *data;
    mjvCamera camera;
    int followed; // the body that the camera stays with; 0 for none
    mjvOption options;
    mjvScene scene;
    frl_opengl opengl; // without it, rays are cast
    mjrContext context;
    int width, height;
    uint8_t *pixels;
};

// The root of the tree with the most joints.
static int robot_of(const mjModel *model) {
    int robot = 0;
    for (int tree = 0, most = 0; tree < model->ntree; tree++) {
        if (model->tree_dofnum[tree] > most) {
            most = model->tree_dofnum[tree];
            robot = model->tree_bodyadr[tree];
        }
    }
    return robot;
}

// The world's axes along which the body can go any distance, roughly.
static unsigned open_directions(const frl_stage *stage, int body) {
    const mjModel *model = stage->model;
    unsigned directions = 0;
    for (int i = 0; i < model->body_jntnum[body]; i++) {
        int joint = model->body_jntadr[body] + i;
        bool slides = model->jnt_type[joint] == mjJNT_SLIDE && !model->jnt_limited[joint];
        for (int axis = 0; axis < 3; axis++)
            if (model->jnt_type[joint] == mjJNT_FREE ||
                (slides && fabs(stage->data->xaxis[3 * joint + axis]) > 0.5))
                directions |= 1U << axis;
    }
    return directions;
}

static double radius_of(const frl_stage *stage, int robot) {
    const mjModel *model = stage->model;
    double radius = 0;
    for (int geom = 0; geom < model->ngeom; geom++)
        if (model->body_rootid[model->geom_bodyid[geom]] == model->body_rootid[robot])
            radius = fmax(radius, model->geom_rbound[geom] + mju_dist3(stage->data->geom_xpos + 3 * geom,
                                                                       stage->data->subtree_com + 3 * robot));
    return radius > 0 ? radius : model->stat.extent;
}

// A plane has no edge in the physics, so a robot that goes far must not seem to leave it. Small ones are
// marks.
static void extend_floors(mjModel *model, double least_size) {
    for (int geom = 0; geom < model->ngeom; geom++) {
        mjtNum *size = model->geom_size + 3 * geom;
        if (model->geom_type[geom] != mjGEOM_PLANE || size[0] < least_size || size[1] < least_size)
            continue;
        int material = model->geom_matid[geom];
        for (int axis = 0; axis < 2; axis++) {
            if (material >= 0 && !model->mat_texuniform[material])
                model->mat_texrepeat[2 * material + axis] /= (float)size[axis];
            size[axis] = 0;
        }
        if (material >= 0)
            model->mat_texuniform[material] = 1;
    }
}

// From which a sphere fills the picture's narrower side.
static double distance_for(const frl_stage *stage, double radius) {
    double half_view = tan(stage->model->vis.global.fovy * mjPI / 360);
    return radius / (half_view * fmin(1, (double)stage->width / stage->height));
}

// All but the planes, with a margin to move in.
static void frame_scene(frl_stage *stage) {
    const mjModel *model = stage->model;
    mjtNum low[3] = {INFINITY, INFINITY, INFINITY};
    mjtNum high[3] = {-INFINITY, -INFINITY, -INFINITY};
    for (int geom = 0; geom < model->ngeom; geom++) {
        for (int axis = 0; model->geom_rbound[geom] > 0 && axis < 3; axis++) {
            low[axis] = fmin(low[axis], stage->data->geom_xpos[3 * geom + axis] - model->geom_rbound[geom]);
            high[axis] = fmax(high[axis], stage->data->geom_xpos[3 * geom + axis] + model->geom_rbound[geom]);
        }
    }
    if (low[0] > high[0])
        return;
    for (int axis = 0; axis < 3; axis++)
        stage->camera.lookat[axis] = (low[axis] + high[axis]) / 2;
    stage->camera.distance = distance_for(stage, 0.4 * mju_dist3(low, high));
}

static void follow_robot(frl_stage *stage) {
    mjv_defaultFreeCamera(stage->model, &stage->camera);
    int robot = robot_of(stage->model);
    unsigned directions = open_directions(stage, robot);
    if (!(directions & (ALONG_X | ALONG_Y))) {
        frame_scene(stage);
        return;
    }
    double radius = radius_of(stage, robot);
    extend_floors(stage->model, 3 * radius);
    stage->followed = robot;
    stage->camera.distance = distance_for(stage, 1.7 * radius);
    bool from_the_side = !(directions & ALONG_X) || !(directions & ALONG_Y);
    stage->camera.azimuth = !from_the_side ? 125 : directions & ALONG_X ? 90 : 0;
    stage->camera.elevation = from_the_side ? -12 : directions & ALONG_Z ? -22 : -55;
}

static bool use_named_camera(frl_stage *stage, frl_error *error) {
    const mjModel *model = stage->model;
    mjv_defaultFreeCamera(model, &stage->camera);
    stage->camera.type = mjCAMERA_FIXED;
    stage->camera.fixedcamid = mj_name2id(model, mjOBJ_CAMERA, stage->camera_name);
    if (stage->camera.fixedcamid >= 0)
        return true;
    frl_buffer names = {0};
    for (int i = 0; i < model->ncam; i++)
        if (mj_id2name(model, mjOBJ_CAMERA, i))
            frl_buffer_printf(&names, "%s\"%s\"", names.size ? ", " : "", mj_id2name(model, mjOBJ_CAMERA, i));
    frl_error_set(error, FRL_BAD_INPUT, "the model has no camera \"%.100s\"; leave --camera out%s%s",
                  stage->camera_name, names.size ? ", or choose from " : "", names.size ? names.data : "");
    frl_buffer_free(&names);
    return false;
}

// These take most of the time where the CPU draws.
static void drop_fine_detail(mjModel *model) {
    model->vis.quality.offsamples = 0;
    model->vis.quality.shadowsize = FRL_MIN(model->vis.quality.shadowsize, SHADOW_PIXELS);
    model->vis.quality.numslices = 16;
    model->vis.quality.numstacks = 8;
    model->vis.quality.numquads = 1;
    for (int i = 0; i < model->nmat; i++)
        model->mat_reflectance[i] = 0;
}

static bool set_up(void *context, frl_error *error) {
    frl_stage *stage = context;
    mjModel *model = stage->model = mj_copyModel(NULL, stage->original);
    model->vis.global.offwidth = stage->width;
    model->vis.global.offheight = stage->height;
    model->opt.disableflags |= mjDSBL_CONSTRAINT; // only places are needed
    stage->data = mj_makeData(model);
    mj_fwdPosition(model, stage->data);
    if (!stage->camera_name)
        follow_robot(stage);
    else if (!use_named_camera(stage, error))
        return false;

    mjv_defaultOption(&stage->options);
    mjv_makeScene(model, &stage->scene, (int)(model->ngeom + model->nsite) + SPARE_GEOMS);
    if (!frl_opengl_start(&stage->opengl, error))
        return false;
    if (stage->opengl.in_software)
        drop_fine_detail(model);
    if (stage->opengl.name) {
        mjr_makeContext(model, &stage->context, mjFONTSCALE_100);
        mjr_setBuffer(mjFB_OFFSCREEN, &stage->context);
    }
    return true;
}

frl_stage *frl_stage_create(const mjModel *model, const char *camera, int width, int height,
                            frl_error *error) {
    frl_stage *stage = calloc(1, sizeof *stage);
    uint8_t *pixels = malloc((size_t)3 * (size_t)width * (size_t)height);
    if (!stage || !pixels) {
        free(stage);
        free(pixels);
        frl_error_set(error, FRL_NO_MEMORY, "no memory for a picture of %dx%d", width, height);
        return NULL;
    }
    *stage = (frl_stage){
        .original = model, .camera_name = camera, .width = width, .height = height, .pixels = pixels};
    if (frl_mujoco_guard(set_up, stage, error))
        return stage;
    frl_stage_destroy(stage);
    return NULL;
}

void frl_stage_destroy(frl_stage *stage) {
    if (!stage)
        return;
    if (stage->context.glInitialized)
        mjr_freeContext(&stage->context);
    mjv_freeScene(&stage->scene);
    mj_deleteData(stage->data);
    mj_deleteModel(stage->model);
    free(stage->pixels);
    free(stage);
}

const char *frl_stage_renderer(const frl_stage *stage) {
    return stage->opengl.name ? stage->opengl.name : "rays";
}

// OpenGL gives the bottom row first.
static void flip(frl_stage *stage) {
    size_t row_bytes = (size_t)3 * (size_t)stage->width;
    for (int row = 0; row < stage->height / 2; row++) {
        uint8_t *top = stage->pixels + (size_t)row * row_bytes;
        uint8_t *bottom = stage->pixels + (size_t)(stage->height - 1 - row) * row_bytes;
        for (size_t i = 0; i < row_bytes; i++) {
            uint8_t kept = top[i];
            top[i] = bottom[i];
            bottom[i] = kept;
        }
    }
}

static bool draw(void *context, frl_error *error) {
    frl_stage *stage = context;
    const mjModel *model = stage->model;
    mjData *data = stage->data;
    mju_copy(data->qpos, stage->state->qpos, (int)model->nq);
    mju_copy(data->mocap_pos, stage->state->mocap_pos, 3 * (int)model->nmocap);
    mju_copy(data->mocap_quat, stage->state->mocap_quat, 4 * (int)model->nmocap);
    mj_fwdPosition(model, data);

    // The camera trails in height, so that the robot is seen to hop, and not the floor.
    if (stage->followed) {
        const mjtNum *centre = data->subtree_com + 3 * stage->followed;
        double kept = stage->state->time > data->time ? exp(2 * (data->time - stage->state->time)) : 0;
        mju_copy(stage->camera.lookat, centre, 2);
        stage->camera.lookat[2] = kept * stage->camera.lookat[2] + (1 - kept) * centre[2];
        data->time = stage->state->time;
    }
    mjv_updateScene(model, data, &stage->options, NULL, &stage->camera, mjCAT_ALL, &stage->scene);
    if (!stage->opengl.name)
        return frl_cast_rays(model, data, &stage->scene, stage->width, stage->height, stage->pixels, error);
    mjrRect whole = {0, 0, stage->width, stage->height};
    mjr_render(whole, &stage->scene, &stage->context);
    mjr_readPixels(stage->pixels, NULL, whole, &stage->context);
    flip(stage);
    return true;
}

bool frl_stage_draw(frl_stage *stage, const mjData *state, frl_picture *picture, frl_error *error) {
    stage->state = state;
    picture->pixels = stage->pixels;
    picture->width = stage->width;
    picture->height = stage->height;
    return frl_mujoco_guard(draw, stage, error);
}
