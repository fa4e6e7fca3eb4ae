// TLS 1.2 or later with ALPN h2, by OpenSSL.
#pragma once

#include "core/base/buffer.h"
#include "proto/endpoint.h"

#include <sys/types.h>

typedef struct frl_tls_identity frl_tls_identity;
typedef struct frl_tls frl_tls;

// A server's certificate chain and key, from PEM files. Refuses a certificate that has expired.
frl_tls_identity *frl_tls_identity_load(const char *certificate_path, const char *key_path, frl_error *error);
void frl_tls_identity_free(frl_tls_identity *identity); // may be NULL

// The rest is private to proto/.

// A server's end, whose handshake goes on inside frl_tls_decrypt. NULL when memory has run out.
frl_tls *frl_tls_accept(frl_tls_identity *identity);

// A client's end, once the handshake on the socket is done and the server's certificate and name are
// verified.
frl_tls *frl_tls_connect(int descriptor, const frl_endpoint *endpoint, double deadline, frl_error *error);

bool frl_tls_is_ready(const frl_tls *tls); // the handshake is done

// Lends bytes from the socket, which must last until frl_tls_decrypt has given 0 or less.
void frl_tls_feed(frl_tls *tls, const char *data, size_t size);

// The size of the next plain bytes; 0 when it needs more from the socket; -1 at the end or on failure.
ssize_t frl_tls_decrypt(frl_tls *tls, char *plain, size_t capacity);

bool frl_tls_encrypt(frl_tls *tls, const char *plain, size_t size);
void frl_tls_say_goodbye(frl_tls *tls);

// What the functions above have left for the socket. The caller writes and clears it.
frl_buffer *frl_tls_output(frl_tls *tls);

void frl_tls_free(frl_tls *tls); // may be NULL
