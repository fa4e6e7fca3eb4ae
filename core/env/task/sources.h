// The arrays of numbers that expressions read and assignments write: a slot's own, its mjData's and its
// mjModel's.
#pragma once

#include <mujoco/mujoco.h>
#include <stdint.h>

typedef enum {
    FRL_KEPT = 1,         // part of the slot's memory
    FRL_SETTABLE = 2,     // by `reset` and events
    FRL_PARAMETER = 4,    // of the model, which `randomize` sets
    FRL_DERIVED = 8,      // computed from the state, which it lags, so a restore cannot compute it again
    FRL_LATE = 16,        // has no value until a reset's assignments are made
    FRL_NONNEGATIVE = 32, // a negative one has no physical meaning
    FRL_INERTIAL = 64,    // mj_setConst computes other parts of the model from it
    FRL_PLACING = 128,    // a change moves bodies
} frl_source_trait;

// The name, the array, its length and its traits, from the model `m`, the data `d` and the slot's `memory`.
#define FRL_SOURCES(X)                                                                  \
    X(MEMORY, memory, 0, FRL_KEPT)                                                      \
    X(VARIABLE, memory, 0, FRL_KEPT | FRL_SETTABLE)                                     \
    X(LATE_VARIABLE, memory, 0, FRL_KEPT | FRL_SETTABLE | FRL_LATE)                     \
    X(PREVIOUS, memory, 0, FRL_KEPT | FRL_LATE)                                         \
    X(PROBE, memory, 0, FRL_KEPT | FRL_DERIVED)                                         \
    X(QPOS, d->qpos, m->nq, FRL_SETTABLE | FRL_PLACING)                                 \
    X(QVEL, d->qvel, m->nv, FRL_SETTABLE)                                               \
    X(ACT, d->act, m->na, FRL_SETTABLE)                                                 \
    X(CTRL, d->ctrl, m->nu, 0)                                                          \
    X(QFRC_APPLIED, d->qfrc_applied, m->nv, FRL_SETTABLE)                               \
    X(XFRC_APPLIED, d->xfrc_applied, 6 * m->nbody, FRL_SETTABLE)                        \
    X(MOCAP_POS, d->mocap_pos, 3 * m->nmocap, FRL_SETTABLE | FRL_PLACING)               \
    X(MOCAP_QUAT, d->mocap_quat, 4 * m->nmocap, FRL_SETTABLE | FRL_PLACING)             \
    X(XPOS, d->xpos, 3 * m->nbody, FRL_DERIVED)                                         \
    X(XIPOS, d->xipos, 3 * m->nbody, FRL_DERIVED)                                       \
    X(XQUAT, d->xquat, 4 * m->nbody, FRL_DERIVED)                                       \
    X(SUBTREE_COM, d->subtree_com, 3 * m->nbody, FRL_DERIVED)                           \
    X(SITE_XPOS, d->site_xpos, 3 * m->nsite, FRL_DERIVED)                               \
    X(GEOM_XPOS, d->geom_xpos, 3 * m->ngeom, FRL_DERIVED)                               \
    X(CINERT, d->cinert, 10 * m->nbody, FRL_DERIVED)                                    \
    X(CVEL, d->cvel, 6 * m->nbody, FRL_DERIVED)                                         \
    X(CFRC_EXT, d->cfrc_ext, 6 * m->nbody, FRL_DERIVED)                                 \
    X(QACC, d->qacc, m->nv, FRL_DERIVED)                                                \
    X(QFRC_ACTUATOR, d->qfrc_actuator, m->nv, FRL_DERIVED)                              \
    X(QFRC_CONSTRAINT, d->qfrc_constraint, m->nv, FRL_DERIVED)                          \
    X(ACTUATOR_FORCE, d->actuator_force, m->nout, FRL_DERIVED)                          \
    X(TENDON_LENGTH, d->ten_length, m->ntendon, FRL_DERIVED)                            \
    X(TENDON_VELOCITY, d->ten_velocity, m->ntendon, FRL_DERIVED)                        \
    X(SENSORS, d->sensordata, m->nsensordata, FRL_DERIVED)                              \
    X(GRAVITY, m->opt.gravity, 3, FRL_PARAMETER)                                        \
    X(MASS, m->body_mass, m->nbody, FRL_PARAMETER | FRL_NONNEGATIVE | FRL_INERTIAL)     \
    X(ARMATURE, m->dof_armature, m->nv, FRL_PARAMETER | FRL_NONNEGATIVE | FRL_INERTIAL) \
    X(DAMPING, m->dof_damping, m->nv, FRL_PARAMETER | FRL_NONNEGATIVE)                  \
    X(FRICTIONLOSS, m->dof_frictionloss, m->nv, FRL_PARAMETER | FRL_NONNEGATIVE)        \
    X(STIFFNESS, m->jnt_stiffness, m->njnt, FRL_PARAMETER | FRL_NONNEGATIVE)            \
    X(GEOM_FRICTION, m->geom_friction, 3 * m->ngeom, FRL_PARAMETER | FRL_NONNEGATIVE)   \
    X(PAIR_FRICTION, m->pair_friction, 5 * m->npair, FRL_PARAMETER | FRL_NONNEGATIVE)   \
    X(GEAR, m->actuator_gear, 6 * m->nout, FRL_PARAMETER | FRL_INERTIAL)                \
    X(GAIN, m->actuator_gainprm, (mjNGAIN)*m->nactuator, FRL_PARAMETER)                 \
    X(BIAS, m->actuator_biasprm, (mjNBIAS)*m->nactuator, FRL_PARAMETER | FRL_NONNEGATIVE)

#define FRL_SOURCE_ENUMERATOR(name, array, length, traits) FRL_SOURCE_##name,
typedef enum { FRL_SOURCES(FRL_SOURCE_ENUMERATOR) FRL_SOURCE_COUNT } frl_source;

typedef uint64_t frl_source_set;
#define FRL_ONLY(source) ((frl_source_set)1 << (source))

// Those that have any of these traits.
frl_source_set frl_sources_with(int traits);

// 0 for the parts of the slot's memory.
int frl_source_length(const mjModel *m, frl_source source);

void frl_sources_locate(mjModel *m, const mjData *d, double *memory, double *arrays[FRL_SOURCE_COUNT]);
