#include "core/base/system.h"

#include "core/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PROC_FILE_BYTES = 16 << 20, MAX_CPUS = 8192 };

// cgroup v1 writes "no memory limit" as a number near 2^63.
#define UNLIMITED_MEMORY_BYTES (INT64_C(1) << 62)

// The one or two numbers in a control file. A missing one, "max" and -1 all come back as 0.
typedef struct {
    int64_t first, second;
} control_values;

static control_values read_control(const char *directory, const char *name) {
    char path[PATH_MAX];
    frl_buffer text = {0};
    frl_error ignored;
    control_values values = {0};
    if (frl_path_join(path, sizeof path, directory, name, &ignored) &&
        frl_file_read(path, MAX_PROC_FILE_BYTES, &text, &ignored)) {
        char *rest = NULL;
        int64_t first = strtoll(text.data, &rest, 10);
        values = (control_values){FRL_MAX(first, 0), strtoll(rest, NULL, 10)};
    }
    frl_buffer_free(&text);
    return values;
}

// Looks for both versions' files, since a group has only its own.
static void tighten_by_group(const char *directory, frl_cgroup_limits *limits) {
    control_values cpu = read_control(directory, "cpu.max");
    if (cpu.first == 0)
        cpu = (control_values){read_control(directory, "cpu.cfs_quota_us").first,
                               read_control(directory, "cpu.cfs_period_us").first};
    if (cpu.first > 0 && cpu.second > 0) {
        // Rounded down: a thread on part of a core would hold up the others at every barrier.
        int64_t cores = FRL_MAX(cpu.first / cpu.second, 1);
        if (cores < (limits->cores ? limits->cores : MAX_CPUS))
            limits->cores = (int)cores;
    }

    int64_t memory = read_control(directory, "memory.max").first;
    if (memory == 0)
        memory = read_control(directory, "memory.limit_in_bytes").first;
    if (memory > 0 &&
        memory < (limits->memory_bytes ? (int64_t)limits->memory_bytes : UNLIMITED_MEMORY_BYTES))
        limits->memory_bytes = (uint64_t)memory;
}

// A line of /proc/self/mountinfo that mounts a hierarchy.
typedef struct {
    char *group; // the group that appears at the mount point
    char *point;
    const char *controller; // as /proc/self/cgroup lists it; "" for v2
} cgroup_mount;

// Whether a list that is separated by commas holds the word. Only the empty list holds "".
static bool list_has(const char *list, size_t size, const char *word) {
    for (size_t start = 0; start <= size;) {
        const char *comma = memchr(list + start, ',', size - start);
        size_t length = comma ? (size_t)(comma - list) - start : size - start;
        if (length == strlen(word) && memcmp(list + start, word, length) == 0)
            return true;
        start += length + 1;
    }
    return false;
}

// mountinfo writes a space, tab, newline or backslash as a backslash and three octal digits.
static void unescape(char *text) {
    char *out = text;
    for (; *text; text++, out++) {
        if (*text == '\\' && strspn(text + 1, "01234567") >= 3) {
            *out = (char)((text[1] - '0') * 64 + (text[2] - '0') * 8 + (text[3] - '0'));
            text += 3;
        } else {
            *out = *text;
        }
    }
    *out = '\0';
}

// ID PARENT DEVICE GROUP POINT OPTIONS... - TYPE SOURCE CONTROLLERS
static bool parse_mount(char *line, const char *v1_controller, cgroup_mount *mount) {
    const char *type = strstr(line, " - ");
    if (!type)
        return false;
    const char *controllers = strrchr(line, ' ') + 1;
    if (strncmp(type, " - cgroup2 ", strlen(" - cgroup2 ")) == 0)
        mount->controller = "";
    else if (strncmp(type, " - cgroup ", strlen(" - cgroup ")) == 0 &&
             list_has(controllers, strlen(controllers), v1_controller))
        mount->controller = v1_controller;
    else
        return false;
    for (int field = 0; field < 4; field++)
        mount->group = strsep(&line, " ");
    mount->point = strsep(&line, " ");
    if (!mount->group || !mount->point)
        return false;
    unescape(mount->group);
    unescape(mount->point);
    return true;
}

// Finds this process's group in the lines of /proc/self/cgroup, which read ID:CONTROLLERS:GROUP.
static bool find_group(const char *memberships, const char *controller, char group[PATH_MAX]) {
    for (const char *line = memberships; *line;) {
        size_t length = strcspn(line, "\n");
        const char *end = line + length;
        const char *first = memchr(line, ':', length);
        const char *second = first ? memchr(first + 1, ':', (size_t)(end - first - 1)) : NULL;
        if (second && list_has(first + 1, (size_t)(second - first - 1), controller))
            return snprintf(group, PATH_MAX, "%.*s", (int)(end - second - 1), second + 1) < PATH_MAX;
        line = *end ? end + 1 : end;
    }
    return false;
}

