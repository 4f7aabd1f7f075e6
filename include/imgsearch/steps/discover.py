"""Lists the collection's sources, and gives each archive file a row in the ledger.

A file that has gone from its source keeps its images. One that has changed is read again.
"""

from collections import Counter

from imgsearch.archive import discovery
from imgsearch.core.errors import UserError
from imgsearch.core.progress import say, warn
from imgsearch.steps.run import Counters, Run, Step
from imgsearch.store import catalog, leases


def has_work(run: Run) -> bool:
    return True


def work(run: Run) -> Counters:
    ledger, counters = run.store.ledger, Counter[str]()
    with leases.hold(ledger, leases.of_files(run.collection)) as lease:
        known = {file.url: file for file in catalog.files(ledger, run.collection)}
        found = _find_all(run, frozenset(known), counters)
        new = [{"url": url, **facts} for url, facts in sorted(found.items()) if url not in known]
        with lease.commit() as change:
            catalog.add_files(change, run.collection, new)
            counters["new"] = len(new)
            for url, file in known.items():
                facts = found.get(url, {})
                changed = facts.get("version") and file.version and facts["version"] != file.version
                if changed or (file.state == "failed" and run.retry_failed):
                    catalog.update_file(change, file.id, state="pending", **facts)
                    counters["changed" if changed else "retried"] += 1
    return dict(+counters)


def _find_all(run: Run, known: frozenset[str], counters: Counter[str]) -> dict[str, dict[str, object]]:
    files: dict[str, dict[str, object]] = {}
    for source in catalog.collection(run.store.ledger, run.collection).sources:
        try:
            found = discovery.find(source, known)
        except UserError as error:
            warn(str(error))
            counters["empty_sources" if isinstance(error, discovery.NoFiles) else "bad_sources"] += 1
            continue
        files |= found.files
        for name, urls, why in (
            ("waiting", found.waiting, "still being written"),
            ("ignored", found.ignored, "not an ARC, WARC or WACZ file"),
        ):
            counters[name] += len(urls)
            if urls:
                say(f"Left out, {why}: {urls[0]}{f' and {len(urls) - 1:,} more' if urls[1:] else ''}", "dim")
    return files


DEFINITION = Step(
    "discover",
    __doc__,
    has_work,
    work,
    reads=(),
    writes=("files",),
    redo_means="look for new files, and try failed ones again",
)
