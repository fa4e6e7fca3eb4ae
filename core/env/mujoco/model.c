#include "core/env/mujoco/model.h"

#include "core/base/file.h"
#include "core/base/rng.h"
#include "core/base/system.h"
#include "core/env/mujoco/pairs.h"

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

mjModel *frl_mujoco_load_model(const char *file, bool fixed_pairs, frl_error *error) {
    char path[FRL_MAX_PATH_BYTES];
    if (!locate(file, path, error))
        return NULL;

    // In two steps, because mj_loadXML keeps the last model's source in a global.
    char reason[512] = "";
    mjSpec *spec = mj_parseXML(path, NULL, reason, sizeof reason);
    if (spec && fixed_pairs)
        frl_mujoco_fix_pairs(spec);
    mjModel *model = spec ? mj_compile(spec, NULL) : NULL;
    if (!model)
        frl_error_set(error, FRL_BAD_INPUT, "%s: %s", path, spec ? mjs_getError(spec) : reason);
    if (spec)
        mj_deleteSpec(spec);

    // One kinematic tree is at most one island, so the search for islands is wasted time.
    if (model && model->ntree == 1)
        model->opt.disableflags |= mjDSBL_ISLAND;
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

static bool refuse_unlimited(const mjModel *model, int actuator, frl_error *error) {
    static const char REMEDY[] = "has no control range; give it a ctrlrange in the model";
    const char *name = mj_id2name(model, mjOBJ_ACTUATOR, actuator);
    return name ? frl_fail(error, FRL_BAD_INPUT, "actuator \"%s\" %s", name, REMEDY)
                : frl_fail(error, FRL_BAD_INPUT, "actuator %d %s", actuator, REMEDY);
}

bool frl_mujoco_action_space(const mjModel *model, frl_action_space *space, frl_error *error) {
    if (model->nu < 1 || model->nu > FRL_MAX_ACTION_SIZE)
        return frl_fail(error, FRL_BAD_INPUT, "the model's actuators have %d controls; the range is 1 to %d",
                        (int)model->nu, FRL_MAX_ACTION_SIZE);

    *space = (frl_action_space){.kind = FRL_ACTION_BOX, .size = (int)model->nu};
    for (int actuator = 0; actuator < model->nactuator; actuator++) {
        int first = model->actuator_ctrladr[actuator];
        for (int i = first; i < first + model->actuator_ctrlnum[actuator]; i++) {
            space->low[i] = (float)model->actuator_ctrlrange[2 * i];
            space->high[i] = (float)model->actuator_ctrlrange[2 * i + 1];
            if (space->low[i] >= space->high[i])
                return refuse_unlimited(model, actuator, error);
        }
    }
    return true;
}
