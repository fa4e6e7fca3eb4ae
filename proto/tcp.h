// TCP sockets. Private to proto/.
#pragma once

#include "proto/address.h"

#include <netdb.h>
#include <stdint.h>

enum { FRL_PEER_BYTES = 64 };

// The host's addresses, for freeaddrinfo. NULL with FRL_UNAVAILABLE: a name may come to exist later.
struct addrinfo *frl_tcp_resolve(const frl_address *address, frl_error *error);

bool frl_tcp_are_loopback(const struct addrinfo *names); // all of them

// Binds each of the host's addresses that this machine has, all to one port, which goes into `address`.
// Gives the number of descriptors; 0 on failure.
int frl_tcp_bind(frl_address *address, const struct addrinfo *names, int descriptors[FRL_MAX_HOST_ADDRESSES],
                 frl_error *error);

// A descriptor that does not block, or -1. Deadlines are on the clock of frl_now_seconds.
int frl_tcp_connect(const frl_address *address, double deadline, bool *loopback, frl_error *error);

// Waits for these events of poll(), or for the socket to fail. False at the deadline.
bool frl_tcp_wait(int descriptor, short events, double deadline);

// Small writes go at once, and a peer that acknowledges nothing for `dead_peer_ms` is dropped.
void frl_tcp_tune(int descriptor, uint64_t dead_peer_ms);

// HOST:PORT in numbers.
void frl_tcp_peer(int descriptor, char text[FRL_PEER_BYTES]);
