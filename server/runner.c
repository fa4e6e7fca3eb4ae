#include "server/runner.h"

#include "server/exchange.h"
#include "server/saver.h"

#include <inttypes.h>
#include <stdlib.h>

enum { TICK_MS = 100 };

struct frl_runner {
    frl_runner_config config;
    uv_async_t learner_news;
    uv_timer_t tick;
    int open_handles;

    frl_supervisor *supervisor;
    frl_learner_thread *learner;
    frl_saver saver;
    frl_exchange *exchange; // these two once the learner is ready
    frl_policy *policy;     // takes the weights that are to be saved

    uint32_t incarnations[FRL_MAX_ACTORS];
    bool ending;
    bool learner_ended;
    bool last_policy_saved;
};

// The first reason decides the outcome, except that a later failure overrules a success or a cancellation.
static void end_run(frl_runner *run, const frl_error *reason) {
    frl_error *outcome = &run->config.status->outcome;
    if (reason && (!run->ending || (frl_is_failure(reason) && !frl_is_failure(outcome))))
        *outcome = *reason;
    if (run->ending)
        return;
    run->ending = true;
    frl_learner_thread_stop(run->learner);
    frl_supervisor_dismiss(run->supervisor);
}

static void on_handle_closed(uv_handle_t *handle) {
    frl_runner *run = handle->data;
    if (--run->open_handles > 0)
        return;
    if (run->policy)
        frl_policy_destroy(run->policy);
    frl_exchange_destroy(run->exchange);
    frl_supervisor_destroy(run->supervisor);
    frl_runner_config config = run->config;
    free(run);
    config.ended(config.context);
}

static void close_if_quiet(frl_runner *run) {
    if (!run->learner || !run->learner_ended || run->saver.busy ||
        frl_supervisor_has_processes(run->supervisor))
        return;
    frl_learner_thread_destroy(run->learner); // first, because its thread may still be signalling the loop
    run->learner = NULL;
    uv_close((uv_handle_t *)&run->learner_news, on_handle_closed);
    uv_close((uv_handle_t *)&run->tick, on_handle_closed);
}

static void save_policy(frl_runner *run, frl_save_kind kind, const frl_policy_version *version) {
    frl_error error;
    frl_policy_set_weights(run->policy, version->weights);
    if (!frl_saver_save(&run->saver, kind, run->policy, &error))
        end_run(run, &error);
}

// A full disk fails the metrics first, and the user must also hear that there is no policy.
static void on_saved(void *context, const frl_error *error) {
    frl_runner *run = context;
    frl_error *outcome = &run->config.status->outcome;
    if (error && frl_is_failure(outcome))
        frl_error_set(outcome, outcome->code, "%s; a policy was lost too: %s", outcome->message,
                      error->message);
    else if (error)
        end_run(run, error);
    close_if_quiet(run);
}

static void send_requests(frl_runner *run, int actor) {
    frl_call *call = frl_supervisor_stream(run->supervisor, actor);
    if (call && run->exchange)
        frl_exchange_send(run->exchange, actor, run->incarnations[actor], call);
}

static bool meet_learner(frl_runner *run, frl_error *error) {
    const frl_buffer *file = &frl_learner_thread_outline(run->learner)->first_policy;
    return (run->policy = frl_policy_decode(file->data, file->size, error)) &&
           (run->exchange = frl_exchange_create(run->config.plan, run->learner, error));
}

static void go_on_or_end(frl_runner *run) {
    if (frl_exchange_finished(run->exchange))
        end_run(run, NULL);
    else if (!run->ending)
        frl_exchange_release_rounds(run->exchange);
}

static void follow_learner(frl_runner *run, const frl_learner_state *state) {
    frl_exchange_catch_up(run->exchange, state->learnt, run->config.status);
    for (int actor = 0; actor < run->config.plan->actors; actor++)
        send_requests(run, actor);
    if (!run->last_policy_saved && (state->stopped || frl_exchange_all_learnt(run->exchange))) {
        run->last_policy_saved = true;
        save_policy(run, FRL_SAVE_LAST, frl_learner_thread_version(run->learner, state->learnt));
    }
    go_on_or_end(run);
}

static void on_learner_news(uv_async_t *handle) {
    frl_runner *run = handle->data;
    frl_learner_state state = frl_learner_thread_poll(run->learner);
    frl_error error;
    if (state.ready && !run->policy && !meet_learner(run, &error))
        end_run(run, &error);
    if (run->exchange)
        follow_learner(run, &state);
    if (state.error)
        end_run(run, state.error);
    run->learner_ended = state.ended;
    close_if_quiet(run);
}

static void wake_loop(void *context) {
    uv_async_send(&((frl_runner *)context)->learner_news);
}

static void write_evaluation(const frl_runner *run, const Fastrl__V1__Evaluation *result) {
    double seconds = frl_train_seconds(&run->config.status->time);
    const frl_metric metrics[] = {
        {result->step, seconds, "eval/episodic_return", result->return_mean},
        {result->step, seconds, "eval/episodic_return_std", result->return_std},
        {result->step, seconds, "eval/episodic_length", result->length_mean},
        {result->step, seconds, "eval/capped_episodes", result->capped_episodes},
    };
    for (size_t i = 0; i < FRL_COUNT(metrics); i++)
        frl_run_dir_add_metric(run->config.run_dir, &metrics[i]);

    frl_run_dir_log(run->config.run_dir, "evaluation at step %" PRId64 ": return %g +/- %g over %u episodes",
                    result->step, result->return_mean, result->return_std, result->episodes);
    if (result->capped_episodes > 0)
        frl_run_dir_log(run->config.run_dir, "%u of them were capped at %d steps (eval_max_steps)",
                        result->capped_episodes, run->config.plan->settings.eval_max_steps);
}

