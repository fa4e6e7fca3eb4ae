#include "core/env/mujoco/floor.h"

#include <stdbool.h>
#include <string.h>

static bool equal(const double *a, const double *b, int count) {
    for (int i = 0; i < count; i++)
        if (a[i] != b[i])
            return false;
    return true;
}

static const char *name_of(const mjsGeom *geom) {
    return mjs_getString(mjs_getName(geom->element));
}

static bool is_plain(const mjsGeom *geom) {
    static const double STILL[6] = {0};
    return geom->margin == 0 && geom->gap == 0 && geom->adhesion == 0 && equal(geom->surfacevel, STILL, 6);
}

static bool can_pair(const mjsGeom *floor, const mjsGeom *geom) {
    bool touches_only_floor = geom->conaffinity == 0 && (geom->contype & floor->conaffinity) &&
                              mjs_getParent(geom->element) != mjs_getParent(floor->element);
    bool alike = geom->condim == floor->condim && equal(geom->friction, floor->friction, 3) &&
                 equal(geom->solref, floor->solref, mjNREF) && equal(geom->solimp, floor->solimp, mjNIMP);
    return touches_only_floor && alike && is_plain(geom) && name_of(geom)[0];
}

static void add_pair(mjSpec *spec, const mjsGeom *floor, const mjsGeom *geom) {
    const double *friction = floor->friction; // sliding, spinning, rolling
    mjsPair *pair = mjs_addPair(spec, NULL);
    mjs_setString(pair->geomname1, name_of(floor));
    mjs_setString(pair->geomname2, name_of(geom));
    pair->condim = floor->condim;
    pair->margin = pair->gap = pair->adhesion = 0;
    memset(pair->solreffriction, 0, sizeof pair->solreffriction);
    memcpy(pair->solref, floor->solref, sizeof pair->solref);
    memcpy(pair->solimp, floor->solimp, sizeof pair->solimp);
    memcpy(pair->friction, (double[]){friction[0], friction[0], friction[1], friction[2], friction[2]},
           sizeof pair->friction);
}

void frl_mujoco_pair_with_floor(mjSpec *spec, const char *floor_name) {
    mjsGeom *floor = mjs_asGeom(mjs_findElement(spec, mjOBJ_GEOM, floor_name));
    if (!floor || !is_plain(floor) || mjs_firstElement(spec, mjOBJ_PAIR) ||
        mjs_firstElement(spec, mjOBJ_EXCLUDE) || mjs_firstElement(spec, mjOBJ_FLEX))
        return;
    mjsElement *first = mjs_firstElement(spec, mjOBJ_GEOM);
    for (mjsElement *each = first; each; each = mjs_nextElement(spec, each))
        if (each != floor->element && !can_pair(floor, mjs_asGeom(each)))
            return;

    for (mjsElement *each = first; each; each = mjs_nextElement(spec, each)) {
        mjsGeom *geom = mjs_asGeom(each);
        if (geom != floor)
            add_pair(spec, floor, geom);
        geom->contype = geom->conaffinity = 0;
    }
}
