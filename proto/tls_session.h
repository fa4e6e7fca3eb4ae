// What tls.c shares with the two handshakes. Private to them.
#pragma once

#include "proto/tls.h"

#include <openssl/ssl.h>

#define FRL_ALPN_H2 ((const unsigned char *)"\2h2")
enum { FRL_ALPN_H2_BYTES = 3 };

// With the versions and ciphers that HTTP/2 allows. NULL when memory has run out.
SSL_CTX *frl_tls_context(const SSL_METHOD *method);

// Takes over the session, also on failure, and turns its reads and writes to memory.
frl_tls *frl_tls_wrap(SSL *session);

// The words for the first of OpenSSL's errors on this thread. Clears them all.
const char *frl_tls_reason(void);

// The certificates of a PEM file, of which there is at least one; for sk_X509_pop_free.
STACK_OF(X509) * frl_tls_read_certificates(const char *path, frl_error *error);

// A PEM file to read from, for BIO_free.
BIO *frl_tls_open_pem(const char *path, frl_error *error);
