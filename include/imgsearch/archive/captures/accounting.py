"""An archive's records as captures, each counted as kept, skipped or failed."""

import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from imgsearch.archive.captures.interpret import FAILURES, Capture, interpret
from imgsearch.archive.containers.framing import Damage, Record
from imgsearch.core.child import NoChild
from imgsearch.core.errors import BadRecord
from imgsearch.core.records import Location

FLAWS_NAMED = 5
CRASHED = "crashed"  # the record ends the process that decodes it


def captures(
    items: Iterable[Record | Damage],
    counters: Counter[str],
    flaws: list[str],
    call: Callable[[Callable[[Record], Capture], Record], Capture] = operator.call,
    read_pdfs: bool = True,
) -> Iterator[Capture]:
    """Counts every item once in `records`, and once as kept, skipped or failed. `call` may do the work elsewhere."""
    for item in items:
        capture = reason = None
        detail = ""
        try:
            if isinstance(item, Damage):
                raise BadRecord(item.reason)
            capture = call(partial(interpret, read_pdfs=read_pdfs), item)
            reason = capture.unfit
        except BadRecord as error:
            reason = error.reason
        except NoChild:
            raise
        except Exception as error:  # a fault of ours or of a library's, which must not cost the other records
            reason = "error"
            detail = f" ({error!r:.200})"
        counters["records"] += 1
        if capture and not reason:
            counters[f"kept.{capture.kind}"] += 1
            if capture.pdf:
                counters.update({f"pdf.{name}": count for name, count in capture.pdf.items()})
        else:
            counters[f"{'failed' if reason in FAILURES or reason == CRASHED else 'skipped'}.{reason}"] += 1
        if (isinstance(item, Damage) or detail or reason == CRASHED) and len(flaws) < FLAWS_NAMED:
            flaws.append(flaw(str(reason), item.location) + detail)
        if capture:
            yield capture


def flaw(reason: str, at: Location) -> str:
    place = f"offset {at.offset}{f'+{at.skip}' if at.skip else ''}{f' of {at.member}' if at.member else ''}"
    return f"{reason.replace('_', ' ')} at {place}"
