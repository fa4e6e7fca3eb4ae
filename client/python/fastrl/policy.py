"""Trained policies. They run in the C code that actors and `eval` use, and need no daemon."""

import enum
import os
import secrets
from pathlib import Path
from typing import Any, Final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastrl._inputs import Inputs
from fastrl._predictor import Predictor
from fastrl.errors import InputError, NotFoundError

Seed = int | np.random.Generator | None

POLICY_FILE = "policy.safetensors"
MAX_POLICY_BYTES = 256 << 20  # FRL_MAX_POLICY_BYTES


class Omitted(enum.Enum):
    STATE = enum.auto()  # None is a state too: that of an episode's start


OMITTED: Final = Omitted.STATE  # quicker to look up


def load(path: str | os.PathLike[str]) -> "Policy":
    """Reads a policy file, or a run directory's last policy. No code in either is run."""
    file = Path(path).expanduser()
    if file.is_dir():
        file /= POLICY_FILE
    advice = f"load takes a run directory, or a {POLICY_FILE} from one"
    try:
        if file.stat().st_size > MAX_POLICY_BYTES:
            raise InputError(f"{file} is larger than the {MAX_POLICY_BYTES >> 20} MiB of a policy; {advice}")
        with file.open("rb") as stream:
            data = stream.read(file.stat().st_size or MAX_POLICY_BYTES)
    except OSError as error:
        kind = NotFoundError if isinstance(error, FileNotFoundError) else InputError
        raise kind(f"cannot read {file}: {error.strerror}; {advice}") from None
    return Policy(data, str(file))


def generator_of(seed: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"seed must be a whole number from 0, or a numpy Generator, not {seed!r}") from None


def draw_key(generator: np.random.Generator | None) -> int:
    return secrets.randbits(64) if generator is None else int(generator.bit_generator.random_raw())


