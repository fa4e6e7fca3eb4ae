#include "server/resting_dataset.h"

#include "server/recorder.h"

bool frl_resting_dataset_save(frl_run_dir *folder, const frl_job_definition *job, frl_error *error) {
    if (!job->settings.save_dataset)
        return true;
    frl_checkpoint *checkpoint = frl_checkpoint_open(folder, error);
    if (!checkpoint)
        return error->code == FRL_NOT_FOUND;
    frl_spaces spaces = job->env.spaces; // action_bounds matter only to steps that are added
    frl_recorder *recorder = NULL;
    bool saved = frl_transform_spaces(&job->settings.transforms, &spaces, error) &&
                 (recorder = frl_recorder_create(folder, &job->settings, &spaces, error)) &&
                 frl_recorder_restore(recorder, checkpoint, error) && frl_recorder_save(recorder, error);
    frl_recorder_destroy(recorder);
    frl_checkpoint_close(checkpoint);
    return saved;
}
