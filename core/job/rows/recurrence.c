#include "core/job/rows/rows.h"

static bool recurs(const frl_settings *s) {
    return frl_policy_recurs(s->policy);
}

// clang-format off
#define IF_RECURRENT .needed = {recurs, "policy", "unless policy is recurrent, such as MlpLstmPolicy"}
#define AND_BASELINE .also_needed = {frl_has_baseline, "baseline", "without a baseline"}

static const frl_setting rows[] = {
    {"recurrent_cell", &frl_type_word, FIELD(recurrence.cell), .defaults = {{"on-policy", "lstm"}},
     .words = WORDS([FRL_LSTM] = "lstm", [FRL_GRU] = "gru"), IF_RECURRENT,
     .section = "Recurrent policies",
     .help = "The kind of recurrent layer. The settings below keep their names for a GRU."},
    {"lstm_hidden_size", &frl_type_count, FIELD(recurrence.hidden_size), .defaults = {{"on-policy", "256"}},
     FROM(1, FRL_MAX_RECURRENT_WIDTH), IF_RECURRENT,
     .help = "Units in each recurrent layer."},
    {"n_lstm_layers", &frl_type_count, FIELD(recurrence.layers), .defaults = {{"on-policy", "1"}},
     FROM(1, FRL_MAX_RECURRENT_LAYERS), IF_RECURRENT,
     .help = "Recurrent layers, one on another, ahead of `net_arch`."},
    {"enable_critic_lstm", &frl_type_bool, FIELD(recurrence.for_critic), .defaults = {{"on-policy", "true"}},
     IF_RECURRENT, AND_BASELINE,
     .help = "The critic has recurrent layers of its own. Without these or `shared_lstm`, it has one linear "
             "layer in their place."},
    {"shared_lstm", &frl_type_bool, FIELD(recurrence.shared), .defaults = {{"on-policy", "false"}},
     IF_RECURRENT, AND_BASELINE,
     .help = "The critic reads the actor's recurrent layers, and does not train them. "
             "It needs `enable_critic_lstm: false`."},
};
// clang-format on

const frl_setting_rows frl_recurrence_rows = {rows, FRL_COUNT(rows)};
