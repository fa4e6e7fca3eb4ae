"""An emulator's screen as a small grey frame. See client/library/screen.h."""

import ctypes
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastrl import _native


class Screen:
    def __init__(self, ale: Any, size: int) -> None:
        self._ale, self._library = ale, _native.library()
        height, width = ale.getScreenDims()
        self._library.frl_library_screen_create.restype = ctypes.c_void_p
        self._library.frl_library_screen_take.restype = ctypes.c_bool
        self._handle = ctypes.c_void_p(self._library.frl_library_screen_create(height, width, size))
        if not self._handle:
            raise ValueError(f"cannot shrink a screen of {height} x {width} to a screen_size of {size}")
        weakref.finalize(self, self._library.frl_library_screen_destroy, self._handle)
        self._colours, self._frame = np.zeros((height, width), np.uint8), np.zeros((size, size, 1), np.uint8)
        self._colours_address = ctypes.c_void_p(self._colours.ctypes.data)
        self._frame_address = ctypes.c_void_p(self._frame.ctypes.data)

    def take(self, which: int) -> None:
        """Keeps what the emulator shows now as the earlier (0) or the later (1) of a frame's two screens."""
        self._ale.getScreen(self._colours)
        if not self._library.frl_library_screen_take(self._handle, which, self._colours_address):
            rgb = self._ale.getScreenRGB().tobytes()
            self._library.frl_library_screen_learn(self._handle, self._colours_address, rgb)

    def take_alone(self) -> None:
        self.take(0)
        self.take(1)

    def frame(self) -> NDArray[np.uint8]:
        self._library.frl_library_screen_shrink(self._handle, self._frame_address)
        return self._frame.copy()
