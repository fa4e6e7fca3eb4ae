// A YAML document as a tree whose nodes know where they were written. Aliases and `<<` merges are resolved,
// and keys are distinct. Scalars stay text: the reader knows which type it wants.
#pragma once

#include "core/base/arena.h"
#include "core/base/error.h"

typedef enum { FRL_YAML_NULL, FRL_YAML_SCALAR, FRL_YAML_LIST, FRL_YAML_MAPPING } frl_yaml_kind;

typedef struct frl_yaml frl_yaml;

typedef struct {
    const frl_yaml *key; // a scalar; NULL in a list
    const frl_yaml *value;
} frl_yaml_item;

struct frl_yaml {
    frl_yaml_kind kind;
    const char *text; // "" unless it is a scalar
    frl_yaml_item *items;
    int count;
    const char *source; // a file's name, or a flag
    int line;           // from 1; 0 in a flag
    bool quoted, real;  // of a scalar: it was written as text, or tagged !!float
};

// The nodes live in the arena and keep the pointer `source`. An empty document is a null node. NULL with
// FRL_BAD_INPUT for bad syntax or for input past the limits.
const frl_yaml *frl_yaml_load(frl_arena *arena, const char *source, const void *text, size_t size,
                              frl_error *error);

// The same for a file that was written for PyYAML, where a key may be repeated and its last value counts.
const frl_yaml *frl_yaml_load_allowing_repeats(frl_arena *arena, const char *source, const void *text,
                                               size_t size, frl_error *error);

// The same for a value on a command line, which has no line numbers.
const frl_yaml *frl_yaml_load_value(frl_arena *arena, const char *source, const char *text, frl_error *error);

// The value under a key. NULL if there is none, or if the node is no mapping.
const frl_yaml *frl_yaml_find(const frl_yaml *mapping, const char *key);

// A number in any spelling, quoted or not: 1e-3, 1_000, .5, 0x10. False for the rest, and if not finite.
bool frl_yaml_number(const frl_yaml *node, double *value);
// true, yes, on or 1, and their opposites, in any case.
bool frl_yaml_bool(const frl_yaml *node, bool *value);

typedef struct {
    char text[256];
} frl_yaml_description;

// For messages: `"0,99"`, `a list`, `nothing`. Names a character that may not be what it looks like.
frl_yaml_description frl_yaml_describe(const frl_yaml *node);

// FRL_BAD_INPUT, with "<source>:<line>: " before the message.
void frl_yaml_set_error(const frl_yaml *node, frl_error *error, const char *format, ...) FRL_PRINTF(3);
#define frl_yaml_fail(node, error, ...) (frl_yaml_set_error(node, error, __VA_ARGS__), false)
