#pragma once

#include "core/job/zoo_files.h"

// Frees the files. If the jobs were resolved, it first prints their notes on standard error.
void frl_zoo_files_finish(frl_zoo_files *files, bool resolved);
