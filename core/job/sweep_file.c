#include "core/job/sweep_file.h"

#include "core/base/suggest.h"
#include "core/job/job_file.h"
#include "core/job/settings_table.h"
#include "core/job/sweep_names.h"
#include "core/job/sweep_seeds.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

typedef struct {
    frl_sweep *sweep;
    const frl_yaml *file;
    const frl_yaml *name, *seed_node, *grid; // NULL if the file has none
    frl_yaml job;                            // the rest of the file
    frl_seeds seeds;
    frl_zoo_files *zoo_files;
    frl_buffer text;
    frl_error *error;
} expansion;

static bool have_memory(const expansion *e) {
    return (!e->sweep->arena.failed && !e->text.failed) ||
           frl_fail(e->error, FRL_NO_MEMORY, "out of memory while reading the sweep");
}

// Moves the text that has been written into the sweep. NULL on failure.
static const char *keep_text(expansion *e) {
    char *copy = FRL_NEW(&e->sweep->arena, char, e->text.size + 1);
    if (!have_memory(e))
        return NULL;
    memcpy(copy, e->text.data, e->text.size);
    frl_buffer_clear(&e->text);
    return copy;
}

// The key of this setting under any of its names, or NULL.
static const frl_yaml *find_key(const frl_yaml *mapping, const char *setting) {
    for (int i = 0; i < mapping->count; i++)
        if (strcmp(frl_sweep_setting_name(mapping->items[i].key), setting) == 0)
            return mapping->items[i].key;
    return NULL;
}

static bool split_file(expansion *e, const frl_yaml *file) {
    const char *const own_keys[] = {"name", "seeds", "grid"};
    const frl_yaml **own_values[] = {&e->name, &e->seed_node, &e->grid};
    if (file->kind != FRL_YAML_MAPPING)
        return frl_yaml_fail(
            file, e->error,
            "a sweep file holds lines like `algo: ppo` and `seeds: 5`, with a space after the "
            "colon; this is %s",
            frl_yaml_describe(file).text);
    e->file = file;
    e->job = *file;
    e->job.count = 0;
    e->job.items = FRL_NEW(&e->sweep->arena, frl_yaml_item, file->count + 1);
    for (int i = 0; e->job.items && i < file->count; i++) {
        const frl_yaml *key = file->items[i].key;
        frl_suggestion meant = {.typed = key->text};
        size_t own = 0;
        for (; own < FRL_COUNT(own_keys) && strcmp(key->text, own_keys[own]) != 0; own++)
            frl_suggest(&meant, own_keys[own]);
        if (own < FRL_COUNT(own_keys))
            *own_values[own] = file->items[i].value;
        else if (meant.best && !frl_setting_find(key->text, NULL))
            return frl_yaml_fail(key, e->error, "unknown key %s; did you mean \"%s\"?",
                                 frl_yaml_describe(key).text, meant.best);
        else
            e->job.items[e->job.count++] = file->items[i];
    }
    return have_memory(e);
}

static bool read_seeds(expansion *e) {
    const frl_yaml *single = find_key(&e->job, "seed");
    if (single && e->seed_node)
        return frl_yaml_fail(single, e->error, "seed has no effect beside seeds, on line %d; remove one",
                             e->seed_node->line);
    e->seeds.count = 1; // without `seeds`, the job's own
    return !e->seed_node || frl_seeds_parse(e->seed_node, &e->seeds, e->error);
}

// `grid` is one grid or a list of them. A file without it has one grid of one point.
static int count_grids(const expansion *e) {
    return e->grid && e->grid->kind == FRL_YAML_LIST ? FRL_MAX(e->grid->count, 1) : 1;
}

static const frl_yaml *grid_at(const expansion *e, int index) {
    static const frl_yaml none = {.kind = FRL_YAML_MAPPING, .text = ""};
    if (!e->grid)
        return &none;
    return e->grid->kind == FRL_YAML_LIST && e->grid->count > 0 ? e->grid->items[index].value : e->grid;
}

