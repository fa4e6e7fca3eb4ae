#include "core/env/task/tokens.h"

#include "core/base/utf8.h"

#include <string.h>

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_keyword(const char *text) {
    static const char *const keywords[] = {"and", "or", "not", "if", "else"};
    for (size_t i = 0; i < FRL_COUNT(keywords); i++)
        if (strcmp(keywords[i], text) == 0)
            return true;
    return false;
}

bool frl_is_free_name(const char *text) {
    return text[0] && !is_digit(text[0]) && !text[strspn(text, NAME_CHARACTERS)] && !is_keyword(text);
}

// YAML cuts `[uniform(0, 1), 2]` at every comma, and joining the items mends that.
// NOLINTNEXTLINE(misc-no-recursion): no deeper than FRL_MAX_YAML_DEPTH
static bool write_node(frl_task_compiler *c, const frl_yaml *node, int depth, frl_expr_text *out) {
    if (out->text.size + strlen(node->text) > FRL_MAX_EXPRESSION_BYTES)
        return frl_reject(c, "the expression is longer than the limit of %d bytes", FRL_MAX_EXPRESSION_BYTES);
    if (node->kind == FRL_YAML_SCALAR) {
        frl_buffer_append(&out->pieces, &(frl_text_piece){node, out->text.size}, sizeof(frl_text_piece));
        frl_buffer_printf(&out->text, "%s", node->text);
        return true;
    }
    if (node->kind != FRL_YAML_LIST || depth == FRL_MAX_YAML_DEPTH)
        return frl_reject(c, "expected an expression, not %s%s", frl_yaml_describe(node).text,
                          node->kind != FRL_YAML_MAPPING  ? ""
                          : frl_yaml_find(node, "weight") ? "; write a weight as a factor, as in -0.5 * x"
                                                          : "; put quotes around one that holds \": \"");
    frl_buffer_printf(&out->text, "[");
    for (int i = 0; i < node->count; i++) {
        frl_buffer_printf(&out->text, "%s", i ? ", " : "");
        if (!write_node(c, node->items[i].value, depth + 1, out))
            return false;
    }
    frl_buffer_printf(&out->text, "]");
    return true;
}

bool frl_expr_text_from(frl_task_compiler *c, const frl_yaml *node, frl_expr_text *out) {
    frl_buffer_extend(&out->text, 0);
    if (!write_node(c, node, 0, out))
        return false;
    return (out->text.data && !out->text.failed && !out->pieces.failed) || frl_refuse_no_memory(c);
}

// All that could belong to it, so that "2x" is one bad number.
static size_t number_length(const char *at) {
    bool hexadecimal = at[0] == '0' && (at[1] == 'x' || at[1] == 'X');
    size_t length = strspn(at, NAME_CHARACTERS ".");
    bool signed_exponent =
        !hexadecimal && strchr("eE", at[length - 1]) && (at[length] == '-' || at[length] == '+');
    return signed_exponent ? length + 1 + strspn(at + length + 1, NAME_CHARACTERS ".") : length;
}

static size_t symbol_length(const char *at) {
    if ((at[0] == '*' && at[1] == '*') || (strchr("<>=!", at[0]) && at[1] == '='))
        return 2;
    return strchr("+-*/%<>()[],.:", at[0]) != NULL;
}

static void refuse_character(frl_task_compiler *c, const char *at) {
    static const struct {
        char character;
        const char *remedy;
    } habits[] = {
        {'^', "write ** for a power"},
        {'&', "write `and`"},
        {'|', "write `or`"},
        {'!', "write `not`"},
        {'=', "write == to compare; arguments have no names"},
        {'?', "write `a if condition else b`"},
        {'@', "write dot(a, b)"},
        {'#', "a comment cannot stand inside an expression"},
    };
    const char *remedy = "remove it, or type it again in plain ASCII";
    for (size_t i = 0; i < FRL_COUNT(habits); i++)
        remedy = habits[i].character == *at ? habits[i].remedy : remedy;
    uint32_t code_point = 0;
    char character[8] = "";
    size_t length = frl_utf8_decode(at, strlen(at), &code_point);
    memcpy(character, at, FRL_MAX(length, 1));
    frl_compile_error(c, "unexpected %s; %s",
                      frl_yaml_describe(&(frl_yaml){.kind = FRL_YAML_SCALAR, .text = character}).text,
                      remedy);
}

// 0 on failure.
static size_t measure(frl_task_compiler *c, const char *at, frl_expr_token_kind *kind) {
    if (is_digit(at[0]) || (at[0] == '.' && is_digit(at[1]))) {
        *kind = FRL_TOKEN_NUMBER;
        return number_length(at);
    }
    if (strchr(NAME_CHARACTERS, at[0])) {
        *kind = FRL_TOKEN_NAME;
        return strspn(at, NAME_CHARACTERS);
    }
    if (at[0] == '"' || at[0] == '\'') {
        const char *closing = strchr(at + 1, at[0]);
        *kind = FRL_TOKEN_TEXT;
        if (!closing)
            frl_compile_error(c, "this %c is never closed", at[0]);
        return closing ? (size_t)(closing + 1 - at) : 0;
    }
    *kind = FRL_TOKEN_SYMBOL;
    if (symbol_length(at) == 0)
        refuse_character(c, at);
    return symbol_length(at);
}

static bool read_token(frl_task_compiler *c, const char *at, frl_expr_token *token) {
    size_t length = measure(c, at, &token->kind);
    if (length == 0)
        return false;
    if (length >= sizeof token->text)
        return frl_reject(c, "\"%.20s...\" is longer than the limit of %d bytes", at, FRL_MAX_NAME_BYTES - 1);
    size_t quotes = token->kind == FRL_TOKEN_TEXT;
    memcpy(token->text, at + quotes, length - 2 * quotes);
    token->end = token->start + length;
    if (token->kind == FRL_TOKEN_NAME && is_keyword(token->text))
        token->kind = FRL_TOKEN_SYMBOL;
    return token->kind != FRL_TOKEN_NUMBER ||
           frl_yaml_number(&(frl_yaml){.text = token->text}, &token->number) ||
           frl_reject(c, "\"%s\" is not a finite number; write one as 2, 0.5 or 1e-3, and * to multiply",
                      token->text);
}

void frl_next_token(frl_task_compiler *c, frl_expr_token *token) {
    const char *text = c->place.text->text.data;
    size_t start = token->end + strspn(text + token->end, " \t\r\n");
    start += strncmp(text + start, ".inf", 4) == 0 &&
             strspn(text + start + 1, NAME_CHARACTERS) == 3; // YAML's spelling
    *token = (frl_expr_token){.start = start, .end = start};
    c->place.offset = start;
    if (c->failed || !text[start] || !read_token(c, text + start, token))
        token->kind = FRL_TOKEN_END;
}
