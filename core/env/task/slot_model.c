#include "core/env/task/slot_model.h"

#include "core/base/error.h"

#include <mujoco/mjxmacro.h>
#include <stddef.h>
#include <string.h>

static bool is_asset(const char *array) {
    static const char *const prefixes[] = {"mesh_", "tex_", "hfield_", "skin_",
                                           "bvh_",  "oct_", "name",    "paths"};
    for (size_t i = 0; i < FRL_COUNT(prefixes); i++)
        if (strncmp(array, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

// Without a block, it only measures.
typedef struct {
    char *block;
    size_t used;
} copier;

static void *copy_array(copier *to, const char *name, void *array, size_t bytes) {
    if (bytes == 0 || is_asset(name))
        return array;
    size_t at = to->used;
    to->used += FRL_ROUND_UP(bytes, sizeof(max_align_t));
    return to->block ? memcpy(to->block + at, array, bytes) : array;
}

// mj_setConst writes to arrays all over a model, so all but the assets are copied.
#undef MJ_M
#define MJ_M(size) m->size
#define X(type, name, rows, cols) m->name = copy_array(to, #name, m->name, sizeof(type) * m->rows * (cols));

static void copy_arrays(copier *to, mjModel *m){MJMODEL_POINTERS}

mjModel *frl_slot_model_create(frl_arena *arena, const mjModel *original) {
    mjModel *model = FRL_NEW(arena, mjModel, 1);
    if (!model)
        return NULL;
    *model = *original;
    copier measured = {0};
    copy_arrays(&measured, model);
    copier filled = {.block = FRL_NEW(arena, char, measured.used)};
    copy_arrays(&filled, model);
    return filled.block ? model : NULL;
}

static double ratio(double changed, double original) {
    return original > 0 ? changed / original : 1;
}

// A servo's gain is also in its bias: on the length for <position> and <intvelocity>, and on the speed for
// <velocity>. Gives that term, or 0 for other actuators.
static int feedback_term(const mjModel *m, int actuator) {
    mjtNum gain = m->actuator_gainprm[mjNGAIN * actuator];
    const mjtNum *bias = m->actuator_biasprm + mjNBIAS * actuator;
    if (m->actuator_gaintype[actuator] != mjGAIN_FIXED || m->actuator_biastype[actuator] != mjBIAS_AFFINE ||
        gain <= 0)
        return 0;
    return bias[1] == -gain ? 1 : bias[1] == 0 && bias[2] == -gain ? 2 : 0;
}

void frl_slot_model_update(mjModel *model, const mjModel *original, frl_source_set changed, mjData *scratch) {
    for (int i = 0; (changed & FRL_ONLY(FRL_SOURCE_MASS)) && i < model->nbody; i++)
        mju_scl3(model->body_inertia + 3 * i, original->body_inertia + 3 * i,
                 ratio(model->body_mass[i], original->body_mass[i]));

    for (int i = 0; (changed & FRL_ONLY(FRL_SOURCE_GAIN)) && i < model->nactuator; i++) {
        int term = feedback_term(original, i);
        if (term)
            model->actuator_biasprm[mjNBIAS * i + term] = -model->actuator_gainprm[mjNGAIN * i];
    }

    // A pair's sliding friction is written twice.
    for (int i = 0; (changed & FRL_ONLY(FRL_SOURCE_PAIR_FRICTION)) && i < model->npair; i++)
        model->pair_friction[5 * i + 1] = original->pair_friction[5 * i + 1] *
                                          ratio(model->pair_friction[5 * i], original->pair_friction[5 * i]);

    if (changed & frl_sources_with(FRL_INERTIAL)) {
        mj_resetData(model, scratch);
        mj_setConst(model, scratch);
        mjtNum mean_inertia =
            model->stat.meaninertia; // the solver's scale; the other statistics only place cameras
        model->stat = original->stat;
        model->stat.meaninertia = mean_inertia;
    }
}
