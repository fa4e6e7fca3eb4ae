#include "server/auth.h"

#include "core/base/clock.h"
#include "core/base/file.h"
#include "proto/messages.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

// What needs a file, for the message when it is missing.
typedef struct {
    const char *data_dir;
    const frl_address *address;
    const char *what, *alternative;
} need;

static bool locate(const need *why, const char *given, const char *name, char path[FRL_MAX_PATH_BYTES],
                   frl_error *error) {
    if (given)
        return frl_path_absolute(given, path, error);
    char folder[FRL_MAX_PATH_BYTES];
    if (!frl_path_join(folder, sizeof folder, why->data_dir, FRL_CREDENTIALS_FOLDER, error) ||
        !frl_path_join(path, FRL_MAX_PATH_BYTES, folder, name, error))
        return false;
    return access(path, F_OK) == 0 || errno != ENOENT ||
           frl_fail(
               error, FRL_BAD_INPUT,
               "listening on %s needs %s, and there is no %s; run `fastrl-client credentials --out %s`, or "
               "give %s",
               why->address->text, why->what, path, folder, why->alternative);
}

static bool load_token(const need *why, const char *given, const char *name, frl_token *token,
                       frl_error *error) {
    char path[FRL_MAX_PATH_BYTES];
    if (!locate(why, given, name, path, error) || !frl_token_read(path, token, error))
        return false;
    if (frl_token_check_strength(token, error))
        return true;
    frl_error_prefix(error, "%s", path);
    return false;
}

static bool load_tokens(const frl_auth_flags *flags, const char *data_dir, const frl_address *address,
                        frl_server_access *access, frl_error *error) {
    return load_token(&(need){data_dir, address, "a token for clients", "--token-file"}, flags->token_file,
                      FRL_CLIENT_TOKEN_FILE, &access->client_token, error) &&
           load_token(&(need){data_dir, address, "a token for actors", "--actor-token-file"},
                      flags->actor_token_file, FRL_ACTOR_TOKEN_FILE, &access->actor_token, error) &&
           (!frl_token_matches(&access->client_token, &access->actor_token) ||
            frl_fail(
                error, FRL_BAD_INPUT,
                "the clients' token and the actors' are the same, so an actor could do all that a client "
                "can; `fastrl-client credentials` makes two"));
}

static bool load_tls(const frl_auth_flags *flags, const char *data_dir, const frl_address *address,
                     frl_server_access *access, frl_error *error) {
    need why = {data_dir, address, "TLS",
                "--tls-cert and --tls-key, or --insecure on a network that you trust"};
    char certificate[FRL_MAX_PATH_BYTES];
    char key[FRL_MAX_PATH_BYTES];
    return locate(&why, flags->tls_cert, FRL_CERTIFICATE_FILE, certificate, error) &&
           locate(&why, flags->tls_key, FRL_KEY_FILE, key, error) &&
           (access->tls = frl_tls_identity_load(certificate, key, error));
}

static bool check_flags(const frl_auth_flags *flags, bool has_tcp, frl_error *error) {
    if (!flags->tls_cert != !flags->tls_key)
        return frl_fail(error, FRL_BAD_INPUT, "--tls-cert and --tls-key go together; give both");
    if (flags->tls_cert && flags->insecure)
        return frl_fail(error, FRL_BAD_INPUT, "--tls-cert asks for TLS and --insecure for none; keep one");
    const char *given = flags->token_file         ? "--token-file"
                        : flags->actor_token_file ? "--actor-token-file"
                        : flags->tls_cert         ? "--tls-cert"
                        : flags->insecure         ? "--insecure"
                                                  : NULL;
    return has_tcp || !given ||
           frl_fail(error, FRL_BAD_INPUT, "%s is for TCP; leave it out, or add --listen HOST:PORT", given);
}

// Anyone can cause these lines, so they are rationed, and never wait for a pipe that nobody reads.
static void log_refusal(const char *peer, const char *fault) {
    static double period_end_seconds;
    static int lines;
    if (frl_now_seconds() >= period_end_seconds) {
        period_end_seconds = frl_now_seconds() + FRL_REFUSAL_PERIOD_SECONDS;
        lines = 0;
    }
    if (lines == FRL_MAX_LOGGED_REFUSALS ||
        poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) != 1)
        return;
    fprintf(stderr, "fastrld: refused a call from %s, which came with %s%s\n", peer, fault,
            ++lines == FRL_MAX_LOGGED_REFUSALS ? "; further ones are left out for a while" : "");
}

bool frl_auth_load(const frl_auth_flags *flags, const char *data_dir, const frl_address *addresses, int count,
                   frl_server_access *access, frl_error *error) {
    *access = (frl_server_access){
        .actor_method = &frl_serve_method, .insecure = flags->insecure, .turned_away = log_refusal};
    const frl_address *tcp = NULL; // one beyond loopback, if there is any
    bool exposed = false;
    for (int i = 0; i < count && !exposed; i++) {
        if (addresses[i].kind != FRL_ADDRESS_TCP)
            continue;
        tcp = &addresses[i];
        bool loopback = false;
        if (!frl_address_is_loopback(tcp, &loopback, error))
            return false;
        exposed = !loopback;
    }
    if (!check_flags(flags, tcp != NULL, error))
        return false;
    bool needs_tls = flags->tls_cert || (exposed && !flags->insecure);
    return !tcp || (load_tokens(flags, data_dir, tcp, access, error) &&
                    (!needs_tls || load_tls(flags, data_dir, tcp, access, error)));
}
