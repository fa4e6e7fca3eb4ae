// A sweep file. Its jobs' names become folders, so each must be a plain name of its own.
#include "core/job/sweep_file.h"

#include "tests/fuzz/fuzz.h"

#include <string.h>

static void check_names(const frl_sweep *sweep) {
    FUZZ_REQUIRE(sweep->job_count >= 1 && sweep->job_count % sweep->point_count == 0);
    for (int i = 0; i < sweep->job_count; i++) {
        const char *name = sweep->jobs[i].name;
        FUZZ_REQUIRE(name[0] && name[0] != '.' && !strchr(name, '/') && strlen(name) < FRL_MAX_NAME_BYTES);
        for (int other = 0; other < FRL_MIN(i, sweep->point_count + 1); other++)
            FUZZ_REQUIRE(strcmp(name, sweep->jobs[other].name) != 0);
    }
}

static void run(const uint8_t *data, size_t size) {
    frl_sweep sweep;
    frl_error error = {0};
    if (frl_sweep_parse(&sweep, "sweep.yaml", data, size, NULL, &error))
        check_names(&sweep);
    else
        fuzz_check_refusal(&error);
    frl_sweep_free(&sweep);
}

static void prepare(void) {
    fuzz_add_text_seed("name: first\nalgo: ppo\nenv: CartPole-v1\nseeds: 2\n"
                       "grid:\n  learning_rate: [3e-4, lin_3e-3]\n  net_arch: [[16], {pi: [8], vf: []}]\n");
    fuzz_add_text_seed("{env: Pendulum-v1, seeds: [3, 1], grid: {algo: [sac, td3], n_steps: &n [1, 2]}}");
    fuzz_add_text_seed(
        "{algo: bc, env: Small, seeds: 1, grid: {dataset: [a/b.hdf5, '../c d', \"a_b.hdf5\"]}}");
    static const char *const words[] = {"name", "seeds", "grid", "..", "/", "[", "]"};
    fuzz_add_words(words, FRL_COUNT(words));
    fuzz_add_yaml_words();
}

const fuzz_target fuzz_sweep_file = {"sweep_file", 3000, 1024, prepare, run, fuzz_mutate_text};
