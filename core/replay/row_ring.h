// One of replay's large tables, whose rows are written in a circle: position n is row n % rows.
#pragma once

#include "core/graph/backend.h"

typedef struct {
    frl_state table;
    int rows;
    int64_t passed; // the positions before this have been written or skipped
} frl_row_ring;

// Lets another thread read the rings while they are added to. `await` returns once the position may be
// written.
typedef struct {
    void (*await)(void *context, frl_state table, int64_t position);
    void *context;
} frl_ring_guard;

// Writes the ring's next position, and gives its row.
static inline int32_t frl_write_at(frl_session *session, frl_ring_guard guard, frl_row_ring ring,
                                   const void *data) {
    if (guard.await)
        guard.await(guard.context, ring.table, ring.passed);
    int32_t row = (int32_t)(ring.passed % ring.rows);
    frl_upload_rows(session, ring.table, row, 1, data);
    return row;
}
