#include "backends/cpu/crowding.h"

#include <math.h>

static const double tolerated_share = 0.25;
static const double most_debt_seconds = 0.008;

// One hiccup costs only a short pause. Stalls that return soon after it double the next.
static const double shortest_pause_seconds = 0.03;
static const double longest_pause_seconds = 1;
static const double soon_seconds = 0.25;

void frl_crowding_note_stall(frl_crowding *crowding, double since, double now) {
    double forgiven = tolerated_share * (since - crowding->last_stall);
    crowding->debt_seconds =
        fmax(0, crowding->debt_seconds - forgiven) + (1 - tolerated_share) * (now - since);
    crowding->last_stall = now;
    if (crowding->debt_seconds < most_debt_seconds)
        return;
    double doubled = now < crowding->alone_until + soon_seconds ? 2 * crowding->pause_seconds : 0;
    crowding->pause_seconds = fmin(fmax(doubled, shortest_pause_seconds), longest_pause_seconds);
    crowding->alone_until = now + crowding->pause_seconds;
    crowding->debt_seconds = 0;
}
