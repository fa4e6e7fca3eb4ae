// link: frl_server
#include "core/base/rng.h"
#include "server/pacing.h"
#include "tests/unit/harness.h"

enum { STEPS_PER_ROUND = 10, ROUNDS = 40, MAX_ACTORS = 3, MAX_QUEUED = 2 * FRL_MAX_PACING_DEPTH };

START_TEST(leases_cover_every_slot_once_and_evenly) {
    for (int slots = 1; slots <= 40; slots++)
        for (int count = 1; count <= slots; count++) {
            int next = 0;
            for (int index = 0; index < count; index++) {
                frl_lease lease = frl_lease_share(slots, count, index);
                ck_assert(lease.first_slot == next && lease.slots >= slots / count &&
                          lease.slots <= FRL_CEIL_DIV(slots, count));
                next += lease.slots;
            }
            ck_assert_int_eq(next, slots);
        }
}

static void expect_round(const frl_pacing *pacing, frl_lease *lease, int64_t round, int64_t version) {
    frl_request request;
    ck_assert(frl_pacing_next(pacing, lease, &request) && !request.evaluation);
    ck_assert_int_eq(request.round, round);
    ck_assert_int_eq(request.version, version);
}

static void expect_nothing(const frl_pacing *pacing, frl_lease *lease) {
    frl_request request;
    ck_assert(!frl_pacing_next(pacing, lease, &request));
}

static void deliver_and_learn(frl_pacing *pacing, frl_lease *lease) {
    frl_request request;
    ck_assert(frl_pacing_awaited(pacing, lease, false, &request));
    frl_pacing_answered(pacing, lease, &request);
    frl_pacing_learnt(pacing, pacing->steps + STEPS_PER_ROUND);
}

START_TEST(a_lag_of_one_keeps_two_rounds_in_flight) {
    frl_pacing pacing = {.rules = {.rounds = 3, .policy_lag = 1}};
    frl_lease lease = frl_lease_share(1, 1, 0);
    expect_round(&pacing, &lease, 0, 0);
    expect_round(&pacing, &lease, 1, 0);
    expect_nothing(&pacing, &lease);
    deliver_and_learn(&pacing, &lease);
    expect_round(&pacing, &lease, 2, 1);
    deliver_and_learn(&pacing, &lease);
    expect_nothing(&pacing, &lease);
    ck_assert(!frl_pacing_finished(&pacing));
    deliver_and_learn(&pacing, &lease);
    ck_assert(frl_pacing_finished(&pacing));
}

START_TEST(nothing_is_collected_beside_a_priming_round) {
    frl_pacing pacing = {.rules = {.rounds = 9, .policy_lag = 2, .priming = true}};
    frl_lease lease = frl_lease_share(1, 1, 0);
    expect_round(&pacing, &lease, 0, 0);
    expect_nothing(&pacing, &lease);
    deliver_and_learn(&pacing, &lease);
    for (int round = 1; round <= 3; round++)
        expect_round(&pacing, &lease, round, 1);
    expect_nothing(&pacing, &lease);
}

START_TEST(answers_out_of_turn_are_not_awaited) {
    frl_pacing pacing = {.rules = {.rounds = 9, .evaluating = true, .eval_every = STEPS_PER_ROUND}};
    frl_lease first = frl_lease_share(2, 2, 0);
    frl_lease second = frl_lease_share(2, 2, 1);
    frl_request request;
    ck_assert(!frl_pacing_awaited(&pacing, &first, false, &request));
    expect_round(&pacing, &first, 0, 0);
    ck_assert(!frl_pacing_awaited(&pacing, &first, true, &request));
    deliver_and_learn(&pacing, &first);

    ck_assert(frl_pacing_next(&pacing, &first, &request) && request.evaluation);
    expect_round(&pacing, &first, 1, 1);
    ck_assert(!frl_pacing_awaited(&pacing, &first, false, &request)); // it would overtake the evaluation
    ck_assert(!frl_pacing_awaited(&pacing, &second, true, &request));
    ck_assert(frl_pacing_awaited(&pacing, &first, true, &request));
}

// A job in which actors, learner and event loop take turns at random, and actors get lost.
typedef struct {
    frl_pacing pacing;
    int actors;
    frl_lease leases[MAX_ACTORS];
    frl_request queues[MAX_ACTORS][MAX_QUEUED];
    int queued[MAX_ACTORS];
    int64_t released;   // rounds, offline
    int64_t learnt;     // by the learner, which the loop hears of later
    uint64_t evaluated; // a bit per version
} simulation;

