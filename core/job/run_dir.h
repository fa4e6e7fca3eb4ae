// The folder that holds everything a job leaves behind. Any thread may call these, until the close.
#pragma once

#include "core/base/limits.h"
#include "core/format/metrics_csv.h"

#define FRL_RUN_JOB_FILE "job.yaml"
#define FRL_RUN_METRICS_FILE "metrics.csv"
#define FRL_RUN_LOG_FILE "log"
#define FRL_RUN_POLICY_FILE "policy.safetensors"
#define FRL_RUN_BEST_FILE "best.safetensors"
#define FRL_RUN_DATASET_FILE "dataset.safetensors"
#define FRL_RUN_TASK_FILE "task.safetensors" // a task file's bundle
#define FRL_RUN_RESULT_FILE "result.json"
#define FRL_RUN_CHECKPOINT_FOLDER "checkpoint"

typedef struct frl_run_dir frl_run_dir;

// Whether a run writes a file or folder of this name: one of the above, or its TensorBoard events.
bool frl_is_run_file_name(const char *name);

// Fails with FRL_BAD_INPUT if the folder holds a run, or a file that a run would replace. Changes nothing.
bool frl_run_dir_check_unused(const char *path, frl_error *error);

// Makes the folder and its parents if need be, and writes job.yaml. NULL with FRL_BAD_INPUT if it is in
// use or cannot be written.
frl_run_dir *frl_run_dir_create(const char *path, const char *job_yaml, frl_error *error);

// Opens a folder that holds a run, to go on with it. One frl_run_dir at a time, in any process, has a folder:
// NULL with FRL_BAD_INPUT if another does, and with FRL_NOT_FOUND if there is no job.yaml. A last record that
// a crash left torn is cut off before the next is written, and temporary files are removed.
frl_run_dir *frl_run_dir_open(const char *path, frl_error *error);

// Whether some frl_run_dir has the folder now. Takes no lock and changes nothing.
bool frl_run_dir_is_held(const char *path);

// How far the metrics and the events have been written. All zero is their start.
typedef struct {
    int64_t metrics_bytes, events_bytes;
    uint64_t metrics_tail, events_tail; // hashes, which tell whether the files are still the same
    int64_t last_step;                  // of any point
} frl_run_marks;

// Flushes, and says where the two files then end.
bool frl_run_dir_mark(frl_run_dir *run, frl_run_marks *marks, frl_error *error);

// Drops the points that came after the marks, which a resumed job is about to write again. A file that has
// since been edited or removed loses only the points at its end that have later steps, and the log says so.
bool frl_run_dir_rewind(frl_run_dir *run, frl_run_marks marks, frl_error *error);

// Makes the points that have been flushed outlast a power cut. It may take long, and holds up no writer.
bool frl_run_dir_sync(frl_run_dir *run, frl_error *error);

const char *frl_run_dir_path(const frl_run_dir *run); // as it was given

// Flushes, then frees even if that fails. NULL is fine.
bool frl_run_dir_close(frl_run_dir *run, frl_error *error);

// Adds a point to metrics.csv and the TensorBoard events. It stays in memory until the next flush, or
// until FRL_RUN_BUFFER_BYTES have gathered. A failure to write shows at the next flush.
void frl_run_dir_add_metric(frl_run_dir *run, const frl_metric *metric);

// Writes a line to `log` at once, after the time in UTC. A failure shows at the next flush.
void frl_run_dir_log(frl_run_dir *run, const char *format, ...) FRL_PRINTF(2);

// FRL_DISK_FULL or FRL_IO_FAILED if this or any earlier write of metrics or log has failed.
bool frl_run_dir_flush(frl_run_dir *run, frl_error *error);

// Replaces a file such as FRL_RUN_POLICY_FILE atomically. After a failure the old one is intact.
bool frl_run_dir_save(frl_run_dir *run, const char *name, const void *data, size_t size, frl_error *error);

// The same for a file that `fill` writes to a descriptor.
bool frl_run_dir_save_with(frl_run_dir *run, const char *name,
                           bool (*fill)(void *context, int descriptor, frl_error *error), void *context,
                           frl_error *error);

// Where the folder is now, also after it has been renamed.
void frl_run_dir_locate(const frl_run_dir *run, char folder[FRL_MAX_PATH_BYTES]);
