// The interface between fastrl and a simulator in a shared library, for `--env plugin:LIB.so`. C99 or C++.
//
// A plug-in defines frl_plugin_entry and links nothing of fastrl's. Later versions only add fields at the
// ends of these structs, and fastrl reads no further than a plug-in's version has them, so it need not be
// rebuilt.
#ifndef FASTRL_PLUGIN_H
#define FASTRL_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FRL_PLUGIN_VERSION 1

// A run of an observation's numbers. Zero what you do not need.
typedef struct frl_plugin_part {
    const char *name; // NULL for an observation with only this part
    int size;
    int count,
        start; // with a count, each number is one of start, start + 1, ..., and fastrl makes it one-hot
    bool critic_only; // the policy does not see it; such parts come last
    int rank;         // of `shape`
    const int
        *shape; // of the array of this name, which consecutive parts may fill together; NULL for a vector
} frl_plugin_part;

// Where an image has its channels.
enum {
    FRL_PLUGIN_CHANNELS_BY_SHAPE, // first if no axis of a frame is shorter than its first, and else last
    FRL_PLUGIN_CHANNELS_FIRST,
    FRL_PLUGIN_CHANNELS_LAST
};

// A part of an observation that is an array of bytes, from 0 to 255. Zero what you do not need.
typedef struct frl_plugin_image {
    const char *name;  // NULL for an observation with only this part
    int rank;          // of `shape`: 2 to 4
    const int *shape;  // a frame is height x width, or has an axis of channels too
    int channel_order; // FRL_PLUGIN_CHANNELS_BY_SHAPE, ...
    bool stacked;      // the first axis counts the latest frames, oldest first; with four axes it always does
} frl_plugin_image;

// The kinds of action.
enum {
    FRL_PLUGIN_BOX,
    FRL_PLUGIN_DISCRETE, // has one dimension
    FRL_PLUGIN_MULTI_DISCRETE,
    FRL_PLUGIN_MULTI_BINARY
};

// One dimension of the action.
typedef struct frl_plugin_action {
    const char *name; // name all of them, or none
    float low, high;  // of a box; may be infinite
    int count, start; // of a discrete or multi-discrete one, which is start, start + 1, ...
} frl_plugin_action;

// The kinds of metric. The job's metric is the mean of:
enum {
    FRL_PLUGIN_EACH_STEP,   // all values
    FRL_PLUGIN_EPISODE_SUM, // each episode's sum
    FRL_PLUGIN_EPISODE_LAST // each episode's last value
};

// A batch of slots, each an independent copy of the simulation. fastrl owns it. A process may have several at
// once, for training and for evaluation, and makes one call at a time.
typedef struct frl_plugin_env frl_plugin_env;
struct frl_plugin_env {
    int slots;

    // For `open` to set; all zero before.
    void *data;              // yours
    int action_kind;         // FRL_PLUGIN_BOX, ...
    bool integer_actions;    // of a box with whole bounds: its numbers are rounded
    bool masked;             // `reset` and `step` write `masks`
    size_t state_bytes;      // of one slot, for `save` and `restore`
    double control_seconds;  // simulated time per step, if there is such a thing
    int action_rank;         // of `action_shape`
    const int *action_shape; // of an action that is no vector; read as soon as `open` returns

    // For `open` to call. They copy what they are given. A mistake is reported when `open` has returned.
    void (*add_observation)(frl_plugin_env *env, const frl_plugin_part *part);
    void (*add_action)(frl_plugin_env *env, const frl_plugin_action *action);

    // Also for `open`: the job's env_kwargs, by key or as one JSON object. A key that is not asked for is
    // refused, unless `kwargs_json` is called. A boolean is the number 0 or 1. Texts last until `close`.
    // In the JSON, the largest double stands for infinity.
    double (*kwarg_number)(frl_plugin_env *env, const char *key, double otherwise);
    const char *(*kwarg_text)(frl_plugin_env *env, const char *key, const char *otherwise);
    const char *(*kwargs_json)(frl_plugin_env *env);

