// The backends in this build. Programs pick one here and hand it to core.
#pragma once

typedef struct frl_backend frl_backend;

const frl_backend *frl_reference_backend(void); // plain C in double precision: the oracle
const frl_backend *frl_cpu_backend(void);       // the best kernels that this CPU can run

// By the value of the `device` setting: "auto", "cpu" or "reference". NULL for any other.
const frl_backend *frl_backend_for_device(const char *device);

// What runs the plans, for logs and run directories: "cpu (avx2)", "reference".
const char *frl_backend_name(const frl_backend *backend);

// A program that trains calls this once, before it starts any thread.
void frl_backends_init(void);
