// The settings table for people: the text of --help, and the reference page.
#include "core/job/setting_types.h"
#include "core/job/settings_absent.h"
#include "core/job/settings_output.h"

#include <string.h>

enum { HELP_COLUMNS = 100, HELP_INDENT = 26 };

// Whether an earlier default takes some of this one's algorithms.
static bool is_for_the_rest(const frl_setting *row, const frl_setting_default *fallback) {
    const frl_algorithm *algorithm = NULL;
    for (int i = 0; (algorithm = frl_algorithm_at(i)); i++)
        if (frl_algos_cover(fallback->algos, algorithm) &&
            frl_setting_default_for(row, algorithm) != fallback)
            return true;
    return false;
}

static void write_group(const char *algos, frl_buffer *out) {
    for (const char *c = algos; *c; c++)
        frl_buffer_printf(out, "%s%c", *c == ' ' ? "," : "", *c);
    frl_buffer_printf(out, " ");
}

// "ppo 64; off-policy, offline 256", or one value where there is no choice. `quote` goes around each value.
static void write_defaults(const frl_setting *row, const frl_algorithm *only, const char *quote,
                           frl_buffer *out) {
    const frl_setting_default *first = only ? frl_setting_default_for(row, only) : row->defaults;
    bool alone = only || !row->defaults[1].algos;
    const frl_setting_default *end = alone ? first + 1 : row->defaults + FRL_MAX_SETTING_DEFAULTS;
    for (const frl_setting_default *d = first; d < end && d->algos; d++) {
        if (!d->yaml)
            continue;
        frl_buffer_printf(out, "%s", d > first ? "; " : "");
        if (!alone)
            write_group(is_for_the_rest(row, d) ? "others" : d->algos, out);
        frl_buffer_printf(out, "%s%s%s", quote, d->yaml, quote);
    }
    const frl_policy_default *d = row->by_policy;
    for (; d < row->by_policy + FRL_MAX_POLICY_DEFAULTS && d->algos; d++) {
        if (only && !frl_algos_cover(d->algos, only))
            continue;
        frl_buffer_printf(out, "; ");
        if (!alone)
            write_group(d->algos, out);
        frl_buffer_printf(out, "with %s policies %s%s%s", d->policies, quote, d->yaml, quote);
    }
}

// The algorithms that a row applies to.
static bool applies_to(const frl_setting *row, const char *group) {
    const frl_algorithm *algorithm = NULL;
    for (int i = 0; (algorithm = frl_algorithm_at(i)); i++)
        if (frl_algos_cover(group, algorithm) && !frl_setting_default_for(row, algorithm))
            return false;
    return true;
}

// Each algorithm goes by the widest group that the row covers whole. The table lists a kind together.
static void write_algorithms(const frl_setting *row, frl_buffer *out) {
    const char *last = NULL;
    const frl_algorithm *algorithm = NULL;
    for (int i = 0; (algorithm = frl_algorithm_at(i)); i++) {
        const char *groups[] = {"all", "online", frl_algorithm_kind(algorithm), algorithm->name};
        size_t g = 0;
        while (g < FRL_COUNT(groups) &&
               !(frl_algos_cover(groups[g], algorithm) && applies_to(row, groups[g])))
            g++;
        if (g < FRL_COUNT(groups) && !(last && strcmp(last, groups[g]) == 0)) {
            frl_buffer_printf(out, "%s%s", last ? ", " : "", groups[g]);
            last = groups[g];
        }
    }
}

static void write_meaning(const frl_setting *row, frl_buffer *out) {
    frl_buffer_printf(out, "%s", row->help);
    if (row->alias)
        frl_buffer_printf(out, " Also called `%s`.", row->alias);
}

static void write_wrapped(const char *name, const char *text, frl_buffer *out) {
    frl_buffer_printf(out, "  %-*s", HELP_INDENT - 3, name);
    for (size_t column = HELP_INDENT - 1; *text; text += strspn(text, " ")) {
        size_t length = strcspn(text, " ");
        if (column + 1 + length > HELP_COLUMNS) {
            column = HELP_INDENT - 1;
            frl_buffer_printf(out, "\n%*s", (int)column, "");
        }
        frl_buffer_printf(out, " %.*s", (int)length, text);
        column += 1 + length;
        text += length;
    }
    frl_buffer_printf(out, "\n");
}

