#include "core/base/number.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static locale_t c_locale;

static void make_c_locale(void) {
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

// Switches only this thread, and returns the locale to go back to.
static locale_t use_c_locale(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_c_locale);
    return uselocale(c_locale);
}

bool frl_number_parse(const char *text, double *value) {
    locale_t previous = use_c_locale();
    char *end = NULL;
    *value = strtod(text, &end);
    uselocale(previous);
    return end != text && *end == '\0';
}

frl_number_text frl_number_format(double value) {
    frl_number_text number = {"nan"};
    if (isnan(value))
        return number;
    locale_t previous = use_c_locale();
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(number.text, sizeof number.text, "%.*g", digits, value);
        if (strtod(number.text, NULL) == value)
            break;
    }
    uselocale(previous);
    return number;
}

frl_number_text frl_number_format_float(float value) {
    frl_number_text number = {"nan"};
    if (isnan(value))
        return number;
    locale_t previous = use_c_locale();
    for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++) {
        snprintf(number.text, sizeof number.text, "%.*g", digits, value);
        if (strtof(number.text, NULL) == value && (float)strtod(number.text, NULL) == value)
            break;
    }
    uselocale(previous);
    return number;
}
