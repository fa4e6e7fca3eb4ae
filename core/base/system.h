// What the operating system gives this process. Calls that differ between systems live behind this header.
#pragma once

#include "core/base/error.h"

#include <stddef.h>
#include <stdint.h>

int frl_system_cores(void);             // min(affinity, cgroup quota), at least 1
uint64_t frl_system_memory_bytes(void); // min(physical memory, cgroup limit)

// The directory that holds the running program, with links resolved.
bool frl_system_program_directory(char *path, size_t capacity, frl_error *error);
