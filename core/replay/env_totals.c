#include "core/replay/env_totals.h"

#include "core/base/error.h"
#include "core/base/utf8.h"

#include <math.h>
#include <string.h>

static const int64_t LARGEST_COUNT = 1LL << 60;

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

bool frl_env_total_is_sound(frl_env_total total) {
    return frl_env_metric_name_is_sound(total.name) && isfinite(total.sum) && total.count > 0 &&
           total.count <= LARGEST_COUNT;
}

// NULL if the name is new and there is no room.
static struct frl_env_tally_row *row_for(frl_env_tally *tally, const char *name) {
    int64_t first = 0;
    for (int64_t end = tally->count; first < end;) {
        int64_t middle = (first + end) / 2;
        int order = strcmp(tally->rows[middle].name, name);
        if (order == 0)
            return &tally->rows[middle];
        if (order < 0)
            first = middle + 1;
        else
            end = middle;
    }
    if (tally->count == FRL_MAX_ENV_METRICS)
        return NULL;
    struct frl_env_tally_row *row = &tally->rows[first];
    memmove(row + 1, row, (tally->count++ - first) * sizeof *row);
    memset(row, 0, sizeof *row);
    memcpy(row->name, name, strlen(name) + 1);
    return row;
}

void frl_env_tally_add(frl_env_tally *tally, frl_env_totals totals) {
    for (const frl_env_total *total = totals.items; totals.count--; total++) {
        struct frl_env_tally_row *row = row_for(tally, total->name);
        if (row && isfinite(row->sum + total->sum) && row->count + total->count <= LARGEST_COUNT) {
            row->sum += total->sum;
            row->count += total->count;
        }
    }
}

bool frl_env_tally_is_sound(const frl_env_tally *tally) {
    for (int64_t i = 0; i < tally->count; i++) {
        const struct frl_env_tally_row *row = &tally->rows[i];
        if (!memchr(row->name, '\0', sizeof row->name) ||
            !frl_env_total_is_sound((frl_env_total){row->name, row->sum, row->count ? row->count : 1}))
            return false;
    }
    return true;
}
