"""From a row of float32 numbers to an action of a Gymnasium space."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

from fastrl._bridge import abi
from fastrl._bridge.faults import RefusalError

MAX_DIMENSIONS = 1024  # FRL_MAX_ACTION_SIZE


def _narrow(bound: NDArray[Any], bounded: NDArray[Any], inward: float) -> NDArray[np.float32]:
    """The nearest float32 that lies inside a bound, so that the space contains every action."""
    with np.errstate(over="ignore"):
        narrow = bound.astype(np.float32)
        outside = narrow.astype(np.longdouble) * inward < bound.astype(np.longdouble) * inward
        moved = np.nextafter(narrow, np.float32(inward * np.inf))
    unbounded = np.float32(-inward * np.inf)
    return np.where(bounded & np.isfinite(narrow), np.where(outside, moved, narrow), unbounded).ravel()


def _bounds(box: spaces.Box) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    low, high = _narrow(box.low, box.bounded_below, 1), _narrow(box.high, box.bounded_above, -1)
    return np.minimum(low, high), high  # they cross if no float32 lies between the bounds


def describe(space: Space[Any]) -> tuple[int, list[abi.Action]]:
    """The kind, and each dimension."""
    if isinstance(space, spaces.Discrete):
        return abi.DISCRETE, [
            abi.Action(count=abi.saturate(int(space.n)), start=abi.saturate(int(space.start)))
        ]
    if not isinstance(space, (spaces.Box, spaces.MultiDiscrete, spaces.MultiBinary)):
        raise RefusalError(
            f"the action is a {type(space).__name__} space; fastrl takes Box, Discrete, MultiDiscrete and "
            "MultiBinary, so convert it in a gymnasium.ActionWrapper"
        )
    size = math.prod(space.shape)
    if not 1 <= size <= MAX_DIMENSIONS:
        raise RefusalError(f"the action has {size} dimensions; it must have 1 to {MAX_DIMENSIONS}")
    if isinstance(space, spaces.Box):
        return abi.BOX, [abi.Action(low=low, high=high) for low, high in zip(*_bounds(space), strict=True)]
    if isinstance(space, spaces.MultiBinary):
        return abi.MULTI_BINARY, [abi.Action(count=2)] * size
    choices = zip(space.nvec.flat, space.start.flat, strict=True)
    return abi.MULTI_DISCRETE, [
        abi.Action(count=abi.saturate(n), start=abi.saturate(at)) for n, at in choices
    ]


def is_integer_box(space: Space[Any]) -> bool:
    return isinstance(space, spaces.Box) and np.dtype(space.dtype).kind != "f"


def _box_reader(box: spaces.Box, source: NDArray[np.float32]) -> Callable[[], Any]:
    dtype = np.dtype(box.dtype)
    low, high = (bound.reshape(box.shape) for bound in _bounds(box))
    if is_integer_box(box):  # C has rounded
        if np.isinf(low).any() or np.isinf(high).any():  # the dtype still has its limits
            low, high = (
                _narrow(bound, np.ones(box.shape, bool), way) for bound, way in [(box.low, 1), (box.high, -1)]
            )
            return lambda: np.array(source.clip(low.reshape(box.shape), high.reshape(box.shape)), dtype)
        return functools.partial(source.astype, dtype)
    if (low[np.isfinite(low)] < box.low[np.isfinite(low)]).any():
        return lambda: np.array(source.astype(dtype).clip(box.low, box.high))
    return functools.partial(source.astype, dtype)


def reader(space: Space[Any], row: NDArray[np.float32]) -> Callable[[], Any]:
    """A function that gives the row's action in the space's own dtype and shape, for the env to keep."""
    dtype = np.dtype(space.dtype)
    if isinstance(space, spaces.Discrete):
        cell, whole = row.data, functools.cache(lambda number: dtype.type(int(number)))
        return lambda: whole(cell[0])
    source = row.reshape(space.shape or ())
    return (
        _box_reader(space, source)
        if isinstance(space, spaces.Box)
        else functools.partial(source.astype, dtype)
    )
