// Python's grammar of expressions, by recursive descent. It builds as it goes, so there is no syntax tree.
#include "core/env/task/tokens.h"

#include <string.h>

typedef struct {
    frl_task_compiler *c;
    frl_expr_token token; // the next one
} parser;

static bool sees(const parser *p, const char *symbol) {
    return p->token.kind == FRL_TOKEN_SYMBOL && strcmp(p->token.text, symbol) == 0;
}

static bool accept(parser *p, const char *symbol) {
    if (!sees(p, symbol))
        return false;
    frl_next_token(p->c, &p->token);
    return true;
}

// Takes the next token if it is one of these, which end in NULL.
static const char *accept_any(parser *p, const char *const *symbols) {
    while (*symbols && !accept(p, *symbols))
        symbols++;
    return *symbols;
}

// For a call that builds: its failure is blamed on this offset.
static frl_task_compiler *at(const parser *p, size_t offset) {
    p->c->place.offset = offset;
    return p->c;
}

static void *refuse_token(const parser *p, const char *expected) {
    if (p->token.kind == FRL_TOKEN_END)
        return frl_refuse(at(p, p->token.start), "expected %s, but the expression ends", expected);
    return frl_refuse(at(p, p->token.start), "expected %s, not \"%s\"", expected, p->token.text);
}

// NOLINTBEGIN(misc-no-recursion): every cycle passes `nested`, which stops at FRL_MAX_EXPRESSION_NESTING

static frl_expr *conditional(parser *p);
static frl_expr *signed_value(parser *p);

static frl_expr *nested(parser *p, frl_expr *(*rule)(parser *p)) {
    if (p->c->nesting == FRL_MAX_EXPRESSION_NESTING)
        return frl_refuse(p->c, "nested deeper than the limit of %d levels", FRL_MAX_EXPRESSION_NESTING);
    p->c->nesting++;
    frl_expr *expr = rule(p);
    p->c->nesting--;
    return expr;
}

// A call's arguments if there is a name, and otherwise a vector's items.
static frl_expr *listed(parser *p, const char *name, size_t start) {
    const char *closing = name ? ")" : "]";
    frl_buffer items = {0};
    while (!p->c->failed && !accept(p, closing)) {
        frl_expr *item = nested(p, conditional);
        frl_buffer_append(&items, &item, sizeof(frl_expr *));
        if (name && p->token.kind == FRL_TOKEN_END)
            frl_compile_error(
                at(p, start),
                "%s( is never closed; inside {...}, put an expression that holds a comma in quotes", name);
        else if (!accept(p, ",") && !sees(p, closing))
            refuse_token(p, name ? "\",\" or \")\"" : "\",\" or \"]\"");
    }
    frl_expr *const *operands = (frl_expr *const *)items.data;
    int count = (int)(items.size / sizeof(frl_expr *));
    frl_expr *expr = items.failed ? frl_refuse_no_memory(p->c) : NULL;
    if (!p->c->failed)
        expr = name ? frl_expr_call(at(p, start), name, operands, count)
                    : frl_expr_join(at(p, start), operands, count);
    frl_buffer_free(&items);
    return expr;
}

static frl_expr *quoted(frl_task_compiler *c, const char *text) {
    frl_expr *expr = frl_expr_new(c, FRL_EXPR_TEXT, 1, 1);
    char *kept = FRL_ALLOCATE(c, char, strlen(text) + 1);
    if (!expr || !kept)
        return NULL;
    expr->text = memcpy(kept, text, strlen(text) + 1);
    return expr;
}

static frl_expr *atom(parser *p) {
    frl_expr_token token = p->token;
    if (accept(p, "["))
        return listed(p, NULL, token.start);
    if (accept(p, "(")) {
        frl_expr *inner = nested(p, conditional);
        return accept(p, ")") ? inner : refuse_token(p, "\")\"");
    }
    if (token.kind == FRL_TOKEN_SYMBOL || token.kind == FRL_TOKEN_END)
        return refuse_token(p, "a number, a name or a bracket");

    frl_next_token(p->c, &p->token);
    if (token.kind == FRL_TOKEN_NUMBER)
        return frl_expr_number(p->c, token.number);
    if (token.kind == FRL_TOKEN_TEXT)
        return quoted(p->c, token.text);
    return accept(p, "(") ? listed(p, token.text, token.start)
                          : frl_expr_look_up(at(p, token.start), token.text);
}

static frl_expr *optional_bound(parser *p) {
    return sees(p, ":") || sees(p, ",") || sees(p, "]") ? NULL : nested(p, conditional);
}

static frl_subscript subscript(parser *p) {
    frl_subscript s = {.start = sees(p, ":") ? NULL : nested(p, conditional)};
    s.is_slice = accept(p, ":");
    s.stop = s.is_slice ? optional_bound(p) : NULL;
    s.step = s.is_slice && accept(p, ":") ? optional_bound(p) : NULL;
    return s;
}

static frl_expr *indexed(parser *p, frl_expr *from, size_t start) {
    frl_subscript subscripts[2] = {subscript(p)};
    int count = 1;
    if (accept(p, ","))
        subscripts[count++] = subscript(p);
    if (p->c->failed || !accept(p, "]"))
        return refuse_token(p, "\"]\"");
    return frl_expr_index(at(p, start), from, subscripts, count);
}

