// Self-signed certificates for a daemon, as PEM text.
#pragma once

#include "core/base/buffer.h"

// Each host is a DNS name, which may begin with `*.`, or an IP address.
bool frl_certificate_check_host(const char *host, frl_error *error);

// Appends a new P-256 key to `key`, and its certificate for these hosts to `certificate`.
bool frl_certificate_make(const char *const *hosts, int count, frl_buffer *certificate, frl_buffer *key,
                          frl_error *error);

// Fails unless the certificate in the file is good for the host.
bool frl_certificate_check_covers(const char *path, const char *host, frl_error *error);
