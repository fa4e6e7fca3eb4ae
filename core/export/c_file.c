// A C export: declarations, then weights, the function, its test vectors and a main. Whatever a user has
// named appears only in string literals.
#include "core/base/rng.h"
#include "core/export/c_body.h"
#include "core/export/c_math.h"
#include "core/export/export.h"
#include "core/export/names.h"
#include "core/export/test_vectors.h"
#include "core/policy/layout.h"

static const char *mask_parameter(const frl_spaces *spaces) {
    return spaces->mask_size ? "const float *action_mask, " : "";
}

static void write_introduction(frl_c_text text) {
    frl_c_code(
        text,
        "/* A trained policy, written by fastrl " FRL_VERSION
        ". It is C99 and C++, and needs no header, library\n"
        " * or heap. Keep -ffast-math away from it.\n"
        " *\n"
        " *   In one source file:    include this file.\n"
        " *   In several:            compile it once, and define POLICY_DECLARATIONS_ONLY to include it.\n"
        " *   To check a compiler:   build it with -DPOLICY_MAIN and run that, or call policy_self_test.\n"
        " */\n");
}

// A plain include guard would drop a second policy of the same prefix, and the first would act in its place.
static void write_guard(frl_c_text text, const frl_c_body *body) {
    uint64_t weights = body->constants.data ? frl_key_of_text(body->constants.data) : 0;
    unsigned mark = frl_derive(weights, frl_key_of_text(body->statements.data)) & INT32_MAX;
    frl_c_code(text,
               "#if defined(POLICY_DECLARED) && POLICY_DECLARED != 0x%08x\n"
               "#error \"another policy has this prefix; export one of them with another --prefix\"\n"
               "#endif\n\n"
               "#ifndef POLICY_DECLARED\n"
               "#define POLICY_DECLARED 0x%08x\n\n",
               mark, mark);
}

static void write_text_macro(frl_c_text text, const char *name, const char *value) {
    frl_c_code(text, "#define POLICY_%s ", name);
    frl_c_string(text, value);
    frl_c_code(text, "\n");
}

static void write_facts(frl_c_text text, const frl_formula *formula, const frl_c_body *body) {
    const frl_spaces *spaces = formula->spaces;
    frl_transforms transforms = frl_policy_transforms(formula->policy);
    frl_c_code(text, "#define POLICY_FORMAT_VERSION " FRL_EXPORT_FORMAT_VERSION "\n");
    write_text_macro(text, "ALGO", frl_policy_algo(formula->policy));
    write_text_macro(text, "ENV", frl_policy_env(formula->policy));
    write_text_macro(text, "ACTION_KIND", frl_action_kind_name(spaces->action.kind));
    frl_c_code(text,
               "#define POLICY_OBSERVATION_SIZE %d /* of all frames together */\n"
               "#define POLICY_FRAME_STACK %d /* frames in an observation, oldest first */\n"
               "#define POLICY_MASK_SIZE %d\n"
               "#define POLICY_ACTION_SIZE %d\n"
               "#define POLICY_ACTION_REPEAT %d /* env steps that each action is held for */\n"
               "#define POLICY_SCRATCH_BYTES %zu /* of arrays on the stack of policy_act */\n"
               "#define POLICY_TEST_COUNT %d\n\n",
               frl_visible_raw_size(spaces), FRL_MAX(transforms.frame_stack, 1), spaces->mask_size,
               spaces->action.size, FRL_MAX(transforms.action_repeat, 1),
               body->scratch_floats * sizeof(float), FRL_TEST_VECTORS);
}

static void write_declarations(frl_c_text text, const frl_spaces *spaces) {
    frl_c_code(
        text,
        "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
        "/* From a raw observation to the deterministic action, in the env's units. It keeps no state.%s */\n"
        "void policy_act(const float *observation, %sfloat *action);\n\n"
        "/* The number of test vectors on which policy_act disagrees with fastrl. It should be 0. */\n"
        "int policy_self_test(void);\n\n"
        "extern const char *const policy_observation_names[POLICY_OBSERVATION_SIZE];\n"
        "extern const char *const policy_action_names[POLICY_ACTION_SIZE];\n\n"
        "extern const float policy_test_observations[POLICY_TEST_COUNT][POLICY_OBSERVATION_SIZE];\n",
        spaces->mask_size ? "\n * The mask is 0 for each choice that is forbidden; a null one allows all."
                          : "",
        mask_parameter(spaces));
    if (spaces->mask_size)
        frl_c_code(text, "extern const float policy_test_masks[POLICY_TEST_COUNT][POLICY_MASK_SIZE];\n");
    frl_c_code(text, "extern const float policy_test_actions[POLICY_TEST_COUNT][POLICY_ACTION_SIZE];\n"
                     "extern const float policy_test_tolerances[POLICY_TEST_COUNT][POLICY_ACTION_SIZE];\n\n"
                     "#ifdef __cplusplus\n}\n#endif\n");
}

