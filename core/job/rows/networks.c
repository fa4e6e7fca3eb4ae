#include "core/job/rows/rows.h"

static bool has_hidden_layers(const frl_settings *s) {
    return s->net_arch.actor.count + s->net_arch.critic.count > 0;
}

static bool has_hidden_critic_layers(const frl_settings *s) {
    return s->net_arch.critic.count > 0;
}

// clang-format off
#define IN_CRITIC_LAYERS .needed = {has_hidden_critic_layers, "net_arch", "without hidden layers in the critics"}

static const frl_setting rows[] = {
    {"policy", &frl_type_word, FIELD(policy), .defaults = {{"all", "MlpPolicy"}},
     .words = WORDS(FRL_POLICY_KIND_NAMES),
     .section = "Networks",
     .help = "The kind of network. Mlp flattens the observation, Cnn convolves one that is an image, and "
             "MultiInput convolves each image of a Dict or Tuple. Lstm adds memory, on-policy only."},
    {"net_arch", &frl_type_net_arch,
     .defaults = {{"on-policy", "[64, 64]"}, {"ddpg td3", "[400, 300]"},
                  {"crossq", "{pi: [256, 256], qf: [1024, 1024]}"}, {"all", "[256, 256]"}},
     .by_policy = {{"on-policy", "Cnn", "[]"}, {"ddpg td3", "Cnn", "[256, 256]"}},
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
     .by_policy = {{"dqn", "Cnn", "[]"}}, FROM(1, FRL_MAX_LAYER_WIDTH),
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
};
// clang-format on

const frl_setting_rows frl_networks_rows = {rows, FRL_COUNT(rows)};
