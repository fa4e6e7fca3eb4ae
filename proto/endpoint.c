#include "proto/endpoint.h"

#include "core/base/file.h"

#include <stdlib.h>
#include <string.h>

const char *frl_endpoint_tcp_flag(const frl_endpoint_flags *flags) {
    return flags->token_file ? "--token-file"
           : flags->tls_ca   ? "--tls-ca"
           : flags->insecure ? "--insecure"
                             : NULL;
}

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

// There is no default file: its token would go to whoever listens at a mistyped address.
static bool find_token(const char *file, frl_endpoint *endpoint, frl_error *error) {
    char path[FRL_MAX_PATH_BYTES];
    if (file)
        return frl_path_absolute(file, path, error) && frl_token_read(path, &endpoint->token, error);
    const char *text = variable("FASTRL_TOKEN");
    if (!text)
        return frl_fail(error, FRL_BAD_INPUT,
                        "%s is a TCP address, which needs a token; give --token-file, or set FASTRL_TOKEN",
                        endpoint->address.text);
    if (frl_token_parse(text, strlen(text), &endpoint->token, error))
        return true;
    frl_error_prefix(error, "FASTRL_TOKEN");
    return false;
}

bool frl_endpoint_resolve(const frl_endpoint_flags *flags, frl_endpoint *endpoint, frl_error *error) {
    *endpoint = (frl_endpoint){.insecure = flags->insecure};
    if (!frl_address_find(flags->connect, &endpoint->address, error))
        return false;
    if (endpoint->address.kind == FRL_ADDRESS_UNIX)
        return !frl_endpoint_tcp_flag(flags) ||
               frl_fail(error, FRL_BAD_INPUT,
                        "%s is for TCP, and the daemon's address is %s; leave it out, or give --connect "
                        "HOST:PORT",
                        frl_endpoint_tcp_flag(flags), endpoint->address.text);
    if (endpoint->address.port == 0)
        return frl_fail(error, FRL_BAD_INPUT,
                        "%s names no port; the one that a daemon picked is in `addresses` in its data "
                        "directory",
                        endpoint->address.text);
    if (flags->tls_ca && flags->insecure)
        return frl_fail(error, FRL_BAD_INPUT, "--tls-ca asks for TLS and --insecure for none; keep one");
    const char *trusted = flags->tls_ca || flags->insecure ? flags->tls_ca : variable("FASTRL_TLS_CA");
    return (!trusted || frl_path_absolute(trusted, endpoint->tls_ca, error)) &&
           find_token(flags->token_file, endpoint, error);
}
