#include "server/run_state.h"

#include "core/base/utf8.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

void frl_slot_states_free(frl_slot_states *states) {
    frl_buffer_free(&states->records);
    frl_buffer_free(&states->present);
    *states = (frl_slot_states){0};
}

static bool append_zeros(frl_buffer *buffer, size_t size) {
    void *added = frl_buffer_extend(buffer, size);
    if (added)
        memset(added, 0, size);
    return added != NULL;
}

bool frl_slot_states_put(frl_slot_states *states, int all_slots, const frl_lease *lease,
                         const frl_buffer *records) {
    size_t record_bytes = records->size / lease->slots;
    if (record_bytes == 0)
        return true;
    if (states->present.size == 0 && !(append_zeros(&states->records, all_slots * record_bytes) &&
                                       append_zeros(&states->present, all_slots)))
        return false;
    if (states->records.size == all_slots * record_bytes) {
        memcpy(states->records.data + lease->first_slot * record_bytes, records->data, records->size);
        memset(states->present.data + lease->first_slot, 1, lease->slots);
    }
    return true;
}

bool frl_slot_states_get(const frl_slot_states *states, const frl_lease *lease, frl_buffer *records) {
    if (states->present.size == 0 || memchr(states->present.data + lease->first_slot, 0, lease->slots))
        return false;
    size_t record_bytes = states->records.size / states->present.size;
    frl_buffer_append(records, states->records.data + lease->first_slot * record_bytes,
                      lease->slots * record_bytes);
    return true;
}

void frl_run_state_free(frl_run_state *state) {
    frl_slot_states_free(&state->slots);
    frl_buffer_free(&state->best_weights);
    *state = (frl_run_state){0};
}

static json_t *evaluation_to_json(const Fastrl__V1__Evaluation *e) {
    return json_pack("{s:I, s:i, s:f, s:f, s:f, s:i}", "step", (json_int_t)e->step, "episodes",
                     (int)e->episodes, "return_mean", e->return_mean, "return_std", e->return_std,
                     "length_mean", e->length_mean, "capped_episodes", (int)e->capped_episodes);
}

static bool evaluation_from_json(json_t *json, Fastrl__V1__Evaluation *e) {
    json_int_t step = 0;
    int episodes = 0;
    int capped = 0;
    fastrl__v1__evaluation__init(e);
    bool read = json_unpack(json, "{s:I, s:i, s:F, s:F, s:F, s:i}", "step", &step, "episodes", &episodes,
                            "return_mean", &e->return_mean, "return_std", &e->return_std, "length_mean",
                            &e->length_mean, "capped_episodes", &capped) == 0;
    e->step = step;
    e->episodes = episodes;
    e->capped_episodes = capped;
    return read;
}

static json_t *status_to_json(const frl_job_status *status) {
    char cause[sizeof status->last_restart_cause];
    memcpy(cause, status->last_restart_cause, sizeof cause);
    frl_utf8_repair_in_place(cause);
    const frl_time_shares *time = &status->time;
    return json_pack("{s:f, s:f, s:f, s:f, s:o, s:o, s:i, s:s}", "learner_seconds", time->learner_seconds,
                     "env_seconds", time->env_seconds, "transport_seconds", time->transport_seconds,
                     "waiting_seconds", time->waiting_seconds, "evaluation",
                     evaluation_to_json(&status->evaluation), "best_evaluation",
                     evaluation_to_json(&status->best_evaluation), "actor_restarts", status->actor_restarts,
                     "last_restart_cause", cause);
}

static bool status_from_json(json_t *json, frl_job_status *status) {
    frl_time_shares *time = &status->time;
    json_t *latest = NULL;
    json_t *best = NULL;
    const char *cause = NULL;
    if (json_unpack(json, "{s:F, s:F, s:F, s:F, s:o, s:o, s:i, s:s}", "learner_seconds",
                    &time->learner_seconds, "env_seconds", &time->env_seconds, "transport_seconds",
                    &time->transport_seconds, "waiting_seconds", &time->waiting_seconds, "evaluation",
                    &latest, "best_evaluation", &best, "actor_restarts", &status->actor_restarts,
                    "last_restart_cause", &cause) != 0)
        return false;
    snprintf(status->last_restart_cause, sizeof status->last_restart_cause, "%s", cause);
    return status->actor_restarts >= 0 && status->actor_restarts < INT32_MAX / 2 &&
           evaluation_from_json(latest, &status->evaluation) &&
           evaluation_from_json(best, &status->best_evaluation);
}

static json_t *marks_to_json(const frl_run_marks *marks) {
    return json_pack("{s:I, s:I, s:I, s:I, s:I}", "metrics_bytes", (json_int_t)marks->metrics_bytes,
                     "events_bytes", (json_int_t)marks->events_bytes, "metrics_tail",
                     (json_int_t)marks->metrics_tail, "events_tail", (json_int_t)marks->events_tail,
                     "last_step", (json_int_t)marks->last_step);
}

