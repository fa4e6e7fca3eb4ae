// The presets: the files of presets/, embedded when the library is built.
#pragma once

#include <stddef.h>

typedef struct {
    const char *name;
    const unsigned char *text; // YAML
    size_t size;
} frl_preset;

const frl_preset *frl_preset_at(int index); // NULL past the end
