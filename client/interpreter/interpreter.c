#include "client/interpreter/interpreter.h"

#include "core/base/file.h"
#include "core/base/system.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// An interpreter that cannot run the package starts the program again with the reason here, so that the
// reason is reported like any other error. See _boot.py.
#define REFUSAL_VARIABLE "FASTRL_PYTHON_REFUSAL"
#define REMEDY "name a Python 3.10 or later with the `python` setting or FASTRL_PYTHON"

static frl_python_loader *loader; // set inside Python
static char first_folder[FRL_MAX_PATH_BYTES];
static frl_error unusable;

void frl_note_inside_python(const char *program, frl_python_loader *load) {
    frl_system_set_program(program);
    loader = load;
    if (!getcwd(first_folder, sizeof first_folder))
        first_folder[0] = '\0';
}

static const char *given_or(const char *text, const char *otherwise) {
    return text && text[0] ? text : otherwise;
}

// CMake installs the package in the programs' prefix, and pip that prefix in the package.
static bool find_boot_script(char path[FRL_MAX_PATH_BYTES], frl_error *error) {
    const char *const places[] = {"../../_boot.py", "../lib/fastrl/python/fastrl/_boot.py"};
    if (!frl_system_beside_program(".", path, error))
        return false;
    const char *suffix = "/_prefix/bin/.";
    size_t length = strlen(path);
    bool in_package = length >= strlen(suffix) && strcmp(path + length - strlen(suffix), suffix) == 0;
    if (!frl_system_beside_program(places[!in_package], path, error))
        return false;
    return access(path, R_OK) == 0 ||
           frl_fail(error, FRL_IO_FAILED, "cannot read %s: %s; install fastrl again", path,
                    frl_errno_text(errno));
}

bool frl_exec_python_module(const frl_interpreter *interpreter, char **argv, const char *module,
                            const char *request, frl_error *error) {
    const char *refusal = getenv(REFUSAL_VARIABLE);
    if (refusal)
        return frl_fail(error, FRL_BAD_INPUT, "%s; " REMEDY, refusal);
    char script[FRL_MAX_PATH_BYTES], program[FRL_MAX_PATH_BYTES];
    if (!find_boot_script(script, error) || !frl_system_program(program, error))
        return false;

    const char *python = given_or(interpreter->python, given_or(getenv("FASTRL_PYTHON"), "python3"));
    const char *head[] = {
        python,
        script,
        module,
        given_or(interpreter->python_path, ""),
        given_or(interpreter->working_dir, ""),
        request,
        program,
    };
    size_t count = 0;
    while (argv[count + 1])
        count++;
    char **words = calloc(FRL_COUNT(head) + count + 1, sizeof *words);
    if (!words)
        return frl_fail(error, FRL_NO_MEMORY, "no memory to start Python");
    memcpy(words, head, sizeof head);
    memcpy(words + FRL_COUNT(head), argv + 1, count * sizeof *words);

    fflush(NULL);
    execvp(python, words);
    frl_error_set(error, FRL_BAD_INPUT, "cannot run the interpreter \"%s\": %s; " REMEDY, python,
                  frl_errno_text(errno));
    free(words);
    return false;
}

static const frl_env_type *explain_unusable(const frl_env_spec *spec, frl_error *error) {
    *error = unusable;
    frl_error_prefix(error, "%s", spec->id);
    return NULL;
}

frl_env_catalog frl_catalog_in_python(frl_env_catalog catalog, const frl_interpreter *interpreter,
                                      char **argv) {
    if (!loader)
        frl_exec_python_module(interpreter, argv, "_program", "", &unusable);
    catalog.load_python = loader ? loader : explain_unusable;
    return catalog;
}

void frl_start_program_again(char **argv) {
    char program[FRL_MAX_PATH_BYTES];
    frl_error error;
    if (frl_system_program(program, &error) && (!first_folder[0] || chdir(first_folder) == 0))
        execv(program, argv);
}
