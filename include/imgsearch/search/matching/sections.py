"""A search's results are a few sections in a row. Each is a list of hits, or a query that Solr orders."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from imgsearch.search.matching.ranking import Hit
from imgsearch.search.reader import Document


@dataclass(frozen=True)
class Listed:
    hits: Sequence[Hit]
    is_fetched: bool = False  # whether the hits have all the fields that will be asked for


@dataclass(frozen=True)
class Queried:
    query: Mapping[str, Any]
    filters: Sequence[str] = ()  # besides those of the search
    size: int | None = None  # if it is known without asking
    scale: float = 1.0  # from Solr's scores to those of the listed hits
    lowest: float = -math.inf
    highest: float = math.inf

    def rescored(self, documents: list[Document]) -> list[Document]:
        """Puts any scores between those of the sections before and after this one."""
        for document in documents:
            if "score" in document:
                document["score"] = max(self.lowest, min(self.highest, document["score"] * self.scale))
        return documents


Section = Listed | Queried


def descending(sections: Sequence[Section]) -> list[Section]:
    """Returns the sections with scores that never rise. A hit that was put above a better score takes that score."""
    raised: list[Section] = []
    lowest = -math.inf
    for section in reversed(sections):
        if isinstance(section, Queried):
            lowest = max(lowest, section.lowest)
            raised.insert(0, replace(section, lowest=lowest))
            continue
        hits = []
        for hit in reversed(section.hits):
            lowest = max(lowest, hit["score"])
            hits.append({**hit, "score": lowest})
        raised.insert(0, replace(section, hits=hits[::-1]))

    highest = math.inf
    for place, section in enumerate(raised):
        if isinstance(section, Queried):
            raised[place] = replace(section, highest=highest)
            highest = section.lowest if section.size and section.lowest > -math.inf else highest
        elif section.hits:
            highest = section.hits[-1]["score"]
    return raised
