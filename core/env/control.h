// How another thread follows and stops a collector or an evaluation. Start it zeroed.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    _Atomic int64_t steps; // env steps finished; it stands still while an env is stuck, as a heartbeat should
    atomic_bool stop;      // once set, the work ends before its next step, with FRL_CANCELLED
} frl_env_control;
