"""A Python env that does what its arguments ask, for test_python_jobs.py."""

import multiprocessing
import os
import subprocess
import time
from pathlib import Path

import gymnasium
import numpy as np

time.sleep(float(os.environ.get("IMPORT_SECONDS", "0")))
if os.environ.get("FAULT") == "import":
    raise ValueError("no luck in import")


def stumble(place):
    if os.environ.get("FAULT") == place:
        raise ValueError(f"no luck in {place}")


class Faulty(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-1, 1, (2,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, spawn=False, hang=False, flood=0, **rest):
        stumble("construction")
        print("got", rest)
        os.write(1, b"\xff" * flood)
        self.hang = hang
        if spawn:
            subprocess.Popen(["sleep", "1000"])
            multiprocessing.get_context("fork").Process(target=time.sleep, args=[1000]).start()
            ended = subprocess.Popen(["sleep", "1000"])
            ended.terminate()
            ended.wait()

    def reset(self, *, seed=None, options=None):
        stumble("reset")
        super().reset(seed=seed)
        return np.zeros(2), {}

    def step(self, action):
        stumble("step")
        if self.hang:
            Path("hanging").touch()
            time.sleep(1000)
        return self.np_random.uniform(-1, 1, 2), float(action), self.np_random.random() < 0.2, False, {}
