// What actors send to the learner: raw steps of consecutive slots, as packed arrays in [step][slot] order.
#pragma once

#include "core/replay/env_totals.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    FRL_STEP_TERMINATED = 1, // the episode reached a terminal state; wins when both are set
    FRL_STEP_TRUNCATED = 2,  // the episode was cut short, so its final observation still has value
    FRL_STEP_UNSTABLE = 4,   // the simulation blew up; comes with one of the above
    FRL_STEP_LOST_LIFE = 8,  // with a termination: the game goes on, and is reported as one episode
    FRL_STEP_ENDED = FRL_STEP_TERMINATED | FRL_STEP_TRUNCATED,
};

// What every slot is to do in one round.
typedef struct {
    int64_t round;
    int64_t first_step; // steps that each slot took in earlier rounds, priming aside
    int steps;
    int random_steps; // this many come first and take uniform random actions
    bool priming;     // feeds only the normaliser: own streams, and the next round starts new episodes
} frl_order;

// A view: whoever filled it owns the arrays.
typedef struct {
    int64_t round;
    int first_slot;
    int slots;
    int steps;
    int ends;       // steps with a FRL_STEP_ENDED flag
    bool restarted; // every slot began a new episode with this chunk, as after a lost actor

    const float *observations;       // [steps + 1][slots][observation_size]; after an end, the reset's
    const float *actions;            // [steps][slots][action.size], as frl_exploration.stored_actions
    const float *log_probs;          // [steps][slots]; zero for random steps
    const float *rewards;            // [steps][slots]
    const uint8_t *flags;            // [steps][slots]
    const float *final_observations; // [ends][observation_size], in [step][slot] order
    frl_env_totals env_totals;

    int state_size;      // of a recurrent policy, and otherwise 0
    const float *states; // [steps][slots][state_size]: the policy's, as each step began
} frl_chunk;
