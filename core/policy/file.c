// A policy as a safetensors file: the weights are its tensors, and the rest is its metadata.
#include "core/base/finite.h"
#include "core/format/safetensors.h"
#include "core/policy/internal.h"
#include "core/policy/json.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char format_name[] = "fastrl-policy";
static const char format_version[] = "1";

static frl_stored_tensor tensor_of(const frl_state_def *state, const float *data) {
    if (state->members > 1)
        return (frl_stored_tensor){
            state->name, FRL_STORED_F32, 3, {state->members, state->rows, state->cols}, data};
    return (frl_stored_tensor){state->name, FRL_STORED_F32, 2, {state->rows, state->cols}, data};
}

static bool write_file(const frl_policy *policy, frl_stored_tensor *tensors, const char *spaces,
                       const char *transforms, const char *graph, frl_buffer *out, frl_error *error) {
    int count = 0;
    const float *weights = policy->weights;
    for (int id = 1; id < policy->graph->state_count; id++) {
        const frl_state_def *state = &policy->graph->states[id];
        if (state->weights) {
            tensors[count++] = tensor_of(state, weights);
            weights += frl_state_items(state);
        }
    }
    char holding[64];
    snprintf(holding, sizeof holding, "{\"steps\":%d,\"period\":%d}", policy->needs.holding.steps,
             policy->needs.holding.period);
    const frl_stored_text metadata[] = {
        {"format", format_name}, {"format_version", format_version},
        {"algo", policy->algo},  {"env", policy->env},
        {"spaces", spaces},      {"transforms", transforms},
        {"graph", graph},        {"key_holding", holding},
    };
    int entries = (int)FRL_COUNT(metadata) - (policy->needs.holding.steps == 0);
    return frl_safetensors_write(tensors, count, metadata, entries, out, error);
}

bool frl_policy_encode(const frl_policy *policy, frl_buffer *out, frl_error *error) {
    frl_stored_tensor *tensors = calloc(policy->graph->state_count, sizeof *tensors);
    char *spaces = frl_json_dump(frl_spaces_to_json(&policy->spaces));
    char *transforms = frl_json_dump(frl_transforms_to_json(&policy->transforms));
    char *graph = frl_json_dump(frl_graph_to_json(policy->graph));
    bool written = tensors && spaces && transforms && graph
                       ? write_file(policy, tensors, spaces, transforms, graph, out, error)
                       : frl_fail(error, FRL_NO_MEMORY, "out of memory for a policy file");
    free(tensors);
    free(spaces);
    free(transforms);
    free(graph);
    return written;
}

static const char *text_of(const frl_safetensors *file, const char *key) {
    const char *text = frl_safetensors_metadata(file, key);
    return text ? text : "";
}

static bool check_format(const frl_safetensors *file, frl_error *error) {
    if (strcmp(text_of(file, "format"), format_name) != 0)
        return frl_fail(
            error, FRL_BAD_INPUT,
            "this safetensors file is not a fastrl policy; use policy.safetensors or best.safetensors "
            "from a run directory");
    if (strcmp(text_of(file, "format_version"), format_version) != 0)
        return frl_fail(
            error, FRL_BAD_INPUT,
            "the policy has format version \"%.20s\" and this fastrl reads version %s; upgrade fastrl",
            text_of(file, "format_version"), format_version);
    return true;
}

static frl_policy *read_description(const frl_safetensors *file, frl_error *error) {
    frl_spaces spaces;
    json_t *json = json_loads(text_of(file, "spaces"), 0, NULL);
    bool have_spaces = frl_spaces_from_json(&spaces, json, error);
    json_decref(json);
    frl_graph *graph = have_spaces ? frl_graph_create(0, error) : NULL;
    if (!graph)
        return NULL;

    json_error_t problem;
    json = json_loads(text_of(file, "graph"), 0, &problem);
    if (!json)
        frl_graph_fail(graph, "its graph is not JSON: %s", problem.text);
    frl_graph_from_json(graph, json);
    json_decref(json);
    return frl_policy_create(graph, text_of(file, "algo"), text_of(file, "env"), &spaces, error);
}

static bool read_transforms(const frl_safetensors *file, frl_policy *policy, frl_error *error) {
    json_t *json = json_loads(text_of(file, "transforms"), 0, NULL);
    bool read = frl_transforms_from_json(&policy->transforms, json, &policy->spaces, error);
    json_decref(json);
    return read;
}

static bool read_holding(const frl_safetensors *file, frl_policy *policy, frl_error *error) {
    frl_key_holding holding = {0};
    const char *text = frl_safetensors_metadata(file, "key_holding");
    json_t *json = text ? json_loads(text, 0, NULL) : NULL;
    bool read = !text || (frl_integer_from_json(&holding.steps, json_object_get(json, "steps")) &&
                          frl_integer_from_json(&holding.period, json_object_get(json, "period")));
    json_decref(json);
    return read ? frl_policy_hold_keys(policy, holding, error)
                : frl_fail(error, FRL_BAD_INPUT, "its key_holding is malformed");
}

static bool read_tensor(const frl_safetensors *file, const frl_state_def *state, float *weights,
                        frl_error *error) {
    const frl_stored_tensor *found = frl_safetensors_find(file, state->name);
    frl_stored_tensor wanted = tensor_of(state, NULL);
    if (!found || found->type != wanted.type || found->rank != wanted.rank ||
        memcmp(found->shape, wanted.shape, wanted.rank * sizeof *wanted.shape) != 0)
        return frl_fail(error, FRL_BAD_INPUT, "the tensor \"%s\" is missing, or is not %d x %d float32",
                        state->name, state->rows, state->cols);
    memcpy(weights, found->data, frl_stored_bytes(found));
    int64_t bad = frl_find_non_finite(weights, frl_state_items(state));
    return bad < 0 || frl_fail(error, FRL_BAD_INPUT, "the tensor \"%s\" holds %g", state->name, weights[bad]);
}

static bool read_weights(const frl_safetensors *file, frl_policy *policy, frl_error *error) {
    float *weights = policy->weights;
    for (int id = 1; id < policy->graph->state_count; id++) {
        const frl_state_def *state = &policy->graph->states[id];
        if (!state->weights)
            continue;
        if (!read_tensor(file, state, weights, error))
            return false;
        weights += frl_state_items(state);
    }
    return true;
}

static frl_policy *read_policy(const frl_safetensors *file, frl_error *error) {
    frl_policy *policy = read_description(file, error);
    if (policy && read_transforms(file, policy, error) && read_holding(file, policy, error) &&
        read_weights(file, policy, error))
        return policy;
    frl_policy_destroy(policy);
    if (error->code == FRL_BAD_INPUT) {
        frl_error cause = *error;
        frl_error_set(error, cause.code, "the policy is damaged: %s; copy it again from its run directory",
                      cause.message);
    }
    return NULL;
}

frl_policy *frl_policy_decode(const void *data, size_t size, frl_error *error) {
    frl_safetensors *file = frl_safetensors_open(data, size, error);
    frl_policy *policy = file && check_format(file, error) ? read_policy(file, error) : NULL;
    frl_safetensors_close(file);
    return policy;
}
