"""How a collection stands: what `status` and Airflow's page show."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, select

from imgsearch.core.masking import masked
from imgsearch.store.ledger import catalog, meta, parts, places, schema
from imgsearch.store.ledger.database import Ledger

_OUTCOMES = ("kept", "skipped", "failed")
_OWN_STEPS = ("discover", "extract", "dedup", "thumbnail")  # any collection's run does the others for all


def collection_report(ledger: Ledger, name: str) -> dict[str, Any]:
    """Returns plain data, fit for JSON. docs/archives.md describes the counters."""
    collection = catalog.collection(ledger, name)
    files = catalog.files(ledger, name)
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
    """Returns a few facts of each collection. The database counts them, since there may be millions of files."""
    files = schema.files.c
    runs = schema.runs.c
    by_state = select(
        files.collection,
        files.state,
        func.count().label("files"),
        func.sum(files.size).label("bytes"),
        func.min(files.first_capture).label("first"),
        func.max(files.last_capture).label("last"),
    ).group_by(files.collection, files.state)
    groups = defaultdict(list)
    for group in ledger.rows(by_state):
        groups[group.collection].append(group)
    last_run = dict(ledger.rows(select(runs.collection, func.max(runs.started)).group_by(runs.collection)))
    rows = []
    for collection in catalog.collections(ledger):
        own = groups[collection.name]
        rows.append(
            {
                "name": collection.name,
                "images": collection.counters.get("images", 0),
                "bytes": int(sum(group.bytes or 0 for group in own)),
                "files": dict.fromkeys(catalog.STATES, 0) | {group.state: group.files for group in own},
                "first_capture": min((group.first for group in own if group.first), default=None),
                "last_capture": max((group.last for group in own if group.last), default=None),
                "last_run": last_run.get(collection.name),
                "problems": problems_of(ledger, collection.name),
            }
        )
    return rows


def last_outcomes(ledger: Ledger) -> Sequence[Any]:
    """Returns, for each collection and step, when it last succeeded and when it last failed."""
    runs = schema.runs.c
    failed = runs.error.is_not(None).label("failed")
    ended = func.max(runs.started + runs.seconds).label("ended")
    return ledger.rows(select(runs.collection, runs.step, failed, ended).group_by(runs.collection, runs.step, failed))


def refusal(name: str) -> meta.Key[tuple[float, str] | None]:
    """Returns the key that holds when and why the collection's last trigger form was refused."""
    return meta.Key(f"refusal {name}", json.loads, None, json.dumps)


def problems_of(ledger: Ledger, name: str) -> list[str]:
    """Lists a refused form, the sources that cannot be listed, and the steps that have not succeeded since they failed.

    The name "" stands for the runs of no collection: the daily DAG's, a block's and classify's.
    """
    runs = schema.runs.c
    last_runs = catalog.last_runs(ledger, name)
    problems = []
    if refused := refusal(name).get(ledger):
        when, why = refused
        if all(run.started < when for run in last_runs.values()):
            problems.append(f"The last run was refused: {why}")
    problems += meta.bad_sources(name).get(ledger)
    for step, run in last_runs.items():
        mended = select(runs.id).where(runs.step == step, runs.id > run.id, runs.error.is_(None)).limit(1)
        if run.error and ((name and step in _OWN_STEPS) or not ledger.rows(mended)):
            problems.append(f"{step}: {run.error}")
    return [masked(problem) for problem in problems]


def accounting(counters: dict[str, int]) -> dict[str, Any]:
    """Returns how many records were read, how many kept by kind, and how many skipped and failed by reason."""
    split = [(*name.split(".", 1), count) for name, count in sorted(counters.items()) if "." in name]
    by_outcome = {outcome: {what: count for head, what, count in split if head == outcome} for outcome in _OUTCOMES}
    return {"read": counters.get("records", 0), **by_outcome}


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
