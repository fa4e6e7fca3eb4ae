#include "server/results.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool save(frl_results *results, frl_save_kind kind, const void *weights, frl_error *error) {
    frl_policy_set_weights(results->policy, weights);
    return frl_saver_save(&results->saver, kind, results->policy, error);
}

static bool save_best(frl_results *results, const void *weights, frl_error *error) {
    frl_buffer_clear(&results->best_weights);
    frl_buffer_append(&results->best_weights, weights,
                      frl_policy_weight_count(results->policy) * sizeof(float));
    if (results->best_weights.failed)
        return frl_fail(error, FRL_NO_MEMORY, "no memory for the best policy");
    return save(results, FRL_SAVE_BEST, weights, error);
}

bool frl_results_start(frl_results *results, const frl_learner_thread *learner, frl_error *error) {
    const frl_learner_outline *outline = frl_learner_thread_outline(learner);
    const frl_run_state *start = outline->start;
    if (!(results->policy = frl_policy_decode(outline->first_policy.data, outline->first_policy.size, error)))
        return false;

    frl_job_status *status = results->status;
    status->progress = frl_learner_thread_version(learner, start->round)->progress;
    status->time = start->status.time;
    status->evaluation = start->status.evaluation;
    status->best_evaluation = start->status.best_evaluation;
    status->actor_restarts += start->status.actor_restarts;
    if (!status->last_restart_cause[0])
        snprintf(status->last_restart_cause, sizeof status->last_restart_cause, "%s",
                 start->status.last_restart_cause);
    return start->best_weights.size == 0 || save_best(results, start->best_weights.data, error);
}

void frl_results_free(frl_results *results) {
    frl_policy_destroy(results->policy);
    frl_buffer_free(&results->best_weights);
}

bool frl_results_save_last(frl_results *results, const frl_policy_version *version, frl_error *error) {
    return save(results, FRL_SAVE_LAST, version->weights, error);
}

static void write_evaluation(const frl_results *results, const Fastrl__V1__Evaluation *result) {
    frl_run_dir *run_dir = results->saver.run_dir;
    double seconds = frl_train_seconds(&results->status->time);
    const frl_metric metrics[] = {
        {result->step, seconds, "eval/episodic_return", result->return_mean},
        {result->step, seconds, "eval/episodic_return_std", result->return_std},
        {result->step, seconds, "eval/episodic_length", result->length_mean},
        {result->step, seconds, "eval/capped_episodes", result->capped_episodes},
    };
    for (size_t i = 0; i < FRL_COUNT(metrics); i++)
        frl_run_dir_add_metric(run_dir, &metrics[i]);
    for (size_t i = 0; i < result->n_env_totals; i++) {
        const Fastrl__V1__EnvTotal *total = result->env_totals[i];
        char name[FRL_MAX_ENV_METRIC_NAME_BYTES + 8];
        snprintf(name, sizeof name, "eval/%s",
                 strcmp(total->name, FRL_SUCCESS_METRIC) ? total->name : "success_rate");
        frl_run_dir_add_metric(run_dir,
                               &(frl_metric){result->step, seconds, name, total->sum / (double)total->count});
    }

    frl_run_dir_log(run_dir, "evaluation at step %" PRId64 ": return %g +/- %g over %u episodes",
                    result->step, result->return_mean, result->return_std, result->episodes);
    if (result->capped_episodes > 0)
        frl_run_dir_log(run_dir, "%u of them were capped at %d steps (eval_max_steps)",
                        result->capped_episodes, results->settings->eval_max_steps);
}

bool frl_results_add_evaluation(frl_results *results, const Fastrl__V1__Evaluation *evaluation,
                                const frl_policy_version *version, frl_error *error) {
    write_evaluation(results, evaluation);
    frl_job_status *status = results->status;
    status->evaluation = *evaluation;
    status->evaluation.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&fastrl__v1__evaluation__descriptor);
    status->evaluation.env_totals = NULL; // they are the message's, and live on as metrics
    status->evaluation.n_env_totals = 0;
    if (status->best_evaluation.episodes > 0 &&
        evaluation->return_mean <= status->best_evaluation.return_mean)
        return true;
    status->best_evaluation = status->evaluation;
    return save_best(results, version->weights, error);
}