static frl_expr *member(parser *p, frl_expr *from) {
    if (p->token.kind != FRL_TOKEN_NAME)
        return refuse_token(p, "a field's name");
    frl_task_compiler *c = at(p, p->token.start);
    frl_expr *expr = from->kind == FRL_EXPR_PARTS ? frl_expr_field(c, from, p->token.text)
                                                  : frl_expr_component(c, from, p->token.text);
    frl_next_token(c, &p->token);
    return expr;
}

static frl_expr *power(parser *p) {
    frl_expr *expr = atom(p);
    while (expr) {
        size_t start = p->token.start;
        if (accept(p, "["))
            expr = indexed(p, expr, start);
        else if (accept(p, "."))
            expr = member(p, expr);
        else if (accept(p, "**")) {
            frl_expr *exponent = nested(p, signed_value);
            return frl_expr_binary(at(p, start), "**", expr, exponent);
        } else
            break;
    }
    return expr;
}

static frl_expr *signed_value(parser *p) {
    size_t start = p->token.start;
    const char *sign = accept_any(p, (const char *[]){"-", "+", NULL});
    if (!sign)
        return power(p);
    frl_expr *operand = nested(p, signed_value);
    return sign[0] == '-' ? frl_expr_unary(at(p, start), "-", operand) : operand;
}

static frl_expr *from_left(parser *p, const char *const *symbols, frl_expr *(*operand)(parser *p)) {
    frl_expr *left = operand(p);
    while (left) {
        size_t start = p->token.start;
        const char *symbol = accept_any(p, symbols);
        if (!symbol)
            break;
        frl_expr *right = operand(p);
        left = frl_expr_binary(at(p, start), symbol, left, right);
    }
    return left;
}

static frl_expr *product(parser *p) {
    return from_left(p, (const char *[]){"*", "/", "%", NULL}, signed_value);
}

static frl_expr *sum(parser *p) {
    return from_left(p, (const char *[]){"+", "-", NULL}, product);
}

// `a < b < c` is `a < b and b < c`.
static frl_expr *comparison(parser *p) {
    static const char *const symbols[] = {"<", "<=", ">", ">=", "==", "!=", NULL};
    frl_expr *left = sum(p);
    frl_expr *all = NULL;
    while (left) {
        size_t start = p->token.start;
        const char *symbol = accept_any(p, symbols);
        if (!symbol)
            return all ? all : left;
        if (all &&
            !frl_expr_numeric(p->c, all)) // a draw that two comparisons share cannot stretch for just one
            return NULL;
        frl_expr *right = sum(p);
        frl_expr *holds = frl_expr_binary(at(p, start), symbol, left, right);
        all = all ? frl_expr_binary(p->c, "and", all, holds) : holds;
        left = all ? right : NULL;
    }
    return NULL;
}

static frl_expr *negation(parser *p) {
    size_t start = p->token.start;
    if (!accept(p, "not"))
        return comparison(p);
    frl_expr *operand = nested(p, negation);
    return frl_expr_unary(at(p, start), "not", operand);
}

static frl_expr *conjunction(parser *p) {
    return from_left(p, (const char *[]){"and", NULL}, negation);
}

static frl_expr *disjunction(parser *p) {
    return from_left(p, (const char *[]){"or", NULL}, conjunction);
}

static frl_expr *conditional(parser *p) {
    frl_expr *chosen = disjunction(p);
    size_t start = p->token.start;
    if (!chosen || !accept(p, "if"))
        return chosen;
    frl_expr *condition = disjunction(p);
    if (!accept(p, "else"))
        return refuse_token(p, "\"else\"");
    frl_expr *otherwise = nested(p, conditional);
    return frl_expr_operate(at(p, start), frl_operation_find("where", 3),
                            (frl_expr *[]){condition, chosen, otherwise});
}

frl_expr *frl_expr_parse(frl_task_compiler *c, frl_yaml_item entry) {
    frl_blame(c, entry);
    frl_expr_text text = {0};
    frl_expr *expr = NULL;
    if (!c->failed && frl_expr_text_from(c, entry.value, &text)) {
        parser p = {.c = c};
        c->place.text = &text;
        frl_next_token(c, &p.token);
        expr = nested(&p, conditional);
        if (p.token.kind != FRL_TOKEN_END)
            refuse_token(&p, sees(&p, ",") ? "an operator (a vector is [a, b], and a fraction 0.5)"
                                           : "an operator");
    }
    frl_blame(c, entry);
    frl_buffer_free(&text.text);
    frl_buffer_free(&text.pieces);
    return c->failed ? NULL : expr;
}

// NOLINTEND(misc-no-recursion)

frl_expr *frl_expr_parse_one_number(frl_task_compiler *c, frl_yaml_item entry) {
    frl_expr *expr = frl_expr_numeric(c, frl_expr_parse(c, entry));
    if (expr && frl_expr_size(expr) != 1)
        return frl_refuse(c, "expected one number, not %s; reduce it with sum(), norm(), any() or all()",
                          frl_describe_shape(expr).text);
    return expr;
}
