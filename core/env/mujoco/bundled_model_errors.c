// MuJoCo's messages name no file, and give line 0 for all that was included. So a model that fails is tried
// again with its includes written out, and the line that MuJoCo then gives is traced back.
#include "core/env/mujoco/bundled_model_source.h"

#include "core/base/arena.h"
#include "core/base/utf8.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_INCLUDE_DEPTH = 64, SAME_MESSAGE_BYTES = 24 };

typedef struct {
    const frl_bundled_file *file;
    long line;
} place;

// From this line of the written-out text on, lines are those of one file.
typedef struct {
    long first_line;
    place start;
} stretch;

typedef struct {
    const frl_model_source *source;
    const frl_bundled_file *const *read;
    size_t read_count, next; // an include is read before the next one is looked at, so the order tells which
    frl_bundled_file *whole; // for each file that is a model of its own, and no include
    frl_buffer text, stretches;
    long line; // at the end of `text`. It runs on through all models, so no two share a line
    frl_arena arena;
} tracer;

static long count_lines(const char *at, const char *end) {
    long lines = 0;
    for (; at < end; at++)
        lines += *at == '\n';
    return lines;
}

static bool starts_with(const char *at, const char *end, const char *prefix) {
    return (size_t)(end - at) >= strlen(prefix) && strncasecmp(at, prefix, strlen(prefix)) == 0;
}

// Just past the tag or comment that starts at `at`.
static const char *markup_end(const char *at, const char *end) {
    const char *closer = starts_with(at, end, "<!--")        ? "-->"
                         : starts_with(at, end, "<![CDATA[") ? "]]>"
                                                             : NULL;
    if (closer) {
        const char *found = memmem(at, (size_t)(end - at), closer, 3);
        return found ? found + 3 : end;
    }
    char quote = 0;
    for (; at < end && (quote || *at != '>'); at++)
        if (*at == '"' || *at == '\'')
            quote = (char)(!quote ? *at : quote == *at ? 0 : quote);
    return at < end ? at + 1 : end;
}

static void begin_stretch(tracer *trace, place start) {
    frl_buffer_append(&trace->text, "\n", 1);
    stretch begun = {++trace->line, start};
    frl_buffer_append(&trace->stretches, &begun, sizeof begun);
}

// Of an included file, only what is inside its root element is kept.
// NOLINTNEXTLINE(misc-no-recursion): at most MAX_INCLUDE_DEPTH deep
static void write_out(tracer *trace, int depth) {
    place here = {trace->read[trace->next++], 1};
    const char *end = (const char *)here.file->data + here.file->size;
    int open_elements = 0;
    bool in_include = false;
    begin_stretch(trace, here);
    for (const char *at = here.file->data, *next = NULL; at < end; at = next) {
        next = *at == '<' ? markup_end(at, end) : at + 1;
        bool closes = starts_with(at, next, "</");
        bool opens = next - at > 2 && isalpha((unsigned char)at[1]);
        bool empty = opens && next[-2] == '/';
        bool include =
            starts_with(at, next, "<include") && trace->next < trace->read_count && depth < MAX_INCLUDE_DEPTH;
        open_elements -= closes;
        long lines = count_lines(at, next);
        here.line += lines;
        if (include)
            write_out(trace, depth + 1);
        if (include || in_include || (depth > 0 && open_elements == 0)) {
            begin_stretch(trace, here);
        } else {
            frl_buffer_append(&trace->text, at, (size_t)(next - at));
            trace->line += lines;
        }
        in_include = include ? !empty : in_include && !closes;
        open_elements += opens && !empty;
    }
}

static bool write_out_models(tracer *trace) {
    trace->whole = FRL_NEW(&trace->arena, frl_bundled_file, trace->read_count);
    while (trace->whole && trace->next < trace->read_count && trace->arena.bytes < FRL_MAX_BUNDLE_BYTES) {
        frl_bundled_file *whole = &trace->whole[trace->next];
        const frl_bundled_file *file = trace->read[trace->next];
        if (!memmem(file->data, file->size, "</", 2) || memchr(file->data, 0, file->size)) {
            trace->next++; // a flex's mesh
            continue;
        }
        size_t padding = (size_t)trace->line - 1;
        frl_buffer_clear(&trace->text);
        write_out(trace, 0);
        char *text = FRL_NEW(&trace->arena, char, padding + trace->text.size);
        if (!text || trace->text.failed)
            return false;
        memset(text, '\n', padding);
        memcpy(text + padding, trace->text.data, trace->text.size);
        *whole = (frl_bundled_file){file->name, text, padding + trace->text.size};
    }
    return trace->whole && !trace->stretches.failed;
}