class Policy:
    """Maps raw observations to actions in the env's units. Get one from `fastrl.load`.

    It never changes, so threads may share it, and it can be pickled.

    Attributes:
        algo: The algorithm that trained it.
        env: The env that it was trained on.
        observation_shapes: The shape of each array that it reads, by name, in the order of a flat
            observation. Nested keys are joined by "/", and a plain array has the name "".
        action_names: A name for each action dimension, if the env gave them.
        frame_stack: The observations that it sees at once.
        action_repeat: The env steps for which each action was held in training.
        atari_wrapper: The options of the Atari preprocessing that it was trained with, or None.
        state_size: The floats that a recurrent policy carries from step to step, and 0 for any other.
    """

    def __init__(self, data: bytes, name: str = "the policy") -> None:
        """From the bytes of a policy file. `name` is for messages."""
        self._data = bytes(data)
        self._predictor = Predictor(self._data, name)
        description = self._predictor.description
        self._inputs = Inputs(description)
        self.algo: str = description["algo"]
        self.env: str = description["env"]
        self.observation_shapes = {leaf.name: leaf.shape for leaf in self._inputs.leaves}
        self.action_names: tuple[str, ...] = tuple(description["action_names"].split("\n")[:-1])
        self.frame_stack: int = description["transforms"]["frame_stack"]
        self.action_repeat: int = description["transforms"]["action_repeat"]
        self.atari_wrapper: dict[str, Any] | None = description["transforms"].get("atari_wrapper")
        self.state_size: int = description["state_size"]

        action = description["spaces"]["action"]
        kind = "integer_box" if action.get("integer") else action["kind"]
        self._is_discrete = kind == "discrete"
        self._action_type = {"box": np.float32, "multi_binary": np.int8}.get(kind, np.int64)
        self._action_shape = (
            () if self._is_discrete else tuple(action.get("shape", [description["action_size"]]))
        )
        self._gives_vector = kind == "box" and len(self._action_shape) == 1
        is_plain = self.frame_stack == 1 and not self._inputs.images and not self.state_size
        self._quick_shape = self.observation_shapes.get("", (self._inputs.frame_size,)) if is_plain else None

    def preprocess(self, env: Any) -> Any:
        """A Gymnasium env under the policy's `atari_wrapper`, or the env itself if it has none.

        Rewards stay the game's points. After a step that ends a life, `goes_on` tells whether the game does.
        """
        if self.atari_wrapper is None:
            return env
        from fastrl._bridge import atari, faults, making

        try:
            return atari.Game(making.take_time_limit(env)[0], self.atari_wrapper)
        except faults.RefusalError as error:
            raise InputError(str(error)) from None

    def predict(
        self,
        observation: Any,
        state: ArrayLike | Omitted | None = OMITTED,
        episode_start: ArrayLike | None = None,
        deterministic: bool = True,
        *,
        action_mask: ArrayLike | None = None,
        seed: Seed = None,
    ) -> Any:
        """The action for an observation, ready for `env.step`, or an array of them for a batch.

        With `state`, even None, it returns (action, next state) as Stable-Baselines3's method does, and
        without it the action alone. A recurrent policy must be given its state.

        Args:
            observation: As the env gives it: an array, a number, a dict or a tuple, or else all its numbers
                in one flat array. In a batch each array has one more axis in front, as from a vector env.
                With `frame_stack` it has an axis of frames too, oldest first; `start_episode` is easier.
                An image is pixels from 0 to 255, and its frames may also be joined as by VecFrameStack.
            state: What the last call returned, which stays unchanged, or None at the first step. It is a
                float32 row of `state_size` for each observation, and None unless the policy is recurrent.
            episode_start: True where an observation is an episode's first, whose state is then zeros.
            deterministic: False samples the action, as in training.
            action_mask: For a policy trained with masks, true for each allowed choice. By default, the
                observation's "action_mask" if it has one, and else every choice is allowed.
            seed: For sampling. The same number gives the same noise, so pass one Generator to a series of
                calls.

        Returns:
            An int for a Discrete space, and else an array: float32 for a Box, int64 for a Box of integers
            and for MultiDiscrete, and int8 for MultiBinary.
        """
        if (
            type(observation) is np.ndarray
            and observation.shape == self._quick_shape
            and observation.dtype.kind == "f"
            and state is OMITTED
            and episode_start is None
            and deterministic
            and action_mask is None
        ):
            return self._single(self._predictor.one(observation.astype(np.float64, copy=False).tobytes()))

        if state is OMITTED and (self.state_size or episode_start is not None):
            cause = "this policy is recurrent, so it" if self.state_size else "episode_start"
            raise InputError(
                f"{cause} needs a state: write `action, state = policy.predict(observation, state)` with "
                "None at an episode's start, or let policy.start_episode() keep it"
            )
        rows, is_batch = self._inputs.rows(observation, self.frame_stack)
        count = len(rows.numbers)
        masks = self._inputs.masks(observation, action_mask, count)
        states = None if state is OMITTED else self._inputs.states(state, episode_start, count)
        keys = None
        if not deterministic:
            generator = None if seed is None else generator_of(seed)
            keys = draw_key(generator), draw_key(generator)
        actions = self._predictor.many(rows, masks, keys, states if self.state_size else None)
        action = self._batch(actions) if is_batch else self._single(actions[0])
        if states is None:
            return action
        return action, (states if is_batch else states[0]) if self.state_size else None

    def start_episode(self, *, deterministic: bool = True, seed: Seed = None) -> "Episode":
        """Begins to play one episode, with the frame stack, action repeat and recurrent state of training.

        Call it after each `env.reset()`.
        """
        return Episode(self, None if deterministic else generator_of(seed))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the policy file, as it was read."""
        Path(path).expanduser().write_bytes(self._data)

    def _single(self, action: NDArray[np.float32]) -> Any:
        if self._gives_vector:
            return action
        if self._is_discrete:
            return int(action.item())
        return action.astype(self._action_type, copy=False).reshape(self._action_shape)

    def _batch(self, actions: NDArray[np.float32]) -> NDArray[Any]:
        return actions.astype(self._action_type, copy=False).reshape(len(actions), *self._action_shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return Policy, (self._data,)

    def __repr__(self) -> str:
        return f"<fastrl.Policy: {self.algo} on {self.env}>"


class Episode:
    """A policy in the course of one episode of one env. Get one from `Policy.start_episode`."""

    def __init__(self, policy: Policy, generator: np.random.Generator | None) -> None:
        description = policy._predictor.description
        self._policy = policy
        self._generator = generator
        self._stack = policy._inputs.blank_stack
        self._memory = np.zeros(description["memory_size"], np.float32)
        self._held_steps: int = description["held_steps"]
        self._held_period: int = description["held_period"]
        self._held_key = 0
        self._decisions = self._repeats_left = 0
        self._action = np.empty(0, np.float32)

    def predict(self, observation: Any, *, action_mask: ArrayLike | None = None) -> Any:
        """The action for the env's latest observation. Call it once for each `env.step`.

        It takes and returns what `Policy.predict` does, but never a batch, a stack or a state.
        """
        policy = self._policy
        frame, is_batch = policy._inputs.rows(observation, 1)
        if is_batch:
            raise InputError("an episode takes one observation at a time; start one for each env")
        masks = policy._inputs.masks(observation, action_mask, 1)
        if self._repeats_left == 0 or (masks and not self._is_still_allowed(masks)):
            stack = self._stack.followed_by(frame)
            keys = self._keys(self._decisions)
            self._action = policy._predictor.many(stack, masks, keys, self._memory)[0]
            self._stack, self._repeats_left = stack, policy.action_repeat
            self._decisions += 1
        self._repeats_left -= 1
        return policy._single(self._action.copy())

    def _is_still_allowed(self, mask: bytes) -> bool:
        """As in training, an action is not repeated once the mask forbids it."""
        space = self._policy._predictor.description["spaces"]["action"]
        counts = np.broadcast_to(space.get("counts", space.get("count", 2)), self._action.shape)
        choices = self._action.astype(np.int64) - space.get("starts", space.get("start", 0))
        return bool(np.frombuffer(mask, np.float32)[counts.cumsum() - counts + choices].all())

    def _keys(self, decisions: int) -> tuple[int, int] | None:
        if self._generator is None:
            return None
        age = decisions % self._held_period if self._held_period else decisions
        if self._held_steps and age % self._held_steps == 0:
            self._held_key = draw_key(self._generator)
        return draw_key(self._generator), self._held_key
