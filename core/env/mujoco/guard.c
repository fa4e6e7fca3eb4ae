#include "core/env/mujoco/guard.h"

#include <assert.h>
#include <mujoco/mujoco.h>
#include <pthread.h>
#include <setjmp.h>

typedef struct {
    jmp_buf escape;
    frl_error *error;
} guard;

// The handler is process-wide and takes no context, so each thread leaves its own here.
static _Thread_local guard *active;

static void handle_message(const mjLogMessage *message) {
    if (message->level != mjLOG_ERROR)
        return;
    assert(active && "a MuJoCo call that can fail was made outside frl_mujoco_guard");
    frl_error_set(active->error, FRL_ENV_FAILED, "MuJoCo: %s", message->subject);
    longjmp(active->escape, 1); // MuJoCo cannot go on after an error
}

static void install_handler(void) {
    mju_setLogHandler(handle_message);
}

bool frl_mujoco_guard(bool (*work)(void *context, frl_error *error), void *context, frl_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handler);

    guard here;
    here.error = error;
    if (setjmp(here.escape)) {
        active = NULL;
        return false;
    }
    active = &here;
    bool done = work(context, error);
    active = NULL;
    return done;
}
