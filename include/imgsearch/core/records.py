"""Where a record is."""

from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Location:
    """Sorted locations are in reading order."""

    file: str
    member: str = ""  # the path inside a WACZ; those of nested ones are joined by "!/"
    offset: int = 0  # of the record, or of the gzip member that holds it
    skip: int = 0  # decompressed bytes between the start of that member and the record
