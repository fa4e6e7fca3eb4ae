"""Envs for the tests of the Python package."""

import gymnasium
import numpy as np
from gymnasium import spaces

TINY = {"algo": "a2c", "steps": 20, "net_arch": [8], "eval_episodes": 2, "progress": False}


class Pays(gymnasium.Env):
    """Three steps, each of which pays `reward`. An episode's return shows what reached the env."""

    observation_space = spaces.Box(-1, 1, (2,))
    action_space = spaces.Discrete(2)

    def __init__(self, reward=1.0):
        self.reward = reward

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.zeros(2, np.float32), {}

    def step(self, action):
        self.steps += 1
        return np.zeros(2, np.float32), self.reward, self.steps == 3, False, {}


class Mixed(gymnasium.Env):
    """Every kind of observation, and masks. It replays one episode, whose return depends on each action."""

    STEPS = 12
    observation_space = spaces.Dict(
        {
            "a/b": spaces.Box(-9, 9, (2, 2), np.float64),
            "cell": spaces.Discrete(3, start=-1),
            "pair": spaces.Tuple([spaces.MultiDiscrete([2, 4], start=[1, 0]), spaces.MultiBinary(2)]),
            7: spaces.Box(0, 255, (1,), np.uint8),
        }
    )
    action_space = spaces.MultiDiscrete([[2], [3]], start=[[-1], [0]])

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(1)
        self.steps = 0
        return self.observe(), {}

    def observe(self):
        return self.observation_space.sample() | {7: np.array([self.steps % 2], np.uint8)}

    def action_masks(self):
        return np.array([True, True, *(np.arange(3) != self.steps // 2 % 3)])

    def step(self, action):
        assert self.action_space.contains(action)
        self.steps += 1
        reward = (3 * action[0, 0] + action[1, 0]) * np.sin(self.steps)
        return self.observe(), reward, self.steps == self.STEPS, False, {}


class Slides(gymnasium.Env):
    """The same five pictures in each episode, whose return depends on each action."""

    observation_space = spaces.Box(0, 255, (9, 7, 3), np.uint8)
    action_space = spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        self.pictures = list(np.random.default_rng(0).integers(256, size=(6, 9, 7, 3), dtype=np.uint8))
        return self.pictures[-1], {}

    def step(self, action):
        self.pictures.pop()
        return self.pictures[-1], action[0] * len(self.pictures), len(self.pictures) == 1, False, {}

    def render(self):
        return self.pictures[-1].repeat(4, axis=0).repeat(4, axis=1)

    def score(self, episode):
        observation, _ = self.reset()
        total, ended = 0, False
        while not ended:
            observation, reward, ended, *_ = self.step(episode.predict(observation))
            total += reward
        return total
