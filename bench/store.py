"""A store of millions of generated images: what it costs to build, and to add to."""

import json
import shutil
from pathlib import Path
from typing import Any

from bench import corpus
from bench.homes import home
from imgsearch.core.settings import Settings
from imgsearch.store import catalog, parts
from imgsearch.store.store import open_store
from imgsearch.store.tables import SCHEMAS

COLLECTIONS = {"broad": 0.6, "news": 0.2, "government": 0.1, "elections": 0.1}


def built(work: Path, images: int) -> dict[str, Any]:
    """The figures of its building, which is done once."""
    path = work / f"store-{images}"
    if not (saved := path / "built.json").exists():
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir(parents=True)
        (path / "imgsearch.toml").write_text('spark_memory = "4g"\nsolr_memory = "2g"\n')
        saved.write_text(json.dumps(_build(path, images)))
    return json.loads(saved.read_text()) | {"home": path}


def _build(path: Path, images: int) -> dict[str, Any]:
    store = open_store(Settings(home=path, store_url=None, ledger_url=None))
    for seed, (name, share) in enumerate(COLLECTIONS.items()):
        corpus.fill(store, name, round(images * share), seed)
    captures = parts.live(store.ledger, "captures")
    with store.ledger.transaction() as change:
        parts.mark(change, "dedup", captures)
        for name in COLLECTIONS:
            catalog.update_collection(change, name, stale=True)
    with home(path) as large:
        usage = large.measure("rebuild")  # it first does the dedup and the merge that are due
        steps = {step: run.seconds for step, run in catalog.last_runs(store.ledger, "").items()}
        figures = steps | {"rebuild": usage.wall - sum(steps.values()), "index_bytes": large.index_bytes()}
    tables = {table: sum(part.size for part in parts.live(store.ledger, table)) for table in SCHEMAS}
    return figures | {"tables": tables, "peak_bytes": usage.peak_bytes}
