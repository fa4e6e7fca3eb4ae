#include "tests/unit/resumable.h"

#include <math.h>

static void note_metric(void *context, int64_t step, const char *name, double value) {
    frl_buffer_printf(context, "%lld %s %a\n", (long long)step, name, value);
}

static void start_trainer(resumable *r, const tiny_job *job) {
    scripted_open_with(&r->s, job->settings, tiny_job_spaces(job));
    r->s.trainer->hooks.metric = note_metric;
    r->s.trainer->hooks.context = &r->metrics;
}

void resumable_open(resumable *r, const tiny_job *job) {
    *r = (resumable){0};
    frl_buffer_printf(&r->metrics, "\n");
    start_trainer(r, job);
}

void resumable_close(resumable *r) {
    scripted_close(&r->s);
    frl_buffer_free(&r->metrics);
}

static bool is_free(const frl_trainer *trainer) {
    return trainer->learner.settings.pacing == FRL_FREE;
}

bool resumable_is_done(const resumable *r) {
    const frl_trainer *trainer = r->s.trainer;
    return is_free(trainer) ? frl_trainer_steps(trainer) >= frl_job_total_steps(&trainer->learner)
                            : trainer->round >= frl_trainer_rounds(trainer);
}

// The slots take turns. Their steps do not depend on the policy, and an episode may span their chunks.
static bool learn_free_chunk(resumable *r) {
    scripted *s = &r->s;
    const frl_learner *learner = &s->trainer->learner;
    frl_progress progress = frl_trainer_progress(s->trainer);
    int slot = r->chunks++ % learner->settings.n_envs;
    frl_order order = frl_trainer_free_order(
        s->trainer, (frl_free_position){1, s->ages[slot], progress.steps}, progress.needs_priming);
    frl_chunk chunk = {0,
                       slot,
                       1,
                       order.steps,
                       .observations = s->observations,
                       .actions = s->actions,
                       .log_probs = s->log_probs,
                       .rewards = s->rewards,
                       .flags = s->flags,
                       .final_observations = s->final_observations,
                       .state_size = learner->rollout.sequences.state_size,
                       .states = s->states};
    int width = learner->spaces.observation_size;
    for (int i = 0; i < (order.steps + 1) * width; i++) {
        int age = s->ages[slot] + i / width;
        s->observations[i] = s->final_observations[i] = sinf((float)(age + slot + i % width));
    }
    for (int i = 0; i < order.steps * chunk.state_size; i++)
        s->states[i] = cosf((float)(s->ages[slot] + i));
    for (int step = 0; step < order.steps; step++) {
        int age = s->ages[slot]++;
        for (int i = 0; i < learner->spaces.action.size; i++)
            s->actions[step * learner->spaces.action.size + i] = (float)(i == 0 && age % 3 == 0);
        s->log_probs[step] = -2;
        s->rewards[step] = cosf((float)age);
        s->flags[step] = age % 7 == 6 ? FRL_STEP_TRUNCATED : 0;
        chunk.ends += s->flags[step] != 0;
    }
    return frl_trainer_learn_chunk(s->trainer, &order, &chunk, &progress, &s->error);
}

bool resumable_advance(resumable *r) {
    if (is_free(r->s.trainer))
        return learn_free_chunk(r);
    scripted_collect(&r->s, tiny_job_script);
    return scripted_learn(&r->s);
}

void resumable_finish(resumable *r) {
    while (!resumable_is_done(r))
        if (!resumable_advance(r))
            ck_abort_msg("%s", r->s.error.message);
}

frl_run_dir *resumable_run_dir(void) {
    frl_error error;
    frl_run_dir *run = frl_run_dir_create(frl_test_path("run"), "", &error);
    FRL_ASSERT_OK(run, error);
    return run;
}

void resumable_save(resumable *r, frl_run_dir *run) {
    frl_checkpoint_writer *writer = frl_checkpoint_begin(run, frl_trainer_steps(r->s.trainer), &r->s.error);
    FRL_ASSERT_OK(writer, r->s.error);
    frl_trainer_save(r->s.trainer, writer);
    FRL_ASSERT_OK(frl_checkpoint_commit(writer, 1, &r->s.error), r->s.error);
}

bool resumable_restore(resumable *r, const tiny_job *job, const frl_checkpoint *checkpoint) {
    scripted old = r->s;
    frl_trainer_destroy(old.trainer);
    old.trainer = NULL;
    start_trainer(r, job);
    r->s.rng = old.rng;
    memcpy(r->s.ages, old.ages, job->settings.n_envs * sizeof *old.ages);
    memcpy(r->s.current, old.current, job->settings.n_envs * sizeof *old.current);
    size_t state_size = r->s.trainer->learner.rollout.sequences.state_size;
    memcpy(r->s.memory, old.memory, job->settings.n_envs * state_size * sizeof *old.memory);
    scripted_close(&old);
    return frl_trainer_restore(r->s.trainer, checkpoint, &r->s.error);
}

void resumable_renew(resumable *r, const tiny_job *job, frl_run_dir *run) {
    resumable_save(r, run);
    frl_checkpoint *checkpoint = frl_checkpoint_open(run, &r->s.error);
    FRL_ASSERT_OK(checkpoint, r->s.error);
    if (!resumable_restore(r, job, checkpoint))
        ck_abort_msg("%s: %s", tiny_job_describe(job), r->s.error.message);
    frl_checkpoint_close(checkpoint);
}

void resumable_assert_same_policy(const resumable *a, const resumable *b, const tiny_job *job) {
    const frl_policy *ours = frl_trainer_policy(a->s.trainer);
    const frl_policy *theirs = frl_trainer_policy(b->s.trainer);
    size_t count = frl_policy_weight_count(ours);
    ck_assert_msg(count == frl_policy_weight_count(theirs) &&
                      memcmp(frl_policy_weights(ours), frl_policy_weights(theirs), count * sizeof(float)) ==
                          0,
                  "the policies differ: %s", tiny_job_describe(job));
}
