"""PPO and A2C with images against Stable-Baselines3's own train(), over several rollouts in a row."""

import numpy as np
import pytest
from image_referee import CHANNELS_FIRST, CHANNELS_LAST, TWO_CAMERAS, pictured
from on_policy_referee import SLOTS, follow, our_shuffle
from sb3_referee import Recorder
from stable_baselines3 import A2C, PPO

STEPS, MINIBATCHES = 6, 2
FEATURES = {"features_extractor_kwargs": {"features_dim": 10}}
PART_FEATURES = {"features_extractor_kwargs": {"cnn_output_dim": 6}}
APART = {"share_features_extractor": False}


@pytest.mark.parametrize(
    ("policy", "space", "network"),
    [("CnnPolicy", CHANNELS_LAST, FEATURES), ("MultiInputPolicy", TWO_CAMERAS, PART_FEATURES | APART)],
    ids=["cnn", "multi-input-apart"],
)
def test_ppo_matches(build_dir, monkeypatch, policy, space, network):
    shared = {"batch_size": SLOTS * STEPS // MINIBATCHES, "n_epochs": 1, "learning_rate": 1e-4}
    recorder = Recorder(SLOTS, True, env_class=pictured(space))
    model = PPO(policy, recorder, n_steps=STEPS, seed=2, policy_kwargs=dict(network), **shared)

    def train(trainer, rollout, chunk):
        monkeypatch.setattr(
            np.random, "permutation", lambda size: our_shuffle(trainer, rollout * MINIBATCHES, size)
        )
        model.train()

    follow(build_dir, {"algo": "ppo", "policy": policy} | network | shared, model, train)


@pytest.mark.parametrize(
    ("policy", "space", "network"),
    [("CnnPolicy", CHANNELS_FIRST, FEATURES | APART), ("MultiInputPolicy", TWO_CAMERAS, PART_FEATURES)],
    ids=["cnn-apart", "multi-input"],
)
def test_a2c_matches(build_dir, policy, space, network):
    shared = {"learning_rate": 1e-4, "rms_prop_eps": 1e-3}
    recorder = Recorder(SLOTS, env_class=pictured(space))
    model = A2C(policy, recorder, n_steps=STEPS, seed=3, policy_kwargs=dict(network), **shared)
    follow(build_dir, {"algo": "a2c", "policy": policy} | network | shared, model, lambda *_: model.train())
