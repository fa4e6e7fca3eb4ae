// --out must be new or empty, so it holds no run to overwrite and no link that leads out of it. The files
// gather in a hidden folder there and move up at the end, so a fetch that is killed leaves no half of a run.
#include "client/cli/cli.h"
#include "client/cli/display/format.h"
#include "client/cli/display/terminal.h"
#include "client/cli/output.h"
#include "core/base/file.h"
#include "core/job/run_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define GATHERING ".fetching"
#define MOVING ".fetched" // the same folder, once it is whole

typedef struct {
    frl_cli *cli;
    const char *out;
    char gathering[FRL_MAX_PATH_BYTES], moving[FRL_MAX_PATH_BYTES];
    bool out_existed;
    json_t *files; // the paths of those that have come
    uint64_t bytes;
} download;

static bool is_dots(const char *name) {
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

// job.yaml moves up last, so what lies beside a folder that still has it was on its way.
static bool is_left_over(int out, const char *name) {
    return strcmp(name, GATHERING) == 0 || strcmp(name, MOVING) == 0 ||
           (frl_is_run_file_name(name) && faccessat(out, MOVING "/" FRL_RUN_JOB_FILE, F_OK, 0) == 0);
}

static bool check_destination(const char *out, bool *exists, frl_error *error) {
    DIR *directory = opendir(out);
    *exists = directory;
    if (!directory)
        return errno == ENOENT || frl_fail(error, FRL_BAD_INPUT, "cannot use %s: %s; choose another --out",
                                           out, frl_errno_text(errno));
    bool empty = true;
    for (const struct dirent *entry; empty && (entry = readdir(directory));)
        empty = is_dots(entry->d_name) || is_left_over(dirfd(directory), entry->d_name);
    closedir(directory);
    return empty || frl_fail(error, FRL_BAD_INPUT,
                             "%s is not empty, and fetch overwrites nothing; choose a new --out", out);
}

static bool remove_leftovers(const download *d, frl_error *error) {
    DIR *directory = opendir(d->out);
    bool removed = true;
    char path[FRL_MAX_PATH_BYTES];
    for (const struct dirent *entry; directory && removed && (entry = readdir(directory));)
        if (frl_is_run_file_name(entry->d_name) && is_left_over(dirfd(directory), entry->d_name))
            removed = frl_path_join(path, sizeof path, d->out, entry->d_name, error) &&
                      frl_remove_tree(path, error);
    if (directory)
        closedir(directory);
    return removed && frl_remove_tree(d->moving, error) && frl_remove_tree(d->gathering, error);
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
static bool copy_pieces(download *d, char *name, const char *path, int descriptor, frl_error *error) {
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
                return fail_to_write(path, error);
        } else if (!frl_write_all(descriptor, piece->data.data, length)) {
            return fail_to_write(path, error);
        } else if ((request.offset += length) == size) {
            d->bytes += size;
            return true;
        }
    }
    return frl_fail(error, FRL_UNAVAILABLE,
                    "%s kept changing while it was read; fetch again when the job has ended", name);
}

// A running job removes its older checkpoints as it goes.
static bool has_been_pruned(const char *name, const frl_error *error) {
    const char *folder = FRL_RUN_CHECKPOINT_FOLDER "/";
    return error->code == FRL_NOT_FOUND && strncmp(name, folder, strlen(folder)) == 0;
}

static bool fetch_file(download *d, char *name, frl_error *error) {
    char path[FRL_MAX_PATH_BYTES];
    if (!frl_path_join(path, sizeof path, d->gathering, name, error))
        return false;
    char *slash = strrchr(path, '/');
    *slash = '\0';
    if (!frl_make_directories(path, 0777, error))
        return false;
    *slash = '/';

    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return fail_to_write(path, error);
    bool fetched = copy_pieces(d, name, path, descriptor, error);
    if (close(descriptor) != 0 && fetched)
        fetched = fail_to_write(path, error);
    if (fetched)
        json_array_append_new(d->files, frl_json_text(name));
    if (fetched || !has_been_pruned(name, error))
        return fetched;
    frl_print(stderr, "warning: the job removed %s meanwhile; pause it to fetch all its checkpoints\n", name);
    return unlink(path) == 0 || fail_to_write(path, error);
}

