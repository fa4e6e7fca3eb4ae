"""Several rollouts in a row, collected by Stable-Baselines3 and learnt by both sides from one start."""

import numpy as np
import pytest
import torch
from image_referee import name_encoder
from sb3_referee import ACTIONS, OBSERVATIONS, Recorder, assert_close, flat, linears, name_layers
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import unwrap_vec_wrapper
from trainer_probe import Trainer, TransposingTrainer

ROLLOUTS, SLOTS = 4, 4

both_spaces = pytest.mark.parametrize("discrete", [False, True], ids=["box", "discrete"])


def updates_made(trainer):
    return trainer.library.probe_updates(trainer.handle)


def linear(initial):
    return lambda remaining: remaining * initial


def our_shuffle(trainer, run, size):
    rows = trainer.indices(run, 0, size, size)
    return rows % SLOTS * (size // SLOTS) + rows // SLOTS  # theirs are in [slot][step] order


def name_rnn(name, rnn):
    parts = ("weight_ih", "bias_ih", "weight_hh", "bias_hh")
    layers = range(rnn.num_layers if rnn else 0)
    return {f"{name}.rnn.{i}.{part}": [getattr(rnn, f"{part}_l{i}")] for i in layers for part in parts}


def name_tensors(model, critic=True):
    policy = model.policy
    tensors = name_layers("actor", [*linears(policy.mlp_extractor.policy_net), [policy.action_net]])
    tensors |= name_encoder("actor", policy.pi_features_extractor)
    tensors |= name_rnn("actor", getattr(policy, "lstm_actor", None))
    if critic:
        tensors |= name_layers("critic", [*linears(policy.mlp_extractor.value_net), [policy.value_net]])
        tensors |= name_rnn("critic", getattr(policy, "lstm_critic", None))
    if not policy.share_features_extractor:
        tensors |= name_encoder("critic", policy.vf_features_extractor)
    if getattr(policy, "critic", None):
        tensors |= name_layers("critic.projection", [[policy.critic]])
    return tensors | ({"log_std": [policy.log_std]} if hasattr(policy, "log_std") else {})


def recurrent_states(model):
    """The actor's state at each step, as a chunk has it. sb3-contrib stores them before it zeroes them."""
    if not hasattr(model.policy, "lstm_actor"):
        return {}
    buffer = model.rollout_buffer
    parts = [buffer.hidden_states_pi]
    if not isinstance(model.policy.lstm_actor, torch.nn.GRU):
        parts.append(buffer.cell_states_pi)
    states = np.concatenate(parts, axis=-1).swapaxes(1, 2).reshape(*buffer.episode_starts.shape, -1)
    return {"states": states * (1 - buffer.episode_starts[..., None])}


class TerminalLimits(Recorder):
    """Records truncations, but hides them from the model, which then takes them for terminations."""

    def step_wait(self):
        *step, infos = super().step_wait()
        return *step, [info | {"TimeLimit.truncated": False} for info in infos]


def follow(build_dir, job, model, train, spaces=None):
    """Compares each rollout's change of the weights, and returns the number of updates that each took.

    `train(trainer, rollout, chunk)` makes the referee's updates, and `model.env` has a Recorder. `spaces` are
    Trainer's arguments, if the env is not the usual one.
    """
    recorder, buffer = unwrap_vec_wrapper(model.env, Recorder), model.rollout_buffer
    steps = (ROLLOUTS + 1) * SLOTS * model.n_steps  # one more, so that no schedule reaches zero
    job = {"steps": steps, "n_envs": SLOTS, "n_steps": model.n_steps} | job
    tensors = name_tensors(model, job.get("baseline", True))
    model.set_logger(Logger(None, []))
    _, callback = model._setup_learn(steps)
    ours, theirs = [], []
    model.policy.optimizer.register_step_post_hook(lambda *_: theirs.append(None))

    trainer_class = TransposingTrainer if model.use_sde else Trainer
    observations = (
        OBSERVATIONS if recorder.observation_space.shape == (OBSERVATIONS,) else recorder.observation_space
    )
    spaces = spaces or (observations, ACTIONS, recorder.action_space.shape == ())
    with trainer_class(build_dir, job, *spaces) as trainer:
        for name, parts in tensors.items():
            trainer.write(name, flat(parts))
        for rollout in range(ROLLOUTS):
            model.collect_rollouts(model.env, callback, buffer, model.n_steps)
            model._update_current_progress_remaining(model.num_timesteps, steps)
            chunk = recorder.chunk(buffer.actions.copy(), buffer.log_probs.copy()) | recurrent_states(model)
            recorder.forget()
            recorder.observations.append(chunk["observations"][-1])

            before = {name: (trainer.read(name).ravel(), flat(parts)) for name, parts in tensors.items()}
            trainer.learn(**chunk)
            train(trainer, rollout, chunk)
            ours.append(updates_made(trainer) - sum(ours))
            assert sum(ours) == len(theirs), f"rollout {rollout}"
            for name, (our_start, their_start) in before.items():
                changes = trainer.read(name).ravel() - our_start, flat(tensors[name]) - their_start
                assert_close(*changes, f"rollout {rollout}: change of {name}")
    return ours
