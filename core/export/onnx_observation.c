#include "core/export/onnx_observation.h"

#include "core/policy/layout.h"
#include "core/policy/layout_images.h"

static int stacked_frames(const frl_policy *policy) {
    return FRL_MAX(frl_policy_transforms(policy).frame_stack, 1);
}

static int row_size(const frl_spaces *spaces) {
    return frl_visible_raw_size(spaces) + frl_raw_pixel_bytes(spaces);
}

static bool is_one_image(const frl_spaces *spaces) {
    return !frl_visible_size(spaces) && frl_images_of(spaces).count == 1;
}

frl_onnx_shape frl_onnx_observation_shape(const frl_policy *policy) {
    const frl_spaces *spaces = frl_policy_spaces(policy);
    if (!is_one_image(spaces))
        return frl_onnx_rows(row_size(spaces));
    int frames = stacked_frames(policy);
    frl_onnx_shape batch = frl_onnx_with_axes((frl_onnx_shape){.rank = 1}, frames > 1, &frames);
    return frl_onnx_with_axes(batch, spaces->layout.parts[0].rank, spaces->layout.parts[0].shape);
}

frl_onnx_node frl_onnx_numbers(frl_onnx_graph *g, frl_formula *formula) {
    const frl_layout *layout = &formula->spaces->layout;
    int count = frl_visible_raw_size(formula->spaces);
    int64_t *columns = FRL_NEW(&formula->arena, int64_t, count);
    for (int found = 0, first = 0, i = 0; columns && found < count; i = (i + 1) % layout->part_count) {
        const frl_observation_part *part = &layout->parts[i];
        if (part->critic_only)
            continue;
        for (int k = 0; k < frl_part_raw_size(part); k++)
            columns[found++] = first + k;
        first += part->size;
    }
    frl_onnx_value indices = frl_onnx_vector(g, FRL_ONNX_INT64, columns ? count : 0, columns);
    return (frl_onnx_node){"Gather", {frl_onnx_named("observation"), indices}, {"axis", .values = {1}}};
}

// A part's numbers in every frame.
static frl_onnx_value cut_out(frl_onnx_graph *g, const frl_policy *policy, int part) {
    const frl_spaces *spaces = frl_policy_spaces(policy);
    int frames = stacked_frames(policy);
    int first = 0;
    for (int i = 0; i < part; i++)
        first += spaces->layout.parts[i].size;
    frl_onnx_shape by_frame = {3, {0, frames, row_size(spaces) / frames}};
    frl_onnx_value all = frl_onnx_reshape(g, frl_onnx_named("observation"), by_frame);
    return frl_onnx_add(g, "", frl_onnx_slice(g, all, 2, first, spaces->layout.parts[part].size));
}

frl_onnx_value frl_onnx_image(frl_onnx_graph *g, const frl_policy *policy, int number) {
    const frl_spaces *spaces = frl_policy_spaces(policy);
    frl_placed_image placed = frl_images_of(spaces).at[number];
    frl_image image = placed.image;
    frl_onnx_value x = is_one_image(spaces) ? frl_onnx_named("observation") : cut_out(g, policy, placed.part);
    if (!image.channels_last || image.channels == 1)
        return frl_onnx_reshape(g, x, frl_onnx_planes(image));
    if (image.frames == 1) { // some runtimes have no tensors of five axes
        x = frl_onnx_reshape(g, x, (frl_onnx_shape){4, {0, image.height, image.width, image.channels}});
        return frl_onnx_add(g, "", (frl_onnx_node){"Transpose", {x}, {"perm", 4, {0, 3, 1, 2}}});
    }
    x = frl_onnx_reshape(g, x,
                         (frl_onnx_shape){5, {0, image.frames, image.height, image.width, image.channels}});
    x = frl_onnx_add(g, "", (frl_onnx_node){"Transpose", {x}, {"perm", 5, {0, 1, 4, 2, 3}}});
    return frl_onnx_reshape(g, x, frl_onnx_planes(image));
}
