#include "core/format/tensorboard.h"

#include "core/format/little_endian.h"

#include <pthread.h>
#include <string.h>

// The few fields of TensorBoard's event.proto and summary.proto that scalars need, as protobuf keys.
enum { VARINT = 0, FIXED_64 = 1, DELIMITED = 2, FIXED_32 = 5 };
enum {
    EVENT_WALL_TIME = 1 << 3 | FIXED_64,
    EVENT_STEP = 2 << 3 | VARINT,
    EVENT_FILE_VERSION = 3 << 3 | DELIMITED,
    EVENT_SUMMARY = 5 << 3 | DELIMITED,
    SUMMARY_VALUE = 1 << 3 | DELIMITED,
    VALUE_TAG = 1 << 3 | DELIMITED,
    VALUE_SIMPLE_VALUE = 2 << 3 | FIXED_32,
};

// A record is its length, that length's checksum, the data, and the data's checksum.
enum { RECORD_HEAD_BYTES = sizeof(uint64_t) + sizeof(uint32_t), LONGEST_EVENT_BYTES = 4096 };

static uint32_t crc_table[256];

static void fill_crc_table(void) {
    const uint32_t castagnoli_reversed = 0x82F63B78;
    for (uint32_t byte = 0; byte < FRL_COUNT(crc_table); byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? castagnoli_reversed : 0);
        crc_table[byte] = crc;
    }
}

// CRC-32C, rotated and offset as TFRecord asks.
static uint32_t masked_crc(const void *data, size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_crc_table);
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++)
        crc = crc >> 8 ^ crc_table[(crc ^ ((const uint8_t *)data)[i]) & 0xFF];
    crc = ~crc;
    return (crc >> 15 | crc << 17) + 0xA282EAD8;
}

static void write_varint(frl_buffer *out, uint64_t value) {
    do {
        uint8_t byte = (value & 0x7F) | (value > 0x7F ? 0x80 : 0);
        frl_buffer_append(out, &byte, 1);
        value >>= 7;
    } while (value > 0);
}

// A key, then a number or the length of what follows.
static void write_field(frl_buffer *out, unsigned key, uint64_t value) {
    write_varint(out, key);
    write_varint(out, value);
}

static void write_text_field(frl_buffer *out, unsigned key, const char *text) {
    write_field(out, key, strlen(text));
    frl_buffer_append(out, text, strlen(text));
}

// The size of a delimited field with this much in it.
static size_t delimited_bytes(size_t content_bytes) {
    size_t length_bytes = 1;
    for (size_t rest = content_bytes >> 7; rest > 0; rest >>= 7)
        length_bytes++;
    return 1 + length_bytes + content_bytes;
}

// Returns where the record starts, for end_event.
static size_t begin_event(frl_buffer *out, double wall_time) {
    size_t start = out->size;
    frl_buffer_extend(out, RECORD_HEAD_BYTES);
    write_varint(out, EVENT_WALL_TIME);
    frl_buffer_append(out, &wall_time, sizeof wall_time);
    return start;
}

static void end_event(frl_buffer *out, size_t start) {
    if (out->failed)
        return;
    char *record = out->data + start;
    uint64_t length = out->size - start - RECORD_HEAD_BYTES;
    uint32_t length_crc = masked_crc(&length, sizeof length);
    uint32_t data_crc = masked_crc(record + RECORD_HEAD_BYTES, length);
    memcpy(record, &length, sizeof length);
    memcpy(record + sizeof length, &length_crc, sizeof length_crc);
    frl_buffer_append(out, &data_crc, sizeof data_crc);
}

void frl_tensorboard_write_header(frl_buffer *out, double wall_time) {
    size_t start = begin_event(out, wall_time);
    write_text_field(out, EVENT_FILE_VERSION, "brain.Event:2");
    end_event(out, start);
}

void frl_tensorboard_write_scalar(frl_buffer *out, double wall_time, int64_t step, const char *tag,
                                  float value) {
    size_t value_bytes = delimited_bytes(strlen(tag)) + 1 + sizeof value;
    size_t start = begin_event(out, wall_time);
    write_field(out, EVENT_STEP, (uint64_t)step);
    write_field(out, EVENT_SUMMARY, delimited_bytes(value_bytes));
    write_field(out, SUMMARY_VALUE, value_bytes);
    write_text_field(out, VALUE_TAG, tag);
    write_varint(out, VALUE_SIMPLE_VALUE);
    frl_buffer_append(out, &value, sizeof value);
    end_event(out, start);
}

// The step follows the time, if the event has one.
static int64_t step_of(const uint8_t *event, size_t size) {
    size_t key = 1 + sizeof(double);
    uint64_t step = 0;
    for (size_t i = key + 1, shift = 0; i < size && shift < 64 && event[key] == EVENT_STEP; i++, shift += 7) {
        step |= (uint64_t)(event[i] & 0x7F) << shift;
        if (event[i] < 0x80)
            break;
    }
    return (int64_t)step;
}

static bool read_checked(FILE *file, void *data, size_t size) {
    uint32_t crc = 0;
    return fread(data, size, 1, file) == 1 && fread(&crc, sizeof crc, 1, file) == 1 &&
           crc == masked_crc(data, size);
}

int64_t frl_tensorboard_measure(FILE *file, int64_t last_step) {
    int64_t kept = 0;
    int64_t seen = 0;
    uint8_t event[LONGEST_EVENT_BYTES];
    for (uint64_t length = 0; read_checked(file, &length, sizeof length) && length <= sizeof event &&
                              read_checked(file, event, length);) {
        seen += (int64_t)(RECORD_HEAD_BYTES + length + sizeof(uint32_t));
        if (step_of(event, length) <= last_step)
            kept = seen;
    }
    return kept;
}
