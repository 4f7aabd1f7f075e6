"""Figures beside their targets."""

missed: list[str] = []


def check(text: str, holds: bool) -> None:
    print(f"{'ok    ' if holds else 'MISSED'} {text}", flush=True)
    if not holds:
        missed.append(text)


def note(text: str) -> None:
    print(f"       {text}", flush=True)
