// What can be read of a model's parts, and where it is.
#include "core/env/task/compiler.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

// Which rows of an array are a part's.
typedef enum { BY_ID, BY_QPOS, BY_DOF, BY_MOCAP, BY_CONTROL, BY_OUTPUT, BY_SERVO, BY_READING } addressing;

typedef enum { FROM_SOURCE, FROM_PROBE, FROM_DEFAULT_POSE, FROM_RANGE } supply;

typedef struct {
    uint32_t types;
    const char *name;
    addressing addressing;
    supply supply;
    int array;                 // an frl_source or an frl_probe_kind
    int stride, offset, width; // of the array's rows, and of the field in one
    bool negated;
} field;

#define OF(type) (1U << mjOBJ_##type)
#define FRAMES (OF(BODY) | OF(SITE) | OF(GEOM))
#define JOINTED (OF(JOINT) | OF(ACTUATOR)) // an actuator gives its joint's
#define SOURCE(name, stride, offset, width) FROM_SOURCE, FRL_SOURCE_##name, stride, offset, width, false
#define PROBE(name, stride, offset, width) BY_ID, FROM_PROBE, FRL_PROBE_##name, stride, offset, width, false

static const field FIELDS[] = {
    {JOINTED, "pos", BY_QPOS, SOURCE(QPOS, 1, 0, 1)},
    {JOINTED, "vel", BY_DOF, SOURCE(QVEL, 1, 0, 1)},
    {JOINTED, "default_pos", BY_QPOS, FROM_DEFAULT_POSE, 0, 1, 0, 1, false},
    {OF(JOINT), "acc", BY_DOF, SOURCE(QACC, 1, 0, 1)},
    {OF(JOINT), "low", BY_ID, FROM_RANGE, 0, 2, 0, 1, false},
    {OF(JOINT), "high", BY_ID, FROM_RANGE, 0, 2, 1, 1, false},
    {OF(JOINT), "torque", BY_DOF, SOURCE(QFRC_ACTUATOR, 1, 0, 1)},
    {OF(JOINT), "applied_force", BY_DOF, SOURCE(QFRC_APPLIED, 1, 0, 1)},
    {OF(JOINT), "damping", BY_DOF, SOURCE(DAMPING, 1, 0, 1)},
    {OF(JOINT), "armature", BY_DOF, SOURCE(ARMATURE, 1, 0, 1)},
    {OF(JOINT), "frictionloss", BY_DOF, SOURCE(FRICTIONLOSS, 1, 0, 1)},
    {OF(JOINT), "stiffness", BY_ID, SOURCE(STIFFNESS, 1, 0, 1)},

    {OF(BODY), "pos", BY_ID, SOURCE(XPOS, 3, 0, 3)},
    {OF(SITE), "pos", BY_ID, SOURCE(SITE_XPOS, 3, 0, 3)},
    {OF(GEOM), "pos", BY_ID, SOURCE(GEOM_XPOS, 3, 0, 3)},
    {OF(BODY), "quat", BY_ID, SOURCE(XQUAT, 4, 0, 4)},
    {OF(SITE) | OF(GEOM), "quat", PROBE(QUAT, 4, 0, 4)},
    {FRAMES, "lin_vel", PROBE(VELOCITY, 6, 3, 3)},
    {FRAMES, "ang_vel", PROBE(VELOCITY, 6, 0, 3)},
    {FRAMES, "local_lin_vel", PROBE(LOCAL_VELOCITY, 6, 3, 3)},
    {FRAMES, "local_ang_vel", PROBE(LOCAL_VELOCITY, 6, 0, 3)},
    {FRAMES, "projected_gravity", PROBE(GRAVITY, 3, 0, 3)},
    {OF(BODY) | OF(GEOM), "contact", PROBE(CONTACT, 1, 0, 1)},
    {OF(BODY) | OF(GEOM), "contact_force", PROBE(CONTACT_FORCE, 3, 0, 3)},

    {OF(BODY), "com", BY_ID, SOURCE(XIPOS, 3, 0, 3)},
    {OF(BODY), "subtree_com", BY_ID, SOURCE(SUBTREE_COM, 3, 0, 3)},
    {OF(BODY), "mass", BY_ID, SOURCE(MASS, 1, 0, 1)},
    {OF(BODY), "applied_force", BY_ID, SOURCE(XFRC_APPLIED, 6, 0, 3)},
    {OF(BODY), "applied_torque", BY_ID, SOURCE(XFRC_APPLIED, 6, 3, 3)},
    {OF(BODY), "mocap_pos", BY_MOCAP, SOURCE(MOCAP_POS, 3, 0, 3)},
    {OF(BODY), "mocap_quat", BY_MOCAP, SOURCE(MOCAP_QUAT, 4, 0, 4)},
    {OF(GEOM), "friction", BY_ID, SOURCE(GEOM_FRICTION, 3, 0, 1)},
    {OF(PAIR), "friction", BY_ID, SOURCE(PAIR_FRICTION, 5, 0, 1)},

    {OF(ACTUATOR), "ctrl", BY_CONTROL, SOURCE(CTRL, 1, 0, 1)},
    {OF(ACTUATOR), "force", BY_OUTPUT, SOURCE(ACTUATOR_FORCE, 1, 0, 1)},
    {OF(ACTUATOR), "gear", BY_OUTPUT, SOURCE(GEAR, 6, 0, 1)},
    {OF(ACTUATOR), "gain", BY_ID, SOURCE(GAIN, mjNGAIN, 0, 1)},
    {OF(ACTUATOR), "kp", BY_SERVO, SOURCE(GAIN, mjNGAIN, 0, 1)},
    {OF(ACTUATOR), "kv", BY_SERVO, FROM_SOURCE, FRL_SOURCE_BIAS, mjNBIAS, 2, 1, true},

    {OF(TENDON), "length", BY_ID, SOURCE(TENDON_LENGTH, 1, 0, 1)},
    {OF(TENDON), "vel", BY_ID, SOURCE(TENDON_VELOCITY, 1, 0, 1)},
};

