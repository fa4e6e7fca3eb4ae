#include "client/cli/display/terminal.h"
#include "client/cli/private_daemon.h"
#include "client/cli/stop_signals.h"
#include "client/cli/sweep/batch.h"
#include "client/cli/zoo_notes.h"
#include "core/base/file.h"

#include <stdlib.h>

static bool check_flags(const frl_cli_options *options, frl_error *error) {
    if (options->out && options->daemon.connect)
        return frl_fail(error, FRL_BAD_INPUT,
                        "with --out, sweep starts its own daemon; leave out --connect or --out");
    return !(options->dry_run && options->watch) ||
           frl_fail(error, FRL_BAD_INPUT,
                    "--dry-run starts nothing to watch; leave out --watch or --dry-run");
}

static bool read_sweep(frl_sweep *sweep, const char *path, frl_error *error) {
    frl_buffer text = {0};
    frl_zoo_files zoo_files = {0};
    bool read = frl_file_read(path, FRL_MAX_JOB_FILE_BYTES, &text, error) &&
                frl_sweep_parse(sweep, path, text.data, text.size, &zoo_files, error);
    frl_zoo_files_finish(&zoo_files, read);
    frl_buffer_free(&text);
    return read;
}

static bool choose_jobs(frl_batch *batch, frl_error *error) {
    const frl_cli_options *options = &batch->cli->options;
    const frl_sweep *sweep = batch->sweep;
    if (options->only > sweep->job_count)
        return frl_fail(error, FRL_BAD_INPUT,
                        "--only %d is past the sweep's last job; give a number from 1 to %d",
                        (int)options->only, sweep->job_count);
    char folder[FRL_MAX_PATH_BYTES];
    if (options->out && !frl_cli_absolute_path(options->out, folder, error))
        return false;
    batch->count = options->only ? 1 : sweep->job_count;
    if (!(batch->entries = calloc((size_t)batch->count, sizeof *batch->entries)))
        return frl_fail(error, FRL_NO_MEMORY, "out of memory for the sweep");
    for (int i = 0; i < batch->count; i++) {
        frl_batch_entry *entry = &batch->entries[i];
        entry->index = options->only ? (int)options->only : i + 1;
        entry->job = &sweep->jobs[entry->index - 1];
        entry->outcome = frl_outcome_in_state(FRL_MISSING, "");
        entry->action = FRL_START;
        if (options->out &&
            !frl_path_join(entry->run_dir, sizeof entry->run_dir, folder, entry->job->name, error))
            return false;
    }
    return true;
}

// Ahead of the jobs, each of which would otherwise be refused in turn.
static bool make_folder(const char *out, frl_error *error) {
    char folder[FRL_MAX_PATH_BYTES];
    if (frl_cli_absolute_path(out, folder, error) && frl_make_directories(folder, 0777, error))
        return true;
    error->code = FRL_BAD_INPUT;
    frl_error_prefix(error, "--out");
    return false;
}

static bool launch(frl_batch *batch, frl_error *error) {
    const frl_cli_options *options = &batch->cli->options;
    bool ok = frl_batch_check(batch, error) &&
              (!options->out || options->dry_run || make_folder(options->out, error));
    if (ok)
        frl_batch_announce(batch);
    ok = ok && (options->dry_run || frl_batch_start(batch, error));
    frl_sweep_files_discard(&batch->files, batch->cli);
    return ok && (!(options->watch || options->out) || frl_batch_wait(batch, error));
}

static void on_stop_signal(void *batch) {
    ((frl_batch *)batch)->stop_wanted = true;
}

static bool launch_privately(frl_batch *batch, frl_error *error) {
    frl_cli *cli = batch->cli;
    frl_stop_signals signals;
    frl_private_daemon private;
    frl_stop_signals_catch(&signals, &cli->loop, on_stop_signal, batch);
    bool launched = frl_private_daemon_start(&private, cli, error) && launch(batch, error);
    frl_stop_signals_release(&signals);
    frl_private_daemon_stop(&private, cli);
    frl_stop_signals_close(&signals);
    // A scheduler signals the daemon too, which then pauses the jobs by itself and leaves.
    bool stopped = !launched && batch->stop_wanted && error->code == FRL_UNAVAILABLE && cli->options.out;
    return stopped ? frl_batch_reread_folders(batch, error) : launched;
}

