// Gives each value its place. Batched values share space once they are dead, to keep the arena in cache.
#include "core/graph/plan.h"

static size_t floats_of(const frl_step *step) {
    return (size_t)step->def.shape.members * (size_t)step->def.shape.cols;
}

// The steps that hold space in the batched region, by rising offset.
typedef struct {
    int *steps;
    int count;
} tenants;

static void release_before(tenants *live, const int *last_pass, int pass) {
    int kept = 0;
    for (int i = 0; i < live->count; i++)
        if (last_pass[live->steps[i]] >= pass)
            live->steps[kept++] = live->steps[i];
    live->count = kept;
}

static size_t take_first_gap(tenants *live, const frl_plan *plan, int s) {
    size_t offset = 0;
    int at = 0;
    for (; at < live->count; at++) {
        const frl_step *tenant = &plan->steps[live->steps[at]];
        if (offset + floats_of(&plan->steps[s]) <= tenant->offset)
            break;
        offset = tenant->offset + floats_of(tenant);
    }
    for (int i = live->count++; i > at; i--)
        live->steps[i] = live->steps[i - 1];
    live->steps[at] = s;
    return offset;
}

bool frl_place_values(frl_plan *plan, frl_arena *scratch) {
    // Time is counted in passes, because a pass interleaves its steps. Any other step is a pass by itself.
    int *pass = FRL_NEW(scratch, int, plan->step_count);
    int *last_pass = FRL_NEW(scratch, int, plan->step_count);
    tenants live = {FRL_NEW(scratch, int, plan->step_count), 0};
    if (scratch->failed)
        return false;
    for (int s = 1; s < plan->step_count; s++) {
        pass[s] = plan->steps[s].continues_pass ? pass[s - 1] : s;
        for (int i = 0; i < FRL_OP_INPUTS; i++)
            last_pass[plan->steps[s].def.inputs[i].id] = pass[s];
    }

    size_t temporaries = 0;
    for (int s = 1; s < plan->step_count; s++) {
        frl_step *step = &plan->steps[s];
        if (!step->continues_pass) {
            release_before(&live, last_pass, s);
            temporaries = 0;
        }
        if (floats_of(step) == 0) {
            step->region = FRL_NOWHERE;
        } else if (!step->def.shape.batched) {
            step->region = FRL_IN_UNBATCHED;
            step->offset = plan->unbatched_floats;
            plan->unbatched_floats += floats_of(step);
        } else if (last_pass[s] == pass[s]) {
            step->region = FRL_IN_PASS;
            step->offset = temporaries++;
        } else {
            step->region = FRL_IN_ROWS;
            step->offset = take_first_gap(&live, plan, s);
            plan->row_floats = FRL_MAX(plan->row_floats, step->offset + floats_of(step));
        }
    }
    return true;
}
