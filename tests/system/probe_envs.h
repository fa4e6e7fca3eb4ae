#pragma once

#include "core/env/env.h"

// The built-in envs, then the probes.
frl_env_catalog probe_catalog(void);
