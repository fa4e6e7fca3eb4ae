"""The ctypes side of client/library/policy.h."""

import ctypes
import functools
import json
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastrl._inputs import Rows
from fastrl._native import ErrorRecord, library
from fastrl.errors import Error, error_of


class Call(ctypes.Structure):
    """An frl_prediction."""

    _fields_ = (
        ("predictor", ctypes.c_void_p),
        ("rows", ctypes.c_int64),
        ("pixels", ctypes.c_char_p),
        ("masks", ctypes.c_char_p),
        ("memory", ctypes.c_void_p),
        ("actions", ctypes.c_void_p),
        ("sampled", ctypes.c_bool),
        ("key", ctypes.c_uint64),
        ("held_key", ctypes.c_uint64),
        ("error", ErrorRecord),
    )


@functools.cache
def functions() -> ctypes.CDLL:
    pointer, text, size = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t
    signatures: dict[str, tuple[Any, ...]] = {
        "policy_open": (pointer, text, size, pointer),
        "policy_close": (None, pointer),
        "policy_describe": (size, pointer, text, size),
        "predictor_open": (pointer, pointer, pointer),
        "predictor_close": (None, pointer),
    }
    for name, (result, *arguments) in signatures.items():
        function = getattr(library(), f"frl_library_{name}")
        function.restype, function.argtypes = result, arguments
    library().frl_library_predict.restype = ctypes.c_bool  # converting declared arguments is slow
    return library()


def failure(record: ErrorRecord, place: str = "") -> Error:
    kinds = {1: "bad_input", 5: "diverged", 7: "exhausted"}  # of frl_code, those that these functions give
    return error_of(kinds.get(record.code, "internal"), place + record.message.decode(errors="replace"))


class Worker:
    """What one thread needs for a call."""

    def __init__(self, policy: int, action_size: int) -> None:
        self.call = Call(rows=1)
        self.call.predictor = functions().frl_library_predictor_open(policy, ctypes.byref(self.call.error))
        if not self.call.predictor:
            raise failure(self.call.error)
        self.reference = ctypes.byref(self.call)
        self.action = np.empty(action_size, np.float32)
        self.call.actions = self.action.ctypes.data


def release(policy: int, workers: list[Worker]) -> None:
    for worker in workers:
        functions().frl_library_predictor_close(worker.call.predictor)
    functions().frl_library_policy_close(policy)


class Predictor:
    """A decoded policy. Each call borrows an idle worker, so threads need no lock and run side by side."""

    def __init__(self, data: bytes, name: str) -> None:
        error = ErrorRecord()
        self._policy: int = functions().frl_library_policy_open(data, len(data), ctypes.byref(error))
        if not self._policy:
            raise failure(error, f"{name}: ")
        self._idle: list[Worker] = []
        # Not at exit, when a daemon thread may still be inside a call.
        weakref.finalize(self, release, self._policy, self._idle).atexit = False
        self._predict = functions().frl_library_predict

        describe = functions().frl_library_policy_describe
        text = ctypes.create_string_buffer(describe(self._policy, None, 0))
        describe(self._policy, text, len(text))
        self.description: dict[str, Any] = json.loads(text.raw)
        self._action_size: int = self.description["action_size"]

    def one(self, raw: bytes) -> NDArray[np.float32]:
        """The quick way to one deterministic action, with no mask."""
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = Worker(self._policy, self._action_size)
        try:
            if not self._predict(worker.reference, raw):
                raise failure(worker.call.error)
            return worker.action.copy()
        finally:
            self._idle.append(worker)

    def many(
        self,
        rows: Rows,
        masks: bytes | None,
        keys: tuple[int, int] | None,
        memory: NDArray[np.float32] | None = None,
    ) -> NDArray[np.float32]:
        """An action for each row, which also replaces its memory. They are sampled if there are keys."""
        count = len(rows.numbers)
        actions = np.empty((count, self._action_size), np.float32)
        held = None if memory is None else memory.ctypes.data
        call = Call(None, count, rows.pixel_bytes(), masks, held, actions.ctypes.data)
        if keys:
            call.sampled, (call.key, call.held_key) = True, keys
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = Worker(self._policy, self._action_size)
        try:
            call.predictor = worker.call.predictor
            if not self._predict(ctypes.byref(call), rows.numbers.tobytes()):
                raise failure(call.error)
            return actions
        finally:
            self._idle.append(worker)
