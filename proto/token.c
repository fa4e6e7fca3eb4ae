#include "proto/token.h"

#include "core/base/file.h"

#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <string.h>

enum { RANDOM_BYTES = 32, MIN_DISTINCT_CHARACTERS = 8 };

static bool is_blank(char character) {
    return character == ' ' || (character >= '\t' && character <= '\r');
}

bool frl_token_parse(const char *text, size_t size, frl_token *token, frl_error *error) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    size_t start = size >= 3 && memcmp(text, byte_order_mark, 3) == 0 ? 3 : 0;
    while (start < size && is_blank(text[start]))
        start++;
    while (start < size && is_blank(text[size - 1]))
        size--;
    if (start == size)
        return frl_fail(error, FRL_BAD_INPUT,
                        "there is no token in it; `fastrl-client credentials` makes one");
    for (size_t i = start; i < size; i++)
        if ((unsigned char)text[i] <= ' ' || (unsigned char)text[i] > '~')
            return frl_fail(error, FRL_BAD_INPUT,
                            "a token is one word of ASCII, and byte %zu does not fit; save it alone, as "
                            "ASCII or UTF-8 text",
                            i + 1);
    if (size - start > FRL_MAX_TOKEN_BYTES)
        return frl_fail(error, FRL_BAD_INPUT, "a token has at most %d characters, and this has %zu",
                        FRL_MAX_TOKEN_BYTES, size - start);
    *token = (frl_token){0};
    memcpy(token->text, text + start, size - start);
    return true;
}

bool frl_token_read(const char *path, frl_token *token, frl_error *error) {
    frl_buffer text = {0};
    bool ok = frl_file_read(path, FRL_MAX_TOKEN_FILE_BYTES, &text, error);
    if (ok && !(ok = frl_token_parse(text.data, text.size, token, error)))
        frl_error_prefix(error, "%s", path);
    frl_buffer_free(&text);
    return ok;
}

static int count_distinct(const char *text) {
    int count = 0;
    for (; *text; text++)
        count += !strchr(text + 1, *text);
    return count;
}

static bool repeats_itself(const char *text, size_t length) {
    for (size_t period = 1; period <= length / 2; period++)
        if (memcmp(text, text + period, length - period) == 0)
            return true;
    return false;
}

bool frl_token_check_strength(const frl_token *token, frl_error *error) {
    size_t length = strlen(token->text);
    if (length < FRL_MIN_TOKEN_BYTES)
        return frl_fail(error, FRL_BAD_INPUT,
                        "the token has %zu characters and needs %d; `fastrl-client credentials` makes one",
                        length, FRL_MIN_TOKEN_BYTES);
    if (count_distinct(token->text) < MIN_DISTINCT_CHARACTERS || repeats_itself(token->text, length))
        return frl_fail(error, FRL_BAD_INPUT,
                        "the token is too easy to guess; `fastrl-client credentials` makes a random one");
    return true;
}

bool frl_token_matches(const frl_token *known, const frl_token *offered) {
    return known->text[0] && CRYPTO_memcmp(known->text, offered->text, sizeof known->text) == 0;
}

bool frl_token_generate(frl_token *token, frl_error *error) {
    unsigned char bytes[RANDOM_BYTES];
    if (RAND_priv_bytes(bytes, sizeof bytes) != 1)
        return frl_fail(error, FRL_IO_FAILED, "the system gave no random bytes for a token");
    *token = (frl_token){0};
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(token->text + 2 * i, 3, "%02x", bytes[i]);
    return true;
}
