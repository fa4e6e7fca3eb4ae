#include "core/format/metrics_csv.h"

#include "core/base/file.h"
#include "core/base/limits.h"
#include "core/base/number.h"
#include "core/base/utf8.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum { STEP, SECONDS, NAME, VALUE, COLUMNS };
static const char *const column_names[COLUMNS] = {"step", "seconds", "name", "value"};

// A spreadsheet would run such a name as a formula, so an apostrophe goes before it. A name that starts with
// an apostrophe gets one too, so that the reader can always take one off.
static bool needs_apostrophe(const char *name) {
    return name[0] != '\0' && strchr("=+-@\t\r'", name[0]);
}

void frl_metrics_csv_write_header(frl_buffer *out) {
    for (int i = 0; i < COLUMNS; i++)
        frl_buffer_printf(out, "%s%c", column_names[i], i + 1 < COLUMNS ? ',' : '\n');
}

static void write_name(frl_buffer *out, const char *name) {
    bool quoted = strpbrk(name, ",\"\r\n");
    frl_buffer_append(out, "\"", quoted);
    frl_buffer_append(out, "'", needs_apostrophe(name));
    for (const char *quote = NULL; (quote = strchr(name, '"')); name = quote + 1)
        frl_buffer_printf(out, "%.*s\"\"", (int)(quote - name), name);
    frl_buffer_append(out, name, strlen(name));
    frl_buffer_append(out, "\"", quoted);
}

void frl_metrics_csv_write(frl_buffer *out, const frl_metric *metric) {
    // Past thirty years, rounding to the microsecond would not be exact.
    double seconds = fabs(metric->seconds) < 1e9 ? round(metric->seconds * 1e6) / 1e6 : metric->seconds;
    frl_buffer_printf(out, "%" PRId64 ",%s,", metric->step, frl_number_format(seconds).text);
    write_name(out, metric->name);
    frl_buffer_printf(out, ",%s\n", frl_number_format(metric->value).text);
}

// The line feed that ends the row, or NULL while the row is unfinished.
static char *find_row_end(char *row, const char *end) {
    bool in_quotes = false;
    for (; row < end; row++) {
        in_quotes = in_quotes != (*row == '"');
        if (*row == '\n' && !in_quotes)
            return row;
    }
    return NULL;
}

// Unquotes a terminated row in place. False unless it has exactly the four fields.
static bool split_row(char *row, char *fields[COLUMNS]) {
    int count = 0;
    char *out = fields[count++] = row;
    for (bool in_quotes = false; *row; row++) {
        if (*row == '"' && in_quotes && row[1] == '"') {
            *out++ = *row++;
        } else if (*row == '"') {
            in_quotes = !in_quotes;
        } else if (*row == ',' && !in_quotes) {
            if (count == COLUMNS)
                return false;
            *out++ = '\0';
            fields[count++] = out;
        } else if (*row != '\r' || in_quotes) {
            *out++ = *row;
        }
    }
    *out = '\0';
    return count == COLUMNS;
}

