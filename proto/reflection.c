// Server reflection, from the descriptor set that the build embeds. Descriptors are recursive, which
// protobuf-c cannot unpack safely, and only their names matter here, so they are read in packed form.
#include "grpc/reflection/v1alpha/reflection.pb-c.h"
#include "proto/standard_services.h"
#include "proto/wire.h"

#include <string.h>

extern const unsigned char frl_descriptor_set[];
extern const size_t frl_descriptor_set_size;

typedef Grpc__Reflection__V1__ServerReflectionRequest request_type;
typedef Grpc__Reflection__V1__ServerReflectionResponse response_type;

#define REQUEST_CASE(name) GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_##name
#define RESPONSE_CASE(name) GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__MESSAGE_RESPONSE_##name

// Field numbers of google/protobuf/descriptor.proto.
enum {
    SET_FILE = 1,
    NAME = 1, // of every kind of descriptor
    FILE_PACKAGE = 2,
    FILE_DEPENDENCY = 3,
    FILE_MESSAGE = 4, // then enums
    FILE_SERVICE = 6,
    FIRST_MEMBER = 2, // a message's fields, nested messages and enums; a service's methods
    LAST_MEMBER = 4,
};

static frl_bytes bytes_of(const char *text, size_t size) {
    return (frl_bytes){(const uint8_t *)text, size};
}

static frl_bytes field_of(frl_bytes descriptor, uint32_t wanted) {
    uint32_t number = 0;
    for (frl_bytes value; frl_wire_next(&descriptor, &number, &value);)
        if (number == wanted)
            return value;
    return bytes_of("", 0);
}

// Replaces `scope` with its child of that name, among the fields numbered `first` to `last`.
static bool enter(frl_bytes *scope, uint32_t first, uint32_t last, frl_bytes name) {
    uint32_t number = 0;
    for (frl_bytes child; frl_wire_next(scope, &number, &child);) {
        if (number < first || number > last)
            continue;
        frl_bytes child_name = field_of(child, NAME);
        if (child_name.size == name.size && memcmp(child_name.data, name.data, name.size) == 0) {
            *scope = child;
            return true;
        }
    }
    return false;
}

static bool find_file(frl_bytes name, frl_bytes *file) {
    *file = (frl_bytes){frl_descriptor_set, frl_descriptor_set_size};
    return enter(file, SET_FILE, SET_FILE, name);
}

static bool defines(frl_bytes scope, const char *symbol) {
    frl_bytes package = field_of(scope, FILE_PACKAGE);
    if (strncmp(symbol, (const char *)package.data, package.size) != 0 || symbol[package.size] != '.')
        return false;
    symbol += package.size;
    for (bool top = true; *symbol == '.'; top = false) {
        size_t size = strcspn(++symbol, ".");
        if (size == 0 || !enter(&scope, top ? FILE_MESSAGE : FIRST_MEMBER, top ? FILE_SERVICE : LAST_MEMBER,
                                bytes_of(symbol, size)))
            return false;
        symbol += size;
    }
    return true;
}

static bool find_symbol(const char *symbol, frl_bytes *file) {
    frl_bytes set = {frl_descriptor_set, frl_descriptor_set_size};
    for (uint32_t number = 0; frl_wire_next(&set, &number, file);)
        if (defines(*file, symbol))
            return true;
    return false;
}

static size_t add_once(ProtobufCBinaryData *files, size_t count, frl_bytes file) {
    for (size_t i = 0; i < count; i++)
        if (files[i].data == file.data)
            return count;
    if (count < FRL_MAX_SCHEMA_FILES)
        files[count++] = (ProtobufCBinaryData){file.size, (uint8_t *)file.data};
    return count;
}

