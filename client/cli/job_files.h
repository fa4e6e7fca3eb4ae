// The files that a job's settings name: finding them, checking them and sending them to a daemon.
#pragma once

#include "client/cli/cli.h"

typedef struct {
    const char *setting;
    size_t source_offset; // of its path in frl_settings
    // Makes the path absolute. A relative one starts from the folder of `job_file`, or with NULL from here.
    bool (*locate)(char source[FRL_MAX_PATH_BYTES], const char *job_file, frl_error *error);
    // A descriptor of the checked file, in the daemon's format. -1 on failure, with FRL_NOT_FOUND if it is
    // gone.
    int (*open)(frl_settings *settings, frl_error *error);
} frl_job_file_kind;

enum { FRL_DATASET_FILE, FRL_INIT_FILE, FRL_TASK_FILE, FRL_JOB_FILE_KINDS };
extern const frl_job_file_kind frl_job_file_kinds[FRL_JOB_FILE_KINDS];

static inline char *frl_job_file_source(const frl_job_file_kind *kind, frl_settings *settings) {
    return (char *)settings + kind->source_offset;
}

bool frl_job_has_file(const frl_job_file_kind *kind, frl_settings *settings);

// For a call that has the job checked, before the time for its files.
uint64_t frl_job_check_timeout_ms(const frl_settings *settings);

// A descriptor of a bundle that is in memory, which it frees. -1 on failure.
int frl_bundle_to_file(frl_buffer *bundle, frl_error *error);

// Start it zeroed.
typedef struct {
    char id[FRL_MAX_NAME_BYTES]; // empty until the daemon holds something
    uint64_t review_ms;          // to add to the timeout of a call that names it
} frl_sent_file;

// A handler of the loop may set `given_up`, to end it with FRL_CANCELLED. Discard it also after a failure.
bool frl_send_file(frl_cli *cli, const frl_job_file_kind *kind, int descriptor, const bool *given_up,
                   frl_sent_file *sent, frl_error *error);

// Keeps the last reply. If it fails, the daemon drops the upload later by itself.
void frl_discard_sent_file(frl_cli *cli, frl_sent_file *sent);
