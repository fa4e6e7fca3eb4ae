#include "server/exchange_pacing.h"

#include <stdlib.h>

// Each lease gets its own weights, so one holder of many could otherwise be sent more than a call may queue.
enum { AMPLE_QUEUED_BYTES = 32 << 20 };

frl_exchange *frl_exchange_create(const frl_exchange_config *config, frl_error *error) {
    const frl_job_plan *plan = config->plan;
    const frl_exchange_pacing *pacing =
        plan->settings.pacing == FRL_FREE ? &frl_free_pacing : &frl_lockstep_pacing;
    frl_exchange *exchange = calloc(1, pacing->exchange_bytes);
    frl_seat *seats = calloc(FRL_MAX(1, plan->actors), sizeof *seats);
    if (!exchange || !seats) {
        free(exchange);
        free(seats);
        frl_error_set(error, FRL_NO_MEMORY, "no memory for %d actors", plan->actors);
        return NULL;
    }
    const frl_learner_outline *outline = frl_learner_thread_outline(config->learner);
    *exchange = (frl_exchange){
        .pacing = pacing,
        .config = *config,
        .outline = outline,
        .depth = frl_learning_depth(&plan->settings),
        .seats = seats,
        .submitted = outline->start->round,
        .learnt = outline->start->round,
        .boundary = FRL_NO_ROUND,
        .last = FRL_NO_ROUND,
    };
    bool allocated = true;
    for (int i = 0; i < plan->actors; i++) {
        seats[i] = frl_seat_create(plan, outline, i);
        exchange->incarnation = seats[i].incarnation;
        allocated &= !seats[i].state.failed;
    }
    if (allocated ? pacing->start(exchange, error)
                  : frl_fail(error, FRL_NO_MEMORY, "no memory for the slots' state"))
        return exchange;
    frl_exchange_destroy(exchange);
    return NULL;
}

void frl_exchange_destroy(frl_exchange *exchange) {
    if (!exchange)
        return;
    exchange->pacing->release(exchange);
    for (int i = 0; i < exchange->config.plan->actors; i++)
        frl_seat_free(&exchange->seats[i]);
    free(exchange->seats);
    free(exchange);
}

static void account_for_round(frl_time_shares *time, const frl_policy_version *version,
                              frl_round_delay delay) {
    double env_seconds = FRL_MIN(version->idle_seconds, delay.collect_seconds);
    time->learner_seconds += version->learn_seconds;
    time->env_seconds += env_seconds;
    *(delay.held_up ? &time->waiting_seconds : &time->transport_seconds) +=
        version->idle_seconds - env_seconds;
}

void frl_exchange_catch_up(frl_exchange *exchange, int64_t learnt, frl_job_status *status) {
    while (exchange->learnt < learnt) {
        frl_round_delay *delay = &exchange->delays[exchange->learnt++ % exchange->depth];
        const frl_policy_version *version =
            frl_learner_thread_version(exchange->config.learner, exchange->learnt);
        account_for_round(&status->time, version, *delay);
        *delay = (frl_round_delay){0};
        status->progress = version->progress;
        exchange->pacing->learnt(exchange, version);
    }
}

static void serve_deferred(frl_exchange *exchange) {
    if (!exchange->any_deferred)
        return;
    exchange->any_deferred = false;
    for (int i = 0; i < exchange->config.plan->actors; i++)
        if (exchange->seats[i].deferred)
            frl_exchange_serve(exchange, i);
}

void frl_exchange_proceed(frl_exchange *exchange) {
    serve_deferred(exchange);
    exchange->pacing->proceed(exchange);
}

bool frl_exchange_all_learnt(const frl_exchange *exchange) {
    return exchange->pacing->all_learnt(exchange);
}

bool frl_exchange_finished(const frl_exchange *exchange) {
    return frl_exchange_all_learnt(exchange) && exchange->pacing->all_evaluated(exchange);
}

bool frl_exchange_take_chunk(frl_exchange *exchange, int lease, frl_call *call,
                             const Fastrl__V1__Chunk *message, frl_error *error) {
    if (!exchange->pacing->take_chunk(exchange, &exchange->seats[lease], call, message, error))
        return false;
    serve_deferred(exchange);
    return true;
}

bool frl_exchange_take_state(frl_exchange *exchange, int lease, const Fastrl__V1__SlotState *message,
                             frl_error *error) {
    if (!frl_seat_take_state(&exchange->seats[lease], message, error))
        return false;
    frl_exchange_serve(exchange, lease);
    return true;
}

