#include "core/job/rows/rows.h"

static bool prioritizes(const frl_settings *settings) {
    return settings->replay_sampler == FRL_PRIORITIZED;
}

static bool priorities_differ(const frl_settings *settings) {
    return settings->prioritized_replay_alpha > 0;
}

// The algorithms whose replay feeds a TD error.
#define TD "off-policy cql iql"
#define IF_PRIORITIZED .needed = {prioritizes, "replay_sampler", "unless replay_sampler is prioritized"}
#define IF_PRIORITIES_DIFFER                                                       \
    IF_PRIORITIZED, .also_needed = {priorities_differ, "prioritized_replay_alpha", \
                                    "while prioritized_replay_alpha is 0"}

// clang-format off
static const frl_setting rows[] = {
    {"buffer_size", &frl_type_count, FIELD(buffer_size), .defaults = {{"off-policy", "1000000"}},
     FROM(1, FRL_MAX_BUFFER_SIZE), .section = "Replay",
     .help = "Transitions that replay holds, over all envs. A large one holds fewer if episodes average under 16 steps."},
    {"n_steps", &frl_type_count, FIELD(return_steps), .defaults = {{TD, "1"}}, FROM(1, FRL_MAX_RETURN_STEPS),
     .help = "Steps of real rewards in a target, before it takes the critic's value."},
    {"env_frame_stack", &frl_type_count, FIELD(env_frame_stack), .defaults = {{"off-policy offline", "1"}},
     FROM(1, FRL_MAX_FRAME_STACK),
     .help = "Frames that the env itself has stacked along each image's channels. Replay then stores each once."},
    {"replay_storage", &frl_type_word, FIELD(replay_storage), .defaults = {{"off-policy offline", "memory"}},
     .words = WORDS("memory", "mmap"),
     .help = "`mmap` keeps replay in a file on the run directory's disk, so that it may be larger than memory."},
    {"replay_sampler", &frl_type_word, FIELD(replay_sampler), .defaults = {{TD, "uniform"}},
     .words = WORDS("uniform", "without_replacement", "prioritized"),
     .help = "How a batch is drawn: independently, in shuffled passes, or in proportion to TD errors."},
    {"replay_sampler", &frl_type_word, FIELD(replay_sampler), .defaults = {{"bc", "uniform"}},
     .words = WORDS("uniform", "without_replacement"),
     .help = "How a batch is drawn: independently, or in shuffled passes. There is no TD error to prioritise by."},
    {"prioritized_replay_alpha", &frl_type_number, FIELD(prioritized_replay_alpha), .defaults = {{TD, "0.6"}},
     FROM(0, 1), IF_PRIORITIZED,
     .help = "A priority is the size of the TD error to this power. 0 is uniform."},
    {"prioritized_replay_beta0", &frl_type_number, FIELD(prioritized_replay_beta0), .defaults = {{TD, "0.4"}},
     FROM(0, 1), IF_PRIORITIES_DIFFER,
     .help = "The power of the importance weights at the start. It rises linearly to 1 at the step budget."},
    {"prioritized_replay_eps", &frl_type_number, FIELD(prioritized_replay_eps), .defaults = {{TD, "1e-6"}},
     ABOVE(0, LARGE), IF_PRIORITIES_DIFFER,
     .help = "Added to the size of each TD error, so that every transition can be drawn again."},
};
// clang-format on

const frl_setting_rows frl_replay_rows = {rows, FRL_COUNT(rows)};
