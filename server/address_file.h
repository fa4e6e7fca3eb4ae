// `addresses` in the data directory, from which scripts learn the port that a daemon picked. Only the holder
// of the directory's lock may call these.
#pragma once

#include "proto/server.h"

// One address a line. A server with no TCP address has no such file.
bool frl_address_file_write(const char *data_dir, const frl_server *server, frl_error *error);
void frl_address_file_remove(const char *data_dir);
