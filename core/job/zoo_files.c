#include "core/job/zoo_files.h"

#include "core/algo/algorithms.h"
#include "core/base/file.h"
#include "core/base/suggest.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

void frl_zoo_note(frl_zoo_files *files, const frl_yaml *place, const char *format, ...) {
    char text[4 * FRL_MAX_NAME_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    frl_error placed;
    frl_yaml_set_error(place, &placed, "%s\n", text);
    if (files->notes.size == 0 || !strstr(files->notes.data, placed.message))
        frl_buffer_printf(&files->notes, "%s", placed.message);
}

void frl_zoo_files_free(frl_zoo_files *files) {
    frl_arena_free(&files->arena);
    frl_buffer_free(&files->notes);
    files->count = 0;
}

// Files.

static bool fail_no_memory(frl_error *error) {
    return frl_fail(error, FRL_NO_MEMORY, "out of memory while reading a zoo file");
}

#define RECURRENT_PPO "ppo_lstm" // to the zoo, an algorithm of its own

typedef struct {
    char text[FRL_MAX_NAME_BYTES];
} file_stem;

static file_stem stem_of(const char *path) {
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    file_stem stem = {0};
    for (size_t i = 0; name[i] && name[i] != '.' && i + 1 < sizeof stem.text; i++)
        stem.text[i] = (char)tolower((unsigned char)name[i]);
    return stem;
}

// NULL if the file has some other name.
static const frl_algorithm *algorithm_in_name(const char *path) {
    file_stem stem = stem_of(path);
    return frl_algorithm_find(strcmp(stem.text, RECURRENT_PPO) == 0 ? "ppo" : stem.text);
}

const frl_yaml *frl_zoo_algorithm(const frl_yaml *path, frl_arena *arena, frl_error *error) {
    const frl_algorithm *algorithm = algorithm_in_name(path->text);
    if (!algorithm) {
        frl_yaml_set_error(
            path, error,
            "the job has no algo, and %s is not named after an algorithm that fastrl has; give "
            "--algo, or `algo:` in a job file (`fastrl-client algos` lists them)",
            path->text);
        return NULL;
    }
    frl_yaml *algo = FRL_NEW(arena, frl_yaml, 1);
    if (!algo) {
        fail_no_memory(error);
        return NULL;
    }
    *algo = *path;
    algo->text = algorithm->name;
    return algo;
}

static bool locate(const frl_yaml *path, const char *stem, char file[FRL_MAX_PATH_BYTES], frl_error *error) {
    bool from_home = strncmp(path->text, "~/", 2) == 0;
    const char *slash = path->line > 0 && path->text[0] != '/' ? strrchr(path->source, '/') : NULL;
    char folder[FRL_MAX_PATH_BYTES] = "";
    if (slash)
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path->source) + 1, path->source);
    char named[FRL_MAX_PATH_BYTES];
    if (!(from_home ? frl_path_absolute(path->text, named, error)
                    : frl_path_join(named, sizeof named, folder, path->text, error)))
        return false;

    char own_name[FRL_MAX_NAME_BYTES];
    snprintf(own_name, sizeof own_name, "%s.yml", stem);
    struct stat status;
    bool is_folder = stat(named, &status) == 0 && S_ISDIR(status.st_mode);
    return frl_path_join(file, FRL_MAX_PATH_BYTES, is_folder ? named : "", is_folder ? own_name : named,
                         error);
}

static const frl_yaml *parse(frl_zoo_files *files, const char *file, const frl_buffer *text,
                             frl_error *error) {
    char *source = FRL_NEW(&files->arena, char, strlen(file) + 1);
    if (!source) {
        fail_no_memory(error);
        return NULL;
    }
    memcpy(source, file, strlen(file) + 1);
    const frl_yaml *tree =
        frl_yaml_load_allowing_repeats(&files->arena, source, text->data, text->size, error);
    if (!tree)
        return NULL;
    if (tree->kind == FRL_YAML_MAPPING)
        return files->trees[files->count++] = tree;
    frl_yaml_set_error(
        tree, error, "a zoo file holds env ids like `CartPole-v1:`, each with its settings below; this is %s",
        frl_yaml_describe(tree).text);
    return NULL;
}

static const frl_yaml *load(frl_zoo_files *files, const frl_yaml *path, const char *file, frl_error *error) {
    for (int i = 0; i < files->count; i++)
        if (strcmp(files->trees[i]->source, file) == 0)
            return files->trees[i];
    if (files->count == FRL_MAX_ZOO_FILES) {
        frl_yaml_set_error(path, error, "more zoo files than a sweep's limit of %d; split it into several",
                           FRL_MAX_ZOO_FILES);
        return NULL;
    }
    frl_buffer text = {0};
    const frl_yaml *tree = NULL;
    if (frl_file_read(file, FRL_MAX_JOB_FILE_BYTES, &text, error))
        tree = parse(files, file, &text, error);
    else if (path->line > 0)
        frl_error_prefix(error, "%s:%d", path->source, path->line);
    else
        frl_error_prefix(error, "%s", path->source);
    frl_buffer_free(&text);
    return tree;
}

