// A TLS session between two buffers: the connection does the socket's reading and writing.
#include "core/base/file.h"
#include "proto/tls_session.h"

#include <openssl/err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct frl_tls {
    SSL *session;
    const char *input;
    size_t input_size;
    frl_buffer output;
    bool ready, failed;
};

static int read_input(BIO *link, char *data, size_t capacity, size_t *size) {
    frl_tls *tls = BIO_get_data(link);
    BIO_clear_retry_flags(link);
    *size = FRL_MIN(capacity, tls->input_size);
    if (*size == 0) {
        BIO_set_retry_read(link);
        return 0;
    }
    memcpy(data, tls->input, *size);
    tls->input += *size;
    tls->input_size -= *size;
    return 1;
}

static int write_output(BIO *link, const char *data, size_t size, size_t *written) {
    frl_tls *tls = BIO_get_data(link);
    frl_buffer_append(&tls->output, data, size);
    *written = size;
    return !tls->output.failed;
}

static long control(BIO *link, int command, long number, void *pointer) {
    (void)link, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static BIO_METHOD *link_method;

static void define_link_method(void) {
    link_method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "fastrl");
    if (!link_method)
        return;
    BIO_meth_set_read_ex(link_method, read_input);
    BIO_meth_set_write_ex(link_method, write_output);
    BIO_meth_set_ctrl(link_method, control);
}

frl_tls *frl_tls_wrap(SSL *session) {
    static pthread_once_t defined = PTHREAD_ONCE_INIT;
    pthread_once(&defined, define_link_method);
    frl_tls *tls = calloc(1, sizeof *tls);
    BIO *link = tls && link_method ? BIO_new(link_method) : NULL;
    if (!link) {
        free(tls);
        SSL_free(session);
        return NULL;
    }
    BIO_set_data(link, tls);
    BIO_set_init(link, 1);
    SSL_set_bio(session, link, link);
    tls->session = session;
    tls->ready = SSL_is_init_finished(session);
    return tls;
}

void frl_tls_free(frl_tls *tls) {
    if (!tls)
        return;
    SSL_free(tls->session);
    frl_buffer_free(&tls->output);
    free(tls);
}

bool frl_tls_is_ready(const frl_tls *tls) {
    return tls->ready;
}

frl_buffer *frl_tls_output(frl_tls *tls) {
    return &tls->output;
}

void frl_tls_feed(frl_tls *tls, const char *data, size_t size) {
    tls->input = data;
    tls->input_size = size;
}

ssize_t frl_tls_decrypt(frl_tls *tls, char *plain, size_t capacity) {
    size_t size = 0;
    ERR_clear_error();
    int cause = SSL_get_error(tls->session, SSL_read_ex(tls->session, plain, capacity, &size));
    tls->ready |= SSL_is_init_finished(tls->session);
    if (cause == SSL_ERROR_NONE || cause == SSL_ERROR_WANT_READ)
        return (ssize_t)size;
    tls->failed = cause != SSL_ERROR_ZERO_RETURN;
    return -1;
}

bool frl_tls_encrypt(frl_tls *tls, const char *plain, size_t size) {
    size_t written = 0;
    tls->failed = tls->failed || (size > 0 && !SSL_write_ex(tls->session, plain, size, &written));
    return !tls->failed;
}

void frl_tls_say_goodbye(frl_tls *tls) {
    if (tls->ready && !tls->failed)
        SSL_shutdown(tls->session);
}

SSL_CTX *frl_tls_context(const SSL_METHOD *method) {
    ERR_clear_error();
    SSL_CTX *context = SSL_CTX_new(method);
    if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) ||
        !SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20")) {
        SSL_CTX_free(context);
        return NULL;
    }
    // Connections last long, so nothing is kept for resuming one.
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION | SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    return context;
}

const char *frl_tls_reason(void) {
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return reason ? reason : "no reason was given";
}

BIO *frl_tls_open_pem(const char *path, frl_error *error) {
    frl_buffer text = {0};
    BIO *file = NULL;
    if (frl_file_read(path, FRL_MAX_PEM_BYTES, &text, error) &&
        (!(file = BIO_new(BIO_s_mem())) || BIO_write(file, text.data, (int)text.size) != (int)text.size)) {
        BIO_free(file);
        file = NULL;
        frl_error_set(error, FRL_NO_MEMORY, "out of memory while reading %s", path);
    }
    if (file)
        BIO_set_mem_eof_return(file, 0);
    frl_buffer_free(&text);
    return file;
}

STACK_OF(X509) * frl_tls_read_certificates(const char *path, frl_error *error) {
    BIO *file = frl_tls_open_pem(path, error);
    if (!file)
        return NULL;
    ERR_clear_error();
    STACK_OF(X509) *all = sk_X509_new_null();
    for (X509 *next; all && (next = PEM_read_bio_X509(file, NULL, NULL, ""));)
        if (!sk_X509_push(all, next))
            X509_free(next);
    BIO_free(file);
    bool at_end = ERR_GET_REASON(ERR_peek_error()) == PEM_R_NO_START_LINE;
    const char *reason = frl_tls_reason();
    if (at_end && sk_X509_num(all) > 0)
        return all;
    sk_X509_pop_free(all, X509_free);
    frl_error_set(error, FRL_BAD_INPUT,
                  "%s is not a certificate in PEM form (%s); name a file such as " FRL_CERTIFICATE_FILE
                  " from `fastrl-client credentials`",
                  path, reason);
    return NULL;
}
