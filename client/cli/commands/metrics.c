#include "client/cli/output.h"
#include "client/cli/records.h"

// The whole output is gathered first, so that a failure on the way prints none of it.
typedef struct {
    bool json;
    int64_t points;
    frl_buffer text;
    frl_buffer row;
} listing;

static bool add_point(void *context, const frl_metric *metric, frl_error *error) {
    listing *out = context;
    if (out->json) {
        frl_buffer_printf(&out->text, "%s", out->points++ > 0 ? ", " : "");
        frl_json_write(json_pack("{s:I, s:o, s:s, s:o}", "step", (json_int_t)metric->step, "seconds",
                                 frl_json_number(metric->seconds), "name", metric->name, "value",
                                 frl_json_number(metric->value)),
                       &out->text);
    } else {
        frl_buffer_clear(&out->row);
        frl_metrics_csv_write(&out->row, metric);
        frl_terminal_clean(out->row.data, out->row.size, &out->text);
    }
    return (!out->row.failed && out->text.size <= FRL_MAX_PRINTED_BYTES) ||
           frl_fail(error, FRL_NO_MEMORY,
                    "there are too many points to print; pick some with --name, or read metrics.csv itself");
}

static bool run(frl_cli *cli, frl_error *error) {
    listing out = {.json = cli->options.json};
    if (out.json)
        frl_buffer_printf(&out.text, "{\"metrics\": [");
    else
        frl_metrics_csv_write_header(&out.text);
    frl_metrics_query query = {cli->options.names.items, cli->options.names.count, &out, .visit = add_point};
    bool read = frl_read_metrics(cli, cli->operand, &query, error);
    frl_buffer_printf(&out.text, "%s", out.json ? "]}\n" : "");
    bool printed = read && frl_output_buffer(&out.text, error);
    frl_buffer_free(&out.text);
    frl_buffer_free(&out.row);
    return printed;
}

static const frl_flag flags[] = {
    {"--name", "METRIC", FRL_FLAG_LIST, FRL_OPTION(names), "only this metric; may be repeated", 0, 0},
};

const frl_cli_command frl_metrics_command = {
    .name = "metrics",
    .operand = "ID-OR-DIR",
    .summary = "Print a job's or a run directory's metrics as CSV",
    .flags = flags,
    .flag_count = FRL_COUNT(flags),
    .run = run,
};
