"""From the numbers in an env's info to metrics."""

import numbers
from collections.abc import Callable, Mapping
from typing import Any

from numpy import ndarray

from fastrl._bridge import abi
from fastrl._bridge.faults import encode, say
from fastrl._bridge.observations import PLAIN_NUMBERS

MAX_DEPTH = 4  # of dicts inside one another
MAX_REMEMBERED_KEYS = 1024  # in one of them, for an env that makes keys up as it goes
_NO_NUMBERS = frozenset([str, list, tuple, type(None)])


class Metrics:
    """Those of one dict in a batch's infos."""

    _warned = False

    def __init__(
        self, add_metric: Callable[[bytes, int], int], prefix: str = "info/", depth: int = 1
    ) -> None:
        self._add_metric = add_metric
        self._prefix = prefix
        self._depth = depth
        self._indices: dict[Any, int] = {}
        self._inner: dict[Any, Metrics] = {}
        if depth == 1:
            self._indices["is_success"] = add_metric(b"charts/success_rate", abi.EPISODE_LAST)
            self._indices["action_mask"] = -1

    def report(self, info: Mapping[Any, Any], row: Any) -> None:
        indices = self._indices
        for key, value in info.items():
            kind = type(value)
            if kind not in PLAIN_NUMBERS:
                if kind in _NO_NUMBERS or (kind is ndarray and value.size != 1):
                    continue
                if (value := self._unusual(key, value, row)) is None:
                    continue
            index = indices.get(key)
            if index is None:
                index = self._add(key)
            if index >= 0:
                try:  # noqa: SIM105, as that costs more than the rest of the loop
                    row[index] = value
                except (OverflowError, ValueError):
                    pass  # like an infinite one

    def _unusual(self, key: Any, value: Any, row: Any) -> Any:
        """The number in it, or None."""
        if type(value) is dict or isinstance(value, Mapping):
            if key not in self._inner and self._depth < MAX_DEPTH and len(self._inner) < MAX_REMEMBERED_KEYS:
                self._inner[key] = Metrics(self._add_metric, f"{self._prefix}{key}/", self._depth + 1)
            if key in self._inner:
                self._inner[key].report(value, row)
            return None
        if getattr(value, "shape", None) in ((), (1,)) and hasattr(value, "item"):  # numpy, torch or JAX
            value = value.item()
        return value if isinstance(value, numbers.Real) else None

    def _add(self, key: Any) -> int:
        name = f"{self._prefix}{key}"
        index = self._add_metric(encode(name), abi.EACH_STEP)
        if len(self._indices) < MAX_REMEMBERED_KEYS:
            self._indices[key] = index
        if index < 0 and not Metrics._warned:
            Metrics._warned = True
            say(f"fastrl: {name[:200]!r} is not recorded: there are too many metrics, or its name is unfit")
        return index
