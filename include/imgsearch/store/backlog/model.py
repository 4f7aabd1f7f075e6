"""What the backlog asks of a model: which images it selects, and how it processes them."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from imgsearch.store.backlog.backlog_queue import Piece, Tags
from imgsearch.store.files.part import Part

Row = dict[str, Any]


@dataclass(frozen=True)
class Claim:
    piece: Piece
    images: list[Row]  # rows of the table `backlog`


@dataclass(frozen=True)
class Result:
    """What a model made of one image."""

    rows: Mapping[tuple[str, str], Row]  # by table and scope
    counters: Mapping[str, int]


class Model(ABC):
    step: str
    outputs: Tags  # the tables that it fills, each with the tag of its rows
    faster = ""  # what speeds it up beside more machines, as the start of a list

    def ready(self, thumbnails: list[Part]) -> list[Part]:
        """Returns those of these unplanned parts that need not wait for another model."""
        return thumbnails

    def select(self, images: pa.Table) -> pa.Table:
        """Returns those of these `backlog` rows that are worth processing."""
        return images

    @abstractmethod
    def process(self, claims: Iterator[Claim]) -> Generator[Result, None, None]:
        """Yields one result for each image, claim after claim."""
