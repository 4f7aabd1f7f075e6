"""Reading or copying many whole files, a few at a time, under one progress bar."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from imgsearch.core.progress import progress

_THREADS = 4

_Result = TypeVar("_Result")


def map_files(work: Callable[[str], _Result], sizes: Mapping[str, int], label: str) -> Iterator[tuple[str, _Result]]:
    """Yields each path of `sizes` with what `work` returns for it."""
    threads = ThreadPoolExecutor(_THREADS)
    bytes_done = 0
    try:
        with progress(f"{label}, MB", sum(sizes.values()) >> 20) as advance:
            for path, result in zip(sizes, threads.map(work, sizes), strict=True):
                yield path, result
                bytes_done += sizes[path]
                advance(bytes_done >> 20)
    finally:
        threads.shutdown(cancel_futures=True)
