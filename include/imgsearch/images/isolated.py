"""Runs a decoder in a child process, under limits of CPU time and memory.

A few lines of SVG can ask for hours of filters, and an AVIF, a TIFF or a PDF can hold more than its header says. The
child lives on between calls, and is replaced when one of them ends it.
"""

import os
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from PIL import Image

from imgsearch.core.child import Child, ChildDied, NoChild, limited
from imgsearch.core.errors import BadRecord
from imgsearch.images.frames import SIDE, small_frames
from imgsearch.images.probe import WORKER_BYTES, decoding_bytes

CPU_SECONDS = 10.0
MEMORY_BYTES = 340 * 2**20
_BYTES_A_SECOND = 20_000_000  # on top of those, a picture gets the memory that its header asks for, and time to fill it
# Thread stacks count against the memory limit, so their number must not grow with the machine's cores.
_ONE_THREAD = dict.fromkeys(("VIPS_CONCURRENCY", "RAYON_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MALLOC_ARENA_MAX"), "1")

_Result = TypeVar("_Result")


class Isolation:
    """A child process that the threads of this one take turns to use."""

    def __init__(self, load: Callable[[], None] | None = None) -> None:
        self._load = load
        self._lock = threading.Lock()
        self._children: dict[int, Child] = {}  # by the parent's process id, since Spark forks its workers

    def call(
        self, cpu_seconds: float, memory_bytes: int, function: Callable[..., _Result], *arguments: Any, is_large: bool
    ) -> _Result:
        """Raises `ChildDied` if `function` crashes or runs out of time. After a large job the child is replaced."""
        with self._lock:
            child = self._children.setdefault(os.getpid(), Child(quiet=True, **_ONE_THREAD))
            try:
                if self._load:
                    child.call(self._load)
            except (ChildDied, RuntimeError) as error:
                raise NoChild(f"The image decoders could not be loaded: {error}") from error
            try:
                return child.call(limited, cpu_seconds, memory_bytes, function, *arguments)
            finally:
                if is_large:
                    child.close()  # or it would keep much of that memory


def isolated_frames(payload: bytes, mime: str, side: int = SIDE) -> list[Image.Image]:
    needed = decoding_bytes(payload, mime)
    seconds = CPU_SECONDS + needed / _BYTES_A_SECOND
    decode = partial(small_frames, payload, mime, side=side)
    try:
        return _decoders.call(seconds, MEMORY_BYTES + needed, decode, is_large=needed > WORKER_BYTES)
    except ChildDied as error:
        raise BadRecord("bad_image") from error


def _load_decoders() -> None:
    """A broken installation fails here, so that no image is counted as bad for it."""
    import pi_heif
    import pyvips  # noqa: F401
    from PIL import AvifImagePlugin
    from pillow_jxl import JpegXLImagePlugin

    AvifImagePlugin.DEFAULT_MAX_THREADS = pi_heif.options.DECODE_THREADS = JpegXLImagePlugin.DECODE_THREADS = 1


_decoders = Isolation(_load_decoders)
