"""What the same work costs in a store of 10 collections and in one of 100.

The stores are generated, and merge and the key index run on them. Solr holds only what the measured work sends it.
"""

import multiprocessing
import os
import pickle
import re
import resource
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import numpy as np

from bench import corpus
from bench.figures import check, note
from bench.homes import home, settings_in
from imgsearch.core.policy import Policy, Rule
from imgsearch.core.settings import Settings
from imgsearch.operations.maintenance import withdraw
from imgsearch.operations.runs.context import open_run, stop_spark
from imgsearch.operations.runs.register import register
from imgsearch.operations.takedown import block_impact
from imgsearch.search.results.history import Histories
from imgsearch.search.results.links import Links
from imgsearch.services import programs
from imgsearch.steps import flow, index
from imgsearch.steps.run import Run
from imgsearch.store.files import parquet
from imgsearch.store.files.tables import STORED
from imgsearch.store.ledger import meta, parts, takedown
from imgsearch.store.lookup import look_up
from tests import warcs

_FEW, _MANY = 10, 100
_ADDED, _HANDFUL = 10_000, 30
_PLANTED = {"page_surt": "example,blocked)/", "page_time": 20260102120000}
_READ = "MB of the store read"
_LEAST = "MB in the row groups of its random digests"
_MOST_GROWTH, _HISTORY_SECONDS = 2, 0.2

Figures = dict[str, dict[str, float]]


