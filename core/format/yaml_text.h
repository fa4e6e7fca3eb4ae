// Undoes what editors, word processors and web pages do to a YAML file, and keeps its line numbers.
#pragma once

#include "core/base/buffer.h"

// Appends the text as UTF-8 with LF line ends. It may come as UTF-16. Byte-order marks and zero-width spaces
// go, other kinds of space become plain ones, a byte that is no character becomes U+FFFD, and tabs that
// indent become spaces unless their depth is unclear. In JSON, a line that starts with // becomes a comment.
void frl_yaml_clean_text(const void *data, size_t size, frl_buffer *out);

// JSON escapes a character past U+FFFF as two halves, which libyaml refuses. This makes one escape of each
// such pair, whether or not it is in quotes. False if there was none.
bool frl_yaml_join_surrogates(frl_buffer *text);