static int is_named(const struct dirent *entry) {
    return !is_dots(entry->d_name);
}

static int job_file_last(const struct dirent **a, const struct dirent **b) {
    return (strcmp((*a)->d_name, FRL_RUN_JOB_FILE) == 0) - (strcmp((*b)->d_name, FRL_RUN_JOB_FILE) == 0);
}

static bool move_up(const download *d, int out, frl_error *error) {
    struct dirent **entries = NULL;
    int count =
        rename(d->gathering, d->moving) == 0 ? scandir(d->moving, &entries, is_named, job_file_last) : -1;
    bool moved = count >= 0 || fail_to_write(d->out, error);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        char path[FRL_MAX_PATH_BYTES];
        moved = moved && frl_path_join(path, sizeof path, d->moving, name, error) &&
                (renameat(AT_FDCWD, path, out, name) == 0 || fail_to_write(d->out, error));
        free(entries[i]);
    }
    free(entries);
    return moved;
}

// With the lock on --out. A path with ".." in it may lead to a full directory only now that its parents
// exist, and a file may appear there during the download.
static bool fill(download *d, int out, const Fastrl__V1__ListFilesResponse *listing, frl_error *error) {
    bool exists = false;
    if (!check_destination(d->out, &exists, error) || !remove_leftovers(d, error))
        return false;
    bool fetched = frl_make_directories(d->gathering, 0777, error);
    for (size_t i = 0; fetched && i < listing->n_files; i++)
        fetched = fetch_file(d, listing->files[i]->path, error);
    fetched = fetched && check_destination(d->out, &exists, error) && move_up(d, out, error);
    frl_error ignored;
    remove_leftovers(d, &ignored);
    if (!fetched && !d->out_existed)
        rmdir(d->out);
    return fetched;
}

static bool fetch_files(download *d, const Fastrl__V1__ListFilesResponse *listing, frl_error *error) {
    if (!frl_make_directories(d->out, 0777, error)) {
        error->code = FRL_BAD_INPUT;
        return false;
    }
    int out = open(d->out, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (out < 0)
        return fail_to_write(d->out, error);
    bool held = flock(out, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    bool fetched = held ? frl_fail(error, FRL_BAD_INPUT,
                                   "another fetch or a job is writing in %s; choose another --out", d->out)
                        : fill(d, out, listing, error);
    close(out);
    return fetched;
}

static bool report(const download *d, frl_error *error) {
    if (!d->cli->options.json) {
        frl_print(stdout, "fetched %zu files, %s, into %s\n", json_array_size(d->files),
                  frl_format_bytes(d->bytes).text, d->out);
        return true;
    }
    return frl_output_json(json_pack("{s:o, s:o, s:O, s:I}", "id", frl_json_text(d->cli->operand), "run_dir",
                                     frl_json_text(d->out), "files", d->files, "bytes", (json_int_t)d->bytes),
                           error);
}

static bool run(frl_cli *cli, frl_error *error) {
    if (!cli->options.out)
        return frl_fail(error, FRL_BAD_INPUT, "--out is missing; write `fastrl-client fetch ID --out DIR`");
    char out[FRL_MAX_PATH_BYTES];
    download d = {.cli = cli, .out = out};
    if (!frl_cli_absolute_path(cli->options.out, out, error) ||
        !check_destination(out, &d.out_existed, error) ||
        !frl_path_join(d.gathering, sizeof d.gathering, out, GATHERING, error) ||
        !frl_path_join(d.moving, sizeof d.moving, out, MOVING, error))
        return false;
    Fastrl__V1__ListFilesRequest request = FASTRL__V1__LIST_FILES_REQUEST__INIT;
    request.id = (char *)cli->operand;
    const Fastrl__V1__ListFilesResponse *listing = frl_cli_request(cli, "ListFiles", &request, error);
    frl_arena listing_memory = cli->reply; // it must outlast the next requests
    cli->reply = (frl_arena){0};
    d.files = json_array();
    bool fetched =
        listing && check_paths(listing, error) && fetch_files(&d, listing, error) && report(&d, error);
    json_decref(d.files);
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
