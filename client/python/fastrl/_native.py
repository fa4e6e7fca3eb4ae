"""Finds the programs and the C library that belong to this package."""

import contextlib
import ctypes
import functools
import importlib
from pathlib import Path


@functools.cache
def prefix() -> Path:
    """The folder with bin, lib and share: inside the package after pip, and around it after CMake."""
    package = Path(__file__).absolute().parent  # unresolved: a build folder links to the sources
    for folder in (package / "_prefix", *package.parents[3:4]):
        if (folder / "lib/fastrl/libfastrl.so").exists():
            return folder
    raise ImportError(f"{package} has no compiled library; install fastrl with `pip install`")


def program(name: str) -> Path:
    return prefix() / "bin" / name


@functools.cache
def library() -> ctypes.CDLL:
    # A process has one OpenSSL. An interpreter that brings its own, as conda's does, may need that one.
    with contextlib.suppress(ImportError):
        importlib.import_module("_ssl")
    return ctypes.CDLL(str(prefix() / "lib/fastrl/libfastrl.so"))


class ErrorRecord(ctypes.Structure):
    """An frl_error."""

    _fields_ = (("code", ctypes.c_int), ("message", ctypes.c_char * 4096))
