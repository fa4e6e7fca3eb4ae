#include "core/job/rows/rows.h"

#include <jansson.h>
#include <string.h>

static bool convolves(const frl_settings *s) {
    return frl_policy_convolves(s->policy);
}

static bool takes_one_image(const frl_settings *s) {
    return frl_policy_extractor(s->policy) == FRL_NATURE_CNN;
}

static bool takes_parts(const frl_settings *s) {
    return frl_policy_extractor(s->policy) == FRL_COMBINED_EXTRACTOR;
}

static bool has_critic(const frl_settings *s) {
    return s->baseline || !frl_algorithm_find(s->algo)->on_policy;
}

static bool parse_normalize_images(const frl_setting *row, const frl_yaml *node, frl_settings *s,
                                   frl_error *error) {
    bool ok = frl_type_bool.parse(row, node, s, error);
    s->cnn.raw_pixels = !s->cnn.raw_pixels;
    return ok;
}

static json_t *normalize_images_to_json(const frl_setting *row, const frl_settings *s) {
    (void)row;
    return json_boolean(!s->cnn.raw_pixels);
}

static bool parse_extractor(const frl_setting *row, const frl_yaml *node, frl_settings *s, frl_error *error) {
    frl_yaml name = *node; // without its module
    if (strrchr(name.text, '.'))
        name.text = strrchr(name.text, '.') + 1;
    return frl_type_word_or_null.parse(row, &name, s, error);
}

static const frl_setting_type normalize_images = {parse_normalize_images, normalize_images_to_json,
                                                  "true or false", false};
static const frl_setting_type extractor = {parse_extractor, NULL, "WORDS", false};

// clang-format off
#define IF_CONVOLVES .needed = {convolves, "policy", "unless policy begins with Cnn or MultiInput"}

static const frl_setting rows[] = {
    {"cnn_arch", &frl_type_convolutions, FIELD(cnn.layers),
     .defaults = {{"all", "[[32, 8, 4], [64, 4, 2], [64, 3, 1]]"}}, FROM(1, FRL_MAX_CONV_FILTERS), IF_CONVOLVES,
     .section = "Images",
     .help = "The convolutions that each image goes through, with no padding and a ReLU after each. "
             "The default is the Nature CNN."},
    {"features_dim", &frl_type_count, FIELD(cnn.features), .defaults = {{"all", "512"}},
     FROM(1, FRL_MAX_LAYER_WIDTH), .alias = "features_extractor_kwargs.features_dim",
     .needed = {takes_one_image, "policy", "unless policy is CnnPolicy or CnnLstmPolicy"},
     .help = "Under a Cnn policy, the width of the layer that follows the convolutions."},
    {"cnn_output_dim", &frl_type_count, FIELD(cnn.part_features), .defaults = {{"all", "256"}},
     FROM(1, FRL_MAX_LAYER_WIDTH), .alias = "features_extractor_kwargs.cnn_output_dim",
     .needed = {takes_parts, "policy", "unless policy is MultiInputPolicy or MultiInputLstmPolicy"},
     .help = "Under a MultiInput policy, the width of the layer that follows each image's convolutions."},
    {"share_features_extractor", &frl_type_bool, FIELD(cnn.shared),
     .defaults = {{"on-policy", "true"}, {"off-policy cql iql", "false"}}, .except = "dqn", IF_CONVOLVES,
     .also_needed = {has_critic, "baseline", "without a baseline"},
     .help = "The critics use the actor's convolutions. On-policy both losses train them, and otherwise the "
             "actor's alone."},
    {"normalize_images", &normalize_images, FIELD(cnn.raw_pixels), .defaults = {{"all", "true"}},
     .help = "Divide pixels by 255."},
    {"features_extractor_class", &extractor, FIELD(cnn.extractor), .defaults = {{"all", "null"}},
     .words = WORDS([FRL_OWN_EXTRACTOR] = "null", [FRL_FLATTEN_EXTRACTOR] = "FlattenExtractor",
                    [FRL_NATURE_CNN] = "NatureCNN", [FRL_COMBINED_EXTRACTOR] = "CombinedExtractor"),
     .help = "Changes `policy` to the Mlp, Cnn or MultiInput one, and keeps it recurrent if it was."},
};
// clang-format on

const frl_setting_rows frl_images_rows = {rows, FRL_COUNT(rows)};
