// The words of an expression.
#pragma once

#include "core/env/task/compiler.h"

typedef enum {
    FRL_TOKEN_END, // also after a failure
    FRL_TOKEN_NUMBER,
    FRL_TOKEN_NAME,
    FRL_TOKEN_TEXT,   // in quotes, which `text` leaves out
    FRL_TOKEN_SYMBOL, // or a keyword
} frl_expr_token_kind;

typedef struct {
    frl_expr_token_kind kind;
    size_t start, end; // offsets in the expression
    double number;
    char text[FRL_MAX_NAME_BYTES];
} frl_expr_token;

// Writes a scalar, or a list of them in brackets. The caller frees both buffers.
bool frl_expr_text_from(frl_task_compiler *c, const frl_yaml *node, frl_expr_text *out);

// Replaces a token with the one after it, in the text of the compiler's place. Start with a zeroed one.
void frl_next_token(frl_task_compiler *c, frl_expr_token *token);
