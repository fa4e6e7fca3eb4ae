#include "client/library/version.h"

const char *frl_library_version(void) {
    return FRL_VERSION;
}
