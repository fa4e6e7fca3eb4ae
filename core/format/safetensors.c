#include "core/format/safetensors.h"

#include "core/format/little_endian.h"

#include <assert.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define METADATA_KEY "__metadata__"

enum { LENGTH_BYTES = 8, WIDEST_TYPE_BYTES = 8 };

static const struct {
    const char *name;
    size_t bytes;
} types[] = {
    [FRL_STORED_F32] = {"F32", 4},
    [FRL_STORED_I32] = {"I32", 4},
    [FRL_STORED_I64] = {"I64", 8},
    [FRL_STORED_U8] = {"U8", 1},
};

const char *frl_stored_type_name(frl_stored_type type) {
    return types[type].name;
}

size_t frl_stored_count(const frl_stored_tensor *tensor) {
    size_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        count *= (size_t)tensor->shape[axis];
    return count;
}

size_t frl_stored_bytes(const frl_stored_tensor *tensor) {
    return frl_stored_count(tensor) * types[tensor->type].bytes;
}

// Writing.

static bool add_metadata(json_t *header, const frl_stored_text *metadata, int count) {
    json_t *texts = json_object();
    bool ok = json_object_set_new(header, METADATA_KEY, texts) == 0;
    for (int i = 0; ok && i < count; i++)
        ok = json_object_set_new(texts, metadata[i].key, json_string(metadata[i].value)) == 0;
    return ok;
}

static bool describe_tensor(json_t *header, const frl_stored_tensor *tensor, size_t begin) {
    assert(tensor->rank <= FRL_MAX_STORED_RANK && !json_object_get(header, tensor->name));
    json_t *shape = json_array();
    bool ok = true;
    for (int axis = 0; axis < tensor->rank; axis++)
        ok = json_array_append_new(shape, json_integer(tensor->shape[axis])) == 0 && ok;
    size_t end = begin + frl_stored_bytes(tensor);
    json_t *entry = json_pack("{s:s, s:o, s:[I,I]}", "dtype", types[tensor->type].name, "shape", shape,
                              "data_offsets", (json_int_t)begin, (json_int_t)end);
    return json_object_set_new(header, tensor->name, entry) == 0 && ok;
}

static bool add_tensor(json_t *header, frl_buffer *body, const frl_stored_tensor *tensor) {
    size_t begin = body->size;
    frl_buffer_append(body, tensor->data, frl_stored_bytes(tensor));
    return describe_tensor(header, tensor, begin) && !body->failed;
}

static bool append_file(const json_t *header, const frl_buffer *body, frl_buffer *out) {
    size_t text_bytes = json_dumpb(header, NULL, 0, JSON_COMPACT);
    uint64_t padded_bytes = FRL_ROUND_UP(text_bytes, WIDEST_TYPE_BYTES);
    frl_buffer_append(out, &padded_bytes, LENGTH_BYTES);
    char *text = frl_buffer_extend(out, padded_bytes);
    if (!text || text_bytes == 0)
        return false;
    memset(text, ' ', padded_bytes);
    if (json_dumpb(header, text, text_bytes, JSON_COMPACT) != text_bytes)
        return false;
    frl_buffer_append(out, body->data, body->size);
    return !out->failed;
}

bool frl_safetensors_write(const frl_stored_tensor *tensors, int tensor_count,
                           const frl_stored_text *metadata, int metadata_count, frl_buffer *out,
                           frl_error *error) {
    json_t *header = json_object();
    frl_buffer body = {0};
    bool ok = header && (metadata_count == 0 || add_metadata(header, metadata, metadata_count));

    // The format allows no gaps, so the widest types go first to keep every tensor aligned.
    for (size_t width = WIDEST_TYPE_BYTES; width > 0; width /= 2)
        for (int i = 0; ok && i < tensor_count; i++)
            if (types[tensors[i].type].bytes == width)
                ok = add_tensor(header, &body, &tensors[i]);

    ok = ok && append_file(header, &body, out);
    json_decref(header);
    frl_buffer_free(&body);
    return ok ||
           frl_fail(error, FRL_NO_MEMORY, "cannot write safetensors: out of memory, or text is not UTF-8");
}

