#include "client/cli/stop_signals.h"

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/limits.h"

#include <signal.h>

static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};

static void on_signal(uv_signal_t *handle, int number) {
    frl_stop_signals *signals = handle->data;
    if (!signals->caught) {
        signals->caught = true;
        signals->first_seconds = frl_now_seconds();
        signals->stop(signals->context);
    } else if (frl_now_seconds() - signals->first_seconds > FRL_SAME_SIGNAL_SECONDS) {
        uv_signal_stop(handle);
        raise(number);
    }
}

void frl_stop_signals_catch(frl_stop_signals *signals, uv_loop_t *loop, void (*stop)(void *context),
                            void *context) {
    *signals = (frl_stop_signals){.stop = stop, .context = context};
    for (size_t i = 0; i < FRL_COUNT(numbers); i++) {
        uv_signal_t *handle = &signals->handles[i];
        uv_signal_init(loop, handle);
        handle->data = signals;
        struct sigaction action = {0};
        sigaction(numbers[i], NULL, &action);
        if (numbers[i] != SIGHUP || action.sa_handler != SIG_IGN) // as under nohup
            uv_signal_start(handle, on_signal, numbers[i]);
        uv_unref((uv_handle_t *)handle);
    }
}

void frl_stop_signals_release(frl_stop_signals *signals) {
    for (size_t i = 0; i < FRL_COUNT(numbers); i++)
        uv_signal_stop(&signals->handles[i]);
}

void frl_stop_signals_close(frl_stop_signals *signals) {
    for (size_t i = 0; i < FRL_COUNT(numbers); i++)
        uv_close((uv_handle_t *)&signals->handles[i], NULL);
    uv_run(signals->handles[0].loop, UV_RUN_DEFAULT);
}
