#include "core/env/mujoco/pairs.h"

#include "core/base/limits.h"

#include <math.h>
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

static bool is_world(const mjsBody *body) {
    return strcmp(mjs_getString(mjs_getName(body->element)), "world") == 0;
}

// A body with no joint is one rigid part with its parent. Gives the top body of the part that holds
// `element`.
static mjsBody *part_of(mjsElement *element) {
    mjsBody *body = mjs_getParent(element);
    while (!is_world(body) && !mjs_firstChild(body, mjOBJ_JOINT, false))
        body = mjs_getParent(body->element);
    return body;
}

// MuJoCo's rule: the masks must meet, and a part touches neither itself nor a moving part that it hangs from.
static bool can_touch(const mjsGeom *a, const mjsGeom *b) {
    mjsBody *first = part_of(a->element);
    mjsBody *second = part_of(b->element);
    if (first == second || !((a->contype & b->conaffinity) || (b->contype & a->conaffinity)))
        return false;
    return is_world(first) || is_world(second) ||
           (part_of(first->element) != second && part_of(second->element) != first);
}

static bool is_plain(const mjsGeom *geom) {
    static const double STILL[6] = {0};
    return geom->gap == 0 && geom->adhesion == 0 && equal(geom->surfacevel, STILL, 6) && name_of(geom)[0];
}

static bool can_pair(mjSpec *spec, const mjsGeom *a, const mjsGeom *b) {
    (void)spec;
    return is_plain(a) && is_plain(b) && a->priority == b->priority && a->solmix == b->solmix &&
           equal(a->solref, b->solref, mjNREF) && equal(a->solimp, b->solimp, mjNIMP);
}

static bool add_pair(mjSpec *spec, const mjsGeom *a, const mjsGeom *b) {
    static const int FRICTION_KINDS[] = {0, 0, 1, 2, 2}; // sliding, spinning, rolling
    mjsPair *pair = mjs_addPair(spec, NULL);
    mjs_setString(pair->geomname1, name_of(a));
    mjs_setString(pair->geomname2, name_of(b));
    pair->condim = a->condim > b->condim ? a->condim : b->condim;
    pair->margin = a->margin + b->margin;
    pair->gap = pair->adhesion = 0;
    memset(pair->solreffriction, 0, sizeof pair->solreffriction);
    memcpy(pair->solref, a->solref, sizeof pair->solref);
    memcpy(pair->solimp, a->solimp, sizeof pair->solimp);
    for (int i = 0; i < 5; i++)
        pair->friction[i] = fmax(a->friction[FRICTION_KINDS[i]], b->friction[FRICTION_KINDS[i]]);
    return true;
}

// Visits the pairs of geoms that can touch, until a visit gives false.
static bool each_pair(mjSpec *spec, bool (*visit)(mjSpec *spec, const mjsGeom *a, const mjsGeom *b)) {
    for (mjsElement *a = mjs_firstElement(spec, mjOBJ_GEOM); a; a = mjs_nextElement(spec, a))
        for (mjsElement *b = mjs_nextElement(spec, a); b; b = mjs_nextElement(spec, b))
            if (can_touch(mjs_asGeom(a), mjs_asGeom(b)) && !visit(spec, mjs_asGeom(a), mjs_asGeom(b)))
                return false;
    return true;
}

static bool has_rules_of_its_own(mjSpec *spec) {
    for (mjsElement *body = mjs_firstElement(spec, mjOBJ_BODY); body; body = mjs_nextElement(spec, body))
        if (mjs_asBody(body)->mocap)
            return true;
    return mjs_firstElement(spec, mjOBJ_PAIR) || mjs_firstElement(spec, mjOBJ_EXCLUDE) ||
           mjs_firstElement(spec, mjOBJ_FLEX) || (spec->option.disableflags & mjDSBL_FILTERPARENT) ||
           spec->compiler.discardvisual; // which would take a geom that touches nothing for a visual one
}

static bool is_small(mjSpec *spec) {
    int geoms = 0;
    for (mjsElement *each = mjs_firstElement(spec, mjOBJ_GEOM); each && geoms <= FRL_MAX_PAIRED_GEOMS;
         each = mjs_nextElement(spec, each))
        geoms++;
    return geoms <= FRL_MAX_PAIRED_GEOMS;
}

bool frl_mujoco_fix_pairs(mjSpec *spec) {
    if (!is_small(spec) || has_rules_of_its_own(spec) || !each_pair(spec, can_pair))
        return false;
    each_pair(spec, add_pair);
    for (mjsElement *each = mjs_firstElement(spec, mjOBJ_GEOM); each; each = mjs_nextElement(spec, each))
        mjs_asGeom(each)->contype = mjs_asGeom(each)->conaffinity = 0;
    if (!mjs_firstElement(spec, mjOBJ_PAIR))
        spec->option.disableflags |= mjDSBL_CONTACT;
    return true;
}
