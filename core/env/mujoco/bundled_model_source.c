#include "core/env/mujoco/bundled_model_source.h"

#include "core/base/utf8.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// MuJoCo takes this for an absolute folder, and keeps `..` after it. It stands for the task file's folder.
#define ROOT "task:/"

enum { MAX_READS_OF_A_FILE = 64 };

// MuJoCo follows includes and <model> assets by recursion with no bound, and closes a file before it does.
// So depth shows only in the stack. This allows about a hundred levels.
enum { MAX_PARSER_STACK_BYTES = 1 << 20 };

// MuJoCo reads from the disk any path that no mount claims, and no mount can claim all absolute paths. But a
// mount also claims every path with its base name. A path's base name is always that of a file attribute, so
// each file that is handed over first has the base names of all those attributes mounted.
typedef struct {
    mjpResourceProvider provider; // first, so that a resource leads back here
    const frl_model_source *source;
    frl_model_trail *trail;
    mjVFS vfs;
    pthread_mutex_t lock; // meshes and textures are compiled in threads
    int mounts;
    uintptr_t stack_top; // where parsing began
    bool parsing, refused;
    frl_error refusal;
} file_server;

static file_server *server_of(const mjResource *resource) {
    return (file_server *)resource->provider;
}

static bool refuse(file_server *server, const frl_bundled_file *file, const char *why) {
    server->refused = true;
    return frl_fail(&server->refusal, FRL_BAD_INPUT, "%s: %s", file->name, why);
}

static bool claim(file_server *server, const char *path) {
    const char *base = path + strlen(path);
    while (base > path && base[-1] != '/' && base[-1] != '\\')
        base--;
    char mount[sizeof ROOT + FRL_MAX_BUNDLE_NAME_BYTES];
    if (snprintf(mount, sizeof mount, ROOT "%s", base) >= (int)sizeof mount)
        return false;
    server->mounts += mj_mountVFS(&server->vfs, mount, &server->provider) == 0;
    return server->mounts <= 2 * FRL_MAX_BUNDLE_FILES; // some are only named in comments
}

// Appends the character that the XML entity at `text` stands for. Gives the entity's length, or 0 for none.
static size_t decode_entity(const char *text, frl_buffer *out) {
    static const char *const NAMED[][2] = {
        {"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", "\""}, {"&apos;", "'"}};
    for (size_t i = 0; i < FRL_COUNT(NAMED); i++) {
        if (strncmp(text, NAMED[i][0], strlen(NAMED[i][0])) == 0) {
            frl_buffer_append(out, NAMED[i][1], 1);
            return strlen(NAMED[i][0]);
        }
    }
    if (text[1] != '#')
        return 0;
    bool hex = text[2] == 'x';
    const char *digits = text + 2 + hex;
    size_t length = strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789");
    long character = length <= 7 && digits[length] == ';' ? strtol(digits, NULL, hex ? 16 : 10) : 0;
    if (character < ' ' || character > 0x10FFFF || (character >= 0xD800 && character <= 0xDFFF))
        return 0;
    frl_utf8_encode((uint32_t)character, out);
    return (size_t)(digits - text) + length + 1;
}

// False for a value that an XML parser might read in some other way.
static bool claim_value(file_server *server, const char *value, size_t size) {
    char raw[FRL_MAX_PATH_BYTES];
    if (size >= sizeof raw || memchr(value, '\r', size))
        return false;
    memcpy(raw, value, size);
    raw[size] = '\0';
    frl_buffer path = {0};
    frl_buffer_extend(&path, 0);
    bool entities = false;
    bool bare_ampersands = false;
    for (const char *at = raw; *at;) {
        size_t used = *at == '&' ? decode_entity(at, &path) : 0;
        entities = entities || used > 0 || (at[0] == '&' && at[1] == '#');
        bare_ampersands = bare_ampersands || (*at == '&' && used == 0);
        if (used == 0)
            frl_buffer_append(&path, at++, 1);
        at += used;
    }
    bool claimed = !(entities && bare_ampersands) && !path.failed && claim(server, path.data);
    frl_buffer_free(&path);
    return claimed;
}

static const char *skip(const char *at, const char *end, int (*is_skipped)(int)) {
    while (at < end && is_skipped((unsigned char)*at))
        at++;
    return at;
}

// Takes whatever looks like `file="..."`, `fileleft` or URDF's `filename`, in comments too: more does no
// harm.
static bool claim_attributes(file_server *server, const frl_bundled_file *file) {
    const char *at = file->data;
    const char *end = at + strnlen(at, file->size); // where the parser stops
    while ((at = memmem(at, (size_t)(end - at), "file", 4))) {
        at += 4;
        const char *equals = skip(skip(at, FRL_MIN(end, at + 8), isalpha), end, isspace);
        const char *quote = equals < end && *equals == '=' ? skip(equals + 1, end, isspace) : end;
        if (quote == end || (*quote != '"' && *quote != '\''))
            continue;
        const char *last = memchr(quote + 1, *quote, (size_t)(end - quote - 1));
        if (last && !claim_value(server, quote + 1, (size_t)(last - quote - 1)))
            return refuse(server, file,
                          "it names too many files, or one whose name is too long or has a stray \"&\"");
    }
    return true;
}