bool frl_safetensors_write_header(const frl_stored_tensor *tensors, int tensor_count,
                                  const frl_stored_text *metadata, int metadata_count, char *out, size_t size,
                                  frl_error *error) {
    json_t *header = json_object();
    bool ok = header && add_metadata(header, metadata, metadata_count);
    size_t begin = 0;
    for (int i = 0; ok && i < tensor_count; begin += frl_stored_bytes(&tensors[i++]))
        ok = describe_tensor(header, &tensors[i], begin);

    uint64_t room = size - LENGTH_BYTES;
    memcpy(out, &room, LENGTH_BYTES);
    memset(out + LENGTH_BYTES, ' ', room);
    size_t text_bytes = ok ? json_dumpb(header, out + LENGTH_BYTES, room, JSON_COMPACT) : 0;
    assert(text_bytes <= room);
    json_decref(header);
    return text_bytes > 0 || frl_fail(error, FRL_NO_MEMORY, "cannot write safetensors: out of memory");
}

// Reading.

typedef struct {
    frl_stored_tensor tensor;
    uint64_t begin, end; // in the body
} placed_tensor;

struct frl_safetensors {
    json_t *header; // owns the names and the metadata
    placed_tensor *tensors;
    int count;
};

#define fail_damaged(error, format, ...)                                                           \
    frl_fail(error, FRL_BAD_INPUT, "damaged safetensors file: " format "; copy or fetch it again", \
             __VA_ARGS__)

static bool fail_cut_short(uint64_t size, uint64_t needed, frl_error *error) {
    return frl_fail(error, FRL_BAD_INPUT,
                    "the file is cut short: it has %" PRIu64 " bytes and needs at least %" PRIu64
                    "; copy or fetch it again",
                    size, needed);
}

// Names the files that people most often take for this kind.
static bool fail_foreign(const char *bytes, size_t size, frl_error *error) {
    static const struct {
        const char *start, *hint;
    } known[] = {
        {"PK\3\4", " but a zip archive, such as PyTorch and Stable-Baselines3 save"},
        {"\x1F\x8B", " but a gzip archive; unpack it first"},
        {"version https://git-lfs", " but a Git LFS pointer; run `git lfs pull`"},
    };
    const char *hint = size == 0 ? ": it is empty" : "";
    for (size_t i = 0; i < FRL_COUNT(known); i++)
        if (size >= strlen(known[i].start) && memcmp(bytes, known[i].start, strlen(known[i].start)) == 0)
            hint = known[i].hint;
    return frl_fail(error, FRL_BAD_INPUT, "not a safetensors file%s", hint);
}

static bool read_header(frl_safetensors *file, const char *bytes, size_t size, size_t *body_start,
                        frl_error *error) {
    uint64_t length = 0;
    if (size <= LENGTH_BYTES || bytes[LENGTH_BYTES] != '{')
        return fail_foreign(bytes, size, error);
    memcpy(&length, bytes, LENGTH_BYTES);
    if (length > UINT32_MAX)
        return fail_foreign(bytes, size, error);
    if (length > FRL_MAX_SAFETENSORS_HEADER_BYTES)
        return frl_fail(error, FRL_BAD_INPUT, "its header has %" PRIu64 " bytes, and the limit is %d", length,
                        FRL_MAX_SAFETENSORS_HEADER_BYTES);
    *body_start = LENGTH_BYTES + length;
    if (*body_start > size)
        return fail_cut_short(size, *body_start, error);
    json_error_t cause;
    file->header = json_loadb(bytes + LENGTH_BYTES, length, JSON_REJECT_DUPLICATES, &cause);
    return file->header || fail_damaged(error, "its header is not valid JSON at byte %d", cause.position);
}

static bool check_metadata(json_t *metadata, frl_error *error) {
    if (!json_is_object(metadata) && !json_is_null(metadata))
        return fail_damaged(error, "%s is not an object", METADATA_KEY);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(metadata, key, value) {
        if (!json_is_string(value))
            return fail_damaged(error, "the metadata \"%.100s\" is not a string", key);
    }
    return true;
}

static bool read_type(const char *name, frl_stored_tensor *tensor, frl_error *error) {
    for (size_t i = 0; i < FRL_COUNT(types); i++) {
        if (strcmp(types[i].name, name) == 0) {
            tensor->type = (frl_stored_type)i;
            return true;
        }
    }
    return frl_fail(error, FRL_BAD_INPUT,
                    "the tensor \"%.100s\" has the type %.20s, and fastrl reads only F32, I32, I64 and U8",
                    tensor->name, name);
}

// False unless the shape is a short list of sizes that come to exactly `bytes`.
static bool read_shape(const json_t *shape, uint64_t bytes, frl_stored_tensor *tensor) {
    if (!json_is_array(shape) || json_array_size(shape) > FRL_MAX_STORED_RANK)
        return false;
    tensor->rank = (int)json_array_size(shape);
    uint64_t product = types[tensor->type].bytes;
    for (int axis = 0; axis < tensor->rank; axis++) {
        const json_t *size = json_array_get(shape, (size_t)axis);
        tensor->shape[axis] = json_integer_value(size);
        if (!json_is_integer(size) || tensor->shape[axis] < 0 ||
            __builtin_mul_overflow(product, (uint64_t)tensor->shape[axis], &product))
            return false;
    }
    return product == bytes;
}

