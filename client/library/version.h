#pragma once

const char *frl_library_version(void);