// Entries.

static bool find_named(const frl_yaml *tree, const char *name, frl_yaml_item *entry) {
    for (int i = 0; i < tree->count; i++) {
        if (strcmp(tree->items[i].key->text, name) == 0) {
            *entry = tree->items[i];
            return true;
        }
    }
    return false;
}

// The ID of gym:ID, of gym:MODULE:ID, and of an env that fastrl.train saved. Any other goes by its whole
// name.
static const char *id_of(const char *env) {
    bool has_id = strstr(env, "gym:") == env || strstr(env, "python:fastrl.saved_env:") == env;
    return has_id ? strrchr(env, ':') + 1 : env;
}

// The zoo asks Gymnasium's registry, which a client does not have.
static bool looks_like_atari(const char *env) {
    const char *id = id_of(env);
    return id != env && (strncmp(id, "ALE/", strlen("ALE/")) == 0 || strstr(id, "NoFrameskip-v") ||
                         strstr(env, "gym:ale_py:") == env);
}

// The zoo tuned the MuJoCo tasks before their -v5.
static bool find_older(const frl_yaml *tree, const char *id, frl_yaml_item *entry) {
    char older[FRL_MAX_NAME_BYTES];
    size_t length = strlen(id);
    if (length < strlen("-v5") || length >= sizeof older || strcmp(id + length - strlen("-v5"), "-v5") != 0)
        return false;
    memcpy(older, id, length + 1);
    for (const char *version = "432"; *version; version++) {
        older[length - 1] = *version;
        if (find_named(tree, older, entry))
            return true;
    }
    return false;
}

static bool fail_no_entry(const frl_yaml *tree, const char *id, frl_error *error) {
    frl_yaml whole_file = {.source = tree->source};
    if (frl_yaml_find(tree, "algo") || frl_yaml_find(tree, "env"))
        return frl_yaml_fail(&whole_file, error,
                             "this is a job file, with no entry for %s; give it without --zoo", id);
    frl_suggestion nearest = {.typed = id};
    for (int i = 0; i < tree->count; i++)
        frl_suggest(&nearest, tree->items[i].key->text);
    return frl_yaml_fail(&whole_file, error,
                         "no entry for %s, and none called default%s%s; add one, or leave the zoo file out",
                         id, nearest.best ? ", but one for " : "", nearest.best ? nearest.best : "");
}

static bool is_recurrent(const char *policy) {
    return strcasestr(policy, "Lstm") != NULL;
}

// The zoo's own default entry makes this mistake, which sb3-contrib refuses too.
static bool check_recurrent(const frl_yaml *entry, frl_error *error) {
    const frl_yaml *policy = frl_yaml_find(entry, "policy");
    return !policy || is_recurrent(policy->text) ||
           frl_yaml_fail(policy, error,
                         RECURRENT_PPO
                         " needs a recurrent policy, not %s; give one, as in --set policy=MlpLstmPolicy",
                         frl_yaml_describe(policy).text);
}

bool frl_zoo_find_entry(frl_zoo_files *files, const frl_yaml *path, const char *algo, const char *policy,
                        const char *env, frl_yaml_item *entry, frl_error *error) {
    char file[FRL_MAX_PATH_BYTES];
    const char *stem = policy && is_recurrent(policy) && strcmp(algo, "ppo") == 0 ? RECURRENT_PPO : algo;
    const frl_yaml *tree = locate(path, stem, file, error) ? load(files, path, file, error) : NULL;
    if (!tree)
        return false;
    const frl_algorithm *named = algorithm_in_name(file);
    if (named && strcmp(named->name, algo) != 0)
        frl_zoo_note(files, &(frl_yaml){.source = tree->source}, "named after %s, and read for %s",
                     named->name, algo);

    const char *id = id_of(env);
    if (!find_named(tree, id, entry)) {
        if (!(looks_like_atari(env) && find_named(tree, "atari", entry)) && !find_older(tree, id, entry) &&
            !find_named(tree, "default", entry))
            return fail_no_entry(tree, id, error);
        frl_zoo_note(files, entry->key, "%s has no entry of its own, so it gets %s", id,
                     frl_yaml_describe(entry->key).text);
    }
    if (!policy && strcmp(stem_of(file).text, RECURRENT_PPO) == 0 && !check_recurrent(entry->value, error))
        return false;
    return entry->value->kind == FRL_YAML_MAPPING ||
           frl_yaml_fail(entry->key, error,
                         "the entry %s must hold indented lines like `n_timesteps: 1e6`, not %s",
                         frl_yaml_describe(entry->key).text, frl_yaml_describe(entry->value).text);
}
