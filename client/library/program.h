// The programs, inside the interpreter that they have started. See client/interpreter/interpreter.h.
#pragma once

#include "client/interpreter/interpreter.h"

// argv[0] is the program's path. Returns the exit status.
int frl_library_run_program(int argc, char **argv, frl_python_loader *load);
