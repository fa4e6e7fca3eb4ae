// The arrays' lengths are known only at the end. So the first array goes straight to the file, after room for
// the header, and the others wait in files of their own.
#include "core/base/file.h"
#include "core/format/dataset_layout.h"
#include "core/format/little_endian.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HEADER_BYTES = 1024, BUFFER_BYTES = 64 << 10 };

typedef struct {
    int descriptor;
    size_t used;
    char buffer[BUFFER_BYTES];
} sink;

struct frl_dataset_writer {
    frl_dataset_summary summary;
    int64_t bytes;
    int32_t episode_steps;
    frl_error failure; // the first one
    sink sinks[FRL_DATASET_ARRAYS];
    float first_observation[]; // held back until the episode has a step
};

static void fail_to_write(frl_dataset_writer *writer) {
    if (writer->failure.code == FRL_OK)
        frl_error_set(&writer->failure, frl_write_failure(errno), "%s", frl_errno_text(errno));
}

static void drain(frl_dataset_writer *writer, sink *from, int descriptor) {
    if (writer->failure.code == FRL_OK && !frl_write_all(descriptor, from->buffer, from->used))
        fail_to_write(writer);
    from->used = 0;
}

static void put(frl_dataset_writer *writer, int array, const void *data, size_t size) {
    sink *to = &writer->sinks[array];
    writer->bytes += (int64_t)size;
    for (size_t done = 0; done < size;) {
        size_t part = FRL_MIN(size - done, BUFFER_BYTES - to->used);
        memcpy(to->buffer + to->used, (const char *)data + done, part);
        done += part;
        if ((to->used += part) == BUFFER_BYTES)
            drain(writer, to, to->descriptor);
    }
}

frl_dataset_writer *frl_dataset_writer_create(int descriptor, const char *folder,
                                              const frl_dataset_summary *shape, frl_error *error) {
    frl_dataset_writer *writer = calloc(1, sizeof *writer + shape->observation_size * sizeof(float));
    if (!writer) {
        frl_error_set(error, FRL_NO_MEMORY, "out of memory for writing a dataset");
        return NULL;
    }
    writer->summary = *shape;
    writer->summary.steps = writer->summary.episodes = 0;
    writer->sinks[0].descriptor = descriptor;
    writer->bytes = (int64_t)(writer->sinks[0].used = HEADER_BYTES);
    bool ok = true;
    for (int i = 1; i < FRL_DATASET_ARRAYS; i++) {
        writer->sinks[i].descriptor = ok ? frl_file_unnamed(folder, error) : -1;
        ok = writer->sinks[i].descriptor >= 0;
    }
    if (ok)
        return writer;
    frl_dataset_writer_destroy(writer);
    return NULL;
}

void frl_dataset_writer_destroy(frl_dataset_writer *writer) {
    for (int i = 1; writer && i < FRL_DATASET_ARRAYS; i++)
        if (writer->sinks[i].descriptor >= 0)
            close(writer->sinks[i].descriptor);
    free(writer);
}

void frl_dataset_begin_episode(frl_dataset_writer *writer, const float *observation) {
    memcpy(writer->first_observation, observation, writer->summary.observation_size * sizeof(float));
}

void frl_dataset_add_step(frl_dataset_writer *writer, const float *action, float reward,
                          const float *next_observation) {
    if (writer->failure.code != FRL_OK)
        return;
    size_t observation_bytes = writer->summary.observation_size * sizeof(float);
    if (writer->episode_steps++ == 0)
        put(writer, FRL_DATASET_OBSERVATIONS, writer->first_observation, observation_bytes);
    put(writer, FRL_DATASET_OBSERVATIONS, next_observation, observation_bytes);
    put(writer, FRL_DATASET_ACTIONS, action, writer->summary.action_size * sizeof(float));
    put(writer, FRL_DATASET_REWARDS, &reward, sizeof reward);
    if (++writer->summary.steps > FRL_MAX_DATASET_STEPS || writer->bytes > FRL_MAX_DATASET_BYTES)
        frl_error_set(&writer->failure, FRL_BAD_INPUT, "a dataset is limited to %d steps and %lld GiB",
                      FRL_MAX_DATASET_STEPS, FRL_MAX_DATASET_BYTES >> 30);
}

void frl_dataset_end_episode(frl_dataset_writer *writer, bool terminated) {
    if (writer->episode_steps == 0)
        return;
    put(writer, FRL_DATASET_LENGTHS, &writer->episode_steps, sizeof writer->episode_steps);
    put(writer, FRL_DATASET_TERMINATED, &(uint8_t){terminated}, 1);
    writer->summary.episodes++;
    writer->episode_steps = 0;
}

bool frl_dataset_writer_check(const frl_dataset_writer *writer, frl_error *error) {
    if (writer->failure.code != FRL_OK)
        *error = writer->failure;
    return writer->failure.code == FRL_OK;
}

static void append_waiting(frl_dataset_writer *writer, sink *waiting) {
    drain(writer, waiting, waiting->descriptor);
    for (off_t offset = 0; writer->failure.code == FRL_OK;) {
        ssize_t size = pread(waiting->descriptor, waiting->buffer, BUFFER_BYTES, offset);
        if (size < 0)
            fail_to_write(writer);
        if (size <= 0)
            break;
        offset += size;
        waiting->used = (size_t)size;
        drain(writer, waiting, writer->sinks[0].descriptor);
    }
}

static void write_header(frl_dataset_writer *writer) {
    frl_stored_tensor arrays[FRL_DATASET_ARRAYS];
    for (int i = 0; i < FRL_DATASET_ARRAYS; i++)
        arrays[i] = frl_dataset_array(&writer->summary, i);
    frl_stored_text metadata[7] = {{"format", FRL_DATASET_FORMAT},
                                   {"format_version", FRL_DATASET_VERSION},
                                   {"action_kind", frl_dataset_action_word(writer->summary.action_kind)}};
    int count = 3;
    const frl_dataset_origin *origin = &writer->summary.origin;
    if (origin->env[0])
        metadata[count++] = (frl_stored_text){"env", origin->env};
    struct {
        const char *name;
        int value;
        char text[16];
    } numbers[] = {{"action_repeat", .value = origin->action_repeat},
                   {"critic_only_size", .value = writer->summary.critic_only_size},
                   {"mask_size", .value = writer->summary.mask_size}};
    for (size_t i = 0; i < FRL_COUNT(numbers); i++) {
        snprintf(numbers[i].text, sizeof numbers[i].text, "%d", numbers[i].value);
        if (numbers[i].value)
            metadata[count++] = (frl_stored_text){numbers[i].name, numbers[i].text};
    }
    sink *file = &writer->sinks[0];
    if (!frl_safetensors_write_header(arrays, FRL_DATASET_ARRAYS, metadata, count, file->buffer, HEADER_BYTES,
                                      &writer->failure))
        return;
    if (pwrite(file->descriptor, file->buffer, HEADER_BYTES, 0) != HEADER_BYTES)
        fail_to_write(writer);
}

bool frl_dataset_writer_finish(frl_dataset_writer *writer, frl_error *error) {
    drain(writer, &writer->sinks[0], writer->sinks[0].descriptor);
    for (int i = 1; i < FRL_DATASET_ARRAYS; i++)
        append_waiting(writer, &writer->sinks[i]);
    if (writer->failure.code == FRL_OK)
        write_header(writer);
    return frl_dataset_writer_check(writer, error);
}
