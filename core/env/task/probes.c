#include "core/env/task/probes.h"

int frl_probe_width(frl_probe_kind kind) {
    static const int widths[] = {
        [FRL_PROBE_QUAT] = 4,           [FRL_PROBE_GRAVITY] = 3, [FRL_PROBE_VELOCITY] = 6,
        [FRL_PROBE_LOCAL_VELOCITY] = 6, [FRL_PROBE_CONTACT] = 1, [FRL_PROBE_CONTACT_FORCE] = 3};
    return widths[kind];
}

static const mjtNum *orientation(const mjData *data, mjtObj type, int id) {
    return (type == mjOBJ_BODY   ? data->xmat
            : type == mjOBJ_SITE ? data->site_xmat
                                 : data->geom_xmat) +
           9 * id;
}

// Without gravity, down is still -z.
static void measure_gravity(const mjModel *model, const mjtNum *frame, double *out) {
    mjtNum down[3] = {0, 0, -1};
    mjtNum strength = mju_norm3(model->opt.gravity);
    if (strength > 0)
        mju_scl3(down, model->opt.gravity, 1 / strength);
    mju_mulMatTVec3(out, frame, down);
}

// A flex's side of a contact has no geom.
static bool holds_geom(const mjModel *model, mjtObj type, int id, int geom) {
    return geom >= 0 && (type == mjOBJ_GEOM ? geom : model->geom_bodyid[geom]) == id;
}

static bool counts(const mjModel *model, const frl_parts *others, int geom) {
    for (int i = 0; i < others->count; i++)
        if (holds_geom(model, others->type, others->ids[i], geom))
            return true;
    return others->count == 0;
}

// The contact's own force acts on its second geom.
static void add_force(const mjModel *model, const mjData *data, int contact, int side, double *total) {
    mjtNum local[6];
    mjtNum world[3];
    mj_contactForce(model, data, contact, local);
    mju_mulMatTVec3(world, data->contact[contact].frame, local);
    mju_addToScl3(total, world, side ? 1 : -1);
}

static void measure_contacts(const frl_probe *probe, int id, const mjModel *model, const mjData *data,
                             double *out) {
    mju_zero(out, frl_probe_width(probe->kind));
    for (int i = 0; i < data->ncon; i++) {
        const mjContact *contact = &data->contact[i];
        for (int side = 0; side < 2 && contact->efc_address >= 0; side++) {
            if (!holds_geom(model, probe->parts.type, id, contact->geom[side]) ||
                !counts(model, &probe->others, contact->geom[!side]))
                continue;
            if (probe->kind == FRL_PROBE_CONTACT)
                *out = 1;
            else
                add_force(model, data, i, side, out);
        }
    }
}

static void measure(const frl_probe *probe, int id, const mjModel *model, const mjData *data, double *out) {
    mjtObj type = probe->parts.type;
    switch (probe->kind) {
    case FRL_PROBE_QUAT: mju_mat2Quat(out, orientation(data, type, id)); break;
    case FRL_PROBE_GRAVITY: measure_gravity(model, orientation(data, type, id), out); break;
    case FRL_PROBE_VELOCITY:
    case FRL_PROBE_LOCAL_VELOCITY: // to MuJoCo a plain body is its inertial frame
        mj_objectVelocity(model, data, type == mjOBJ_BODY ? mjOBJ_XBODY : type, id, out,
                          probe->kind == FRL_PROBE_LOCAL_VELOCITY);
        break;
    case FRL_PROBE_CONTACT:
    case FRL_PROBE_CONTACT_FORCE: measure_contacts(probe, id, model, data, out); break;
    }
}

void frl_probes_measure(const frl_probe *probe, const mjModel *model, const mjData *data, double *memory) {
    for (; probe; probe = probe->next)
        for (int i = 0; i < probe->parts.count; i++)
            measure(probe, probe->parts.ids[i], model, data,
                    memory + probe->at + i * frl_probe_width(probe->kind));
}
