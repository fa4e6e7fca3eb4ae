// Tells when other processes are taking the cores. Threads that keep waiting for a partner who has none are
// slower than one thread alone, so the pool then works alone for a while, and tries again.
#pragma once

typedef struct {
    double debt_seconds; // stalled time beyond the share that is tolerated
    double last_stall;
    double pause_seconds;
    double alone_until; // on the clock of the stalls
} frl_crowding;

// One thread waited for another from `since` until `now`.
void frl_crowding_note_stall(frl_crowding *crowding, double since, double now);
