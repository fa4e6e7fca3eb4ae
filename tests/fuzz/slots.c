// A byte that picks a built-in env, and then its saved state, as an actor gets it from a checkpoint or from
// another actor. What restores is stepped.
#include "backends/backends.h"
#include "core/env/collector.h"
#include "core/env/wrapper.h"
#include "core/job/job_file.h"
#include "core/job/trainer.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static const char *const envs[] = {"CartPole-v1", "Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0",
                                   "Pendulum-v1", "Hopper-v5",  "Reacher-v5"};
static const frl_transforms transforms = {.max_episode_steps = 7, .action_repeat = 2, .frame_stack = 2};
static const frl_order order = {.steps = 3};

typedef struct {
    frl_env_wrapper wrapper;
    frl_collector *collector;
    frl_trainer *trainer;
    frl_agent *agent;
} lease;

// They last for the process: a restore replaces all of a collector's state.
static const lease *lease_of(size_t env) {
    static lease leases[FRL_COUNT(envs)];
    static frl_core_budget budget = {.cores = 1};
    static const char job[] = "{algo: a2c, env: Any, net_arch: []}";
    lease *l = &leases[env];
    if (l->agent)
        return l;
    frl_error error;
    frl_settings settings;
    const frl_env_type *type = frl_env_find(frl_builtin_envs(), envs[env], &error);
    FUZZ_REQUIRE_OK(type && frl_job_parse("job", job, strlen(job), &settings, &error), error);
    frl_collector_config config = {
        .env = frl_env_wrap(&l->wrapper, type, transforms), .slots = 1, .max_steps = order.steps};
    FUZZ_REQUIRE_OK(l->collector = frl_collector_create(&config, &error), error);
    l->trainer = frl_trainer_create(&settings, frl_collector_spaces(l->collector), frl_cpu_backend(), &budget,
                                    (frl_trainer_hooks){0}, &error);
    FUZZ_REQUIRE_OK(l->trainer, error);
    FUZZ_REQUIRE_OK(l->agent = frl_agent_create(frl_trainer_policy(l->trainer), frl_cpu_backend(), &error),
                    error);
    return l;
}

static void run(const uint8_t *data, size_t size) {
    if (size == 0)
        return;
    const lease *l = lease_of(data[0] % FRL_COUNT(envs));
    frl_chunk chunk;
    frl_error error = {0};
    if (!frl_collector_restore(l->collector, data + 1, size - 1, &error))
        fuzz_check_refusal(&error);
    else if (!frl_collector_run(l->collector, l->agent, &order, &chunk, &error))
        FUZZ_REQUIRE_OK(error.code == FRL_ENV_FAILED || error.code == FRL_DIVERGED, error);
}

static size_t mutate(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    if (size == 0 || seed % 16 == 0)
        return LLVMFuzzerMutate(data, size, capacity);
    LLVMFuzzerMutate(data, size, size);
    return size;
}

static void prepare(void) {
    for (size_t env = 0; env < FRL_COUNT(envs); env++) {
        const lease *l = lease_of(env);
        frl_buffer seed = {0};
        frl_buffer_append(&seed, &(uint8_t){env}, 1);
        frl_chunk chunk;
        frl_error error;
        FUZZ_REQUIRE_OK(frl_collector_run(l->collector, l->agent, &order, &chunk, &error) &&
                            frl_collector_save(l->collector, &seed, &error),
                        error);
        fuzz_add_seed(seed.data, seed.size);
        frl_buffer_free(&seed);
    }
    fuzz_add_word("\xff\xff\xff\x7f");
}

const fuzz_target fuzz_slots = {"slots", 3000, 2048, prepare, run, mutate};
