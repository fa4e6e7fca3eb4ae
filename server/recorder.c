#include "server/recorder.h"

#include "core/base/file.h"
#include "core/format/dataset_check.h"
#include "core/job/env_settings.h"
#include "server/spool.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

// A slot's stream is a series of steps. Each is these flags, the observation if the step begins an episode,
// and then the action, the reward and the next observation.
enum { BEGINS = 1, TERMINATES = 2 };

struct frl_recorder {
    frl_run_dir *run_dir;
    const frl_spaces *spaces;
    frl_dataset_summary summary;
    int slots;
    frl_spool *spool;  // NULL once a write has failed
    frl_error failure; // of that write
    uint8_t mid_episode[FRL_MAX_SLOTS];
    float observation[]; // for reading back
};

uint64_t frl_recorder_memory_bytes(int slots, const frl_spaces *spaces) {
    return frl_spool_memory_bytes(slots) + 2 * sizeof(float) * spaces->observation_size;
}

// Whatever the cause, it is not the job's input.
static bool fail_to_save(const frl_recorder *recorder, frl_error *error) {
    char folder[FRL_MAX_PATH_BYTES];
    frl_run_dir_locate(recorder->run_dir, folder);
    frl_error cause = *error;
    return frl_fail(error, cause.code == FRL_BAD_INPUT ? FRL_IO_FAILED : cause.code,
                    "cannot write %s/" FRL_RUN_DATASET_FILE ": %s%s", folder, cause.message,
                    cause.code == FRL_DISK_FULL ? "; make room there" : "");
}

frl_recorder *frl_recorder_create(frl_run_dir *run_dir, const frl_settings *settings,
                                  const frl_spaces *spaces, frl_error *error) {
    frl_recorder *recorder = calloc(1, sizeof *recorder + spaces->observation_size * sizeof(float));
    if (!recorder) {
        frl_error_set(error, FRL_NO_MEMORY, "no memory for save_dataset");
        return NULL;
    }
    recorder->run_dir = run_dir;
    recorder->spaces = spaces;
    recorder->slots = settings->n_envs;
    recorder->summary = (frl_dataset_summary){.observation_size = frl_number_size(spaces),
                                              .action_size = spaces->action.size,
                                              .action_kind = frl_dataset_actions_of(&spaces->action),
                                              .origin.action_repeat = settings->transforms.action_repeat,
                                              .critic_only_size = spaces->critic_only_size,
                                              .mask_size = spaces->mask_size,
                                              .images = frl_dataset_images_of(spaces)};
    frl_dataset_name_env(&recorder->summary.origin, frl_env_name_of(settings->env).text);
    if ((recorder->spool = frl_spool_create(run_dir, recorder->slots, error)))
        return recorder;
    fail_to_save(recorder, error);
    free(recorder);
    return NULL;
}

void frl_recorder_destroy(frl_recorder *recorder) {
    if (recorder)
        frl_spool_destroy(recorder->spool);
    free(recorder);
}

// Bit for bit what the policy's graph gave the env.
static float in_env_units(const frl_action_space *space, int dimension, float stored) {
    if (space->kind != FRL_ACTION_BOX)
        return stored + (float)frl_choices_of(space, dimension).start;
    float low = space->low[dimension];
    float high = space->high[dimension];
    float scaled =
        isfinite(low) && isfinite(high) ? stored * (high / 2 - low / 2) + (high / 2 + low / 2) : stored;
    return FRL_MIN(FRL_MAX(scaled, low), high);
}

static void add_step(frl_recorder *recorder, const frl_transition *step) {
    const frl_action_space *space = &recorder->spaces->action;
    size_t observation_bytes = recorder->spaces->observation_size * sizeof(float);
    bool begins = !recorder->mid_episode[step->slot];
    uint8_t flags = (begins ? BEGINS : 0) | (step->terminated ? TERMINATES : 0);
    float action[FRL_MAX_ACTION_SIZE];
    for (int i = 0; i < space->size; i++)
        action[i] = in_env_units(space, i, step->action[i]);

    frl_spool_write(recorder->spool, step->slot, &flags, sizeof flags);
    frl_spool_write(recorder->spool, step->slot, step->observation, begins ? observation_bytes : 0);
    frl_spool_write(recorder->spool, step->slot, action, space->size * sizeof(float));
    frl_spool_write(recorder->spool, step->slot, &step->reward, sizeof step->reward);
    frl_spool_write(recorder->spool, step->slot, step->next_observation, observation_bytes);
    recorder->mid_episode[step->slot] = !step->ended;
    recorder->summary.steps++;
    recorder->summary.episodes += begins;
}

// As if each step of the round began an episode. What is recorded so far can then still be saved.
static bool check_limits(const frl_recorder *recorder, int64_t round_steps, frl_error *error) {
    const int64_t bookkeeping_bytes = 4096;
    int64_t steps = recorder->summary.steps + round_steps;
    int64_t rows = steps + recorder->summary.episodes + round_steps;
    if (steps <= FRL_MAX_DATASET_STEPS &&
        rows * frl_dataset_step_bytes(&recorder->summary) <= FRL_MAX_DATASET_BYTES - bookkeeping_bytes)
        return true;
    return frl_fail(error, FRL_IO_FAILED,
                    "a dataset is limited to %d steps and %lld GiB, so " FRL_RUN_DATASET_FILE
                    " ends after %" PRId64 " steps; lower steps, or leave out save_dataset",
                    FRL_MAX_DATASET_STEPS, FRL_MAX_DATASET_BYTES >> 30, recorder->summary.steps);
}

