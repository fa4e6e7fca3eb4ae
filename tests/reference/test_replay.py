"""n-step returns against Stable-Baselines3's buffer, and priorities and weights against TorchRL's sampler."""

import ctypes
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from stable_baselines3.common.buffers import NStepReplayBuffer
from stable_baselines3.common.vec_env import VecNormalize
from torchrl.data import PrioritizedSampler
from trainer_probe import Error, pointer

BATCH = 64
ROW = np.dtype(
    [(name, "f4", 2) for name in ("obs", "action", "next_obs")]
    + [(name, "f4") for name in ("reward", "discount", "weight")]
)


class Transition(ctypes.Structure):
    _fields_ = (
        ("slot", ctypes.c_int),
        *((name, ctypes.c_void_p) for name in ("observation", "action", "next_observation", "state")),
        *((name, ctypes.c_float) for name in ("log_prob", "reward")),
        *((name, ctypes.c_bool) for name in ("terminated", "ended", "unstable", "lost_life", "ends_chunk")),
        ("chunk_slots", ctypes.c_int),
    )


class Rig:
    """tests/unit/replay_rig.h"""

    def __init__(self, build_dir, **settings):
        self.library = ctypes.CDLL(str(build_dir / "tests" / "replay_probe.so"))
        self.library.rig_open.restype = ctypes.c_void_p
        text = "".join(f"{key}: {value}\n" for key, value in (settings | {"batch_size": BATCH}).items())
        error = Error()
        self.handle = ctypes.c_void_p(self.library.rig_open(text.encode(), 0, None, ctypes.byref(error)))
        assert self.handle, error.message

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.library.rig_close(self.handle)

    def add(self, slot, obs, action, next_obs, reward=0, terminated=False, ended=False):
        arrays = [np.array(values, np.float32) for values in (obs, action, next_obs)]
        transition = Transition(slot, *map(pointer, arrays), None, 0, reward, bool(terminated), bool(ended))
        self.library.rig_add(self.handle, ctypes.byref(transition))

    def sample(self):
        rows = np.empty(BATCH, ROW)
        self.library.rig_sample(self.handle, pointer(rows))
        return rows

    def prioritize(self, errors):
        self.library.rig_prioritize(self.handle, pointer(errors))

    def write(self, state, values):
        self.library.rig_write(self.handle, state.encode(), pointer(np.array(values, np.float32)))

    def priorities(self, count):
        tree = np.empty(4 * count + 256, np.float32)
        self.library.rig_read_tree(self.handle, pointer(tree))
        return tree[:count]


def reward_normalizer(std, limit):
    """VecNormalize's own arithmetic, with fixed statistics."""
    env = SimpleNamespace(norm_reward=True, ret_rms=SimpleNamespace(var=std**2), epsilon=0, clip_reward=limit)
    env.normalize_obs = lambda obs: obs
    env.normalize_reward = lambda reward: VecNormalize.normalize_reward(env, reward)
    return env


