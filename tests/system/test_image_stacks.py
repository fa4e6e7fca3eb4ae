"""Images from a Gymnasium env, against what Stable-Baselines3's wrappers make of the same env."""

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack

SHAPES = {"first": (2, 7, 9), "gray": (7, 9, 1), "last": (11, 11, 3)}


class Noise(gym.Env):
    """Its observations and the lengths of its episodes depend on no seed that it is given."""

    action_space = gym.spaces.Discrete(2)
    observation_space = gym.spaces.Dict(
        {name: gym.spaces.Box(0, 255, shape, np.uint8) for name, shape in SHAPES.items()}
        | {"joints": gym.spaces.Box(0, 1, (3,))}
    )

    def __init__(self):
        self.random = np.random.default_rng(0)

    def observe(self):
        images = {name: self.random.integers(0, 256, shape, np.uint8) for name, shape in SHAPES.items()}
        return images | {"joints": self.random.random(3, np.float32)}

    def reset(self, **_):
        return self.observe(), {}

    def step(self, _):
        return self.observe(), 0.0, bool(self.random.random() < 0.15), False, {}


def as_sb3_has_it(row, frames):
    """A row's parts, with each image's frames joined along its channels."""
    parts = {"joints": row[: 3 * frames]}
    rest = row[3 * frames :].view(np.uint8)
    for name, shape in SHAPES.items():
        size = np.prod(shape)
        padded, rest = np.split(rest, [frames * -(-size // 4) * 4])
        pixels, padding = np.split(padded.reshape(frames, -1), [size], axis=1)
        assert padding.size > 0 and not padding.any()
        stack = pixels.reshape(frames, *shape)
        parts[name] = np.concatenate(stack, axis=0 if name == "first" else 2)
    assert rest.size == 0
    return parts


@pytest.mark.parametrize("frames", [1, 3])
def test_stacks_are_those_of_vec_frame_stack(drive, frames):
    env = Noise()
    ours = drive(env, transforms=(0, 1, frames))
    env.random = Noise().random  # opening it has drawn some
    ours.reset()
    theirs = VecFrameStack(DummyVecEnv([Noise]), frames)

    def assert_shows(expected):
        np.testing.assert_equal(as_sb3_has_it(ours.observations[0], frames), dict(expected))

    assert_shows({name: batch[0] for name, batch in theirs.reset().items()})
    ends = 0
    for _ in range(60):
        ours.step()
        expected, _, [ended], [info] = theirs.step(np.zeros(1, int))
        assert ended == bool(ours.flags[0])
        if ended:
            assert_shows(info["terminal_observation"])
            ours.reset()
            ends += 1
        assert_shows({name: batch[0] for name, batch in expected.items()})
    assert ends > 3
