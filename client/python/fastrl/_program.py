"""Runs fastrl-actor or fastrl-client in this interpreter, where they can load Python envs."""

import ctypes
import os
import sys
from pathlib import Path

from fastrl import _hosting, _native


@ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.POINTER(_native.ErrorRecord))
def _load(spec: int, error: "ctypes._Pointer[_native.ErrorRecord]") -> None:
    error[0].code, error[0].message = 1, b"Python envs cannot be loaded yet"


def main(request: str) -> int:
    if "actor" not in Path(_hosting.command[0]).name:
        sys.stdout = sys.stderr  # the client's standard output holds only its result
    words = [os.fsencode(word) for word in _hosting.command]
    argv = (ctypes.c_char_p * (len(words) + 1))(*words)
    return int(_native.library().frl_library_run_program(len(words), argv, _load))
