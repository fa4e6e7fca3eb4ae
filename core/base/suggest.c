#include "core/base/suggest.h"

#include "core/base/error.h"
#include "core/base/limits.h"

#include <string.h>

enum { SHORTEST_TELLING_PART = 4 };

static char fold(char c) {
    if (c >= 'A' && c <= 'Z')
        return (char)(c - 'A' + 'a');
    return (char)(c == '-' ? '_' : c);
}

// Copies a name without the differences that do not count. False if it is too long to be a name.
static bool fold_name(const char *name, char folded[FRL_MAX_NAME_BYTES]) {
    for (int i = 0; i < FRL_MAX_NAME_BYTES; i++) {
        folded[i] = fold(name[i]);
        if (!name[i])
            return true;
    }
    return false;
}

// The fewest insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    int rows[3][FRL_MAX_NAME_BYTES] = {{0}};
    for (int j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (int i = 1; i <= a_length; i++) {
        int *row = rows[i % 3];
        const int *above = rows[(i + 2) % 3];
        const int *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (int j = 1; j <= b_length; j++) {
            int replaced = above[j - 1] + (a[i - 1] != b[j - 1]);
            row[j] = FRL_MIN(above[j], row[j - 1]) + 1;
            row[j] = FRL_MIN(row[j], replaced);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = FRL_MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void frl_suggest(frl_suggestion *suggestion, const char *candidate) {
    char typed[FRL_MAX_NAME_BYTES] = "";
    char name[FRL_MAX_NAME_BYTES] = "";
    if (!fold_name(suggestion->typed, typed) || !fold_name(candidate, name))
        return;
    int typed_length = (int)strlen(typed);
    int name_length = (int)strlen(name);
    int distance = edit_distance(typed, typed_length, name, name_length);

    // Near enough: a slip in every third letter, or a part of the name, as "cheetah" is.
    bool misspelt = distance <= FRL_MAX(typed_length, name_length) / 3;
    bool shortened = typed_length >= SHORTEST_TELLING_PART && strstr(name, typed);
    if ((misspelt || shortened) && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
