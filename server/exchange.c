#include "server/exchange.h"

#include "core/algo/algorithms.h"
#include "server/pacing.h"

#include <inttypes.h>
#include <stdlib.h>

// What the daemon knows of one actor.
typedef struct {
    frl_lease lease;
    bool assigned;
    int64_t revision;                       // of the weights that it holds
    bool held_up;                           // it started or evaluated since its last chunk
    frl_arena chunks[FRL_MAX_PACING_DEPTH]; // the messages that the learner's chunks point into
} seat;

// Why the learner may have had to wait for a round.
typedef struct {
    double collect_seconds; // of the slowest actor
    bool held_up;
} round_delay;

struct frl_exchange {
    const frl_job_plan *plan;
    frl_learner_thread *learner;
    const frl_learner_outline *outline;
    int depth; // of the rings
    frl_pacing pacing;
    int64_t submitted; // rounds
    round_delay delays[FRL_MAX_PACING_DEPTH];
    seat seats[];
};

frl_exchange *frl_exchange_create(const frl_job_plan *plan, frl_learner_thread *learner, frl_error *error) {
    frl_exchange *exchange = calloc(1, sizeof *exchange + plan->actors * sizeof(seat));
    if (!exchange) {
        frl_error_set(error, FRL_NO_MEMORY, "no memory for %d actors", plan->actors);
        return NULL;
    }
    const frl_settings *settings = &plan->settings;
    exchange->plan = plan;
    exchange->learner = learner;
    exchange->outline = frl_learner_thread_outline(learner);
    exchange->depth = settings->policy_lag + 1;
    exchange->pacing.rules = (frl_pacing_rules){
        .rounds = exchange->outline->rounds,
        .policy_lag = settings->policy_lag,
        .priming = exchange->outline->first_order.priming,
        .evaluating = settings->eval_episodes > 0,
        .eval_every = settings->eval_every,
        .offline = frl_algorithm_find(settings->algo)->offline,
    };
    for (int i = 0; i < plan->actors; i++)
        exchange->seats[i].lease = frl_lease_share(settings->n_envs, plan->actors, i);
    return exchange;
}

void frl_exchange_destroy(frl_exchange *exchange) {
    for (int i = 0; exchange && i < exchange->plan->actors; i++)
        for (int place = 0; place < exchange->depth; place++)
            frl_arena_free(&exchange->seats[i].chunks[place]);
    free(exchange);
}

static void account_for_round(frl_time_shares *time, const frl_policy_version *version, round_delay delay) {
    double env_seconds = FRL_MIN(version->idle_seconds, delay.collect_seconds);
    time->learner_seconds += version->learn_seconds;
    time->env_seconds += env_seconds;
    *(delay.held_up ? &time->waiting_seconds : &time->transport_seconds) +=
        version->idle_seconds - env_seconds;
}

void frl_exchange_catch_up(frl_exchange *exchange, int64_t learnt, frl_job_status *status) {
    while (exchange->pacing.learnt < learnt) {
        int64_t round = exchange->pacing.learnt;
        const frl_policy_version *version = frl_learner_thread_version(exchange->learner, round + 1);
        round_delay *delay = &exchange->delays[round % exchange->depth];
        account_for_round(&status->time, version, *delay);
        *delay = (round_delay){0};
        status->progress = version->progress;
        frl_pacing_learnt(&exchange->pacing, version->progress.steps);
    }
}

void frl_exchange_release_rounds(frl_exchange *exchange) {
    while (frl_pacing_releases(&exchange->pacing, exchange->submitted)) {
        exchange->delays[exchange->submitted++ % exchange->depth].held_up = true;
        frl_learner_thread_submit(exchange->learner);
    }
}

static void send_assignment(const frl_exchange *exchange, seat *to, uint32_t incarnation, frl_call *call) {
    const frl_settings *settings = &exchange->plan->settings;
    const frl_buffer *policy = &exchange->outline->first_policy;
    int first_steps = exchange->outline->first_order.steps; // priming has a length of its own

    Fastrl__V1__Assignment assignment = FASTRL__V1__ASSIGNMENT__INIT;
    assignment.env = (char *)settings->env;
    assignment.seed = settings->seed;
    assignment.first_slot = to->lease.first_slot;
    assignment.slots = to->lease.slots;
    assignment.incarnation = incarnation;
    assignment.max_order_steps =
        exchange->pacing.rules.offline ? 1 : FRL_MAX(first_steps, settings->chunk_steps);
    assignment.policy = frl_bytes_field(policy->data, policy->size);
    assignment.device = (char *)settings->device;
    assignment.heartbeat_seconds = settings->actor_timeout_seconds / 4;
    Fastrl__V1__DaemonMessage message = FASTRL__V1__DAEMON_MESSAGE__INIT;
    message.body_case = FASTRL__V1__DAEMON_MESSAGE__BODY_ASSIGNMENT;
    message.assignment = &assignment;
    frl_call_send(call, &message);

    to->assigned = true;
    to->revision = 0;
    to->held_up = true;
}

