// A C export: declarations, then weights, the function and its self-test. Whatever a user has
// named appears only in string literals.
#include "core/base/rng.h"
#include "core/export/c_body.h"
#include "core/export/c_images.h"
#include "core/export/c_math.h"
#include "core/export/c_self_test.h"
#include "core/export/export.h"
#include "core/export/names.h"
#include "core/policy/layout.h"
#include "core/policy/layout_images.h"

static void write_signature(frl_c_text text, const frl_formula *formula) {
    const frl_spaces *spaces = formula->spaces;
    frl_c_code(text, "void policy_act(%s%s%s%sfloat *action)",
               frl_visible_size(spaces) ? "const float *observation, " : "",
               spaces->pixel_size ? "const unsigned char *pixels, " : "",
               spaces->mask_size ? "const float *action_mask, " : "",
               formula->next_state ? "float *state, " : "");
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
    if (spaces->pixel_size)
        frl_c_code(text, "#define POLICY_PIXEL_BYTES %d /* of all images and frames together */\n",
                   frl_raw_pixel_bytes(spaces));
    if (formula->next_state)
        frl_c_code(text, "#define POLICY_STATE_SIZE %d\n", formula->next_state->cols);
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

static void write_declarations(frl_c_text text, const frl_formula *formula) {
    const frl_spaces *spaces = formula->spaces;
    frl_c_code(text,
               "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
               "/* From a raw observation to the deterministic action, in the env's units.%s%s */\n",
               formula->next_state
                   ? "\n * It replaces `state` with the next one. Set that to zeros at each episode's start."
                   : " It keeps no state.",
               spaces->mask_size
                   ? "\n * The mask is 0 for each choice that is forbidden; a null one allows all."
                   : "");
    write_signature(text, formula);
    frl_c_code(text,
               ";\n\n"
               "/* The number of test vectors on which policy_act disagrees with fastrl. It should be 0. */\n"
               "int policy_self_test(void);\n\n");
    if (spaces->pixel_size)
        frl_c_declare_images(text, spaces);
    if (frl_visible_size(spaces))
        frl_c_code(text, "extern const char *const policy_observation_names[POLICY_OBSERVATION_SIZE];\n");
    frl_c_code(text, "extern const char *const policy_action_names[POLICY_ACTION_SIZE];\n\n");
    frl_c_declare_test_vectors(text, formula);
    frl_c_code(text, "\n#ifdef __cplusplus\n}\n#endif\n");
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

static void write_file(frl_c_text text, const frl_formula *formula, const frl_c_body *body,
                       const frl_test_vectors *vectors) {
    const frl_spaces *spaces = formula->spaces;
    write_introduction(text);
    write_guard(text, body);
    write_facts(text, formula, body);
    write_declarations(text, formula);
    frl_c_code(text, "#endif\n\n"
                     "#if !defined(POLICY_DECLARATIONS_ONLY) && !defined(POLICY_DEFINED)\n"
                     "#define POLICY_DEFINED\n\n");

    if (spaces->pixel_size)
        frl_c_define_images(text, spaces);
    if (frl_visible_size(spaces))
        write_names(text, "observation", "OBSERVATION", frl_observation_names(formula->policy));
    write_names(text, "action", "ACTION", frl_action_names(formula->policy));
    frl_buffer_append(text.out, body->constants.data, body->constants.size);
    frl_c_write_math(text, body->functions);
    write_signature(text, formula);
    frl_c_code(text, " {\n%s}\n\n", body->statements.data);
    frl_c_write_self_test(text, formula, vectors);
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
