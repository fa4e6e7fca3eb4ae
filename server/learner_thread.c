#include "server/learner_thread.h"

#include "core/algo/algorithms.h"
#include "core/base/arena.h"
#include "core/base/clock.h"
#include "server/pacing.h"
#include "server/recorder.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct frl_learner_thread {
    frl_learner_config config;
    int depth; // of the rings
    pthread_t thread;
    int chunks_per_round; // one from each actor, or none offline
    frl_chunk *chunks;    // [depth][chunks_per_round]

    // Written by the thread, and shown to the owner through `state`.
    frl_trainer *trainer;
    frl_learner_outline outline;
    frl_policy_version versions[FRL_MAX_PACING_DEPTH];
    frl_error error, recording_error;

    // The thread's alone.
    frl_arena weights;
    frl_dataset *dataset;   // NULL if the job has none
    frl_recorder *recorder; // NULL without save_dataset
    double start_seconds;
    bool metrics_written; // in this round

    atomic_bool stopping; // set under the lock, and also read without it between updates
    pthread_mutex_t lock; // guards what follows
    pthread_cond_t changed;
    int64_t submitted;
    frl_learner_state state;
};

static void write_metric(void *context, int64_t step, const char *name, double value) {
    frl_learner_thread *learner = context;
    frl_metric metric = {step, frl_now_seconds() - learner->start_seconds, name, value};
    frl_run_dir_add_metric(learner->config.run_dir, &metric);
    learner->metrics_written = true;
}

static bool is_stopping(void *context) {
    frl_learner_thread *learner = context;
    return atomic_load_explicit(&learner->stopping, memory_order_relaxed);
}

static void publish(frl_learner_thread *learner, frl_learner_state state) {
    pthread_mutex_lock(&learner->lock);
    learner->state = state;
    pthread_mutex_unlock(&learner->lock);
    learner->config.wake(learner->config.context);
}

// Waits until more than this many rounds have been submitted. False if told to stop first.
static bool await_round(frl_learner_thread *learner, int64_t round) {
    pthread_mutex_lock(&learner->lock);
    while (learner->submitted <= round && !is_stopping(learner))
        pthread_cond_wait(&learner->changed, &learner->lock);
    pthread_mutex_unlock(&learner->lock);
    return !is_stopping(learner);
}

static frl_policy_version *record_version(frl_learner_thread *learner, int64_t number) {
    const float *weights = frl_policy_weights(frl_trainer_policy(learner->trainer));
    size_t bytes = learner->outline.weight_count * sizeof *weights;

    const frl_policy_version *previous = number > 0 ? frl_learner_thread_version(learner, number - 1) : NULL;
    bool unchanged = previous && memcmp((const void *)previous->weights, (const void *)weights, bytes) == 0;
    frl_policy_version *version = &learner->versions[number % learner->depth];
    version->revision = unchanged ? previous->revision : number;
    memcpy(version->weights, weights, bytes);
    version->progress = frl_trainer_progress(learner->trainer);
    return version;
}

static void log_dataset(const frl_learner_thread *learner) {
    const frl_dataset_summary *dataset = &learner->config.plan->settings.dataset.summary;
    if (dataset->steps > 0)
        frl_run_dir_log(learner->config.run_dir,
                        "the dataset has %" PRId64 " steps in %" PRId64 " episodes, with a mean return of %g",
                        dataset->steps, dataset->episodes, frl_trainer_dataset_return(learner->trainer));
}

// The job was sized for the file as it was at submit, and may have been queued for long.
static bool check_unchanged(const frl_learner_thread *learner, frl_error *error) {
    const frl_dataset_summary *now = frl_dataset_summarize(learner->dataset);
    const frl_dataset_summary *then = &learner->config.plan->settings.dataset.summary;
    return (now->steps == then->steps && now->episodes == then->episodes &&
            now->observation_size == then->observation_size && now->action_size == then->action_size) ||
           frl_fail(error, FRL_IO_FAILED, "it has changed since the job was submitted; submit the job again");
}

static bool open_dataset(frl_learner_thread *learner, frl_error *error) {
    const char *path = learner->config.plan->dataset_path;
    if (!path[0] || ((learner->dataset = frl_dataset_open(path, error)) && check_unchanged(learner, error)))
        return true;
    frl_error_prefix(error, "the job's copy of its dataset, %s", path);
    error->code = FRL_IO_FAILED;
    return false;
}

static bool prepare(frl_learner_thread *learner, frl_error *error) {
    const frl_job_plan *plan = learner->config.plan;
    if (!open_dataset(learner, error))
        return false;
    frl_trainer_hooks hooks = {.context = learner,
                               .metric = write_metric,
                               .cancelled = is_stopping,
                               .scratch_directory = frl_run_dir_path(learner->config.run_dir),
                               .dataset = learner->dataset};
    learner->trainer = frl_trainer_create(&plan->settings, &plan->spaces, plan->backend,
                                          learner->config.budget, hooks, error);
    if (!learner->trainer)
        return false;
    log_dataset(learner);

    const frl_policy *policy = frl_trainer_policy(learner->trainer);
    if (plan->settings.save_dataset &&
        !(learner->recorder = frl_recorder_create(learner->config.run_dir, &plan->settings,
                                                  frl_policy_spaces(policy), error)))
        return false;
    learner->outline.rounds = frl_trainer_rounds(learner->trainer);
    learner->outline.first_order = frl_trainer_order(learner->trainer, 0);
    learner->outline.weight_count = frl_policy_weight_count(policy);
    for (int i = 0; i < learner->depth; i++)
        learner->versions[i].weights = FRL_NEW(&learner->weights, float, learner->outline.weight_count);
    if (learner->weights.failed)
        return frl_fail(error, FRL_NO_MEMORY, "no memory for copies of the policy");
    record_version(learner, 0);
    return frl_policy_encode(policy, &learner->outline.first_policy, error);
}

