"""The commands that pip puts on PATH. Each becomes the real program, and tells it of this interpreter."""

import _signal  # `signal` imports enum, which would double our share of the start-up
import os
import sys


def launch(name: str) -> None:
    # Python has changed some of what a program inherits: it ignores two signals, and may have set LC_CTYPE.
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    environment = dict(os.environb)
    try:
        with open("/proc/self/environ", "rb") as file:
            first = dict(entry.partition(b"=")[::2] for entry in file.read().split(b"\0"))
        environment.pop(b"LC_CTYPE", None)
        environment |= {b"LC_CTYPE": first[b"LC_CTYPE"]} if b"LC_CTYPE" in first else {}
    except OSError:
        pass
    environment[b"FASTRL_PYTHON"] = environment.get(b"FASTRL_PYTHON") or os.fsencode(sys.executable)

    program = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_prefix", "bin", name)
    try:
        os.execve(program, [program, *sys.argv[1:]], environment)
    except OSError as error:
        sys.exit(f"{name}: cannot run {program}: {error.strerror}; install fastrl again")


def daemon() -> None:
    launch("fastrld")


def actor() -> None:
    launch("fastrl-actor")


def client() -> None:
    launch("fastrl-client")
