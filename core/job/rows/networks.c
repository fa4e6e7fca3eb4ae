#include "core/job/rows/rows.h"

#include <strings.h>

static bool has_hidden_layers(const frl_settings *s) {
    return s->net_arch.actor.count + s->net_arch.critic.count > 0;
}

static bool has_hidden_critic_layers(const frl_settings *s) {
    return s->net_arch.critic.count > 0;
}

// Every observation is one row, whatever its parts, so the two names give the same network.
static bool parse_policy(const frl_setting *row, const frl_yaml *node, frl_settings *s, frl_error *error) {
    return strcasecmp(node->text, "MultiInputPolicy") == 0 || frl_type_word.parse(row, node, s, error);
}

static struct json_t *policy_to_json(const frl_setting *row, const frl_settings *s) {
    return frl_type_word.to_json(row, s);
}

static const frl_setting_type policy = {parse_policy, policy_to_json, "WORDS or MultiInputPolicy", false};

// clang-format off
#define IN_CRITIC_LAYERS .needed = {has_hidden_critic_layers, "net_arch", "without hidden layers in the critics"}

static const frl_setting rows[] = {
    {"policy", &policy, .defaults = {{"all", "MlpPolicy"}}, .words = WORDS("MlpPolicy"),
     .later_words = WORDS("CnnPolicy", "MlpLstmPolicy", "CnnLstmPolicy"),
     .section = "Networks",
     .help = "The kind of network. Both flatten the observation, images too, into one row."},
    {"net_arch", &frl_type_net_arch,
     .defaults = {{"on-policy", "[64, 64]"}, {"ddpg td3", "[400, 300]"},
                  {"crossq", "{pi: [256, 256], qf: [1024, 1024]}"}, {"all", "[256, 256]"}},
     .except = "dqn", FROM(1, FRL_MAX_LAYER_WIDTH),
     .help = "Hidden layers of the actor and of the critic, which share none. `[]` is a linear model."},
    {"net_arch.pi", &frl_type_layers, FIELD(net_arch.actor), .defaults = {{"all", NULL}},
     .except = "dqn", FROM(1, FRL_MAX_LAYER_WIDTH),
     .help = "Hidden layers of the actor."},
    {"net_arch.vf", &frl_type_layers, FIELD(net_arch.critic), .defaults = {{"on-policy", NULL}},
     FROM(1, FRL_MAX_LAYER_WIDTH),
     .needed = {frl_has_baseline, "baseline", "without a baseline"},
     .help = "Hidden layers of the value network."},
    {"net_arch.qf", &frl_type_layers, FIELD(net_arch.critic), .defaults = {{"off-policy cql iql", NULL}},
     .except = "dqn", FROM(1, FRL_MAX_LAYER_WIDTH),
     .help = "Hidden layers of each Q network, and of IQL's value network."},
    {"net_arch", &frl_type_layers, FIELD(net_arch.critic), .defaults = {{"dqn", "[64, 64]"}},
     FROM(1, FRL_MAX_LAYER_WIDTH),
     .help = "Hidden layers of the Q network. `[]` is a linear model."},
    {"activation_fn", &frl_type_word, FIELD(activation_fn),
     .defaults = {{"on-policy", "tanh"}, {"all", "relu"}},
     .words = WORDS([FRL_RELU] = "relu", [FRL_TANH] = "tanh", [FRL_ELU] = "elu",
                    [FRL_LEAKY_RELU] = "leaky_relu"),
     .later_words = WORDS("gelu", "silu", "selu", "mish", "sigmoid"),
     .needed = {has_hidden_layers, "net_arch", "without hidden layers"},
     .help = "What follows each hidden layer. PyTorch's names, such as `nn.ReLU`, work too."},
    {"ortho_init", &frl_type_bool, FIELD(ortho_init), .defaults = {{"on-policy", "true"}},
     .help = "Start from orthogonal weights."},
    {"log_std_init", &frl_type_number, FIELD(log_std_init), .defaults = {{"on-policy bc iql", "0"}},
     FROM(-20, 20),
     .help = "The first log standard deviation of continuous actions."},
    {"n_critics", &frl_type_count, FIELD(n_critics),
     .defaults = {{"ddpg", "1"}, {"redq", "10"}, {"sac td3 tqc crossq cql iql", "2"}}, FROM(1, FRL_MAX_CRITICS),
     .help = "Q networks, which run as one ensemble."},
    {"layer_norm", &frl_type_bool, FIELD(layer_norm), .defaults = {{"sac redq tqc", "false"}}, IN_CRITIC_LAYERS,
     .help = "Normalise each hidden layer of the critics, before its activation."},
    {"dropout_rate", &frl_type_number, FIELD(dropout_rate), .defaults = {{"sac redq tqc", "0"}}, FROM(0, 0.99),
     IN_CRITIC_LAYERS,
     .help = "The share of the critics' hidden units that each pass drops, in the targets too."},

    {"learning_rate", &frl_type_schedule, FIELD(learning_rate),
     .defaults = {{"a2c", "7e-4"}, {"dqn cql", "1e-4"}, {"reinforce ddpg td3 crossq", "1e-3"},
                  {"iql", "cos_3e-4"}, {"all", "3e-4"}},
     FROM(0, LARGE),
     .section = "Learning",
     .help = "The optimiser's step size. `lin_3e-4` falls linearly to zero over `steps`, and `cos_3e-4` as a cosine."},
    {"qf_learning_rate", &frl_type_schedule_or_null, FIELD(qf_learning_rate),
     .defaults = {{"sac ddpg td3 redq tqc crossq", "null"}, {"cql iql", "3e-4"}}, ABOVE(0, LARGE),
     .help = "The critics' step size, where it differs from `learning_rate`."},
    {"policy_delay", &frl_type_count, FIELD(policy_delay),
     .defaults = {{"td3", "2"}, {"crossq", "3"}, {"redq", "20"}, {"sac ddpg tqc", "1"}}, FROM(1, FRL_MAX_REPEATS),
     .help = "Updates of the critics for each update of the actor."},
    {"gamma", &frl_type_number, FIELD(gamma), .defaults = {{"online cql iql", "0.99"}}, FROM(0, 1),
     .help = "The discount."},
    {"batch_size", &frl_type_count, FIELD(batch_size),
     .defaults = {{"ppo", "64"}, {"dqn", "32"}, {"off-policy offline", "256"}}, FROM(1, FRL_MAX_BATCH_ROWS),
     .help = "Rows in one update."},
};
// clang-format on

const frl_setting_rows frl_networks_rows = {rows, FRL_COUNT(rows)};
