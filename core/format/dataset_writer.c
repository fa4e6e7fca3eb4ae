// The arrays' lengths are known only at the end. So the largest array goes straight to the file, after room
// for the header, and the others wait in files of their own.
#include "core/base/file.h"
#include "core/format/dataset_layout.h"
#include "core/format/little_endian.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HEADER_BYTES = 1024, IMAGE_HEADER_BYTES = 256, BUFFER_BYTES = 64 << 10 };

typedef struct {
    int descriptor;
    size_t used;
    char buffer[BUFFER_BYTES];
} sink;

struct frl_dataset_writer {
    frl_dataset_summary summary;
    int64_t bytes;
    int32_t episode_steps;
    frl_error failure;                   // the first one
    int leader;                          // the array that comes first in the file
    sink sinks[FRL_DATASET_MOST_ARRAYS]; // in the file's order
    float first_observation[];           // held back until the episode has a step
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

// The leader moves to the front, and the others keep their order.
static int place_of(const frl_dataset_writer *writer, int array) {
    return array == writer->leader ? 0 : array + (array < writer->leader);
}

// An image can lead only if the floats after it stay aligned.
static int choose_leader(const frl_dataset_summary *shape) {
    int leader = FRL_DATASET_OBSERVATIONS;
    size_t most = shape->observation_size * sizeof(float);
    for (int i = 0; i < shape->images.count; i++) {
        size_t bytes = shape->images.at[i].bytes;
        if (bytes > most && bytes % sizeof(float) == 0) {
            leader = FRL_DATASET_IMAGES + i;
            most = bytes;
        }
    }
    return leader;
}

static size_t header_bytes(const frl_dataset_writer *writer) {
    return HEADER_BYTES + (size_t)writer->summary.images.count * IMAGE_HEADER_BYTES;
}

static void put(frl_dataset_writer *writer, int array, const void *data, size_t size) {
    sink *to = &writer->sinks[place_of(writer, array)];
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
    frl_dataset_writer *writer =
        calloc(1, sizeof *writer + frl_dataset_observation_floats(shape) * sizeof(float));
    if (!writer) {
        frl_error_set(error, FRL_NO_MEMORY, "out of memory for writing a dataset");
        return NULL;
    }
    writer->summary = *shape;
    writer->summary.steps = writer->summary.episodes = 0;
    writer->leader = choose_leader(shape);
    writer->sinks[0].descriptor = descriptor;
    writer->bytes = (int64_t)(writer->sinks[0].used = header_bytes(writer));
    bool ok = true;
    for (int i = 1; i < frl_dataset_arrays(shape); i++) {
        writer->sinks[i].descriptor = ok ? frl_file_unnamed(folder, error) : -1;
        ok = writer->sinks[i].descriptor >= 0;
    }
    if (ok)
        return writer;
    frl_dataset_writer_destroy(writer);
    return NULL;
}

void frl_dataset_writer_destroy(frl_dataset_writer *writer) {
    for (int i = 1; writer && i < frl_dataset_arrays(&writer->summary); i++)
        if (writer->sinks[i].descriptor >= 0)
            close(writer->sinks[i].descriptor);
    free(writer);
}

void frl_dataset_begin_episode(frl_dataset_writer *writer, const float *observation) {
    memcpy(writer->first_observation, observation,
           frl_dataset_observation_floats(&writer->summary) * sizeof(float));
}

static void put_observation(frl_dataset_writer *writer, const float *observation) {
    const frl_dataset_images *images = &writer->summary.images;
    put(writer, FRL_DATASET_OBSERVATIONS, observation, writer->summary.observation_size * sizeof(float));
    const uint8_t *pixels = (const uint8_t *)(observation + writer->summary.observation_size);
    for (int i = 0; i < images->count; pixels += images->at[i++].bytes)
        put(writer, FRL_DATASET_IMAGES + i, pixels, images->at[i].bytes);
}

void frl_dataset_add_step(frl_dataset_writer *writer, const float *action, float reward,
                          const float *next_observation) {
    if (writer->failure.code != FRL_OK)
        return;
    if (writer->episode_steps++ == 0)
        put_observation(writer, writer->first_observation);
    put_observation(writer, next_observation);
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
    frl_stored_tensor arrays[FRL_DATASET_MOST_ARRAYS];
    int array_count = frl_dataset_arrays(&writer->summary);
    for (int i = 0; i < array_count; i++)
        arrays[place_of(writer, i)] = frl_dataset_array(&writer->summary, i);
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
    size_t bytes = header_bytes(writer);
    if (!frl_safetensors_write_header(arrays, array_count, metadata, count, file->buffer, bytes,
                                      &writer->failure))
        return;
    if (pwrite(file->descriptor, file->buffer, bytes, 0) != (ssize_t)bytes)
        fail_to_write(writer);
}

bool frl_dataset_writer_finish(frl_dataset_writer *writer, frl_error *error) {
    drain(writer, &writer->sinks[0], writer->sinks[0].descriptor);
    for (int i = 1; i < frl_dataset_arrays(&writer->summary); i++)
        append_waiting(writer, &writer->sinks[i]);
    if (writer->failure.code == FRL_OK)
        write_header(writer);
    return frl_dataset_writer_check(writer, error);
}
