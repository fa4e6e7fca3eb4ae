#include "client/cli/render/rays.h"

#include "core/base/arena.h"

#include <math.h>

enum { TEXTURE_SAMPLES = 1021 }; // a prime, so as not to fall in step with a pattern

static const mjtNum SUN[3] = {0.28, -0.36, 0.89};
static const float SKY[3] = {0.62F, 0.73F, 0.85F};

typedef struct {
    int geom;
    float colour[3];
} shape;

typedef struct {
    const mjModel *model;
    const mjData *data;
    shape *shapes;
    int count;
    mjtNum eye[3], forward[3], right[3], up[3]; // the last two are one pixel long, at a distance of 1
    mjtNum square;                              // the side of the floor's
} view;

static mjtNum dot(const mjtNum a[3], const mjtNum b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static void blend_in_texture(const mjModel *model, int material, float colour[3]) {
    int texture = material < 0 ? -1 : model->mat_texid[material * mjNTEXROLE + mjTEXROLE_RGB];
    if (texture < 0 || model->tex_nchannel[texture] < 3)
        return;
    int64_t texels = (int64_t)model->tex_width[texture] * model->tex_height[texture];
    for (int channel = 0; channel < 3; channel++) {
        float sum = 0;
        for (int64_t i = 0; i < TEXTURE_SAMPLES; i++) {
            int64_t texel = i * texels / TEXTURE_SAMPLES;
            sum +=
                (float)
                    model->tex_data[model->tex_adr[texture] + texel * model->tex_nchannel[texture] + channel];
        }
        colour[channel] *= sum / (255.0F * TEXTURE_SAMPLES);
    }
}

static void list_shapes(view *v, const mjvScene *scene) {
    for (int i = 0; i < scene->ngeom; i++) {
        const mjvGeom *shown = &scene->geoms[i];
        if (shown->objtype != mjOBJ_GEOM || shown->rgba[3] < 0.25F || shown->type == mjGEOM_SDF)
            continue;
        shape *added = &v->shapes[v->count++];
        *added = (shape){shown->objid, {shown->rgba[0], shown->rgba[1], shown->rgba[2]}};
        blend_in_texture(v->model, shown->matid, added->colour);
    }
}

static void aim(view *v, const mjvScene *scene, int height) {
    mjvGLCamera camera = mjv_averageCamera(scene->camera, scene->camera + 1);
    mju_f2n(v->eye, camera.pos, 3);
    mju_f2n(v->forward, camera.forward, 3);
    mju_f2n(v->up, camera.up, 3);
    mju_scl3(v->up, v->up,
             (camera.frustum_top - camera.frustum_bottom) / camera.frustum_near / (float)height);
    mju_cross(v->right, v->forward, v->up);
    v->square = exp2(round(log2(v->model->stat.extent / 3)));
}

// Whether a ray of unit length passes through the sphere around a geom, if it has one.
static bool may_hit(const view *v, int geom, const mjtNum from[3], const mjtNum along[3]) {
    const mjtNum *centre = v->data->geom_xpos + 3 * geom;
    mjtNum radius = v->model->geom_rbound[geom];
    mjtNum offset[3] = {centre[0] - from[0], centre[1] - from[1], centre[2] - from[2]};
    mjtNum ahead = dot(offset, along);
    return radius == 0 || (ahead > -radius && dot(offset, offset) - ahead * ahead < radius * radius);
}

// The distance, or -1 for a miss.
static mjtNum hit(const view *v, int geom, const mjtNum from[3], const mjtNum along[3], mjtNum normal[3]) {
    const mjModel *model = v->model;
    if (!may_hit(v, geom, from, along))
        return -1;
    if (model->geom_type[geom] == mjGEOM_MESH)
        return mj_rayMesh(model, v->data, geom, from, along, normal);
    if (model->geom_type[geom] == mjGEOM_HFIELD)
        return mj_rayHfield(model, v->data, geom, from, along, normal);
    return mju_rayGeom(v->data->geom_xpos + 3 * geom, v->data->geom_xmat + 9 * geom,
                       model->geom_size + 3 * geom, from, along, model->geom_type[geom], normal);
}

static bool is_shaded(const view *v, const mjtNum point[3]) {
    for (int i = 0; i < v->count; i++) {
        int geom = v->shapes[i].geom;
        if (v->model->geom_bodyid[geom] > 0 && hit(v, geom, point, SUN, NULL) >= 0)
            return true;
    }
    return false;
}

static void trace(const view *v, const mjtNum along[3], uint8_t pixel[3]) {
    const shape *nearest = NULL;
    mjtNum distance = INFINITY;
    mjtNum normal[3] = {0};
    for (int i = 0; i < v->count; i++) {
        mjtNum found[3];
        mjtNum to = hit(v, v->shapes[i].geom, v->eye, along, found);
        if (to >= 0 && to < distance) {
            nearest = &v->shapes[i];
            distance = to;
            mju_copy3(normal, found);
        }
    }
    double light = 0.35 + 0.45 * fmax(0, dot(normal, SUN)) - 0.3 * dot(normal, along);
    double haze = 1;
    if (nearest) {
        int type = v->model->geom_type[nearest->geom];
        bool ground = type == mjGEOM_PLANE || type == mjGEOM_HFIELD;
        haze = ground ? 1 - 1 / (1 + distance * distance / (1600 * v->square * v->square)) : 0;
        mjtNum point[3];
        mju_addScl3(point, v->eye, along, distance);
        if (ground && fmod(floor(point[0] / v->square) + floor(point[1] / v->square), 2) != 0)
            light *= 1.3;
        if (ground && is_shaded(v, point))
            light *= 0.6;
    }
    for (int i = 0; i < 3; i++) {
        double surface = nearest ? fmin(1, light * nearest->colour[i]) : 0;
        pixel[i] = (uint8_t)(255 * fmax(0, surface + haze * (SKY[i] - surface)));
    }
}

bool frl_cast_rays(const mjModel *model, const mjData *data, const mjvScene *scene, int width, int height,
                   uint8_t *pixels, frl_error *error) {
    frl_arena arena = {0};
    view v = {model, data, .shapes = FRL_NEW(&arena, shape, scene->ngeom + 1)};
    if (!v.shapes)
        return frl_fail(error, FRL_NO_MEMORY, "out of memory while drawing");
    list_shapes(&v, scene);
    aim(&v, scene, height);
    for (int row = 0; row < height; row++) {
        for (int column = 0; column < width; column++, pixels += 3) {
            mjtNum along[3];
            for (int i = 0; i < 3; i++)
                along[i] = v.forward[i] + (column - (width - 1) / 2.0) * v.right[i] -
                           (row - (height - 1) / 2.0) * v.up[i];
            mju_normalize3(along);
            trace(&v, along, pixels);
        }
    }
    frl_arena_free(&arena);
    return true;
}
