// Undoes what editors, word processors and web pages do to a YAML file, and keeps its line numbers.
#pragma once

#include "core/base/buffer.h"

// Appends the text as UTF-8 with LF line ends. It may come as UTF-16. Byte-order marks and zero-width spaces
// go, other kinds of space become plain ones, a byte that is no character becomes U+FFFD, and tabs that
// indent become spaces unless the file indents with both.
void frl_yaml_clean_text(const void *data, size_t size, frl_buffer *out);
