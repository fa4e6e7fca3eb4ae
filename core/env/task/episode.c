// One slot's reset and step.
#include "core/env/task/simulation.h"
#include "core/env/task/slot_model.h"
#include "core/replay/chunk.h"

#include <math.h>
#include <string.h>

static bool run(frl_robot *r, frl_task_phase phase, frl_error *error) {
    return frl_task_program_run(&r->simulation->task->programs[phase], &r->machine, error);
}

// Short of memory, MuJoCo drops contacts and goes on, which would train on the wrong physics.
static bool check_memory(const mjData *data, frl_error *error) {
    static const mjtWarning SHORTAGES[] = {mjWARN_CONTACTFULL, mjWARN_CNSTRFULL};
    for (size_t i = 0; i < FRL_COUNT(SHORTAGES); i++) {
        mjWarningStat seen = data->warning[SHORTAGES[i]];
        if (seen.number)
            return frl_fail(error, FRL_ENV_FAILED, "MuJoCo: %s",
                            mju_warningText(SHORTAGES[i], seen.lastinfo));
    }
    return true;
}

static bool any_bad(const mjtNum *values, mjtSize count) {
    for (mjtSize i = 0; i < count; i++)
        if (mju_isBad(values[i]))
            return true;
    return false;
}

// MuJoCo resets an unstable simulation and leaves only a counter to show it. It looks at the state before a
// physics step, so the state after the last one is checked here.
static bool is_unstable(const frl_robot *r) {
    const mjData *data = r->data;
    return data->warning[mjWARN_BADQPOS].number || data->warning[mjWARN_BADQVEL].number ||
           data->warning[mjWARN_BADQACC].number || any_bad(data->qpos, r->model->nq) ||
           any_bad(data->qvel, r->model->nv);
}

static void want_sensors(frl_robot *r, bool wanted) {
    if (!r->simulation->spares_sensors)
        return;
    r->model->opt.disableflags &= ~mjDSBL_SENSOR;
    if (!wanted || !(r->simulation->reads & FRL_ONLY(FRL_SOURCE_SENSORS)))
        r->model->opt.disableflags |= mjDSBL_SENSOR;
}

void frl_robot_refresh(frl_task_machine *machine) {
    frl_robot *r = (frl_robot *)machine;
    want_sensors(r, true);
    mj_forward(r->model, r->data);
    frl_probes_measure(r->simulation->task->probes, r->model, r->data, r->memory);
}

static bool refuse_term(const frl_task_term *term, const char *what, double value, frl_error *error) {
    return frl_fail(error, FRL_ENV_FAILED,
                    "%s: the %s is %s; look for a division by 0, or a root or log of a "
                    "negative number, or bound it with clip()",
                    term->origin, what, isnan(value) ? "NaN" : "infinite");
}

static bool observe(frl_robot *r, frl_error *error) {
    if (!run(r, FRL_OBSERVE, error))
        return false;
    float *out = r->observation;
    for (int kind = FRL_OBSERVATIONS; kind <= FRL_CRITIC_OBSERVATIONS; kind++) {
        const frl_task_terms *terms = &r->simulation->task->terms[kind];
        for (const frl_task_term *term = terms->items; term && term < terms->items + terms->count; term++) {
            const double *values = frl_expr_value(term->value, &r->machine);
            for (int i = 0; i < frl_expr_size(term->value); i++, out++) {
                *out = (float)values[i];
                if (!isfinite(*out))
                    return refuse_term(term, "observation", *out, error);
            }
        }
    }
    return true;
}

static void update_model(frl_robot *r) {
    const frl_simulation *sim = r->simulation;
    frl_slot_model_update(r->model, sim->task->model, sim->randomized, sim->scratch_data);
    r->model_is_stale = false;
}

static bool randomize(frl_robot *r, frl_error *error) {
    const frl_simulation *sim = r->simulation;
    if (!sim->randomized)
        return true;
    if (sim->task->programs[FRL_RANDOMIZE].reads & frl_sources_with(FRL_DERIVED))
        update_model(r); // or it would see what followed from the last episode's parameters
    if (!run(r, FRL_RANDOMIZE, error))
        return false;
    update_model(r);
    return true;
}

bool frl_robot_reset(frl_robot *r, frl_rng *rng, frl_error *error) {
    const frl_simulation *sim = r->simulation;
    r->machine.rng = rng;
    memset(r->memory, 0, sim->task->memory_size * sizeof *r->memory);
    for (int source = 0; sim->randomized >> source; source++)
        if (sim->randomized & FRL_ONLY(source))
            mju_copy(r->machine.arrays[source], sim->original[source], frl_source_length(r->model, source));
    mj_resetDataKeyframe(r->model, r->data, sim->task->keyframe);

    if (!run(r, FRL_START_EARLY, error) || !randomize(r, error) || !run(r, FRL_RESET, error))
        return false;
    frl_robot_refresh(&r->machine);
    return check_memory(r->data, error) && run(r, FRL_START_LATE, error) && observe(r, error);
}

