#include "client/cli/zoo_notes.h"

#include "client/cli/display/terminal.h"

#include <string.h>

void frl_zoo_files_finish(frl_zoo_files *files, bool resolved) {
    for (size_t at = 0, length = 0; resolved && at < files->notes.size; at += length + 1) {
        length = strcspn(files->notes.data + at, "\n");
        frl_print(stderr, "note: %.*s\n", (int)length, files->notes.data + at);
    }
    frl_zoo_files_free(files);
}
