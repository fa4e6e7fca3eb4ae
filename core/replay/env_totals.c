#include "core/replay/env_totals.h"

#include "core/base/error.h"
#include "core/base/utf8.h"

#include <string.h>

bool frl_env_metric_name_is_sound(const char *name) {
    static const char *const GROUPS[] = {"reward/", "termination/", "info/"};
    size_t length = strlen(name);
    if (length >= FRL_MAX_ENV_METRIC_NAME_BYTES || !frl_utf8_valid(name, length))
        return false;
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)name[i] < ' ' || name[i] == 0x7F)
            return false;
    for (size_t i = 0; i < FRL_COUNT(GROUPS); i++)
        if (length > strlen(GROUPS[i]) && strncmp(name, GROUPS[i], strlen(GROUPS[i])) == 0)
            return true;
    return strcmp(name, FRL_SUCCESS_METRIC) == 0;
}
