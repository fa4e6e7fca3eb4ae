"""Runs `fastrl-client render` in this interpreter, as its studio. See client/cli/render/studio.h."""

import ctypes
import importlib.util
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from fastrl import _native, _program
from fastrl._bridge import abi, faults

if TYPE_CHECKING:
    from fastrl._painters import Painter
    from fastrl._video import Video

IO_FAILED = 8  # an frl_code


class PictureRecord(ctypes.Structure):
    _fields_ = (
        ("pixels", ctypes.c_void_p),
        ("width", ctypes.c_int),
        ("height", ctypes.c_int),
        ("steps_per_second", ctypes.c_double),
    )


class VideoRecord(ctypes.Structure):
    _fields_ = (
        ("format", ctypes.c_char_p),
        ("descriptor", ctypes.c_int),
        ("width", ctypes.c_int),
        ("height", ctypes.c_int),
        ("frames_per_second", ctypes.c_double),
    )


def _require(*packages: str) -> None:
    if missing := [name for name in packages if not importlib.util.find_spec(name)]:
        raise faults.RefusalError(
            f"render lacks Python packages; run `{sys.executable} -m pip install {' '.join(missing)}`, "
            "or name another interpreter with FASTRL_PYTHON"
        )


class Studio:
    painter: "Painter"
    _video: "Video | None" = None

    def prepare(self, env_id: bytes | None) -> None:
        classic = env_id is not None and b":" not in env_id
        _require("av", "numpy", *["gymnasium"] * (env_id is not None), *["pygame"] * classic)
        if env_id is not None:
            from fastrl import _painters

            _painters.do_without_display()
            self.painter = _painters.Painter(os.fsdecode(env_id))

    def draw(self, observation: Any, action: Any, picture: Any) -> None:
        pixels = self._pixels = self.painter.draw(observation, action or None)
        height, width, _ = pixels.shape
        picture[0] = PictureRecord(pixels.ctypes.data, width, height, self.painter.steps_per_second())

    def encode(self, video: Any, picture: Any) -> None:
        import numpy as np

        from fastrl._video import Video

        plan, shown = video[0], picture[0]
        self._video = self._video or Video(
            plan.format.decode(), plan.descriptor, (plan.width, plan.height), plan.frames_per_second
        )
        start = ctypes.cast(shown.pixels, ctypes.POINTER(ctypes.c_uint8))
        self._video.add(np.ctypeslib.as_array(start, (shown.height, shown.width, 3)))

    def finish(self) -> None:
        if self._video:
            self._video.close()


def _callback(method: Callable[..., None], doing: str, code: int, *types: Any) -> Any:
    """A C function that turns an exception into an frl_error."""

    def call(*arguments: Any) -> bool:
        *given, error = arguments
        try:
            method(*given)
        except BaseException as cause:
            text = faults.explain(cause, doing)
            if code == IO_FAILED and isinstance(cause, OSError):
                text = faults.encode(f"cannot write the video: {cause.strerror}")
            error[0].code = abi.BAD_INPUT if isinstance(cause, faults.RefusalError) else code
            error[0].message = text[: _native.ErrorRecord.message.size - 1]
            return False
        return True

    return ctypes.CFUNCTYPE(ctypes.c_bool, *types, ctypes.POINTER(_native.ErrorRecord))(call)


def main(request: str) -> int:
    studio = Studio()
    floats, picture = ctypes.POINTER(ctypes.c_float), ctypes.POINTER(PictureRecord)
    callbacks = (
        _callback(studio.prepare, "preparing to draw", abi.ENV_FAILED, ctypes.c_char_p),
        _callback(studio.draw, "render()", abi.ENV_FAILED, floats, floats, picture),
        _callback(studio.encode, "encoding", IO_FAILED, ctypes.POINTER(VideoRecord), picture),
        _callback(studio.finish, "encoding", IO_FAILED),
    )
    table = (ctypes.c_void_p * len(callbacks))(*(ctypes.cast(each, ctypes.c_void_p) for each in callbacks))
    _native.library().frl_library_use_studio(table)
    return _program.main(request, lambda env_id, kwargs: studio.painter.make(env_id, kwargs))