bool frl_recorder_add(frl_recorder *recorder, const frl_chunk *chunks, int chunk_count, frl_error *error) {
    if (!recorder->spool) {
        *error = recorder->failure;
        return false;
    }
    if (!check_limits(recorder, (int64_t)chunks->steps * recorder->slots, error))
        return false;
    for (const frl_chunk *chunk = chunks; chunk < chunks + chunk_count; chunk++) {
        for (int slot = 0; chunk->restarted && slot < chunk->slots; slot++)
            recorder->mid_episode[chunk->first_slot + slot] = false;
        int ends_seen = 0;
        for (int step = 0; step < chunk->steps; step++)
            for (int slot = 0; slot < chunk->slots; slot++) {
                frl_transition taken = frl_chunk_transition(chunk, recorder->spaces, step, slot, &ends_seen);
                add_step(recorder, &taken);
            }
    }
    if (frl_spool_check(recorder->spool, error))
        return true;
    frl_spool_destroy(recorder->spool); // now, which on a full disk makes room for the policy
    recorder->spool = NULL;
    fail_to_save(recorder, error);
    recorder->failure = *error;
    return false;
}

#define COUNTS "recorder.counts"
#define MID_EPISODE "recorder.mid_episode"

void frl_recorder_checkpoint(frl_recorder *recorder, frl_checkpoint_writer *writer) {
    if (!recorder->spool) {
        frl_checkpoint_fail(writer, &recorder->failure);
        return;
    }
    const int64_t counts[] = {recorder->summary.steps, recorder->summary.episodes};
    frl_checkpoint_add(writer, COUNTS, counts, sizeof counts);
    frl_checkpoint_add(writer, MID_EPISODE, recorder->mid_episode, recorder->slots);
    frl_spool_checkpoint(recorder->spool, writer);
}

bool frl_recorder_restore(frl_recorder *recorder, const frl_checkpoint *checkpoint, frl_error *error) {
    int64_t counts[2] = {0};
    size_t slots = recorder->slots;
    if (checkpoint &&
        !(frl_checkpoint_read(checkpoint, COUNTS, sizeof counts, 0, counts, sizeof counts, error) &&
          frl_checkpoint_read(checkpoint, MID_EPISODE, slots, 0, recorder->mid_episode, slots, error)))
        return false;
    if (counts[1] < 0 || counts[1] > counts[0] || counts[0] > FRL_MAX_DATASET_STEPS)
        return frl_checkpoint_unfit(checkpoint, COUNTS, error);
    if (!frl_spool_restore(recorder->spool, checkpoint, error))
        return false;
    recorder->summary.steps = counts[0];
    recorder->summary.episodes = counts[1];
    return true;
}

static const float *read_observation(frl_recorder *recorder, int slot) {
    frl_spool_read(recorder->spool, slot, recorder->observation,
                   recorder->spaces->observation_size * sizeof(float));
    frl_dataset_pack_pixels(recorder->spaces, recorder->observation);
    return recorder->observation;
}

static void copy_slot(frl_recorder *recorder, int slot, frl_dataset_writer *writer) {
    frl_spool *spool = recorder->spool;
    float action[FRL_MAX_ACTION_SIZE];
    float reward = 0;
    for (uint8_t flags = 0; frl_spool_read(spool, slot, &flags, sizeof flags);) {
        if (flags & BEGINS) {
            frl_dataset_end_episode(writer, false);
            frl_dataset_begin_episode(writer, read_observation(recorder, slot));
        }
        frl_spool_read(spool, slot, action, recorder->summary.action_size * sizeof(float));
        frl_spool_read(spool, slot, &reward, sizeof reward);
        frl_dataset_add_step(writer, action, reward, read_observation(recorder, slot));
        if (flags & TERMINATES)
            frl_dataset_end_episode(writer, true);
    }
    frl_dataset_end_episode(writer, false);
}

static bool write_dataset(void *context, int descriptor, frl_error *error) {
    frl_recorder *recorder = context;
    char folder[FRL_MAX_PATH_BYTES];
    frl_run_dir_locate(recorder->run_dir, folder);
    frl_dataset_writer *writer = frl_dataset_writer_create(descriptor, folder, &recorder->summary, error);
    for (int slot = 0; writer && slot < recorder->slots; slot++)
        copy_slot(recorder, slot, writer);
    bool written =
        writer && frl_spool_check(recorder->spool, error) && frl_dataset_writer_finish(writer, error);
    frl_dataset_writer_destroy(writer);
    return written || fail_to_save(recorder, error);
}

bool frl_recorder_save(frl_recorder *recorder, frl_error *error) {
    if (!recorder->spool || recorder->summary.steps == 0)
        return true;
    if (!frl_run_dir_save_with(recorder->run_dir, FRL_RUN_DATASET_FILE, write_dataset, recorder, error))
        return false;
    frl_run_dir_log(recorder->run_dir,
                    "saved %" PRId64 " steps in %" PRId64 " episodes as " FRL_RUN_DATASET_FILE,
                    recorder->summary.steps, recorder->summary.episodes);
    return true;
}