    // At any time: the index of a metric named "reward/...", "termination/...", "info/..." or
    // "charts/success_rate". -1 for another name, or for one too many; in `open` that is a mistake.
    int (*add_metric)(frl_plugin_env *env, const char *name, int kind);

    // Both take printf's arguments, and are false: `return env->fail(env, "the solver gave %d", status);`
    bool (*fail)(frl_plugin_env *env, const char *format, ...);   // the simulator has failed
    bool (*refuse)(frl_plugin_env *env, const char *format, ...); // the user's input is wrong

    // From the end of `open` until `close`, these stay as they are. Each array has a row for each slot.
    int observation_size, action_size, mask_size, metrics_size; // of a row

    // For `step` to read.
    const bool *idle;      // leave this slot as it is
    const float *actions;  // within the bounds
    const uint64_t *seeds; // new at each step, for noise

    // For `reset` and `step` to write, all of a slot's row each time.
    float *observations; // the parts in their order; after a step that ends the episode, its last observation
    bool *masks; // for each choice of each dimension, whether it is allowed next; a binary one has two

    // For `step` to write. They are zero before it.
    float *rewards;
    bool *terminated; // the episode has reached its end
    bool *truncated;  // it is cut short, and what would follow still has value

    double *metrics; // see frl_plugin_report

    int failed_slot; // a `step` that fails may set it, for the message; -1 before

    // Images are parts too: `open` adds them ahead of any critic-only one. They take no room in
    // `observations`.
    void (*add_image)(frl_plugin_env *env, const frl_plugin_image *image);
    int pixels_size; // bytes of a row, from the end of `open`
    uint8_t *pixels; // for `reset` and `step` to write, as `observations`: the images in their order

    // For `step` to set along with `terminated`, where an episode is one life of a game that the next `reset`
    // goes on with. Returns and evaluations are then reported for whole games.
    bool *lost_life;
};

typedef struct frl_plugin {
    int version;           // FRL_PLUGIN_VERSION
    int max_episode_steps; // fastrl truncates an episode here, unless the job has another limit; 0 for none
    bool expensive;        // a step takes microseconds or more, so slots are worth spreading over processes

    // Declares the spaces, which may depend on env_kwargs but not on `slots`, and makes the slots.
    bool (*open)(frl_plugin_env *env);
    void (*close)(frl_plugin_env *env); // also after `open` has failed; may be NULL

    // Begins an episode in one slot: before its first step, and after each end. `step` never does.
    bool (*reset)(frl_plugin_env *env, int slot, uint64_t seed);
    bool (*step)(frl_plugin_env *env); // of all slots that are not idle

    // All that a slot's future depends on. `state` may be unaligned, and may go to another process, so it can
    // hold no pointer. Leave both NULL, and episodes begin anew when a job resumes.
    void (*save)(const frl_plugin_env *env, int slot, void *state);
    void (*restore)(frl_plugin_env *env, int slot, const void *state);
} frl_plugin;

// What a plug-in defines. The result must last.
#ifdef __GNUC__
__attribute__((visibility("default")))
#endif
const frl_plugin *
frl_plugin_entry(void);

// Gives a metric its value for this `reset` or `step`.
static inline void frl_plugin_report(frl_plugin_env *env, int slot, int metric, double value) {
    if (metric >= 0)
        env->metrics[(size_t)slot * (size_t)env->metrics_size + (size_t)metric] = value;
}

// Draws from [low, high) with SplitMix64, and moves the seed on.
static inline double frl_plugin_uniform(uint64_t *seed, double low, double high) {
    uint64_t bits = *seed += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return low + (high - low) * ((double)((bits ^ (bits >> 31)) >> 11) / 9007199254740992.0);
}

#ifdef __cplusplus
}
#endif

#endif