// What lay beside an included file is no longer looked for there, so the included files' folders are tried.
static const frl_bundled_file *find_written_out(void *context, const char *name) {
    tracer *trace = context;
    const frl_bundled_file *file = trace->source->find(trace->source->context, name);
    for (size_t i = 0; !file && i < trace->read_count; i++) {
        const char *folder = trace->read[i]->name;
        const char *slash = strrchr(folder, '/');
        for (const char *rest = name; slash && rest && !file; rest = strchr(rest, '/')) {
            rest += *rest == '/';
            frl_buffer_clear(&trace->text);
            frl_buffer_printf(&trace->text, "%.*s/%s", (int)(slash - folder), folder, rest);
            file = trace->text.failed ? NULL : trace->source->find(trace->source->context, trace->text.data);
        }
    }
    for (size_t i = 0; file && i < trace->read_count; i++)
        if (trace->read[i] == file && trace->whole[i].data)
            return &trace->whole[i];
    return file;
}

static long number_after(const char *message, const char *label) {
    const char *found = strstr(message, label);
    return found ? strtol(found + strlen(label), NULL, 10) : 0;
}

static place trace_back(const frl_model_source *source, const frl_model_trail *trail, const char *message) {
    tracer trace = {.source = source,
                    .read = (const frl_bundled_file *const *)trail->read.data,
                    .read_count =
                        trail->read.failed ? 0 : trail->read.size / sizeof(const frl_bundled_file *),
                    .line = 1};
    place found = {0};
    // A file that is not XML is the last to have been read, and its parser does give the line.
    if (trace.read_count > 0 && strstr(message, "XML parse error"))
        return (place){trace.read[trace.read_count - 1], number_after(message, "Line number=")};
    if (trace.read_count > 0 && write_out_models(&trace)) {
        frl_model_source again = {.find = find_written_out, .context = &trace, .model = source->model};
        frl_model_trail ignored = {0};
        frl_error error = {0};
        mj_deleteModel(frl_model_source_try(&again, &ignored, &error));
        frl_buffer_free(&ignored.read);
        const char *element = strstr(error.message, "Element "); // an engine error has a line of MuJoCo's own
        bool same = strncmp(error.message, message, SAME_MESSAGE_BYTES) == 0;
        long line = same && element ? number_after(element, ", line ") : 0;
        const stretch *stretches = (const stretch *)trace.stretches.data;
        for (size_t i = 0; i < trace.stretches.size / sizeof *stretches && stretches[i].first_line <= line;
             i++)
            found =
                (place){stretches[i].start.file, stretches[i].start.line + line - stretches[i].first_line};
    }
    frl_buffer_free(&trace.text);
    frl_buffer_free(&trace.stretches);
    frl_arena_free(&trace.arena);
    return found;
}

// One line, without MuJoCo's own line numbers or its word that this is an error.
static void tidy(const char *message, frl_buffer *out) {
    const char *end = message + strlen(message);
    for (const char *at = message; at < end;) {
        if (starts_with(at, end, ", line ")) {
            at += strlen(", line ");
            at += strspn(at, "0123456789");
        } else if (starts_with(at, end, "XML Error: ") ||
                   (at == message && starts_with(at, end, "Error: "))) {
            at = strchr(at, ':') + 2;
        } else if (*at == '\n') {
            at += strspn(at, "\n");
            frl_buffer_printf(out, "%s", at == end ? "" : isupper((unsigned char)*at) ? ". " : " ");
        } else {
            frl_buffer_append(out, (unsigned char)*at < ' ' ? " " : at, 1);
            at++;
        }
    }
}

mjModel *frl_model_source_compile(const frl_model_source *source, frl_error *error) {
    frl_model_trail trail = {0};
    mjModel *model = frl_model_source_try(source, &trail, error);
    if (trail.by_mujoco) {
        place found = trace_back(source, &trail, error->message);
        const char *name = found.file ? found.file->name : source->model;
        frl_buffer text = {0};
        tidy(error->message, &text);
        if (strstr(error->message, "Error opening file") && !strstr(error->message, "Element 'include'"))
            frl_buffer_printf(&text, "; meshdir, texturedir and assetdir count from the main model's folder, "
                                     "also in an included file");
        const char *reason = text.size > 0 ? text.data : "MuJoCo cannot compile it";
        if (found.line > 0)
            frl_error_set(error, FRL_BAD_INPUT, "%s:%ld: %s", name, found.line, reason);
        else
            frl_error_set(error, FRL_BAD_INPUT, "%s: %s", name, reason);
        frl_utf8_repair_in_place(error->message);
        frl_buffer_free(&text);
    }
    frl_buffer_free(&trail.read);
    return model;
}
