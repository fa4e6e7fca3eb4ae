// A daemon as a client or an actor reaches it: its address, and what TCP needs besides.
#pragma once

#include "core/base/flags.h"
#include "proto/address.h"
#include "proto/token.h"

// One that was not given is zero.
typedef struct {
    const char *connect, *token_file, *tls_ca;
    bool insecure;
} frl_endpoint_flags;

// Rows for a program's table of flags. `at` is the offset of an frl_endpoint_flags in its options.
// clang-format off
#define FRL_ENDPOINT_FLAGS(at)                                                                   \
    {"--connect", "ADDR", FRL_FLAG_TEXT, (at) + offsetof(frl_endpoint_flags, connect),           \
     "the daemon, as unix:PATH or HOST:PORT; also $FASTRL_ADDRESS", 0, 0},                       \
    {"--token-file", "F", FRL_FLAG_TEXT, (at) + offsetof(frl_endpoint_flags, token_file),        \
     "holds the token that TCP needs; or put the token in $FASTRL_TOKEN", 0, 0},                 \
    {"--tls-ca", "F", FRL_FLAG_TEXT, (at) + offsetof(frl_endpoint_flags, tls_ca),                \
     "use TLS, and trust this certificate; also $FASTRL_TLS_CA", 0, 0},                          \
    {"--insecure", NULL, FRL_FLAG_SWITCH, (at) + offsetof(frl_endpoint_flags, insecure),         \
     "use no TLS, even beyond this machine", 0, 0}
// clang-format on

// Plain data. With neither `tls_ca` nor `insecure`, loopback is in the clear, and any other host gets TLS
// and must have a certificate that the system trusts.
typedef struct {
    frl_address address;
    frl_token token;
    char tls_ca[FRL_MAX_PATH_BYTES]; // absolute, or empty
    bool insecure;
} frl_endpoint;

// From the flags, then the environment, then the defaults. Reads the token, and uses no network.
bool frl_endpoint_resolve(const frl_endpoint_flags *flags, frl_endpoint *endpoint, frl_error *error);

// The name of a flag that was given and has a meaning only for TCP, or NULL.
const char *frl_endpoint_tcp_flag(const frl_endpoint_flags *flags);
