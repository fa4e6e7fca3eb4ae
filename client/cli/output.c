#include "client/cli/output.h"

#include "client/cli/display/terminal.h"
#include "core/base/file.h"
#include "core/base/utf8.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *frl_json_text(const char *text) {
    if (!*text)
        return json_null();
    frl_buffer repaired = {0};
    frl_utf8_repair(text, strlen(text), &repaired);
    json_t *value = repaired.failed ? NULL : json_string(repaired.data);
    frl_buffer_free(&repaired);
    return value;
}

json_t *frl_json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *frl_json_error(const frl_error *error) {
    return json_pack("{s:s, s:o}", "kind", frl_code_name(error->code), "message",
                     frl_json_text(error->message));
}

static bool reads_back(const char *text, const json_t *value) {
    json_t *parsed = json_loads(text, JSON_ALLOW_NUL, NULL);
    bool equal = json_equal(parsed, value);
    json_decref(parsed);
    return equal;
}

// With 15 digits where they are exact, so that 0.0003 does not come out as 0.00029999999999999997.
void frl_json_write(json_t *value, frl_buffer *out) {
    char *text = json_dumps(value, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(DBL_DIG));
    if (text && !reads_back(text, value)) {
        free(text);
        text = json_dumps(value, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(DBL_DECIMAL_DIG));
    }
    if (text)
        frl_buffer_append(out, text, strlen(text));
    else
        out->failed = true;
    free(text);
    json_decref(value);
}

// A reader that stops early, as `head` does, has had what it wanted.
bool frl_output_flush(frl_error *error) {
    static int first_cause; // the stream remembers that it failed, but not why
    if ((fflush(stdout) != 0 || ferror(stdout)) && !first_cause)
        first_cause = errno;
    return !first_cause || first_cause == EPIPE ||
           frl_fail(error, FRL_IO_FAILED, "cannot write the output: %s", frl_errno_text(first_cause));
}

bool frl_output_buffer(frl_buffer *text, frl_error *error) {
    bool whole = !text->failed;
    if (whole && text->size > 0)
        fwrite(text->data, 1, text->size, stdout);
    bool written =
        whole ? frl_output_flush(error) : frl_fail(error, FRL_NO_MEMORY, "out of memory for the output");
    frl_buffer_free(text);
    return written;
}

bool frl_output_json(json_t *value, frl_error *error) {
    frl_buffer text = {0};
    frl_json_write(value, &text);
    frl_buffer_append(&text, "\n", 1);
    return frl_output_buffer(&text, error);
}

bool frl_output_table(frl_table *table, frl_error *error) {
    frl_buffer text = {0};
    frl_table_finish(table, &text);
    return frl_output_buffer(&text, error);
}

void frl_report_error(const frl_error *error) {
    frl_print(stderr, "fastrl-client: %s\n", error->message);
}
