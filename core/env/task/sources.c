#include "core/env/task/sources.h"

_Static_assert(FRL_SOURCE_COUNT <= 64, "a set of sources is one word");
_Static_assert(sizeof(mjtNum) == sizeof(double), "expressions read MuJoCo's arrays as doubles");

#define TRAITS(name, array, length, traits) (traits),
#define LENGTH(name, array, length, traits) (length),
#define LOCATE(name, array, length, traits) arrays[FRL_SOURCE_##name] = (array);

frl_source_set frl_sources_with(int traits) {
    static const int all[] = {FRL_SOURCES(TRAITS)};
    frl_source_set set = 0;
    for (int source = 0; source < FRL_SOURCE_COUNT; source++)
        if (all[source] & traits)
            set |= FRL_ONLY(source);
    return set;
}

int frl_source_length(const mjModel *m, frl_source source) {
    const mjtSize all[] = {FRL_SOURCES(LENGTH)};
    return (int)all[source];
}

void frl_sources_locate(mjModel *m, const mjData *d, double *memory, double *arrays[FRL_SOURCE_COUNT]) {
    FRL_SOURCES(LOCATE)
}
