# Turns the descriptor set INPUT into the C file OUTPUT, for server reflection.
file(READ ${INPUT} hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
file(WRITE ${OUTPUT} "#include <stddef.h>
const unsigned char frl_descriptor_set[] = {${bytes}};
const size_t frl_descriptor_set_size = sizeof frl_descriptor_set;
")