static bool take_evaluation(frl_runner *run, int actor, const Fastrl__V1__Evaluation *result,
                            frl_error *error) {
    const frl_policy_version *version = frl_exchange_take_evaluation(run->exchange, actor, result, error);
    if (!version)
        return false;
    write_evaluation(run, result);

    frl_job_status *status = run->config.status;
    status->evaluation = *result;
    status->evaluation.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&fastrl__v1__evaluation__descriptor);
    if (status->best_evaluation.episodes == 0 || result->return_mean > status->best_evaluation.return_mean) {
        status->best_evaluation = status->evaluation;
        save_policy(run, FRL_SAVE_BEST, version);
    }
    go_on_or_end(run);
    return true;
}

static bool on_answer(void *context, int actor, frl_call *call, const Fastrl__V1__ActorMessage *message,
                      frl_error *error) {
    frl_runner *run = context;
    if (message->body_case == FASTRL__V1__ACTOR_MESSAGE__BODY_FAILURE) {
        frl_error failure;
        frl_error_from_message(message->failure, &failure);
        end_run(run, &failure);
        return true;
    }
    if (run->exchange && message->body_case == FASTRL__V1__ACTOR_MESSAGE__BODY_CHUNK)
        return frl_exchange_take_chunk(run->exchange, actor, call, message->chunk, error);
    if (run->exchange && message->body_case == FASTRL__V1__ACTOR_MESSAGE__BODY_EVALUATION)
        return take_evaluation(run, actor, message->evaluation, error);
    return frl_fail(error, FRL_BAD_INPUT, "it sent a message that nothing had asked for");
}

static void on_joined(void *context, int actor) {
    send_requests(context, actor);
}

static bool actor_owes(void *context, int actor) {
    const frl_runner *run = context;
    return run->exchange && frl_exchange_owes(run->exchange, actor);
}

static void on_restarted(void *context, const char *cause) {
    frl_runner *run = context;
    frl_job_status *status = run->config.status;
    status->actor_restarts++;
    snprintf(status->last_restart_cause, sizeof status->last_restart_cause, "%s", cause);
}

static void on_lost(void *context, int actor) {
    frl_runner *run = context;
    run->incarnations[actor]++;
    if (run->exchange)
        frl_exchange_forget_actor(run->exchange, actor);
}

static void on_actors_failed(void *context, const frl_error *error) {
    end_run(context, error);
}

static void on_reaped(void *context) {
    close_if_quiet(context);
}

static void on_tick(uv_timer_t *timer) {
    frl_runner *run = timer->data;
    frl_supervisor_tick(run->supervisor, TICK_MS / 1000.0);
    frl_error error;
    if (!frl_run_dir_flush(run->config.run_dir, &error))
        end_run(run, &error);
    run->config.progressed(run->config.context);
}

static frl_supervisor *create_supervisor(frl_runner *run, frl_error *error) {
    const frl_runner_config *config = &run->config;
    frl_supervisor_config supervision = {
        .loop = config->host->loop,
        .program = config->host->actor_program,
        .address = config->host->address,
        .job_id = config->job_id,
        .plan = config->plan,
        .lobby = &config->host->lobby,
        .run_dir = config->run_dir,
        .handlers = {.context = run,
                     .joined = on_joined,
                     .answered = on_answer,
                     .owes = actor_owes,
                     .lost = on_lost,
                     .restarted = on_restarted,
                     .failed = on_actors_failed,
                     .reaped = on_reaped},
    };
    return frl_supervisor_create(&supervision, error);
}

static void free_unstarted(uv_handle_t *handle) {
    frl_runner *run = handle->data;
    frl_supervisor_destroy(run->supervisor);
    free(run);
}

frl_runner *frl_runner_start(const frl_runner_config *config, frl_error *error) {
    uv_loop_t *loop = config->host->loop;
    frl_runner *run = calloc(1, sizeof *run);
    if (!run || uv_async_init(loop, &run->learner_news, on_learner_news) != 0) {
        free(run);
        frl_error_set(error, FRL_NO_MEMORY, "no memory to start the job");
        return NULL;
    }
    run->config = *config;
    run->learner_news.data = run;
    run->saver = (frl_saver){.loop = loop, .run_dir = config->run_dir, .saved = on_saved, .context = run};

    frl_learner_config learning = {config->plan, &config->host->budget, config->run_dir, wake_loop, run};
    if (!(run->supervisor = create_supervisor(run, error)) ||
        !(run->learner = frl_learner_thread_start(&learning, error))) {
        uv_close((uv_handle_t *)&run->learner_news, free_unstarted);
        return NULL;
    }
    uv_timer_init(loop, &run->tick);
    run->tick.data = run;
    run->open_handles = 2;
    uv_timer_start(&run->tick, on_tick, TICK_MS, TICK_MS);

    frl_error failure;
    if (!frl_supervisor_start(run->supervisor, &failure))
        end_run(run, &failure);
    return run;
}

void frl_runner_cancel(frl_runner *run, const char *reason) {
    frl_error error;
    frl_error_set(&error, FRL_CANCELLED, "%s", reason);
    end_run(run, &error);
}

frl_supervisor *frl_runner_supervisor(const frl_runner *run) {
    return run->supervisor;
}

void frl_runner_pause(frl_runner *run, const char *reason) {
    frl_error error;
    frl_error_set(&error, FRL_PAUSED, "%s", reason);
    end_run(run, &error);
}
