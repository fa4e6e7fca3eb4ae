// Lets the Python tests reach the code that reads and writes files. It runs in the caller's locale, as a
// library inside another program would.
#include "core/base/file.h"
#include "core/format/safetensors.h"
#include "core/job/job_file.h"
#include "core/job/run_dir.h"
#include "core/job/settings_output.h"
#include "core/job/zoo_files.h"

#include <jansson.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

enum { MAX_TENSORS = 32 };

// Prints the resolved job as a line of JSON, and then as YAML. A zoo file's notes go to standard error.
static bool print_job(const char *path, frl_error *error) {
    frl_settings settings;
    frl_buffer yaml = {0};
    frl_zoo_files zoo_files = {0};
    bool resolved =
        frl_job_resolve(&(frl_job_arguments){.path = path, .zoo_files = &zoo_files}, &settings, error);
    fputs(zoo_files.notes.size > 0 ? zoo_files.notes.data : "", stderr);
    frl_zoo_files_free(&zoo_files);
    if (!resolved || !frl_settings_write_yaml(&settings, NULL, 0, &yaml, error))
        return false;
    json_t *json = frl_settings_to_json(&settings);
    json_dumpf(json, stdout, 0);
    printf("\n%s", yaml.data);
    json_decref(json);
    frl_buffer_free(&yaml);
    return true;
}

// Reads a metrics.csv and writes its points to a new run directory.
static bool copy_metrics(const char *from, const char *to, frl_error *error) {
    frl_run_dir *run = frl_run_dir_create(to, "", error);
    frl_metrics_page page = {.more = true};
    bool ok = run != NULL;
    while (ok && page.more) {
        ok = frl_metrics_csv_read(from, page.next_offset, 0, &page, error);
        for (int i = 0; ok && i < page.count; i++)
            frl_run_dir_add_metric(run, &page.rows[i]);
    }
    frl_metrics_page_free(&page);
    return frl_run_dir_close(run, error) && ok;
}

static bool write_tensors(const frl_safetensors *file, const char *path, frl_error *error) {
    frl_stored_tensor tensors[MAX_TENSORS];
    int count = 0;
    for (; count < MAX_TENSORS && frl_safetensors_at(file, count); count++)
        tensors[count] = *frl_safetensors_at(file, count);
    frl_stored_text note = {"note", frl_safetensors_metadata(file, "note")};
    frl_buffer out = {0};
    bool ok = frl_safetensors_write(tensors, count, &note, note.value != NULL, &out, error) &&
              frl_file_replace(path, out.data, out.size, error);
    frl_buffer_free(&out);
    return ok;
}

// Reads a safetensors file and writes its tensors and its "note" to another.
static bool copy_tensors(const char *from, const char *to, frl_error *error) {
    frl_buffer bytes = {0};
    frl_safetensors *file = NULL;
    bool ok = frl_file_read(from, FRL_MAX_POLICY_BYTES, &bytes, error) &&
              (file = frl_safetensors_open(bytes.data, bytes.size, error)) && write_tensors(file, to, error);
    frl_safetensors_close(file);
    frl_buffer_free(&bytes);
    return ok;
}

int main(int argc, char **argv) {
    setlocale(LC_ALL, "");
    frl_error error = {FRL_BAD_INPUT, "usage: half | job FILE | metrics FROM TO | tensors FROM TO"};
    bool ok = false;
    if (argc == 2 && strcmp(argv[1], "half") == 0) // shows which locale is in force
        ok = printf("%.1f", 0.5) > 0;
    else if (argc == 3 && strcmp(argv[1], "job") == 0)
        ok = print_job(argv[2], &error);
    else if (argc == 4 && strcmp(argv[1], "metrics") == 0)
        ok = copy_metrics(argv[2], argv[3], &error);
    else if (argc == 4 && strcmp(argv[1], "tensors") == 0)
        ok = copy_tensors(argv[2], argv[3], &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    return ok ? 0 : 2;
}
