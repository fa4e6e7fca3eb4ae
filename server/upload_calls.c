#include "server/upload_calls.h"

#include "server/daemon.h"

#include <stdlib.h>

// A write goes on when its call has been given up.
typedef struct {
    frl_call *call; // or NULL
} waiting_call;

static frl_uploads *uploads_of(const frl_call *call) {
    return &((frl_daemon *)frl_call_context(call))->uploads;
}

static void answer(void *context, const char *id, uint64_t received_bytes, const frl_error *error) {
    frl_call *call = ((waiting_call *)context)->call;
    free(context);
    if (!call)
        return;
    frl_call_set_data(call, NULL);
    Fastrl__V1__UploadResponse response = FASTRL__V1__UPLOAD_RESPONSE__INIT;
    response.upload_id = (char *)id;
    response.received_bytes = received_bytes;
    if (error)
        frl_call_finish(call, error);
    else
        frl_call_reply(call, &response);
}

void frl_on_upload(frl_call *call, const void *message) {
    const Fastrl__V1__UploadRequest *request = message;
    waiting_call *waiting = malloc(sizeof *waiting);
    if (!waiting) {
        frl_call_refuse(call, FRL_STATUS_RESOURCE_EXHAUSTED, "no memory for an upload");
        return;
    }
    waiting->call = call;
    frl_call_set_data(call, waiting);
    frl_upload_piece piece = {
        .id = request->upload_id,
        .file_bytes = request->size_bytes,
        .offset = request->offset,
        .data = request->data.data,
        .size = request->data.len,
        .memory = frl_call_keep_message(call),
        .written = answer,
        .context = waiting,
    };
    frl_error error;
    if (!frl_uploads_write(uploads_of(call), piece, &error))
        answer(waiting, "", 0, &error);
}

void frl_on_upload_closed(frl_call *call, const frl_error *error) {
    (void)error;
    waiting_call *waiting = frl_call_data(call);
    if (waiting)
        waiting->call = NULL;
}

void frl_on_discard_upload(frl_call *call, const void *message) {
    const Fastrl__V1__DiscardUploadRequest *request = message;
    Fastrl__V1__DiscardUploadResponse response = FASTRL__V1__DISCARD_UPLOAD_RESPONSE__INIT;
    frl_error error;
    if (frl_uploads_discard(uploads_of(call), request->upload_id, &error))
        frl_call_reply(call, &response);
    else
        frl_call_finish(call, &error);
}
