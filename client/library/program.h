// The programs, inside the interpreter that they have started. See client/interpreter/interpreter.h.
#pragma once

#include "core/env/plugin/load.h"

// Python envs are plug-ins whose functions are callbacks. The texts are as in frl_env_spec.
typedef bool frl_python_finder(const char *id, const char *kwargs, const char *atari_wrapper,
                               frl_plugin_source *source, frl_error *error);

// argv[0] is the program's path. Returns the exit status.
int frl_library_run_program(int argc, char **argv, frl_python_finder *find);
