"""Where a record is, and the classes that its image is scored for."""

from collections.abc import Mapping
from dataclasses import dataclass

CLASSES = ("drawing", "hentai", "neutral", "porn", "sexy")
VERDICT_SCORES = {"safe": 0.0, "unsafe": 1.0}  # what a person's verdict puts in the unsafe score's place


def unsafe_score(scores: Mapping[str, float]) -> float:
    """Returns what safe search compares with its threshold."""
    return round(scores["porn"] + scores["hentai"], 4)


@dataclass(frozen=True, order=True)
class Location:
    """Sorted locations are in reading order."""

    file: str
    member: str = ""  # the path inside a WACZ; those of nested ones are joined by "!/"
    offset: int = 0  # of the record, or of the gzip member that holds it
    skip: int = 0  # decompressed bytes between the start of that member and the record
