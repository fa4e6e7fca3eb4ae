#include "server/saver.h"

static const char *const file_names[FRL_SAVE_KINDS] = {
    [FRL_SAVE_LAST] = FRL_RUN_POLICY_FILE,
    [FRL_SAVE_BEST] = FRL_RUN_BEST_FILE,
};

static void start_next(frl_saver *saver);

static void write_file(uv_work_t *work) {
    frl_saver *saver = work->data;
    if (frl_run_dir_save(saver->run_dir, file_names[saver->kind], saver->bytes.data, saver->bytes.size,
                         &saver->error))
        saver->error.code = FRL_OK;
}

static void on_written(uv_work_t *work, int status) {
    (void)status; // only for cancelled work
    frl_saver *saver = work->data;
    frl_error error = saver->error;
    frl_buffer_free(&saver->bytes);
    saver->busy = false;
    start_next(saver);
    saver->saved(saver->context, error.code == FRL_OK ? NULL : &error);
}

static void start_next(frl_saver *saver) {
    for (int kind = 0; kind < FRL_SAVE_KINDS && !saver->busy; kind++) {
        if (!saver->waiting[kind].data)
            continue;
        saver->busy = true;
        saver->kind = (frl_save_kind)kind;
        saver->bytes = saver->waiting[kind];
        saver->waiting[kind] = (frl_buffer){0};
        saver->work.data = saver;
        uv_queue_work(saver->loop, &saver->work, write_file, on_written);
    }
}

bool frl_saver_save(frl_saver *saver, frl_save_kind kind, const frl_policy *policy, frl_error *error) {
    frl_buffer bytes = {0};
    if (!frl_policy_encode(policy, &bytes, error)) {
        frl_buffer_free(&bytes);
        return false;
    }
    frl_buffer_free(&saver->waiting[kind]);
    saver->waiting[kind] = bytes;
    start_next(saver);
    return true;
}
