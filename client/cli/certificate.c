#include "client/cli/certificate.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <string.h>

enum { VALID_DAYS = 3650, SERIAL_BITS = 127, MAX_DNS_NAME_BYTES = 253 };

static bool is_ip_address(const char *host) {
    ASN1_OCTET_STRING *number = a2i_IPADDRESS(host);
    bool parsed = number && !strchr(host, ' ');
    ASN1_OCTET_STRING_free(number);
    return parsed;
}

bool frl_certificate_check_host(const char *host, frl_error *error) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_";
    const char *name = strncmp(host, "*.", 2) == 0 ? host + 2 : host;
    size_t length = strlen(name);
    bool is_name = length > 0 && length <= MAX_DNS_NAME_BYTES && strspn(name, allowed) == length &&
                   name[0] != '.' && name[length - 1] != '.' && !strstr(name, "..");
    return is_name || is_ip_address(host) ||
           frl_fail(
               error, FRL_BAD_INPUT,
               "--host \"%s\" is not a host's name or IP address; give one for each --host, with no port "
               "or brackets",
               host);
}

static bool add_host(GENERAL_NAMES *names, const char *host) {
    GENERAL_NAME *name =
        a2i_GENERAL_NAME(NULL, NULL, NULL, is_ip_address(host) ? GEN_IPADD : GEN_DNS, host, 0);
    if (name && sk_GENERAL_NAME_push(names, name))
        return true;
    GENERAL_NAME_free(name);
    return false;
}

static bool add_hosts(X509 *certificate, const char *const *hosts, int count) {
    GENERAL_NAMES *names = GENERAL_NAMES_new();
    bool ok = names != NULL;
    for (int i = 0; ok && i < count; i++)
        ok = add_host(names, hosts[i]);
    ok = ok && X509_add1_ext_i2d(certificate, NID_subject_alt_name, names, 0, X509V3_ADD_DEFAULT) == 1;
    GENERAL_NAMES_free(names);
    return ok;
}

static bool add_extension(X509 *certificate, int kind, const char *value) {
    X509V3_CTX context;
    X509V3_set_ctx(&context, certificate, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, kind, value);
    bool added = extension && X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    return added;
}

// The serial is in the subject too, so that one file of trusted certificates can hold several daemons'.
static bool name_uniquely(X509 *certificate) {
    BIGNUM *serial = BN_new();
    char *digits = serial && BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY)
                       ? BN_bn2hex(serial)
                       : NULL;
    char name[64];
    snprintf(name, sizeof name, "fastrld %s", digits ? digits : "");
    X509_NAME *subject = X509_get_subject_name(certificate);
    bool ok =
        digits && BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate)) &&
        X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, (const unsigned char *)name, -1, -1, 0) &&
        X509_set_issuer_name(certificate, subject);
    OPENSSL_free(digits);
    BN_free(serial);
    return ok;
}

// It is no authority: trusting it trusts this one key, for these hosts. It starts a day ago, for slow clocks.
static bool fill(X509 *certificate, EVP_PKEY *key, const char *const *hosts, int count) {
    return X509_set_version(certificate, X509_VERSION_3) && name_uniquely(certificate) &&
           X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, NULL) &&
           X509_time_adj_ex(X509_getm_notAfter(certificate), VALID_DAYS, 0, NULL) &&
           X509_set_pubkey(certificate, key) && add_hosts(certificate, hosts, count) &&
           add_extension(certificate, NID_basic_constraints, "critical,CA:FALSE") &&
           add_extension(certificate, NID_ext_key_usage, "serverAuth") &&
           add_extension(certificate, NID_subject_key_identifier, "hash") &&
           X509_sign(certificate, key, EVP_sha256());
}

static bool move_text(BIO *from, frl_buffer *to) {
    char *text = NULL;
    long size = BIO_get_mem_data(from, &text);
    frl_buffer_append(to, text, (size_t)size);
    return !to->failed && BIO_reset(from) == 1;
}

bool frl_certificate_make(const char *const *hosts, int count, frl_buffer *certificate, frl_buffer *key,
                          frl_error *error) {
    EVP_PKEY *pair = EVP_EC_gen("P-256");
    X509 *made = X509_new();
    BIO *text = BIO_new(BIO_s_mem());
    bool ok = pair && made && text && fill(made, pair, hosts, count) && PEM_write_bio_X509(text, made) &&
              move_text(text, certificate) &&
              PEM_write_bio_PrivateKey(text, pair, NULL, NULL, 0, NULL, NULL) && move_text(text, key);
    BIO_free(text);
    X509_free(made);
    EVP_PKEY_free(pair);
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    return ok ||
           frl_fail(error, FRL_INTERNAL, "cannot make a certificate: %s", reason ? reason : "out of memory");
}

bool frl_certificate_check_covers(const char *path, const char *host, frl_error *error) {
    BIO *file = BIO_new_file(path, "r");
    X509 *certificate = file ? PEM_read_bio_X509(file, NULL, NULL, "") : NULL;
    bool covers = certificate &&
                  (is_ip_address(host) ? X509_check_ip_asc(certificate, host, 0)
                                       : X509_check_host(certificate, host, 0,
                                                         X509_CHECK_FLAG_NEVER_CHECK_SUBJECT, NULL)) == 1;
    X509_free(certificate);
    BIO_free(file);
    return covers || frl_fail(error, FRL_BAD_INPUT,
                              "%s is there already and is not a certificate for %s; remove it and its key to "
                              "make new ones, or choose another folder with --out",
                              path, host);
}