static void write_help_row(const frl_setting *row, const frl_algorithm *only, frl_buffer *out) {
    frl_buffer text = {0};
    write_meaning(row, &text);
    if (!only && !applies_to(row, "all")) {
        frl_buffer_printf(&text, " Only for ");
        write_algorithms(row, &text);
        frl_buffer_printf(&text, ".");
    }
    frl_buffer_printf(&text, " Takes ");
    frl_setting_write_accepted(row, &text);
    if (row->defaults[0].yaml) {
        frl_buffer_printf(&text, ". Default: ");
        write_defaults(row, only, "", &text);
    }
    frl_buffer_printf(&text, ".");
    if (text.failed)
        out->failed = true;
    else
        write_wrapped(row->name, text.data, out);
    frl_buffer_free(&text);
}

void frl_settings_write_help(const char *algo, frl_buffer *out) {
    const frl_algorithm *only = algo ? frl_algorithm_find(algo) : NULL;
    const char *section = NULL; // waits for its first row that applies
    const frl_setting *row = NULL;
    for (int i = 0; (row = frl_setting_at(i)); i++) {
        section = row->section ? row->section : section;
        if (only && !frl_setting_default_for(row, only))
            continue;
        if (section)
            frl_buffer_printf(out, "%s%s:\n", i > 0 ? "\n" : "", section);
        section = NULL;
        write_help_row(row, only, out);
    }
}

static void write_reference_row(const frl_setting *row, frl_buffer *out) {
    if (row->section)
        frl_buffer_printf(out,
                          "\n## %s\n\n| Setting | For | Default | Takes | Meaning |\n|---|---|---|---|---|\n",
                          row->section);
    frl_buffer_printf(out, "| `%s` | ", row->name);
    write_algorithms(row, out);
    frl_buffer_printf(out, " | ");
    write_defaults(row, NULL, "`", out);
    frl_buffer_printf(out, " | ");
    frl_setting_write_accepted(row, out);
    frl_buffer_printf(out, " | ");
    write_meaning(row, out);
    frl_buffer_printf(out, " |\n");
}

static void write_absent_reference(frl_buffer *out) {
    frl_buffer_printf(
        out, "\n## Settings that fastrl does not have\n\n"
             "These settings of Stable-Baselines3 and its zoo are refused by name. Where one has a value "
             "that asks for nothing,\nthat value is accepted, and so is `null`.\n\n"
             "| Setting | For | Accepted value | Note |\n|---|---|---|---|\n");
    const frl_absent_setting *absent = NULL;
    for (int i = 0; (absent = frl_absent_setting_at(i)); i++) {
        const char *quote = absent->off ? "`" : "";
        frl_buffer_printf(out, "| `%s` | %s | %s%s%s | %s |\n", absent->name, absent->algos, quote,
                          absent->off ? absent->off : "", quote, absent->advice ? absent->advice : "");
    }
}

void frl_settings_write_reference(frl_buffer *out) {
    frl_buffer_printf(
        out, "# Settings\n\n"
             "<!-- Written from core/job/rows/. To renew it:\n"
             "     FASTRL_RENEW_DOCS=1 build/tests/test_settings_output -->\n\n"
             "Give a setting in a [job file](jobs.md) or with `--set KEY=VALUE`. Where Stable-Baselines3\n"
             "2.7.1 or its zoo has the setting, the name, meaning and default are the same, except that\n"
             "a job always has a `seed`. The keys of its `policy_kwargs` sit at the top level. "
             "[Algorithms](algorithms.md) says\n"
             "which are on-policy, off-policy and offline; online means the first two.\n");
    for (int i = 0; frl_setting_at(i); i++)
        write_reference_row(frl_setting_at(i), out);
    write_absent_reference(out);
}
