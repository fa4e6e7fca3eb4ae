#include "server/dataset_review.h"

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
