#include "server/pacing.h"

#include <assert.h>

frl_lease frl_lease_share(int slots, int count, int index) {
    int first = slots * index / count;
    return (frl_lease){.first_slot = first, .slots = slots * (index + 1) / count - first};
}

static frl_request round_request(const frl_pacing *pacing, int64_t round) {
    int64_t oldest = pacing->rules.priming && round > 0 ? 1 : 0;
    return (frl_request){.round = round, .version = FRL_MAX(oldest, round - pacing->rules.policy_lag)};
}

static frl_request evaluation_request(const frl_pacing *pacing, int64_t index) {
    return (frl_request){.evaluation = true,
                         .version = pacing->evaluated_versions[index % FRL_MAX_PACING_DEPTH]};
}

static bool evaluates(const frl_lease *lease) {
    return lease->first_slot == 0;
}

static bool owes_evaluation(const frl_pacing *pacing, const frl_lease *lease) {
    return evaluates(lease) && lease->evaluations_ordered > pacing->evaluations_done;
}

void frl_pacing_learnt(frl_pacing *pacing, int64_t steps) {
    const frl_pacing_rules *rules = &pacing->rules;
    bool interval_ended = rules->eval_every && steps / rules->eval_every > pacing->steps / rules->eval_every;
    pacing->steps = steps;
    pacing->learnt++;
    if (rules->evaluating && (interval_ended || pacing->learnt == rules->rounds)) {
        assert(pacing->evaluations_due - pacing->evaluations_done < FRL_MAX_PACING_DEPTH);
        pacing->evaluated_versions[pacing->evaluations_due++ % FRL_MAX_PACING_DEPTH] = pacing->learnt;
    }
}

bool frl_pacing_releases(const frl_pacing *pacing, int64_t round) {
    int64_t overwritten = round - pacing->rules.policy_lag;
    bool awaits_evaluation = pacing->evaluations_done < pacing->evaluations_due &&
                             evaluation_request(pacing, pacing->evaluations_done).version <= overwritten;
    return pacing->rules.offline && round < pacing->rules.rounds && overwritten <= pacing->learnt &&
           !awaits_evaluation;
}

bool frl_pacing_next(const frl_pacing *pacing, frl_lease *lease, frl_request *request) {
    if (evaluates(lease) && lease->evaluations_ordered < pacing->evaluations_due) {
        *request = evaluation_request(pacing, lease->evaluations_ordered++);
        return true;
    }
    *request = round_request(pacing, lease->ordered);
    if (pacing->rules.offline || lease->held || request->round == pacing->rules.rounds ||
        request->version > pacing->learnt)
        return false;
    lease->ordered++;
    return true;
}

bool frl_pacing_owes(const frl_pacing *pacing, const frl_lease *lease) {
    return lease->ordered > lease->delivered || owes_evaluation(pacing, lease);
}

bool frl_pacing_awaited(const frl_pacing *pacing, const frl_lease *lease, bool evaluation,
                        frl_request *request) {
    frl_request oldest_evaluation = evaluation_request(pacing, pacing->evaluations_done);
    *request = evaluation ? oldest_evaluation : round_request(pacing, lease->delivered);
    if (evaluation)
        return owes_evaluation(pacing, lease);
    bool overtakes = owes_evaluation(pacing, lease) && request->version >= oldest_evaluation.version;
    return lease->ordered > lease->delivered && !overtakes;
}

void frl_pacing_answered(frl_pacing *pacing, frl_lease *lease, const frl_request *request) {
    if (request->evaluation)
        pacing->evaluations_done++;
    else
        lease->delivered++;
}

void frl_pacing_rewind(const frl_pacing *pacing, frl_lease *lease) {
    lease->ordered = lease->delivered;
    lease->evaluations_ordered = pacing->evaluations_done;
}

bool frl_pacing_finished(const frl_pacing *pacing) {
    return pacing->learnt == pacing->rules.rounds && pacing->evaluations_done == pacing->evaluations_due;
}
