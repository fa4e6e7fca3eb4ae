#include "client/cli/output.h"
#include "client/cli/records.h"
#include "core/base/utf8.h"

static bool run(frl_cli *cli, frl_error *error) {
    frl_buffer log = {0};
    frl_buffer text = {0};
    bool printed = frl_read_log(cli, cli->operand, &log, error);
    if (printed && cli->options.json) {
        frl_utf8_repair(log.data, log.size, &text);
        printed = frl_output_json(
            text.failed ? NULL : json_pack("{s:s%}", "log", text.data ? text.data : "", text.size), error);
    } else if (printed) {
        frl_terminal_clean(log.data, log.size, &text);
        printed = frl_output_buffer(&text, error);
    }
    frl_buffer_free(&log);
    frl_buffer_free(&text);
    return printed;
}

const frl_cli_command frl_logs_command = {
    .name = "logs",
    .operand = "ID-OR-DIR",
    .summary = "Print a job's or a run directory's log",
    .run = run,
};
