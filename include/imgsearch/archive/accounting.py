"""An archive's records as captures, each counted as kept, skipped or failed."""

from collections import Counter
from collections.abc import Iterable, Iterator

from imgsearch.archive.framing import Damage, Record
from imgsearch.archive.interpret import FAILURES, Capture, interpret
from imgsearch.core.errors import BadRecord

FLAWS_NAMED = 5


def captures(items: Iterable[Record | Damage], counters: Counter[str], flaws: list[str]) -> Iterator[Capture]:
    """Counts every item once in `records`, and once as kept, skipped or failed."""
    for item in items:
        capture, reason, detail = None, None, ""
        try:
            if isinstance(item, Damage):
                raise BadRecord(item.reason)
            capture = interpret(item)
            reason = capture.unfit
        except BadRecord as error:
            reason = error.reason
        except Exception as error:  # a fault of ours or of a library's, which must not cost the other records
            reason, detail = "error", f" ({error!r:.200})"
        counters["records"] += 1
        if capture and not reason:
            counters[f"kept.{capture.kind}"] += 1
        else:
            counters[f"{'failed' if reason in FAILURES else 'skipped'}.{reason}"] += 1
        if (isinstance(item, Damage) or detail) and len(flaws) < FLAWS_NAMED:
            at = item.location
            place = f"offset {at.offset}{f'+{at.skip}' if at.skip else ''}{f' of {at.member}' if at.member else ''}"
            flaws.append(f"{str(reason).replace('_', ' ')} at {place}{detail}")
        if capture:
            yield capture
