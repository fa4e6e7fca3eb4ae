#include "core/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void frl_error_set(frl_error *error, frl_code code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error->code = code;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void frl_error_prefix(frl_error *error, const char *format, ...) {
    char prefix[sizeof error->message];
    char cause[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    memcpy(cause, error->message, sizeof cause);
    frl_error_set(error, error->code, "%s: %s", prefix, cause);
}
