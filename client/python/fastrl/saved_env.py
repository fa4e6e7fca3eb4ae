"""Envs that no other process could import: lambdas, closures, and the classes of a script or a notebook.

`fastrl.train` pickles such a factory into the run directory, puts that on the job's `python_path`, and names
the env `python:fastrl.saved_env:NAME`. Any NAME is the first saved factory on the path.
"""

import contextlib
import functools
import importlib
import linecache
import marshal
import pickle
import sys
from pathlib import Path
from types import CodeType
from typing import Any

_FILE_NAME = "fastrl-env.pkl"
_FORMAT = "fastrl-env 1"
_PYTHON = f"Python {sys.version_info.major}.{sys.version_info.minor}"
_HEADER = f"{_FORMAT}, {_PYTHON}\n".encode()


@functools.cache
def _load() -> object:
    path = next((path for folder in sys.path if (path := Path(folder, _FILE_NAME)).is_file()), None)
    if path is None:
        raise ImportError(f"no folder of python_path has {_FILE_NAME}; name the run directory that holds it")
    with path.open("rb") as file:
        version, _, python = file.readline(100).decode(errors="replace").strip().partition(", ")
        if version != _FORMAT:
            raise ImportError(f"{path} is damaged, or of a later format than this fastrl reads")
        if python != _PYTHON:  # pickled functions are bytecode
            raise ImportError(f"{path} was saved by {python}, and this is {_PYTHON}; use the same version")
        try:
            return pickle.load(file)
        except (AttributeError, EOFError, pickle.UnpicklingError) as error:
            raise ImportError(f"cannot load {path}: {error}") from error


# Saved files call the next three by name.


def _restore_code(marshalled: bytes, source: list[str]) -> CodeType:
    """Also lets tracebacks show the source, whose file may be a notebook's cell, or have changed."""
    code: CodeType = marshal.loads(marshalled)
    name, first = code.co_filename, code.co_firstlineno - 1
    lines = list(linecache.getlines(name))
    lines += ["\n"] * (first - len(lines))
    lines[first : first + len(source)] = source
    linecache.cache[name] = (0, None, lines, name)
    return code


def _call_by_name(module: str, name: str, /, **kwargs: Any) -> Any:
    factory: Any = functools.reduce(getattr, name.split("."), importlib.import_module(module))
    return factory(**kwargs)


def _after_importing(packages: list[str], factory: object) -> object:
    for package in packages:
        with contextlib.suppress(ImportError):  # the factory may not need it
            importlib.import_module(package)
    return factory


def __getattr__(name: str) -> object:
    if name.startswith("__"):
        raise AttributeError(name)
    return _load()
