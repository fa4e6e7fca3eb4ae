#include "proto/address.h"

#include "core/base/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

static bool set_unix_address(frl_address *address, const char *directory, const char *name,
                             frl_error *error) {
    address->kind = FRL_ADDRESS_UNIX;
    if (!frl_path_join(address->path, sizeof address->path, directory, name, error))
        return false;
    snprintf(address->text, sizeof address->text, "unix:%s", address->path);
    return true;
}

static bool is_host_and_port(const char *text) {
    const char *colon = strrchr(text, ':');
    return colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")] && !strchr(text, '/');
}

bool frl_address_parse(const char *text, frl_address *address, frl_error *error) {
    if (strncmp(text, "unix:", strlen("unix:")) != 0) {
        if (is_host_and_port(text))
            return frl_fail(error, FRL_BAD_INPUT,
                            "\"%s\": TCP addresses are not available yet; use unix:PATH", text);
        return frl_fail(error, FRL_BAD_INPUT, "\"%s\" is not an address; write it as unix:PATH", text);
    }
    const char *path = text + strlen("unix:");
    if (strncmp(path, "///", 3) == 0)
        path += 2;
    if (!*path || path[strlen(path) - 1] == '/')
        return frl_fail(error, FRL_BAD_INPUT, "\"%s\" names no socket; write it as unix:DIR/fastrld.sock",
                        text);

    // Absolute, so that it means the same to a child process in another directory.
    char absolute[FRL_MAX_PATH_BYTES];
    return frl_path_absolute(path, absolute, error) && set_unix_address(address, "", absolute, error);
}

// The XDG specification counts a relative path as unset.
static const char *absolute_variable(const char *name) {
    const char *value = getenv(name);
    return value && value[0] == '/' ? value : NULL;
}

bool frl_address_resolve(const char *flag, frl_address *address, frl_error *error) {
    if (flag)
        return frl_address_parse(flag, address, error);
    const char *variable = getenv("FASTRL_ADDRESS");
    if (variable && *variable) {
        if (frl_address_parse(variable, address, error))
            return true;
        frl_error_prefix(error, "FASTRL_ADDRESS");
        return false;
    }
    const char *runtime = absolute_variable("XDG_RUNTIME_DIR");
    if (runtime)
        return set_unix_address(address, runtime, "fastrl/fastrld.sock", error);
    char data[FRL_MAX_PATH_BYTES];
    return frl_default_data_directory(data, error) && set_unix_address(address, data, "fastrld.sock", error);
}

bool frl_default_data_directory(char path[FRL_MAX_PATH_BYTES], frl_error *error) {
    const char *data = absolute_variable("XDG_DATA_HOME");
    if (data)
        return frl_path_join(path, FRL_MAX_PATH_BYTES, data, "fastrl", error);
    char home[FRL_MAX_PATH_BYTES];
    size_t size = sizeof home;
    if (uv_os_homedir(home, &size) != 0 || home[0] != '/')
        return frl_fail(error, FRL_BAD_INPUT, "cannot find the home directory; set HOME or XDG_DATA_HOME");
    return frl_path_join(path, FRL_MAX_PATH_BYTES, home, ".local/share/fastrl", error);
}
