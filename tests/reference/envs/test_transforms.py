"""Time limit, action repeat and frame stack against Gymnasium's and Stable-Baselines3's wrappers."""

from contextlib import ExitStack, closing

import gymnasium as gym
import numpy as np
import pytest
from built_in import NO_TIME_LIMIT, TERMINATED, TRUNCATED, BuiltIn, start_from
from stable_baselines3.common.atari_wrappers import MaxAndSkipEnv
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack

SLOTS = 3


class StartsAsOurs(gym.Wrapper):
    """Each episode starts from the state that this slot of a bare built-in env draws."""

    def __init__(self, env, bare, slot):
        super().__init__(env)
        self.bare, self.slot = bare, slot

    def reset(self, **_):
        self.env.reset()
        self.bare.reset(self.slot)
        return start_from(self.bare.state(self.slot), self.unwrapped), {}

    def step(self, action):
        self.latest, *rest = self.env.step(action)
        self.flags = TERMINATED * rest[1] + TRUNCATED * rest[2]
        return self.latest, *rest


class Repeat(MaxAndSkipEnv):
    """Atari's frame skip, with the last frame in place of the brighter of the last two."""

    def step(self, action):
        _, *rest = super().step(action)
        return self.env.latest, *rest


@pytest.mark.parametrize(
    ("env_id", "limit", "repeat", "frames", "steps", "ends"),
    [
        ("CartPole-v1", 0, 1, 4, 150, {TERMINATED}),
        ("CartPole-v1", 0, 3, 1, 150, {TERMINATED}),
        ("CartPole-v1", 14, 4, 3, 300, {TERMINATED, TRUNCATED, TERMINATED | TRUNCATED}),
        ("Pendulum-v1", 0, 7, 2, 70, {TRUNCATED}),
        ("Pendulum-v1", 1, 2, 3, 5, {TRUNCATED}),
        ("Pendulum-v1", 230, 1, 1, 240, {TRUNCATED}),
        ("Pendulum-v1", NO_TIME_LIMIT, 1, 1, 240, set()),
        ("MountainCar-v0", NO_TIME_LIMIT, 5, 2, 50, set()),
        ("Hopper-v5", 0, 4, 2, 60, {TERMINATED}),
    ],
)
def test_slots_match_wrapped_envs(build_dir, monkeypatch, env_id, limit, repeat, frames, steps, ends):
    with ExitStack() as stack:
        transforms = {"max_episode_steps": limit, "action_repeat": repeat, "frame_stack": frames}
        ours = stack.enter_context(closing(BuiltIn(build_dir, monkeypatch, env_id, SLOTS, **transforms)))
        bare = stack.enter_context(closing(BuiltIn(build_dir, monkeypatch, env_id, SLOTS)))
        envs = [
            StartsAsOurs(gym.make(env_id, max_episode_steps=limit or None), bare, i) for i in range(SLOTS)
        ]
        theirs = VecFrameStack(DummyVecEnv([lambda env=env: Repeat(env, repeat) for env in envs]), frames)
        theirs.action_space.seed(0)

        def assert_close(mine, expected):
            np.testing.assert_allclose(mine, expected, rtol=1e-6, atol=1e-6)

        assert_close([ours.reset(slot) for slot in range(SLOTS)], theirs.reset())
        seen = set()
        for _ in range(steps):
            actions = np.array([theirs.action_space.sample() for _ in range(SLOTS)])
            observations, rewards, flags = ours.step(actions)
            expected, expected_rewards, _, infos = theirs.step(actions)
            assert list(flags) == [env.flags for env in envs]
            for slot in np.flatnonzero(flags):
                assert_close(observations[slot], infos[slot]["terminal_observation"])
                observations[slot] = ours.reset(slot)
                seen.add(flags[slot])
            assert_close(observations, expected)
            assert_close(rewards, expected_rewards)
        assert seen == ends
