#include "core/export/export.h"

#include "backends/backends.h"
#include "client/cli/output.h"
#include "client/cli/policy_source.h"
#include "core/base/file.h"
#include "core/export/names.h"
#include "core/job/run_dir.h"
#include "core/policy/layout.h"
#include "core/policy/layout_images.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool is_c(const frl_cli_options *options) {
    return strcmp(options->format, "c") == 0;
}

static bool check_flags(const frl_cli_options *options, frl_error *error) {
    if (!options->format)
        return frl_fail(error, FRL_BAD_INPUT, "--format is missing; add --format onnx or --format c");
    if (!is_c(options) && strcmp(options->format, "onnx") != 0)
        return frl_fail(error, FRL_BAD_INPUT, "unknown format \"%s\"; use --format onnx or --format c",
                        options->format);
    if (!options->out)
        return frl_fail(error, FRL_BAD_INPUT, "--out is missing; add --out policy.%s", options->format);
    return !options->prefix || is_c(options) ||
           frl_fail(error, FRL_BAD_INPUT, "--prefix names C symbols; leave it out, or use --format c");
}

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static bool is_file_at(const struct stat *file, const char *path) {
    struct stat other;
    return stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

static bool is_the_input(const struct stat *file, const char *operand) {
    char inside[FRL_MAX_PATH_BYTES];
    frl_error ignored; // such a path cannot be loaded either
    return is_file_at(file, operand) ||
           (frl_path_join(inside, sizeof inside, operand, FRL_RUN_POLICY_FILE, &ignored) &&
            is_file_at(file, inside));
}

// The new file takes the old one's place, so a link is followed first, and only a plain file is replaced.
static bool find_destination(const frl_cli *cli, char path[FRL_MAX_PATH_BYTES], frl_error *error) {
    const char *out = cli->options.out;
    if (!frl_path_absolute(out, path, error))
        return false;
    struct stat file;
    bool exists = stat(path, &file) == 0;
    if (ends_with(out, "/") || (exists && !S_ISREG(file.st_mode)))
        return frl_fail(error, FRL_BAD_INPUT, "%s is not a plain file; give --out a name such as policy.%s",
                        out, cli->options.format);
    char *target = exists ? realpath(path, NULL) : NULL;
    if (target)
        snprintf(path, FRL_MAX_PATH_BYTES, "%s", target);
    free(target);
    if (exists && (is_the_input(&file, cli->operand) || ends_with(path, ".safetensors")))
        return frl_fail(error, FRL_BAD_INPUT,
                        "the export would replace the weights in %s; give --out a name such as policy.%s",
                        out, cli->options.format);
    return true;
}

static bool report(const frl_cli_options *options, const frl_policy *policy, const char *path, size_t bytes,
                   frl_error *error) {
    const frl_spaces *spaces = frl_policy_spaces(policy);
    int frames = FRL_MAX(frl_policy_transforms(policy).frame_stack, 1);
    int repeat = FRL_MAX(frl_policy_transforms(policy).action_repeat, 1);
    int state_size = frl_policy_state_size(policy);
    if (options->json)
        return frl_output_json(json_pack("{so ss sI si si si si si si si so so so}", "path",
                                         frl_json_text(path), "format", options->format, "bytes",
                                         (json_int_t)bytes, "observation_size", frl_visible_raw_size(spaces),
                                         "pixel_bytes", frl_raw_pixel_bytes(spaces), "state_size", state_size,
                                         "mask_size", spaces->mask_size, "action_size", spaces->action.size,
                                         "frame_stack", frames, "action_repeat", repeat, "observation_names",
                                         frl_observation_names(policy), "images", frl_image_list(policy),
                                         "action_names", frl_action_names(policy)),
                               error);
    frl_table table = {.alignments = "ll"};
    frl_table_add_fact(&table, "policy", "%s, on %s", frl_policy_algo(policy), frl_policy_env(policy));
    frl_table_add_fact(&table, "file", "%s, %zu bytes", options->out, bytes);
    if (frl_visible_size(spaces))
        frl_table_add_fact(&table, "observation", "size %d, raw", frl_visible_raw_size(spaces));
    for (int i = 0; i < spaces->layout.part_count; i++) {
        const frl_observation_part *part = &spaces->layout.parts[i];
        if (part->image.frames)
            frl_table_add_fact(&table, "image", "%s%s%s, from 0 to 255", part->name,
                               part->name[0] ? ": " : "", frl_describe_image(part->image).text);
    }
    if (state_size)
        frl_table_add_fact(&table, "state", "size %d, zeros at each episode's start", state_size);
    if (frames > 1)
        frl_table_add_fact(&table, "frame_stack", "%d frames in each observation, oldest first", frames);
    if (spaces->mask_size)
        frl_table_add_fact(&table, "action_mask", "size %d", spaces->mask_size);
    frl_table_add_fact(&table, "action", "size %d, %s", spaces->action.size,
                       frl_action_kind_adjective(spaces->action.kind));
    if (repeat > 1)
        frl_table_add_fact(&table, "action_repeat", "hold each action for %d env steps", repeat);
    return frl_output_table(&table, error);
}

static bool encode(const frl_cli *cli, const frl_policy *policy, frl_buffer *file, frl_error *error) {
    const char *prefix = cli->options.prefix ? cli->options.prefix : FRL_DEFAULT_C_PREFIX;
    frl_backends_init();
    if (is_c(&cli->options) ? frl_export_c(policy, prefix, frl_cpu_backend(), file, error)
                            : frl_export_onnx(policy, file, error))
        return true;
    frl_error_prefix(error, "cannot export %s", cli->operand);
    return false;
}

static bool run(frl_cli *cli, frl_error *error) {
    char path[FRL_MAX_PATH_BYTES];
    if (!check_flags(&cli->options, error) || !find_destination(cli, path, error))
        return false;
    frl_policy *policy = frl_cli_load_policy(cli->operand, "export", error);
    frl_buffer file = {0};
    bool exported = policy && encode(cli, policy, &file, error) &&
                    frl_file_replace(path, file.data, file.size, error) &&
                    report(&cli->options, policy, path, file.size, error);
    frl_buffer_free(&file);
    frl_policy_destroy(policy);
    return exported;
}

static const frl_flag flags[] = {
    {"--format", "F", FRL_FLAG_TEXT, FRL_OPTION(format), "onnx, or c for one C99 file that needs no library",
     0, 0},
    {"--out", "PATH", FRL_FLAG_TEXT, FRL_OPTION(out), "the file to write", 0, 0},
    {"--prefix", "NAME", FRL_FLAG_TEXT, FRL_OPTION(prefix),
     "what the C file's symbols start with; by default " FRL_DEFAULT_C_PREFIX, 0, 0},
};

const frl_cli_command frl_export_command = {
    .name = "export",
    .operand = "POLICY",
    .summary = "Write a policy as ONNX or C, to run without fastrl",
    .details =
        "POLICY is a policy file, or a run directory for its " FRL_RUN_POLICY_FILE ". No daemon is needed.\n"
        "The export maps a raw observation to the deterministic action, in the env's units.",
    .flags = flags,
    .flag_count = FRL_COUNT(flags),
    .run = run,
};
