"""Ten SAC updates against Stable-Baselines3's own train(), from the same weights, batches and noise."""

import numpy as np
import pytest
import torch
from sb3_referee import ACTIONS, OBSERVATIONS, History, Recorder, flat, linears, name_layers
from stable_baselines3 import SAC
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecNormalize
from trainer_probe import Trainer

UPDATES, WARM_UP = 10, 150
ACTIVATIONS = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh, "elu": torch.nn.ELU}


def name_tensors(model):
    actor = model.actor
    tensors = name_layers("actor", [*linears(actor.latent_pi), [actor.mu, actor.log_std]])
    tensors |= name_layers("critics", *map(linears, model.critic.q_networks))
    if model.log_ent_coef is not None:
        tensors["log_alpha"] = [model.log_ent_coef]
    return tensors, name_layers("target.critics", *map(linears, model.critic_target.q_networks))


def widen(model, monkeypatch):
    """Where actions saturate, float32 leaves SB3's own 1 - tanh^2 off by more than the tolerance."""
    model.policy.double()
    if model.log_ent_coef is not None:
        model.log_ent_coef.data = model.log_ent_coef.data.double()
    monkeypatch.setattr(torch.Tensor, "float", torch.Tensor.double)
    monkeypatch.setattr(model.replay_buffer, "to_torch", lambda array: torch.tensor(array).double())


def undo_wrapper_quirks(model, env, chunk):
    """VecNormalize counts the observation after the last step, and hands replay clipped final ones."""
    seen = chunk["observations"][:-1]
    env.obs_rms.mean, env.obs_rms.var = np.mean(seen, (0, 1)), np.var(seen, (0, 1))
    ends = np.flatnonzero(chunk["flags"])
    model.replay_buffer.next_observations[ends, 0] = chunk["final_observations"]


def train_theirs(model, trainer, trained, targets, monkeypatch):
    history = History()
    rows = model.batch_size

    # The actor's backward pass adds to the critics' gradients, so each is read as its optimiser steps.
    def note_gradients(optimizer, *_):
        own = {id(p) for group in optimizer.param_groups for p in group["params"]}
        for name, parts in trained.items():
            if id(parts[0]) in own:
                history.gradients[-1][name] = flat(part.grad for part in parts)

    def sample(*_, **__):
        update = len(history.gradients)
        history.gradients.append({})
        history.note_theirs(trained | targets)
        noise[:] = [trainer.noise(update, which, rows, ACTIONS) for which in (0, 1)]  # next_obs, then obs
        return model.replay_buffer._get_samples(
            trainer.indices(update, 0, rows, WARM_UP), model.get_vec_normalize_env()
        )

    noise = []
    monkeypatch.setattr(model.replay_buffer, "sample", sample)
    monkeypatch.setattr(
        torch.distributions.normal, "_standard_normal", lambda *_, **__: torch.tensor(noise.pop())
    )
    for optimizer in filter(None, (model.actor.optimizer, model.critic.optimizer, model.ent_coef_optimizer)):
        optimizer.register_step_pre_hook(note_gradients)
    model.train(UPDATES, rows)
    history.note_theirs(trained | targets)
    return history


@pytest.mark.parametrize(
    ("ours_only", "network", "shared"),
    [
        pytest.param({}, {}, {}, id="defaults"),
        pytest.param({"device": "reference"}, {"net_arch": [32, 32]}, {"batch_size": 50}, id="reference"),
        pytest.param(
            {"threads": 3},
            {"net_arch": {"pi": [40], "qf": [33, 21, 17]}, "activation_fn": "tanh", "n_critics": 3},
            {"batch_size": 37, "ent_coef": "auto_0.1", "target_entropy": -1.5, "gamma": 0.9, "tau": 0.05},
            id="ragged",
        ),
        pytest.param(
            {"threads": 1},
            {"net_arch": [24], "activation_fn": "elu", "n_critics": 1},
            {"batch_size": 64, "ent_coef": 0.2, "target_update_interval": 3, "learning_rate": 1e-3},
            id="fixed-temperature",
        ),
        pytest.param(
            {"normalize": {"clip_obs": 2, "clip_reward": 1}}, {"net_arch": [16]}, {}, id="normalised"
        ),
    ],
)
def test_updates_match(build_dir, monkeypatch, ours_only, network, shared):
    recorder = Recorder(1)
    env = VecNormalize(recorder, **ours_only["normalize"]) if "normalize" in ours_only else recorder
    policy_kwargs = network | {"activation_fn": ACTIVATIONS[network.get("activation_fn", "relu")]}
    model = SAC("MlpPolicy", env, learning_starts=WARM_UP, policy_kwargs=policy_kwargs, seed=1, **shared)
    model.set_logger(Logger(None, []))
    model.learn(WARM_UP)  # only collects
    chunk = recorder.chunk(model.replay_buffer.actions[:WARM_UP], np.zeros(WARM_UP))
    if network:  # small networks saturate on this env; the default one is compared in float32
        widen(model, monkeypatch)
        model.actor.log_std.bias.data[:2] = torch.tensor([2.0, 5.0])  # around its upper clamp, and past it
    trained, targets = name_tensors(model)

    job = {"algo": "sac", "steps": WARM_UP, "learning_starts": 0, "gradient_steps": UPDATES}
    job |= {"train_freq": WARM_UP, "chunk_steps": WARM_UP, **ours_only, **network, **shared}
    with Trainer(build_dir, job, OBSERVATIONS, ACTIONS) as trainer:
        for name, parts in (trained | targets).items():
            if name != "log_alpha":  # its first value comes from ent_coef
                trainer.write(name, flat(parts))
        ours = History()
        trainer.before_update = lambda: ours.note_ours(trainer, trained | targets, trained)
        trainer.learn(**chunk)
        trainer.before_update()
        if "normalize" in ours_only:
            undo_wrapper_quirks(model, env, chunk)
        ours.assert_matches(train_theirs(model, trainer, trained, targets, monkeypatch), UPDATES)
