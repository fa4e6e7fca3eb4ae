"""Makes an interpreter that one of the programs has started behave like that program."""

import atexit
import contextlib
import faulthandler
import importlib
import io
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from fastrl import _native

command: list[str] = []  # the program's path and arguments
_working_dir: Path | None = None  # until it is entered
_working_dir_place: int | None = None  # in sys.path, until it is there


def prepare(program_command: list[str], python_path: str, working_dir: str) -> None:
    global _working_dir, _working_dir_place
    # Ctrl-C is the program's business. As an exception it would surface only inside some env's step.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):  # so that an env's last prints survive its crash
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    faulthandler.enable()  # a crash in an extension then shows where in the env it was

    _native.library()  # now, while a failure can still be put down to the interpreter

    command[:] = program_command
    sys.argv[:] = command[:1]  # for modules that parse it as they are imported
    folders = [str(Path(folder).absolute()) for folder in python_path.split(":") if folder]
    sys.path[:0] = folders
    _working_dir_place = len(folders)
    _working_dir = Path(working_dir)


def enter_working_dir() -> None:
    """Until then, relative paths on the program's command line keep their meaning."""
    global _working_dir
    if _working_dir is not None:
        os.chdir(_working_dir)
        _working_dir = None


def import_from_working_dir() -> None:
    """Only for a module that the user names. A plain gym:ID may come from anyone's policy file."""
    global _working_dir_place
    if _working_dir_place is not None:
        sys.path.insert(_working_dir_place, str(Path.cwd()))
        _working_dir_place = None


def run(module: str, request: str) -> NoReturn:
    status = importlib.import_module(f"fastrl.{module}").main(request)
    threading = sys.modules.get("threading")
    if threading and sum(not thread.daemon for thread in threading.enumerate()) > 1:
        # Python would wait for these threads, which an env has left running.
        atexit._run_exitfuncs()
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError, ValueError):
                stream.flush()
        os._exit(status)
    sys.exit(status)