static int open_resource(mjResource *resource) {
    file_server *server = server_of(resource);
    if (!server->source)
        return 0;
    const char *name = resource->name + (strncmp(resource->name, ROOT, strlen(ROOT)) ? 0 : strlen(ROOT));
    pthread_mutex_lock(&server->lock);
    resource->data = (void *)server->source->find(server->source->context, name);
    pthread_mutex_unlock(&server->lock);
    return resource->data != NULL;
}

static bool is_archive(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot && (strcasecmp(dot, ".mjz") == 0 || strcasecmp(dot, ".zip") == 0);
}

// MuJoCo would recurse without end in a model that is its own asset.
static bool is_read_too_often(const frl_model_trail *trail, const frl_bundled_file *file) {
    const frl_bundled_file *const *read = (const frl_bundled_file *const *)trail->read.data;
    size_t count = trail->read.size / sizeof(const frl_bundled_file *);
    int times = 0;
    for (size_t i = 0; i < count; i++)
        times += read[i] == file;
    return times >= MAX_READS_OF_A_FILE || count >= FRL_MAX_BUNDLE_FILES || trail->read.failed;
}

static bool admit(file_server *server, const frl_bundled_file *file) {
    if (is_archive(file->name)) // what it holds would reach MuJoCo unseen
        return refuse(server, file, "a model cannot be an archive; unpack it");
    if (server->stack_top - (uintptr_t)__builtin_frame_address(0) > MAX_PARSER_STACK_BYTES)
        return refuse(server, file, "includes and <model> assets are nested too deeply");
    if (is_read_too_often(server->trail, file))
        return refuse(server, file,
                      "it is brought in too many times; does a model have itself among its assets?");
    frl_buffer_append(&server->trail->read, (const void *)&file, sizeof(const frl_bundled_file *));
    return claim_attributes(server, file);
}

static int read_resource(mjResource *resource, const void **buffer) {
    file_server *server = server_of(resource);
    const frl_bundled_file *file = resource->data;
    if (server->parsing && !admit(server, file))
        return -1;
    *buffer = file->data;
    return (int)file->size;
}

static void close_resource(mjResource *resource) {
    resource->data = NULL;
}

static int mount_nothing(mjResource *resource) {
    (void)resource;
    return 1;
}

// A later MuJoCo may stop matching base names, and must then be refused.
static bool claims_hold(file_server *server, frl_error *error) {
    mjResource *probe =
        claim(server, "null") ? mju_openResource("", "/dev/null", &server->vfs, NULL, 0) : NULL;
    bool escaped = probe != NULL; // the server has no source yet
    mju_closeResource(probe);
    return !escaped || frl_fail(error, FRL_INTERNAL,
                                "MuJoCo %s cannot be kept to a task's own files; build fastrl with the "
                                "MuJoCo that ./dev downloads",
                                mj_versionString());
}

static mjSpec *parse(file_server *server, frl_error *error) {
    const char *model = server->source->model;
    char path[sizeof ROOT + FRL_MAX_BUNDLE_NAME_BYTES];
    if (snprintf(path, sizeof path, "%s%s", model[0] == '/' ? "" : ROOT, model) >= (int)sizeof path ||
        !claim(server, "") || !claim(server, model)) {
        frl_error_set(error, FRL_BAD_INPUT, "the model's name is longer than %d bytes",
                      FRL_MAX_BUNDLE_NAME_BYTES - 1);
        return NULL;
    }
    char reason[2048] = "";
    server->parsing = true;
    server->stack_top = (uintptr_t)__builtin_frame_address(0);
    mjSpec *spec = mj_parseXML(path, &server->vfs, reason, sizeof reason);
    server->parsing = false;
    server->trail->by_mujoco = !spec;
    if (!spec)
        frl_error_set(error, FRL_BAD_INPUT, "%s", reason);
    return spec;
}

static void drop_root(char *message) {
    for (char *at = message; (at = strstr(at, ROOT));)
        memmove(at, at + strlen(ROOT), strlen(at + strlen(ROOT)) + 1);
}

mjModel *frl_model_source_try(const frl_model_source *source, frl_model_trail *trail, frl_error *error) {
    // With no `modified`, MuJoCo never answers from its cache of assets, which goes by name.
    file_server server = {
        .provider = {.open = open_resource,
                     .read = read_resource,
                     .close = close_resource,
                     .mount = mount_nothing},
        .trail = trail,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    mj_defaultVFS(&server.vfs);
    bool confined = claims_hold(&server, error);
    server.source = source;
    mjSpec *spec = confined ? parse(&server, error) : NULL;
    mjModel *model = NULL;
    if (server.refused) {
        *error = server.refusal;
        trail->by_mujoco = false;
    } else if (spec && (!source->edit || source->edit(source->edit_context, spec, error))) {
        model = mj_compile(spec, &server.vfs);
        trail->by_mujoco = !model;
        if (!model)
            frl_error_set(error, FRL_BAD_INPUT, "%s", mjs_getError(spec));
    }
    if (spec)
        mj_deleteSpec(spec);
    mj_deleteVFS(&server.vfs);
    if (trail->by_mujoco)
        drop_root(error->message);
    return model;
}
