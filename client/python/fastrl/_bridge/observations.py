"""From a Gymnasium observation to a row of raw float32 numbers, and a row of pixels."""

import functools
import itertools
import math
import numbers
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy import ndarray  # Python cannot cache a lookup in numpy, which has a __getattr__
from numpy.typing import NDArray

from fastrl._bridge import abi, images
from fastrl._bridge.faults import BadDataError, RefusalError, encode, show

Row = NDArray[np.float32]
Writer = Callable[[Any], None]
FLOAT32_MAX = float(np.finfo(np.float32).max)
PLAIN_NUMBERS = frozenset([float, int, bool, *(np.dtype(code).type for code in "?bBhHiIlLqQefd")])
ONE_BYTE_NUMBERS = frozenset(np.dtype(code) for code in "?bB")
BITS = bytes([0, 1])
_ARRAYS = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
_FEW_BITS = 64  # up to here a Python set checks them faster than numpy


def notice_overflow() -> None:
    """Makes numpy's warning about a cast in this module an exception, which costs nothing until it comes."""
    warnings.filterwarnings("error", category=RuntimeWarning, module=__name__)


@dataclass(frozen=True)
class Leaf:
    name: str  # as in frl_observation_part
    space: Space[Any]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.space.shape or ()


def _title(name: str) -> str:
    return f'observation "{name}"' if name else "the observation"


def _members(space: Space[Any], name: str) -> list[tuple[Any, str, Space[Any]]]:
    """Of a Dict, by name, or of a Tuple: each one's key or index, whole name and space."""
    if isinstance(space, spaces.Dict):
        keyed = sorted(space.spaces.items(), key=lambda item: str(item[0]))
    elif isinstance(space, spaces.Tuple):
        keyed = list(enumerate(space.spaces))  # type: ignore[arg-type]
    else:
        raise RefusalError(
            f"{_title(name)} is a {type(space).__name__} space; fastrl takes Box, Discrete, MultiDiscrete, "
            "MultiBinary, Dict and Tuple, so convert or drop it in a wrapper"
        )
    if any(key == "" for key, _ in keyed):
        raise RefusalError(f"{_title(name)} has an empty key; give it a name")
    prefix = f"{name}/" if name else ""
    return [(key, prefix + str(key).replace("~", "~0").replace("/", "~1"), inner) for key, inner in keyed]


def leaves(space: Space[Any], name: str = "") -> Iterator[Leaf]:
    """In the order of the row, without those that hold no number."""
    if not isinstance(space, _ARRAYS):
        for _, member_name, member in _members(space, name):
            yield from leaves(member, member_name)
    elif math.prod(space.shape or ()):
        yield Leaf(name, space)


def parts(leaf: Leaf, stacked: bool) -> Iterator[abi.Part | abi.Image]:
    """An image, or one for each run of numbers that have the same choices. See images.stacks_frames."""
    space = leaf.space
    if images.is_image(space, stacked):
        yield abi.Image(encode(leaf.name), len(leaf.shape), abi.int_array(leaf.shape), stacked=stacked)
        return
    runs = [(math.prod(leaf.shape), 0, 0)]
    if isinstance(space, spaces.Discrete):
        runs = [(1, int(space.n), int(space.start))]
    elif isinstance(space, spaces.MultiDiscrete):
        choices = zip(space.nvec.ravel().tolist(), space.start.ravel().tolist(), strict=True)
        runs = [(len(list(run)), count, start) for (count, start), run in itertools.groupby(choices)]
    for run in runs:
        yield abi.Part(
            encode(leaf.name), *map(abi.saturate, run), False, len(leaf.shape), abi.int_array(leaf.shape)
        )


def convert(value: Any, shape: tuple[int, ...], title: str) -> NDArray[np.float64]:
    """The slow way, which takes anything with the right numbers and names what is wrong with the rest."""
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "biuf" and not all(isinstance(each, numbers.Real) for each in array.flat):
            raise BadDataError(f"{title} is {show(value)}, which is not made of real numbers")
        array = array.astype(np.float64)
    except (OverflowError, RuntimeWarning, FloatingPointError):
        raise BadDataError(f"{title} holds a number that overflows a float32") from None
    except (TypeError, ValueError, RuntimeError) as error:
        raise BadDataError(f"{title} is {show(value)}, which is no array ({error})") from None
    if array.shape != shape and array.squeeze().shape != tuple(length for length in shape if length != 1):
        raise BadDataError(f"{title} has shape {array.shape}, not {shape}")
    sizes = np.abs(array.ravel())
    for index in np.flatnonzero((sizes > FLOAT32_MAX) & np.isfinite(sizes))[:1]:
        where = f", number {index}," if shape else ""
        raise BadDataError(f"{title}{where} is {array.flat[index]:g}, which overflows a float32")
    return array.reshape(shape)


