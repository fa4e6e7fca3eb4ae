#include "core/base/flags.h"

#include "core/base/suggest.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HELP_COLUMN = 24 };

static bool asks_for_help(int count, char *const *arguments) {
    for (int i = 0; i < count && strcmp(arguments[i], "--") != 0; i++)
        if (strcmp(arguments[i], "--help") == 0 || strcmp(arguments[i], "-h") == 0)
            return true;
    return false;
}

// The flag that a word such as "--steps" or "--steps=5" names.
static const frl_flag *find_flag(const frl_flag *flags, size_t count, const char *word, frl_error *error) {
    char name[FRL_MAX_NAME_BYTES];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    frl_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < count; i++) {
        if (strcmp(flags[i].name, name) == 0)
            return &flags[i];
        if (flags[i].help)
            frl_suggest(&suggestion, flags[i].name);
    }
    frl_suggest(&suggestion, "--help");
    if (suggestion.best)
        frl_error_set(error, FRL_BAD_INPUT, "unknown flag \"%s\"; did you mean \"%s\"?", name,
                      suggestion.best);
    else
        frl_error_set(error, FRL_BAD_INPUT, "unknown flag \"%s\"; --help lists the flags", name);
    return NULL;
}

static bool add_word(frl_words *words, const char *word, frl_error *error) {
    if (words->count == FRL_MAX_FLAG_VALUES)
        return frl_fail(error, FRL_BAD_INPUT, "too many arguments at \"%s\"; the limit is %d of one kind",
                        word, FRL_MAX_FLAG_VALUES);
    words->items[words->count++] = word;
    return true;
}

static bool store_integer(const frl_flag *flag, const char *value, int64_t *field, frl_error *error) {
    char *end = NULL;
    errno = 0;
    long long number = strtoll(value, &end, 10);
    if (errno || *end || isspace((unsigned char)*value) || number < flag->min || number > flag->max)
        return frl_fail(error, FRL_BAD_INPUT,
                        "%s needs a whole number from %" PRId64 " to %" PRId64 ", not \"%s\"", flag->name,
                        flag->min, flag->max, value);
    *field = number;
    return true;
}

static bool store(const frl_flag *flag, const char *value, void *options, frl_error *error) {
    void *field = (char *)options + flag->offset;
    if (flag->kind == FRL_FLAG_SWITCH) {
        *(bool *)field = true;
        return !value ||
               frl_fail(error, FRL_BAD_INPUT, "%s takes no value; leave out \"=%s\"", flag->name, value);
    }
    if (!value || !*value)
        return frl_fail(error, FRL_BAD_INPUT, "%s needs a value: %s %s", flag->name, flag->name,
                        flag->value_name);
    if (flag->kind == FRL_FLAG_INTEGER)
        return store_integer(flag, value, field, error);
    if (flag->kind == FRL_FLAG_LIST)
        return add_word(field, value, error);
    *(const char **)field = value;
    return true;
}

bool frl_flags_parse(const frl_flag *flags, size_t flag_count, int argument_count, char *const *arguments,
                     void *options, frl_command_line *line, frl_error *error) {
    assert(flag_count <= FRL_MAX_FLAGS);
    *line = (frl_command_line){.help = asks_for_help(argument_count, arguments)};
    bool given[FRL_MAX_FLAGS] = {false};
    bool only_operands = false;
    for (int i = 0; i < argument_count && !line->help; i++) {
        const char *word = arguments[i];
        if (only_operands || word[0] != '-' || !word[1]) {
            if (!add_word(&line->operands, word, error))
                return false;
            continue;
        }
        if ((only_operands = strcmp(word, "--") == 0))
            continue;

        const frl_flag *flag = find_flag(flags, flag_count, word, error);
        if (!flag) {
            line->unknown_flag = word;
            return false;
        }
        if (given[flag - flags] && flag->kind != FRL_FLAG_LIST)
            return frl_fail(error, FRL_BAD_INPUT, "%s is given twice; keep one", flag->name);
        given[flag - flags] = true;

        // A following flag is never taken for a forgotten value.
        const char *value = strchr(word, '=');
        if (value)
            value++;
        else if (flag->kind != FRL_FLAG_SWITCH && i + 1 < argument_count &&
                 strncmp(arguments[i + 1], "--", 2) != 0)
            value = arguments[++i];
        if (!store(flag, value, options, error))
            return false;
    }
    return true;
}

void frl_flags_describe(const frl_flag *flags, size_t flag_count, frl_buffer *out) {
    for (size_t i = 0; i < flag_count; i++) {
        if (!flags[i].help)
            continue;
        char usage[FRL_MAX_NAME_BYTES];
        snprintf(usage, sizeof usage, "%s %s", flags[i].name, flags[i].value_name ? flags[i].value_name : "");
        frl_buffer_printf(out, "  %-*s  %s\n", HELP_COLUMN - 4, usage, flags[i].help);
    }
    frl_buffer_printf(out, "  %-*s  %s\n", HELP_COLUMN - 4, "-h, --help", "print this help");
}
