// A server's certificate, and its side of the handshake.
#include "proto/tls_session.h"

#include <stdlib.h>

struct frl_tls_identity {
    SSL_CTX *context;
};

static int choose_h2(SSL *session, const unsigned char **chosen, unsigned char *chosen_size,
                     const unsigned char *offered, unsigned offered_size, void *context) {
    (void)session, (void)context;
    int result = SSL_select_next_proto((unsigned char **)chosen, chosen_size, FRL_ALPN_H2, FRL_ALPN_H2_BYTES,
                                       offered, offered_size);
    return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

static bool use_certificates(SSL_CTX *context, const char *path, frl_error *error) {
    STACK_OF(X509) *chain = frl_tls_read_certificates(path, error);
    if (!chain)
        return false;
    X509 *own = sk_X509_shift(chain);
    bool ok = X509_cmp_current_time(X509_get0_notAfter(own)) > 0 ||
              frl_fail(error, FRL_BAD_INPUT, "the certificate %s has expired; replace it", path);
    if (ok && !(SSL_CTX_use_certificate(context, own) && SSL_CTX_set1_chain(context, chain)))
        ok = frl_fail(error, FRL_BAD_INPUT, "cannot use the certificate %s (%s); replace it", path,
                      frl_tls_reason());
    X509_free(own);
    sk_X509_pop_free(chain, X509_free);
    return ok;
}

static bool use_key(SSL_CTX *context, const char *path, const char *certificate_path, frl_error *error) {
    BIO *file = frl_tls_open_pem(path, error);
    if (!file)
        return false;
    EVP_PKEY *key = PEM_read_bio_PrivateKey(file, NULL, NULL, ""); // so that it asks for no passphrase
    BIO_free(file);
    if (!key)
        return frl_fail(
            error, FRL_BAD_INPUT,
            "%s is not a private key in PEM form, or has a passphrase; name a file such as " FRL_KEY_FILE
            " from `fastrl-client credentials`",
            path);
    bool ok = X509_check_private_key(SSL_CTX_get0_certificate(context), key) &&
              SSL_CTX_use_PrivateKey(context, key);
    EVP_PKEY_free(key);
    return ok ||
           frl_fail(error, FRL_BAD_INPUT, "%s is not the key of %s; name the two that were made together",
                    path, certificate_path);
}

frl_tls_identity *frl_tls_identity_load(const char *certificate_path, const char *key_path,
                                        frl_error *error) {
    frl_tls_identity *identity = calloc(1, sizeof *identity);
    if (!identity || !(identity->context = frl_tls_context(TLS_server_method()))) {
        frl_error_set(error, FRL_INTERNAL, "cannot set up TLS: %s", frl_tls_reason());
    } else if (use_certificates(identity->context, certificate_path, error) &&
               use_key(identity->context, key_path, certificate_path, error)) {
        SSL_CTX_set_alpn_select_cb(identity->context, choose_h2, NULL);
        return identity;
    }
    frl_tls_identity_free(identity);
    return NULL;
}

void frl_tls_identity_free(frl_tls_identity *identity) {
    if (identity)
        SSL_CTX_free(identity->context);
    free(identity);
}

frl_tls *frl_tls_accept(frl_tls_identity *identity) {
    SSL *session = SSL_new(identity->context);
    if (!session)
        return NULL;
    SSL_set_accept_state(session);
    return frl_tls_wrap(session);
}
