"""DQN, DDPG and TD3 against Stable-Baselines3's whole learn(), with the same start and randomness.

So the bursts, the schedules and the moves of the targets are compared too. The referee goes first, and fastrl
then learns from the steps that it took.
"""

import numpy as np
import pytest
import torch
from image_referee import name_encoder, pictured
from sb3_referee import (
    ACTIONS,
    OBSERVATIONS,
    Drift,
    History,
    Recorder,
    assert_close,
    flat,
    linears,
    name_layers,
)
from soft_referee import name_critics, their_kwargs
from stable_baselines3 import DDPG, DQN, TD3
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import LinearSchedule
from trainer_probe import Trainer


def name_network(name, network, layers):
    return name_layers(name, linears(layers)) | name_encoder(name, network.features_extractor)


def name_tensors(model):
    """The trained tensors, and the targets."""
    if isinstance(model, DQN):
        online, target = model.q_net, model.q_net_target
        return name_network("q", online, online.q_net), name_network("target.q", target, target.q_net)
    return (
        name_network("actor", model.actor, model.actor.mu) | name_critics("critics", model.critic),
        name_network("target.actor", model.actor_target, model.actor_target.mu)
        | name_critics("target.critics", model.critic_target),
    )


def make_model(model_class, network, shared, slots, policy="MlpPolicy", space=None):
    if isinstance(shared.get("learning_rate"), str):
        shared = shared | {"learning_rate": LinearSchedule(float(shared["learning_rate"][4:]), 0, 1)}
    env = Recorder(slots, discrete=model_class is DQN, env_class=Drift if space is None else pictured(space))
    model = model_class(policy, env, policy_kwargs=their_kwargs(network), seed=1, **shared)
    model.set_logger(Logger(None, []))
    for parts in name_tensors(model)[1].values():  # so that a move shows even before the first update
        for part in parts:
            part.data += 0.05 * torch.randn_like(part)
    return model


def learn_theirs(model, steps, trainer, monkeypatch):
    history, (trained, targets) = History(), name_tensors(model)
    own_sample = model.replay_buffer.sample

    def sample(rows, env):
        history.note_theirs(trained | targets)
        history.gradients.append({})
        if model.n_envs > 1:
            return own_sample(rows, env)
        indices = trainer.indices(len(history.gradients) - 1, 0, rows, model.replay_buffer.size())
        return model.replay_buffer._get_samples(indices)

    def smoothing_noise(like, mean, std):
        if isinstance(model, DDPG):  # it draws noise and clips it to nothing
            return torch.ones_like(like)
        return mean + std * torch.tensor(trainer.noise(len(history.gradients) - 1, 0, *like.shape))

    # Read as they are made: DQN then clips them in place, and TD3's actor adds to the critics'.
    def backward(loss, own_backward=torch.Tensor.backward):
        own_backward(loss)
        group = "q." if isinstance(model, DQN) else "actor." if history.gradients[-1] else "critics."
        history.gradients[-1] |= {
            name: flat(part.grad for part in parts)
            for name, parts in trained.items()
            if name.startswith(group)
        }

    monkeypatch.setattr(model.replay_buffer, "sample", sample)
    monkeypatch.setattr(torch.Tensor, "normal_", smoothing_noise)
    monkeypatch.setattr(torch.Tensor, "backward", backward)
    model.learn(steps)
    history.note_theirs(trained | targets)
    return history


def learn_both(build_dir, monkeypatch, model_class, ours_only, network, shared):
    model = make_model(model_class, network, shared, ours_only.get("n_envs", 1))
    return learn_beside(build_dir, monkeypatch, model, ours_only | network | shared)


def learn_beside(build_dir, monkeypatch, model, settings, observation=OBSERVATIONS):
    trained, targets = name_tensors(model)
    job = {"algo": type(model).__name__.lower(), "chunk_steps": 1000} | settings
    with Trainer(build_dir, job, observation, ACTIONS, discrete=isinstance(model, DQN)) as trainer:
        for name, parts in (trained | targets).items():
            trainer.write(name, flat(parts))
        theirs = learn_theirs(model, job["steps"], trainer, monkeypatch)
        actions = model.replay_buffer.actions[: model.replay_buffer.size()]
        ours = History()
        trainer.before_update = lambda: ours.note_ours(trainer, trained | targets, trained)
        trainer.learn(**model.env.chunk(actions, np.zeros(actions.shape[:2])))
        trainer.before_update()

    assert len(ours.gradients) == len(theirs.gradients) >= 10
    for update, weights in enumerate(theirs.weights):
        for name in targets:
            assert_close(ours.weights[update][name], weights[name], f"before update {update}: {name}", 1e-4)
    return ours, theirs