static bool read_tensor(const char *name, json_t *entry, placed_tensor *placed, frl_error *error) {
    const char *type = NULL;
    json_t *shape = NULL;
    json_int_t begin = 0;
    json_int_t end = 0;
    if (json_unpack(entry, "{s:s, s:o, s:[II!]}", "dtype", &type, "shape", &shape, "data_offsets", &begin,
                    &end) != 0 ||
        begin < 0 || end < begin)
        return fail_damaged(error, "the tensor \"%.100s\" lacks a valid dtype, shape or data_offsets", name);
    *placed = (placed_tensor){.tensor.name = name, .begin = (uint64_t)begin, .end = (uint64_t)end};
    if (!read_type(type, &placed->tensor, error))
        return false;
    return read_shape(shape, placed->end - placed->begin, &placed->tensor) ||
           fail_damaged(error, "the shape of the tensor \"%.100s\" does not fit its data", name);
}

static bool read_entries(frl_safetensors *file, frl_error *error) {
    size_t entries = json_object_size(file->header);
    if (entries > FRL_MAX_STORED_TENSORS)
        return frl_fail(error, FRL_BAD_INPUT, "it has more than the limit of %d tensors",
                        FRL_MAX_STORED_TENSORS);
    file->tensors = calloc(entries + 1, sizeof *file->tensors);
    if (!file->tensors)
        return frl_fail(error, FRL_NO_MEMORY, "out of memory while reading safetensors");
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach(file->header, name, entry) {
        bool ok = strcmp(name, METADATA_KEY) == 0
                      ? check_metadata(entry, error)
                      : read_tensor(name, entry, &file->tensors[file->count++], error);
        if (!ok)
            return false;
    }
    return true;
}

static int compare_places(const void *left, const void *right) {
    const placed_tensor *a = left;
    const placed_tensor *b = right;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    if (a->end != b->end)
        return a->end < b->end ? -1 : 1;
    return strcmp(a->tensor.name, b->tensor.name);
}

// The tensors must cover the body exactly, with no gap and no overlap.
static bool place_tensors(frl_safetensors *file, const char *bytes, size_t size, size_t body_start,
                          frl_error *error) {
    qsort(file->tensors, (size_t)file->count, sizeof *file->tensors, compare_places);
    uint64_t covered = 0;
    for (int i = 0; i < file->count; i++) {
        if (file->tensors[i].begin != covered)
            return fail_damaged(error, "the tensor \"%.100s\" does not start where the one before it ends",
                                file->tensors[i].tensor.name);
        covered = file->tensors[i].end;
    }
    if (covered > size - body_start)
        return fail_cut_short(size, body_start + covered, error);
    if (covered < size - body_start)
        return fail_damaged(error, "%" PRIu64 " bytes follow the last tensor", size - body_start - covered);
    for (int i = 0; i < file->count; i++)
        file->tensors[i].tensor.data = bytes + body_start + file->tensors[i].begin;
    return true;
}

frl_safetensors *frl_safetensors_open(const void *data, size_t size, frl_error *error) {
    frl_safetensors *file = calloc(1, sizeof *file);
    if (!file) {
        frl_error_set(error, FRL_NO_MEMORY, "out of memory while reading safetensors");
        return NULL;
    }
    size_t body_start = 0;
    if (read_header(file, data, size, &body_start, error) && read_entries(file, error) &&
        place_tensors(file, data, size, body_start, error))
        return file;
    frl_safetensors_close(file);
    return NULL;
}

void frl_safetensors_close(frl_safetensors *file) {
    if (!file)
        return;
    json_decref(file->header);
    free(file->tensors);
    free(file);
}

const frl_stored_tensor *frl_safetensors_at(const frl_safetensors *file, int index) {
    return index >= 0 && index < file->count ? &file->tensors[index].tensor : NULL;
}

const frl_stored_tensor *frl_safetensors_find(const frl_safetensors *file, const char *name) {
    for (int i = 0; i < file->count; i++)
        if (strcmp(file->tensors[i].tensor.name, name) == 0)
            return &file->tensors[i].tensor;
    return NULL;
}

const char *frl_safetensors_metadata(const frl_safetensors *file, const char *key) {
    return json_string_value(json_object_get(json_object_get(file->header, METADATA_KEY), key));
}
