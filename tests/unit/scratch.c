#include "tests/unit/scratch.h"

#include "core/base/file.h"

#include <dirent.h>
#include <limits.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/resource.h>

const char *frl_scratch_write(const char *name, const char *text) {
    const char *path = frl_test_path(name);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(path, '/') - path), path);
    frl_error error;
    FRL_ASSERT_OK(frl_make_directories(folder, 0777, &error), error);
    FRL_ASSERT_OK(frl_file_replace(path, text, strlen(text), &error), error);
    return path;
}

const char *frl_scratch_read(const char *name) {
    static frl_buffer content;
    frl_error error;
    frl_buffer_clear(&content);
    FRL_ASSERT_OK(frl_file_read(frl_test_path(name), INT32_MAX, &content, &error), error);
    return content.data;
}

int frl_scratch_count(const char *name) {
    DIR *folder = opendir(frl_test_path(name));
    ck_assert_ptr_nonnull(folder);
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count - 2; // "." and ".."
}

void frl_scratch_limit_file_size(long bytes) {
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = bytes < 0 ? limit.rlim_max : (rlim_t)bytes;
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &limit);
}
