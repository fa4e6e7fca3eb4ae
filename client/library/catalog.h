#pragma once

// 1 if the id names a built-in env, and else 0.
int frl_library_is_built_in(const char *id);
