"""A2C against Stable-Baselines3's own train(), and REINFORCE against autograd on its equations."""

import numpy as np
import pytest
import torch
from on_policy_referee import ROLLOUTS, SLOTS, both_spaces, follow, linear, name_tensors
from sb3_referee import Recorder, assert_close, flat
from stable_baselines3 import A2C
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from trainer_probe import TERMINATED

STEPS = 13
TUNED = {"gae_lambda": 0.8, "gamma": 0.9, "ent_coef": 0.05, "vf_coef": 0.3, "normalize_advantage": True}


def assert_gradients_match(trainer, tensors):
    """The referee's have been clipped in place, so only the direction is left to compare."""
    ours = {name: trainer.read(name, gradient=True).ravel() for name in tensors}
    theirs = {name: flat(part.grad for part in parts) for name, parts in tensors.items()}
    our_norm, their_norm = (np.linalg.norm(np.concatenate([*side.values()])) for side in (ours, theirs))
    for name in tensors:
        assert_close(ours[name] / our_norm, theirs[name] / their_norm, f"gradient of {name}")


@both_spaces
@pytest.mark.parametrize(
    ("ours_only", "theirs_only", "shared"),
    [
        pytest.param({}, {}, {}, id="defaults"),
        pytest.param({"device": "reference"}, {}, {"rms_prop_eps": 1e-2}, id="reference"),
        pytest.param({"estimator": "td0"}, {"gae_lambda": 0}, {"use_rms_prop": False}, id="adam-td0"),
        pytest.param(
            {"rms_prop_tf_like": True},
            {"policy_kwargs": {"optimizer_class": RMSpropTFLike, "optimizer_kwargs": {"eps": 0.3}}},
            {"rms_prop_eps": 0.3, "learning_rate": 0.1},
            id="tf-like",
        ),
        pytest.param(
            {"threads": 3, "learning_rate": "lin_2e-3"},
            {"learning_rate": linear(2e-3)},
            TUNED | {"max_grad_norm": 100, "rms_prop_eps": 1e-2},
            id="tuned",
        ),
    ],
)
def test_a2c_matches(build_dir, discrete, ours_only, theirs_only, shared):
    model = A2C("MlpPolicy", Recorder(SLOTS, discrete), n_steps=STEPS, seed=3, **theirs_only, **shared)

    def train(trainer, rollout, chunk):
        model.train()
        assert_gradients_match(trainer, name_tensors(model))
        for name in ("policy_loss", "value_loss", "explained_variance"):
            theirs = model.logger.name_to_value[f"train/{name}"]
            assert trainer.read(f"metric.losses/{name}").item() == pytest.approx(theirs, rel=1e-3, abs=1e-4)

    assert follow(build_dir, {"algo": "a2c", **ours_only, **shared}, model, train) == [1] * ROLLOUTS


@pytest.mark.parametrize("network", [{"log_std_init": -1}, {"log_std_init": -2, "squash_output": True}])
def test_a2c_with_sde_matches(build_dir, network):
    shared = {"use_sde": True, "sde_sample_freq": 4, "ent_coef": 0.05}
    model = A2C("MlpPolicy", Recorder(SLOTS), n_steps=STEPS, seed=3, policy_kwargs=dict(network), **shared)

    def train(trainer, rollout, chunk):
        model.train()
        assert_gradients_match(trainer, name_tensors(model))

    assert follow(build_dir, {"algo": "a2c", **network, **shared}, model, train) == [1] * ROLLOUTS


def monte_carlo_returns(chunk, gamma, value):
    """Each step's discounted rewards up to its episode's end or a cut, plus the value of the rest."""
    rewards, flags = np.array(chunk["rewards"]), np.array(chunk["flags"])
    following = np.array(chunk["observations"][1:])
    following[flags != 0] = chunk["final_observations"]
    returns = np.zeros_like(rewards)
    for start, slot in np.ndindex(rewards.shape):
        last = next((step for step in range(start, STEPS) if flags[step, slot]), STEPS - 1)
        rest = 0 if flags[last, slot] == TERMINATED else value(following[last, slot])
        returns[start, slot] = sum(
            gamma**k * r for k, r in enumerate([*rewards[start : last + 1, slot], rest])
        )
    return torch.tensor(returns).ravel()


@both_spaces
@pytest.mark.parametrize("baseline", [False, True], ids=["plain", "baseline"])
def test_reinforce_matches(build_dir, discrete, baseline):
    # The model only lends its networks, its Adam and its collection.
    model = A2C("MlpPolicy", Recorder(SLOTS, discrete), 1e-3, STEPS, use_rms_prop=False, seed=3)
    policy = model.policy

    def value(observation):
        return policy.predict_values(torch.tensor(observation[None])).item() if baseline else 0

    def train(trainer, rollout, chunk):
        returns = monte_carlo_returns(chunk, 0.9, value)
        observations = torch.tensor(np.array(chunk["observations"][:-1])).flatten(0, 1)
        actions = torch.tensor(chunk["actions"]).flatten(0, 1).squeeze(1)
        values, log_probs, entropy = policy.evaluate_actions(observations, actions)
        errors = returns - values.ravel() if baseline else returns
        loss = -(errors.detach() * log_probs).mean() + 0.5 * errors.square().mean() - 0.05 * entropy.mean()
        policy.optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), 0.5)
        policy.optimizer.step()
        assert_gradients_match(trainer, name_tensors(model, baseline))

    job = {"algo": "reinforce", "baseline": baseline, "gamma": 0.9, "ent_coef": 0.05, "learning_rate": 1e-3}
    assert follow(build_dir, job, model, train) == [1] * ROLLOUTS
