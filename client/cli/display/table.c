#include "client/cli/display/table.h"

#include "client/cli/display/terminal.h"

#include <assert.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_COLUMNS = 16 };

void frl_table_add_row(frl_table *table, const char *const *cells, size_t count) {
    assert(count == strlen(table->alignments));
    for (size_t column = 0; column < count; column++) {
        size_t start = table->cells.size;
        frl_terminal_clean(cells[column], strlen(cells[column]), &table->cells);
        for (size_t i = start; i < table->cells.size; i++)
            if (table->cells.data[i] == '\n' || table->cells.data[i] == '\t')
                table->cells.data[i] = ' ';
        frl_buffer_append(&table->cells, "", 1);
    }
}

void frl_table_add_fact(frl_table *table, const char *label, const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    bool made = vasprintf(&text, format, arguments) >= 0;
    va_end(arguments);
    table->cells.failed |= !made;
    if (!made)
        return;
    FRL_TABLE_ROW(table, label, text);
    free(text);
}

static int characters(const char *text) {
    int count = 0;
    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

void frl_table_finish(frl_table *table, frl_buffer *out) {
    size_t columns = strlen(table->alignments);
    assert(columns > 0 && columns <= MAX_COLUMNS);
    const frl_buffer *cells = &table->cells;
    int widths[MAX_COLUMNS] = {0};
    for (size_t at = 0, i = 0; at < cells->size; at += strlen(cells->data + at) + 1, i++)
        widths[i % columns] = FRL_MAX(widths[i % columns], characters(cells->data + at));

    for (size_t at = 0, i = 0; at < cells->size; at += strlen(cells->data + at) + 1, i++) {
        size_t column = i % columns;
        bool last = column + 1 == columns;
        int padding = widths[column] - characters(cells->data + at);
        int before = table->alignments[column] == 'r' ? padding : 0;
        frl_buffer_printf(out, "%*s%s%*s%s", before, "", cells->data + at, last ? 0 : padding - before, "",
                          last ? "\n" : "  ");
    }
    out->failed |= cells->failed;
    frl_buffer_free(&table->cells);
}
