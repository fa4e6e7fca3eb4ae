"""The `atari_wrapper` setting: a game of ale-py, played as Stable-Baselines3's AtariWrapper plays it.

It drives the emulator itself. Rewards stay the game's own points, since it is the learner that clips them.
"""

import random
import struct
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from fastrl._bridge.atari_screen import Screen
from fastrl._bridge.faults import RefusalError
from fastrl._bridge.making import Env

NOOP, FIRE, AFTER_FIRE = range(3)  # in the action space
# The held action, the lives, the unpaid points, the length of the emulator's state, and a random.Random.
_SAVED_HEAD = struct.Struct("=iiqI625I")
_SAVED_SLACK_BYTES = 256  # ALE does not promise one length for a game's states


def _check(env: Any) -> None:
    if not hasattr(env, "ale") or isinstance(env, gymnasium.Wrapper):
        raise RefusalError(
            f"atari_wrapper needs a bare game of ale-py, such as gym:ALE/Pong-v5, and this is {env}; "
            "name one, or set atari_wrapper to false"
        )
    if not isinstance(env.action_space, gymnasium.spaces.Discrete):
        raise RefusalError("atari_wrapper needs discrete actions; leave out `continuous`")
    if len(env.observation_space.shape or ()) != 3:
        raise RefusalError("atari_wrapper makes its own frames; leave out `obs_type` and `sound_obs`")


def check_kwargs(kwargs: dict[str, Any]) -> None:
    if kwargs.get("frameskip", 1) != 1:
        raise RefusalError(
            "env_kwargs: atari_wrapper does the skipping; set atari_wrapper.frame_skip instead"
        )


def _take_stickiness(env: Any) -> float:
    """ALE's own sticky actions cannot be saved, and each new seed for them means loading the game."""
    probability: float = env.ale.getFloat("repeat_action_probability")
    if probability:
        env.ale.setFloat("repeat_action_probability", 0.0)
        env.load_game()
    return probability


class Game(gymnasium.Wrapper[NDArray[np.uint8], Any, Any, Any]):
    """`options` are as in a policy file."""

    def __init__(self, env: Env, options: dict[str, Any]) -> None:
        _check(env)
        super().__init__(env)
        core: Any = env
        self._ale, self._actions = core.ale, core._action_set
        own_stickiness, stickiness = _take_stickiness(core), options["action_repeat_probability"]
        self._stickiness: float = own_stickiness if stickiness == "auto" else stickiness
        self._noop_max: int = options["noop_max"]
        self._skip: int = options["frame_skip"]
        self._by_life: bool = options["terminal_on_life_loss"]
        self._opening = (FIRE, AFTER_FIRE) if "FIRE" in core.get_action_meanings() else ()

        size = options["screen_size"]
        self._screen = Screen(self._ale, size)
        self.observation_space = gymnasium.spaces.Box(0, 255, (size, size, 1), np.uint8)
        self.dt = self._skip / 60  # the console's frames a second
        env.metadata = env.metadata | {"render_fps": 1 / self.dt}  # where `render` looks
        self.state_bytes = _SAVED_HEAD.size + len(self._emulator_state()) + _SAVED_SLACK_BYTES

        self._random = random.Random(0)
        self._held = NOOP
        self._lives = 0
        self._unpaid = 0  # points from before a game's first step, which go with that step's
        self.goes_on = False  # the last step lost a life, and the next reset keeps the game

    # The emulator

    def _play_frame(self, action: int) -> int:
        if not self._stickiness or self._random.random() >= self._stickiness:
            self._held = action
        return self._ale.act(self._actions[self._held])  # type: ignore[no-any-return]

    def _play_step(self, action: int) -> int:
        points, is_over = 0, self._ale.game_over
        for left in range(self._skip - 1, -1, -1):
            points += self._play_frame(action)
            if is_over() or self._skip == 1:
                self._screen.take_alone()
                break
            if left < 2:
                self._screen.take(1 - left)
        return points

    def _has_lost_life(self) -> bool:
        """Some games show no lives for a while before they end."""
        before, self._lives = self._lives, self._ale.lives()
        return self._by_life and 0 < self._lives < before

    # Beginnings

    def _restart(self) -> None:
        self._ale.reset_game()
        self._held, self._unpaid = NOOP, 0

    def _begin_game(self) -> None:
        self._restart()
        for _ in range(self._random.randint(1, self._noop_max) if self._noop_max else 0):
            self._unpaid += self._play_frame(NOOP)
            if self._ale.game_over():
                self._restart()
        self._screen.take_alone()
        self._lives = self._ale.lives()
        self._unpaid += self._open()

    def _pass_lost_life(self) -> int:
        points = 0 if self._ale.game_over() else self._play_step(NOOP)
        self._lives = self._ale.lives()
        return points

    def _open(self) -> int:
        """Some games wait for the button. Gives the points that come meanwhile."""
        points = 0
        for action in self._opening:
            if not self._ale.game_over():
                points += self._play_step(action)
                points += self._pass_lost_life() if self._has_lost_life() else 0
        return points

    # Gymnasium's interface

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.uint8], dict[str, Any]]:
        if seed is not None:
            self._random.seed(seed)
        if not self.goes_on:
            self._begin_game()
        self.goes_on = False
        return self._screen.frame(), {}

    def step(self, action: Any) -> tuple[NDArray[np.uint8], float, bool, bool, dict[str, Any]]:
        ale = self._ale
        points, self._unpaid = self._unpaid + self._play_step(action), 0
        frame, lost_life = self._screen.frame(), self._has_lost_life()
        if lost_life:  # the next life begins here, so that its first points count, and a game's end is seen
            points += self._pass_lost_life() + self._open()
        if not ale.game_over():
            self.goes_on = lost_life
            return frame, float(points), lost_life, False, {}
        return (
            frame,
            float(points),
            lost_life or ale.game_over(with_truncation=False),
            ale.game_truncated(),
            {},
        )

    # Checkpoints, which fall between a reset or a step and the next step

    def _emulator_state(self) -> bytes:
        return self._ale.cloneState().serialize()  # type: ignore[no-any-return]

    def save(self) -> bytes:
        """At most `state_bytes`."""
        emulator, stream = self._emulator_state(), self._random.getstate()[1]
        return _SAVED_HEAD.pack(self._held, self._lives, self._unpaid, len(emulator), *stream) + emulator

    def restore(self, saved: bytes) -> None:
        from ale_py import ALEState

        self._held, self._lives, self._unpaid, length, *stream = _SAVED_HEAD.unpack_from(saved)
        self._random.setstate((random.Random.VERSION, tuple(stream), None))
        # ALE does not save whether a frame is half drawn, as in a Q*bert or Tetris that has just loaded.
        self._ale.act(self._actions[NOOP])
        self._ale.restoreState(ALEState(saved[_SAVED_HEAD.size :][:length]))
        self.goes_on = False
