// Atari's preprocessing as a policy file records it, and as an env is told of it.
#pragma once

#include "core/env/atari.h"

#include <jansson.h>

json_t *frl_atari_to_json(const frl_atari *atari);        // NULL while it is off
bool frl_atari_from_json(frl_atari *atari, json_t *json); // NULL turns it off

json_t *frl_stickiness_to_json(double action_repeat_probability);

// For frl_env_spec. Empty while it is off.
typedef struct {
    char text[256];
} frl_atari_text;

frl_atari_text frl_atari_text_of(frl_atari atari);
