"""Asymmetric actor-critics against Stable-Baselines3's own updates, with the actor's first layer narrowed."""

import pytest
from on_policy_referee import SLOTS
from sb3_contrib import TQC
from sb3_referee import ACTIONS, OBSERVATIONS, Recorder, narrow
from soft_referee import Match
from stable_baselines3 import PPO, SAC, TD3
from test_sb3_dqn_td3 import EARLY, SMALL, assert_steps_match, learn_beside, make_model
from test_sb3_ppo import BOLD, STEPS, follow_ppo

VISIBLE = 3
OBSERVATION = {"kind": "box", "size": OBSERVATIONS, "critic_only_size": OBSERVATIONS - VISIBLE}


@pytest.mark.parametrize("shared", [{}, {"use_sde": True}], ids=["plain", "sde"])
def test_ppo_matches(build_dir, monkeypatch, shared):
    model = PPO("MlpPolicy", Recorder(SLOTS), n_steps=STEPS, seed=2, **BOLD, **shared)
    narrow(model.policy.mlp_extractor.policy_net[0], VISIBLE)
    follow_ppo(build_dir, monkeypatch, shared, model, (OBSERVATION, ACTIONS))


@pytest.mark.parametrize(
    ("model_class", "ours_only"),
    [(SAC, {"normalize": {"clip_obs": 2, "clip_reward": 1}}), (TQC, {"device": "reference"})],
    ids=["sac-normalised", "tqc"],
)
def test_soft_actor_critics_match(build_dir, monkeypatch, model_class, ours_only):
    match = Match(model_class, monkeypatch, ours_only, {"net_arch": [16]}, {"batch_size": 40})
    narrow(match.model.actor.latent_pi[0], VISIBLE)
    match.widen()
    match.check(build_dir, OBSERVATION)


def test_td3_matches_across_its_delay(build_dir, monkeypatch):
    model = make_model(TD3, SMALL, EARLY, 1)
    for actor in (model.actor, model.actor_target):
        narrow(actor.mu[0], VISIBLE)
    job = {"steps": 62, "threads": 2} | SMALL | EARLY
    assert_steps_match(*learn_beside(build_dir, monkeypatch, model, job, OBSERVATION))
