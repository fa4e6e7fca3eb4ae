"""Off-policy updates with images against Stable-Baselines3's and sb3-contrib's: gradients, steps and targets."""

from pathlib import Path
from typing import Any

import gymnasium as gym
import pytest
import torch
from image_referee import CHANNELS_FIRST, CHANNELS_LAST, NUMBERS, TWO_CAMERAS, image
from sb3_contrib import TQC, CrossQ
from soft_referee import Match
from stable_baselines3 import DQN, SAC, TD3
from test_sb3_contrib import CrossqMatch
from test_sb3_dqn_td3 import assert_steps_match, learn_beside, make_model

SCALED = gym.spaces.Box(0, 1, (2, 36, 37))
SPACES = {
    "first": ("CnnPolicy", CHANNELS_FIRST, {}),
    "last": ("CnnPolicy", CHANNELS_LAST, {}),
    "dict": ("MultiInputPolicy", TWO_CAMERAS, {}),
    "flattened": ("MlpPolicy", image(2, 5, 7), {}),
    "floats": ("CnnPolicy", SCALED, {"normalize_images": False}),
    "floats-in-dict": (
        "MultiInputPolicy",
        gym.spaces.Dict(map=SCALED, x=NUMBERS),
        {"normalize_images": False},
    ),
}
WIDTHS = {"CnnPolicy": {"features_dim": 12}, "MultiInputPolicy": {"cnn_output_dim": 12}}
SHARED = {"share_features_extractor": True}
SMALL = {"batch_size": 9, "buffer_size": 200, "tau": 0.1}


def case(name: str, network: dict[str, Any]) -> tuple[str, gym.Space, dict[str, Any]]:
    policy, space, more = SPACES[name]
    widths = {"features_extractor_kwargs": WIDTHS[policy]} if policy in WIDTHS else {}
    return policy, space, network | more | widths


def standardize(layer: torch.nn.Module, inputs: Any, outputs: torch.Tensor) -> torch.Tensor:
    mean, std = outputs.transpose(0, 1).flatten(1).mean(1), outputs.std(0).mean()
    layer.weight.data, layer.bias.data = layer.weight.data / std, (layer.bias.data - mean) / std
    return layer.forward(*inputs)


def sharpened(match: Match) -> Match:
    """PyTorch's first weights give nearly the same features for every image. Gradients then cancel, and Adam
    makes whole steps of the rounding that is left. So each layer is made to spread the images out."""
    model = match.model
    observations = model.replay_buffer.sample(32).observations
    for network in model.policy.children():
        extractor = network.features_extractor
        layers = [m for m in extractor.modules() if isinstance(m, torch.nn.Conv2d | torch.nn.Linear)]
        hooks = [layer.register_forward_hook(standardize) for layer in layers]
        with torch.no_grad():
            network.extract_features(observations, extractor)
        for hook in hooks:
            hook.remove()
    match.widen()
    return match


@pytest.mark.parametrize(
    ("model_class", "name", "network", "ours_only"),
    [
        (DQN, "last", {}, {}),
        (DQN, "dict", {"net_arch": [16]}, {"threads": 2}),
        (DQN, "flattened", {"net_arch": [16]}, {}),
        (DQN, "floats", {}, {}),
        (TD3, "first", {"net_arch": [16]}, {}),
        (TD3, "last", {"net_arch": [16]} | SHARED, {"threads": 2}),
        (TD3, "floats-in-dict", {"net_arch": [16]}, {}),
        (TD3, "dict", {"net_arch": [16]} | SHARED, {}),
    ],
)
def test_dqn_and_td3_match(
    build_dir: Path,
    monkeypatch: pytest.MonkeyPatch,
    model_class: type,
    name: str,
    network: dict[str, Any],
    ours_only: dict[str, Any],
) -> None:
    policy, space, network = case(name, network)
    shared = SMALL | {"learning_starts": 40, "train_freq": 1, "learning_rate": 1e-4}
    shared |= {"target_update_interval": 3} if model_class is DQN else {}
    model = make_model(model_class, network, shared, 1, policy, space)
    job = {"policy": policy, "steps": 50} | ours_only | network | shared
    assert_steps_match(*learn_beside(build_dir, monkeypatch, model, job, space))


@pytest.mark.parametrize(
    ("model_class", "name", "network", "shared"),
    [
        (SAC, "last", {}, {"target_update_interval": 2}),
        (SAC, "first", SHARED, {}),
        (SAC, "dict", {}, {}),
        (SAC, "dict", SHARED, {"target_update_interval": 3}),
        (TQC, "first", SHARED | {"n_quantiles": 5}, {}),
    ],
)
def test_soft_actor_critics_match(
    build_dir: Path,
    monkeypatch: pytest.MonkeyPatch,
    model_class: type,
    name: str,
    network: dict[str, Any],
    shared: dict[str, Any],
) -> None:
    policy, space, network = case(name, network | {"net_arch": [16]})
    match = Match(model_class, monkeypatch, {"policy": policy}, network, SMALL | shared, space)
    sharpened(match).check(build_dir, space)


@pytest.mark.parametrize("sharing", [{}, SHARED], ids=["apart", "shared"])
def test_crossq_matches(build_dir: Path, monkeypatch: pytest.MonkeyPatch, sharing: dict[str, Any]) -> None:
    """sb3-contrib has no CnnPolicy for it, but takes the extractor."""
    _, space, network = case("first", sharing | {"net_arch": [16], "features_extractor_class": "NatureCNN"})
    match = CrossqMatch(
        CrossQ, monkeypatch, {}, network, {"batch_size": 16, "buffer_size": 200, "learning_rate": 1e-4}, space
    )
    sharpened(match).check(build_dir, space)
