// How long work learns that its result is no longer wanted. A zeroed one never cancels.
#pragma once

#include <stdbool.h>

typedef struct {
    bool (*cancelled)(void *context);
    void *context;
} frl_canceller;

static inline bool frl_is_cancelled(frl_canceller canceller) {
    return canceller.cancelled && canceller.cancelled(canceller.context);
}