// What mj_step leaves out, of the `sources`.
static void complete(frl_robot *r, frl_source_set sources) {
    if (sources & FRL_ONLY(FRL_SOURCE_PROBE))
        frl_probes_measure(r->simulation->task->probes, r->model, r->data, r->memory);
    if (sources & FRL_ONLY(FRL_SOURCE_CFRC_EXT))
        mj_rnePostConstraint(r->model, r->data);
}

// Stops early if feedback would read a state that has blown up.
static bool simulate(frl_robot *r, frl_error *error) {
    const frl_simulation *sim = r->simulation;
    int frames = sim->task->frame_skip;
    for (int frame = 0; frame < frames && !(sim->has_feedback && is_unstable(r)); frame++) {
        if (frame > 0)
            complete(r, sim->task->programs[FRL_CONTROL].reads);
        if ((frame == 0 || sim->has_feedback) && !run(r, FRL_CONTROL, error))
            return false;
        want_sensors(r, frame == frames - 1 && !sim->task->forward_after_step);
        mj_step(r->model, r->data);
    }
    return check_memory(r->data, error);
}

static void measure(frl_robot *r) {
    const frl_simulation *sim = r->simulation;
    if (sim->task->forward_after_step)
        frl_robot_refresh(&r->machine); // with the probes
    complete(r, sim->task->forward_after_step ? sim->reads & ~FRL_ONLY(FRL_SOURCE_PROBE) : sim->reads);
}

// Reports the terms that the last program has evaluated, and adds them up. A termination counts as 0 or 1.
static bool report(const frl_env *env, int slot, frl_task_term_kind kind, double *total, frl_error *error) {
    const frl_simulation *sim = env->data;
    const frl_task_terms *terms = &sim->task->terms[kind];
    *total = 0;
    for (int i = 0; i < terms->count; i++) {
        double value = *frl_expr_value(terms->items[i].value, &sim->robots[slot].machine);
        if (kind == FRL_REWARDS && !isfinite((float)value))
            return refuse_term(&terms->items[i], "reward term", value, error);
        if (kind == FRL_TERMINATIONS && isnan(value))
            return refuse_term(&terms->items[i], "termination", value, error);
        value = kind == FRL_TERMINATIONS ? value != 0 : value;
        frl_env_report(env->metrics, slot, sim->metrics[kind][i], value);
        *total += value;
    }
    return true;
}

static bool score(const frl_env *env, int slot, const frl_env_step *step, frl_error *error) {
    frl_robot *r = &((frl_simulation *)env->data)->robots[slot];
    double causes = 0;
    double reward = 0;
    double unused = 0;
    if (!run(r, FRL_JUDGE, error) || !report(env, slot, FRL_TERMINATIONS, &causes, error))
        return false;
    r->memory[FRL_MEMORY_TERMINATED] = causes > 0;
    if (!run(r, FRL_SCORE, error) || !report(env, slot, FRL_REWARDS, &reward, error))
        return false;
    step->rewards[slot] = (float)reward;
    step->flags[slot] = causes > 0 ? FRL_STEP_TERMINATED : 0;
    return report(env, slot, FRL_INFO, &unused, error) && report(env, slot, FRL_SUCCESS, &unused, error);
}

bool frl_robot_step(const frl_env *env, int slot, const frl_env_step *step, frl_error *error) {
    const frl_simulation *sim = env->data;
    frl_robot *r = &sim->robots[slot];
    r->machine.rng = &step->rngs[slot];
    if (r->model_is_stale)
        update_model(r);
    if (!run(r, FRL_REMEMBER, error))
        return false;
    int size = env->spaces.action.size;
    for (int i = 0; i < size; i++)
        r->memory[sim->task->action_at + i] = step->actions[slot * size + i];

    if (!simulate(r, error))
        return false;
    if (is_unstable(r)) { // the simulator's failure, not the task's end
        step->rewards[slot] = 0;
        step->flags[slot] = FRL_STEP_TRUNCATED | FRL_STEP_UNSTABLE;
        return true;
    }
    r->memory[FRL_MEMORY_STEP]++;
    measure(r);
    return score(env, slot, step, error) && run(r, FRL_ADVANCE, error) && check_memory(r->data, error) &&
           observe(r, error);
}
