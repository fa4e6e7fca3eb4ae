"""Turns what a user gives `predict` into rows of raw numbers and pixels, by the policy's layout."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastrl._leaves import Array, Pixels, leaf_of, real_array
from fastrl.errors import InputError

Numbers = NDArray[np.float64]
MASK_KEY = "action_mask"


def numbers(value: object, what: str) -> Numbers:
    return real_array(value, what).astype(np.float64, copy=False)


@dataclass(slots=True)
class Rows:
    """Observations as the library takes them. Each row holds all its frames, oldest first."""

    numbers: Numbers
    images: tuple[Pixels, ...] = ()

    def pixel_bytes(self) -> bytes | None:
        if not self.images:
            return None
        return (self.images[0] if len(self.images) == 1 else np.hstack(self.images)).tobytes()

    def followed_by(self, frame: "Rows") -> "Rows":
        """The stack with its oldest frame dropped, and this one added."""
        images = self.images and tuple(map(shifted, self.images, frame.images))
        return Rows(shifted(self.numbers, frame.numbers), images)


def shifted(stack: Array, latest: Array) -> Array:
    return np.concatenate((stack[:, latest.size :], latest), axis=1)


class Inputs:
    def __init__(self, description: dict[str, Any]) -> None:
        self.frames: int = description["transforms"]["frame_stack"]
        self.is_atari = bool(description["transforms"].get("atari_wrapper"))
        self.mask_size: int = description["mask_size"]
        self.state_size: int = description["state_size"]
        size = description["raw_size"] // self.frames
        parts = description["parts"] or [{"name": "", "shape": [size], "size": size, "count": 0}]
        self.leaves = [
            leaf_of(next(group)) for _, group in itertools.groupby(parts, lambda part: part["name"])
        ]
        self.images = [leaf for leaf in self.leaves if leaf.is_image]
        self.frame_size = sum(leaf.size for leaf in self.leaves)
        # A frame from before the episode's start: zeros, once discrete values are one-hot.
        blank_frame = np.repeat(
            [part["start"] - 2.0**25 if part["count"] else 0.0 for part in parts],
            [0 if part.get("is_image") else part["size"] for part in parts],
        )
        self.blank_stack = Rows(
            np.tile(blank_frame, (1, self.frames)),
            tuple(np.zeros((1, self.frames * leaf.size), np.uint8) for leaf in self.images),
        )

    def rows(self, observation: Any, frames: int) -> tuple[Rows, bool]:
        """Also tells whether the observation was a batch."""
        if self._is_structured(observation):
            arrays, is_batch = self._parts(observation, frames)
            return self._sort(arrays, is_batch), is_batch
        flat, is_batch = self._flat(observation, frames)
        if not self.images:
            return Rows(flat.astype(np.float64, copy=False)), is_batch
        ends = list(itertools.accumulate(leaf.size for leaf in self.leaves))
        by_frame = flat.reshape(len(flat), frames, self.frame_size)
        arrays = [by_frame[:, :, end - leaf.size : end] for leaf, end in zip(self.leaves, ends, strict=True)]
        return self._sort(arrays, is_batch), is_batch

    def _sort(self, arrays: list[Array], is_batch: bool) -> Rows:
        """From each leaf's [rows, frames, size]."""
        pairs = list(zip(self.leaves, arrays, strict=True))
        plain = [array for leaf, array in pairs if not leaf.is_image] or [arrays[0][:, :, :0]]
        joined = np.concatenate(plain, axis=2, dtype=np.float64)
        return Rows(
            joined.reshape(len(joined), math.prod(joined.shape[1:])),
            tuple(leaf.pixels(array, is_batch) for leaf, array in pairs if leaf.is_image),
        )

    def _flat(self, observation: Any, frames: int) -> tuple[Array, bool]:
        """As [rows, frames x frame size]."""
        array = real_array(observation, "the observation")
        first = self.leaves[0]
        size = frames * self.frame_size
        shapes: list[tuple[int, ...]] = [(size,)] if frames == 1 else [(frames, self.frame_size), (size,)]
        if not first.path:
            shapes.insert(0, stacked(first.shape, frames))
            array = first.with_frames_apart(array, frames) if first.is_image else array
        for shape in shapes:
            if shape in (array.shape, array.shape[1:]):
                return array.reshape(-1, size), array.shape != shape
        if squeezed(array.shape) == squeezed(shapes[0]):
            return array.reshape(1, size), False
        parts = ", ".join(leaf.name for leaf in self.leaves)
        other = f", or its parts ({parts})" if parts else first.other_shape(frames)
        other += ". Its frames come from policy.preprocess(env)" * self.is_atari
        raise wrong_shape("the observation", array, shapes[0], frames, other)

    def _is_structured(self, observation: Any) -> bool:
        path = self.leaves[0].path
        if isinstance(observation, Mapping):
            return bool(path)
        if not path or not path[0].isdecimal() or not isinstance(observation, tuple | list):
            return False
        return isinstance(observation, tuple) or len(observation) == len(
            {leaf.path[0] for leaf in self.leaves}
        )

    def _parts(self, observation: Any, frames: int) -> tuple[list[Array], bool]:
        found = [(leaf, leaf.find(observation), stacked(leaf.shape, frames)) for leaf in self.leaves]
        # The images tell which way the frames were stacked.
        if any(leaf.is_image and leaf.is_joined(array, frames) for leaf, array, _ in found):
            found = [(leaf, leaf.with_frames_apart(array, frames), shape) for leaf, array, shape in found]
        batch = found[0][1].shape[:1]
        is_batch = bool(batch) and all(array.shape == batch + shape for _, array, shape in found)
        for leaf, array, shape in () if is_batch else found:
            if array.shape[1:] != shape and squeezed(array.shape) != squeezed(shape):
                raise wrong_shape(leaf.title, array, shape, frames, leaf.other_shape(frames))
        if not is_batch and any(array.size != math.prod(shape) for _, array, shape in found):
            given = ", ".join(f"{leaf.name} {array.shape}" for leaf, array, _ in found)
            raise InputError(f"in a batch, every part has the same first axis; the shapes are {given}")
        rows = batch[0] if is_batch else 1
        return [array.reshape(rows, frames, leaf.size) for leaf, array, _ in found], is_batch

    def states(self, state: Any, episode_start: Any, rows: int) -> NDArray[np.float32]:
        """A copy as [rows, state size], with zeros where an episode starts."""
        if state is None:
            states = np.zeros((rows, self.state_size))
        elif not self.state_size:
            raise InputError("this policy is not recurrent, so its state is None")
        else:
            states = numbers(state, "state")
            wanted: tuple[int, ...] = (self.state_size,) if rows == 1 else (rows, self.state_size)
            if states.shape not in (wanted, (rows, self.state_size)):
                raise InputError(
                    f"state has shape {states.shape}; give {wanted}, as the last call returned it, or None"
                )
        starts = numbers(False if episode_start is None else episode_start, "episode_start")
        if starts.shape not in ((), (rows,)):
            raise InputError(
                f"episode_start has shape {starts.shape}; give a boolean, or one for each of {rows} rows"
            )
        kept = np.where(starts.reshape(-1, 1) != 0, 0, states.reshape(rows, self.state_size))
        if not (abs(kept) <= np.finfo(np.float32).max).all():
            raise InputError(
                "state holds a number that is not a finite float32; give what the last call returned"
            )
        return kept.astype(np.float32, order="C")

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


def wrong_shape(title: str, array: Array, shape: tuple[int, ...], frames: int, other: str = "") -> InputError:
    batch = str(("N", *shape)).replace("'", "")
    message = f"{title} has shape {array.shape}; the policy takes {shape}, or {batch} for a batch{other}"
    if frames > 1:
        message += f". It sees {frames} frames at once; policy.start_episode() stacks them for you"
    return InputError(message)
