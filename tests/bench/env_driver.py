"""Drives a plug-in or a Python env in this process, through the C code that an actor runs."""

import ctypes
import json
from pathlib import Path
from typing import Any

import numpy as np
from fastrl import _native, _program
from fastrl._bridge import abi
from numpy.typing import ArrayLike

TERMINATED, TRUNCATED, LOST_LIFE = 1, 2, 8


class DriverError(Exception):
    def __init__(self, record: _native.ErrorRecord) -> None:
        super().__init__(record.message.decode())
        self.is_bad_input = record.code == abi.BAD_INPUT


class _Spec(ctypes.Structure):
    _fields_ = (
        ("id", ctypes.c_char_p),
        ("kwargs", ctypes.c_char_p),
        ("bundle", ctypes.c_void_p),
        ("bundle_bytes", ctypes.c_size_t),
        ("atari_wrapper", ctypes.c_char_p),
    )


class _Arrays(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.POINTER(ctypes.c_float)) for name in ("actions", "observations", "rewards")),
        ("flags", ctypes.POINTER(ctypes.c_uint8)),
        ("action_size", ctypes.c_int),
        ("observation_size", ctypes.c_int),
    )


class Driver:
    """Its slots have been reset. `transforms` are the counts of frl_transforms."""

    def __init__(
        self,
        build_dir: Path,
        env: str,
        kwargs: dict[str, Any] | None = None,
        slots: int = 1,
        first_slot: int = 0,
        transforms: tuple[int, int, int] = (0, 1, 1),
        atari_wrapper: dict[str, Any] | None = None,
    ) -> None:
        self._library = ctypes.CDLL(str(build_dir / "tests/bench/libfrl_env_driver.so"))
        self._library.frl_driver_open.restype = ctypes.POINTER(_Arrays)
        self._error = _native.ErrorRecord()
        spec = _Spec(env.encode(), json.dumps(kwargs or {}).encode())
        spec.atari_wrapper = json.dumps(atari_wrapper).encode() if atari_wrapper else None
        self._driver = self._library.frl_driver_open(
            abi.FINDER(_program.find_env),
            ctypes.byref(spec),
            first_slot,
            slots,
            (ctypes.c_int * 3)(*transforms),
            ctypes.byref(self._error),
        )
        if not self._driver:
            raise DriverError(self._error)
        arrays = self._driver.contents
        self.actions = np.ctypeslib.as_array(arrays.actions, (slots, arrays.action_size))
        self.observations = np.ctypeslib.as_array(arrays.observations, (slots, arrays.observation_size))
        self.rewards = np.ctypeslib.as_array(arrays.rewards, (slots,))
        self.flags = np.ctypeslib.as_array(arrays.flags, (slots,))
        try:
            for slot in range(slots):
                self.reset(slot)
        except DriverError:
            self.close()
            raise

    def _call(self, name: str, *arguments: int) -> None:
        function = getattr(self._library, f"frl_driver_{name}")
        function.restype = ctypes.c_bool
        if not function(self._driver, *arguments, ctypes.byref(self._error)):
            raise DriverError(self._error)

    def _json(self, name: str) -> Any:
        function = getattr(self._library, f"frl_driver_{name}")
        function.restype = ctypes.c_char_p
        return json.loads(function(self._driver))

    def reset(self, slot: int = 0) -> None:
        self._call("reset", slot)

    def step(self, actions: ArrayLike = 0) -> None:
        self.actions[...] = actions
        self._call("step")

    def run(self, steps: int) -> None:
        """With the last actions, and a reset after each end."""
        self._call("run", steps)

    def spaces(self) -> Any:
        return self._json("spaces")

    def metrics(self) -> Any:
        """The mean of each since the last call."""
        return self._json("metrics")

    def close(self) -> None:
        if self._driver:
            self._library.frl_driver_close(self._driver)
            self._driver = None
