"""Which arrays of an observation are images, and how their pixels get into a row of bytes."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import Space, spaces
from numpy import ndarray
from numpy.typing import NDArray

from fastrl._bridge.faults import BadDataError
from fastrl._bridge.making import Env, layers

_BYTES = np.dtype(np.uint8)
# Wrappers that hand on the observations which they get.
_TRANSPARENT = (
    gymnasium.ActionWrapper,
    gymnasium.RewardWrapper,
    gymnasium.wrappers.OrderEnforcing,
    gymnasium.wrappers.PassiveEnvChecker,
    gymnasium.wrappers.RecordEpisodeStatistics,
    gymnasium.wrappers.TimeLimit,
)


def stacks_frames(env: Env) -> bool:
    """Whether the first axis of each of its arrays counts the latest frames."""
    last = next(layer for layer in layers(env) if not isinstance(layer, _TRANSPARENT))
    return isinstance(last, gymnasium.wrappers.FrameStackObservation)


def is_image(space: Space[Any], stacked: bool) -> bool:
    if not isinstance(space, spaces.Box) or space.dtype != _BYTES or not 2 + stacked <= len(space.shape) <= 4:
        return False
    return bool(space.low.size and not space.low.any() and space.high.min() == 255)


def writer(
    target: NDArray[np.uint8], title: str, convert: Callable[[Any], NDArray[Any]]
) -> Callable[[Any], None]:
    """`convert` makes an array of the target's shape of anything else, or says why not."""
    shape = target.shape

    def write(value: Any) -> None:
        if type(value) is ndarray and value.dtype == _BYTES and value.shape == shape:
            target[...] = value
            return
        plain = type(value) is ndarray and value.dtype.kind in "biuf" and value.shape == shape
        numbers = value if plain else convert(value)
        if numbers.min() >= 0 and numbers.max() <= 255:
            target[...] = numbers
            if numbers.dtype.kind != "f" or np.array_equal(target, numbers):
                return
        place = np.argwhere(numbers != np.nan_to_num(numbers).clip(0, 255).round())[0].tolist()
        raise BadDataError(
            f"{title} is declared as uint8, and at {place} holds {numbers[tuple(place)]:g}, "
            "which is no whole number from 0 to 255"
        )

    return write
