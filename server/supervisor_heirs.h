// Who should hold which of a job's remote leases.
#pragma once

#include "server/lobby.h"

// A remote actor of the job.
typedef struct frl_member {
    struct frl_member *next;
    struct frl_crew *crew;
    frl_guest *guest;
    char name[FRL_MAX_ACTOR_NAME_BYTES];
    uint64_t arrival;   // its place among all that the job has admitted
    int held, promised; // leases that it is the holder of, and the heir to
    bool withdrawn;     // it is heir to nothing, and goes once it holds nothing
    bool working, overdue;
} frl_member;

typedef struct {
    int number;
    frl_member *holder, *heir; // either may be NULL
    bool recalled;
    int fruitless_losses;
    uint64_t arrivals_at_loss;
} frl_remote_lease;

// Shares the leases evenly among the members that are not withdrawn, and changes as few heirs as it can.
void frl_name_heirs(frl_member *members, frl_remote_lease *leases, int count);
