"""From an exception to the text of an frl_error."""

import contextlib
import reprlib
import sys
import traceback
from pathlib import Path
from types import TracebackType

MAX_TRACEBACK_BYTES = 3000  # leaves room in an frl_error for what C puts before it
MAX_LINE_CHARACTERS = 500
_PACKAGE = str(Path(__file__).parent.parent) + "/"
_GO_BETWEENS = (_PACKAGE, "<frozen importlib", "/importlib/__init__.py", "/gymnasium/envs/registration.py")


class RefusalError(Exception):
    """The user has named an env that does not exist, or that fastrl cannot take."""


class BadDataError(Exception):
    """An env has given something that its spaces or Gymnasium's API rule out."""


def show(value: object) -> str:
    return " ".join(reprlib.repr(value).split())


def _shorten(line: str) -> str:
    return line if len(line) <= MAX_LINE_CHARACTERS else line[:MAX_LINE_CHARACTERS] + "..."


def _users_frames(frames: TracebackType | None) -> TracebackType | None:
    """Without those that only lead to the env."""
    while frames and any(text in frames.tb_frame.f_code.co_filename for text in _GO_BETWEENS):
        frames = frames.tb_next
    return frames


def _fit(text: str) -> str:
    """Drops lines from the middle, nearer the start: the last ones say what went wrong."""
    lines = [_shorten(line) for line in text.splitlines()]
    sizes = [len(encode(line)) + 1 for line in lines]
    if sum(sizes) <= MAX_TRACEBACK_BYTES:
        return "\n".join(lines)
    head, tail, room = 0, len(lines), MAX_TRACEBACK_BYTES
    while room - sizes[head] > MAX_TRACEBACK_BYTES * 3 // 4:
        room -= sizes[head]
        head += 1
    while sizes[tail - 1] <= room:
        tail -= 1
        room -= sizes[tail]
    return "\n".join(
        [*lines[:head], f"  [{tail - head} more lines; all are above, or in the job's log]", *lines[tail:]]
    )


def encode(text: str) -> bytes:
    return text.replace("\0", "\\0").encode(errors="backslashreplace")


def say(text: str) -> None:
    with contextlib.suppress(OSError, ValueError):
        print(text, file=sys.stderr, flush=True)


def _headline(error: BaseException, doing: str) -> str:
    if isinstance(error, SystemExit):
        return (
            f"{doing} called sys.exit({show(error.code)}); an env must raise an exception, or end its episode"
        )
    summary = traceback.format_exception_only(error)
    line = next((line for line in summary if not line.startswith(" ")), summary[-1]).splitlines()[0]
    return f"{doing} raised {line[:200]}"


def explain(error: BaseException, doing: str) -> bytes:
    """`doing` is the subject of a sentence: "step()". Standard error gets a traceback that had to be cut."""
    if isinstance(error, RefusalError):
        return encode(str(error)[:MAX_TRACEBACK_BYTES])
    if isinstance(error, BadDataError):
        return encode(f"{_shorten(str(error))}: the env gave bad data")
    whole = "".join(
        traceback.format_exception(type(error), error, _users_frames(error.__traceback__))
    ).rstrip()
    fitted = _fit(whole)
    if fitted != whole:
        say(whole)
    return encode(f"{_headline(error, doing)}\n{fitted}")
