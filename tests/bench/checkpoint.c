// Times a checkpoint of SAC with a full replay, in the working directory: the part that stalls the learner,
// the commit that follows on another thread, and a restore from a cold page cache. Each is the median of
// three.
//
//     bench_checkpoint [ITEMS]
#include "backends/backends.h"
#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/job/job_file.h"
#include "core/job/trainer_internal.h"
#include "core/job/trainer_state.h"

#include <stdlib.h>
#include <sys/stat.h>

#define FOLDER "bench-checkpoint.tmp"

enum { REPEATS = 3, EPISODE_STEPS = 1000, MOST_OBSERVATIONS = 348 };

typedef struct {
    const char *name, *algo;
    int observations, actions;
    const char *setting;
} workload;

static const workload workloads[] = {
    {"PPO, small, no replay", "ppo", 4, 1, "seed=0"},
    {"HalfCheetah", "sac", 17, 6, "seed=0"},
    {"HalfCheetah, prioritised", "sac", 17, 6, "replay_sampler=prioritized"},
    {"HalfCheetah, mmap", "sac", 17, 6, "replay_storage=mmap"},
    {"Humanoid", "sac", MOST_OBSERVATIONS, 17, "seed=0"},
};

static frl_error error;

static void require(bool succeeded) {
    if (succeeded)
        return;
    fprintf(stderr, "bench_checkpoint: %s\n", error.message);
    exit(EXIT_FAILURE); // NOLINT(concurrency-mt-unsafe)
}

static frl_trainer *create(const workload *w, int64_t items) {
    static frl_core_budget budget = {.cores = 1};
    const char *assignments[] = {w->setting, "steps=1"};
    frl_job_arguments arguments = {.algo = w->algo,
                                   .env = "Bench",
                                   .assignments = assignments,
                                   .assignment_count = FRL_COUNT(assignments)};
    frl_settings settings;
    require(frl_job_resolve(&arguments, &settings, &error));
    settings.buffer_size = items;
    frl_spaces spaces = {w->observations, .action = {FRL_ACTION_BOX, .size = w->actions}};
    for (int i = 0; i < w->actions; i++)
        spaces.action.high[i] = 1;
    frl_trainer *trainer = frl_trainer_create(&settings, &spaces, frl_cpu_backend(), &budget,
                                              (frl_trainer_hooks){.scratch_directory = FOLDER}, &error);
    require(trainer);
    return trainer;
}

static void fill(frl_trainer *trainer, int64_t items) {
    float observations[2][MOST_OBSERVATIONS] = {{0}};
    for (int64_t item = 0; item < items; item++) {
        float *next = observations[(item + 1) % 2];
        next[item % trainer->learner.spaces.observation_size] = (float)(item % 7) / 7;
        frl_replay_add(&trainer->learner.replay, trainer->session,
                       &(frl_transition){0, observations[item % 2], next, next, .reward = 1,
                                         .ended = (item + 1) % EPISODE_STEPS == 0});
    }
    frl_trainer_update(trainer, 0, trainer->learner.settings.batch_size);
}

static double median_ms(const double s[REPEATS]) {
    return 1e3 * FRL_MAX(FRL_MIN(s[0], s[1]), FRL_MIN(FRL_MAX(s[0], s[1]), s[2]));
}

static void measure(const workload *w, int64_t items) {
    double stalls[REPEATS], commits[REPEATS], restores[REPEATS];
    struct stat file = {0};
    frl_run_dir *run = frl_run_dir_create(FOLDER, "", &error);
    require(run);
    frl_trainer *trainer = create(w, items);
    if (!trainer->learner.on_policy)
        fill(trainer, items);
    for (int i = 0; i < REPEATS; i++) {
        frl_run_dir_add_metric(run, &(frl_metric){i, 0, "point", 0});
        require(frl_run_dir_flush(run, &error));
        double started = frl_now_seconds();
        frl_checkpoint_writer *writer = frl_checkpoint_begin(run, items, &error);
        require(writer);
        frl_trainer_save(trainer, writer);
        stalls[i] = frl_now_seconds() - started;
        require(frl_checkpoint_commit(writer, 1, &error));
        commits[i] = frl_now_seconds() - started - stalls[i];

        frl_trainer_destroy(trainer);
        trainer = create(w, items);
        started = frl_now_seconds();
        frl_checkpoint *checkpoint = frl_checkpoint_open(run, &error);
        require(checkpoint && frl_trainer_restore(trainer, checkpoint, &error));
        restores[i] = frl_now_seconds() - started;
        stat(frl_checkpoint_path(checkpoint), &file);
        frl_checkpoint_close(checkpoint);
    }
    printf("%-26s %9.1f %9.1f %10.1f %11.1f\n", w->name, (double)file.st_size / 1e6, median_ms(stalls),
           median_ms(commits), median_ms(restores));
    frl_trainer_destroy(trainer);
    require(frl_run_dir_close(run, &error) && frl_remove_tree(FOLDER, &error));
}

int main(int argc, char **argv) {
    int64_t items = argc > 1 ? strtoll(argv[1], NULL, 10) : 1000000;
    if (argc > 2 || items < 1 || items > FRL_MAX_BUFFER_SIZE) {
        fprintf(stderr, "usage: bench_checkpoint [ITEMS]\n");
        return FRL_EXIT_BAD_INPUT;
    }
    printf("%-26s %9s %9s %10s %11s\n", "", "MB", "stall ms", "commit ms", "restore ms");
    for (size_t i = 0; i < FRL_COUNT(workloads); i++)
        measure(&workloads[i], items);
    return EXIT_SUCCESS;
}
