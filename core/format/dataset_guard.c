// A mapped file that is cut short, or whose disk fails, raises SIGBUS in whichever thread reads it.
#include "core/format/dataset.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

static _Thread_local sigjmp_buf *volatile active;
static struct sigaction unguarded;

static void on_bus_error(int number) {
    if (active)
        siglongjmp(*active, 1);
    sigaction(number, &unguarded, NULL);
    raise(number);
}

static void install_handler(void) {
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_bus_error}, &unguarded);
}

bool frl_dataset_guard(bool (*read)(void *context, frl_error *error), void *context, frl_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handler);

    sigjmp_buf escape;
    if (sigsetjmp(escape, 1)) {
        active = NULL;
        return frl_fail(error, FRL_IO_FAILED,
                        "the file was cut short while it was being read, or its disk failed; try again");
    }
    active = &escape;
    bool done = read(context, error);
    active = NULL;
    return done;
}
