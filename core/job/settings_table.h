// One row per setting. Parsing, validation, --help, the resolved job and the reference page all read these.
#pragma once

#include "core/algo/algorithms.h"
#include "core/base/buffer.h"
#include "core/format/yaml_tree.h"
#include "core/job/settings.h"

enum { FRL_MAX_SETTING_ROWS = 192, FRL_MAX_SETTING_DEFAULTS = 6, FRL_MAX_POLICY_DEFAULTS = 2 };

typedef struct frl_setting frl_setting;

// How values of one kind are read, written and explained.
typedef struct {
    bool (*parse)(const frl_setting *row, const frl_yaml *node, frl_settings *settings, frl_error *error);
    // NULL for a type whose rows the resolved job leaves out.
    struct json_t *(*to_json)(const frl_setting *row, const frl_settings *settings);
    // What the row accepts, to follow "must be". RANGE stands for its range, and WORDS for its words.
    const char *accepts;
    // The rows called "<name>.<part>" hold its value, and a mapping sets them by part.
    bool has_parts;
} frl_setting_type;

typedef struct {
    double min, max;
    bool above_min; // the minimum itself is out
} frl_setting_range;

typedef struct {
    // Words apart by spaces: algorithms, "on-policy", "off-policy", "online" (those two), "offline" or "all".
    const char *algos;
    const char *yaml; // NULL: the row has no default
} frl_setting_default;

// A default that takes the place of the algorithm's under some kinds of policy.
typedef struct {
    const char *algos;
    const char *policies; // what their names hold: "Cnn" or "Lstm"
    const char *yaml;
} frl_policy_default;

// For a setting that another can leave with nothing to do.
typedef struct {
    bool (*holds)(const frl_settings *settings);
    const char *on;      // the row that decides
    const char *because; // to follow "has no effect"
} frl_setting_need;

struct frl_setting {
    const char *name;
    const frl_setting_type *type;
    size_t offset, size; // of its field in frl_settings; the size is 0 if it has none

    // The row applies to the algorithms that one of these covers, and the first that does counts.
    frl_setting_default defaults[FRL_MAX_SETTING_DEFAULTS];
    frl_policy_default by_policy[FRL_MAX_POLICY_DEFAULTS];
    const char *except; // algorithms, written as `algos` is, to which it still does not apply
    frl_setting_range range;
    const char *const *words;       // the choices, up to a NULL
    const char *const *later_words; // choices that are known and not available yet
    const char *alias;

    frl_setting_need needed, also_needed;

    const char *section; // starts a new one
    const char *help;
};

const frl_setting *frl_setting_at(int index); // NULL past the end
int frl_setting_index(const frl_setting *row);

// The row with this name or alias that applies to the algorithm; with NULL, to any.
const frl_setting *frl_setting_find(const char *name, const frl_algorithm *algorithm);

// NULL if the row does not apply to the algorithm.
const frl_setting_default *frl_setting_default_for(const frl_setting *row, const frl_algorithm *algorithm);

// The default as YAML. NULL if the row has none, or does not apply to the algorithm.
const char *frl_setting_default_text(const frl_setting *row, const frl_algorithm *algorithm,
                                     frl_policy_kind policy);

// Whether the job's algorithm has this setting, and at another value than its default. Not for one with
// parts.
bool frl_setting_is_changed(const char *name, const frl_settings *settings);

// Why the row has no effect with these settings, or NULL if it has one.
const frl_setting_need *frl_setting_unmet_need(const frl_setting *row, const frl_settings *settings);

// Whether `algos`, as in frl_setting_default, covers the algorithm.
bool frl_algos_cover(const char *algos, const frl_algorithm *algorithm);

// "pi" for the row "net_arch.pi" of the whole "net_arch"; NULL if the row is no part of it.
const char *frl_setting_part_name(const frl_setting *row, const frl_setting *whole);
