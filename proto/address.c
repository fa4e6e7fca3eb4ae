#include "proto/address.h"

#include "core/base/file.h"
#include "proto/tcp.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

static bool set_unix_address(frl_address *address, const char *directory, const char *name,
                             frl_error *error) {
    *address = (frl_address){.kind = FRL_ADDRESS_UNIX};
    if (!frl_path_join(address->path, sizeof address->path, directory, name, error))
        return false;
    snprintf(address->text, sizeof address->text, "unix:%s", address->path);
    return true;
}

void frl_address_set_port(frl_address *address, int port) {
    address->port = port;
    snprintf(address->text, sizeof address->text, strchr(address->host, ':') ? "[%s]:%d" : "%s:%d",
             address->host, port);
}

static bool is_host(const char *host, bool bracketed) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_";
    struct in6_addr number;
    if (bracketed)
        return uv_inet_pton(AF_INET6, host, &number) == 0;
    return host[0] && host[0] != '.' && !host[strspn(host, allowed)];
}

static bool parse_host_and_port(const char *text, frl_address *address, frl_error *error) {
    const char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")] || strchr(text, '/'))
        return frl_fail(error, FRL_BAD_INPUT, "\"%s\" is not an address; write it as unix:PATH or HOST:PORT",
                        text);
    long port = strtol(colon + 1, NULL, 10);
    if (port > UINT16_MAX)
        return frl_fail(error, FRL_BAD_INPUT, "\"%s\": a port is at most %d", text, UINT16_MAX);
    bool bracketed = text[0] == '[' && colon[-1] == ']';
    int length = (int)(colon - text) - (bracketed ? 2 : 0);
    *address = (frl_address){.kind = FRL_ADDRESS_TCP};
    snprintf(address->host, sizeof address->host, "%.*s", length, text + bracketed);
    if (length >= (int)sizeof address->host || !is_host(address->host, bracketed))
        return frl_fail(error, FRL_BAD_INPUT,
                        "\"%s\" names no host; write it as in node7:%ld, 0.0.0.0:%ld or [::1]:%ld", text,
                        port, port, port);
    frl_address_set_port(address, (int)port);
    return true;
}

bool frl_address_is_loopback(const frl_address *address, bool *loopback, frl_error *error) {
    struct addrinfo *names = frl_tcp_resolve(address, error);
    if (!names)
        return false;
    *loopback = frl_tcp_are_loopback(names);
    freeaddrinfo(names);
    return true;
}

bool frl_address_parse(const char *text, frl_address *address, frl_error *error) {
    if (strncmp(text, "unix:", strlen("unix:")) != 0)
        return parse_host_and_port(text, address, error);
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

static const char *address_variable(void) {
    const char *value = getenv("FASTRL_ADDRESS");
    return value && *value ? value : NULL;
}

bool frl_address_in_data_directory(const char *data_dir, frl_address *address, frl_error *error) {
    return set_unix_address(address, data_dir, "fastrld.sock", error);
}

static bool in_default_data_directory(frl_address *address, frl_error *error) {
    char data[FRL_MAX_PATH_BYTES];
    return frl_default_data_directory(data, error) && frl_address_in_data_directory(data, address, error);
}

bool frl_address_resolve(const char *flag, frl_address *address, frl_error *error) {
    if (flag)
        return frl_address_parse(flag, address, error);
    if (address_variable()) {
        if (frl_address_parse(address_variable(), address, error))
            return true;
        frl_error_prefix(error, "FASTRL_ADDRESS");
        return false;
    }
    const char *runtime = absolute_variable("XDG_RUNTIME_DIR");
    if (runtime)
        return set_unix_address(address, runtime, "fastrl/fastrld.sock", error);
    return in_default_data_directory(address, error);
}

bool frl_address_find(const char *flag, frl_address *address, frl_error *error) {
    if (!frl_address_resolve(flag, address, error))
        return false;
    frl_address other;
    if (!flag && !address_variable() && access(address->path, F_OK) != 0 &&
        in_default_data_directory(&other, &(frl_error){0}) && access(other.path, F_OK) == 0)
        *address = other;
    return true;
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
