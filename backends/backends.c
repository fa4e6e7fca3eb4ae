#include "backends/backends.h"

#include "backends/cpu/blas.h"
#include "core/graph/backend.h"

#include <string.h>

const frl_backend *frl_backend_for_device(const char *device) {
    if (strcmp(device, "auto") == 0 || strcmp(device, "cpu") == 0)
        return frl_cpu_backend();
    return strcmp(device, "reference") == 0 ? frl_reference_backend() : NULL;
}

const char *frl_backend_name(const frl_backend *backend) {
    return backend->name;
}

void frl_backends_init(void) {
    frl_blas_init();
}
