"""Stable-Baselines3's side: steady training only, with no start-up and no warm-up."""

import time
from typing import Any

import stable_baselines3
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

from .ours import Run
from .workloads import Workload

VERSIONS = {"stable_baselines3": stable_baselines3.__version__, "torch": torch.__version__}
SETTLING_SECONDS = 1
ENDLESS_STEPS = 10**12


class Stopwatch(BaseCallback):  # type: ignore[misc]
    """Cuts training into windows of whole cycles. The first, which lets it settle, is not kept."""

    def __init__(self, seconds: float, runs: int) -> None:
        super().__init__()
        self.seconds, self.runs = seconds, runs
        self.updates = 0
        self.marks: list[Run] = []  # totals so far, at each window's edge

    def count_update(self, *_: object) -> None:
        self.updates += 1

    def _on_rollout_start(self) -> None:
        now = Run(self.model.num_timesteps, self.updates, time.perf_counter())
        length = self.seconds if len(self.marks) > 1 else min(self.seconds, SETTLING_SECONDS)
        if now.updates and (not self.marks or now.seconds - self.marks[-1].seconds >= length):
            self.marks.append(now)

    def _on_step(self) -> bool:
        return len(self.marks) < self.runs + 2

    def windows(self) -> list[Run]:
        edges = zip(self.marks[1:], self.marks[2:], strict=False)
        return [Run(b.steps - a.steps, b.updates - a.updates, b.seconds - a.seconds) for a, b in edges]


def make_model(workload: Workload) -> Any:
    settings = {name: value for name, value in workload.settings.items() if name != "n_envs"}
    policy = {name: settings.pop(name) for name in ["net_arch", "activation_fn"] if name in settings}
    if "activation_fn" in policy:
        policy["activation_fn"] = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}[policy["activation_fn"]]
    if workload.algo == "dqn":  # steady training is at the final epsilon; a random action skips the network
        settings["exploration_fraction"] = workload.warmup_steps / ENDLESS_STEPS
    env = make_vec_env(workload.env, workload.setting("n_envs"), seed=0)
    algorithm = getattr(stable_baselines3, workload.algo.upper())
    return algorithm("MlpPolicy", env, policy_kwargs=policy, seed=0, device="cpu", **settings)


def best_run(workload: Workload, seconds: float, runs: int, threads: int) -> Run:
    torch.set_num_threads(threads)
    model = make_model(workload)
    stopwatch = Stopwatch(seconds, runs)
    optimizer = model.critic.optimizer if workload.algo == "sac" else model.policy.optimizer
    optimizer.register_step_post_hook(stopwatch.count_update)
    model.learn(total_timesteps=ENDLESS_STEPS, callback=stopwatch)
    model.get_env().close()

    for window in stopwatch.windows():
        workload.check_updates("Stable-Baselines3", window.steps, window.updates)
    return max(stopwatch.windows(), key=lambda window: window.rate)
