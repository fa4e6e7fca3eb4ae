// Unix sockets, and libuv's handle for a socket of either kind. Private to proto/.
#pragma once

#include "proto/address.h"

#include <uv.h>

// Each gives a descriptor that the caller owns, or -1.
int frl_socket_connect(const frl_address *address, frl_error *error);
int frl_socket_bind(const frl_address *address, frl_error *error);

typedef union {
    uv_handle_t handle;
    uv_stream_t stream;
    uv_pipe_t pipe;
    uv_tcp_t tcp;
} frl_socket;

void frl_socket_init(uv_loop_t *loop, frl_socket *socket, bool tcp, void *data);

// Takes over the descriptor, also on failure. 0 or an error of libuv.
int frl_socket_adopt(frl_socket *socket, int descriptor);
