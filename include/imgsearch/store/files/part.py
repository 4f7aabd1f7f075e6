"""A part is one file of the store, as the ledger lists it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Part:
    """One immutable file of a table, or a thumbnail pack (table "packs")."""

    table: str
    scope: str  # a collection, a model, or "" for a table that all share
    path: str
    rows: int
    size: int
    first: str | None = None  # the least and greatest digest, if it is sorted
    last: str | None = None
    file_id: int | None = None  # the archive file it was extracted from
    id: int | None = None  # given by the ledger
    # The SHA-256 of a file that has just been written. The ledger keeps it by path, and lists parts without it.
    checksum: str | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Excerpt(Part):
    """Only the row groups that hold the rows of these numbers. `rows` is about how many they have."""

    numbers: tuple[int, ...] = ()
