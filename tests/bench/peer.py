"""Stable-Baselines3's side: steady training only, with no start-up and no warm-up."""

import multiprocessing
import time
from typing import Any

import sb3_contrib
import stable_baselines3
import torch
from stable_baselines3.common import vec_env
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_atari_env, make_vec_env

from .ours import Run
from .workloads import Workload

VERSIONS = {
    "stable_baselines3": stable_baselines3.__version__,
    "sb3_contrib": sb3_contrib.__version__,
    "torch": torch.__version__,
}
SETTLING_SECONDS = 1
ENDLESS_STEPS = 10**12
ENV_SETTINGS = ("n_envs", "atari_wrapper", "frame_stack")
POLICY_SETTINGS = ("net_arch", "activation_fn", "lstm_hidden_size")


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


def make_env(workload: Workload, vec_env_name: str) -> Any:
    multiprocessing.set_forkserver_preload([__name__])  # or each subprocess imports PyTorch
    options = {"n_envs": workload.setting("n_envs"), "seed": 0, "vec_env_cls": getattr(vec_env, vec_env_name)}
    if not workload.settings.get("atari_wrapper"):
        return make_vec_env(workload.env, **options)
    games = make_atari_env(workload.env.replace("gym:", "ale_py:"), **options)
    return vec_env.VecFrameStack(games, workload.setting("frame_stack"))


def make_model(workload: Workload, vec_env_name: str = "DummyVecEnv") -> Any:
    settings = {name: value for name, value in workload.settings.items() if name not in ENV_SETTINGS}
    kind = settings.pop("policy", "MlpPolicy")
    policy = {name: settings.pop(name) for name in POLICY_SETTINGS if name in settings}
    if "activation_fn" in policy:
        policy["activation_fn"] = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}[policy["activation_fn"]]
    if workload.algo == "dqn":  # steady training is at the final epsilon; a random action skips the network
        settings["exploration_fraction"] = workload.warmup_steps / ENDLESS_STEPS
    env = make_env(workload, vec_env_name)
    algorithm = (
        sb3_contrib.RecurrentPPO
        if workload.is_recurrent
        else getattr(stable_baselines3, workload.algo.upper())
    )
    return algorithm(kind, env, policy_kwargs=policy, seed=0, device="cpu", **settings)


def best_run(
    workload: Workload, seconds: float, runs: int, threads: int, vec_env_name: str = "DummyVecEnv"
) -> Run:
    torch.set_num_threads(threads)
    model = make_model(workload, vec_env_name)
    stopwatch = Stopwatch(seconds, runs)
    optimizer = model.critic.optimizer if workload.algo == "sac" else model.policy.optimizer
    optimizer.register_step_post_hook(stopwatch.count_update)
    model.learn(total_timesteps=ENDLESS_STEPS, callback=stopwatch)
    model.get_env().close()

    for window in stopwatch.windows():
        workload.check_updates("Stable-Baselines3", window.steps, window.updates)
    return max(stopwatch.windows(), key=lambda window: window.rate)
