"""Pickles a factory for fastrl.saved_env."""

import contextlib
import io
import linecache
import marshal
import sys
from types import CodeType
from typing import Any

import cloudpickle

from fastrl.errors import InputError
from fastrl.saved_env import _restore_code


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Keeps each function's file name and source, which cloudpickle drops and a traceback needs."""

    def reducer_override(self, value: Any) -> Any:
        if type(value) is not CodeType:
            return super().reducer_override(value)
        lines = linecache.getlines(value.co_filename)[value.co_firstlineno - 1 : last_line(value)]
        return _restore_code, (marshal.dumps(value), lines)


def last_line(code: CodeType) -> int:
    inner = (last_line(each) for each in code.co_consts if isinstance(each, CodeType))
    return max(code.co_firstlineno, 0, *(line or 0 for _, _, line in code.co_lines()), *inner)


def can_import(module: str) -> bool:
    """Whether another process with our sys.path would find it. A script must never be run again."""
    top = module.partition(".")[0]
    if top in ("", "__main__"):
        return False
    specs = (finder.find_spec(top, None) for finder in sys.meta_path if hasattr(finder, "find_spec"))
    found = next(filter(None, specs), None)
    own = getattr(sys.modules.get(top), "__spec__", None)
    return found is not None and own is not None and found.origin == own.origin


def dumps(value: object, module: str) -> bytes:
    """What `module` defines is saved whole if another process could not import it."""
    with contextlib.ExitStack() as stack:
        loaded = sys.modules.get(module)
        if loaded and not can_import(module) and module not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(loaded)
            stack.callback(cloudpickle.unregister_pickle_by_value, loaded)
        out = io.BytesIO()
        try:
            Pickler(out).dump(value)
        except Exception as error:
            raise InputError(
                f"the env cannot be sent to another process: {error}; pass a class or a function that opens "
                "its files, sockets and simulators when it is called"
            ) from error
        return out.getvalue()
