#pragma once

#include "core/job/zoo_files.h"

// Prints the files' notes on standard error, and frees the files.
void frl_zoo_files_finish(frl_zoo_files *files);
