#include "server/dataset_review.h"

#include <inttypes.h>
#include <math.h>

static void check_slice(uv_work_t *work) {
    frl_dataset_review *review = work->data;
    if (!review->dataset && !(review->dataset = frl_dataset_open(review->path, &review->error)))
        return;
    review->checker.dataset = review->dataset;
    review->checker.spaces = &review->spaces;
    review->summary = *frl_dataset_summarize(review->dataset);
    frl_dataset_check_slice(&review->checker, &review->error);
    review->hash = review->checker.hash;
    review->mean_return = review->checker.total_reward / (double)review->summary.episodes;
}

static void on_slice_checked(uv_work_t *work, int status) {
    (void)status;
    frl_dataset_review *review = work->data;
    if (review->cancelled)
        frl_error_set(&review->error, FRL_CANCELLED, "its check was given up");
    frl_error error = review->error;
    if (error.code == FRL_OK && !review->checker.finished) {
        frl_dataset_review_start(review);
        return;
    }
    frl_dataset_close(review->dataset);
    review->done(review->context, error.code == FRL_OK ? NULL : &error);
}

void frl_dataset_review_start(frl_dataset_review *review) {
    review->work.data = review;
    uv_queue_work(review->loop, &review->work, check_slice, on_slice_checked);
}

bool frl_dataset_review_prepare(frl_dataset_review *review, const frl_job_definition *job, frl_error *error) {
    const frl_settings *settings = &job->settings;
    review->spaces = job->env.spaces;
    frl_action_space *box = &review->spaces.action;
    for (int i = 0; settings->action_bounds.given && i < box->size; i++) {
        box->low[i] = fmaxf(box->low[i], (float)settings->action_bounds.low);
        box->high[i] = fminf(box->high[i], (float)settings->action_bounds.high);
    }
    return frl_transform_spaces(&settings->transforms, &review->spaces, error);
}

bool frl_dataset_review_conclude(const frl_dataset_review *review, const frl_error *failure,
                                 frl_job_definition *job, frl_error *error) {
    job->settings.dataset.summary = review->summary;
    snprintf(job->dataset_version, sizeof job->dataset_version, "xxh3-%016" PRIx64, review->hash);
    if (!failure)
        return true;
    *error = *failure;
    int frames = job->settings.transforms.frame_stack;
    if (frames > 1 && !job->env.spaces.pixel_size &&
        review->summary.observation_size == job->env.spaces.observation_size)
        frl_error_set(error, FRL_BAD_INPUT,
                      "`observations` holds single frames, and frame_stack is %d; record it with the same "
                      "frame_stack, or leave that out",
                      frames);
    frl_error_prefix(error, "dataset %.400s", job->settings.dataset.source);
    return false;
}

bool frl_dataset_review_finish_now(frl_dataset_review *review, frl_job_definition *job, frl_error *error) {
    review->work.data = review;
    while (review->error.code == FRL_OK && !review->checker.finished)
        check_slice(&review->work);
    frl_dataset_close(review->dataset);
    return frl_dataset_review_conclude(review, review->error.code == FRL_OK ? NULL : &review->error, job,
                                       error);
}
