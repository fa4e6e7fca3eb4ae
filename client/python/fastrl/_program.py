"""Runs fastrl-actor or fastrl-client in this interpreter, where they can load Python envs."""

import ctypes
import functools
import importlib
import os
import sys
from pathlib import Path

from fastrl import _hosting, _native
from fastrl._bridge import abi, faults

TYPE_CHECKING = False
if TYPE_CHECKING:
    from fastrl._bridge.making import Maker


def require_gymnasium() -> None:
    """Enters the job's working directory, and raises RefusalError if no env can be made in it."""
    try:
        _hosting.enter_working_dir()
    except OSError as error:
        raise faults.RefusalError(f"cannot enter working_dir {error.filename}: {error.strerror}") from None
    for name in ("numpy", "gymnasium"):
        try:
            module = importlib.import_module(name)
        except ModuleNotFoundError as error:
            raise faults.RefusalError(
                f"{sys.executable} has no {error.name}; run `{sys.executable} -m pip install gymnasium`, "
                "or name another interpreter with the `python` setting or FASTRL_PYTHON"
            ) from None
    if module.__version__.startswith("0."):
        raise faults.RefusalError(
            f"{sys.executable} has Gymnasium {module.__version__}; upgrade it to 1.0 or later"
        )


def find_env(
    env_id: bytes,
    kwargs: bytes | None,
    atari: bytes | None,
    source: int,
    error: int,
    make: "Maker | None" = None,
) -> bool:
    try:
        require_gymnasium()
        from fastrl._bridge.plugin import EnvType

        found = EnvType(os.fsdecode(env_id), (kwargs or b"").decode(), (atari or b"").decode(), make).source()
    except BaseException as cause:
        record = _native.ErrorRecord.from_address(error)
        record.code = abi.BAD_INPUT if isinstance(cause, faults.RefusalError) else abi.ENV_FAILED
        record.message = faults.explain(cause, "making the env")[: _native.ErrorRecord.message.size - 1]
        return False
    ctypes.memmove(source, ctypes.byref(found), ctypes.sizeof(found))
    return True


def main(request: str, make: "Maker | None" = None) -> int:
    """`make` takes the place of making.make_env."""
    if "actor" not in Path(_hosting.command[0]).name:
        sys.stdout = sys.stderr  # the client's standard output holds only its result
    words = [os.fsencode(word) for word in _hosting.command]
    argv = (ctypes.c_char_p * (len(words) + 1))(*words)
    finder = abi.FINDER(functools.partial(find_env, make=make))
    return int(_native.library().frl_library_run_program(len(words), argv, finder))
