"""Stable-Baselines3 as a referee: a small env, a record of its steps, and its tensors by our names."""

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnvWrapper
from trainer_probe import TERMINATED, TRUNCATED

OBSERVATIONS, ACTIONS = 5, 3

torch.set_num_threads(1)  # its threads spin against each other on a busy machine


class Drift(gym.Env):
    """Episodes end by termination, by truncation, and sometimes by both at once."""

    def __init__(self, action_space):
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (OBSERVATIONS,), np.float32)
        self.action_space = action_space

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.age = 0
        self.state = self.np_random.normal(1, 2, OBSERVATIONS)
        return self.state.astype(np.float32), {}

    def step(self, action):
        self.age += 1
        self.state = 0.8 * self.state + self.np_random.normal(size=OBSERVATIONS) + np.mean(action)
        reward = float(np.float32(self.state[0] - np.sum(np.square(action))))
        return self.state.astype(np.float32), reward, self.np_random.random() < 0.15, self.age == 4, {}


class Recorder(VecEnvWrapper):
    """Keeps the raw steps in the layout of a chunk."""

    def __init__(self, slots, discrete=False, action_space=None, env_class=Drift):
        if action_space is None:
            action_space = gym.spaces.Discrete(ACTIONS) if discrete else gym.spaces.Box(-1, 1, (ACTIONS,))
        super().__init__(DummyVecEnv([lambda: env_class(action_space)] * slots))
        self.forget()

    def forget(self):
        self.observations, self.rewards, self.flags, self.final_observations = [], [], [], []

    def reset(self):
        self.observations.append(self.venv.reset())
        return self.observations[-1].copy()

    def step_wait(self):
        observations, rewards, dones, infos = self.venv.step_wait()
        self.observations.append(observations.copy())
        self.rewards.append(rewards.copy())
        self.flags.append([self.flag(done, info) for done, info in zip(dones, infos, strict=True)])
        self.final_observations += [i["terminal_observation"] for i in infos if "terminal_observation" in i]
        return observations, rewards, dones, infos

    @staticmethod
    def flag(done, info):
        return TRUNCATED if info["TimeLimit.truncated"] else TERMINATED if done else 0

    def chunk(self, actions, log_probs):
        assert {TERMINATED, TRUNCATED} <= set(np.ravel(self.flags))
        names = ("observations", "rewards", "flags", "final_observations")
        return {"actions": actions, "log_probs": log_probs, **{name: getattr(self, name) for name in names}}


def name_layers(name, *members):
    """Maps each of fastrl's states to the tensors that lie end to end in it.

    A member is a list of layers, and a layer is a list of Linear modules whose outputs are joined.
    """
    return {
        f"{name}.{i}.{part}": [getattr(module, part) for member in members for module in member[i]]
        for i in range(len(members[0]))
        for part in ("weight", "bias")
    }


def linears(sequential):
    return [[module] for module in sequential if isinstance(module, torch.nn.Linear)]


def narrow(linear, inputs):
    """Makes a Linear module read only its first inputs. Its optimiser must not have stepped yet."""
    linear.weight.data = linear.weight.data[:, :inputs].clone()
    linear.register_forward_pre_hook(lambda _, given: given[0][:, :inputs])


def flat(tensors):
    return np.concatenate([tensor.detach().numpy().ravel() for tensor in tensors])


def assert_close(ours, theirs, what, tolerance=1e-3):
    scale = np.linalg.norm(theirs)
    assert scale > 0, f"{what} is zero"
    error = np.linalg.norm(np.ravel(ours) - np.ravel(theirs)) / scale
    assert error < tolerance, f"{what} is off by {error:.2g}"


class History:
    """The weights before and after each update, and each update's gradients."""

    def __init__(self):
        self.weights, self.gradients = [], []

    def note_ours(self, trainer, names, trained):
        if self.weights:
            self.gradients.append({name: trainer.read(name, gradient=True).ravel() for name in trained})
        self.weights.append({name: trainer.read(name).ravel() for name in names})

    def note_theirs(self, tensors):
        self.weights.append({name: flat(parts) for name, parts in tensors.items()})

    def assert_matches(self, theirs, updates):
        assert len(self.gradients) == len(theirs.gradients) == updates
        for update in range(updates):
            assert self.gradients[update].keys() == theirs.gradients[update].keys()
            for name, gradient in theirs.gradients[update].items():
                assert_close(self.gradients[update][name], gradient, f"update {update}: gradient of {name}")
            for name, weights in theirs.weights[update].items():
                # A target network's step is only some hundred times float32's spacing.
                rounding = (
                    np.linalg.norm(np.spacing(np.float32(weights))) if name.startswith("target.") else 0
                )
                ours, expected = self.change(update, name), theirs.change(update, name)
                error = np.linalg.norm(ours - expected)
                assert error <= 1e-3 * np.linalg.norm(expected) + rounding, (
                    f"update {update}: change of {name}"
                )

    def change(self, update, name):
        return self.weights[update + 1][name] - self.weights[update][name]
