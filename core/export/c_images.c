#include "core/export/c_images.h"

#include "core/policy/layout_images.h"

#include <stdio.h>

static int first_byte(const frl_spaces *spaces, int image) {
    frl_images images = frl_images_of(spaces);
    int64_t bytes = 0;
    for (int i = 0; i < image; i++)
        bytes += frl_image_pixels(images.at[i].image);
    return (int)bytes;
}

static bool is_planar(frl_image image) {
    return !image.channels_last || image.channels == 1;
}

static frl_c_expression scaled_byte(const frl_spaces *spaces, const frl_term *pixels, const char *index) {
    char first[16] = "";
    if (pixels->first)
        snprintf(first, sizeof first, "%d + ", first_byte(spaces, pixels->first));
    frl_c_expression e;
    snprintf(e.text, sizeof e.text, "(%s * (float)pixels[%s%.400s])", frl_c_float(pixels->scale).text, first,
             index);
    return e;
}

frl_c_expression frl_c_pixel_at(const frl_spaces *spaces, const frl_term *pixels, const char *channel,
                                const char *place) {
    frl_image image = pixels->image;
    frl_c_expression index;
    if (is_planar(image))
        snprintf(index.text, sizeof index.text, "%s * %d + %s", channel, image.height * image.width, place);
    else
        snprintf(index.text, sizeof index.text, "%s / %d * %d + %s * %d + %s %% %d", channel, image.channels,
                 (int)frl_frame_pixels(image), place, image.channels, channel, image.channels);
    return scaled_byte(spaces, pixels, index.text);
}

frl_c_expression frl_c_pixel(const frl_spaces *spaces, const frl_term *pixels, const char *index) {
    if (is_planar(pixels->image))
        return scaled_byte(spaces, pixels, index);
    int area = pixels->image.height * pixels->image.width;
    char channel[128];
    char place[128];
    snprintf(channel, sizeof channel, "(%s) / %d", index, area);
    snprintf(place, sizeof place, "(%s) %% %d", index, area);
    return frl_c_pixel_at(spaces, pixels, channel, place);
}

void frl_c_declare_images(frl_c_text text, const frl_spaces *spaces) {
    frl_c_code(text,
               "#define POLICY_IMAGE_COUNT %d\n\n"
               "/* From `first` on, the pixels hold an image's frames, oldest first. Each is\n"
               " * [height][width][channels] with `channels_last`, and else [channels][height][width]. */\n"
               "struct policy_image {\n"
               "    const char *name;\n"
               "    int first, frames, channels, height, width, channels_last;\n"
               "};\n"
               "extern const struct policy_image policy_images[POLICY_IMAGE_COUNT];\n\n",
               frl_images_of(spaces).count);
}

void frl_c_define_images(frl_c_text text, const frl_spaces *spaces) {
    frl_images images = frl_images_of(spaces);
    frl_c_code(text, "const struct policy_image policy_images[POLICY_IMAGE_COUNT] = {\n");
    for (int i = 0; i < images.count; i++) {
        frl_image image = images.at[i].image;
        frl_c_code(text, "    {");
        frl_c_string(text, spaces->layout.parts[images.at[i].part].name);
        frl_c_code(text, ", %d, %d, %d, %d, %d, %d},\n", first_byte(spaces, i), image.frames, image.channels,
                   image.height, image.width, image.channels_last);
    }
    frl_c_code(text, "};\n\n"
                     "#ifndef POLICY_SCRATCH_STORAGE\n"
                     "#define POLICY_SCRATCH_STORAGE /* as `static`, it takes the arrays off the stack */\n"
                     "#endif\n\n");
}
