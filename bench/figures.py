"""Figures beside their targets, which stand in brackets."""

BYTES_A_DOCUMENT = 900

missed: list[str] = []


def check(text: str, holds: bool) -> None:
    print(f"{'ok    ' if holds else 'MISSED'} {text}", flush=True)
    if not holds:
        missed.append(text)


def note(text: str) -> None:
    print(f"       {text}", flush=True)