static bool marks_from_json(json_t *json, frl_run_marks *marks) {
    json_int_t read[5] = {0};
    if (json_unpack(json, "{s:I, s:I, s:I, s:I, s:I}", "metrics_bytes", &read[0], "events_bytes", &read[1],
                    "metrics_tail", &read[2], "events_tail", &read[3], "last_step", &read[4]) != 0)
        return false;
    *marks = (frl_run_marks){read[0], read[1], read[2], read[3], read[4]};
    return marks->metrics_bytes >= 0 && marks->events_bytes >= 0;
}

bool frl_run_state_save(const frl_run_state *state, frl_checkpoint_writer *writer, frl_error *error) {
    json_t *owed = json_array();
    for (int i = 0; i < state->owed_evaluations; i++)
        json_array_append_new(owed, json_integer(state->evaluated_versions[i]));
    json_t *json = json_pack("{s:I, s:I, s:o, s:o, s:o}", "round", (json_int_t)state->round, "incarnation",
                             (json_int_t)state->incarnation, "owed_evaluations", owed, "marks",
                             marks_to_json(&state->marks), "status", status_to_json(&state->status));
    char *text = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    if (!text || state->best_weights.failed) {
        free(text);
        return frl_fail(error, FRL_NO_MEMORY, "no memory for a checkpoint");
    }
    frl_checkpoint_add(writer, "run", text, strlen(text));
    free(text);
    frl_checkpoint_add(writer, "run.slots", state->slots.records.data, state->slots.records.size);
    frl_checkpoint_add(writer, "run.slots_present", state->slots.present.data, state->slots.present.size);
    frl_checkpoint_add(writer, "run.best", state->best_weights.data, state->best_weights.size);
    return true;
}

// Each is of a version that the checkpoint holds, and later than the one before.
static bool read_owed_evaluations(json_t *owed, int policy_lag, frl_run_state *state) {
    int64_t oldest = FRL_MAX(1, state->round - policy_lag);
    for (size_t i = 0; i < json_array_size(owed); i++) {
        int64_t version = json_integer_value(json_array_get(owed, i));
        if (version < oldest || version > state->round)
            return false;
        state->evaluated_versions[state->owed_evaluations++] = version;
        oldest = version + 1;
    }
    return true;
}

static bool read_fields(json_t *json, int policy_lag, frl_run_state *state) {
    json_int_t round = 0;
    json_int_t incarnation = 0;
    json_t *owed = NULL;
    json_t *marks = NULL;
    json_t *status = NULL;
    if (json_unpack(json, "{s:I, s:I, s:o, s:o, s:o}", "round", &round, "incarnation", &incarnation,
                    "owed_evaluations", &owed, "marks", &marks, "status", &status) != 0 ||
        round < 0 || round > INT64_MAX / 2)
        return false;
    state->round = round;
    state->incarnation = (uint32_t)incarnation;
    return read_owed_evaluations(owed, policy_lag, state) && marks_from_json(marks, &state->marks) &&
           status_from_json(status, &state->status);
}

static bool copy_section(const frl_checkpoint *checkpoint, const char *name, frl_buffer *out) {
    size_t size = 0;
    const void *data = frl_checkpoint_find(checkpoint, name, &size);
    if (data && size > 0)
        frl_buffer_append(out, data, size);
    return !out->failed;
}

bool frl_run_state_restore(frl_run_state *state, const frl_checkpoint *checkpoint,
                           const frl_settings *settings, size_t weight_count, frl_error *error) {
    size_t size = 0;
    const char *text = frl_checkpoint_find(checkpoint, "run", &size);
    json_t *json = text ? json_loadb(text, size, 0, NULL) : NULL;
    bool read = json && read_fields(json, settings->policy_lag, state);
    json_decref(json);

    frl_slot_states *slots = &state->slots;
    if (!copy_section(checkpoint, "run.slots", &slots->records) ||
        !copy_section(checkpoint, "run.slots_present", &slots->present) ||
        !copy_section(checkpoint, "run.best", &state->best_weights))
        return frl_fail(error, FRL_NO_MEMORY, "no memory to read it");
    bool slots_fit = slots->present.size == 0 || (slots->present.size == (size_t)settings->n_envs &&
                                                  slots->records.size % slots->present.size == 0);
    size_t best_bytes = state->status.best_evaluation.episodes > 0 ? weight_count * sizeof(float) : 0;
    return (read && slots_fit && state->best_weights.size == best_bytes) ||
           frl_fail(error, FRL_IO_FAILED, "its account of the run does not fit the job");
}
