// What the operating system gives this process. Calls that differ between systems live behind this header.
#pragma once

#include "core/base/error.h"
#include "core/base/limits.h"

#include <stddef.h>
#include <stdint.h>

int frl_system_cores(void);             // min(affinity, cgroup quota), at least 1
uint64_t frl_system_memory_bytes(void); // min(physical memory, cgroup limit)

// The tightest limits of this process's cgroups (v1 or v2) and their ancestors; 0 where there is none.
typedef struct {
    int cores; // the CPU quota, rounded down but at least 1
    uint64_t memory_bytes;
} frl_cgroup_limits;

// `root` goes before every path that is read: "" for this machine, or a folder that a test has filled.
frl_cgroup_limits frl_system_cgroup_limits(const char *root);

// The running program's file, with links resolved. A program that runs inside an interpreter sets it, to a
// text that must last.
bool frl_system_program(char path[FRL_MAX_PATH_BYTES], frl_error *error);
void frl_system_set_program(const char *path);

// Joins `name` to the directory that holds the running program, with links resolved.
bool frl_system_beside_program(const char *name, char path[FRL_MAX_PATH_BYTES], frl_error *error);

// Where an open file is now, also after it has been renamed. False if the system cannot say.
bool frl_system_descriptor_path(int descriptor, char path[FRL_MAX_PATH_BYTES]);

// Gives the disk space under part of a file back, if the system can. What it held is then undefined.
void frl_system_release_range(int descriptor, int64_t offset, size_t size);

// Opens /dev/null for each closed standard stream, whose number would otherwise go to a file or a socket.
void frl_system_fill_standard_streams(void);
