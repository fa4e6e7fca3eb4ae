#include "tests/unit/task_rig.h"

#include "core/base/file.h"
#include "core/env/load.h"
#include "tests/unit/harness.h"

#include <stdio.h>

const char *task_rig_write(const char *text, const char *from, const char *to) {
    frl_error error;
    frl_buffer model = {0};
    frl_buffer changed = {0};
    FRL_ASSERT_OK(
        frl_file_read(FRL_SOURCE_DIR "/tests/fixtures/task/crab.xml", FRL_MAX_MODEL_BYTES, &model, &error),
        error);
    const char *rest = model.data;
    for (const char *at = NULL; from && (at = strstr(rest, from)); rest = at + strlen(from))
        frl_buffer_printf(&changed, "%.*s%s", (int)(at - rest), rest, to);
    ck_assert(!from || rest != model.data);
    frl_buffer_printf(&changed, "%s", rest);

    const char *paths[] = {frl_test_path("crab.xml"), frl_test_path("task.yaml")};
    const char *texts[] = {changed.data, text};
    for (int i = 0; i < 2; i++) { // frl_file_replace would wait for the disk
        FILE *file = fopen(paths[i], "we");
        ck_assert(file && fputs(texts[i], file) >= 0 && fclose(file) == 0);
    }
    frl_buffer_free(&model);
    frl_buffer_free(&changed);
    return paths[1];
}

bool task_rig_start(task_rig *r, const char *path, const char *kwargs, int first, int slots) {
    *r = (task_rig){0};
    r->type = frl_env_load(frl_builtin_envs(), &(frl_env_spec){.id = path, .kwargs = kwargs}, &r->error);
    r->env = r->type ? frl_env_create(r->type, slots, &r->error) : NULL;
    if (!r->env)
        return false;
    r->size = r->env->spaces.observation_size;
    ck_assert_int_le(r->size, TASK_RIG_NUMBERS);
    for (int slot = 0; slot < slots; slot++) {
        r->rngs[slot] = frl_rng_for(1, FRL_STREAM_ENV, first + slot);
        if (!task_rig_reset(r, slot))
            return false;
    }
    return true;
}

bool task_rig_reset(task_rig *r, int slot) {
    frl_env_metrics_begin_episode(r->env->metrics, slot);
    return r->type->reset(r->env, slot, &r->rngs[slot], r->observations + slot * r->size, &r->error);
}

bool task_rig_step(task_rig *r, const bool *idle) {
    int size = r->env->spaces.action.size;
    for (int slot = 0; slot < r->env->slots; slot++) {
        frl_rng rng = {.key = ~r->rngs[slot].key, .position = r->rngs[slot].position};
        for (int i = 0; i < size; i++)
            r->actions[slot * size + i] = (float)frl_rng_uniform(&rng, -1, 1);
    }
    frl_env_step step = {r->actions, r->rngs, r->observations, r->rewards, r->flags, idle};
    return r->type->step(r->env, &step, &r->error);
}

void task_rig_stop(task_rig *r) {
    frl_env_destroy(r->env);
    frl_env_unload(r->type);
}
