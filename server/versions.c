#include "server/versions.h"

#include <stdio.h>
#include <string.h>

bool frl_versions_allocate(frl_versions *versions, int depth, size_t weight_count, frl_error *error) {
    *versions = (frl_versions){.depth = depth, .weight_count = weight_count};
    for (int i = 0; i < depth; i++)
        versions->ring[i] =
            (frl_policy_version){FRL_NEW(&versions->memory, float, weight_count), .revision = -1};
    return !versions->memory.failed || frl_fail(error, FRL_NO_MEMORY, "no memory for copies of the policy");
}

void frl_versions_free(frl_versions *versions) {
    frl_arena_free(&versions->memory);
}

frl_policy_version *frl_versions_at(const frl_versions *versions, int64_t number) {
    return (frl_policy_version *)&versions->ring[number % versions->depth];
}

frl_policy_version *frl_versions_record(frl_versions *versions, int64_t number, const float *weights,
                                        frl_progress progress) {
    size_t bytes = versions->weight_count * sizeof *weights;
    const frl_policy_version *previous = frl_versions_at(versions, number + versions->depth - 1);
    bool unchanged =
        previous->revision >= 0 && memcmp((const void *)previous->weights, (const void *)weights, bytes) == 0;
    frl_policy_version *version = frl_versions_at(versions, number);
    version->revision = unchanged ? previous->revision : number;
    memcpy(version->weights, weights, bytes);
    version->progress = progress;
    return version;
}

static int older_count(const frl_versions *versions, int64_t newest) {
    return (int)FRL_MIN(versions->depth - 1, newest);
}

typedef struct {
    char text[32];
} section_name;

static section_name weights_section(int age) {
    section_name name;
    snprintf(name.text, sizeof name.text, "versions.weights.%d", age);
    return name;
}

void frl_versions_save(const frl_versions *versions, int64_t newest, frl_checkpoint_writer *writer) {
    int64_t steps[FRL_MAX_PACING_DEPTH] = {0};
    int count = older_count(versions, newest);
    for (int age = 1; age <= count; age++) {
        const frl_policy_version *version = frl_versions_at(versions, newest - age);
        steps[age - 1] = version->progress.steps;
        frl_checkpoint_add(writer, weights_section(age).text, version->weights,
                           versions->weight_count * sizeof(float));
    }
    frl_checkpoint_add(writer, "versions.steps", steps, count * sizeof *steps);
}

bool frl_versions_restore(frl_versions *versions, int64_t newest, const frl_checkpoint *checkpoint,
                          frl_error *error) {
    int count = older_count(versions, newest);
    size_t steps_bytes = 0;
    const int64_t *steps = frl_checkpoint_find(checkpoint, "versions.steps", &steps_bytes);
    for (int age = count; age > 0; age--) {
        size_t bytes = 0;
        const float *weights = frl_checkpoint_find(checkpoint, weights_section(age).text, &bytes);
        if (!steps || steps_bytes != count * sizeof *steps || !weights ||
            bytes != versions->weight_count * sizeof(float))
            return frl_fail(error, FRL_IO_FAILED, "its earlier policies do not fit the job");
        frl_versions_record(versions, newest - age, weights, (frl_progress){.steps = steps[age - 1]});
    }
    return true;
}
