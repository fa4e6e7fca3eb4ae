#include "core/env/mujoco/model.h"

#include "core/base/file.h"
#include "core/base/rng.h"
#include "core/base/system.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool locate(const char *file, char path[FRL_MAX_PATH_BYTES], frl_error *error) {
    const char *chosen = getenv("FASTRL_MODELS_DIR");
    char installed[FRL_MAX_PATH_BYTES];
    const char *folder = file[0] == '/' ? "" : chosen && chosen[0] ? chosen : installed;
    if ((folder == installed && !frl_system_beside_program("../share/fastrl/models", installed, error)) ||
        !frl_path_join(path, FRL_MAX_PATH_BYTES, folder, file, error))
        return false;
    if (access(path, R_OK) == 0)
        return true;
    return frl_fail(
        error, FRL_NOT_FOUND,
        "cannot read the model %s: %s; install fastrl again, or set FASTRL_MODELS_DIR to the folder of "
        "Gymnasium's MuJoCo models",
        path, frl_errno_text(errno));
}

mjModel *frl_mujoco_load_model(const char *file, frl_spec_edit edit, frl_error *error) {
    char path[FRL_MAX_PATH_BYTES];
    if (!locate(file, path, error))
        return NULL;

    // In two steps, because mj_loadXML keeps the last model's source in a global.
    char reason[512] = "";
    mjSpec *spec = mj_parseXML(path, NULL, reason, sizeof reason);
    if (!spec) {
        frl_error_set(error, FRL_BAD_INPUT, "%s: %s", path, reason);
        return NULL;
    }
    mjModel *model = NULL;
    if ((!edit.apply || edit.apply(edit.context, spec, error)) && !(model = mj_compile(spec, NULL)))
        frl_error_set(error, FRL_BAD_INPUT, "%s: %s", path, mjs_getError(spec));
    mj_deleteSpec(spec);
    return model;
}

bool frl_mujoco_hash_model(const char *file, uint64_t *hash, frl_error *error) {
    static const char BYTE_ORDER_MARK[3] = {'\xEF', '\xBB', '\xBF'};
    char path[FRL_MAX_PATH_BYTES];
    frl_buffer text = {0};
    bool read = locate(file, path, error) && frl_file_read(path, FRL_MAX_MODEL_BYTES, &text, error);
    bool marked =
        text.size >= sizeof BYTE_ORDER_MARK && !memcmp(text.data, BYTE_ORDER_MARK, sizeof BYTE_ORDER_MARK);
    bool begins_word = true;
    *hash = 0;
    for (size_t i = marked ? sizeof BYTE_ORDER_MARK : 0; i < text.size; i++) {
        unsigned char byte = text.data[i];
        if (!isspace(byte))
            *hash = frl_derive(*hash, 2 * byte + begins_word);
        begins_word = isspace(byte);
    }
    frl_buffer_free(&text);
    return read;
}

int frl_mujoco_driven_joint(const mjModel *model, int actuator) {
    int transmission = model->actuator_trntype[actuator];
    if (transmission != mjTRN_JOINT && transmission != mjTRN_JOINTINPARENT)
        return -1;
    int joint = model->actuator_trnid[2 * actuator];
    return model->jnt_type[joint] == mjJNT_HINGE || model->jnt_type[joint] == mjJNT_SLIDE ? joint : -1;
}

bool frl_mujoco_is_position_servo(const mjModel *model, int actuator) {
    mjtNum gain = model->actuator_gainprm[mjNGAIN * actuator];
    return model->actuator_gaintype[actuator] == mjGAIN_FIXED &&
           model->actuator_biastype[actuator] == mjBIAS_AFFINE &&
           model->actuator_dyntype[actuator] != mjDYN_INTEGRATOR && gain > 0 &&
           model->actuator_biasprm[mjNBIAS * actuator + 1] == -gain;
}