// The part of the group's path below the mounted group. "" if the group lies outside what is mounted.
static const char *path_below(const char *group, const char *mounted) {
    size_t length = strcmp(mounted, "/") == 0 ? 0 : strlen(mounted);
    bool inside = strncmp(group, mounted, length) == 0 && group[length] == '/' && !strstr(group, "/..");
    return inside ? group + length : "";
}

// A limit on any ancestor binds too, so this walks up to the mount point.
static void tighten_by_hierarchy(const char *root, const cgroup_mount *mount, const char *memberships,
                                 frl_cgroup_limits *limits) {
    char group[PATH_MAX];
    char directory[PATH_MAX];
    if (!find_group(memberships, mount->controller, group) ||
        snprintf(directory, sizeof directory, "%s%s%s", root, mount->point,
                 path_below(group, mount->group)) >= PATH_MAX)
        return;
    char *below_mount = directory + strlen(root) + strlen(mount->point);
    for (;;) {
        tighten_by_group(directory, limits);
        char *slash = strrchr(below_mount, '/');
        if (!slash)
            return;
        *slash = '\0';
    }
}

static bool read_proc_file(const char *root, const char *name, frl_buffer *text) {
    char path[PATH_MAX];
    frl_error ignored;
    return snprintf(path, sizeof path, "%s/proc/self/%s", root, name) < PATH_MAX &&
           frl_file_read(path, MAX_PROC_FILE_BYTES, text, &ignored);
}

frl_cgroup_limits frl_system_cgroup_limits(const char *root) {
    frl_cgroup_limits limits = {0};
    frl_buffer memberships = {0};
    frl_buffer mounts = {0};
    if (read_proc_file(root, "cgroup", &memberships) && read_proc_file(root, "mountinfo", &mounts)) {
        for (char *rest = mounts.data; rest;) {
            char *line = strsep(&rest, "\n");
            cgroup_mount mount;
            if (parse_mount(line, "cpu", &mount) || parse_mount(line, "memory", &mount))
                tighten_by_hierarchy(root, &mount, memberships.data, &limits);
        }
    }
    frl_buffer_free(&memberships);
    frl_buffer_free(&mounts);
    return limits;
}

static int affinity_cores(void) {
    cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof cpus, cpus) == 0)
        return CPU_COUNT_S(sizeof cpus, cpus);
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

int frl_system_cores(void) {
    int cores = affinity_cores();
    int quota = frl_system_cgroup_limits("").cores;
    if (quota > 0 && quota < cores)
        return quota;
    return FRL_MAX(cores, 1);
}

uint64_t frl_system_memory_bytes(void) {
    uint64_t physical = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t limit = frl_system_cgroup_limits("").memory_bytes;
    return limit > 0 && limit < physical ? limit : physical;
}

// False, with errno set, if it cannot.
static bool read_link(const char *link, char target[FRL_MAX_PATH_BYTES]) {
    errno = ENAMETOOLONG; // the cause, if readlink itself succeeds
    ssize_t length = readlink(link, target, FRL_MAX_PATH_BYTES);
    if (length < 0 || length == FRL_MAX_PATH_BYTES)
        return false;
    target[length] = '\0';
    return true;
}

static const char *hosted_program;

void frl_system_set_program(const char *path) {
    hosted_program = path;
}

bool frl_system_program(char path[FRL_MAX_PATH_BYTES], frl_error *error) {
    if (hosted_program)
        snprintf(path, FRL_MAX_PATH_BYTES, "%s", hosted_program);
    else if (!read_link("/proc/self/exe", path))
        return frl_fail(error, FRL_IO_FAILED, "cannot find this program through /proc/self/exe: %s",
                        frl_errno_text(errno));
    return true;
}

bool frl_system_beside_program(const char *name, char path[FRL_MAX_PATH_BYTES], frl_error *error) {
    char program[FRL_MAX_PATH_BYTES];
    if (!frl_system_program(program, error))
        return false;
    char *slash = strrchr(program, '/');
    if (slash)
        slash[1] = '\0';
    return frl_path_join(path, FRL_MAX_PATH_BYTES, program, name, error);
}

bool frl_system_descriptor_path(int descriptor, char path[FRL_MAX_PATH_BYTES]) {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return read_link(link, path);
}

void frl_system_release_range(int descriptor, int64_t offset, size_t size) {
#ifdef __linux__
    fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, (off_t)size);
#else
    (void)descriptor, (void)offset, (void)size;
#endif
}

void frl_system_fill_standard_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return;
}
