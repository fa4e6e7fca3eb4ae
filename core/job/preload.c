// A job's dataset goes into replay and the normaliser before anything else does.
#include "core/job/rewards.h"
#include "core/job/trainer_internal.h"
#include "core/policy/layout_images.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// For a cancellation, within an episode.
enum { STEPS_BETWEEN_LOOKS = 1 << 16, BYTES_BETWEEN_LOOKS = 32 << 20 };

typedef struct {
    frl_trainer *trainer;
    const frl_dataset_summary *summary;
    float *rows; // two observations, if they have images
} loader;

// The inverse of the policy's last step: to an index from 0, or to [-1, 1] in each bounded dimension.
static void from_env_units(const frl_action_space *space, const float *action, float *inner) {
    for (int i = 0; i < space->size; i++) {
        double low = space->low[i];
        double high = space->high[i];
        if (space->kind != FRL_ACTION_BOX)
            inner[i] = action[i] - (float)frl_choices_of(space, i).start;
        else if (isfinite(low) && isfinite(high))
            inner[i] = (float)fmin(fmax((2.0 * action[i] - low - high) / (high - low), -1), 1);
        else
            inner[i] = action[i];
    }
}

// It lasts until the step after the next is asked for.
static const float *observation_at(const loader *l, const frl_dataset_episode *episode, int64_t step) {
    const frl_learner *learner = &l->trainer->learner;
    const frl_images *images = &learner->normalizer.images;
    const float *numbers = episode->observations + step * l->summary->observation_size;
    if (!images->count)
        return numbers;
    float *row = l->rows + step % 2 * learner->spaces.observation_size;
    memcpy(row, numbers, l->summary->observation_size * sizeof *row);
    for (int i = 0; i < images->count; i++)
        frl_encode_image(images->at[i], episode->images[i] + step * l->summary->images.at[i].bytes, row);
    return row;
}

// False if the job is cancelled meanwhile.
static bool load_episode(const loader *l, const frl_dataset_episode *episode, double *total_return) {
    frl_trainer *trainer = l->trainer;
    frl_learner *learner = &trainer->learner;
    const frl_spaces *spaces = &learner->spaces;
    float action[FRL_MAX_ACTION_SIZE];
    double episode_return = 0;
    int64_t between_looks =
        FRL_MIN(STEPS_BETWEEN_LOOKS, BYTES_BETWEEN_LOOKS / frl_dataset_step_bytes(l->summary));
    const float *observation = observation_at(l, episode, 0);
    for (int64_t step = 0; step < episode->steps; step++) {
        if (step % between_looks == 0 && frl_is_cancelled(frl_trainer_canceller(trainer)))
            return false;
        if ((step + 1) % between_looks == 0)
            frl_dataset_release_pages(trainer->hooks.dataset);
        bool last = step == episode->steps - 1;
        from_env_units(&spaces->action, episode->actions + step * spaces->action.size, action);
        frl_transition transition = {
            .observation = observation,
            .action = action,
            .next_observation = observation_at(l, episode, step + 1),
            .reward = frl_learner_reward(&learner->settings, episode->rewards[step]),
            .terminated = last && episode->terminated,
            .ended = last,
        };
        frl_normalizer_add(&learner->normalizer, &transition);
        frl_replay_preload(&learner->replay, trainer->session, &transition);
        observation = transition.next_observation;
        episode_return += episode->rewards[step];
    }
    *total_return += episode_return;
    return true;
}

static bool load_episodes(void *context, frl_error *error) {
    const loader *l = context;
    frl_trainer *trainer = l->trainer;
    const frl_dataset *dataset = trainer->hooks.dataset;
    double total_return = 0;
    for (frl_dataset_episode episode = {0}; frl_dataset_next(dataset, &episode);)
        if (!load_episode(l, &episode, &total_return))
            return frl_fail(error, FRL_CANCELLED, "the job was cancelled");
    trainer->dataset_return = total_return / (double)l->summary->episodes;
    return trainer->learner.replay.stored.first == 0 ||
           frl_fail(error, FRL_BAD_INPUT,
                    "replay has room for only %" PRId64 " of its %" PRId64
                    " steps, since " FRL_UNSHARED_FRAMES,
                    l->summary->steps - trainer->learner.replay.stored.first, l->summary->steps);
}

static bool load(frl_trainer *trainer, frl_error *error) {
    const frl_spaces *spaces = &trainer->learner.spaces;
    loader l = {trainer, .summary = frl_dataset_summarize(trainer->hooks.dataset)};
    if (spaces->pixel_size &&
        !(l.rows = FRL_NEW(&trainer->arena, float, 2 * (size_t)spaces->observation_size)))
        return frl_fail(error, FRL_NO_MEMORY, "out of memory for an observation");
    return frl_dataset_check_images(&l.summary->images, spaces, error) &&
           frl_dataset_guard(load_episodes, &l, error);
}

bool frl_trainer_preload(frl_trainer *trainer, frl_error *error) {
    if (!trainer->learner.settings.dataset.source[0])
        return true;
    if (!trainer->hooks.dataset)
        return frl_fail(error, FRL_INTERNAL, "the job's dataset was not opened");
    if (!load(trainer, error)) {
        frl_error_prefix(error, "while loading the dataset");
        return false;
    }
    frl_normalizer_publish(&trainer->learner.normalizer, trainer->session);
    return true;
}

double frl_trainer_dataset_return(const frl_trainer *trainer) {
    return trainer->dataset_return;
}
