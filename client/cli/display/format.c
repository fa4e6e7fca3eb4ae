#include "client/cli/display/format.h"

#include "core/base/error.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

FRL_PRINTF(1) static frl_formatted formatted(const char *format, ...) {
    frl_formatted result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

frl_formatted frl_format_count(int64_t count) {
    frl_formatted digits = formatted("%" PRId64, count);
    frl_formatted result = {{0}};
    size_t length = strlen(digits.text);
    for (size_t from = 0, to = 0; from < length; from++) {
        if (from > (count < 0) && (length - from) % 3 == 0)
            result.text[to++] = ',';
        result.text[to++] = digits.text[from];
    }
    return result;
}

frl_formatted frl_format_compact(double count) {
    static const char *const suffixes[] = {"", "k", "M", "G", "T"};
    size_t scale = 0;
    for (; fabs(count) >= 999.5 && scale + 1 < FRL_COUNT(suffixes); scale++)
        count /= 1000;
    return formatted("%.3g%s", count, suffixes[scale]);
}

frl_formatted frl_format_value(double value) {
    if (isnan(value))
        return formatted("-");
    return fabs(value) >= 10 && fabs(value) < 1e7 ? formatted("%.1f", value) : formatted("%.3g", value);
}

frl_formatted frl_format_bytes(uint64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1023.95 && unit + 1 < FRL_COUNT(units); unit++)
        amount /= 1024;
    return formatted("%.*f %s", unit > 0, amount, units[unit]);
}

frl_formatted frl_format_seconds(double seconds) {
    if (!(seconds >= 0 && seconds < 1e9))
        return formatted("-");
    long whole = lround(seconds);
    if (seconds < 9.95)
        return formatted("%.*fs", seconds < 0.995 ? 2 : 1, seconds);
    if (whole < 60)
        return formatted("%lds", whole);
    if (whole < 3600)
        return formatted("%ldm%02lds", whole / 60, whole % 60);
    return formatted("%ldh%02ldm", whole / 3600, whole / 60 % 60);
}

frl_formatted frl_format_time(int64_t unix_seconds) {
    frl_formatted result;
    struct tm utc;
    bool known =
        gmtime_r(&(time_t){unix_seconds}, &utc) && strftime(result.text, sizeof result.text, "%FT%TZ", &utc);
    return known ? result : formatted("-");
}

static frl_formatted format_multi_discrete(const frl_action_space *action) {
    const char *plural = action->size == 1 ? "" : "s";
    for (int i = 1; i < action->size; i++)
        if (action->counts[i] != action->counts[0] || action->starts[i] != action->starts[0])
            return formatted("%d integers, with ranges that differ", action->size);
    return formatted("%d integer%s in [%d, %d]", action->size, plural, action->starts[0],
                     action->starts[0] + action->counts[0] - 1);
}

frl_formatted frl_format_action(const frl_action_space *action) {
    bool uniform = true;
    for (int i = 1; i < action->size; i++)
        uniform &= action->low[i] == action->low[0] && action->high[i] == action->high[0];
    if (action->kind == FRL_ACTION_DISCRETE)
        return formatted("one of %d, from %d", action->count, action->start);
    if (action->kind == FRL_ACTION_MULTI_DISCRETE)
        return format_multi_discrete(action);
    if (action->kind == FRL_ACTION_MULTI_BINARY)
        return formatted("%d bit%s", action->size, action->size == 1 ? "" : "s");
    if (uniform)
        return formatted("%d float%s in [%g, %g]", action->size, action->size == 1 ? "" : "s", action->low[0],
                         action->high[0]);
    return formatted("%d floats, with bounds that differ", action->size);
}
