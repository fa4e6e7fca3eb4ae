// Command lines, from one table per program: `--flag value`, `--flag=value`, `--`, `--help` and `-h`.
#pragma once

#include "core/base/buffer.h"
#include "core/base/limits.h"

#include <stdint.h>

// Words of the command line. They point into argv.
typedef struct {
    int count;
    const char *items[FRL_MAX_FLAG_VALUES];
} frl_words;

typedef enum {
    FRL_FLAG_SWITCH,  // bool
    FRL_FLAG_TEXT,    // const char *, never empty
    FRL_FLAG_INTEGER, // int64_t in [min, max]
    FRL_FLAG_LIST,    // frl_words; the only kind that may be given twice
} frl_flag_kind;

typedef struct {
    const char *name;       // "--data-dir"
    const char *value_name; // "DIR"; NULL for a switch
    frl_flag_kind kind;
    size_t offset;    // of its field in the program's options; an absent flag leaves the field as it was
    const char *help; // NULL keeps the flag out of --help and of suggestions
    int64_t min, max;
} frl_flag;

typedef struct {
    bool help;                // --help or -h was given, and then nothing else was parsed
    frl_words operands;       // the words that are not flags; the caller refuses those it has no use for
    const char *unknown_flag; // the word that the parser failed at, if that is why
} frl_command_line;

// Parses `arguments`, which leave out the program's name. Fails with FRL_BAD_INPUT.
bool frl_flags_parse(const frl_flag *flags, size_t flag_count, int argument_count, char *const *arguments,
                     void *options, frl_command_line *line, frl_error *error);

// Appends one aligned entry per flag, and one for --help.
void frl_flags_describe(const frl_flag *flags, size_t flag_count, frl_buffer *out);