// A dry run is of use before there is a daemon, unless the user has named one.
static bool lacks_daemon(frl_cli *cli) {
    frl_error absent;
    const char *named = cli->options.daemon.connect ? cli->options.daemon.connect : getenv("FASTRL_ADDRESS");
    if (!cli->options.dry_run || (named && *named) || frl_cli_connect(cli, &absent))
        return false;
    cli->exit_status = 0;
    return true;
}

static bool check_runs_privately(const frl_batch *batch, frl_error *error) {
    for (const frl_batch_entry *entry = batch->entries; entry < batch->entries + batch->count; entry++) {
        const frl_sweep_point *point = entry->job->point;
        if (entry->action != FRL_KEEP && !frl_private_daemon_can_run(&point->settings, error)) {
            frl_error_prefix(error, "%s:%d: %s", point->place->source, point->place->line, point->name);
            return false;
        }
    }
    return true;
}

static bool carry_out(frl_batch *batch, frl_error *error) {
    if (frl_batch_in_folders(batch))
        return frl_batch_survey(batch, error) && check_runs_privately(batch, error) &&
               launch_privately(batch, error);
    if (lacks_daemon(batch->cli))
        return launch_privately(batch, error);
    if (frl_cli_connect(batch->cli, error))
        return frl_batch_survey(batch, error) && launch(batch, error);
    frl_error_prefix(error, "without --out DIR, a sweep needs a daemon");
    return false;
}

static bool went_well(const frl_batch *batch) {
    const frl_cli_options *options = &batch->cli->options;
    for (int i = 0; i < batch->count && !options->dry_run; i++) {
        const frl_outcome *outcome = &batch->entries[i].outcome;
        if (!frl_outcome_is(outcome, "succeeded") && (options->out || !frl_outcome_is_active(outcome)))
            return false;
    }
    return !(options->dry_run && batch->stop_wanted);
}

static bool run(frl_cli *cli, frl_error *error) {
    frl_sweep sweep = {0};
    frl_batch batch = {.cli = cli, .sweep = &sweep};
    bool done = check_flags(&cli->options, error) && read_sweep(&sweep, cli->operand, error) &&
                frl_sweep_files_locate(&batch.files, &sweep, cli->operand,
                                       !cli->options.out && frl_cli_is_over_tcp(cli), error) &&
                choose_jobs(&batch, error) && carry_out(&batch, error) && frl_batch_print(&batch, error);
    if (done && !went_well(&batch))
        cli->exit_status = FRL_EXIT_FAILED;
    free(batch.entries);
    frl_sweep_free(&sweep);
    return done;
}

static const frl_flag flags[] = {
    {"--out", "DIR", FRL_FLAG_TEXT, FRL_OPTION(out),
     "run the jobs in folders of DIR, with no daemon to start", 0, 0},
    {"--watch", NULL, FRL_FLAG_SWITCH, FRL_OPTION(watch), "wait until no job is queued or running", 0, 0},
    {"--only", "N", FRL_FLAG_INTEGER, FRL_OPTION(only),
     "take only the Nth job, as a task of a Slurm array does", 1, FRL_MAX_SWEEP_JOBS},
    {"--dry-run", NULL, FRL_FLAG_SWITCH, FRL_OPTION(dry_run), "check and list the jobs, and start none", 0,
     0},
};

const frl_cli_command frl_sweep_command = {
    .name = "sweep",
    .operand = "FILE.yaml",
    .summary = "Run a grid of settings with several seeds each",
    .details =
        "The file is a job file with lines such as `seeds: 5` and `grid: {gamma: [0.9, 0.99]}`. Running it "
        "again\n"
        "starts the jobs that are missing, resumes those that failed or were stopped, and keeps the rest.",
    .flags = flags,
    .flag_count = FRL_COUNT(flags),
    .run = run,
};