static bool check_axis(const frl_yaml *grid, frl_yaml_item axis, frl_error *error) {
    const char *setting = frl_sweep_setting_name(axis.key);
    if (strcmp(setting, "seed") == 0 || strcmp(setting, "seeds") == 0)
        return frl_yaml_fail(axis.key, error,
                             "seeds go outside the grid; write a line like `seeds: [1, 2, 3]`");
    if (axis.value->kind != FRL_YAML_LIST || axis.value->count == 0)
        return frl_yaml_fail(
            axis.key, error,
            "in a grid, %s takes a list of values in brackets, not %s; a setting that does not "
            "vary goes outside the grid",
            frl_yaml_describe(axis.key).text, frl_yaml_describe(axis.value).text);
    const frl_yaml *first = find_key(grid, setting);
    return first == axis.key ||
           frl_yaml_fail(axis.key, error, "%s is given twice, first on line %d; remove one", setting,
                         first->line);
}

// In a double, which no product of a file's lists can overflow.
static double count_points(const frl_yaml *grid) {
    double count = 1;
    for (int i = 0; i < grid->count; i++)
        count *= grid->items[i].value->count;
    return count;
}

static bool check_grid(const frl_yaml *grid, frl_error *error) {
    if (grid->kind != FRL_YAML_MAPPING)
        return frl_yaml_fail(grid, error, "a grid holds indented lines like `gamma: [0.9, 0.99]`, not %s",
                             frl_yaml_describe(grid).text);
    if (grid->count > FRL_MAX_GRID_SETTINGS)
        return frl_yaml_fail(grid, error, "a grid has more than the limit of %d settings",
                             FRL_MAX_GRID_SETTINGS);
    for (int i = 0; i < grid->count; i++)
        if (!check_axis(grid, grid->items[i], error))
            return false;
    return true;
}

static bool measure(expansion *e) {
    double points = 0;
    for (int i = 0; i < count_grids(e); i++) {
        const frl_yaml *grid = grid_at(e, i);
        if (!check_grid(grid, e->error))
            return false;
        if ((points += count_points(grid)) * e->seeds.count > FRL_MAX_SWEEP_JOBS)
            return frl_yaml_fail(grid, e->error,
                                 "%.6g points x %d seed%s are more than a sweep's limit of %d jobs; split it "
                                 "into several",
                                 points, e->seeds.count, e->seeds.count == 1 ? "" : "s", FRL_MAX_SWEEP_JOBS);
    }
    e->sweep->points = FRL_NEW(&e->sweep->arena, frl_sweep_point, points);
    e->sweep->jobs = FRL_NEW(&e->sweep->arena, frl_sweep_job, points * e->seeds.count);
    return have_memory(e);
}

// The key that replaces this setting, or the whole that it is a part of; or NULL.
static const frl_yaml *find_overruling(const frl_yaml *grid, const char *setting) {
    for (int i = 0; i < grid->count; i++) {
        const char *name = frl_sweep_setting_name(grid->items[i].key);
        size_t length = strlen(name);
        if (strncmp(setting, name, length) == 0 && (!setting[length] || setting[length] == '.'))
            return grid->items[i].key;
    }
    return NULL;
}

static bool check_all_used(const expansion *e) {
    for (int i = 0; i < e->job.count; i++) {
        const frl_yaml *key = e->job.items[i].key;
        const char *setting = frl_sweep_setting_name(key);
        const frl_yaml *overruling = find_overruling(grid_at(e, 0), setting);
        for (int grid = 1; overruling && grid < count_grids(e); grid++)
            overruling = find_overruling(grid_at(e, grid), setting);
        if (overruling)
            return frl_yaml_fail(key, e->error,
                                 "%s has no effect, since the grid sets it on line %d; remove one",
                                 frl_yaml_describe(key).text, overruling->line);
    }
    return true;
}

