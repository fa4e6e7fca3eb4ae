#include "client/cli/cli.h"

#include "core/base/file.h"
#include "core/base/utf8.h"
#include "core/job/settings_output.h"

#include <string.h>

bool frl_cli_connect(frl_cli *cli, frl_error *error) {
    frl_address address;
    if (cli->channel)
        return true;
    if (frl_address_resolve(cli->options.connect, &address, error) &&
        (cli->channel = frl_channel_open(&cli->loop, &address, error)))
        return true;
    cli->exit_status = FRL_EXIT_BAD_INPUT; // unlike a daemon that is lost later
    return false;
}

void frl_cli_disconnect(frl_cli *cli) {
    if (cli->channel)
        frl_channel_close(cli->channel);
    cli->channel = NULL;
    uv_run(&cli->loop, UV_RUN_DEFAULT);
}

const void *frl_cli_request(frl_cli *cli, const char *method, const void *request, frl_error *error) {
    if (!frl_cli_connect(cli, error))
        return NULL;
    frl_method unary = {&fastrl__v1__jobs__descriptor, method, FRL_UNARY, 0};
    frl_arena memory = {0};
    const void *reply =
        frl_channel_request(cli->channel, &unary, request, FRL_REQUEST_TIMEOUT_MS, &memory, error);
    frl_arena_free(&cli->reply); // only now, because the request may point into it
    cli->reply = memory;
    return reply;
}

bool frl_cli_resolve_job(const frl_cli *cli, frl_settings *settings, frl_buffer *yaml, frl_error *error) {
    frl_job_arguments arguments = cli->options.job;
    arguments.path = cli->operand;
    arguments.assignments = cli->options.assignments.items;
    arguments.assignment_count = cli->options.assignments.count;
    return frl_job_resolve(&arguments, settings, error) &&
           frl_settings_write_yaml(settings, NULL, 0, yaml, error);
}

const Fastrl__V1__Job *frl_cli_submit(frl_cli *cli, const frl_buffer *yaml, const char *run_dir,
                                      frl_error *error) {
    Fastrl__V1__SubmitRequest request = FASTRL__V1__SUBMIT_REQUEST__INIT;
    request.job_yaml = yaml->data;
    request.run_dir = (char *)run_dir;
    return frl_cli_request(cli, "Submit", &request, error);
}

bool frl_cli_absolute_path(const char *path, char absolute[FRL_MAX_PATH_BYTES], frl_error *error) {
    if (!frl_path_absolute(path, absolute, error))
        return false;
    return frl_utf8_valid(absolute, strlen(absolute)) ||
           frl_fail(error, FRL_BAD_INPUT, "the path %s is not UTF-8; choose another with --out", absolute);
}
