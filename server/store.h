// The daemon's jobs in SQLite. Any thread may call these. Each write is on the disk when it returns, or has
// changed nothing, so none belongs on the loop.
#pragma once

#include "server/job_definition.h"
#include "server/job_record.h"

typedef struct frl_store frl_store;

// Makes the file if it is missing; with NULL, the store lives in memory. One that is damaged or newer gives
// FRL_BAD_INPUT and is left as it is.
frl_store *frl_store_open(const char *path, frl_error *error);
void frl_store_close(frl_store *store); // NULL is fine

// Shows every job, by rising number. A record's texts last for the call, and its run path is empty if the job
// owns it. `last_number` gets the highest that a job has ever had.
bool frl_store_load(frl_store *store,
                    bool (*visit)(void *context, const frl_job_record *record, const frl_error *outcome,
                                  frl_error *error),
                    void *context, int64_t *last_number, frl_error *error);

// `number` gets 0 if no job has the name.
bool frl_store_find_name(frl_store *store, const char *name, int64_t *number, frl_error *error);
bool frl_store_read_text(frl_store *store, int64_t number, frl_job_text *text, frl_error *error);

bool frl_store_insert(frl_store *store, const frl_job_record *record, const frl_error *outcome,
                      const frl_job_text *text, frl_error *error);
// With NULL for `text`, that stays as it is.
bool frl_store_update(frl_store *store, const frl_job_record *record, const frl_error *outcome,
                      const frl_job_text *text, frl_error *error);
bool frl_store_delete(frl_store *store, int64_t number, frl_error *error);
