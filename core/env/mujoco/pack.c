#include "core/env/task_pack.h"

#include "core/base/file.h"
#include "core/env/mujoco/bundled_model_source.h"
#include "core/env/mujoco/guard.h"
#include "core/format/yaml_text.h"
#include "core/format/yaml_tree.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    const char *task_path;
    int folder_length; // of the task's folder in that path, with its slash
    const frl_yaml *model;
    frl_bundled_file *files; // in the order in which MuJoCo asked for them, so the model is first
    int count;
    size_t bytes;
    frl_arena arena;
    bool failed; // MuJoCo only learns that a file is missing, so the real reason is kept here
    frl_error failure;
} packer;

static bool is_text(const char *name) {
    static const char *const ENDINGS[] = {".xml", ".mjcf", ".urdf", ".obj"};
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot && i < FRL_COUNT(ENDINGS); i++)
        if (strcasecmp(dot, ENDINGS[i]) == 0)
            return true;
    return false;
}

// To LF line ends and no byte-order mark, and from UTF-16. Other bytes stay, as they may spell a file's name.
static void clean_text(frl_buffer *text) {
    if (memchr(text->data, 0, FRL_MIN(text->size, 4))) {
        frl_buffer utf16 = *text;
        *text = (frl_buffer){0};
        frl_yaml_clean_text(utf16.data, utf16.size, text);
        frl_buffer_free(&utf16);
        return;
    }
    size_t kept = 0;
    for (size_t i = strncmp(text->data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0; i < text->size; i++)
        if (text->data[i] != '\r' || text->data[i + 1] != '\n')
            text->data[kept++] = (char)(text->data[i] == '\r' ? '\n' : text->data[i]);
    text->size = kept;
}

static const char *keep(packer *pack, const char *data, size_t size) {
    char *copy = FRL_NEW(&pack->arena, char, size + 1);
    return copy && size > 0 ? memcpy(copy, data, size) : copy;
}

static bool add_file(packer *pack, const char *name, const char *path, size_t size, frl_error *error) {
    if (pack->count == FRL_MAX_BUNDLE_FILES || pack->bytes + size > FRL_MAX_BUNDLE_BYTES)
        return frl_fail(error, FRL_BAD_INPUT,
                        "%s: with %s, the model's files pass the limit of %d files and %d MiB; use fewer or "
                        "coarser meshes and textures",
                        pack->task_path, name, FRL_MAX_BUNDLE_FILES, FRL_MAX_BUNDLE_BYTES >> 20);
    frl_buffer content = {0};
    bool ok = frl_file_read(path, FRL_MAX_BUNDLE_BYTES, &content, error);
    if (ok && content.size > 0 && (pack->count == 0 || is_text(name)))
        clean_text(&content);
    if (ok && content.size > 0 && strncmp(content.data, "version https://git-lfs", 23) == 0)
        ok = frl_fail(error, FRL_BAD_INPUT, "%s is only a Git LFS pointer; run `git lfs pull`", path);
    frl_bundled_file file = {keep(pack, name, strlen(name)), keep(pack, content.data, content.size),
                             content.size};
    if (ok && (pack->arena.failed || content.failed))
        ok = frl_fail(error, FRL_NO_MEMORY, "out of memory while reading %s", path);
    frl_buffer_free(&content);
    if (ok) {
        pack->files[pack->count++] = file;
        pack->bytes += file.size;
    }
    return ok;
}

// MuJoCo tries several places for a file, so one that is missing is no failure here.
static const frl_bundled_file *find_on_disk(void *context, const char *name) {
    packer *pack = context;
    for (int i = 0; i < pack->count; i++)
        if (strcmp(pack->files[i].name, name) == 0)
            return &pack->files[i];
    char path[FRL_MAX_PATH_BYTES];
    int length = snprintf(path, sizeof path, "%.*s%s", name[0] == '/' ? 0 : pack->folder_length,
                          pack->task_path, name);
    struct stat status;
    if (pack->failed || length >= (int)sizeof path || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    pack->failed = !add_file(pack, name, path, (size_t)status.st_size, &pack->failure);
    return pack->failed ? NULL : &pack->files[pack->count - 1];
}

static bool gather(void *context, frl_error *error) {
    packer *pack = context;
    frl_model_source source = {.find = find_on_disk, .context = pack, .model = pack->model->text};
    mjModel *model = frl_model_source_compile(&source, error);
    bool compiled = model != NULL;
    mj_deleteModel(model);
    if (pack->failed) {
        *error = pack->failure;
        return false;
    }
    if (pack->count == 0)
        return frl_yaml_fail(pack->model, error,
                             "there is no model file %s; its path counts from the task file's folder",
                             frl_yaml_describe(pack->model).text);

    // The message starts with a file's name, which the user's editor can open once it has the task's folder.
    if (!compiled && error->code == FRL_BAD_INPUT && error->message[0] != '/') {
        frl_error plain = *error;
        frl_error_set(error, plain.code, "%.*s%s", pack->folder_length, pack->task_path, plain.message);
    }
    return compiled;
}

static bool find_model(packer *pack, const frl_buffer *text, frl_error *error) {
    const frl_yaml *task = frl_yaml_load(&pack->arena, pack->task_path, text->data, text->size, error);
    if (!task)
        return false;
    pack->model = frl_yaml_find(task, "model");
    if (!pack->model)
        return frl_fail(error, FRL_BAD_INPUT, "%s: a task file needs `model: FILE.xml`, its MJCF model%s",
                        pack->task_path,
                        frl_yaml_find(task, "algo") || frl_yaml_find(task, "env")
                            ? "; this looks like a job file, which goes before the flags and not after --env"
                            : "");
    return pack->model->text[0] ||
           frl_yaml_fail(pack->model, error, "model must be the path of an MJCF file, not %s",
                         frl_yaml_describe(pack->model).text);
}

bool frl_task_pack(const char *task_path, frl_buffer *out, frl_error *error) {
    const char *slash = strrchr(task_path, '/');
    packer pack = {.task_path = task_path, .folder_length = slash ? (int)(slash - task_path) + 1 : 0};
    pack.files = FRL_NEW(&pack.arena, frl_bundled_file, FRL_MAX_BUNDLE_FILES);
    frl_buffer saved = {0};
    frl_buffer text = {0};
    frl_buffer_extend(&saved, 0);
    bool ok = frl_file_read(task_path, FRL_MAX_JOB_FILE_BYTES, &saved, error);
    frl_yaml_clean_text(saved.data, saved.size, &text);
    if (ok && (!pack.files || text.failed))
        ok = frl_fail(error, FRL_NO_MEMORY, "out of memory while reading %s", task_path);
    ok = ok && find_model(&pack, &text, error) && frl_mujoco_guard(gather, &pack, error);

    frl_bundled_file task = {task_path + pack.folder_length, text.data, text.size};
    if (ok && !frl_bundle_write(&task, pack.files[0].name, pack.files, pack.count, out, error)) {
        frl_error_prefix(error, "%s", task_path);
        ok = false;
    }
    frl_buffer_free(&saved);
    frl_buffer_free(&text);
    frl_arena_free(&pack.arena);
    return ok;
}