def _array_writer(target: Row, title: str) -> Writer:
    shape, usual_dtype = target.shape, None
    shapes = {shape, (1, *shape), () if target.size == 1 else shape}

    def write(value: Any) -> None:
        nonlocal usual_dtype
        try:
            if type(value) is ndarray and value.dtype is usual_dtype and value.shape == shape:
                target[...] = value
                return
            array = np.asarray(value)
            if array.shape in shapes and array.dtype.type in PLAIN_NUMBERS:
                target[...], usual_dtype = array, array.dtype
                return
        except (TypeError, ValueError, RuntimeError, RuntimeWarning, FloatingPointError):
            pass
        target[...] = convert(value, shape, title)

    return write


def _number_writer(target: Row, title: str) -> Writer:
    cell = target.data

    def write(value: Any) -> None:
        if type(value) is float and -FLOAT32_MAX <= value <= FLOAT32_MAX:
            cell[0] = value  # type: ignore[call-overload]
            return
        if type(value) is ndarray and value.size == 1:
            value = value.item()
        if type(value) in PLAIN_NUMBERS:
            try:
                number = float(value)
                if -FLOAT32_MAX <= number <= FLOAT32_MAX:
                    cell[0] = number  # type: ignore[call-overload]
                    return
            except OverflowError:
                pass
        target[0] = convert(value, (), title)

    return write


def _bits_writer(target: Row, title: str) -> Writer:
    write_array, flat = _array_writer(target, title), target.reshape(-1)
    cells, bits, few = flat.data, frozenset([0.0, 1.0]), flat.size <= _FEW_BITS
    shape = target.shape

    def write(value: Any) -> None:
        in_bytes = type(value) is ndarray and value.dtype in ONE_BYTE_NUMBERS and value.shape == shape
        if in_bytes and not value.tobytes().strip(BITS):
            target[...] = value
            return
        write_array(value)
        if not (bits.issuperset(cells) if few else np.count_nonzero(flat) == np.count_nonzero(flat == 1)):
            index = np.flatnonzero((flat != 0) & (flat != 1))[0]
            raise BadDataError(f"{title}, number {index}: {flat[index]:g} is neither 0 nor 1")

    return write


def _dict_writer(members: list[tuple[Any, Writer]], title: str) -> Writer:
    def write(value: Any) -> None:
        if type(value) is not dict and not isinstance(value, Mapping):
            raise BadDataError(f"{title} is {show(value)}, not a dict")
        for key, write_member in members:
            try:
                member = value[key]
            except KeyError:
                raise BadDataError(f"{title} lacks the key {key!r}; it has {show(list(value))}") from None
            write_member(member)

    return write


def _tuple_writer(members: list[tuple[Any, Writer]], title: str) -> Writer:
    count = len(members)

    def write(value: Any) -> None:
        is_sequence = isinstance(value, (tuple, list)) or (isinstance(value, np.ndarray) and value.ndim)
        if not is_sequence or len(value) != count:
            raise BadDataError(f"{title} is {show(value)}, not a tuple of {count}")
        for index, write_member in members:
            write_member(value[index])

    return write


def writer(space: Space[Any], stacked: bool, row: Row, pixels: NDArray[np.uint8]) -> Writer:
    """A function that puts an observation into the rows. C checks the choices, and that all is finite."""
    used = used_pixels = 0

    def build(space: Space[Any], name: str) -> Writer:
        nonlocal used, used_pixels
        if not isinstance(space, _ARRAYS):
            members = [
                (key, build(member, member_name)) for key, member_name, member in _members(space, name)
            ]
            return (_dict_writer if isinstance(space, spaces.Dict) else _tuple_writer)(members, _title(name))
        if images.is_image(space, stacked):
            shape, title = space.shape or (), _title(name)
            image = pixels[used_pixels : used_pixels + math.prod(shape)].reshape(shape)
            used_pixels += image.size
            return images.writer(image, title, functools.partial(convert, shape=shape, title=title))
        target = row[used : used + math.prod(space.shape or ())]
        used += target.size
        if isinstance(space, spaces.MultiBinary):
            return _bits_writer(target.reshape(space.shape), _title(name))
        if space.shape:
            return _array_writer(target.reshape(space.shape), _title(name))
        return _number_writer(target, _title(name))

    return build(space, "")


def reward_writer(target: Row) -> Writer:
    return _number_writer(target, "the reward")
