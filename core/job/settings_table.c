#include "core/job/settings_table.h"

#include "core/job/setting_types.h"

#include <string.h>

#define FIELD(member) .offset = offsetof(frl_settings, member), .size = sizeof(((frl_settings *)NULL)->member)
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define FROM(lowest, highest) .range = {lowest, highest, false}
#define ABOVE(too_low, highest) .range = {too_low, highest, true}
#define LARGE FRL_MAX_SETTING_MAGNITUDE

static bool has_hidden_layers(const frl_settings *s) {
    return s->net_arch.actor.count + s->net_arch.critic.count > 0;
}

static bool normalizes_observations(const frl_settings *s) {
    return s->normalize.norm_obs;
}

static bool normalizes_rewards(const frl_settings *s) {
    return s->normalize.norm_reward;
}

static bool learns_temperature(const frl_settings *s) {
    return s->ent_coef.automatic;
}

static bool evaluates(const frl_settings *s) {
    return s->eval_episodes > 0;
}

// clang-format off
static const frl_setting rows[] = {
    {"algo", &frl_type_algorithm, FIELD(algo), .defaults = {{"all", NULL}}, .section = "The job",
     .later_words = WORDS("a2c", "ddpg", "dqn", "td3"),
     .help = "The algorithm. Required."},
    {"env", &frl_type_text, FIELD(env), .defaults = {{"all", NULL}},
     .help = "The environment, as `fastrl-client envs` lists it. Required."},
    {"preset", &frl_type_preset, .defaults = {{"all", NULL}},
     .help = "Settings to start from, in place of the defaults."},
    {"steps", &frl_type_count, FIELD(steps), .defaults = {{"all", "100000"}}, FROM(1, FRL_MAX_STEPS),
     .alias = "n_timesteps",
     .help = "Env steps to train for, over all envs. Rounded up to whole rollouts or bursts."},
    {"seed", &frl_type_count, FIELD(seed), .defaults = {{"all", "0"}}, FROM(0, FRL_MAX_SEED),
     .help = "The source of every random stream."},
    {"n_envs", &frl_type_count, FIELD(n_envs), .defaults = {{"all", "1"}}, FROM(1, FRL_MAX_SLOTS),
     .help = "Copies of the env that step side by side."},

    {"policy", &frl_type_word, .defaults = {{"all", "MlpPolicy"}}, .words = WORDS("MlpPolicy"),
     .later_words = WORDS("CnnPolicy", "MultiInputPolicy", "MlpLstmPolicy", "CnnLstmPolicy"),
     .section = "Networks",
     .help = "The kind of network."},
    {"net_arch", &frl_type_net_arch, .defaults = {{"ppo", "[64, 64]"}, {"sac", "[256, 256]"}},
     FROM(1, FRL_MAX_LAYER_WIDTH),
     .help = "Hidden layers of the actor and of the critic, which share none. `[]` is a linear model."},
    {"net_arch.pi", &frl_type_layers, FIELD(net_arch.actor), .defaults = {{"all", NULL}},
     FROM(1, FRL_MAX_LAYER_WIDTH),
     .help = "Hidden layers of the actor."},
    {"net_arch.vf", &frl_type_layers, FIELD(net_arch.critic), .defaults = {{"on-policy", NULL}},
     FROM(1, FRL_MAX_LAYER_WIDTH),
     .help = "Hidden layers of the value network."},
    {"net_arch.qf", &frl_type_layers, FIELD(net_arch.critic), .defaults = {{"off-policy", NULL}},
     FROM(1, FRL_MAX_LAYER_WIDTH),
     .help = "Hidden layers of each Q network."},
    {"activation_fn", &frl_type_word, FIELD(activation_fn), .defaults = {{"ppo", "tanh"}, {"sac", "relu"}},
     .words = WORDS([FRL_RELU] = "relu", [FRL_TANH] = "tanh", [FRL_ELU] = "elu",
                    [FRL_LEAKY_RELU] = "leaky_relu"),
     .later_words = WORDS("gelu", "silu", "selu", "mish", "sigmoid"),
     .needed = {has_hidden_layers, "net_arch", "without hidden layers"},
     .help = "What follows each hidden layer. PyTorch's names, such as `nn.ReLU`, work too."},
    {"ortho_init", &frl_type_bool, FIELD(ortho_init), .defaults = {{"on-policy", "true"}},
     .help = "Start from orthogonal weights."},
    {"log_std_init", &frl_type_number, FIELD(log_std_init), .defaults = {{"on-policy", "0"}},
     FROM(-20, 20),
     .help = "The first log standard deviation of continuous actions."},
    {"n_critics", &frl_type_count, FIELD(n_critics), .defaults = {{"sac", "2"}},
     FROM(1, FRL_MAX_CRITICS),
     .help = "Q networks; the least of their values counts."},

    {"learning_rate", &frl_type_schedule, FIELD(learning_rate), .defaults = {{"all", "3e-4"}},
     FROM(0, LARGE),
     .section = "Learning",
     .help = "Adam's step size. `lin_3e-4` falls linearly to zero over `steps`."},
    {"gamma", &frl_type_number, FIELD(gamma), .defaults = {{"all", "0.99"}}, FROM(0, 1),
     .help = "The discount."},
    {"batch_size", &frl_type_count, FIELD(batch_size), .defaults = {{"ppo", "64"}, {"sac", "256"}},
     FROM(1, FRL_MAX_BATCH_ROWS),
     .help = "Rows in one update."},

    {"n_steps", &frl_type_count, FIELD(n_steps), .defaults = {{"ppo", "2048"}},
     FROM(1, FRL_MAX_BATCH_ROWS),
     .section = "On-policy learning",
     .help = "Steps of each env in one rollout."},
    {"n_epochs", &frl_type_count, FIELD(n_epochs), .defaults = {{"ppo", "10"}}, FROM(1, FRL_MAX_REPEATS),
     .help = "Passes over each rollout."},
    {"gae_lambda", &frl_type_number, FIELD(gae_lambda), .defaults = {{"ppo", "0.95"}}, FROM(0, 1),
     .help = "The advantage estimate, from one-step (0) to Monte Carlo (1)."},
    {"clip_range", &frl_type_schedule, FIELD(clip_range), .defaults = {{"ppo", "0.2"}},
     ABOVE(0, LARGE),
     .help = "How far from 1 the probability ratio may move before it is clipped."},
    {"normalize_advantage", &frl_type_bool, FIELD(normalize_advantage), .defaults = {{"ppo", "true"}},
     .help = "Standardise the advantages of each minibatch."},
    {"ent_coef", &frl_type_fixed_number, FIELD(ent_coef), .defaults = {{"on-policy", "0"}},
     FROM(-LARGE, LARGE),
     .help = "Weight of the entropy bonus."},
    {"vf_coef", &frl_type_number, FIELD(vf_coef), .defaults = {{"on-policy", "0.5"}}, FROM(0, LARGE),
     .help = "Weight of the value loss."},
    {"max_grad_norm", &frl_type_number, FIELD(max_grad_norm), .defaults = {{"ppo", "0.5"}},
     ABOVE(0, LARGE),
     .help = "A longer gradient is scaled down to this norm."},

    {"buffer_size", &frl_type_count, FIELD(buffer_size), .defaults = {{"off-policy", "1000000"}},
     FROM(1, INT32_MAX), .section = "Off-policy learning",
     .help = "Transitions that replay holds, over all envs."},
    {"learning_starts", &frl_type_count, FIELD(learning_starts), .defaults = {{"off-policy", "100"}},
     FROM(0, FRL_MAX_STEPS),
     .help = "Env steps with uniformly random actions before the first update."},
    {"train_freq", &frl_type_frequency, FIELD(train_freq), .defaults = {{"sac", "1"}},
     FROM(1, FRL_MAX_BATCH_ROWS),
     .help = "Steps of each env between bursts of updates."},
    {"gradient_steps", &frl_type_count_or_all, FIELD(gradient_steps), .defaults = {{"off-policy", "1"}},
     FROM(1, FRL_MAX_REPEATS),
     .help = "Updates in a burst. -1 is one for each env step collected."},
    {"tau", &frl_type_number, FIELD(tau), .defaults = {{"sac", "0.005"}}, FROM(0, 1),
     .help = "The share of the way that the target networks move when they are updated."},
    {"target_update_interval", &frl_type_count, FIELD(target_update_interval), .defaults = {{"sac", "1"}},
     FROM(1, FRL_MAX_REPEATS),
     .help = "Updates between moves of the target networks."},
    {"ent_coef", &frl_type_learned_number, FIELD(ent_coef), .defaults = {{"sac", "auto"}},
     FROM(0, LARGE),
     .help = "The temperature. `auto` learns it from 1, and `auto_0.1` from 0.1."},
    {"target_entropy", &frl_type_number_or_auto, FIELD(target_entropy), .defaults = {{"sac", "auto"}},
     FROM(-LARGE, LARGE), .needed = {learns_temperature, "ent_coef", "unless ent_coef is auto"},
     .help = "The entropy that a learned temperature aims for. `auto` is minus the size of an action."},

    {"normalize", &frl_type_normalize, .defaults = {{"all", "false"}},
     .section = "Observations, rewards and actions",
     .help = "Scale observations and rewards by running statistics. "
             "A mapping turns on what it does not turn off."},
    {"normalize.norm_obs", &frl_type_bool, FIELD(normalize.norm_obs), .defaults = {{"all", NULL}},
     .help = "Standardise observations."},
    {"normalize.norm_reward", &frl_type_bool, FIELD(normalize.norm_reward), .defaults = {{"all", NULL}},
     .help = "Divide rewards by the standard deviation of the discounted return."},
    {"normalize.clip_obs", &frl_type_number, FIELD(normalize.clip_obs), .defaults = {{"all", "10"}},
     ABOVE(0, LARGE),
     .needed = {normalizes_observations, "normalize.norm_obs", "unless normalize.norm_obs is true"},
     .help = "The largest magnitude of a normalised observation."},
    {"normalize.clip_reward", &frl_type_number, FIELD(normalize.clip_reward), .defaults = {{"all", "10"}},
     ABOVE(0, LARGE),
     .needed = {normalizes_rewards, "normalize.norm_reward", "unless normalize.norm_reward is true"},
     .help = "The largest magnitude of a normalised reward."},
    {"action_bounds", &frl_type_bounds, .defaults = {{"all", "null"}}, FROM(-LARGE, LARGE),
     .help = "Narrows every dimension of a continuous action. SAC needs it where the env gives no bounds."},

    {"eval_episodes", &frl_type_count, FIELD(eval_episodes), .defaults = {{"all", "10"}},
     FROM(0, FRL_MAX_REPEATS), .section = "Evaluation and metrics",
     .help = "Episodes in an evaluation, with deterministic actions. 0 turns evaluation off."},
    {"eval_every", &frl_type_count, FIELD(eval_every), .defaults = {{"all", "0"}},
     FROM(0, FRL_MAX_STEPS),
     .needed = {evaluates, "eval_episodes", "while eval_episodes is 0"},
     .help = "Env steps between evaluations. 0 evaluates only at the end."},
    {"eval_max_steps", &frl_type_count, FIELD(eval_max_steps), .defaults = {{"all", "10000"}},
     FROM(1, INT32_MAX), .needed = {evaluates, "eval_episodes", "while eval_episodes is 0"},
     .help = "An evaluation episode is cut off after this many steps."},
    {"log_every", &frl_type_count_or_auto, FIELD(log_every), .defaults = {{"all", "auto"}},
     FROM(1, FRL_MAX_STEPS),
     .help = "Env steps between metric points. `auto` follows from `steps`."},

    {"device", &frl_type_word, FIELD(device), .defaults = {{"all", "auto"}},
     .words = WORDS("auto", "cpu", "reference"), .later_words = WORDS("cuda", "opencl", "gpu", "mps"),
     .section = "How the job runs",
     .help = "What runs the learner. `reference` is slow, plain C for checking the others."},
    {"threads", &frl_type_count_or_auto, FIELD(threads), .defaults = {{"all", "auto"}},
     FROM(1, FRL_MAX_THREADS),
     .help = "Learner threads. `auto` follows from the job and the cores."},
    {"actors", &frl_type_count_or_auto, FIELD(actors), .defaults = {{"all", "auto"}},
     FROM(1, FRL_MAX_ACTORS),
     .help = "Processes that step the envs, at most `n_envs`. Their number does not change the result."},
    {"pacing", &frl_type_word, .defaults = {{"all", "lockstep"}}, .words = WORDS("lockstep"),
     .later_words = WORDS("free"),
     .help = "Actors and learner advance in rounds, so that timing never changes the result."},
    {"chunk_steps", &frl_type_count_or_auto, FIELD(chunk_steps),
     .defaults = {{"on-policy", "auto"}, {"off-policy", "16"}}, FROM(1, FRL_MAX_BATCH_ROWS),
     .help = "Steps of each env in one round. On-policy it must divide `n_steps`, and `auto` is `n_steps`."},
    {"policy_lag", &frl_type_count, FIELD(policy_lag), .defaults = {{"on-policy", "0"}, {"off-policy", "1"}},
     FROM(0, FRL_MAX_POLICY_LAG),
     .help = "Rounds by which the actors' weights trail the learner's. Above 0, acting overlaps learning."},
    {"actor_timeout", &frl_type_number, FIELD(actor_timeout_seconds), .defaults = {{"all", "60"}},
     ABOVE(0, FRL_MAX_ACTOR_TIMEOUT_SECONDS),
     .help = "Seconds without a finished env step after which an actor counts as stuck."},
};
// clang-format on