def run(work: Path, images: int) -> None:
    shutil.rmtree(path := work / "growth", ignore_errors=True)
    with home(path), multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh:
        found = []
        for first, last in ((0, _FEW), (_FEW, _MANY)):
            sizes = fresh.apply(_grow, (path, range(first, last), images // _MANY))
            found.append(fresh.apply(measure, (path, images // _MANY)))
    note("bytes an image: " + ", ".join(f"{table} {size / images:.0f}" for table, size in sizes.items() if size))
    report(*found)


def report(few: Figures, many: Figures) -> None:
    for name, figures in few.items():
        for unit, small in figures.items():
            large = many[name][unit]
            text = f"{name}: {small:,.2f} and {large:,.2f} {unit}"
            if unit == _READ and _LEAST in figures:
                least = many[name][_LEAST]
                check(
                    f"{text}: {large / small:.2f}, or {large / least:.2f} of the least (2)",
                    large <= 2 * max(small, least),
                )
            elif unit in (_READ, "s", "MB at the peak"):
                check(f"{text}: {large / small:.2f} ({_MOST_GROWTH})", large <= _MOST_GROWTH * small)
            else:
                note(text)
    check(f"a history takes {many['history']['s']:.3f} s ({_HISTORY_SECONDS})", many["history"]["s"] < _HISTORY_SECONDS)


def _settings(path: Path, last_day: int = 1) -> Settings:
    """The embargo ends with that day of January 2026."""
    return settings_in(path, embargo_days=(datetime.now(UTC).date() - date(2026, 1, last_day)).days - 1)


def _grow(path: Path, numbers: range, each: int) -> dict[str, int]:
    with open_run(_settings(path)) as run:
        ledger = run.store.ledger
        with ledger.transaction() as change:
            meta.MERGED_POLICY.put(change, takedown.policy(ledger, run.settings))
        for number in numbers:
            corpus.fill_crawl(run.store, f"c{number:03}", each, number, _PLANTED if number < _FEW else {})
            if number % _FEW == _FEW - 1:
                flow.run_steps(run, ["merge", "keys"])
        collection = index.ensure(run)
        with ledger.transaction() as change:
            parts.mark(change, index.STEP, parts.live(ledger, *index.TABLES, left_for=index.STEP))
            if not meta.INDEX.get(change):
                index.save_state(change, meta.IndexState(collection, 0))
        sizes = {table: sum(part.size for part in parts.live(ledger, table)) for table in STORED}
    stop_spark()
    return sizes


def measure(path: Path, each: int) -> Figures:
    with open_run(_settings(path), "warm") as run:
        stored = [part for part in parts.live(run.store.ledger, "thumbnails") if part.rows == each]
        known = [digest for part in stored for digest in _some(run, part, _ADDED * 3 // 7 // len(stored))]
        _add(run, _crawl(path / "warm", 300, known[:10]))
        withdraw.withdraw(run, "warm")
        crawl, rules = _crawl(path / "added", _ADDED, known), {Rule("host", "example,blocked"): "blocked.example"}

        def block() -> None:
            takedown.add_rules(run.store.ledger, rules, "measured")
            block_impact.impact(run.store, rules)
            flow.run_steps(unnamed, ["merge", "index"])

        def histories() -> list[object]:
            return [Histories(run.store).page([digest], Policy(), Links("", None), 0, 0, 100) for digest in asked]

        added, unnamed, asked = (
            replace(run, collection="added"),
            replace(run, collection=""),
            known[:: len(known) // 20][:20],
        )
        handful = _crawl(path / "handful", _HANDFUL, [])
        figures = {"adding a handful": _cost(run, lambda: _add(replace(run, collection="handful"), handful))}
        withdraw.withdraw(run, "handful")
        figures |= {"adding": _cost(run, lambda: _add(added, crawl)), "a block": _cost(run, block)}
        rolled = replace(unnamed, settings=_settings(path, 2))
        takedown.set_embargo(run.store.ledger, rolled.settings.embargo_days, "measured")
        figures["a day's roll"] = _cost(run, lambda: flow.run_steps(rolled, ["merge", "index"]))
        parquet.footer_of.cache_clear()
        figures["history"] = {unit: cost / len(asked) for unit, cost in _cost(run, histories).items()}
        figures["withdrawing"] = _cost(run, lambda: withdraw.withdraw(rolled, "added"))
        for name in ("adding", "withdrawing"):
            figures[name][_LEAST] = _least_read(run, known)
        figures["the driver"] = {"MB at the peak": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000}
        for request in takedown.requests(run.store.ledger):
            takedown.end_request(run.store.ledger, request.id, "")
        flow.run_steps(unnamed, ["merge", "index", "keys"])
    stop_spark()
    return figures


def _least_read(run: Run, digests: list[str]) -> float:
    """A row group is the least that can be read of a table, and each revisited image needs its rows of three."""
    size = 0
    for part in (
        part for table in ("sightings", "thumbnails", "scores") for part in look_up(run.store, table, digests).parts
    ):
        footer = parquet.footer_of(run.store.folder, part.path)
        for group in map(footer.metadata.row_group, footer.groups(part)):
            size += sum(group.column(at).total_compressed_size for at in range(group.num_columns))
    return size / 1e6


def _some(run: Run, part: Any, count: int) -> list[str]:
    digests = [
        digest for rows in parquet.scan(run.store.folder, part, ["digest"]) for digest in rows["digest"].to_pylist()
    ]
    return [digests[at] for at in np.random.default_rng(part.id).integers(len(digests), size=count)]


def _add(run: Run, crawl: Path) -> None:
    register(run.settings, run.store, run.collection, [str(crawl)])
    flow.run_overlapped(run, [step for step in flow.STEPS if step not in (*flow.MODEL_STEPS, "warm_up")])


def _crawl(folder: Path, images: int, known: list[str]) -> Path:
    """New pictures, and revisits of the `known` ones, on pages with a style sheet and a redirect each."""
    seed = time.time_ns()
    urls = [f"http://new.example/{at}.png" for at in range(images + len(known))]
    records = [warcs.response(url, warcs.picture(seed + at)) for at, url in enumerate(urls[:images])]
    records += [
        warcs.record("revisit", url, b"", payload_digest=f"sha1:{digest[:40]}")
        for url, digest in zip(urls[images:], known, strict=True)
    ]
    for at in range(0, len(urls) - 3, 4):
        body = f'<link rel=stylesheet href="{at}.css"><img src="{at}.old">'
        body += f'<img src="{at + 2}.png" alt="words {at}"><img src="{at + 3}.png">'
        records += [
            warcs.page(f"http://new.example/{at}", body),
            warcs.redirect(f"http://new.example/{at}.old", urls[at]),
        ]
        records.append(
            warcs.response(
                f"http://new.example/{at}.css", f"p {{ background: url({at + 1}.png) }}".encode(), "text/css"
            )
        )
    for at in range(4):
        warcs.write_warc(folder / f"{at}.warc.gz", *records[at::4])
    return folder


def _cost(run: Run, work: Callable[[], object]) -> dict[str, float]:
    """The store starts out of memory, so what is in memory afterwards was read, or read ahead by the kernel."""
    from pyspark import RDD

    vmtouch, store = str(programs.vmtouch(run.settings)), Path(run.settings.store)
    old, collected, collect = {str(file) for file in store.rglob("*.*")}, [], RDD.collect
    os.sync()
    subprocess.run([vmtouch, "-q", "-m", "1024G", "-e", store], check=True)
    RDD.collect = lambda rows: collected.append(result := collect(rows)) or result
    started = time.monotonic()
    try:
        work()
    finally:
        RDD.collect = collect
    seconds = time.monotonic() - started
    listing = subprocess.run([vmtouch, "-v", "-m", "1024G", store], check=True, capture_output=True, text=True).stdout
    found = re.findall(r"^(/.*)(?:\s+\[.*\] (\d+)/\d+)+", listing, re.M)
    cached = {file: int(count) * resource.getpagesize() / 1e6 for file, count in found if file in old and count != "0"}
    tables = Counter[str]()
    for file, size in cached.items():
        tables[Path(file).relative_to(store).parts[0]] += size
    note(f"{seconds:.1f} s, MB read: " + ", ".join(f"{table} {size:.2f}" for table, size in tables.most_common()))
    return {
        "s": seconds,
        _READ: sum(cached.values()),
        "files of the store opened": len(cached),
        "MB of tasks' results collected": len(pickle.dumps(collected)) / 1e6,
    }
