// The table of algorithms.
#pragma once

#include "core/env/spaces.h"

typedef struct frl_learner frl_learner;

typedef struct {
    const char *name;
    const char *summary;
    bool on_policy;
    bool offline; // learns from a dataset alone, which fills its replay
    bool box_actions;
    bool discrete_actions;
    bool multiple_choices; // multi-discrete and multi-binary actions
    bool needs_bounds;     // on every dimension of a box
    void (*build)(frl_learner *learner);
} frl_algorithm;

const frl_algorithm *frl_algorithm_at(int index); // NULL past the end
const frl_algorithm *frl_algorithm_find(const char *name);
bool frl_algorithm_takes(const frl_algorithm *algorithm, frl_action_kind actions);
const char *frl_algorithm_kind(const frl_algorithm *algorithm); // "on-policy", "off-policy" or "offline"

void frl_build_bc(frl_learner *learner);
void frl_build_cql(frl_learner *learner);
void frl_build_iql(frl_learner *learner);
void frl_build_ppo(frl_learner *learner);
void frl_build_a2c(frl_learner *learner);
void frl_build_reinforce(frl_learner *learner);
void frl_build_dqn(frl_learner *learner);
void frl_build_td3(frl_learner *learner);
void frl_build_sac(frl_learner *learner);
void frl_build_redq(frl_learner *learner);
void frl_build_tqc(frl_learner *learner);
void frl_build_crossq(frl_learner *learner);
