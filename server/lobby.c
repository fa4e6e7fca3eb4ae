#include "server/lobby.h"

void frl_lobby_open(frl_lobby *lobby, uv_loop_t *loop, frl_job_is_to_run *job_is_to_run, void *context) {
    *lobby = (frl_lobby){.job_is_to_run = job_is_to_run, .context = context, .open = true};
    uv_timer_init(loop, &lobby->tick);
}

void frl_lobby_close(frl_lobby *lobby) {
    if (lobby->open)
        uv_close((uv_handle_t *)&lobby->tick, NULL);
    lobby->open = false;
}