static bool is_header(char *row) {
    char *fields[COLUMNS];
    if (strncmp(row, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        row += strlen(BYTE_ORDER_MARK);
    if (!split_row(row, fields))
        return false;
    for (int i = 0; i < COLUMNS; i++)
        if (strcmp(fields[i], column_names[i]) != 0)
            return false;
    return true;
}

static bool parse_row(char *row, frl_metric *metric) {
    char *fields[COLUMNS];
    double step = 0;
    if (!split_row(row, fields) || !frl_number_parse(fields[STEP], &step) || step != floor(step) ||
        fabs(step) >= 0x1p63 || !frl_number_parse(fields[SECONDS], &metric->seconds) ||
        !isfinite(metric->seconds) || !frl_number_parse(fields[VALUE], &metric->value))
        return false;
    frl_utf8_repair_in_place(fields[NAME]);
    metric->step = (int64_t)step;
    metric->name = fields[NAME] + (fields[NAME][0] == '\'');
    return true;
}

// Takes rows from the page's text, from `row` on, and moves `next_offset` past each.
static bool parse_rows(const char *path, char *row, int max_rows, frl_metrics_page *page, frl_error *error) {
    const char *end = page->text.data + page->text.size;
    for (char *row_end = NULL; (row_end = find_row_end(row, end)); row = row_end + 1) {
        if (page->count == max_rows) {
            page->more = true;
            break;
        }
        *row_end = '\0';
        bool blank = row + strspn(row, ", \r") == row_end;
        if (page->next_offset == 0 && !is_header(row))
            return frl_fail(error, FRL_BAD_INPUT,
                            "%s is not a fastrl metrics file: its first line must be step,seconds,name,value",
                            path);
        if (page->next_offset > 0 && !blank && !parse_row(row, &page->rows[page->count++]))
            return frl_fail(error, FRL_BAD_INPUT,
                            "%s: the row at byte %" PRIu64
                            " is not step,seconds,name,value; mend or remove it",
                            path, page->next_offset);
        page->next_offset += (uint64_t)(row_end + 1 - row);
    }
    return true;
}

// Reads up to `size` bytes into `text`, which ends up as long as what was there.
static bool read_piece(const char *path, uint64_t offset, size_t size, frl_buffer *text, frl_error *error) {
    frl_buffer_clear(text);
    if (!frl_buffer_extend(text, size))
        return frl_fail(error, FRL_NO_MEMORY, "out of memory while reading %s", path);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t got = descriptor < 0 ? -1 : pread(descriptor, text->data, size, (off_t)offset);
    int cause = errno;
    if (descriptor >= 0)
        close(descriptor);
    if (got < 0)
        return frl_fail(error, cause == ENOENT ? FRL_NOT_FOUND : FRL_BAD_INPUT, "cannot read %s: %s", path,
                        frl_errno_text(cause));
    text->size = (size_t)got;
    text->data[got] = '\0';
    return true;
}

bool frl_metrics_csv_read(const char *path, uint64_t offset, int max_rows, frl_metrics_page *page,
                          frl_error *error) {
    page->count = 0;
    page->next_offset = offset;
    page->more = false;
    if (!page->rows && !(page->rows = malloc(FRL_MAX_METRICS_PAGE_ROWS * sizeof *page->rows)))
        return frl_fail(error, FRL_NO_MEMORY, "out of memory while reading %s", path);

    // The byte before the offset comes too, to show that a row starts there.
    size_t before = offset > 0;
    if (!read_piece(path, offset - before, FRL_MAX_METRICS_PAGE_BYTES, &page->text, error))
        return false;
    if (before && page->text.data[0] != '\n')
        return frl_fail(error, FRL_BAD_INPUT, "no row of %s starts at byte %" PRIu64 "; read again from 0",
                        path, offset);

    if (max_rows <= 0 || max_rows > FRL_MAX_METRICS_PAGE_ROWS)
        max_rows = FRL_MAX_METRICS_PAGE_ROWS;
    if (!parse_rows(path, page->text.data + before, max_rows, page, error))
        return false;
    bool text_is_full = page->text.size == FRL_MAX_METRICS_PAGE_BYTES;
    if (text_is_full && page->next_offset == offset)
        return frl_fail(error, FRL_BAD_INPUT, "%s: the row at byte %" PRIu64 " never ends; mend or remove it",
                        path, offset);
    page->more = page->more || text_is_full;
    return true;
}

void frl_metrics_page_free(frl_metrics_page *page) {
    free(page->rows);
    frl_buffer_free(&page->text);
    *page = (frl_metrics_page){0};
}

static bool is_kept(const char *line, size_t size, bool is_first, int64_t last_step) {
    char *rest = NULL;
    bool is_early = strtoll(line + (line[0] == '"'), &rest, 10) <= last_step;
    if (line[size - 1] == '\n')
        return is_first || (is_early && strspn(line, ", \r\n") < size);
    if (is_first) // no torn header is this long: the lines end in some other way
        return size >= sizeof "step,seconds,name,value";
    return last_step < INT64_MAX && is_early && rest[strspn(rest, "\"")] == ',';
}

int64_t frl_metrics_csv_measure(FILE *file, int64_t last_step) {
    int64_t kept = 0;
    int64_t seen = 0;
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t size = 0; (size = getline(&line, &capacity, file)) > 0; seen += size)
        if (is_kept(line, (size_t)size, seen == 0, last_step))
            kept = seen + size;
    free(line);
    return kept;
}
