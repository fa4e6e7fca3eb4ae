#include "core/nn/fill.h"

#include "core/base/arena.h"
#include "core/base/rng.h"

#include <math.h>

enum { VECTORS_AT_ONCE = 16 };

typedef struct {
    frl_session *session;
    frl_canceller canceller;
    frl_rng rng;
} filler;

static double dot(const double *a, const double *b, size_t length) {
    double sums[4] = {0}; // four chains, so that the additions overlap
    size_t i = 0;
    for (; i + 4 <= length; i += 4)
        for (size_t j = 0; j < 4; j++)
            sums[j] += a[i + j] * b[i + j];
    for (; i < length; i++)
        sums[0] += a[i] * b[i];
    return sums[0] + sums[1] + sums[2] + sums[3];
}

static void remove_overlap(double *restrict vector, const double *restrict unit, size_t length) {
    double overlap = dot(vector, unit, length);
    size_t i = 0;
    for (; i + 4 <= length; i += 4)
        for (size_t j = 0; j < 4; j++)
            vector[i + j] -= overlap * unit[i + j];
    for (; i < length; i++)
        vector[i] -= overlap * unit[i];
}

// Gram-Schmidt on the vectors from `first` to `end`, which stay in cache while the earlier ones pass by.
static void orthonormalize(double *vectors, size_t first, size_t end, size_t length) {
    for (size_t n = 0; n < end; n++) {
        double *unit = vectors + n * length;
        double norm = n >= first ? sqrt(dot(unit, unit, length)) : 1;
        for (size_t i = 0; n >= first && i < length; i++)
            unit[i] /= norm;
        for (size_t later = FRL_MAX(first, n + 1); later < end; later++)
            remove_overlap(vectors + later * length, unit, length);
    }
}

// Gaussian vectors give a uniformly random orthonormal set. It becomes the rows, or the columns if there are
// fewer of those.
static bool fill_orthogonal(filler *f, const frl_state_def *def, float *matrix, double *vectors) {
    size_t count = FRL_MIN(def->rows, def->cols);
    size_t length = FRL_MAX(def->rows, def->cols);
    for (size_t i = 0; i < count * length; i++)
        vectors[i] = frl_rng_normal(&f->rng);
    for (size_t first = 0; first < count; first += VECTORS_AT_ONCE) {
        if (first > 0 && frl_is_cancelled(f->canceller))
            return false;
        orthonormalize(vectors, first, FRL_MIN(first + VECTORS_AT_ONCE, count), length);
    }
    for (size_t n = 0; n < count; n++)
        for (size_t i = 0; i < length; i++)
            matrix[def->rows <= def->cols ? n * length + i : i * count + n] =
                (float)(def->fill.scale * vectors[n * length + i]);
    return true;
}

static bool fill_state(filler *f, frl_state state, frl_arena *scratch, frl_error *error) {
    const frl_state_def *def = &f->session->graph->states[state.id];
    size_t items = frl_state_items(def);
    size_t member_items = items / def->members;
    float *values = FRL_NEW(scratch, float, items);
    double *vectors = FRL_NEW(scratch, double, def->fill.kind == FRL_FILL_ORTHOGONAL ? member_items : 0);
    if (scratch->failed)
        return frl_fail(error, FRL_NO_MEMORY, "out of memory while initialising \"%s\"", def->name);

    // By name, so that a setting which adds other states leaves the first weights as they were.
    f->rng = frl_rng_for(f->session->graph->seed, FRL_STREAM_WEIGHTS, frl_key_of_text(def->name));
    double scale = def->fill.scale;
    if (def->fill.kind == FRL_FILL_COPY) {
        frl_download(f->session, def->fill.source, values);
    } else if (def->fill.kind == FRL_FILL_ORTHOGONAL) {
        for (int member = 0; member < def->members; member++)
            if (!fill_orthogonal(f, def, values + member * member_items, vectors))
                return frl_fail(error, FRL_CANCELLED, "the job was cancelled");
    } else {
        for (size_t i = 0; i < items; i++)
            values[i] = (float)(def->fill.kind == FRL_FILL ? scale : frl_rng_uniform(&f->rng, -scale, scale));
    }
    frl_upload(f->session, state, values);
    return true;
}

bool frl_fill_states(frl_session *session, frl_canceller canceller, frl_error *error) {
    filler f = {session, .canceller = canceller};
    bool filled = true;
    for (int id = 1; filled && id < session->graph->state_count; id++) {
        const frl_state_def *def = &session->graph->states[id];
        if (def->fill.kind == FRL_FILL && def->fill.scale == 0)
            continue; // already zero, and left untouched so that an empty replay takes no memory
        frl_arena scratch = {0};
        filled = fill_state(&f, (frl_state){id}, &scratch, error);
        frl_arena_free(&scratch);
    }
    return filled;
}