// The speed gets a point wherever the trainer's own curves do.
static void write_speed(frl_learner_thread *learner, int64_t steps, double now_seconds) {
    if (learner->metrics_written)
        write_metric(learner, steps, "charts/SPS", (double)steps / (now_seconds - learner->start_seconds));
    learner->metrics_written = false;
}

static bool learn_round(frl_learner_thread *learner, int64_t round, frl_error *error) {
    const frl_chunk *chunks = frl_learner_thread_chunks(learner, round);
    if (!frl_trainer_learn(learner->trainer, chunks, learner->chunks_per_round, error))
        return false;
    return !learner->recorder || frl_trainer_order(learner->trainer, round).priming ||
           frl_recorder_add(learner->recorder, chunks, learner->chunks_per_round, error);
}

static bool learn_rounds(frl_learner_thread *learner, frl_learner_state *state, frl_error *error) {
    double idle_since_seconds = learner->start_seconds = frl_now_seconds();
    while (await_round(learner, state->learnt)) {
        double begun_seconds = frl_now_seconds();
        if (!learn_round(learner, state->learnt, error))
            return false;
        frl_policy_version *version = record_version(learner, ++state->learnt);
        double ended_seconds = frl_now_seconds();
        version->idle_seconds = begun_seconds - idle_since_seconds;
        version->learn_seconds = ended_seconds - begun_seconds;
        idle_since_seconds = ended_seconds;
        write_speed(learner, version->progress.steps, ended_seconds);
        publish(learner, *state);
    }
    return true;
}

// Logged too, because an earlier failure would hide this one.
static void save_recording(frl_learner_thread *learner, frl_learner_state *state) {
    if (learner->recorder && !frl_recorder_save(learner->recorder, &learner->recording_error)) {
        state->error = &learner->recording_error;
        frl_run_dir_log(learner->config.run_dir, "%s", state->error->message);
    }
    frl_recorder_destroy(learner->recorder);
}

static void *run_thread(void *context) {
    frl_learner_thread *learner = context;
    frl_learner_state state = {.ready = prepare(learner, &learner->error)};
    if (state.ready)
        publish(learner, state);
    if (!state.ready || !learn_rounds(learner, &state, &learner->error)) {
        state.error = &learner->error;
        publish(learner, state);
        await_round(learner, INT64_MAX); // the owner may ask the trainer for orders until it says stop
    }
    state.stopped = true;
    publish(learner, state); // so that the policy does not wait for a large dataset
    save_recording(learner, &state);
    if (learner->trainer)
        frl_trainer_destroy(learner->trainer);
    frl_dataset_close(learner->dataset);
    state.ended = true;
    publish(learner, state);
    return NULL;
}

static void free_learner(frl_learner_thread *learner) {
    pthread_cond_destroy(&learner->changed);
    pthread_mutex_destroy(&learner->lock);
    frl_arena_free(&learner->weights);
    frl_buffer_free(&learner->outline.first_policy);
    free(learner->chunks);
    free(learner);
}

frl_learner_thread *frl_learner_thread_start(const frl_learner_config *config, frl_error *error) {
    frl_learner_thread *learner = calloc(1, sizeof *learner);
    if (!learner) {
        frl_error_set(error, FRL_NO_MEMORY, "no memory for a learner");
        return NULL;
    }
    learner->config = *config;
    learner->depth = config->plan->settings.policy_lag + 1;
    learner->chunks_per_round =
        frl_algorithm_find(config->plan->settings.algo)->offline ? 0 : config->plan->actors;
    learner->chunks =
        calloc((size_t)learner->depth * FRL_MAX(1, learner->chunks_per_round), sizeof *learner->chunks);
    pthread_mutex_init(&learner->lock, NULL);
    pthread_cond_init(&learner->changed, NULL);
    if (learner->chunks && pthread_create(&learner->thread, NULL, run_thread, learner) == 0)
        return learner;
    free_learner(learner);
    frl_error_set(error, FRL_NO_MEMORY, "cannot start a learner: the daemon is out of memory or threads");
    return NULL;
}

frl_learner_state frl_learner_thread_poll(frl_learner_thread *learner) {
    pthread_mutex_lock(&learner->lock);
    frl_learner_state state = learner->state;
    pthread_mutex_unlock(&learner->lock);
    return state;
}

const frl_learner_outline *frl_learner_thread_outline(const frl_learner_thread *learner) {
    return &learner->outline;
}

const frl_policy_version *frl_learner_thread_version(const frl_learner_thread *learner, int64_t version) {
    return &learner->versions[version % learner->depth];
}

frl_order frl_learner_thread_order(const frl_learner_thread *learner, int64_t round) {
    return frl_trainer_order(learner->trainer, round);
}

frl_chunk *frl_learner_thread_chunks(frl_learner_thread *learner, int64_t round) {
    return &learner->chunks[round % learner->depth * learner->chunks_per_round];
}

void frl_learner_thread_submit(frl_learner_thread *learner) {
    pthread_mutex_lock(&learner->lock);
    learner->submitted++;
    pthread_mutex_unlock(&learner->lock);
    pthread_cond_signal(&learner->changed);
}

void frl_learner_thread_stop(frl_learner_thread *learner) {
    pthread_mutex_lock(&learner->lock);
    atomic_store(&learner->stopping, true);
    pthread_mutex_unlock(&learner->lock);
    pthread_cond_signal(&learner->changed);
}

void frl_learner_thread_destroy(frl_learner_thread *learner) {
    pthread_join(learner->thread, NULL);
    free_learner(learner);
}
