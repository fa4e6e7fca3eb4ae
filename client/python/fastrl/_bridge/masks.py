"""Where an env says which actions it allows."""

import enum
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy import ndarray
from numpy.typing import NDArray

from fastrl._bridge.faults import BadDataError, say, show
from fastrl._bridge.making import Env, layers
from fastrl._bridge.observations import BITS, ONE_BYTE_NUMBERS

KEY = "action_mask"
MaskWriter = Callable[
    [Any, Any, Any], None
]  # takes the observation, the info, and whether the episode has ended


class Source(enum.Enum):
    METHOD = "action_masks()"
    INFO = f'info["{KEY}"]'
    OBSERVATION = f'observation "{KEY}"'


def _method(env: Env) -> Any:
    return next((layer.action_masks for layer in layers(env) if hasattr(layer, "action_masks")), None)


def find_source(env: Env, first_info: Callable[[], Any]) -> Source | None:
    """`first_info` resets the env, and is called only if nothing else tells."""
    if isinstance(env.action_space, spaces.Box):
        return None
    if _method(env) is not None:
        return Source.METHOD
    if isinstance(env.observation_space, spaces.Dict) and KEY in env.observation_space.spaces:
        return Source.OBSERVATION
    return Source.INFO if KEY in first_info() else None


@functools.cache
def warn_of_late_mask() -> None:
    say(f'fastrl: step() gives info["{KEY}"] and reset() does not, so no mask is used; give it in both')


def _convert(mask: Any, size: int, source: Source) -> NDArray[Any]:
    try:
        ragged = isinstance(mask, (tuple, list)) and len(mask) > 0 and np.ndim(mask[0]) > 0
        array = np.concatenate([np.ravel(each) for each in mask]) if ragged else np.ravel(mask)
    except (TypeError, ValueError):
        array = np.array(None)
    if array.dtype.kind not in "biuf" or not ((array == 0) | (array == 1)).all():
        raise BadDataError(f"{source.value} is {show(mask)}, and must hold booleans, or 0 and 1")
    if array.size != size:
        raise BadDataError(f"{source.value} has {array.size} entries, and the actions have {size} choices")
    return array


def writer(env: Env, source: Source, row: NDArray[np.bool_]) -> MaskWriter:
    method, shape, size = _method(env), row.shape, row.size
    cells, bits = row.view(np.uint8).data, frozenset([0, 1])

    def put(mask: Any) -> None:
        if type(mask) is tuple and mask and all(type(each) is ndarray and each.ndim == 1 for each in mask):
            mask = np.concatenate(mask)
        if type(mask) is ndarray and mask.shape == shape:
            if mask.dtype in ONE_BYTE_NUMBERS and not (flags := mask.tobytes()).strip(BITS):
                cells[:] = flags
                return
            if mask.dtype.kind == "b" or (mask.dtype.kind in "iuf" and bits.issuperset(mask.tolist())):
                row[...] = mask
                return
        elif type(mask) is list and len(mask) == size:
            try:
                if bits.issuperset(mask):
                    cells[:] = bytes(map(bool, mask))
                    return
            except TypeError:
                pass
        row[...] = _convert(mask, size, source)

    def from_method(observation: Any, info: Any, ended: Any) -> None:
        put(method() if callable(method) else _method(env))

    def from_observation(observation: Any, info: Any, ended: Any) -> None:
        put(observation[KEY])

    def from_info(observation: Any, info: Mapping[str, Any], ended: Any) -> None:
        if KEY in info:
            put(info[KEY])
        elif ended:
            row[...] = True
        else:
            raise BadDataError(f'info lacks "{KEY}", which the first reset() gave')

    return {Source.METHOD: from_method, Source.OBSERVATION: from_observation, Source.INFO: from_info}[source]
