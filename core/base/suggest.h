// Finds the name that the user probably meant, for "did you mean".
//
//     frl_suggestion suggestion = {.typed = word};
//     for (each name) frl_suggest(&suggestion, name);
//     if (suggestion.best) ...
#pragma once

typedef struct {
    const char *typed;
    const char *best; // the nearest candidate so far; NULL while none is near enough
    int distance;
} frl_suggestion;

// Offers a candidate, which must outlive the suggestion. Case, and '-' against '_', make no difference.
// Of equally near candidates the first wins.
void frl_suggest(frl_suggestion *suggestion, const char *candidate);
