#include "client/cli/output.h"
#include "client/cli/records.h"

static json_t *curve_to_json(const char *name, const frl_curve *curve) {
    json_t *steps = json_array();
    json_t *values = json_array();
    for (int i = 0; i < curve->count; i++) {
        json_array_append_new(steps, json_real(curve->points[i].step));
        json_array_append_new(values, json_real(curve->points[i].value));
    }
    return json_pack("{s:o, s:o, s:o}", "name", frl_json_text(name), "steps", steps, "values", values);
}

static bool run(frl_cli *cli, frl_error *error) {
    if (cli->options.json && cli->options.ascii)
        return frl_fail(error, FRL_BAD_INPUT, "--json draws nothing; leave out --ascii or --json");
    frl_curve curve = {0};
    const char *name =
        cli->options.name ? cli->options.name : frl_read_learning_curve(cli, cli->operand, &curve, error);
    if (!name || (cli->options.name && !frl_read_curve(cli, cli->operand, name, &curve, error)))
        return false;
    if (cli->options.json)
        return frl_output_json(curve_to_json(name, &curve), error);
    frl_buffer text = {0};
    frl_write_chart(cli, name, &curve, &text);
    return frl_output_buffer(&text, error);
}

static const frl_flag flags[] = {
    {"--name", "METRIC", FRL_FLAG_TEXT, FRL_OPTION(name), "what to draw; by default the episodes' return", 0,
     0},
    {"--ascii", NULL, FRL_FLAG_SWITCH, FRL_OPTION(ascii), "draw with ASCII, whatever the locale", 0, 0},
};

const frl_cli_command frl_plot_command = {
    .name = "plot",
    .operand = "ID-OR-DIR",
    .summary = "Draw a job's or a run directory's learning curve",
    .flags = flags,
    .flag_count = FRL_COUNT(flags),
    .run = run,
};