// A count of 0 if the part has no such field.
typedef struct {
    int first, count;
} span;

static span joint_rows(const mjModel *m, addressing by, int joint) {
    static const int positions[] = {[mjJNT_FREE] = 7, [mjJNT_BALL] = 4, [mjJNT_SLIDE] = 1, [mjJNT_HINGE] = 1};
    static const int speeds[] = {[mjJNT_FREE] = 6, [mjJNT_BALL] = 3, [mjJNT_SLIDE] = 1, [mjJNT_HINGE] = 1};
    if (joint < 0)
        return (span){0};
    return by == BY_QPOS ? (span){m->jnt_qposadr[joint], positions[m->jnt_type[joint]]}
                         : (span){m->jnt_dofadr[joint], speeds[m->jnt_type[joint]]};
}

static span rows_of(const mjModel *m, addressing by, mjtObj type, int id) {
    switch (by) {
    case BY_QPOS:
    case BY_DOF: return joint_rows(m, by, type == mjOBJ_JOINT ? id : frl_mujoco_driven_joint(m, id));
    case BY_MOCAP: return (span){m->body_mocapid[id], m->body_mocapid[id] >= 0};
    case BY_CONTROL: return (span){m->actuator_ctrladr[id], m->actuator_ctrlnum[id]};
    case BY_OUTPUT: return (span){m->actuator_outadr[id], m->actuator_outnum[id]};
    case BY_SERVO: return (span){id, frl_mujoco_is_position_servo(m, id)};
    case BY_READING: return (span){m->sensor_adr[id], m->sensor_dim[id]};
    default: return (span){id, 1};
    }
}

static const char *why_not(addressing by) {
    switch (by) {
    case BY_MOCAP: return "it is not a mocap body";
    case BY_SERVO: return "it is not a <position> actuator; use its gain";
    case BY_QPOS:
    case BY_DOF: return "it does not drive a hinge or a slide joint";
    default: return "the model gives it none";
    }
}

static bool same_parts(frl_parts a, frl_parts b) {
    return a.type == b.type && a.count == b.count &&
           (!a.count || !memcmp(a.ids, b.ids, a.count * sizeof(int)));
}

// Where in the memory it is measured; -1 on failure.
static int add_probe(frl_task_compiler *c, frl_probe_kind kind, frl_parts parts, frl_parts others) {
    for (const frl_probe *probe = c->task->probes; probe; probe = probe->next)
        if (probe->kind == kind && same_parts(probe->parts, parts) && same_parts(probe->others, others))
            return probe->at;
    frl_probe *probe = FRL_ALLOCATE(c, frl_probe, 1);
    const frl_expr *cell = frl_expr_new_cell(c, FRL_SOURCE_PROBE, parts.count, frl_probe_width(kind));
    if (!probe || !cell)
        return -1;
    *probe = (frl_probe){kind, parts, others, cell->indices[0], c->task->probes};
    c->task->probes = probe;
    return probe->at;
}

