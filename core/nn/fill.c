#include "core/nn/fill.h"

#include "core/base/arena.h"
#include "core/base/rng.h"

#include <math.h>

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

// Gram-Schmidt on Gaussian vectors, which gives a uniformly random orthonormal set. They become the rows, or
// the columns if there are fewer of those.
static void fill_orthogonal(float *matrix, const frl_state_def *def, frl_rng *rng, double *vectors) {
    size_t count = FRL_MIN(def->rows, def->cols);
    size_t length = FRL_MAX(def->rows, def->cols);
    for (size_t n = 0; n < count; n++) {
        double *vector = vectors + n * length;
        for (size_t i = 0; i < length; i++)
            vector[i] = frl_rng_normal(rng);
        for (const double *earlier = vectors; earlier < vector; earlier += length) {
            double overlap = dot(vector, earlier, length);
            for (size_t i = 0; i < length; i++)
                vector[i] -= overlap * earlier[i];
        }
        double norm = sqrt(dot(vector, vector, length));
        for (size_t i = 0; i < length; i++) {
            vector[i] /= norm;
            matrix[def->rows <= def->cols ? n * length + i : i * count + n] =
                (float)(def->fill.scale * vector[i]);
        }
    }
}

static void fill_state(frl_session *session, frl_state state, frl_arena *scratch) {
    const frl_state_def *def = &session->graph->states[state.id];
    size_t items = frl_state_items(def);
    size_t member_items = items / def->members;
    float *values = FRL_NEW(scratch, float, items);
    double *vectors = FRL_NEW(scratch, double, def->fill.kind == FRL_FILL_ORTHOGONAL ? member_items : 0);
    if (scratch->failed)
        return;

    frl_rng rng = frl_rng_for(session->graph->seed, FRL_STREAM_WEIGHTS, state.id);
    double scale = def->fill.scale;
    if (def->fill.kind == FRL_FILL_COPY)
        frl_download(session, def->fill.source, values);
    else if (def->fill.kind == FRL_FILL_ORTHOGONAL)
        for (int member = 0; member < def->members; member++)
            fill_orthogonal(values + member * member_items, def, &rng, vectors);
    else
        for (size_t i = 0; i < items; i++)
            values[i] = (float)(def->fill.kind == FRL_FILL ? scale : frl_rng_uniform(&rng, -scale, scale));
    frl_upload(session, state, values);
}

bool frl_fill_states(frl_session *session, frl_error *error) {
    for (int id = 1; id < session->graph->state_count; id++) {
        const frl_state_def *def = &session->graph->states[id];
        if (def->fill.kind == FRL_FILL && def->fill.scale == 0)
            continue; // already zero, and left untouched so that an empty replay takes no memory
        frl_arena scratch = {0};
        fill_state(session, (frl_state){id}, &scratch);
        bool failed = scratch.failed;
        frl_arena_free(&scratch);
        if (failed)
            return frl_fail(error, FRL_NO_MEMORY, "out of memory while initialising \"%s\"", def->name);
    }
    return true;
}