SMALL = {"net_arch": [24, 17]}
EARLY = {"learning_starts": 50, "batch_size": 37}


@pytest.mark.parametrize(
    ("model_class", "ours_only", "network", "shared"),
    [
        pytest.param(DQN, {"steps": 160}, {}, {}, id="dqn-defaults"),
        pytest.param(
            DQN,
            {"steps": 100, "threads": 3},
            {"net_arch": [33, 21, 17], "activation_fn": "tanh"},
            EARLY | {"target_update_interval": 6, "tau": 0.1, "learning_rate": "lin_1e-2", "gamma": 0.9},
            id="dqn-soft-targets",
        ),
        pytest.param(
            DQN,
            {"steps": 80, "device": "reference"},
            SMALL,
            EARLY
            | {"target_update_interval": 15, "train_freq": 5, "gradient_steps": 3, "learning_rate": 1e-2}
            | {"max_grad_norm": 0.3},
            id="dqn-clipped",
        ),
        pytest.param(TD3, {"steps": 111}, {}, {}, id="td3-defaults"),
        pytest.param(
            TD3,
            {"steps": 64, "threads": 3},
            {"net_arch": {"pi": [40], "qf": [33, 21, 17]}, "activation_fn": "tanh", "n_critics": 3},
            EARLY
            | {"policy_delay": 3, "target_policy_noise": 0.8, "target_noise_clip": 0.9, "train_freq": 4}
            | {"gradient_steps": -1, "tau": 0.05, "gamma": 0.9, "learning_rate": "lin_1e-2"},
            id="td3-ragged",
        ),
        pytest.param(
            TD3, {"steps": 62, "device": "reference"}, SMALL, EARLY | {"policy_delay": 1}, id="td3-undelayed"
        ),
        pytest.param(DDPG, {"steps": 111}, {}, {}, id="ddpg-defaults"),
        pytest.param(DDPG, {"steps": 62}, SMALL | {"n_critics": 2}, EARLY | {"tau": 0.1}, id="ddpg-twins"),
    ],
)
def test_updates_match(build_dir, monkeypatch, model_class, ours_only, network, shared):
    assert_steps_match(*learn_both(build_dir, monkeypatch, model_class, ours_only, network, shared))


def assert_steps_match(ours, theirs):
    """A delayed actor keeps its last gradient. That it takes no step shows in its weights."""
    for update, expected in enumerate(theirs.gradients):
        ours.gradients[update] = {name: ours.gradients[update][name] for name in expected}
    ours.assert_matches(theirs, len(theirs.gradients))


@pytest.mark.filterwarnings("ignore:The number of environments")
@pytest.mark.parametrize(("slots", "interval"), [(3, 14), (4, 16), (5, 2)])
def test_dqns_target_moves_at_the_same_steps_with_several_envs(build_dir, monkeypatch, slots, interval):
    shared = EARLY | {"target_update_interval": interval, "tau": 0.05, "train_freq": 2, "learning_rate": 0}
    learn_both(build_dir, monkeypatch, DQN, {"steps": 60 * slots, "n_envs": slots}, SMALL, shared)


@pytest.mark.parametrize(("episodes", "gradient_steps"), [(1, -1), (3, 4)])
def test_bursts_that_count_episodes_match(build_dir, monkeypatch, episodes, gradient_steps):
    shared = EARLY | {"train_freq": (episodes, "episode"), "gradient_steps": gradient_steps}
    # Stable-Baselines3 finishes its episodes, and fastrl stops at `steps`: take a number that suits both.
    steps = make_model(DDPG, SMALL, shared, 1).learn(80).num_timesteps
    ours, theirs = learn_both(build_dir, monkeypatch, DDPG, {"steps": steps}, SMALL, shared)
    ours.assert_matches(theirs, len(theirs.gradients))