// Empty if the actor has these weights already, as it does through warm-up and within a rollout.
static ProtobufCBinaryData weights_for(const frl_exchange *exchange, seat *to,
                                       const frl_policy_version *version) {
    bool held = to->revision == version->revision;
    to->revision = version->revision;
    return frl_bytes_field(version->weights, held ? 0 : exchange->outline->weight_count * sizeof(float));
}

static void send_request(const frl_exchange *exchange, seat *to, const frl_request *request, frl_call *call) {
    const frl_policy_version *version = frl_learner_thread_version(exchange->learner, request->version);
    Fastrl__V1__DaemonMessage message = FASTRL__V1__DAEMON_MESSAGE__INIT;
    if (request->evaluation) {
        Fastrl__V1__EvaluationOrder order = FASTRL__V1__EVALUATION_ORDER__INIT;
        order.step = version->progress.steps;
        order.episodes = exchange->plan->settings.eval_episodes;
        order.max_episode_steps = exchange->plan->settings.eval_max_steps;
        order.weights = weights_for(exchange, to, version);
        message.body_case = FASTRL__V1__DAEMON_MESSAGE__BODY_EVALUATE;
        message.evaluate = &order;
        frl_call_send(call, &message);
    } else {
        frl_order round = frl_learner_thread_order(exchange->learner, request->round);
        Fastrl__V1__Order order = frl_order_to_message(&round);
        order.weights = weights_for(exchange, to, version);
        message.body_case = FASTRL__V1__DAEMON_MESSAGE__BODY_ORDER;
        message.order = &order;
        frl_call_send(call, &message);
    }
}

void frl_exchange_send(frl_exchange *exchange, int actor, uint32_t incarnation, frl_call *call) {
    seat *to = &exchange->seats[actor];
    if (!to->assigned)
        send_assignment(exchange, to, incarnation, call);
    frl_request request;
    while (frl_pacing_next(&exchange->pacing, &to->lease, &request))
        send_request(exchange, to, &request, call);
}

static bool next_round_is_complete(const frl_exchange *exchange) {
    for (int i = 0; i < exchange->plan->actors; i++)
        if (exchange->seats[i].lease.delivered == exchange->submitted)
            return false;
    return true;
}

bool frl_exchange_take_chunk(frl_exchange *exchange, int actor, frl_call *call,
                             const Fastrl__V1__Chunk *message, frl_error *error) {
    seat *from = &exchange->seats[actor];
    frl_request request;
    if (!frl_pacing_awaited(&exchange->pacing, &from->lease, false, &request))
        return frl_fail(error, FRL_BAD_INPUT, "a chunk of round %" PRId64 " came out of turn",
                        message->round);
    frl_order order = frl_learner_thread_order(exchange->learner, request.round);
    frl_chunk *chunk = &frl_learner_thread_chunks(exchange->learner, request.round)[actor];
    if (!frl_chunk_from_message(message, &order, from->lease.first_slot, from->lease.slots,
                                &exchange->plan->spaces, chunk, error))
        return false;

    int64_t place = request.round % exchange->depth;
    frl_arena_free(&from->chunks[place]);
    from->chunks[place] = frl_call_keep_message(call);
    round_delay *delay = &exchange->delays[place];
    delay->collect_seconds = FRL_MAX(delay->collect_seconds, message->collect_seconds);
    delay->held_up |= from->held_up;
    from->held_up = false;

    frl_pacing_answered(&exchange->pacing, &from->lease, &request);
    if (next_round_is_complete(exchange)) {
        exchange->submitted++;
        frl_learner_thread_submit(exchange->learner);
    }
    return true;
}

const frl_policy_version *frl_exchange_take_evaluation(frl_exchange *exchange, int actor,
                                                       const Fastrl__V1__Evaluation *message,
                                                       frl_error *error) {
    seat *from = &exchange->seats[actor];
    frl_request request;
    if (!frl_pacing_awaited(&exchange->pacing, &from->lease, true, &request)) {
        frl_error_set(error, FRL_BAD_INPUT, "an evaluation came out of turn");
        return NULL;
    }
    const frl_policy_version *version = frl_learner_thread_version(exchange->learner, request.version);
    if (message->step != version->progress.steps ||
        message->episodes != (uint32_t)exchange->plan->settings.eval_episodes ||
        message->capped_episodes > message->episodes) {
        frl_error_set(error, FRL_BAD_INPUT, "an evaluation is not the one that was asked for");
        return NULL;
    }
    from->held_up = true;
    frl_pacing_answered(&exchange->pacing, &from->lease, &request);
    return version;
}

void frl_exchange_forget_actor(frl_exchange *exchange, int actor) {
    exchange->seats[actor].assigned = false;
    frl_pacing_rewind(&exchange->pacing, &exchange->seats[actor].lease);
}

bool frl_exchange_owes(const frl_exchange *exchange, int actor) {
    return frl_pacing_owes(&exchange->pacing, &exchange->seats[actor].lease);
}

bool frl_exchange_all_learnt(const frl_exchange *exchange) {
    return exchange->pacing.learnt == exchange->pacing.rules.rounds;
}

bool frl_exchange_finished(const frl_exchange *exchange) {
    return frl_pacing_finished(&exchange->pacing);
}
