#include "server/address_file.h"

#include "core/base/file.h"

#include <unistd.h>

static const char file_name[] = "addresses";

bool frl_address_file_write(const char *data_dir, const frl_server *server, frl_error *error) {
    frl_buffer lines = {0};
    bool has_tcp = false;
    const frl_address *address = NULL;
    for (int i = 0; (address = frl_server_address(server, i)); i++) {
        frl_buffer_printf(&lines, "%s\n", address->text);
        has_tcp |= address->kind == FRL_ADDRESS_TCP;
    }
    char path[FRL_MAX_PATH_BYTES];
    bool ok =
        !has_tcp || ((!lines.failed || frl_fail(error, FRL_NO_MEMORY, "out of memory for the addresses")) &&
                     frl_path_join(path, sizeof path, data_dir, file_name, error) &&
                     frl_file_replace(path, lines.data, lines.size, error));
    frl_buffer_free(&lines);
    return ok;
}

void frl_address_file_remove(const char *data_dir) {
    char path[FRL_MAX_PATH_BYTES];
    frl_error ignored;
    if (frl_path_join(path, sizeof path, data_dir, file_name, &ignored))
        unlink(path);
}