// Sends the file, and all that it imports at any depth.
static void send_file(frl_call *call, response_type response, frl_bytes file) {
    ProtobufCBinaryData files[FRL_MAX_SCHEMA_FILES];
    size_t count = add_once(files, 0, file);
    for (size_t i = 0; i < count; i++) {
        frl_bytes rest = {files[i].data, files[i].len};
        uint32_t number = 0;
        for (frl_bytes name; frl_wire_next(&rest, &number, &name);)
            if (number == FILE_DEPENDENCY && find_file(name, &file))
                count = add_once(files, count, file);
    }
    Grpc__Reflection__V1__FileDescriptorResponse body = GRPC__REFLECTION__V1__FILE_DESCRIPTOR_RESPONSE__INIT;
    body.n_file_descriptor_proto = count;
    body.file_descriptor_proto = files;
    response.message_response_case = RESPONSE_CASE(FILE_DESCRIPTOR_RESPONSE);
    response.file_descriptor_response = &body;
    frl_call_send(call, &response);
}

static void send_services(frl_call *call, response_type response) {
    const frl_service_list *list = frl_call_context(call);
    Grpc__Reflection__V1__ServiceResponse services[FRL_MAX_SERVICES];
    Grpc__Reflection__V1__ServiceResponse *pointers[FRL_MAX_SERVICES];
    for (size_t i = 0; i < list->count; i++) {
        grpc__reflection__v1__service_response__init(&services[i]);
        services[i].name = (char *)list->services[i]->name;
        pointers[i] = &services[i];
    }
    Grpc__Reflection__V1__ListServiceResponse body = GRPC__REFLECTION__V1__LIST_SERVICE_RESPONSE__INIT;
    body.n_service = list->count;
    body.service = pointers;
    response.message_response_case = RESPONSE_CASE(LIST_SERVICES_RESPONSE);
    response.list_services_response = &body;
    frl_call_send(call, &response);
}

// The schema has no extensions.
static void send_no_extensions(frl_call *call, response_type response, char *type) {
    Grpc__Reflection__V1__ExtensionNumberResponse body =
        GRPC__REFLECTION__V1__EXTENSION_NUMBER_RESPONSE__INIT;
    body.base_type_name = type;
    response.message_response_case = RESPONSE_CASE(ALL_EXTENSION_NUMBERS_RESPONSE);
    response.all_extension_numbers_response = &body;
    frl_call_send(call, &response);
}

static void send_not_found(frl_call *call, response_type response) {
    Grpc__Reflection__V1__ErrorResponse body = GRPC__REFLECTION__V1__ERROR_RESPONSE__INIT;
    body.error_code = FRL_STATUS_NOT_FOUND;
    body.error_message = "the schema has no such file, symbol or extension";
    response.message_response_case = RESPONSE_CASE(ERROR_RESPONSE);
    response.error_response = &body;
    frl_call_send(call, &response);
}

static void answer(frl_call *call, const void *message) {
    const request_type *request = message;
    response_type response = GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__INIT;
    response.valid_host = request->host;
    response.original_request = (request_type *)request;
    int asked = request->message_request_case;
    frl_bytes file;
    if (asked == REQUEST_CASE(LIST_SERVICES))
        send_services(call, response);
    else if ((asked == REQUEST_CASE(FILE_CONTAINING_SYMBOL) &&
              find_symbol(request->file_containing_symbol, &file)) ||
             (asked == REQUEST_CASE(FILE_BY_FILENAME) &&
              find_file(bytes_of(request->file_by_filename, strlen(request->file_by_filename)), &file)))
        send_file(call, response, file);
    else if (asked == REQUEST_CASE(ALL_EXTENSION_NUMBERS_OF_TYPE) &&
             find_symbol(request->all_extension_numbers_of_type, &file))
        send_no_extensions(call, response, request->all_extension_numbers_of_type);
    else
        send_not_found(call, response);
}

static void finish(frl_call *call) {
    frl_call_finish(call, NULL);
}

static const frl_method v1 = {&grpc__reflection__v1__server_reflection__descriptor, "ServerReflectionInfo",
                              FRL_BIDI_STREAM, 0};
static const frl_method v1alpha = {&grpc__reflection__v1alpha__server_reflection__descriptor,
                                   "ServerReflectionInfo", FRL_BIDI_STREAM, 0};

const frl_route frl_reflection_v1_route = {&v1, {.message = answer, .input_ended = finish}};
const frl_route frl_reflection_v1alpha_route = {&v1alpha, {.message = answer, .input_ended = finish}};
