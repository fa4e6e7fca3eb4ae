#include "core/job/rows/rows.h"

static bool has_lambda(const frl_settings *s) {
    return s->estimator == FRL_GAE || s->estimator == FRL_TD_LAMBDA;
}

static bool clips_values(const frl_settings *s) {
    return s->clip_range_vf.initial > 0;
}

static bool uses_rmsprop(const frl_settings *s) {
    return s->use_rms_prop;
}

// clang-format off
static const frl_setting rows[] = {
    {"n_steps", &frl_type_count, FIELD(n_steps), .defaults = {{"ppo", "2048"}, {"a2c", "5"}, {"reinforce", "1000"}},
     .by_policy = {{"ppo", "Lstm", "128"}}, FROM(1, FRL_MAX_BATCH_ROWS),
     .section = "On-policy learning",
     .help = "Steps of each env in one rollout."},
    {"n_epochs", &frl_type_count, FIELD(n_epochs), .defaults = {{"ppo", "10"}}, FROM(1, FRL_MAX_REPEATS),
     .help = "Passes over each rollout."},
    {"estimator", &frl_type_word, FIELD(estimator), .defaults = {{"ppo a2c", "gae"}},
     .words = WORDS([FRL_GAE] = "gae", [FRL_TD0] = "td0", [FRL_TD1] = "td1", [FRL_TD_LAMBDA] = "td_lambda"),
     .help = "How returns and advantages are estimated. `gae` and `td_lambda` come to the same numbers."},
    {"gae_lambda", &frl_type_number, FIELD(gae_lambda), .defaults = {{"ppo", "0.95"}, {"a2c", "1"}}, FROM(0, 1),
     .needed = {has_lambda, "estimator", "unless estimator is gae or td_lambda"},
     .help = "The estimator's lambda, from one-step (0) to Monte Carlo (1)."},
    {"baseline", &frl_type_bool, FIELD(baseline), .defaults = {{"reinforce", "true"}},
     .help = "Learn a value network, and take its values off the returns."},
    {"bootstrap_truncated", &frl_type_bool, FIELD(bootstrap_truncated), .defaults = {{"on-policy", "true"}},
     .needed = {frl_has_baseline, "baseline", "without a baseline"},
     .help = "An episode that a time limit ends is still worth its last state's value. `false` makes that state terminal."},
    {"clip_range", &frl_type_schedule, FIELD(clip_range), .defaults = {{"ppo", "0.2"}},
     ABOVE(0, LARGE),
     .help = "How far from 1 the probability ratio may move before it is clipped."},
    {"clip_range_vf", &frl_type_schedule_or_null, FIELD(clip_range_vf), .defaults = {{"ppo", "null"}},
     ABOVE(0, LARGE),
     .help = "How far a value may move during a rollout's updates before it is clipped, in the rewards' units."},
    {"pessimistic_value_loss", &frl_type_bool, FIELD(pessimistic_value_loss), .defaults = {{"ppo", "false"}},
     .needed = {clips_values, "clip_range_vf", "while clip_range_vf is null"},
     .help = "Take the larger of the clipped and the unclipped value's loss, as CleanRL does."},
    {"target_kl", &frl_type_number_or_null, FIELD(target_kl), .defaults = {{"ppo", "null"}}, ABOVE(0, LARGE),
     .help = "A rollout's updates end before the first minibatch whose `approx_kl` is over 1.5 times this."},
    {"normalize_advantage", &frl_type_bool, FIELD(normalize_advantage),
     .defaults = {{"ppo", "true"}, {"on-policy", "false"}},
     .help = "Standardise the advantages of each update."},
    {"ent_coef", &frl_type_fixed_number, FIELD(ent_coef), .defaults = {{"on-policy", "0"}},
     FROM(-LARGE, LARGE),
     .help = "Weight of the entropy bonus."},
    {"vf_coef", &frl_type_number, FIELD(vf_coef), .defaults = {{"on-policy", "0.5"}}, FROM(0, LARGE),
     .needed = {frl_has_baseline, "baseline", "without a baseline"},
     .help = "Weight of the value loss."},
    {"max_grad_norm", &frl_type_number, FIELD(max_grad_norm), .defaults = {{"on-policy", "0.5"}},
     ABOVE(0, LARGE),
     .help = "A longer gradient is scaled down to this norm."},
    {"use_rms_prop", &frl_type_bool, FIELD(use_rms_prop), .defaults = {{"a2c", "true"}},
     .help = "Step with RMSprop rather than Adam."},
    {"rms_prop_eps", &frl_type_number, FIELD(rms_prop_eps), .defaults = {{"a2c", "1e-5"}}, FROM(1e-30, LARGE),
     .needed = {uses_rmsprop, "use_rms_prop", "unless use_rms_prop is true"},
     .help = "What RMSprop adds to the root of the mean square, before it divides by it."},
    {"rms_prop_tf_like", &frl_type_bool, FIELD(rms_prop_tf_like), .defaults = {{"a2c", "false"}},
     .needed = {uses_rmsprop, "use_rms_prop", "unless use_rms_prop is true"},
     .help = "Stable-Baselines3's RMSpropTFLike: mean squares start at 1, and `rms_prop_eps` goes under the root."},
};
// clang-format on

const frl_setting_rows frl_on_policy_rows = {rows, FRL_COUNT(rows)};
