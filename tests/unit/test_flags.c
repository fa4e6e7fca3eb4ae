#include "core/base/flags.h"
#include "tests/unit/harness.h"

typedef struct {
    bool json;
    const char *out;
    int64_t seed;
    frl_words set;
} options;

static const frl_flag flags[] = {
    {"--json", NULL, FRL_FLAG_SWITCH, offsetof(options, json), "print JSON", 0, 0},
    {"--out", "DIR", FRL_FLAG_TEXT, offsetof(options, out), NULL, 0, 0},
    {"--seed", "S", FRL_FLAG_INTEGER, offsetof(options, seed), "the seed", -5, 99},
    {"--set", "K=V", FRL_FLAG_LIST, offsetof(options, set), "a setting", 0, 0},
};

static options parsed;
static frl_command_line line;
static frl_error error;

static bool parse(char *const *words) {
    int count = 0;
    while (words[count])
        count++;
    parsed = (options){.seed = 7};
    return frl_flags_parse(flags, FRL_COUNT(flags), count, words, &parsed, &line, &error);
}

#define PARSE(...) parse((char *[]){__VA_ARGS__, NULL})

START_TEST(flags_and_operands_mix_in_any_order) {
    FRL_ASSERT_OK(PARSE("a", "--set=x=1", "--json", "-", "--seed", "-5", "--set", "y=2", "--", "--help"),
                  error);
    ck_assert(parsed.json && !parsed.out && parsed.seed == -5 && !line.help);
    ck_assert_int_eq(parsed.set.count, 2);
    ck_assert_str_eq(parsed.set.items[0], "x=1");
    ck_assert_int_eq(line.operands.count, 3);
    ck_assert_str_eq(line.operands.items[2], "--help");
}

START_TEST(help_wins_over_mistakes) {
    FRL_ASSERT_OK(PARSE("--nonsense", "-h"), error);
    ck_assert(line.help && parsed.seed == 7);
    frl_buffer help = {0};
    frl_flags_describe(flags, FRL_COUNT(flags), &help);
    ck_assert(strstr(help.data, "--seed S") && !strstr(help.data, "--out"));
    frl_buffer_free(&help);
}

START_TEST(mistakes_are_explained) {
    FRL_ASSERT_FAILS(PARSE("--jsno"), error, FRL_BAD_INPUT, "did you mean \"--json\"?");
    FRL_ASSERT_FAILS(PARSE("--json=no"), error, FRL_BAD_INPUT, "takes no value");
    FRL_ASSERT_FAILS(PARSE("--out", "--json"), error, FRL_BAD_INPUT, "needs a value: --out DIR");
    FRL_ASSERT_FAILS(PARSE("--out="), error, FRL_BAD_INPUT, "needs a value");
    FRL_ASSERT_FAILS(PARSE("--out=a", "--out=b"), error, FRL_BAD_INPUT, "twice");
    FRL_ASSERT_FAILS(PARSE("--seed", "100"), error, FRL_BAD_INPUT, "from -5 to 99");
    FRL_ASSERT_FAILS(PARSE("--seed", "1.5"), error, FRL_BAD_INPUT, "whole number");
    char *many[FRL_MAX_FLAG_VALUES + 2] = {NULL};
    for (int i = 0; i <= FRL_MAX_FLAG_VALUES; i++)
        many[i] = "a";
    FRL_ASSERT_FAILS(parse(many), error, FRL_BAD_INPUT, "too many");
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("flags", flags_and_operands_mix_in_any_order, help_wins_over_mistakes,
                     mistakes_are_explained);
}
