// `fastrl-client render`, inside the interpreter that it has started.
#pragma once

#include "client/cli/render/studio.h"

// Call it before frl_library_run_program.
void frl_library_use_studio(const frl_studio *studio);
