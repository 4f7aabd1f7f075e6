"""Dedup and merge on skewed data, beside even data of the same size.

    python -m bench.skew [--pages 5000000] [--recaptures 100000]

The extracted tables are generated, so no archive is read.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from imgsearch.cli.context import open_run
from imgsearch.core.settings import Settings
from imgsearch.services import programs
from imgsearch.steps import flow, frames
from imgsearch.steps.run import Run
from imgsearch.steps.session import start_session
from imgsearch.store import catalog, parquet, parts
from imgsearch.store.folder import new_path

_TIME = "bigint(date_format(timestamp_seconds(1262304000 + id * {step}), 'yyyyMMddHHmmss'))"


def generate(run: Run, table: str, rows: int, columns: dict[str, str]) -> None:
    spark, folder, path = run.spark(), run.store.folder, new_path(table)
    given = spark.range(rows).selectExpr(*(f"{value} AS {name}" for name, value in columns.items()))
    frames.read(spark, folder, table, []).unionByName(given, allowMissingColumns=True).write.parquet(folder.at(path))
    with run.store.ledger.transaction() as change:
        parts.add(change, [parquet.describe(folder, table, "c", *file) for file in folder.sizes(path).items()])


def seconds(scratch: str, pages: int, captures: int, urls: int) -> float:
    """`pages` pages, each with a caption of its own, show `urls` images that were captured `captures` times in all."""
    with open_run(Settings(home=Path(tempfile.mkdtemp(dir=scratch)), store_url=None, ledger_url=None), "c") as run:
        catalog.register(run.store.ledger, "c", [])
        frames.size_for(run.spark(), pages)
        url = dict.fromkeys(("surt", "exact"), f"concat('example,images)/', id % {urls}, '.png')")
        image = {"id": "id", "kind": "'image'", "collection": "'c'", "url": url["surt"], "host": "'images.example'"}
        image |= {"digest": f"sha2(string(id % {urls}), 256)", "mime": "'image/png'", "width": "96", "height": "64"}
        generate(run, "captures", captures, url | image | {"time": _TIME.format(step=max(1, pages // captures))})
        page = dict.fromkeys(("page_url", "page_surt", "page_title"), "concat('http://site.example/', id)")
        page |= {"page_host": "concat('site', id % 5000, '.example')", "page_time": _TIME.format(step=1)}
        words = {"in_page": "true", "via": "'img'", "alt": "'logo'", "caption": "concat('caption ', id)"}
        generate(run, "references", pages, url | page | words)
        started = time.monotonic()
        done = flow.run_steps(run, ["dedup", "merge"])
        if (done["dedup"]["sightings"], done["merge"]["documents"]) != (pages, urls):
            raise SystemExit(f"Wrong result: {done}")
        return time.monotonic() - started


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pages", type=int, default=5_000_000)
    parser.add_argument("--recaptures", type=int, default=100_000)
    options, ratios = parser.parse_args(), []
    pages, again = options.pages, options.recaptures
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(home=Path(scratch))
        start_session(settings, programs.java_home(settings))
        seconds(scratch, 1000, 100, 100)  # the JVM's first job is slow whatever it is
        for name, skewed, even in (
            (f"one URL captured {again:,} times", (again, again, 1), (again, again, again)),
            (f"one logo on {pages:,} pages", (pages, 1, 1), (pages, pages // 10, pages // 10)),
        ):
            slow, fair = seconds(scratch, *skewed), seconds(scratch, *even)
            ratios.append(slow / fair)
            print(f"{name}: {slow:.0f} s, even data {fair:.0f} s, ratio {slow / fair:.2f} (at most 2)", flush=True)
    return int(max(ratios) > 2)


if __name__ == "__main__":
    sys.exit(main())
