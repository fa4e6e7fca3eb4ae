#include "core/format/safetensors.h"
#include "tests/unit/harness.h"

#include <stdlib.h>

static const uint8_t bytes[] = {1, 2, 3};
static const float floats[] = {0.5F, -1, 2, 3, 4, 5};
static const int64_t scalar = -7;
static const frl_stored_tensor tensors[] = {
    {"bytes", FRL_STORED_U8, 1, {3}, bytes},
    {"a \"matrix\"", FRL_STORED_F32, 2, {2, 3}, floats},
    {"empty", FRL_STORED_I32, 2, {0, 4}, NULL},
    {"scalar", FRL_STORED_I64, 0, {0}, &scalar},
};

static frl_buffer sample(void) {
    frl_buffer out = {0};
    frl_error error;
    frl_stored_text metadata = {"note", "line\none"};
    FRL_ASSERT_OK(frl_safetensors_write(tensors, FRL_COUNT(tensors), &metadata, 1, &out, &error), error);
    return out;
}

START_TEST(tensors_come_back_aligned_and_equal) {
    frl_buffer data = sample();
    frl_error error;
    frl_safetensors *file = frl_safetensors_open(data.data, data.size, &error);
    FRL_ASSERT_OK(file, error);
    for (size_t i = 0; i < FRL_COUNT(tensors); i++) {
        const frl_stored_tensor *read = frl_safetensors_find(file, tensors[i].name);
        ck_assert(read && read->type == tensors[i].type && read->rank == tensors[i].rank);
        ck_assert_mem_eq(read->shape, tensors[i].shape, sizeof read->shape);
        if (!tensors[i].data)
            continue;
        ck_assert_mem_eq(read->data, tensors[i].data, frl_stored_bytes(read));
        size_t offset = (size_t)((const char *)read->data - data.data);
        ck_assert(offset % (frl_stored_bytes(read) / frl_stored_count(read)) == 0);
    }
    ck_assert_str_eq(frl_safetensors_metadata(file, "note"), "line\none");
    ck_assert(!frl_safetensors_metadata(file, "other") && !frl_safetensors_find(file, "other"));
    ck_assert(frl_safetensors_at(file, 3) && !frl_safetensors_at(file, 4));
    frl_safetensors_close(file);
    frl_buffer_free(&data);
}
END_TEST

// Each piece gets its own block, so that a sanitizer sees any read past its end.
START_TEST(a_file_cut_anywhere_is_refused) {
    frl_buffer data = sample();
    for (size_t size = 1; size < data.size; size++) {
        frl_error error;
        void *piece = memcpy(malloc(size), data.data, size);
        frl_safetensors *file = frl_safetensors_open(piece, size, &error);
        free(piece);
        FRL_ASSERT_FAILS(file, error, FRL_BAD_INPUT, size > 8 ? "cut short" : "not a safetensors file");
    }
    frl_buffer_free(&data);
}
END_TEST

#define ENTRY(name, type, shape, offsets) \
    "\"" name "\":{\"dtype\":\"" type "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"

START_TEST(a_header_that_does_not_fit_eight_bytes_of_data_is_refused) {
    static const char *const cases[][2] = {
        {"{" ENTRY("a", "F32", "[3]", "[0,8]") "}", "does not fit"},
        {"{" ENTRY("a", "F32", "[-1,-2]", "[0,8]") "}", "does not fit"},
        {"{" ENTRY("a", "F32", "[4611686018427387906]", "[0,8]") "}", "does not fit"},
        {"{" ENTRY("a", "F32", "[1,1,1,1,1,1,1,1,2]", "[0,8]") "}", "does not fit"},
        {"{" ENTRY("a", "F32", "[1]", "[0,4]") "}", "4 bytes follow"},
        {"{" ENTRY("a", "F32", "[1]", "[4,8]") "}", "does not start"},
        {"{" ENTRY("a", "F32", "[2]", "[8,0]") "}", "data_offsets"},
        {"{" ENTRY("a", "F32", "[2]", "[0,8]") "," ENTRY("b", "U8", "[1]", "[7,8]") "}", "does not start"},
        {"{" ENTRY("a", "F32", "[1]", "[0,4]") "," ENTRY("a", "F32", "[1]", "[4,8]") "}", "not valid JSON"},
        {"{" ENTRY("a", "F16", "[4]", "[0,8]") "}", "type F16"},
        {"{\"__metadata__\":{\"a\":1}}", "not a string"},
        {"{\"a\":[]}", "lacks"},
    };
    for (size_t i = 0; i < FRL_COUNT(cases); i++) {
        frl_buffer data = {0};
        uint64_t length = strlen(cases[i][0]);
        frl_buffer_append(&data, &length, sizeof length);
        frl_buffer_printf(&data, "%s12345678", cases[i][0]);
        frl_error error;
        FRL_ASSERT_FAILS(frl_safetensors_open(data.data, data.size, &error), error, FRL_BAD_INPUT,
                         cases[i][1]);
        frl_buffer_free(&data);
    }
}
END_TEST

START_TEST(foreign_files_are_named) {
    static const char *const cases[][2] = {{"", "empty"},
                                           {"PK\3\4 and the rest", "zip archive"},
                                           {"version https://git-lfs.github.com/spec/v1", "git lfs pull"},
                                           {"{\"abcd\":{}}", "not a safetensors file"}};
    frl_error error;
    for (size_t i = 0; i < FRL_COUNT(cases); i++)
        FRL_ASSERT_FAILS(frl_safetensors_open(cases[i][0], strlen(cases[i][0]), &error), error, FRL_BAD_INPUT,
                         cases[i][1]);
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("safetensors", tensors_come_back_aligned_and_equal, a_file_cut_anywhere_is_refused,
                     a_header_that_does_not_fit_eight_bytes_of_data_is_refused, foreign_files_are_named);
}
