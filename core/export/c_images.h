// The parameter `pixels` of a C export: what it holds, and how it is read.
#pragma once

#include "core/export/c_text.h"
#include "core/export/formula.h"

// A column of an FRL_OP_PIXELS, straight from the bytes, so that no image is copied to the stack. The index
// is C.
frl_c_expression frl_c_pixel(const frl_spaces *spaces, const frl_term *pixels, const char *index);

// The same with less arithmetic, from the channel, counted through all frames, and the place in its plane.
// Each must bind as tightly as a product.
frl_c_expression frl_c_pixel_at(const frl_spaces *spaces, const frl_term *pixels, const char *channel,
                                const char *place);

// The table that says where each image lies.
void frl_c_declare_images(frl_c_text text, const frl_spaces *spaces);
void frl_c_define_images(frl_c_text text, const frl_spaces *spaces);