@pytest.mark.parametrize("sampler", ["uniform", "without_replacement", "prioritized"])
@pytest.mark.parametrize(
    ("n_steps", "slots", "normalized", "device"),
    [(1, 2, True, "cpu"), (3, 1, False, "cpu"), (5, 3, True, "cpu"), (4, 2, True, "reference")],
)
def test_n_step_returns_match(build_dir, monkeypatch, sampler, n_steps, slots, normalized, device):
    rng = np.random.default_rng(n_steps)
    held, space = 25, Box(-np.inf, np.inf, (2,))
    theirs = NStepReplayBuffer(held * slots, space, space, "cpu", slots, n_steps=n_steps, gamma=0.9)
    settings = {"n_steps": n_steps, "n_envs": slots, "buffer_size": held * slots, "gamma": 0.9}
    settings |= {"normalize": "{norm_obs: false, clip_reward: 1.5}"} if normalized else {}
    with Rig(build_dir, replay_sampler=sampler, device=device, **settings) as ours:
        if normalized:
            ours.write("return.std", [0.5])
        obs = rng.normal(size=(slots, 2))
        for step in range(80):
            next_obs, rewards = rng.normal(size=(slots, 2)), rng.normal(size=slots)
            terminated, truncated = rng.random((2, slots)) < 0.1
            ended = terminated | truncated
            actions = np.array([(step, slot) for slot in range(slots)])
            infos = [{"TimeLimit.truncated": cut} for cut in truncated & ~terminated]
            theirs.add(obs, next_obs, actions, rewards, ended, infos)
            for step_of_slot in zip(
                range(slots), obs, actions, next_obs, rewards, terminated, ended, strict=True
            ):
                ours.add(*step_of_slot)
            obs = np.where(ended[:, None], rng.normal(size=(slots, 2)), next_obs)

            rows = ours.sample()
            steps, envs = rows["action"].astype(int).T
            monkeypatch.setattr(np.random, "randint", lambda *_, envs=envs, **__: envs)
            expected = theirs._get_samples(steps % held, reward_normalizer(0.5, 1.5) if normalized else None)
            discounts = expected.discounts * (1 - expected.dones)
            np.testing.assert_array_equal(rows["action"], expected.actions)
            np.testing.assert_array_equal(rows["obs"], expected.observations)
            np.testing.assert_array_equal(rows["next_obs"], expected.next_observations)
            np.testing.assert_allclose(rows["reward"], expected.rewards[:, 0], atol=2e-6)
            np.testing.assert_allclose(rows["discount"], discounts[:, 0], atol=1e-6)


@pytest.mark.parametrize("ours_only", [{"threads": 1}, {"threads": 3}, {"device": "reference"}])
@pytest.mark.parametrize(("alpha", "beta0", "eps"), [(0.6, 0.4, 1e-6), (0.9, 0.1, 0.05)])
def test_priorities_and_weights_match(build_dir, ours_only, alpha, beta0, eps):
    rng = np.random.default_rng(0)
    capacity, rounds, added, largest = 300, 40, 0, 1 - eps
    theirs = PrioritizedSampler(capacity, alpha, beta0, eps)
    chosen = {
        "prioritized_replay_alpha": alpha,
        "prioritized_replay_beta0": beta0,
        "prioritized_replay_eps": eps,
    }
    with Rig(
        build_dir,
        replay_sampler="prioritized",
        buffer_size=capacity,
        **ours_only,
        **(chosen if eps > 1e-6 else {}),
    ) as ours:
        for done in range(rounds + 1):
            for _ in range(rng.integers(1, 40)):
                ours.add(0, (0, 0), (added % capacity, 0), (0, 0))
                # TorchRL's own priority for a new item has the power alpha twice, so it is given the paper's.
                theirs.update_priority(added % capacity, largest)
                added += 1
            filled = min(added, capacity)
            ours.write("remaining", [1 - done / rounds])
            theirs.beta = beta0 + (1 - beta0) * done / rounds

            rows = ours.sample()
            index = rows["action"][:, 0].astype(int)
            expected = [theirs._sum_tree[i] for i in range(filled)]
            np.testing.assert_allclose(ours.priorities(capacity)[:filled], expected, rtol=3e-6)
            their_index, info = theirs.sample(torch.empty(filled), 10_000)
            weights = np.full(filled, np.nan)
            weights[their_index] = info["priority_weight"]
            np.testing.assert_allclose(rows["weight"], weights[index], rtol=1e-5)

            errors = rng.normal(scale=1 + done / 10, size=(BATCH, 4)).astype(np.float32)
            ours.prioritize(errors)
            for row, error in zip(index, np.abs(errors).mean(axis=1), strict=True):
                theirs.update_priority(int(row), float(error))
            largest = max(largest, float(theirs._max_priority[0]))
