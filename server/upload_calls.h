// The Upload and DiscardUpload calls.
#pragma once

#include "proto/call.h"

void frl_on_upload(frl_call *call, const void *message);
void frl_on_upload_closed(frl_call *call, const frl_error *error);
void frl_on_discard_upload(frl_call *call, const void *message);
