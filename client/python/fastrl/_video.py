"""Pictures into an MP4 or GIF file, one at a time, through PyAV."""

import contextlib
import io
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import av
import av.filter
import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from av.video.stream import VideoStream

# Browsers play H.264. An FFmpeg that was built without it still has the last of these.
MP4_CODECS = {"libx264": {"crf": "20", "preset": "veryfast"}, "libopenh264": {}, "mpeg4": {}}
GIF_TICK = Fraction(1, 100)  # the unit of a GIF's delays


class Video:
    def __init__(self, kind: str, descriptor: int, size: tuple[int, int], frames_per_second: float) -> None:
        self._size, self._frames = size, 0
        self._rate = Fraction(max(frames_per_second, 1 / 60)).limit_denominator(1000)
        self._file = io.BufferedWriter(io.FileIO(descriptor, "w", closefd=False))
        self._container = av.open(self._file, "w", format=kind)
        codec = "gif" if kind == "gif" else next(name for name in MP4_CODECS if name in av.codecs_available)
        stream: Any = self._container.add_stream(codec, rate=self._rate, options=MP4_CODECS.get(codec, {}))
        self._stream: VideoStream = stream
        self._stream.width, self._stream.height = size
        self._stream.pix_fmt = "pal8" if kind == "gif" else "yuv420p"
        if codec in ("libopenh264", "mpeg4"):
            self._stream.bit_rate = int(size[0] * size[1] * self._rate / 4)
        self._tick = GIF_TICK if kind == "gif" else 1 / self._rate
        self._stream.codec_context.time_base = self._tick
        self._palettes = self._make_palettes() if kind == "gif" else None

    def _make_palettes(self) -> av.filter.Graph:
        """Each frame gets its own 256 colours, since one choice for all would have to wait for the last."""
        graph = av.filter.Graph()
        width, height = self._size
        source = graph.add("buffer", f"video_size={width}x{height}:pix_fmt=rgb24:time_base={self._tick}")
        split = graph.add("split")
        choose = graph.add("palettegen", "stats_mode=single")
        apply = graph.add("paletteuse", "new=1:dither=none")
        source.link_to(split)
        split.link_to(apply, 0, 0)
        split.link_to(choose, 1, 0)
        choose.link_to(apply, 0, 1)
        apply.link_to(graph.add("buffersink"))
        graph.configure()
        return graph

    def add(self, pixels: NDArray[np.uint8]) -> None:
        frame = av.VideoFrame.from_ndarray(pixels.copy(), format="rgb24")  # the pixels are only lent
        frame = frame.reformat(
            *self._size, format="rgb24" if self._palettes else "yuv420p", interpolation="AREA"
        )
        frame.pts, frame.time_base = round(self._frames / self._rate / self._tick), self._tick
        self._frames += 1
        self._write(frame)

    def _write(self, frame: av.VideoFrame | None) -> None:
        """None is the end."""
        if self._palettes:
            self._palettes.vpush(frame)
            with contextlib.suppress(av.BlockingIOError, av.EOFError):
                while True:
                    self._container.mux(self._stream.encode(self._palettes.vpull()))
        if frame is None or not self._palettes:
            self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._file, self._container:
            self._write(None)
