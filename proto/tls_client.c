// A client's side of the handshake, and what to tell the user when it fails.
#include "proto/tcp.h"
#include "proto/tls_session.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

static bool trust(SSL_CTX *context, const char *path, frl_error *error) {
    if (!path[0]) {
        SSL_CTX_set_default_verify_paths(context);
        return true;
    }
    STACK_OF(X509) *all = frl_tls_read_certificates(path, error);
    if (!all)
        return false;
    for (int i = 0; i < sk_X509_num(all); i++)
        X509_STORE_add_cert(SSL_CTX_get_cert_store(context), sk_X509_value(all, i));
    sk_X509_pop_free(all, X509_free);
    // The file may hold the daemon's own certificate, or a lab's authority, and not the root above it.
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
    return true;
}

static bool expect_host(SSL *session, const char *host) {
    char name[FRL_MAX_NAME_BYTES];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(host, "%"), host); // without an IPv6 zone
    if (name[strlen(name) - 1] == '.')
        name[strlen(name) - 1] = '\0';
    SSL_set_verify(session, SSL_VERIFY_PEER, NULL);
    SSL_set_hostflags(session, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), name) ||
           (SSL_set1_host(session, name) && SSL_set_tlsext_host_name(session, name));
}

static SSL *open_session(int descriptor, const frl_endpoint *endpoint, frl_error *error) {
    SSL_CTX *context = frl_tls_context(TLS_client_method());
    if (context && !trust(context, endpoint->tls_ca, error)) {
        SSL_CTX_free(context);
        return NULL;
    }
    SSL *session = context ? SSL_new(context) : NULL;
    SSL_CTX_free(context);
    if (session && expect_host(session, endpoint->address.host) && SSL_set_fd(session, descriptor) &&
        SSL_set_alpn_protos(session, FRL_ALPN_H2, FRL_ALPN_H2_BYTES) == 0)
        return session;
    frl_error_set(error, FRL_INTERNAL, "cannot set up TLS: %s", frl_tls_reason());
    SSL_free(session);
    return NULL;
}

static bool reject_certificate(long verdict, const frl_endpoint *endpoint, frl_error *error) {
    const char *where = endpoint->address.text;
    const char *reason = X509_verify_cert_error_string(verdict);
    if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH)
        return frl_fail(
            error, FRL_BAD_INPUT,
            "the certificate of %s is not for the name %s; connect by a name that it lists, or make "
            "one with `fastrl-client credentials --host %s`",
            where, endpoint->address.host, endpoint->address.host);
    if (verdict == X509_V_ERR_CERT_HAS_EXPIRED || verdict == X509_V_ERR_CERT_NOT_YET_VALID)
        return frl_fail(
            error, FRL_BAD_INPUT,
            "the certificate of %s is out of date (%s); check this machine's clock, or replace it", where,
            reason);
    return frl_fail(error, FRL_BAD_INPUT,
                    "the certificate of %s is not trusted by %s (%s); give --tls-ca with that "
                    "daemon's " FRL_CERTIFICATE_FILE,
                    where, endpoint->tls_ca[0] ? endpoint->tls_ca : "this system", reason);
}

static bool explain_failure(SSL *session, int cause, const frl_endpoint *endpoint, frl_error *error) {
    const char *where = endpoint->address.text;
    int reason = ERR_GET_REASON(ERR_peek_error());
    if (SSL_get_verify_result(session) != X509_V_OK)
        return reject_certificate(SSL_get_verify_result(session), endpoint, error);
    if (cause != SSL_ERROR_SSL || reason == SSL_R_UNEXPECTED_EOF_WHILE_READING)
        return frl_fail(error, FRL_UNAVAILABLE,
                        "%s hung up during the TLS handshake; check that it is a running fastrld", where);
    if (reason == SSL_R_WRONG_VERSION_NUMBER || reason == SSL_R_PACKET_LENGTH_TOO_LONG)
        return frl_fail(
            error, FRL_BAD_INPUT,
            "%s does not speak TLS; start its daemon with --tls-cert, or %sgive --insecure to send "
            "the token in the clear",
            where, endpoint->tls_ca[0] ? "in place of --tls-ca " : "");
    return frl_fail(error, FRL_BAD_INPUT, "the TLS handshake with %s failed (%s); check that it is a fastrld",
                    where, frl_tls_reason());
}

static bool shake_hands(SSL *session, const frl_endpoint *endpoint, double deadline, frl_error *error) {
    ERR_clear_error();
    for (int result; (result = SSL_connect(session)) != 1;) {
        int cause = SSL_get_error(session, result);
        if (cause != SSL_ERROR_WANT_READ && cause != SSL_ERROR_WANT_WRITE)
            return explain_failure(session, cause, endpoint, error);
        if (!frl_tcp_wait(SSL_get_fd(session), cause == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, deadline))
            return frl_fail(error, FRL_UNAVAILABLE,
                            "%s did not finish the TLS handshake in time; check that it is a running fastrld",
                            endpoint->address.text);
    }
    const unsigned char *protocol = NULL;
    unsigned size = 0;
    SSL_get0_alpn_selected(session, &protocol, &size); // OpenSSL lets through only the one that was offered
    return size > 0 ||
           frl_fail(error, FRL_BAD_INPUT, "%s speaks TLS but not HTTP/2; check that it is a fastrld",
                    endpoint->address.text);
}

frl_tls *frl_tls_connect(int descriptor, const frl_endpoint *endpoint, double deadline, frl_error *error) {
    SSL *session = open_session(descriptor, endpoint, error);
    if (!session || !shake_hands(session, endpoint, deadline, error)) {
        SSL_free(session);
        return NULL;
    }
    frl_tls *tls = frl_tls_wrap(session);
    if (!tls)
        frl_error_set(error, FRL_NO_MEMORY, "out of memory for a connection");
    return tls;
}
