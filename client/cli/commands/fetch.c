// --out must be new or empty, so it holds no run to overwrite and no link that leads out of it.
#include "client/cli/cli.h"
#include "client/cli/display/format.h"
#include "client/cli/display/terminal.h"
#include "client/cli/output.h"
#include "core/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define PARTIAL_FILE ".fetching" // a file has its own name only once it is whole

typedef struct {
    frl_cli *cli;
    const char *out;
    char partial[FRL_MAX_PATH_BYTES];
    bool out_existed;
    uint64_t bytes;
} download;

static bool check_destination(download *d, frl_error *error) {
    DIR *directory = opendir(d->out);
    if (!directory)
        return errno == ENOENT || frl_fail(error, FRL_BAD_INPUT, "cannot use %s: %s; choose another --out",
                                           d->out, frl_errno_text(errno));
    d->out_existed = true;
    bool empty = true;
    for (const struct dirent *entry; empty && (entry = readdir(directory));)
        empty = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
    closedir(directory);
    return empty || frl_fail(error, FRL_BAD_INPUT,
                             "%s is not empty, and fetch overwrites nothing; choose a new --out", d->out);
}

static bool stays_inside(const char *path) {
    for (;; path++) {
        size_t length = strcspn(path, "/");
        if (length <= 2 && strspn(path, ".") == length) // "", "." or ".."
            return false;
        path += length;
        if (!*path)
            return true;
    }
}

static bool check_paths(const Fastrl__V1__ListFilesResponse *listing, frl_error *error) {
    for (size_t i = 0; i < listing->n_files; i++)
        if (!stays_inside(listing->files[i]->path))
            return frl_fail(error, FRL_INTERNAL,
                            "the daemon named the file \"%s\", which is not inside a run directory",
                            listing->files[i]->path);
    return true;
}

static bool fail_to_write(const char *path, frl_error *error) {
    return frl_fail(error, FRL_IO_FAILED, "cannot write %s: %s", path, frl_errno_text(errno));
}

// Copies the file as long as it was at the first piece, and begins again if a running job replaces it.
static bool copy_pieces(download *d, char *name, int descriptor, frl_error *error) {
    Fastrl__V1__ReadFileRequest request = FASTRL__V1__READ_FILE_REQUEST__INIT;
    request.id = (char *)d->cli->operand;
    request.path = name;
    uint64_t size = 0;
    uint64_t generation = 0;
    for (int attempts = 0; attempts < FRL_MAX_FETCH_ATTEMPTS;) {
        const Fastrl__V1__ReadFileResponse *piece = frl_cli_request(d->cli, "ReadFile", &request, error);
        if (!piece)
            return false;
        if (request.offset == 0) {
            size = piece->size_bytes;
            generation = piece->generation;
        }
        size_t length = FRL_MIN(piece->data.len, size - request.offset);
        if (piece->generation != generation || (length == 0 && size > 0)) {
            attempts++;
            request.offset = 0;
            if (ftruncate(descriptor, 0) != 0)
                return fail_to_write(d->partial, error);
        } else if (!frl_write_all(descriptor, piece->data.data, length)) {
            return fail_to_write(d->partial, error);
        } else if ((request.offset += length) == size) {
            d->bytes += size;
            return true;
        }
    }
    return frl_fail(error, FRL_UNAVAILABLE,
                    "%s kept changing while it was read; fetch again when the job has ended", name);
}

