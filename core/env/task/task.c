// Compiling a task file, from the top.
#include "core/env/mujoco/guard.h"
#include "core/env/mujoco/pairs.h"
#include "core/env/task/compiler.h"

#include <limits.h>
#include <stdlib.h>

enum { FORMAT_VERSION = 1, DEFAULT_EPISODE_STEPS = 1000 };

static const char *const KEYS[] = {"version",
                                   "model",
                                   "frame_skip",
                                   "max_episode_steps",
                                   "keyframe",
                                   "constants",
                                   "define",
                                   "action",
                                   "commands",
                                   "state",
                                   "randomize",
                                   "reset",
                                   "events",
                                   "observations",
                                   "critic_observations",
                                   "rewards",
                                   "terminations",
                                   "info",
                                   "success",
                                   "forward_after_step",
                                   "fixed_pairs",
                                   NULL};

static bool read_documents(frl_task_compiler *c, frl_arena *arena) {
    const frl_task_file *file = c->file;
    c->root = frl_yaml_load(arena, file->name, file->text, file->size, c->error);
    if (!c->root || !file->kwargs || !file->kwargs[0])
        return c->root != NULL;
    c->kwargs = frl_yaml_load_value(arena, "env_kwargs", file->kwargs, c->error);
    return c->kwargs != NULL;
}

// The version comes first, as another one may have other keys.
static bool check_outline(frl_task_compiler *c) {
    c->place = (frl_task_place){.node = c->root};
    frl_yaml_item version = frl_task_entry(c->root, "version");
    double number = 0;
    if (version.key && !(frl_yaml_number(version.value, &number) && number == FORMAT_VERSION)) {
        frl_blame(c, version);
        return frl_reject(c, "this fastrl reads task files of version %d, not %s", FORMAT_VERSION,
                          frl_yaml_describe(version.value).text);
    }
    if (!frl_check_mapping(c, c->root, KEYS))
        return false;
    if (!version.key)
        return frl_reject(c, "a task file gives its format's version; add `version: %d`", FORMAT_VERSION);
    const frl_yaml *model = frl_yaml_find(c->root, "model");
    return (model && model->text[0]) ||
           frl_reject(c, "a task file names its MJCF file; add `model: FILE.xml`");
}

static bool read_flag(frl_task_compiler *c, const char *key, bool *flag) {
    frl_yaml_item entry = frl_task_entry(c->root, key);
    if (!entry.key || frl_yaml_bool(entry.value, flag))
        return true;
    frl_blame(c, entry);
    return frl_reject(c, "expected true or false, not %s", frl_yaml_describe(entry.value).text);
}

static bool fix_pairs(void *context, mjSpec *spec, frl_error *error) {
    (void)error;
    frl_task_compiler *c = context;
    frl_blame(c, frl_task_entry(c->root, "fixed_pairs"));
    return frl_mujoco_fix_pairs(spec) ||
           frl_reject(
               c,
               "a list of pairs needs at most %d geoms, names and equal solver parameters for those that "
               "can touch, and no pairs, exclusions or mocap bodies in the model; remove this key",
               FRL_MAX_PAIRED_GEOMS);
}

static bool load_model(void *context, frl_error *error) {
    frl_task_compiler *c = context;
    frl_yaml_item entry = frl_task_entry(c->root, "model");
    frl_spec_edit edit = {c->task->fixed_pairs ? fix_pairs : NULL, c};
    mjModel *model = c->file->load_model(c->file->context, entry.value->text, edit, error);
    c->model = c->task->model = model;
    if (!model)
        return false;

    // One kinematic tree is at most one island, so the search for islands is wasted time.
    if (model->ntree == 1)
        model->opt.disableflags |= mjDSBL_ISLAND;
    frl_blame(c, entry);
    if (!(model->opt.timestep > 0))
        return frl_reject(c, "the model's timestep must be more than 0");
    return !(model->opt.enableflags & mjENBL_SLEEP) ||
           frl_reject(c,
                      "MuJoCo cannot save which bodies are asleep; remove sleep=\"enable\" from the model");
}

static bool read_keyframe(frl_task_compiler *c) {
    const mjModel *m = c->model;
    frl_yaml_item entry = frl_task_entry(c->root, "keyframe");
    int key = entry.key && entry.value->text[0] ? mj_name2id(m, mjOBJ_KEY, entry.value->text) : -1;
    if (entry.key && key < 0) {
        frl_candidates candidates = {.nearest.typed = entry.value->text};
        for (int i = 0; i < m->nkey; i++)
            if (mj_id2name(m, mjOBJ_KEY, i))
                frl_offer_candidate(&candidates, mj_id2name(m, mjOBJ_KEY, i));
        c->place = (frl_task_place){.node = entry.key};
        return frl_refuse_unknown(c, "keyframe", &candidates);
    }
    c->task->keyframe = key;
    c->default_pose = frl_expr_constant(c, key < 0 ? m->qpos0 : m->key_qpos + key * m->nq, (int)m->nq);
    return !c->failed;
}

static bool read_whole(frl_task_compiler *c, const char *key, int fallback, int low, int high, int *value) {
    frl_yaml_item entry = frl_task_entry(c->root, key);
    if (entry.key)
        return frl_whole_constant(c, frl_expr_parse(c, entry), "this", low, high, value);
    *value = fallback;
    return true;
}

static bool compile(frl_task_compiler *c) {
    frl_compiled_task *task = c->task;
    task->memory_size = FRL_MEMORY_HEADER;
    bool outlined = check_outline(c) && read_flag(c, "fixed_pairs", &task->fixed_pairs) &&
                    read_flag(c, "forward_after_step", &task->forward_after_step) &&
                    frl_mujoco_guard(load_model, c, c->error) && read_keyframe(c);
    bool declared =
        outlined && frl_declare_names(c) &&
        read_whole(c, "frame_skip", 1, 1, FRL_MAX_FRAME_SKIP, &task->frame_skip) &&
        read_whole(c, "max_episode_steps", DEFAULT_EPISODE_STEPS, 0, INT_MAX, &task->max_episode_steps) &&
        frl_declare_action(c) && frl_compile_names(c);
    return declared && frl_compile_control(c) && frl_compile_resets(c) && frl_compile_advance(c) &&
           frl_compile_terms(c) && frl_compile_variables(c);
}

frl_compiled_task *frl_task_compile(const frl_task_file *file, frl_error *error) {
    frl_arena documents = {0};
    frl_task_compiler c = {.task = calloc(1, sizeof(frl_compiled_task)), .file = file, .error = error};
    bool compiled = c.task ? read_documents(&c, &documents) && compile(&c) : frl_refuse_no_memory(&c) != NULL;
    frl_buffer_free(&c.variables);
    frl_arena_free(&documents);
    if (compiled)
        return c.task;
    frl_task_free(c.task);
    return NULL;
}

void frl_task_free(frl_compiled_task *task) {
    if (!task)
        return;
    mj_deleteModel(task->model);
    frl_arena_free(&task->arena);
    free(task);
}
