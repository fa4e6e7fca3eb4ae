// What call.c shares with call_input.c. Private to them.
#pragma once

#include "proto/connection.h"

enum { FRL_PREFIX_BYTES = 5 }; // before each message: whether it is compressed, then its big-endian size
enum { FRL_KEPT_BUFFER_BYTES = 8 << 20 };

bool frl_call_on_server(const frl_call *call);
size_t frl_call_message_limit(const frl_call *call);
bool frl_call_carries_bulk(const frl_call *call);
bool frl_call_check_size(frl_call *call, size_t size); // ends the call if a message is too large
// A buffer that has grown past `kept_bytes` is given back.
void frl_call_drop_front(const frl_call *call, frl_buffer *buffer, size_t size, size_t kept_bytes);
void frl_call_end(frl_call *call, frl_status status, const char *message);
void frl_call_reset_stream(frl_call *call);
