// Random bytes nearly always break a file's syntax, and so never reach the checks behind it.
#include "tests/fuzz/fuzz.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    size_t start, size;
} span;

static bool is_digit(int c) {
    return isdigit(c);
}

static bool is_letter(int c) {
    return isalpha(c) || c == '_';
}

// The first run of such bytes from a random place on; empty if there is none.
static span pick_run(const uint8_t *data, size_t size, bool (*belongs)(int), unsigned *seed) {
    size_t start = (size_t)rand_r(seed) % size;
    while (start < size && !belongs(data[start]))
        start++;
    size_t end = start;
    while (end < size && belongs(data[end]))
        end++;
    while (start > 0 && belongs(data[start - 1]))
        start--;
    return (span){start, end - start};
}

static span pick_object(const uint8_t *data, size_t size, unsigned *seed) {
    size_t start = (size_t)rand_r(seed) % size;
    while (start < size && data[start] != '{')
        start++;
    size_t end = start;
    for (int depth = 0; end < size;) {
        depth += (data[end] == '{') - (data[end] == '}');
        end++;
        if (depth == 0)
            break;
    }
    return (span){start, end - start};
}

static size_t replace(uint8_t *data, size_t size, size_t capacity, span old, const frl_buffer *text) {
    if (size - old.size + text->size > capacity || text->size == 0)
        return size;
    memmove(data + old.start + text->size, data + old.start + old.size, size - old.start - old.size);
    memcpy(data + old.start, text->data, text->size);
    return size - old.size + text->size;
}

static void write_number(frl_buffer *text, unsigned *seed) {
    static const char *const edges[] = {"-1",    "4294967296",  "9223372036854775807",
                                        "1e39",  "-2147483648", "18446744073709551615",
                                        "1e-46", "0.5"};
    int choice = rand_r(seed) % 8;
    if (choice == 0)
        frl_buffer_printf(text, "%s", edges[rand_r(seed) % FRL_COUNT(edges)]);
    else if (choice < 3)
        frl_buffer_printf(text, "%lld", (1LL << rand_r(seed) % 32) + rand_r(seed) % 3 - 1);
    else
        frl_buffer_printf(text, "%d", rand_r(seed) % (choice < 6 ? 5 : 40));
}

size_t fuzz_mutate_text(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    int choice = rand_r(&seed) % 8;
    if (size == 0 || choice < 3)
        return LLVMFuzzerMutate(data, size, capacity);
    frl_buffer text = {0};
    span old;
    if (choice < 6) {
        old = pick_run(data, size, is_digit, &seed);
        write_number(&text, &seed);
    } else {
        old = choice == 6 ? pick_run(data, size, is_letter, &seed) : pick_object(data, size, &seed);
        span other = choice == 6 ? pick_run(data, size, is_letter, &seed) : pick_object(data, size, &seed);
        frl_buffer_append(&text, data + other.start, other.size);
    }
    size = replace(data, size, capacity, old, &text);
    frl_buffer_free(&text);
    return size;
}

size_t fuzz_mutate_safetensors(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    uint64_t header_size = 0;
    if (size >= sizeof header_size)
        memcpy(&header_size, data, sizeof header_size);
    int choice = rand_r(&seed) % 16;
    if (header_size == 0 || header_size > size - sizeof header_size || size > capacity || choice == 0)
        return LLVMFuzzerMutate(data, size, capacity);

    uint8_t *header = data + sizeof header_size;
    size_t tensor_size = size - sizeof header_size - header_size;
    if (choice < 5 && tensor_size > 0) {
        LLVMFuzzerMutate(header + header_size, tensor_size, tensor_size);
        return size;
    }

    // The tensors wait at the far end, and come back aligned.
    uint8_t *parked = memmove(data + capacity - tensor_size, header + header_size, tensor_size);
    size_t room = (size_t)(parked - header);
    header_size = fuzz_mutate_text(header, header_size, room, seed);
    while (header_size > 0 && header[header_size - 1] == ' ')
        header_size--;
    while (header_size % 8 != 0 && header_size < room)
        header[header_size++] = ' ';
    memcpy(data, &header_size, sizeof header_size);
    memmove(header + header_size, parked, tensor_size);
    return sizeof header_size + header_size + tensor_size;
}
