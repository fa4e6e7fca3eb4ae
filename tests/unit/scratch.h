// Files in a test's own directory. Names are relative to frl_test_directory(), and failures end the test.
#pragma once

#include "tests/unit/harness.h"

// Makes the folders on the way too. Returns the path, as frl_test_path does.
const char *frl_scratch_write(const char *name, const char *text);

// The content lasts until the next call.
const char *frl_scratch_read(const char *name);

// How many entries a folder has, hidden ones included.
int frl_scratch_count(const char *name);

// Makes writes fail past this size of file, as a full disk does. Negative lifts the limit. Check reports
// through a file too, so assert nothing while a limit holds.
void frl_scratch_limit_file_size(long bytes);
