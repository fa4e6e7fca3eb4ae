"""The arrays of an observation: finding each in what a user gives, and reading its frames and pixels."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastrl.errors import InputError

Pixels = NDArray[np.uint8]
Array = NDArray[Any]


def real_array(value: object, what: str) -> Array:
    try:
        array = np.asarray(value)
        if array.dtype.kind in "biuf":
            return array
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
    is_image: bool
    stack_axis: int  # along which Stable-Baselines3 joins its frames, counted from the end

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def title(self) -> str:
        return f'observation "{self.name}"' if self.name else "the observation"

    def find(self, observation: Any) -> Array:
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
        return real_array(observation, self.title)

    def joined_shape(self, frames: int) -> tuple[int, ...]:
        axis = len(self.shape) + self.stack_axis
        return tuple(length * frames if i == axis else length for i, length in enumerate(self.shape))

    def other_shape(self, frames: int) -> str:
        return (
            f", or {self.joined_shape(frames)} with the frames joined" if self.is_image and frames > 1 else ""
        )

    def is_joined(self, array: Array, frames: int) -> bool:
        return frames > 1 and bool(self.shape) and self.joined_shape(frames) in (array.shape, array.shape[1:])

    def with_frames_apart(self, array: Array, frames: int) -> Array:
        """Gives a stack of VecFrameStack's an axis of frames, and leaves any other array as it is."""
        if not self.is_joined(array, frames):
            return array
        axis = array.ndim + self.stack_axis
        parted = array.reshape(
            *array.shape[:axis], frames, self.shape[self.stack_axis], *array.shape[axis + 1 :]
        )
        return np.moveaxis(parted, axis, array.ndim - len(self.shape))

    def pixels(self, array: Array, is_batch: bool) -> Pixels:
        """From [rows, frames, size]."""
        if array.dtype != np.uint8:
            with np.errstate(invalid="ignore"):
                converted = array.astype(np.uint8)
            if (wrong := converted != array).any():
                row, frame, at = np.unravel_index(wrong.argmax(), array.shape)
                place = f"row {row}: " * is_batch + f"frame {frame}: " * (array.shape[1] > 1)
                index = [int(i) for i in np.unravel_index(at, self.shape)]
                raise InputError(
                    f"{place}pixel {index} of {self.title}: {array[row, frame, at]} is not a whole number "
                    "from 0 to 255; give the image as the env does, unscaled"
                )
            array = converted
        return array.reshape(len(array), array.shape[1] * self.size)


def leaf_of(part: dict[str, Any]) -> Leaf:
    is_image = part.get("is_image", False)
    channels_first = is_image and len(part["shape"]) > 2 and not part["channels_last"]
    return Leaf(
        part["name"], path_of(part["name"]), tuple(part["shape"]), is_image, -3 if channels_first else -1
    )


def path_of(name: str) -> tuple[str, ...]:
    return tuple(key.replace("~1", "/").replace("~0", "~") for key in name.split("/")) if name else ()
