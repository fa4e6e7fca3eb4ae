"""Gymnasium envs for the tests of the bridge."""

import contextlib
import os
import sys
import threading
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces


class Scripted(gymnasium.Env):
    """Gives whatever the test has put in its attributes, and keeps what it is given."""

    def __init__(self, observation_space=None, action_space=None, **attributes):
        self.observation_space = spaces.Box(-9, 9, (2,)) if observation_space is None else observation_space
        self.action_space = spaces.Discrete(3) if action_space is None else action_space
        self.observation = self.observation_space.sample()
        self.reward, self.terminated, self.truncated, self.info = 0.0, False, False, {}
        self.actions, self.seeds, self.closed = [], [], 0
        vars(self).update(attributes)

    def reset(self, *, seed=None, options=None):
        self.seeds.append(seed)
        return self.observation, self.info

    def step(self, action):
        self.actions.append(action)
        return self.observation, self.reward, self.terminated, self.truncated, self.info

    def close(self):
        self.closed += 1


factory = None  # which a test in this process sets


class Bandit(gymnasium.Env):
    """Episodes of one step, which pay most for the action (0.8, 250)."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Box(np.array([0.0, -100]), np.array([1.0, 300]), dtype=np.float64)

    def reset(self, *, seed=None, options=None):
        return [1], {}

    def step(self, action):
        assert action in self.action_space
        return [1], -np.square((action - [0.8, 250]) / [1, 400]).sum(), True, False, {}


class Noisy(gymnasium.Env):
    """Prints in every way, leaves a thread running, and notes in its folder that it was closed."""

    observation_space = spaces.Dict(side=spaces.Discrete(3, start=-1), noise=spaces.Box(0, 1, (2,)))
    action_space = spaces.Discrete(3, start=-1)

    def __init__(self, fault=None, at=0):
        self.fault, self.at, self.steps = fault, at, 0
        print("made by print é")
        os.write(1, b"made by write\n")
        threading.Thread(target=time.sleep, args=[600]).start()

    def observe(self):
        self.side = self.np_random.integers(-1, 2)
        return {"noise": self.np_random.random(2), "side": self.side}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(), {}

    def step(self, action):
        self.steps += 1
        right = action == self.side
        observation = self.observe()
        if self.steps == self.at:
            getattr(self, self.fault)(observation)
        return observation, float(right), self.steps % 4 == 0, False, {"is_success": right, "pid": 7}

    def hang(self, observation):
        Path("hanging").touch()
        time.sleep(600)

    def close(self):
        print("closing", file=sys.stderr)
        with contextlib.suppress(OSError):
            Path("closed").touch()
