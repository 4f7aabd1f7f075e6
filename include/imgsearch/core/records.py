"""Where a record is, and the classes that its image is scored for."""

from dataclasses import dataclass

CLASSES = ("drawing", "hentai", "neutral", "porn", "sexy")


@dataclass(frozen=True, order=True)
class Location:
    """Sorted locations are in reading order."""

    file: str
    member: str = ""  # the path inside a WACZ; those of nested ones are joined by "!/"
    offset: int = 0  # of the record, or of the gzip member that holds it
    skip: int = 0  # decompressed bytes between the start of that member and the record
