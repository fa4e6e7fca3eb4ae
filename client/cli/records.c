#include "client/cli/records.h"

#include "core/base/file.h"
#include "core/base/suggest.h"
#include "core/job/run_dir.h"

#include <assert.h>
#include <string.h>
#include <sys/stat.h>

bool frl_is_job_id(const char *run) {
    return !run[strspn(run, "0123456789")];
}

static bool is_directory(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool fail_no_run(const char *run, frl_error *error) {
    return frl_fail(error, FRL_NOT_FOUND,
                    "\"%s\" is neither a job nor a directory; give an id or a name from `fastrl-client "
                    "list`, or a run directory",
                    run);
}

static bool find_file(const char *run, const char *name, char path[FRL_MAX_PATH_BYTES], frl_error *error) {
    struct stat status;
    if (!is_directory(run))
        return fail_no_run(run, error);
    if (!frl_path_join(path, FRL_MAX_PATH_BYTES, run, name, error))
        return false;
    return stat(path, &status) == 0 ||
           frl_fail(error, FRL_NOT_FOUND,
                    "%s has no file \"%s\"; give a run directory, which `train` and `fetch` write", run,
                    name);
}

bool frl_visit_jobs(frl_cli *cli, bool (*visit)(void *context, const Fastrl__V1__Job *job, frl_error *error),
                    void *context, frl_error *error) {
    Fastrl__V1__ListRequest request = FASTRL__V1__LIST_REQUEST__INIT;
    for (int pages = 0; pages < FRL_MAX_LIST_PAGES; pages++) {
        const Fastrl__V1__ListResponse *page = frl_cli_request(cli, "List", &request, error);
        if (!page)
            return false;
        for (size_t i = 0; i < page->n_jobs; i++)
            if (!visit(context, page->jobs[i], error))
                return false;
        request.page_token = page->next_page_token;
        if (!request.page_token[0])
            return true;
    }
    return frl_fail(error, FRL_NO_MEMORY, "the daemon lists more than %d pages of jobs; delete some",
                    FRL_MAX_LIST_PAGES);
}

static bool take_if_named(void *context, const Fastrl__V1__Job *job, frl_error *error) {
    frl_cli *cli = context;
    (void)error;
    if (strcmp(job->name, cli->operand) == 0)
        snprintf(cli->named_id, sizeof cli->named_id, "%s", job->id);
    return true;
}

bool frl_resolve_job_name(frl_cli *cli, bool or_directory, frl_error *error) {
    if (frl_is_job_id(cli->operand) || (or_directory && is_directory(cli->operand)))
        return true;
    if (or_directory && !frl_cli_connect(cli, error)) {
        frl_error_prefix(error, "\"%s\" is no directory, and as a name it needs a daemon", cli->operand);
        return false;
    }
    if (!frl_visit_jobs(cli, take_if_named, cli, error))
        return false;
    if (!cli->named_id[0])
        return or_directory ? fail_no_run(cli->operand, error)
                            : frl_fail(error, FRL_NOT_FOUND,
                                       "the daemon has no job \"%s\"; `fastrl-client list` shows its jobs",
                                       cli->operand);
    cli->operand = cli->named_id;
    return true;
}

bool frl_read_settings(frl_cli *cli, const char *run, frl_settings *settings, frl_error *error) {
    char path[FRL_MAX_PATH_BYTES];
    if (!frl_is_job_id(run))
        return find_file(run, FRL_RUN_JOB_FILE, path, error) &&
               frl_job_resolve(&(frl_job_arguments){.path = path}, settings, error);
    // NOLINTNEXTLINE(misc-redundant-expression): the two limits are equal today
    static_assert(FRL_MAX_JOB_FILE_BYTES <= FRL_MAX_FILE_PIECE_BYTES, "a job file comes in one piece");
    Fastrl__V1__ReadFileRequest request = FASTRL__V1__READ_FILE_REQUEST__INIT;
    request.id = (char *)run;
    request.path = FRL_RUN_JOB_FILE;
    const Fastrl__V1__ReadFileResponse *file = frl_cli_request(cli, "ReadFile", &request, error);
    snprintf(path, sizeof path, FRL_RUN_JOB_FILE " of job %s", run);
    return file && frl_job_parse(path, file->data.data, file->data.len, settings, error);
}

// Names are picked out here and not by the daemon, so that a wrong one can be answered with the right ones.
typedef struct {
    const frl_metrics_query *query;
    bool found[FRL_MAX_FLAG_VALUES];
    char others[FRL_MAX_LISTED_METRICS][FRL_MAX_NAME_BYTES];
    int other_count;
} metrics_scan;

static void remember_name(metrics_scan *scan, const char *name) {
    for (int i = 0; i < scan->other_count; i++)
        if (strncmp(scan->others[i], name, FRL_MAX_NAME_BYTES - 1) == 0)
            return;
    if (scan->other_count < FRL_MAX_LISTED_METRICS)
        snprintf(scan->others[scan->other_count++], FRL_MAX_NAME_BYTES, "%s", name);
}

static bool offer(metrics_scan *scan, const frl_metric *metric, frl_error *error) {
    const frl_metrics_query *query = scan->query;
    bool wanted = query->name_count == 0;
    for (int i = 0; i < query->name_count; i++)
        if (strcmp(query->names[i], metric->name) == 0)
            wanted = scan->found[i] = true;
    if (!wanted)
        remember_name(scan, metric->name);
    return !wanted || query->visit(query->context, metric, error);
}

static bool scan_daemon(frl_cli *cli, const char *id, metrics_scan *scan, frl_error *error) {
    Fastrl__V1__MetricsRequest request = FASTRL__V1__METRICS_REQUEST__INIT;
    request.id = (char *)id;
    if (scan->query->optional) {
        request.names = (char **)scan->query->names;
        request.n_names = (size_t)scan->query->name_count;
    }
    for (bool more = true; more;) {
        const Fastrl__V1__MetricsResponse *page = frl_cli_request(cli, "Metrics", &request, error);
        if (!page)
            return false;
        for (size_t i = 0; i < page->n_points; i++) {
            const Fastrl__V1__MetricPoint *point = page->points[i];
            if (!offer(scan, &(frl_metric){point->step, point->seconds, point->name, point->value}, error))
                return false;
        }
        more = page->more && page->next_cursor != request.cursor;
        request.cursor = page->next_cursor;
    }
    return true;
}

static bool scan_directory(const char *run, metrics_scan *scan, frl_error *error) {
    char path[FRL_MAX_PATH_BYTES];
    frl_metrics_page page = {.more = true};
    bool ok = find_file(run, FRL_RUN_METRICS_FILE, path, error);
    while (ok && page.more) {
        ok = frl_metrics_csv_read(path, page.next_offset, 0, &page, error);
        for (int i = 0; ok && i < page.count; i++)
            ok = offer(scan, &page.rows[i], error);
    }
    frl_metrics_page_free(&page);
    return ok;
}

static bool fail_missing(const metrics_scan *scan, const char *name, frl_error *error) {
    frl_suggestion suggestion = {.typed = name};
    frl_buffer names = {0};
    for (int i = 0; i < scan->other_count; i++) {
        frl_suggest(&suggestion, scan->others[i]);
        frl_buffer_printf(&names, "%s%s", i > 0 ? ", " : "", scan->others[i]);
    }
    if (suggestion.best && strcmp(name, FRL_RETURN_METRIC) != 0)
        frl_error_set(error, FRL_NOT_FOUND, "the run has no metric \"%s\"; did you mean \"%s\"?", name,
                      suggestion.best);
    else if (names.size > 0)
        frl_error_set(error, FRL_NOT_FOUND, "the run has no point of \"%s\" so far; choose one of %s", name,
                      names.data);
    else
        frl_error_set(error, FRL_NOT_FOUND, "the run has no point of \"%s\" so far", name);
    frl_buffer_free(&names);
    return false;
}

bool frl_read_metrics(frl_cli *cli, const char *run, const frl_metrics_query *query, frl_error *error) {
    metrics_scan scan = {.query = query};
    if (!(frl_is_job_id(run) ? scan_daemon(cli, run, &scan, error) : scan_directory(run, &scan, error)))
        return false;
    for (int i = 0; i < query->name_count; i++)
        if (!scan.found[i] && !query->optional)
            return fail_missing(&scan, query->names[i], error);
    return true;
}

static bool add_to_curve(void *curve, const frl_metric *metric, frl_error *error) {
    (void)error;
    frl_curve_add(curve, (double)metric->step, metric->value);
    return true;
}

bool frl_read_curve(frl_cli *cli, const char *run, const char *name, frl_curve *curve, frl_error *error) {
    frl_metrics_query query = {.names = &name, .name_count = 1, .context = curve, .visit = add_to_curve};
    return frl_read_metrics(cli, run, &query, error) &&
           (curve->count > 0 ||
            frl_fail(error, FRL_NOT_FOUND,
                     "no value of \"%s\" is finite; `fastrl-client metrics` prints them", name));
}

const char *frl_read_learning_curve(frl_cli *cli, const char *run, frl_curve *curve, frl_error *error) {
    if (frl_read_curve(cli, run, FRL_RETURN_METRIC, curve, error))
        return FRL_RETURN_METRIC;
    frl_error ignored;
    bool evaluated =
        error->code == FRL_NOT_FOUND && frl_read_curve(cli, run, FRL_EVALUATION_METRIC, curve, &ignored);
    return evaluated ? FRL_EVALUATION_METRIC : NULL;
}

void frl_write_chart(const frl_cli *cli, const char *name, const frl_curve *curve, frl_buffer *out) {
    frl_terminal terminal = frl_terminal_of(stdout);
    terminal.unicode &= !cli->options.ascii;
    frl_terminal_clean(name, strlen(name), out);
    frl_buffer_printf(out, " by step\n");
    frl_chart_draw(curve, &terminal, out);
}

static bool download_log(frl_cli *cli, const char *id, frl_buffer *text, frl_error *error) {
    Fastrl__V1__LogsRequest request = FASTRL__V1__LOGS_REQUEST__INIT;
    request.id = (char *)id;
    for (bool more = true; more;) {
        const Fastrl__V1__LogsResponse *piece = frl_cli_request(cli, "Logs", &request, error);
        if (!piece)
            return false;
        frl_buffer_append(text, piece->text.data, piece->text.len);
        if (text->failed || text->size > FRL_MAX_PRINTED_BYTES)
            return frl_fail(error, FRL_NO_MEMORY,
                            "the log is too large to print; `fastrl-client fetch` downloads it");
        more = piece->more && piece->text.len > 0;
        request.offset = piece->next_offset;
    }
    return true;
}

bool frl_read_log(frl_cli *cli, const char *run, frl_buffer *text, frl_error *error) {
    char path[FRL_MAX_PATH_BYTES];
    if (frl_is_job_id(run))
        return download_log(cli, run, text, error);
    return find_file(run, FRL_RUN_LOG_FILE, path, error) &&
           frl_file_read(path, FRL_MAX_PRINTED_BYTES, text, error);
}
