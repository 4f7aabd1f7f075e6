"""The images that a curator should judge for safe search, and how often the verdicts disagree with the models."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, get_args

from imgsearch.core.records import unsafe_score
from imgsearch.migrations.index_format import IndexFormat
from imgsearch.operations.takedown.office import Office
from imgsearch.search.guard import Guards
from imgsearch.search.matching.filters import without
from imgsearch.search.reader import NoIndex, Reader
from imgsearch.store.ledger import takedown
from imgsearch.store.lookup import look_up

Queue = Literal["flagged", "overruled", "borderline"]

_FIELDS = "imgDigest,imgSrc,imgWidth,imgHeight,imgAlt,pageURL,pageTitle,matchingPages,unsafe,overruled"
_AT_ONCE = 40


@dataclass
class Agreement:
    judged: int = 0
    disagreed: int = 0


def waiting(office: Office, queue: Queue, offset: int = 0) -> tuple[list[dict[str, Any]], dict[str, int]]:
    """Returns some of a queue's images, the most shown first, and the length of each queue.

    An image leaves its queue with a verdict or a block.
    """
    guard = Guards(office.ledger, office.settings).current()
    filters = [*guard.filters(safe=False), "*:* -verdict:*"]
    if judged := [digest for digest, verdict in guard.verdicts.items() if verdict]:
        filters.append(without("imgDigest", judged))
    reader = Reader(office.settings, office.solr(), office.ledger)
    with suppress(NoIndex):
        clauses = _clauses(office.settings.unsafe_threshold, reader.index_format())
        query = {"q": clauses[queue], "sort": "matchingPages desc,imgDigest asc"}
        images, _ = reader.find(query, filters, fl=_FIELDS, start=offset, rows=_AT_ONCE)
        return images, {name: reader.count({"q": clause}, filters) for name, clause in clauses.items()}
    return [], dict.fromkeys(get_args(Queue), 0)


def agreement(office: Office) -> dict[str, Agreement]:
    """Counts the verdicts in force by what the present models say of their images, which may be "passed"."""
    verdicts = {digest: verdict for digest, verdict in takedown.verdicts(office.ledger).items() if verdict}
    counts = {standing: Agreement() for standing in (*get_args(Queue), "passed")}
    for digest, scores in look_up(office.store, "scores", verdicts).current().items():
        standing = _standing(scores, office.settings.unsafe_threshold)
        counts[standing].judged += 1
        counts[standing].disagreed += (standing == "flagged") != (verdicts[digest] == "unsafe")
    return counts


def _standing(scores: Mapping[str, Any], threshold: float) -> str:
    if unsafe_score(scores) >= threshold:
        return "flagged"
    if (scores["overruled"] or 0) >= threshold:
        return "overruled"
    return "borderline" if unsafe_score(scores) >= threshold / 2 else "passed"


def _clauses(threshold: float, index: IndexFormat) -> dict[str, str]:
    """Says what `_standing` does, for Solr."""
    overruled = index.clause("overruled", f"[{threshold:f} TO *]")
    return {
        "flagged": f"unsafe:[{threshold:f} TO *]",
        "overruled": f"+unsafe:[* TO {threshold:f}}} +({overruled})",
        "borderline": f"+unsafe:[{threshold / 2:f} TO {threshold:f}}} -({overruled})",
    }
