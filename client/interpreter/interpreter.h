// A program that needs Python replaces itself with the user's interpreter, which loads the same code from
// libfastrl.so and runs it from the start. The process id, the standard streams and the exit status carry
// over.
#pragma once

#include "core/env/env.h"

// NULL or empty leaves a field to its default.
typedef struct {
    const char *python;      // a path, or a name on PATH; by default $FASTRL_PYTHON, else python3
    const char *python_path; // folders to import from first, apart by ':'
    const char *working_dir; // entered when an env is loaded; the current folder by default
} frl_interpreter;

// The catalog, with `load_python` set. Outside Python this starts the program again with `argv`, so call it
// before any output, thread or lasting change. If Python cannot be used, `load_python` fails and says why.
frl_env_catalog frl_catalog_in_python(frl_env_catalog catalog, const frl_interpreter *interpreter,
                                      char **argv);

// Replaces the program with `main(request)` of a module of the package, which gives the exit status. It comes
// back, false, only if Python cannot be used: perhaps in a second run of the program with `argv`.
bool frl_exec_python_module(const frl_interpreter *interpreter, char **argv, const char *module,
                            const char *request, frl_error *error);

// Replaces the process with a new run of the program, outside Python and in the folder where this one began.
// It comes back only on failure, with errno set.
void frl_start_program_again(char **argv);

// For libfastrl.so, before it runs a program's main function.
typedef const frl_env_type *frl_python_loader(const frl_env_spec *spec, frl_error *error);
void frl_note_inside_python(const char *program, frl_python_loader *load);