static void assert_in_ring(const simulation *s, int64_t version) {
    ck_assert(version <= s->learnt && version >= s->learnt - s->pacing.rules.policy_lag);
}

static void send_requests(simulation *s, int actor) {
    const frl_pacing_rules *rules = &s->pacing.rules;
    for (frl_request request; frl_pacing_next(&s->pacing, &s->leases[actor], &request);) {
        assert_in_ring(s, request.version);
        int64_t oldest = rules->priming && request.round > 0;
        ck_assert(request.evaluation ||
                  request.version == FRL_MAX(oldest, request.round - rules->policy_lag));
        ck_assert(s->queued[actor] < MAX_QUEUED);
        s->queues[actor][s->queued[actor]++] = request;
    }
}

static void answer(simulation *s, int actor) {
    ck_assert(frl_pacing_owes(&s->pacing, &s->leases[actor]) == (s->queued[actor] > 0));
    if (s->queued[actor] == 0)
        return;
    frl_request asked = s->queues[actor][0];
    memmove(s->queues[actor], s->queues[actor] + 1, --s->queued[actor] * sizeof asked);
    frl_request awaited;
    ck_assert(frl_pacing_awaited(&s->pacing, &s->leases[actor], asked.evaluation, &awaited));
    ck_assert(awaited.round == asked.round && awaited.version == asked.version);
    if (asked.evaluation) {
        assert_in_ring(s, asked.version);
        ck_assert(!(s->evaluated >> asked.version & 1));
        s->evaluated |= UINT64_C(1) << asked.version;
    }
    frl_pacing_answered(&s->pacing, &s->leases[actor], &awaited);
}

static void learn(simulation *s) {
    while (frl_pacing_releases(&s->pacing, s->released))
        s->released++;
    for (int actor = 0; actor < s->actors; actor++)
        if (s->leases[actor].delivered + s->released == s->learnt)
            return;
    s->learnt++;
}

static void take_turn(simulation *s, frl_rng *rng) {
    int actor = (int)frl_below(frl_rng_bits(rng), s->actors);
    uint32_t turn = frl_below(frl_rng_bits(rng), 20);
    if (turn < 10) {
        answer(s, actor);
    } else if (turn < 16) {
        learn(s);
    } else if (turn < 19) {
        while (s->pacing.learnt < s->learnt) {
            assert_in_ring(s, s->pacing.learnt + 1);
            frl_pacing_learnt(&s->pacing, s->pacing.steps + STEPS_PER_ROUND);
        }
        send_requests(s, actor);
    } else {
        s->queued[actor] = 0;
        frl_pacing_rewind(&s->pacing, &s->leases[actor]);
    }
}

START_TEST(any_interleaving_uses_the_same_versions_while_they_are_in_the_ring) {
    const int64_t intervals[] = {0, 1, 35};
    for (int seed = 0; seed < 162; seed++) {
        bool offline = seed >= 108;
        frl_pacing_rules rules = {ROUNDS, seed % FRL_MAX_PACING_DEPTH, seed % 2 && !offline,
                                  true,   intervals[seed / 9 % 3],     offline};
        simulation s = {.pacing.rules = rules, .actors = offline ? 1 : 1 + seed / 36};
        for (int actor = 0; actor < s.actors; actor++)
            s.leases[actor] = frl_lease_share(MAX_ACTORS, s.actors, actor);
        frl_rng rng = frl_rng_for(seed, FRL_STREAM_LEARNER, 0);
        for (int turn = 0; turn < 100000 && !frl_pacing_finished(&s.pacing); turn++)
            take_turn(&s, &rng);
        ck_assert(frl_pacing_finished(&s.pacing));

        uint64_t due = UINT64_C(1) << ROUNDS;
        for (int64_t step = rules.eval_every; step && step <= ROUNDS * STEPS_PER_ROUND;
             step += rules.eval_every)
            due |= UINT64_C(1) << FRL_CEIL_DIV(step, STEPS_PER_ROUND);
        ck_assert_uint_eq(s.evaluated, due);
    }
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("pacing", leases_cover_every_slot_once_and_evenly,
                     a_lag_of_one_keeps_two_rounds_in_flight, nothing_is_collected_beside_a_priming_round,
                     answers_out_of_turn_are_not_awaited,
                     any_interleaving_uses_the_same_versions_while_they_are_in_the_ring);
}
