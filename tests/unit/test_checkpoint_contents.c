// A checkpoint whose checksums hold may still be nonsense. It must be refused, or else train without a crash.
// FASTRL_MIXTURES asks for more tries.
#include "core/base/file.h"
#include "core/job/checkpoint_internal.h"
#include "tests/unit/resumable.h"

#include <stdlib.h>

static frl_error error;

static frl_buffer saved_midway(resumable *r, frl_run_dir *run) {
    while (frl_trainer_steps(r->s.trainer) < 50)
        FRL_ASSERT_OK(resumable_advance(r), r->s.error);
    resumable_save(r, run);
    frl_checkpoint *checkpoint = frl_checkpoint_open(run, &error);
    frl_buffer file = {0};
    FRL_ASSERT_OK(checkpoint && frl_file_read(frl_checkpoint_path(checkpoint), 1 << 20, &file, &error),
                  error);
    frl_checkpoint_close(checkpoint);
    return file;
}

// Networks hold no index.
static bool is_worth_spoiling(const frl_checkpoint_entry *entry) {
    return entry->bytes >= sizeof(int32_t) && !strstr(entry->name, "weight") &&
           !strstr(entry->name, "bias") && !strstr(entry->name, "metric.") && !strstr(entry->name, "action.");
}

static void spoil(char *section, size_t bytes, frl_rng *rng) {
    static const int32_t extremes[] = {-1, INT32_MAX, INT32_MIN, 0x0FFFFFFF, 0, 0x3F800000, 0x7F000000};
    char *at = section + frl_below(frl_rng_bits(rng), bytes / sizeof(int32_t)) * sizeof(int32_t);
    uint32_t word = 0;
    memcpy(&word, at, sizeof word);
    uint32_t choice = frl_below(frl_rng_bits(rng), 2 * FRL_COUNT(extremes));
    word = choice < FRL_COUNT(extremes) ? (uint32_t)extremes[choice]
                                        : word + frl_below(frl_rng_bits(rng), 81) - 40;
    memcpy(at, &word, sizeof word);
}

// Whether it was taken.
static bool try_to_go_on(resumable *r, const tiny_job *job, const frl_buffer *file) {
    frl_checkpoint *checkpoint = frl_checkpoint_open_unchecked(file->data, file->size, &error);
    FRL_ASSERT_OK(checkpoint, error);
    bool restored = resumable_restore(r, job, checkpoint);
    frl_checkpoint_close(checkpoint);
    for (bool going = restored; going && !resumable_is_done(r);)
        going = resumable_advance(r);
    return restored;
}

static void check_job(const tiny_job *job, int tries, frl_run_dir *run) {
    resumable r;
    resumable_open(&r, job);
    frl_buffer file = saved_midway(&r, run);
    frl_buffer spoilt = {0};
    frl_rng rng = frl_rng_for(1, FRL_STREAM_LEARNER, 0);
    frl_checkpoint_footer footer;
    frl_checkpoint_entry entry;
    memcpy(&footer, file.data + file.size - sizeof footer, sizeof footer);
    int outcomes[2] = {0};
    for (size_t i = footer.sections, offset = sizeof(frl_checkpoint_header); i > 0;
         i--, offset += entry.bytes) {
        memcpy(&entry, file.data + file.size - sizeof footer - i * sizeof entry, sizeof entry);
        bool has_indices =
            strstr(entry.name, "replay") || strstr(entry.name, "ring") || strstr(entry.name, "rollout");
        for (int try = 0; is_worth_spoiling(&entry) && try < (has_indices ? 6 * tries : tries); try++) {
            frl_buffer_clear(&spoilt);
            frl_buffer_append(&spoilt, file.data, file.size);
            spoil(spoilt.data + offset, entry.bytes, &rng);
            outcomes[try_to_go_on(&r, job, &spoilt)]++;
        }
    }
    ck_assert(outcomes[false] > 10 && outcomes[true] > 10);
    frl_buffer_free(&spoilt);
    frl_buffer_free(&file);
    resumable_close(&r);
}

START_TEST(spoilt_counters_and_indices_are_refused_or_harmless) {
    static const char *const jobs[][6] = {
        {"dqn", "replay_sampler=prioritized", "n_steps=3", "buffer_size=40"},
        {"dqn", "replay_sampler=prioritized", "buffer_size=300", "device=reference"},
        {"dqn", "replay_sampler=without_replacement", "buffer_size=17", "pacing=free"},
        {"ppo", "target_kl=0.1"},
        {"a2c", "pacing=free", "normalize=true"},
    };
    const char *wanted = getenv("FASTRL_MIXTURES");
    frl_run_dir *run = resumable_run_dir();
    for (size_t i = 0; i < FRL_COUNT(jobs); i++) {
        tiny_job job;
        tiny_job_begin(&job, frl_algorithm_find(jobs[i][0]), FRL_ACTION_DISCRETE);
        ck_assert(tiny_job_offer(&job, "n_envs=2") && tiny_job_offer(&job, "steps=96") &&
                  tiny_job_offer(&job, "chunk_steps=4") && tiny_job_offer(&job, "net_arch=[]"));
        for (const char *const *setting = jobs[i] + 1; *setting; setting++)
            ck_assert(tiny_job_offer(&job, *setting));
        check_job(&job, wanted ? (int)strtol(wanted, NULL, 10) : 2, run);
    }
    FRL_ASSERT_OK(frl_run_dir_close(run, &error), error);
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("checkpoint_contents", spoilt_counters_and_indices_are_refused_or_harmless);
}
