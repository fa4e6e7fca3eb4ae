// Where a daemon listens, and where it keeps its data by default.
#pragma once

#include "core/base/error.h"
#include "core/base/limits.h"

typedef enum { FRL_ADDRESS_UNIX, FRL_ADDRESS_TCP } frl_address_kind;

// Plain data: copy it freely.
typedef struct {
    frl_address_kind kind;
    char path[FRL_MAX_PATH_BYTES]; // Unix: absolute
    char host[FRL_MAX_NAME_BYTES]; // TCP: a name or a number, without brackets
    int port;
    char text[FRL_MAX_PATH_BYTES + sizeof "unix:"]; // for messages and for --connect
} frl_address;

// `unix:PATH`, `unix://ABSOLUTE-PATH`, `HOST:PORT` or `[IPV6]:PORT`. Looks no name up. Fails with
// FRL_BAD_INPUT.
bool frl_address_parse(const char *text, frl_address *address, frl_error *error);

void frl_address_set_port(frl_address *address, int port);

// Looks the host of a TCP address up, and says whether only this machine can reach it.
bool frl_address_is_loopback(const frl_address *address, bool *loopback, frl_error *error);

// The first that is set of: `flag` (may be NULL), $FASTRL_ADDRESS, $XDG_RUNTIME_DIR/fastrl/fastrld.sock,
// and fastrld.sock in the default data directory.
bool frl_address_resolve(const char *flag, frl_address *address, frl_error *error);

// The same for a caller. If the runtime directory has no socket and the default data directory has, it is
// that.
bool frl_address_find(const char *flag, frl_address *address, frl_error *error);

// fastrld.sock in that directory, whose path is absolute.
bool frl_address_in_data_directory(const char *data_dir, frl_address *address, frl_error *error);

// $XDG_DATA_HOME/fastrl, or ~/.local/share/fastrl. Creates nothing.
bool frl_default_data_directory(char path[FRL_MAX_PATH_BYTES], frl_error *error);
