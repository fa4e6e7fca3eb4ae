#pragma once

#include "core/env/env.h"

// The built-in envs, then the probes.
frl_env_catalog probe_catalog(void);

// Those of the probes that have action masks or critic-only numbers.
frl_env_catalog layout_probes(void);

// Those that have images.
frl_env_catalog image_probes(void);

// Those that cannot be solved without memory.
frl_env_catalog memory_probes(void);