// Releases the names.
static void write_names(frl_c_text text, const char *what, const char *size, json_t *names) {
    text.out->failed |= !names;
    frl_c_code(text, "const char *const policy_%s_names[POLICY_%s_SIZE] = {\n", what, size);
    for (size_t i = 0; i < json_array_size(names); i++) {
        frl_c_code(text, "    ");
        frl_c_string(text, json_string_value(json_array_get(names, i)));
        frl_c_code(text, ",\n");
    }
    frl_c_code(text, "};\n\n");
    json_decref(names);
}

static void write_vectors(frl_c_text text, const char *what, const char *size, const float *rows, int cols) {
    frl_c_code(text, "const float policy_test_%s[POLICY_TEST_COUNT][POLICY_%s_SIZE] = {\n", what, size);
    for (int i = 0; i < FRL_TEST_VECTORS; i++)
        frl_c_row(text, rows + (size_t)i * cols, cols, 1, true);
    frl_c_code(text, "};\n\n");
}

static void write_self_test(frl_c_text text, const frl_spaces *spaces, const frl_test_vectors *vectors) {
    write_vectors(text, "observations", "OBSERVATION", vectors->observations, frl_visible_raw_size(spaces));
    if (spaces->mask_size)
        write_vectors(text, "masks", "MASK", vectors->masks, spaces->mask_size);
    write_vectors(text, "actions", "ACTION", vectors->actions, spaces->action.size);
    write_vectors(text, "tolerances", "ACTION", vectors->tolerances, spaces->action.size);
    frl_c_code(text, "int policy_self_test(void) {\n"
                     "    int failures = 0;\n"
                     "    for (int test = 0; test < POLICY_TEST_COUNT; test++) {\n"
                     "        float action[POLICY_ACTION_SIZE];\n"
                     "        int wrong = 0;\n"
                     "        policy_act(policy_test_observations[test], ");
    if (spaces->mask_size)
        frl_c_code(text, "policy_test_masks[test], ");
    frl_c_code(
        text,
        "action);\n"
        "        for (int i = 0; i < POLICY_ACTION_SIZE; i++) {\n"
        "            const float error = action[i] - policy_test_actions[test][i];\n"
        "            const float tolerance = policy_test_tolerances[test][i];\n"
        "            wrong |= !(error >= -tolerance && error <= tolerance);\n"
        "        }\n"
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

static void write_file(frl_c_text text, const frl_formula *formula, const frl_c_body *body,
                       const frl_test_vectors *vectors) {
    const frl_spaces *spaces = formula->spaces;
    write_introduction(text);
    write_guard(text, body);
    write_facts(text, formula, body);
    write_declarations(text, spaces);
    frl_c_code(text, "#endif\n\n"
                     "#if !defined(POLICY_DECLARATIONS_ONLY) && !defined(POLICY_DEFINED)\n"
                     "#define POLICY_DEFINED\n\n");

    write_names(text, "observation", "OBSERVATION", frl_observation_names(formula->policy));
    write_names(text, "action", "ACTION", frl_action_names(formula->policy));
    frl_buffer_append(text.out, body->constants.data, body->constants.size);
    frl_c_write_math(text, body->functions);
    frl_c_code(text, "void policy_act(const float *observation, %sfloat *action) {\n%s}\n\n",
               mask_parameter(spaces), body->statements.data);
    write_self_test(text, spaces, vectors);
    frl_c_code(text, "#endif\n");
}

bool frl_export_c(const frl_policy *policy, const char *prefix, const frl_backend *backend, frl_buffer *out,
                  frl_error *error) {
    frl_formula formula = {0};
    frl_c_body body = {0};
    frl_test_vectors vectors;
    bool written = frl_c_check_prefix(prefix, error) && frl_formula_derive(&formula, policy, error) &&
                   frl_c_body_write(&body, &formula, prefix, error) &&
                   frl_test_vectors_make(&vectors, &formula, backend, error);
    if (written)
        write_file((frl_c_text){out, prefix}, &formula, &body, &vectors);
    frl_c_body_free(&body);
    frl_formula_free(&formula);
    return written && (!out->failed || frl_fail(error, FRL_NO_MEMORY, "out of memory for an export"));
}
