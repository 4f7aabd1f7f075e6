"""How a collection stands: what `status` and Airflow's page show."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, select

from imgsearch.core.masking import masked
from imgsearch.store.ledger import catalog, meta, parts, places, schema
from imgsearch.store.ledger.database import Ledger

_OUTCOMES = ("kept", "skipped", "failed")
_OWN_STEPS = ("discover", "extract", "dedup", "thumbnail")  # any collection's run does the others for all


def collection_report(ledger: Ledger, name: str) -> dict[str, Any]:
    """Plain data, fit for JSON. docs/archives.md describes the counters."""
    collection, files = catalog.collection(ledger, name), catalog.files(ledger, name)
    counters = catalog.totals(files) + Counter(collection.counters)
    states = Counter(file.state for file in files)
    runs = sorted(catalog.last_runs(ledger, name).values(), key=lambda run: run.started)
    behind = states["pending"] or collection.stale or parts.live(ledger, "captures", scope=name, left_for="dedup")
    gone = places.gone(ledger, name)
    barren = files and not behind and not counters["images"]
    return {
        "name": name,
        "warnings": ["This collection yields no images. The counts say where its records went."] if barren else [],
        "problems": problems_of(ledger, name),
        "sources": [masked(source) for source in collection.sources],
        "files": {state: states[state] for state in catalog.STATES},
        "records": accounting(counters),
        "images": counters["images"],
        "shares": {
            "references_captured": _share(counters["references_captured"], counters["image_references"]),
            "images_with_text": _share(counters["images_with_text"], counters["images"]),
            "texts_with_fffd": _share(counters["texts_with_fffd"], counters["texts"]),
        },
        "counters": dict(sorted(counters.items())),
        "steps": {
            run.step: {
                "started": run.started,
                "seconds": round(run.seconds, 2),
                "counters": run.counters,
                "error": run.error and masked(run.error),
            }
            for run in runs
        },
        "archives": [
            {
                "url": masked(file.url),
                "state": file.state,
                "attempts": file.attempts,
                "error": file.error and masked(file.error),
                "records": accounting(file.counters),
                "gone": file.id in gone,
            }
            for file in files
        ],
    }


def summary(ledger: Ledger) -> list[dict[str, Any]]:
    """A few facts of each collection, counted in the database, since all together may have millions of files."""
    files, runs = schema.files.c, schema.runs.c
    facts = (func.count(), func.sum(files.size), func.min(files.first_capture), func.max(files.last_capture))
    by_state = ledger.rows(select(files.collection, files.state, *facts).group_by(files.collection, files.state))
    last = dict(ledger.rows(select(runs.collection, func.max(runs.started)).group_by(runs.collection)))
    rows = []
    for collection in catalog.collections(ledger):
        own = [row[1:] for row in by_state if row[0] == collection.name]
        _, _, sizes, firsts, lasts = (list(filter(None, column)) for column in zip(*own or [[None] * 5], strict=True))
        rows.append(
            {"name": collection.name, "images": collection.counters.get("images", 0), "bytes": int(sum(sizes))}
            | {"files": dict.fromkeys(catalog.STATES, 0) | {state: count for state, count, *_ in own}}
            | {"first_capture": min(firsts, default=None), "last_capture": max(lasts, default=None)}
            | {"last_run": last.get(collection.name), "problems": problems_of(ledger, collection.name)}
        )
    return rows


def last_outcomes(ledger: Ledger) -> Sequence[Any]:
    """For each collection and step, when it last succeeded (`failed` is false) and when it last failed."""
    runs, failed = schema.runs.c, schema.runs.c.error.is_not(None).label("failed")
    ended = func.max(runs.started + runs.seconds).label("ended")
    return ledger.rows(select(runs.collection, runs.step, failed, ended).group_by(runs.collection, runs.step, failed))


def problems_of(ledger: Ledger, name: str) -> list[str]:
    """The sources that cannot be listed, and the steps that failed and have not succeeded since.

    The name "" stands for the runs of no collection: the daily DAG's, a block's and classify's.
    """
    problems, runs = list(meta.bad_sources(name).get(ledger)), schema.runs.c
    for step, run in catalog.last_runs(ledger, name).items():
        mended = select(runs.id).where(runs.step == step, runs.id > run.id, runs.error.is_(None)).limit(1)
        if run.error and ((name and step in _OWN_STEPS) or not ledger.rows(mended)):
            problems.append(f"{step}: {run.error}")
    return [masked(problem) for problem in problems]


def accounting(counters: dict[str, int]) -> dict[str, Any]:
    """Records read, and how many were kept by kind, and skipped and failed by reason."""
    split = [(*name.split(".", 1), count) for name, count in sorted(counters.items()) if "." in name]
    by_outcome = {outcome: {what: count for head, what, count in split if head == outcome} for outcome in _OUTCOMES}
    return {"read": counters.get("records", 0), **by_outcome}


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
