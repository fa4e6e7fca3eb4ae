// An address or a token, as a flag or a file gives it. Nothing is looked up or connected to.
#include "proto/address.h"
#include "proto/token.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

// The daemon hands an address's text to its actors.
static void check_address(const char *text) {
    frl_address address;
    frl_address again;
    frl_error error = {0};
    if (!frl_address_parse(text, &address, &error)) {
        fuzz_check_refusal(&error);
        return;
    }
    FUZZ_REQUIRE_OK(frl_address_parse(address.text, &again, &error), error);
    FUZZ_REQUIRE(again.kind == address.kind && strcmp(again.text, address.text) == 0);
}

static void run(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    check_address(text);
    free(text);

    frl_token token;
    frl_error error = {0};
    if (frl_token_parse((const char *)data, size, &token, &error) && frl_token_check_strength(&token, &error))
        FUZZ_REQUIRE(frl_token_matches(&token, &token) && !strpbrk(token.text, " \r\n"));
    else
        fuzz_check_refusal(&error);
}

static void prepare(void) {
    static const char *const seeds[] = {"unix:folder/socket", "unix:///socket/", "daemon.example:7433",
                                        "[::1]:0", "\xef\xbb\xbf Xq7rT2mK9vB4nL8wZ1pD5hF3Gy6sJ0cV\r\n"};
    for (size_t i = 0; i < FRL_COUNT(seeds); i++)
        fuzz_add_text_seed(seeds[i]);
    fuzz_add_word("unix:~/");
}

const fuzz_target fuzz_words = {"words", 10000, 5000, prepare, run, fuzz_mutate_text};
