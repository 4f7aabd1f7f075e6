"""One batch of HTML envelopes through the service, against the same steps in one process.

    python -m bench.enricher [FOLDER] [--envelopes 5000] [--solr URL]

Both sides parse the same request, enrich each page and upload the same batches. The engine is a stand-in for IDOL that
only counts documents, unless --solr names a real Solr. Memory is the peak sum over the service's processes.
"""

import argparse
import gzip
import re
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil

from imgsearch.enricher import pipeline
from imgsearch.enricher.config import MEGABYTE, SOLR, Config
from imgsearch.enricher.document import Document
from imgsearch.enricher.engines.idol import Idol
from imgsearch.enricher.engines.solr import SolrEngine
from imgsearch.enricher.envelopes import Envelope, read_envelopes
from imgsearch.enricher.imports import Import
from imgsearch.enricher.properties import load_config
from imgsearch.enricher.turns import Turns
from imgsearch.enricher.workers import Workers
from imgsearch.index.solr import Solr

TARGET = 1.5
PAGES = Path(__file__).parents[2] / "shared/data/pages/article-extraction-benchmark/html"
JOB = """db.name = {collection}
strip.tags = noindex
kce.enabled = true
format.detection.parameter = dcterms_format
language.detection.parameter = dcterms_language
language.detection.supported = nl, en
date.convert.PUBDATE.from = "dd MMMM yyyy"
date.convert.PUBDATE.locale = NL"""


class InProcess(Workers):
    """The pipeline, run by the caller itself."""

    def __init__(self, config: Config) -> None:
        self._config = config

    def submit(self, envelope: Envelope, document: Document, job: str) -> Future[pipeline.Prepared]:
        future: Future[pipeline.Prepared] = Future()
        future.set_result(pipeline.prepare(envelope, document, self._config.job(job), self._config))
        return future


class CountingIdol(BaseHTTPRequestHandler):
    documents = 0

    def do_POST(self) -> None:
        CountingIdol.documents += self.rfile.read(int(self.headers["Content-Length"])).count(b"#DRESECTION 0\n")
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"INDEXID=1\n")

    def log_message(self, *arguments: object) -> None:
        pass


def request(files: list[Path], count: int) -> str:
    envelopes = (
        f'<autn:document><autn:fetch url="{files[number % len(files)].name}"/></autn:document>'
        f"<autn:envelope><autn:stubidx>#DREREFERENCE http://example.org/{number}\n"
        '#DREFIELD PUBDATE="3 maart 2010"</autn:stubidx></autn:envelope>'
        for number in range(count)
    )
    return f"<autn:import>{''.join(envelopes)}</autn:import>"


def in_one_process(config: Config, xml: str) -> float:
    job = config.job("bench")
    engine = SolrEngine(config) if job.engine == SOLR else Idol(config)
    start = time.perf_counter()
    with Turns(config.engine_seconds).request() as turn:
        outcomes = Import(config, job, InProcess(config), engine, turn).run(read_envelopes(xml))
    for outcome in outcomes:
        if outcome.failure:
            raise outcome.failure
    return time.perf_counter() - start


@contextmanager
def service(properties: Path) -> Iterator[tuple[str, psutil.Process]]:
    command = [sys.executable, "-m", "imgsearch", "enricher", "--config", str(properties), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        try:
            url = next(match[1] for line in process.stderr if (match := re.search(r"listens at (\S+)", line)))
            threading.Thread(target=sys.stderr.writelines, args=(process.stderr,), daemon=True).start()
            yield url, psutil.Process(process.pid)
        finally:
            process.terminate()
            process.wait()


def through_service(url: str, process: psutil.Process, xml: str) -> tuple[float, int]:
    """Seconds, and peak megabytes."""
    finished, peaks = threading.Event(), [0]

    def watch() -> None:
        while not finished.wait(0.25):
            with suppress(psutil.NoSuchProcess):
                peaks.append(sum(each.memory_info().rss for each in (process, *process.children())))

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    reply = httpx.post(f"{url}?action=ImportEnvelope&JobName=bench", content=xml, timeout=None, trust_env=False)
    finished.set()
    if "<response>SUCCESS" not in reply.text:
        raise SystemExit(reply.text[:2000])
    return time.perf_counter() - start, max(peaks) // MEGABYTE


def compare(folder: Path, files: list[Path], count: int) -> float:
    config = load_config(folder / "bench.properties")
    warm_up, xml = request(files, min(count, len(files))), request(files, count)
    in_one_process(config, warm_up)
    alone = in_one_process(config, xml)
    with service(folder / "bench.properties") as (url, process):
        through_service(url, process, warm_up)
        _, fifth = through_service(url, process, request(files, max(count // 5, 1)))
        CountingIdol.documents = 0
        served, whole = through_service(url, process, xml)
    if config.idol_add and CountingIdol.documents != count:
        raise SystemExit(f"The engine got {CountingIdol.documents} of {count} documents.")
    print(f"one process  {alone:7.1f} s  {count / alone:6.1f} envelopes/s")
    print(f"service      {served:7.1f} s  {count / served:6.1f} envelopes/s  with {config.workers} workers")
    print(f"ratio        {alone / served:7.2f}")
    print(f"peak memory  {whole} MB, against {fifth} MB for a fifth of the batch")
    return alone / served


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, help="a folder of .html or .html.gz files")
    parser.add_argument("--envelopes", type=int, default=5000)
    parser.add_argument("--pages", type=Path, default=PAGES, help="the same as folder")
    parser.add_argument("--solr", help="a SolrCloud in which a collection is made and dropped")
    arguments = parser.parse_args()
    pages = arguments.folder or arguments.pages
    collection = f"bench_{uuid.uuid4().hex[:8]}"
    with TemporaryDirectory() as scratch, HTTPServer(("127.0.0.1", 0), CountingIdol) as idol:
        threading.Thread(target=idol.serve_forever, daemon=True).start()
        folder, files = Path(scratch), []
        for number, page in enumerate(sorted(pages.glob("*.html*"))):
            files.append(folder / f"{number}.html")
            files[-1].write_bytes(gzip.decompress(page.read_bytes()) if page.suffix == ".gz" else page.read_bytes())
        if not files:
            raise SystemExit(f"{pages} holds no .html or .html.gz files. Name a folder that does.")
        stand_in = f"aci.add.uri = http://127.0.0.1:{idol.server_port}/DREADDDATA"
        keys = ["fetch.roots = .", f"generator.{f'solr.uri = {arguments.solr}' if arguments.solr else stand_in}"]
        keys += [f"envelope.job.bench.{line}" for line in JOB.format(collection=collection).splitlines()]
        (folder / "bench.properties").write_text("".join(f"enricher.{key}\n" for key in keys))
        try:
            ratio = compare(folder, files, arguments.envelopes)
        finally:
            if arguments.solr:
                Solr(arguments.solr).admin("DELETE", name=collection)
    if ratio < TARGET:
        raise SystemExit(f"The ratio is below the target of {TARGET}.")


if __name__ == "__main__":
    main()