_Static_assert(FRL_COUNT(rows) <= FRL_MAX_SETTING_ROWS, "raise FRL_MAX_SETTING_ROWS");

const frl_setting *frl_setting_at(int index) {
    return index >= 0 && (size_t)index < FRL_COUNT(rows) ? &rows[index] : NULL;
}

int frl_setting_index(const frl_setting *row) {
    return (int)(row - rows);
}

bool frl_algos_cover(const char *algos, const frl_algorithm *algorithm) {
    return strcmp(algos, "all") == 0 || strcmp(algos, algorithm->name) == 0 ||
           strcmp(algos, algorithm->on_policy ? "on-policy" : "off-policy") == 0;
}

const frl_setting_default *frl_setting_default_for(const frl_setting *row, const frl_algorithm *algorithm) {
    for (int i = 0; i < FRL_MAX_SETTING_DEFAULTS && row->defaults[i].algos; i++)
        if (frl_algos_cover(row->defaults[i].algos, algorithm))
            return &row->defaults[i];
    return NULL;
}

const frl_setting *frl_setting_find(const char *name, const frl_algorithm *algorithm) {
    for (const frl_setting *row = rows; row < rows + FRL_COUNT(rows); row++) {
        bool named = strcmp(row->name, name) == 0 || (row->alias && strcmp(row->alias, name) == 0);
        if (named && (!algorithm || frl_setting_default_for(row, algorithm)))
            return row;
    }
    return NULL;
}

const char *frl_setting_part_name(const frl_setting *row, const frl_setting *whole) {
    size_t length = strlen(whole->name);
    return strncmp(row->name, whole->name, length) == 0 && row->name[length] == '.' ? row->name + length + 1
                                                                                    : NULL;
}
