#include "core/export/c_self_test.h"

#include "core/policy/layout.h"
#include "core/policy/layout_images.h"

// An array with a row for each test. One of no columns is left out.
typedef struct {
    const char *name, *width; // the end of the name of the macro for `cols`
    int cols;
    const void *rows;
    bool of_bytes;
} table;

enum { TABLES = 8, BYTES_PER_LINE = 20 };

typedef struct {
    table at[TABLES];
} tables;

static tables list_tables(const frl_formula *formula, const frl_test_vectors *vectors) {
    const frl_spaces *spaces = formula->spaces;
    int state_size = frl_policy_state_size(formula->policy);
    return (tables){{
        {"observations", "OBSERVATION_SIZE", frl_visible_raw_size(spaces), vectors->observations, false},
        {"pixels", "PIXEL_BYTES", frl_raw_pixel_bytes(spaces), vectors->pixels, true},
        {"masks", "MASK_SIZE", spaces->mask_size, vectors->masks, false},
        {"states", "STATE_SIZE", state_size, vectors->states, false},
        {"actions", "ACTION_SIZE", spaces->action.size, vectors->actions, false},
        {"tolerances", "ACTION_SIZE", spaces->action.size, vectors->tolerances, false},
        {"next_states", "STATE_SIZE", state_size, vectors->next_states, false},
        {"state_tolerances", "STATE_SIZE", state_size, vectors->state_tolerances, false},
    }};
}

static void write_declarator(frl_c_text text, const table *t) {
    frl_c_code(text, "const %s policy_test_%s[POLICY_TEST_COUNT][POLICY_%s]",
               t->of_bytes ? "unsigned char" : "float", t->name, t->width);
}

void frl_c_declare_test_vectors(frl_c_text text, const frl_formula *formula) {
    tables all = list_tables(formula, &(frl_test_vectors){0});
    for (const table *t = all.at; t < all.at + TABLES; t++)
        if (t->cols) {
            frl_c_code(text, "extern ");
            write_declarator(text, t);
            frl_c_code(text, ";\n");
        }
}

static void write_bytes(frl_c_text text, const uint8_t *bytes, int count) {
    for (int i = 0; i < count; i++)
        frl_buffer_printf(text.out, "%s%d", !i ? "    {" : i % BYTES_PER_LINE ? ", " : ",\n     ", bytes[i]);
    frl_buffer_printf(text.out, "},\n");
}

static void write_table(frl_c_text text, const table *t) {
    write_declarator(text, t);
    frl_c_code(text, " = {\n");
    for (size_t i = 0; i < FRL_TEST_VECTORS; i++)
        if (t->of_bytes)
            write_bytes(text, (const uint8_t *)t->rows + i * t->cols, t->cols);
        else
            frl_c_row(text, (const float *)t->rows + i * t->cols, t->cols, 1, true);
    frl_c_code(text, "};\n\n");
}

static void write_call(frl_c_text text, const frl_formula *formula) {
    if (formula->next_state)
        frl_c_code(text, "        float state[POLICY_STATE_SIZE];\n"
                         "        for (int i = 0; i < POLICY_STATE_SIZE; i++)\n"
                         "            state[i] = policy_test_states[test][i];\n");
    frl_c_code(text, "        policy_act(");
    if (frl_visible_size(formula->spaces))
        frl_c_code(text, "policy_test_observations[test], ");
    if (formula->spaces->pixel_size)
        frl_c_code(text, "policy_test_pixels[test], ");
    if (formula->spaces->mask_size)
        frl_c_code(text, "policy_test_masks[test], ");
    frl_c_code(text, "%saction);\n", formula->next_state ? "state, " : "");
}

static void write_comparison(frl_c_text text, const char *found, const char *size, const char *expected,
                             const char *tolerances) {
    frl_c_code(text,
               "        for (int i = 0; i < POLICY_%s_SIZE; i++) {\n"
               "            const float error = %s[i] - policy_test_%s[test][i];\n"
               "            const float tolerance = policy_test_%s[test][i];\n"
               "            wrong |= !(error >= -tolerance && error <= tolerance);\n"
               "        }\n",
               size, found, expected, tolerances);
}

void frl_c_write_self_test(frl_c_text text, const frl_formula *formula, const frl_test_vectors *vectors) {
    tables all = list_tables(formula, vectors);
    for (const table *t = all.at; t < all.at + TABLES; t++)
        if (t->cols)
            write_table(text, t);
    frl_c_code(text, "int policy_self_test(void) {\n"
                     "    int failures = 0;\n"
                     "    for (int test = 0; test < POLICY_TEST_COUNT; test++) {\n"
                     "        float action[POLICY_ACTION_SIZE];\n"
                     "        int wrong = 0;\n");
    write_call(text, formula);
    write_comparison(text, "action", "ACTION", "actions", "tolerances");
    if (formula->next_state)
        write_comparison(text, "state", "STATE", "next_states", "state_tolerances");
    frl_c_code(
        text,
        "        failures += wrong;\n"
        "    }\n"
        "    return failures;\n"
        "}\n\n"
        "#ifdef POLICY_MAIN\n"
        "#include <stdio.h>\n\n"
        "int main(void) {\n"
        "    const int failures = policy_self_test();\n"
        "    printf(\"%%d of %%d test vectors agree\\n\", POLICY_TEST_COUNT - failures, POLICY_TEST_COUNT);\n"
        "    return failures != 0;\n"
        "}\n"
        "#endif\n");
}