static frl_expr *joint_ranges(frl_task_compiler *c) {
    const mjModel *m = c->model;
    double *ranges = FRL_ALLOCATE(c, double, 2 * m->njnt);
    for (int i = 0; ranges && i < 2 * m->njnt; i++)
        ranges[i] = m->jnt_limited[i / 2] ? m->jnt_range[i] : i % 2 ? INFINITY : -INFINITY;
    return frl_expr_constant(c, ranges, 2 * (int)m->njnt);
}

static frl_expr *read_field(frl_task_compiler *c, const field *f, frl_parts parts, frl_parts others) {
    int rows = 0;
    for (int i = 0; i < parts.count; i++) {
        int count = rows_of(c->model, f->addressing, parts.type, parts.ids[i]).count;
        if (count == 0)
            return frl_refuse(c, "%s has no %s: %s",
                              frl_describe_part(c->model, parts.type, parts.ids[i]).text, f->name,
                              why_not(f->addressing));
        rows += count;
    }
    bool probed = f->supply == FROM_PROBE;
    int base = probed ? add_probe(c, f->array, parts, others) : 0;
    int *indices = FRL_ALLOCATE(c, int, (int64_t)rows * f->width);
    if (base < 0 || !indices)
        return NULL;
    for (int i = 0, at = 0; i < parts.count; i++) {
        span own = probed ? (span){i, 1} : rows_of(c->model, f->addressing, parts.type, parts.ids[i]);
        for (int k = 0; k < own.count * f->width; k++)
            indices[at++] = base + (own.first + k / f->width) * f->stride + f->offset + k % f->width;
    }

    if (f->supply == FROM_DEFAULT_POSE || f->supply == FROM_RANGE)
        return frl_expr_gather(c, f->supply == FROM_RANGE ? joint_ranges(c) : c->default_pose, indices, rows,
                               f->width);
    frl_expr *load = frl_expr_load(c, probed ? FRL_SOURCE_PROBE : (frl_source)f->array, 0, rows, f->width);
    if (load) {
        load->indices = indices;
        load->negated = f->negated;
    }
    return load;
}

frl_expr *frl_expr_field(frl_task_compiler *c, const frl_expr *parts, const char *name) {
    if (!parts)
        return NULL;
    frl_candidates candidates = {.nearest.typed = name};
    for (size_t i = 0; i < FRL_COUNT(FIELDS); i++) {
        if (!(FIELDS[i].types & 1U << parts->parts.type))
            continue;
        if (strcmp(FIELDS[i].name, name) == 0)
            return read_field(c, &FIELDS[i], parts->parts, (frl_parts){0});
        frl_offer_candidate(&candidates, FIELDS[i].name);
    }
    char what[32];
    snprintf(what, sizeof what, "%s field", mju_type2Str(parts->parts.type));
    return frl_refuse_unknown(c, what, &candidates);
}

// Sensors of one size give a row each.
frl_expr *frl_sensor_readings(frl_task_compiler *c, const frl_expr *sensors) {
    static const field reading = {OF(SENSOR), "reading", BY_READING, SOURCE(SENSORS, 1, 0, 1)};
    frl_expr *load = sensors ? read_field(c, &reading, sensors->parts, (frl_parts){0}) : NULL;
    if (!load)
        return NULL;
    int width = c->model->sensor_dim[sensors->parts.ids[0]];
    for (int i = 0; i < sensors->parts.count; i++)
        if (width == 1 || c->model->sensor_dim[sensors->parts.ids[i]] != width)
            return load;
    load->rows = sensors->parts.count;
    load->cols = width;
    return load;
}

static bool can_touch(const frl_expr *expr) {
    return expr->kind == FRL_EXPR_PARTS && (expr->parts.type == mjOBJ_BODY || expr->parts.type == mjOBJ_GEOM);
}

frl_expr *frl_expr_touching(frl_task_compiler *c, const frl_expr *parts, const frl_expr *others) {
    static const field contact = {OF(BODY) | OF(GEOM), "contact", PROBE(CONTACT, 1, 0, 1)};
    if (!can_touch(parts) || !can_touch(others))
        return frl_refuse(
            c, "touching() takes bodies or geoms, as in touching(body(\"foot\"), geom(\"floor\"))");
    return read_field(c, &contact, parts->parts, others->parts);
}