// The last setting of the grid varies fastest.
static bool add_point(expansion *e, const frl_yaml *grid, int number) {
    frl_sweep_point *point = &e->sweep->points[e->sweep->point_count++];
    point->file = e->file;
    point->values = *grid;
    if (!(point->values.items = FRL_NEW(&e->sweep->arena, frl_yaml_item, grid->count + 1)))
        return have_memory(e);
    for (int i = grid->count - 1; i >= 0; number /= grid->items[i--].value->count) {
        const frl_yaml *choices = grid->items[i].value;
        point->values.items[i] =
            (frl_yaml_item){grid->items[i].key, choices->items[number % choices->count].value};
    }
    // What only a daemon can find wrong is mostly the env, or does not suit it.
    point->place = frl_yaml_find(&point->values, "env");
    if (!point->place)
        point->place = grid->count > 0 ? point->values.items[0].value : frl_yaml_find(&e->job, "env");

    if (!frl_job_resolve_nodes(&e->job, &point->values, e->zoo_files, &point->settings, e->error))
        return false;
    frl_buffer_printf(&e->text, "%s", e->sweep->name);
    frl_sweep_write_values(&point->values, &e->text);
    return (point->name = keep_text(e)) != NULL;
}

static bool add_jobs(expansion *e) {
    frl_sweep *sweep = e->sweep;
    for (int i = 0; i < sweep->point_count * e->seeds.count; i++) {
        frl_sweep_job *job = &sweep->jobs[sweep->job_count++];
        job->point = &sweep->points[i % sweep->point_count];
        job->seed = e->seed_node ? e->seeds.items[i / sweep->point_count] : job->point->settings.seed;
        frl_buffer_printf(&e->text, "%s" FRL_SWEEP_SEPARATOR "seed=%" PRIu64, job->point->name, job->seed);
        if (!(job->name = keep_text(e)))
            return false;
    }
    return true;
}

static bool expand(expansion *e, const char *path, const frl_yaml *file) {
    if (!split_file(e, file) || !frl_sweep_write_name(e->name, path, &e->text, e->error) ||
        !(e->sweep->name = keep_text(e)) || !read_seeds(e) || !measure(e) || !check_all_used(e))
        return false;
    for (int i = 0; i < count_grids(e); i++)
        for (int number = 0; number < (int)count_points(grid_at(e, i)); number++)
            if (!add_point(e, grid_at(e, i), number))
                return false;
    return frl_sweep_check_distinct(e->sweep, e->error) && add_jobs(e);
}

bool frl_sweep_parse(frl_sweep *sweep, const char *path, const void *text, size_t size,
                     frl_zoo_files *zoo_files, frl_error *error) {
    *sweep = (frl_sweep){0};
    expansion e = {.sweep = sweep, .zoo_files = zoo_files, .error = error};
    const frl_yaml *file = frl_yaml_load(&sweep->arena, path, text, size, error);
    bool expanded = file && expand(&e, path, file);
    frl_buffer_free(&e.text);
    return expanded;
}

// The first value of the later point that the earlier one does not share.
static const frl_yaml *place_of_repeat(const frl_sweep_point *earlier, const frl_sweep_point *later) {
    for (int i = 0; i < later->values.count; i++)
        if (i >= earlier->values.count || earlier->values.items[i].value != later->values.items[i].value)
            return later->values.items[i].value;
    return later->place;
}

bool frl_sweep_check_distinct(const frl_sweep *sweep, frl_error *error) {
    for (const frl_sweep_point *later = sweep->points; later < sweep->points + sweep->point_count; later++) {
        for (const frl_sweep_point *earlier = sweep->points; earlier < later; earlier++) {
            // NOLINTNEXTLINE(*-memory-comparison,cert-exp42-c,cert-flp37-c): equal settings are equal bytes
            bool same = memcmp(&earlier->settings, &later->settings, sizeof later->settings) == 0;
            bool same_name = strcasecmp(earlier->name, later->name) == 0; // as some file systems see it
            if (same && same_name)
                return frl_yaml_fail(place_of_repeat(earlier, later), error,
                                     "the grid has %s twice; remove one", later->name);
            if (same || same_name)
                return frl_yaml_fail(place_of_repeat(earlier, later), error,
                                     "%s would have the same %s as %s; remove one", later->name,
                                     same ? "settings" : "name", earlier->name);
        }
    }
    return true;
}

void frl_sweep_free(frl_sweep *sweep) {
    frl_arena_free(&sweep->arena);
    *sweep = (frl_sweep){0};
}
