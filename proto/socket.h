// Sockets for addresses. Private to proto/.
#pragma once

#include "proto/address.h"

// Each gives a descriptor that the caller owns, or -1.
int frl_socket_connect(const frl_address *address, frl_error *error);
int frl_socket_bind(const frl_address *address, frl_error *error);
