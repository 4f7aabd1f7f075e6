"""Progress and messages, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from imgsearch.core.masking import masked

_LOG_EVERY_SECONDS = 20

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
# Steps that run at once share one display.
_COLUMNS = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
_bars = Progress(*_COLUMNS, TimeRemainingColumn(), console=console, transient=True)


def say(message: str, style: str | None = None) -> None:
    console.print(printable(masked(message)), style=style)


def warn(message: str) -> None:
    say(f"Warning: {message}", "yellow")


def printable(text: str) -> str:
    """`text` on one line, with nothing that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in text)


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function that takes the number done so far. A terminal gets a bar, a log gets a line now and then."""
    if console.is_terminal:
        task = _bars.add_task(label, total=total)
        _bars.start()
        try:
            yield lambda done: _bars.update(task, completed=done)
        finally:
            _bars.remove_task(task)
            if not _bars.tasks:
                _bars.stop()
        return
    started = logged = time.monotonic()

    def log(done: int) -> None:
        nonlocal logged
        if done and time.monotonic() - logged >= _LOG_EVERY_SECONDS:
            logged = time.monotonic()
            left = timedelta(seconds=round((logged - started) * (total - done) / done))
            say(f"{label}: {done:,} of {total:,}, {left} left")

    yield log
