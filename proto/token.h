// The secrets that calls over TCP carry.
#pragma once

#include "core/base/error.h"
#include "core/base/limits.h"

#include <stddef.h>

// What `fastrl-client credentials` writes, and where in its data directory a daemon looks for it.
#define FRL_CREDENTIALS_FOLDER "credentials"
#define FRL_CLIENT_TOKEN_FILE "client.token"
#define FRL_ACTOR_TOKEN_FILE "actor.token"
#define FRL_CERTIFICATE_FILE "tls.crt"
#define FRL_KEY_FILE "tls.key"

// Plain data, padded with zeros. Empty for none.
typedef struct {
    char text[FRL_MAX_TOKEN_BYTES + 1];
} frl_token;

// One word of visible ASCII. A byte order mark and blanks around it are dropped. No error quotes the text.
bool frl_token_parse(const char *text, size_t size, frl_token *token, frl_error *error);
bool frl_token_read(const char *path, frl_token *token, frl_error *error);

// Refuses one that is short or plainly not random.
bool frl_token_check_strength(const frl_token *token, frl_error *error);

// Takes the same time wherever they differ. An empty token matches nothing.
bool frl_token_matches(const frl_token *known, const frl_token *offered);

bool frl_token_generate(frl_token *token, frl_error *error);
