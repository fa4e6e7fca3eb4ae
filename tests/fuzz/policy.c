// A policy file is decoded, written again, run in each of its modes, and exported.
#include "backends/backends.h"
#include "core/export/export.h"
#include "core/job/job_file.h"
#include "core/policy/agent.h"
#include "core/policy/internal.h"
#include "core/policy/layout.h"
#include "core/policy/layout_images.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/small_jobs.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 3, MOST_ROW_FLOATS = 1 << 16, MOST_FILE_BYTES = 32768 };

static void check_reads_back(const frl_policy *policy) {
    frl_buffer file = {0};
    frl_error error;
    FUZZ_REQUIRE_OK(frl_policy_encode(policy, &file, &error), error);
    frl_policy *again = frl_policy_decode(file.data, file.size, &error);
    FUZZ_REQUIRE_OK(again, error);
    size_t count = frl_policy_weight_count(policy);
    FUZZ_REQUIRE(frl_policy_weight_count(again) == count &&
                 memcmp(frl_policy_weights(again), frl_policy_weights(policy), count * sizeof(float)) == 0);
    frl_policy_destroy(again);
    frl_buffer_free(&file);
}

// A small file may ask for gigabytes of values within the limits, which only slows the search.
static bool is_cheap(const frl_graph *g) {
    size_t floats = 0;
    for (int id = 1; id < g->node_count; id++)
        floats += (size_t)g->nodes[id].shape.members * g->nodes[id].shape.cols;
    return floats <= MOST_ROW_FLOATS;
}

// Each array has an allocation of exactly its size, so that the sanitizer sees a step past its end.
static float *make_rows(int cols) {
    size_t count = (size_t)ROWS * cols;
    float *rows = count ? malloc(count * sizeof *rows) : NULL;
    for (size_t i = 0; i < count; i++)
        rows[i] = sinf((float)i);
    return rows;
}

static void act(const frl_policy *policy, const frl_backend *backend) {
    frl_error error;
    frl_agent *agent = frl_agent_create(policy, backend, &error);
    FUZZ_REQUIRE_OK(agent, error);
    const frl_spaces *spaces = frl_policy_spaces(policy);
    const uint64_t keys[ROWS] = {1, 2, 3};
    float *observations = make_rows(spaces->observation_size);
    float *memory = make_rows(frl_policy_needs(policy).memory_size);
    frl_exploration out = {make_rows(spaces->action.size), make_rows(spaces->action.size), make_rows(1)};

    frl_agent_act(agent, ROWS, observations, out.env_actions);
    frl_agent_set_context(agent, (frl_slot_context){.step = 7, .held_keys = keys, .memory = memory});
    frl_agent_explore(agent, ROWS, observations, keys, out);
    frl_agent_explore_uniformly(agent, ROWS, observations, keys, out);

    free(observations);
    free(memory);
    free(out.env_actions);
    free(out.stored_actions);
    free(out.log_probs);
    frl_agent_destroy(agent);
}

static bool is_plain_text(const frl_buffer *text) {
    for (size_t i = 0; i < text->size; i++)
        if ((text->data[i] < ' ' && text->data[i] != '\n') || text->data[i] > '~')
            return false;
    return !strstr(text->data, "??");
}

// The C export can also fail on its test vectors, but has no mapping that ONNX lacks.
static void check_exports(const frl_policy *policy) {
    frl_buffer file = {0};
    frl_error error = {0};
    bool has_onnx = frl_export_onnx(policy, &file, &error);
    if (!has_onnx)
        fuzz_check_refusal(&error);
    frl_buffer_clear(&file);
    if (frl_export_c(policy, FRL_DEFAULT_C_PREFIX, frl_cpu_backend(), &file, &error))
        FUZZ_REQUIRE(has_onnx && is_plain_text(&file));
    else
        fuzz_check_refusal(&error);
    frl_buffer_free(&file);
}

static void run(const uint8_t *data, size_t size) {
    frl_error error = {0};
    frl_policy *policy = frl_policy_decode(data, size, &error);
    if (!policy) {
        fuzz_check_refusal(&error);
        return;
    }
    check_reads_back(policy);
    if (is_cheap(policy->graph)) {
        act(policy, frl_cpu_backend());
        act(policy, frl_reference_backend());
    }
    if (is_cheap(policy->graph) && frl_policy_spaces(policy)->observation_size <= MOST_ROW_FLOATS)
        check_exports(policy);
    frl_policy_destroy(policy);
}

// Destroys the trainer.
static void add_policy_of(frl_trainer *trainer) {
    frl_buffer file = {0};
    frl_error error;
    FUZZ_REQUIRE_OK(frl_policy_encode(frl_trainer_policy(trainer), &file, &error), error);
    FUZZ_REQUIRE(file.size <= MOST_FILE_BYTES);
    fuzz_add_seed(file.data, file.size);
    frl_buffer_free(&file);
    frl_trainer_destroy(trainer);
}

// On one image, which has its channels last. With `more`, also on numbers and another image.
static void add_image_policy(const char *settings_yaml, bool more) {
    frl_error error;
    frl_spaces spaces = {.action = small_spaces(FRL_ACTION_DISCRETE).action};
    FUZZ_REQUIRE_OK(frl_spaces_add_image(&spaces, more ? "far" : "",
                                         (frl_image_array){3, .shape = (int[]){5, 7, 3}}, &error),
                    error);
    if (more) {
        FUZZ_REQUIRE_OK(
            frl_spaces_add_part(&spaces, "gear", (frl_observation_part){.size = 1, .count = 3}, &error),
            error);
        FUZZ_REQUIRE_OK(
            frl_spaces_add_image(&spaces, "near", (frl_image_array){2, .shape = (int[]){3, 3}}, &error),
            error);
    }
    char yaml[256];
    snprintf(yaml, sizeof yaml, "{algo: a2c, env: Small, net_arch: [], threads: 1, %s}", settings_yaml);
    frl_settings settings;
    FUZZ_REQUIRE_OK(frl_job_parse("job", yaml, strlen(yaml), &settings, &error), error);
    add_policy_of(small_trainer_on(&settings, &spaces));
}

static void prepare(void) {
    for (int i = 0; i < SMALL_JOB_COUNT; i++)
        add_policy_of(small_trainer(&small_jobs[i]));
    add_image_policy("policy: MultiInputPolicy, cnn_arch: [[2, 3, 2]], cnn_output_dim: 2", true);
    add_image_policy(
        "policy: CnnLstmPolicy, cnn_arch: [[2, 3, 2], [1, 2, 1]], features_dim: 2, lstm_hidden_size: 2",
        false);
    add_image_policy("policy: MlpLstmPolicy, recurrent_cell: gru, lstm_hidden_size: 1", false);
    for (int op = FRL_OP_NONE + 1; op < FRL_OP_COUNT; op++)
        fuzz_add_word(frl_op_describe(op)->name);
    static const char *const words[] = {"F32", "I32", "I64", "U8", "i64", "u8", "members", "null", "\\u0000"};
    fuzz_add_words(words, FRL_COUNT(words));
}

const fuzz_target fuzz_policy = {"policy", 1500, MOST_FILE_BYTES, prepare, run, fuzz_mutate_safetensors};
