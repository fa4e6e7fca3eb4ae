#include "client/cli/compare/comparison.h"
#include "core/base/file.h"

#include <strings.h>

// The name also keeps a slip, such as `--out` before a list of runs, from replacing a file of another kind.
static bool check_flags(const frl_cli_options *options, frl_error *error) {
    if (options->json && options->ascii)
        return frl_fail(error, FRL_BAD_INPUT, "--json draws nothing; leave out --ascii or --json");
    const char *extension = options->out ? strrchr(options->out, '.') : ".svg";
    return (extension && strcasecmp(extension, ".svg") == 0) ||
           frl_fail(error, FRL_BAD_INPUT,
                    "--out writes an SVG picture; end its name with .svg, unlike \"%s\"", options->out);
}

static bool save_picture(const frl_comparison *comparison, const char *out, frl_error *error) {
    char path[FRL_MAX_PATH_BYTES];
    frl_buffer picture = {0};
    frl_comparison_write_svg(comparison, &picture);
    bool saved = (!picture.failed || frl_fail(error, FRL_NO_MEMORY, "out of memory for the picture")) &&
                 frl_path_absolute(out, path, error) &&
                 frl_file_replace(path, picture.data, picture.size, error);
    frl_buffer_free(&picture);
    return saved;
}

static bool print(const frl_comparison *comparison, frl_cli *cli, frl_error *error) {
    bool counted = false;
    for (int i = 0; i < comparison->task_count; i++)
        counted |= comparison->tasks[i].groups[0].score.count > 0;
    if (!counted)
        cli->exit_status = FRL_EXIT_FAILED;
    if (cli->options.json)
        return frl_output_json(frl_comparison_to_json(comparison), error);
    frl_terminal terminal = frl_terminal_of(stdout);
    terminal.unicode &= !cli->options.ascii;
    frl_buffer text = {0};
    frl_comparison_write_text(comparison, &terminal, &text);
    return frl_output_buffer(&text, error);
}

static bool run(frl_cli *cli, frl_error *error) {
    const frl_cli_options *options = &cli->options;
    frl_comparison comparison = {0};
    bool done = check_flags(options, error) && frl_comparison_find_runs(&comparison, cli, error) &&
                frl_comparison_read_series(&comparison, cli, error) &&
                frl_comparison_group(&comparison, options->metric, error) &&
                (!options->out || save_picture(&comparison, options->out, error)) &&
                print(&comparison, cli, error);
    frl_comparison_free(&comparison);
    return done;
}

static const frl_flag flags[] = {
    {"--metric", "NAME", FRL_FLAG_TEXT, FRL_OPTION(metric),
     "what to compare; by default the evaluation return", 0, 0},
    {"--by", "SETTING", FRL_FLAG_LIST, FRL_OPTION(by),
     "also tell runs apart by a setting such as threads; may be repeated", 0, 0},
    {"--out", "FILE.svg", FRL_FLAG_TEXT, FRL_OPTION(out), "also write the charts as a picture", 0, 0},
    {"--ascii", NULL, FRL_FLAG_SWITCH, FRL_OPTION(ascii), "draw with ASCII, whatever the locale", 0, 0},
};

const frl_cli_command frl_compare_command = {
    .name = "compare",
    .operand = "ID-OR-DIR...",
    .takes_many = true,
    .summary = "Compare settings over their seeds",
    .details = "It takes job ids, names of jobs and of sweeps, run directories, and folders of them.",
    .flags = flags,
    .flag_count = FRL_COUNT(flags),
    .run = run,
};
