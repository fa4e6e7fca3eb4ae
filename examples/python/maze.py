"""Trains on an env of your own, and plays the result: python examples/python/maze.py

It has a Dict observation, action masks and `is_success`. No `__main__` guard is needed.
"""

from typing import Any

import fastrl
import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

MOVES = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])
Observation = dict[str, Any]


class Maze(gymnasium.Env[Observation, int]):
    """Walk from any cell to the exit, "E". Moves into a wall are masked, and each step costs fuel."""

    def __init__(self, plan: list[str], fuel: int = 30) -> None:
        self.cells = np.array([list(row) for row in plan])
        self.tank = fuel
        self.observation_space = spaces.Dict(
            {"cell": spaces.MultiDiscrete(list(self.cells.shape)), "fuel": spaces.Box(0, 1, (1,))}
        )
        self.action_space: spaces.Space[Any] = spaces.Discrete(len(MOVES))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.cell = self.np_random.choice(np.argwhere(self.cells == " "))
        self.fuel = self.tank
        return self.observe(), {}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self.cell = self.cell + MOVES[action]
        self.fuel -= 1
        escaped = bool(self.cells[tuple(self.cell)] == "E")
        return self.observe(), escaped - 0.02, escaped or self.fuel == 0, False, {"is_success": escaped}

    def action_masks(self) -> NDArray[np.bool_]:
        rows, columns = (self.cell + MOVES).T.clip(0, np.array(self.cells.shape)[:, None] - 1)
        return np.asarray(self.cells[rows, columns] != "#")

    def observe(self) -> Observation:
        return {"cell": self.cell, "fuel": np.array([self.fuel / self.tank], np.float32)}


PLAN = [
    "#######",
    "#   # #",
    "# # # #",
    "# #   #",
    "#   #E#",
    "#######",
]

run = fastrl.train(Maze, algo="ppo", env_kwargs={"plan": PLAN}, steps=10_000, n_steps=512, learning_rate=1e-3)
print(f"success in training: {run.metrics()['charts/success_rate'].values[-1]:.0%}")

env, escapes = Maze(PLAN), 0
for seed in range(20):
    observation, info = env.reset(seed=seed)
    ended = False
    while not ended:
        action = run.policy.predict(observation, action_mask=env.action_masks())
        observation, _, ended, _, info = env.step(action)
    escapes += info["is_success"]
print(f"escaped {escapes} of 20 mazes")
