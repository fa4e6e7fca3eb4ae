// fastrl-actor with the probe envs. `probe-actor score POLICY EPISODES SEED` prints a policy's mean return.
#include "backends/backends.h"
#include "client/actor/actor.h"
#include "core/base/file.h"
#include "core/env/evaluate.h"
#include "tests/system/probe_envs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static int score(const char *path, const char *episodes, const char *seed) {
    frl_evaluation_config config = {
        .seed = strtoull(seed, NULL, 10),
        .episodes = (int)strtol(episodes, NULL, 10),
        .max_steps = 100000,
    };
    frl_error error;
    frl_buffer file = {0};
    frl_policy *policy = NULL;
    frl_evaluation result = {0};
    bool scored = frl_file_read(path, FRL_MAX_POLICY_BYTES, &file, &error) &&
                  (policy = frl_policy_decode(file.data, file.size, &error)) &&
                  (config.env = frl_env_find(probe_catalog(), frl_policy_env(policy), &error)) &&
                  frl_evaluate(&config, policy, frl_cpu_backend(), &result, &error);
    if (scored)
        printf("%.17g\n", result.return_mean);
    else
        fprintf(stderr, "%s\n", error.message);
    if (policy)
        frl_policy_destroy(policy);
    frl_buffer_free(&file);
    return scored ? 0 : 1;
}

int main(int argc, char **argv) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); // some probes crash on purpose
    if (argc == 5 && strcmp(argv[1], "score") == 0) {
        frl_backends_init();
        return score(argv[2], argv[3], argv[4]);
    }
    return frl_actor_main(argc, argv, probe_catalog());
}