const frl_policy_version *frl_exchange_take_evaluation(frl_exchange *exchange, int lease,
                                                       const Fastrl__V1__Evaluation *message,
                                                       frl_error *error) {
    return exchange->pacing->take_evaluation(exchange, &exchange->seats[lease], message, error);
}

// True if no other lease is changing hands.
static bool end_change(frl_exchange *exchange, frl_seat *seat) {
    bool was_changing = seat->changing;
    seat->changing = false;
    return was_changing && --exchange->changing == 0;
}

void frl_exchange_serve(frl_exchange *exchange, int lease) {
    frl_seat *seat = &exchange->seats[lease];
    frl_call *call = frl_exchange_stream(exchange, seat);
    seat->deferred = call && frl_call_queued_bytes(call) > AMPLE_QUEUED_BYTES;
    exchange->any_deferred |= seat->deferred;
    if (!call || seat->deferred || (seat->recalled && !seat->assigned))
        return;
    if (!seat->assigned) {
        frl_seat_assign(seat, call);
        if (end_change(exchange, seat))
            exchange->pacing->proceed(exchange); // the others have been waiting
    }
    exchange->pacing->serve(exchange, seat, call);
    if (seat->recalled)
        frl_seat_fetch_state(seat, call);
}

bool frl_exchange_owes(const frl_exchange *exchange, int lease) {
    const frl_seat *seat = &exchange->seats[lease];
    return seat->asked_round != FRL_NO_ROUND || exchange->pacing->owes(exchange, seat);
}

void frl_exchange_lose_holder(frl_exchange *exchange, int lease) {
    frl_seat *seat = &exchange->seats[lease];
    if (seat->assigned) {
        // Its state may be what made the env crash, so the next holder takes streams that none has had.
        seat->state_round = FRL_NO_ROUND;
        seat->incarnation = ++exchange->incarnation;
        end_change(exchange, seat);
    }
    frl_seat_forget_holder(seat);
    exchange->pacing->rewind(exchange, seat);
}

void frl_exchange_recall(frl_exchange *exchange, int lease) {
    frl_seat *seat = &exchange->seats[lease];
    if (!seat->changing && exchange->changing++ == 0)
        exchange->meeting_round = exchange->pacing->next_boundary(exchange);
    seat->changing = seat->recalled = true;
    frl_exchange_serve(exchange, lease);
}

bool frl_exchange_vacate(frl_exchange *exchange, int lease) {
    frl_seat *seat = &exchange->seats[lease];
    if (seat->assigned && (frl_exchange_owes(exchange, lease) || seat->state_round != seat->lease.delivered))
        return false;
    if (seat->assigned && seat->state.size == 0) // there was none to give, so new episodes begin
        seat->incarnation = ++exchange->incarnation;
    frl_seat_forget_holder(seat);
    return true;
}

static void move_boundary(frl_exchange *exchange, int64_t boundary) {
    if (exchange->boundary == boundary)
        return;
    exchange->boundary = boundary;
    exchange->pacing->boundary_moved(exchange);
}

bool frl_exchange_seek_boundary(frl_exchange *exchange) {
    int64_t boundary =
        frl_exchange_halted(exchange) ? exchange->last : exchange->pacing->next_boundary(exchange);
    if (!frl_exchange_halted(exchange) && exchange->pacing->is_end(exchange, boundary))
        return false;
    move_boundary(exchange, boundary);
    return true;
}

int64_t frl_exchange_halt(frl_exchange *exchange) {
    if (!frl_exchange_halted(exchange))
        exchange->last = exchange->pacing->next_boundary(exchange);
    for (int i = 0; i < exchange->config.plan->actors && exchange->last > exchange->submitted; i++)
        if (!frl_exchange_stream(exchange, &exchange->seats[i]))
            exchange->last = FRL_MIN(exchange->last, exchange->seats[i].lease.delivered);
    if (exchange->boundary != FRL_NO_ROUND)
        move_boundary(exchange, exchange->last);
    return exchange->last;
}

bool frl_exchange_at_boundary(const frl_exchange *exchange) {
    return exchange->learnt == exchange->boundary && exchange->pacing->at_boundary(exchange);
}

bool frl_exchange_pass_boundary(frl_exchange *exchange, frl_run_state *state, frl_error *error) {
    state->round = exchange->boundary;
    state->incarnation = exchange->incarnation;
    bool described = exchange->pacing->describe_boundary(exchange, state, error);
    exchange->delays[exchange->boundary % exchange->depth].held_up = true;
    move_boundary(exchange, FRL_NO_ROUND);
    return described;
}
