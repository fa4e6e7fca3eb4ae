// An env's own metrics, and evaluations.
#include "proto/messages.h"

static void add_total(frl_env_totals_message *out, const char *name, double sum, int64_t count) {
    Fastrl__V1__EnvTotal *item = out->list[out->count] = &out->items[out->count];
    out->count++;
    fastrl__v1__env_total__init(item);
    item->name = (char *)name;
    item->sum = sum;
    item->count = count;
}

void frl_env_totals_to_message(frl_env_totals totals, frl_env_totals_message *out) {
    out->count = 0;
    for (int i = 0; i < totals.count; i++)
        add_total(out, totals.items[i].name, totals.items[i].sum, totals.items[i].count);
}

static frl_env_total total_of(const Fastrl__V1__EnvTotal *message) {
    return (frl_env_total){message->name, message->sum, message->count};
}

bool frl_check_env_totals(Fastrl__V1__EnvTotal *const *list, size_t count, frl_error *error) {
    if (count > FRL_MAX_ENV_METRICS)
        return frl_fail(error, FRL_BAD_INPUT, "an env has %zu metrics, and may have %d", count,
                        FRL_MAX_ENV_METRICS);
    for (size_t i = 0; i < count; i++)
        if (!frl_env_total_is_sound(total_of(list[i])))
            return frl_fail(error, FRL_BAD_INPUT, "the env's metric %zu has an unfit name, sum or count", i);
    return true;
}

bool frl_env_totals_from_message(Fastrl__V1__EnvTotal *const *list, size_t count, frl_arena *arena,
                                 frl_env_totals *totals, frl_error *error) {
    *totals = (frl_env_totals){0};
    if (count == 0)
        return true;
    if (!frl_check_env_totals(list, count, error))
        return false;
    frl_env_total *items = FRL_NEW(arena, frl_env_total, count);
    if (!items)
        return frl_fail(error, FRL_NO_MEMORY, "no memory for an env's metrics");
    for (size_t i = 0; i < count; i++)
        items[i] = total_of(list[i]);
    *totals = (frl_env_totals){items, (int)count};
    return true;
}

void frl_evaluation_to_message(const frl_evaluation *evaluation, frl_evaluation_message *out) {
    const frl_env_tally *tally = &evaluation->env_metrics;
    out->totals.count = 0;
    for (int64_t i = 0; i < tally->count; i++)
        add_total(&out->totals, tally->rows[i].name, tally->rows[i].sum, tally->rows[i].count);

    Fastrl__V1__Evaluation *message = &out->message;
    fastrl__v1__evaluation__init(message);
    message->episodes = evaluation->episodes;
    message->return_mean = evaluation->return_mean;
    message->return_std = evaluation->return_std;
    message->length_mean = evaluation->length_mean;
    message->capped_episodes = evaluation->capped_episodes;
    message->env_totals = out->totals.list;
    message->n_env_totals = out->totals.count;
}

void frl_evaluation_from_message(const Fastrl__V1__Evaluation *message, frl_evaluation *evaluation) {
    *evaluation = (frl_evaluation){.episodes = (int)message->episodes,
                                   .capped_episodes = (int)message->capped_episodes,
                                   .return_mean = message->return_mean,
                                   .return_std = message->return_std,
                                   .length_mean = message->length_mean};
    for (size_t i = 0; i < message->n_env_totals; i++) {
        frl_env_total total = total_of(message->env_totals[i]);
        if (frl_env_total_is_sound(total))
            frl_env_tally_add(&evaluation->env_metrics, (frl_env_totals){&total, 1});
    }
}
