// Lets Python build and run any graph, through ctypes (graph_probe.py). It calls the library's own functions,
// and these where they are inline or take a state's definition.
#include "backends/backends.h"
#include "backends/cpu/variants.h"

frl_state probe_add_state(frl_graph *g, frl_dtype dtype, int rows, int cols, bool weights);
int probe_cols(const frl_graph *g, frl_node node);
const frl_backend *probe_backend(int index);
frl_session *probe_open(const frl_graph *g, const frl_backend *backend, int threads, frl_error *error);
void probe_run(frl_session *session, frl_program program, int rows);
void probe_write(frl_session *session, frl_state state, const void *data);
void probe_read(frl_session *session, frl_state state, bool gradient, float *data);
void probe_close(frl_session *session);

frl_state probe_add_state(frl_graph *g, frl_dtype dtype, int rows, int cols, bool weights) {
    return frl_add_state(g, (frl_state_def){.dtype = dtype, .rows = rows, .cols = cols, .weights = weights},
                         "state.%d", g->state_count);
}

int probe_cols(const frl_graph *g, frl_node node) {
    return frl_shape_of(g, node).cols;
}

// The reference, then the cpu variants. NULL past the last.
const frl_backend *probe_backend(int index) {
    return index ? frl_cpu_variant_at(index - 1) : frl_reference_backend();
}

frl_session *probe_open(const frl_graph *g, const frl_backend *backend, int threads, frl_error *error) {
    return frl_open(backend, g, (frl_session_options){threads, .training = true}, error);
}

void probe_run(frl_session *session, frl_program program, int rows) {
    frl_run(session, program, 0, rows);
}

void probe_write(frl_session *session, frl_state state, const void *data) {
    frl_upload(session, state, data);
}

void probe_read(frl_session *session, frl_state state, bool gradient, float *data) {
    if (gradient)
        session->backend->read_gradient(session, state, data);
    else
        frl_download(session, state, data);
}

void probe_close(frl_session *session) {
    frl_close(session);
}
