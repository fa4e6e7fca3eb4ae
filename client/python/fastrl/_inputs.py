"""Turns what a user gives `predict` into rows of raw numbers, by the layout that the policy stores."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastrl.errors import InputError

Numbers = NDArray[np.float64]
MASK_KEY = "action_mask"


def numbers(value: object, what: str) -> Numbers:
    try:
        array = np.asarray(value)
        if array.dtype.kind in "biuf":
            return array.astype(np.float64, copy=False)
        cause = f"it is {value!r:.80}"
    except (TypeError, ValueError, RuntimeError) as error:
        cause = str(error)
    if isinstance(value, tuple) and len(value) == 2 and isinstance(value[1], dict):
        cause = "env.reset() gives (observation, info), so pass only the first"
    raise InputError(f"{what} must be an array of real numbers; {cause}")


@dataclass(frozen=True)
class Leaf:
    """One array of an observation."""

    name: str
    path: tuple[str, ...]
    shape: tuple[int, ...]

    @property
    def title(self) -> str:
        return f'observation "{self.name}"' if self.name else "the observation"

    def find(self, observation: Any) -> Numbers:
        for key in self.path:
            if isinstance(observation, Mapping):
                own = key if key in observation else next((k for k in observation if str(k) == key), key)
                if own not in observation:
                    raise InputError(f"{self.title} is missing; the keys given are {list(observation)}")
                observation = observation[own]
            elif isinstance(observation, tuple | list) and key.isdecimal() and int(key) < len(observation):
                observation = observation[int(key)]
            else:
                raise InputError(f"{self.title} is missing: {observation!r:.80} has no part {key!r}")
        return numbers(observation, self.title)


def path_of(name: str) -> tuple[str, ...]:
    return tuple(key.replace("~1", "/").replace("~0", "~") for key in name.split("/")) if name else ()


class Inputs:
    def __init__(self, description: dict[str, Any]) -> None:
        self.frames: int = description["transforms"]["frame_stack"]
        self.frame_size: int = description["raw_size"] // self.frames
        self.mask_size: int = description["mask_size"]
        whole = {"name": "", "shape": [self.frame_size], "size": self.frame_size, "count": 0}
        parts = description["parts"] or [whole]
        self.leaves = [
            Leaf(name, path_of(name), tuple(next(group)["shape"]))
            for name, group in itertools.groupby(parts, lambda part: part["name"])
        ]
        # A frame from before the episode's start: zeros, once discrete values are one-hot.
        self.blank_frame: Numbers = np.repeat(
            [part["start"] - 2.0**25 if part["count"] else 0.0 for part in parts],
            [part["size"] for part in parts],
        )

    def rows(self, observation: Any, frames: int) -> tuple[Numbers, bool]:
        """The raw numbers as [rows, frames x frame size], and whether the observation was a batch."""
        if self._is_structured(observation):
            return self._join(observation, frames)
        array = numbers(observation, "the observation")
        size = frames * self.frame_size
        shapes: list[tuple[int, ...]] = [(size,)] if frames == 1 else [(frames, self.frame_size), (size,)]
        if not self.leaves[0].path:
            shapes.insert(0, stacked(self.leaves[0].shape, frames))
        for shape in shapes:
            if shape in (array.shape, array.shape[1:]):
                return array.reshape(-1, size), array.shape != shape
        if squeezed(array.shape) == squeezed(shapes[0]):
            return array.reshape(1, size), False
        parts = ", ".join(leaf.name for leaf in self.leaves)
        raise wrong_shape(
            "the observation", array, shapes[0], frames, f", or its parts ({parts})" if parts else ""
        )

    def _is_structured(self, observation: Any) -> bool:
        path = self.leaves[0].path
        if isinstance(observation, Mapping):
            return bool(path)
        if not path or not path[0].isdecimal() or not isinstance(observation, tuple | list):
            return False
        return isinstance(observation, tuple) or len(observation) == len(
            {leaf.path[0] for leaf in self.leaves}
        )

    def _join(self, observation: Any, frames: int) -> tuple[Numbers, bool]:
        found = [(leaf, leaf.find(observation), stacked(leaf.shape, frames)) for leaf in self.leaves]
        batch = found[0][1].shape[:1]
        is_batch = bool(batch) and all(array.shape == batch + shape for _, array, shape in found)
        for leaf, array, shape in () if is_batch else found:
            if array.shape[1:] != shape and squeezed(array.shape) != squeezed(shape):
                raise wrong_shape(leaf.title, array, shape, frames)
        if not is_batch and any(array.size != math.prod(shape) for _, array, shape in found):
            given = ", ".join(f"{leaf.name} {array.shape}" for leaf, array, _ in found)
            raise InputError(f"in a batch, every part has the same first axis; the shapes are {given}")
        rows = batch[0] if is_batch else 1
        columns = [array.reshape(rows, frames, math.prod(leaf.shape)) for leaf, array, _ in found]
        return np.concatenate(columns, axis=2).reshape(rows, frames * self.frame_size), is_batch

    def masks(self, observation: Any, mask: Any, rows: int) -> bytes | None:
        """The mask as float32, for each row."""
        if mask is None and self.mask_size and isinstance(observation, Mapping):
            mask = observation.get(MASK_KEY)
        if mask is None:
            return None
        if not self.mask_size:
            raise InputError("this policy was trained without action masks, so it takes no action_mask")
        array = join_dimensions(mask) if isinstance(mask, tuple) else numbers(mask, MASK_KEY)
        if array.shape not in ((self.mask_size,), (rows, self.mask_size)):
            raise InputError(
                f"action_mask has shape {array.shape}; give ({self.mask_size},), a number for each choice of "
                "each action dimension, or such a row for each observation of a batch"
            )
        return array.astype(np.float32).tobytes() * (rows if array.ndim == 1 else 1)


def join_dimensions(masks: Sequence[Any]) -> Numbers:
    """Gymnasium gives a MultiDiscrete's mask as a tuple, with an array for each dimension."""
    try:
        return np.concatenate([np.atleast_1d(numbers(mask, MASK_KEY)) for mask in masks], axis=-1)
    except ValueError as error:
        raise InputError(f"the arrays of action_mask do not fit together: {error}") from None


def squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Training forgives an env that adds or leaves out an axis of length 1, so `predict` does too."""
    return tuple(length for length in shape if length != 1)


def stacked(shape: tuple[int, ...], frames: int) -> tuple[int, ...]:
    return shape if frames == 1 else (frames, *shape)


def wrong_shape(
    title: str, array: Numbers, shape: tuple[int, ...], frames: int, other: str = ""
) -> InputError:
    batch = str(("N", *shape)).replace("'", "")
    message = f"{title} has shape {array.shape}; the policy takes {shape}, or {batch} for a batch{other}"
    if frames > 1:
        message += f". It sees {frames} frames at once; policy.start_episode() stacks them for you"
    return InputError(message)
