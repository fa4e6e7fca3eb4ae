#include "core/job/sweep_seeds.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static bool read_seed(const char *text, size_t size, uint64_t *seed) {
    char word[FRL_MAX_NAME_BYTES];
    double value = 0;
    for (; size > 0 && *text == ' '; size--)
        text++;
    while (size > 0 && text[size - 1] == ' ')
        size--;
    if (size >= sizeof word)
        return false;
    snprintf(word, sizeof word, "%.*s", (int)size, text);
    const char *point = strchr(word, '.');
    if (point && strspn(point + 1, "0123456789") >= 3) // 1.000 may be a thousand
        return false;
    if (!frl_yaml_number(&(frl_yaml){.text = word}, &value) || value < 0 || value > (double)FRL_MAX_SEED ||
        value != floor(value))
        return false;
    *seed = (uint64_t)value;
    return true;
}

static bool add_range(const frl_yaml *node, uint64_t first, uint64_t last, frl_seeds *seeds,
                      frl_error *error) {
    if (last - first >= (uint64_t)(FRL_MAX_SWEEP_JOBS - seeds->count))
        return frl_yaml_fail(node, error, "more seeds than a sweep's limit of %d jobs; split it into several",
                             FRL_MAX_SWEEP_JOBS);
    for (int i = 0; i < seeds->count; i++)
        if (seeds->items[i] >= first && seeds->items[i] <= last)
            return frl_yaml_fail(node, error, "the seed %" PRIu64 " is given twice; remove one",
                                 seeds->items[i]);
    for (uint64_t seed = first; seed <= last; seed++)
        seeds->items[seeds->count++] = seed;
    return true;
}

static bool add_entry(const frl_yaml *node, bool listed, frl_seeds *seeds, frl_error *error) {
    const char *dash = strchr(node->text, '-');
    uint64_t first = 1;
    uint64_t last = 0;
    bool read = dash ? read_seed(node->text, (size_t)(dash - node->text), &first) &&
                           read_seed(dash + 1, strlen(dash + 1), &last)
                     : read_seed(node->text, strlen(node->text), &last);
    if (listed && !dash)
        first = last;
    if (!read || first > last)
        return frl_yaml_fail(
            node, error,
            "seeds must be a count like 5, a range like 10-19, or a list like [0, 7, 10-19], "
            "not %s",
            frl_yaml_describe(node).text);
    return add_range(node, first, last, seeds, error);
}

bool frl_seeds_parse(const frl_yaml *node, frl_seeds *seeds, frl_error *error) {
    seeds->count = 0;
    if (node->kind != FRL_YAML_LIST || node->count == 0)
        return add_entry(node, false, seeds, error);
    for (int i = 0; i < node->count; i++)
        if (!add_entry(node->items[i].value, true, seeds, error))
            return false;
    return true;
}
