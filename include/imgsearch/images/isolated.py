"""Decodes in a child process the largest pictures, and the formats whose cost no header shows.

A few lines of SVG can ask for hours of filters, and an AVIF or a TIFF can hold more than its header says. The child
lives on between images, and is replaced when one of them exceeds its CPU time or memory.
"""

import atexit
import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from PIL import Image

from imgsearch.core.errors import BadRecord
from imgsearch.images.frames import SIDE, small_frames
from imgsearch.images.probe import WORKER_BYTES, decoding_bytes

CPU_SECONDS = 10.0
MEMORY_BYTES = 330 * 2**20
_BYTES_A_SECOND = 20_000_000  # on top of those, a picture gets the memory that its header asks for, and time to fill it

_lock = threading.Lock()
_children: dict[int, subprocess.Popen[bytes]] = {}  # by the parent's process id, since Spark forks its workers


def isolated_frames(payload: bytes, mime: str, side: int = SIDE) -> list[Image.Image]:
    needed = decoding_bytes(payload, mime)
    limits = CPU_SECONDS + needed / _BYTES_A_SECOND, MEMORY_BYTES + needed
    with _lock:
        child = _children.get(os.getpid())
        if child is None or child.poll() is not None:
            child = _start()
        assert child.stdin and child.stdout
        try:
            pickle.dump((payload, mime, side, *limits), child.stdin)
            child.stdin.flush()
            header = child.stdout.readline().decode().split()
            if header[0] != "frames":
                raise BadRecord(header[0])
            sizes = [(int(width), int(height)) for width, height in zip(header[1::2], header[2::2], strict=True)]
            return [Image.frombytes("RGB", size, child.stdout.read(3 * size[0] * size[1])) for size in sizes]
        except BadRecord:
            raise
        except BaseException as error:
            _stop()  # its next answer would be out of step
            if isinstance(error, (OSError, IndexError, ValueError)):
                raise BadRecord("bad_image") from error
            raise
        finally:
            if needed > WORKER_BYTES:
                _stop()  # or it would keep much of that memory


def _start() -> subprocess.Popen[bytes]:
    _stop()
    # Thread stacks count against the memory limit, so their number must not grow with the machine's cores.
    threads = dict.fromkeys(("VIPS_CONCURRENCY", "RAYON_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MALLOC_ARENA_MAX"), "1")
    child = _children[os.getpid()] = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, **threads, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    )
    if not child.stdout or child.stdout.readline() != b"ready\n":
        # The machine is at fault, so the image must not be counted as bad.
        raise OSError(f"The image decoder did not start. Run `{sys.executable} -m {__name__}` to see why.")
    return child


@atexit.register
def _stop() -> None:
    if child := _children.pop(os.getpid(), None):
        child.kill()
        with suppress(OSError), child:
            pass


def _serve() -> None:
    import pillow_heif
    import pyvips  # noqa: F401  (a broken installation fails the start, not each image)
    from PIL import AvifImagePlugin
    from pillow_jxl import JpegXLImagePlugin

    AvifImagePlugin.DEFAULT_MAX_THREADS = pillow_heif.options.DECODE_THREADS = JpegXLImagePlugin.DECODE_THREADS = 1
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    out = sys.stdout.buffer
    out.write(b"ready\n")
    while True:
        out.flush()
        try:
            payload, mime, side, seconds, memory = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        with suppress(ValueError):  # a lower limit is already in force
            resource.setrlimit(resource.RLIMIT_DATA, (memory, resource.getrlimit(resource.RLIMIT_DATA)[1]))
        signal.setitimer(signal.ITIMER_PROF, seconds)  # unhandled, it ends the process even inside native code
        try:
            frames = small_frames(payload, mime, side=side)
        except BadRecord as error:
            out.write(f"{error.reason}\n".encode())
        else:
            out.write(f"frames {' '.join(f'{frame.width} {frame.height}' for frame in frames)}\n".encode())
            out.writelines(frame.tobytes() for frame in frames)
        signal.setitimer(signal.ITIMER_PROF, 0)


if __name__ == "__main__":
    _serve()
