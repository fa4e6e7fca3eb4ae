#include "client/library/render.h"

void frl_library_use_studio(const frl_studio *studio) {
    frl_render_use_studio(studio);
}
