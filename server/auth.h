// From fastrld's flags to who may call it over TCP.
#pragma once

#include "proto/server.h"

// One that was not given is zero.
typedef struct {
    const char *token_file, *actor_token_file, *tls_cert, *tls_key;
    bool insecure;
} frl_auth_flags;

// Reads the tokens, and the certificate if these addresses need it or the flags name one. Files that no flag
// names come from the data directory. On success the caller frees `access->tls`.
bool frl_auth_load(const frl_auth_flags *flags, const char *data_dir, const frl_address *addresses, int count,
                   frl_server_access *access, frl_error *error);
