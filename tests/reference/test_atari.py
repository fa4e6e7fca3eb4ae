"""Atari's preprocessing against Stable-Baselines3's AtariWrapper, frame for frame."""

import contextlib

import ale_py
import cv2
import gymnasium
import numpy as np
import pytest
from bench.env_driver import LOST_LIFE, TERMINATED, TRUNCATED, Driver
from fastrl._bridge.atari import Game
from fastrl._bridge.atari_screen import Screen
from stable_baselines3.common.atari_wrappers import AtariWrapper, NoopResetEnv
from stable_baselines3.common.monitor import Monitor

gymnasium.register_envs(ale_py)
USUAL = {
    "noop_max": 30,
    "frame_skip": 4,
    "screen_size": 84,
    "terminal_on_life_loss": True,
    "clip_reward": True,
    "action_repeat_probability": "auto",
}


def referee(game, kwargs, options):
    env = Monitor(gymnasium.make(f"{game}NoFrameskip-v4", **kwargs))
    return AtariWrapper(env, **options | {"action_repeat_probability": 0.0})


@pytest.mark.parametrize(
    ("env_id", "kwargs", "changes", "steps"),
    [
        ("PongNoFrameskip-v4", {"max_num_frames_per_episode": 1001}, {}, 300),
        ("ALE/Breakout-v5", {}, {"action_repeat_probability": 0}, 500),  # with lives, FIRE, and its own skip
        (
            "BreakoutNoFrameskip-v4",
            {},
            {"terminal_on_life_loss": False, "frame_skip": 7, "screen_size": 50},
            200,
        ),
        ("AsterixNoFrameskip-v4", {}, {"noop_max": 0, "frame_skip": 3}, 600),  # no FIRE, and it flickers
    ],
)
def test_frames_rewards_flags_and_scores_are_stable_baselines3_s(build_dir, env_id, kwargs, changes, steps):
    options = USUAL | {"noop_max": 1} | changes  # which leaves nothing to chance
    theirs = referee(env_id.removeprefix("ALE/").split("NoFrameskip")[0].removesuffix("-v5"), kwargs, options)
    theirs.action_space.seed(0)
    score, scores, lost_lives = 0, [], 0
    with contextlib.closing(Driver(build_dir, f"gym:{env_id}", kwargs, atari_wrapper=options)) as ours:
        shape = theirs.observation_space.shape
        frame = ours.observations[0].view(np.uint8)[: np.prod(shape)].reshape(shape)
        np.testing.assert_array_equal(frame, theirs.reset()[0])
        for _ in range(steps):
            action = theirs.action_space.sample()
            ours.step(action)
            expected, reward, terminated, truncated, info = theirs.step(action)
            lost_life = terminated and "episode" not in info
            assert ours.flags[0] == terminated * TERMINATED + truncated * TRUNCATED + lost_life * LOST_LIFE
            assert np.sign(ours.rewards[0]) == reward
            score, lost_lives = score + ours.rewards[0], lost_lives + lost_life
            if "episode" in info:  # where the referee's frame is a stale one
                assert score == info["episode"]["r"]
                score, scores = 0, [*scores, score]
            else:
                np.testing.assert_array_equal(frame, expected)
            if terminated or truncated:
                ours.reset()
                np.testing.assert_array_equal(frame, theirs.reset()[0])
    assert any(scores)
    assert bool(lost_lives) == (options["terminal_on_life_loss"] and "Pong" not in env_id)


def test_a_game_begins_with_one_to_noop_max_idle_frames():
    ours = Game(gymnasium.make("PongNoFrameskip-v4").unwrapped, USUAL | {"noop_max": 3, "frame_skip": 1})
    theirs = idler = referee("Pong", {}, USUAL | {"frame_skip": 1, "terminal_on_life_loss": False})
    while not isinstance(idler, NoopResetEnv):
        idler = idler.env
    counts = set()
    for seed in range(12):
        frame, _ = ours.reset(seed=seed)
        idler.override_num_noops = ours.unwrapped.ale.getEpisodeFrameNumber() - 2  # less FIRE and the next
        counts.add(idler.override_num_noops)
        np.testing.assert_array_equal(frame, theirs.reset()[0])
        assert ours.unwrapped.ale.getRAM().tobytes() == theirs.unwrapped.ale.getRAM().tobytes()
    assert counts == {1, 2, 3}


class Noise:
    """An emulator whose screens have any colours."""

    def __init__(self, height):
        self.rng = np.random.default_rng(height)
        self.palette = self.rng.integers(256, size=(256, 3), dtype=np.uint8)
        self.colours = np.zeros((height, 160), np.uint8)
        self.getScreenDims = lambda: self.colours.shape
        self.getScreen = lambda out: np.copyto(out, self.colours)
        self.getScreenRGB = lambda: self.palette[self.colours]

    def repaint(self, share, colours):
        rows = self.rng.random(len(self.colours)) < share
        self.colours[rows] = self.rng.integers(colours, size=(rows.sum(), 160))


@pytest.mark.parametrize(("height", "size"), [(210, 84), (250, 84), (214, 96), (210, 160), (210, 7)])
def test_any_screens_shrink_as_in_opencv(height, size):
    emulator = Noise(height)
    screen = Screen(emulator, size)
    for share, colours in [(0, 1), (1, 4), (0.1, 100), (0.02, 256), (0, 1), (1, 256)]:
        shown = []
        for which in range(2):
            emulator.repaint(share, colours)
            screen.take(which)
            shown.append(emulator.getScreenRGB())
        grey = cv2.cvtColor(np.maximum(*shown), cv2.COLOR_RGB2GRAY)
        expected = cv2.resize(grey, (size, size), interpolation=cv2.INTER_AREA)
        np.testing.assert_array_equal(screen.frame()[..., 0], expected)


@pytest.mark.parametrize(
    ("env_id", "given", "expected"),
    [("ALE/Pong-v5", "auto", 0.25), ("ALE/Pong-v5", 0.5, 0.5), ("PongNoFrameskip-v4", "auto", 0)],
)
def test_actions_stick_as_the_id_or_the_setting_says(env_id, given, expected):
    env = gymnasium.make(env_id).unwrapped
    game = Game(env, USUAL | {"frame_skip": 1, "action_repeat_probability": given})
    assert env.ale.getFloat("repeat_action_probability") == 0
    game.reset(seed=1)
    stuck = 0
    for _ in range(1000):
        other = (game._held + 1) % 6
        game.step(other)
        stuck += game._held != other
    assert stuck / 1000 == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize("name", ["Breakout", "Qbert"])
def test_a_restored_game_goes_on_bit_for_bit(name):
    def play(game, actions):
        for action in actions:
            frame, *rest = game.step(action)
            yield frame.tobytes(), rest
            if rest[1]:
                yield game.reset(seed=int(action))[0].tobytes()

    first, second = (Game(gymnasium.make(f"ALE/{name}-v5").unwrapped, USUAL) for _ in range(2))
    first.reset(seed=3)
    for actions in np.random.default_rng(0).integers(4, size=(6, 37)):
        saved = first.save()
        assert len(saved) <= first.state_bytes
        second.restore(saved.ljust(first.state_bytes, b"\0"))
        assert list(play(first, actions)) == list(play(second, actions))
        list(play(second, actions[:5]))  # so that the next restore has something to undo
