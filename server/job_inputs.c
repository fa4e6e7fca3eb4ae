#include "server/job_inputs.h"

#include "core/base/file.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

bool frl_job_inputs_keep(const char *job_folder, const char *setting, const char *upload_path, bool durable,
                         frl_error *error) {
    char inputs[FRL_MAX_PATH_BYTES];
    char kept[FRL_MAX_PATH_BYTES];
    if (!frl_path_join(inputs, sizeof inputs, job_folder, "inputs", error) ||
        !frl_make_directories(inputs, 0777, error) ||
        !frl_path_join(kept, sizeof kept, inputs, setting, error))
        return false;
    // On a file system without hard links, an upload serves one job.
    if (link(upload_path, kept) != 0 &&
        !((errno == EPERM || errno == ENOTSUP) && rename(upload_path, kept) == 0))
        return frl_fail(error, FRL_IO_FAILED, "cannot keep the job's %s as %s: %s", setting, kept,
                        frl_errno_text(errno));
    return !durable || frl_sync_path_and_parents(kept, error);
}

bool frl_job_inputs_locate(const char *job_folder, frl_job_plan *plan, frl_error *error) {
    const frl_settings *settings = &plan->settings;
    return (!settings->dataset.source[0] ||
            frl_path_join(plan->dataset_path, FRL_MAX_PATH_BYTES, job_folder, "inputs/dataset", error)) &&
           (!settings->init_from[0] ||
            frl_path_join(plan->init_path, FRL_MAX_PATH_BYTES, job_folder, "inputs/init_from", error)) &&
           (!settings->task_version[0] ||
            frl_path_join(plan->bundle_path, FRL_MAX_PATH_BYTES, job_folder, "inputs/env", error));
}
