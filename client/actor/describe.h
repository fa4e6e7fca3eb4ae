// What an env of this program is like, as the daemon must know it.
#pragma once

#include "core/env/env.h"
#include "proto/messages.h"

// Points into itself, so it is filled in place and never copied.
typedef struct {
    Fastrl__V1__Description message;
    frl_spaces spaces;
    frl_spaces_message spaces_message;
    frl_error error;
    Fastrl__V1__Error error_message;
} frl_description;

// Opens the env for a moment; the type must outlive the description. With NULL, describes the error that the
// caller has left in `out`. False if the description holds an error.
bool frl_description_make(const frl_env_type *type, frl_description *out);