static bool fetch_file(download *d, char *name, frl_error *error) {
    char path[FRL_MAX_PATH_BYTES];
    if (!frl_path_join(path, sizeof path, d->out, name, error))
        return false;
    char *slash = strrchr(path, '/');
    *slash = '\0';
    if (!frl_make_directories(path, 0777, error))
        return false;
    *slash = '/';

    int descriptor = open(d->partial, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return frl_fail(error, FRL_BAD_INPUT, "cannot write in %s: %s; choose another --out", d->out,
                        frl_errno_text(errno));
    bool fetched = copy_pieces(d, name, descriptor, error);
    if (close(descriptor) != 0 && fetched)
        fetched = fail_to_write(d->partial, error);
    if (fetched && access(path, F_OK) == 0)
        fetched = frl_fail(error, FRL_BAD_INPUT, "%s has appeared meanwhile; choose a new --out", path);
    if (fetched && rename(d->partial, path) != 0)
        fetched = fail_to_write(path, error);
    if (!fetched)
        unlink(d->partial);
    return fetched;
}

// Takes back the first `count` files, and each folder that this empties, so that the same command can be
// tried again.
static void undo(const download *d, const Fastrl__V1__ListFilesResponse *listing, size_t count) {
    char path[FRL_MAX_PATH_BYTES];
    frl_error error;
    for (size_t i = 0; i <= count; i++) {
        if (!frl_path_join(path, sizeof path, d->out, listing->files[i]->path, &error))
            continue;
        if (i < count)
            unlink(path);
        for (char *slash; (slash = strrchr(path, '/')) && (size_t)(slash - path) > strlen(d->out);) {
            *slash = '\0';
            rmdir(path);
        }
    }
    if (!d->out_existed)
        rmdir(d->out);
}

static bool fetch_files(download *d, const Fastrl__V1__ListFilesResponse *listing, frl_error *error) {
    if (!frl_make_directories(d->out, 0777, error)) {
        error->code = FRL_BAD_INPUT;
        return false;
    }
    // A path with ".." in it may lead to a full directory only now that its parents exist.
    if (!check_destination(&(download){.out = d->out}, error))
        return false;
    for (size_t i = 0; i < listing->n_files; i++) {
        if (!fetch_file(d, listing->files[i]->path, error)) {
            undo(d, listing, i);
            return false;
        }
    }
    return true;
}

static bool report(const download *d, const Fastrl__V1__ListFilesResponse *listing, frl_error *error) {
    if (!d->cli->options.json) {
        frl_print(stdout, "fetched %zu files, %s, into %s\n", listing->n_files,
                  frl_format_bytes(d->bytes).text, d->out);
        return true;
    }
    json_t *files = json_array();
    for (size_t i = 0; i < listing->n_files; i++)
        json_array_append_new(files, frl_json_text(listing->files[i]->path));
    return frl_output_json(json_pack("{s:o, s:o, s:o, s:I}", "id", frl_json_text(d->cli->operand), "run_dir",
                                     frl_json_text(d->out), "files", files, "bytes", (json_int_t)d->bytes),
                           error);
}

static bool run(frl_cli *cli, frl_error *error) {
    if (!cli->options.out)
        return frl_fail(error, FRL_BAD_INPUT, "--out is missing; write `fastrl-client fetch ID --out DIR`");
    char out[FRL_MAX_PATH_BYTES];
    download d = {.cli = cli, .out = out};
    if (!frl_cli_absolute_path(cli->options.out, out, error) || !check_destination(&d, error) ||
        !frl_path_join(d.partial, sizeof d.partial, out, PARTIAL_FILE, error))
        return false;
    Fastrl__V1__ListFilesRequest request = FASTRL__V1__LIST_FILES_REQUEST__INIT;
    request.id = (char *)cli->operand;
    const Fastrl__V1__ListFilesResponse *listing = frl_cli_request(cli, "ListFiles", &request, error);
    frl_arena listing_memory = cli->reply; // it must outlast the next requests
    cli->reply = (frl_arena){0};
    bool fetched = listing && check_paths(listing, error) && fetch_files(&d, listing, error) &&
                   report(&d, listing, error);
    frl_arena_free(&listing_memory);
    return fetched;
}

static const frl_flag flags[] = {
    {"--out", "DIR", FRL_FLAG_TEXT, FRL_OPTION(out), "where to put it: a new or empty directory; required", 0,
     0},
};

const frl_cli_command frl_fetch_command = {
    .name = "fetch",
    .operand = "ID",
    .summary = "Download a job's run directory",
    .flags = flags,
    .flag_count = FRL_COUNT(flags),
    .run = run,
};
