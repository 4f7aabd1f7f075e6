"""Search under load, by k6, on the large store: the API, its query alone, and Arquivo.pt's query form."""

import json
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

from bench import queries, store
from bench.figures import check, note
from bench.homes import IMGSEARCH, Home, home, settings_in
from imgsearch.cli.context import open_run
from imgsearch.index import collections
from imgsearch.index.solr import Solr
from imgsearch.services import processes, programs, solr
from imgsearch.steps import warm_up

USERS = (1, 3, 5, 10, 25, 50)
API, OURS, ARQUIVO = "imgsearch's API", "its query, straight to Solr", "Arquivo.pt's query form"

_REQUESTS, _WARMING, _FIRST_REQUESTS = 500, 1500, 100

Form = Callable[[queries.Search, int], str]
Figures = dict[str, float]  # as load.js gives them; times are in ms


def run(work: Path, images: int) -> None:
    with home(store.built(work, images)["home"]) as large, _served(large) as api:
        settings = settings_in(large.path, solr_memory="2g")
        server = Solr(solr.solr_url(settings))
        select = f"{server.url}/{settings.solr_alias}/select"
        forms: dict[str, Form] = {
            API: lambda search, _: queries.by_api(api, search),
            OURS: lambda search, _: queries.by_solr(select, search),
            ARQUIVO: lambda search, number: queries.as_arquivo(select, search, number),
        }
        for warmed in (False, True):
            _restart_cold(large, warmed)
            _show("after warm_up" if warmed else "cold", load(large, forms[API], 1, _FIRST_REQUESTS, seed=100))
        load(large, forms[API], 5, _WARMING, seed=101)  # for the JVM's compiler

        def series(form: Form, users: tuple[int, ...]) -> list[Figures]:
            """Every form gets the same searches, and starts from the same caches."""
            server.admin("RELOAD", name=collections.current(server, settings))
            load(large, form, 5, _REQUESTS, seed=102)
            return [load(large, form, count, _REQUESTS, seed=count) for count in users]

        curves = {name: series(form, USERS) for name, form in forms.items()}
        for name, curve in curves.items():
            for users, figures in zip(USERS, curve, strict=True):
                _show(f"{name}, {users} users", figures)
        (fixed,) = series(lambda search, _: queries.as_arquivo(select, search, 0), (5,))
        _show(f"{ARQUIVO} with a date filter that Solr can keep, 5 users", fixed)
        _judge(curves)
        plot(curves, work / "latency.png")

        with ThreadPoolExecutor() as beside:
            adding = beside.submit(store.add, large, f"new{time.time_ns()}")
            during = load(large, forms[API], 5, 10_000, seed=103, until=adding.result)
        _show("during an ingest, 5 users", during)
        check(f"errors during an ingest: {during['errors']} of {during['count']:,} (0)", not during["errors"])


def load(
    large: Home, form: Form, users: int, count: int, seed: int, until: Callable[[], object] | None = None
) -> Figures:
    """`count` searches, or with `until` as many as there is time for before it returns."""
    k6 = shutil.which("k6") or programs.install(settings_in(large.path), "k6", "k6", ["k6"], "PATH") / "bin" / "k6"
    (urls := large.path / "urls.txt").write_text("\n".join(map(form, queries.searches(count, seed), range(count))))
    options = [
        "--quiet",
        "--log-output=none",
        "--no-usage-report",
        "--address=",
        f"--env=URLS={urls.absolute()}",
        f"--vus={users}",
    ]
    length = "--duration=1h" if until else f"--iterations={count}"
    with subprocess.Popen(
        [k6, "run", *options, length, Path(__file__).with_suffix(".js")], stdout=subprocess.PIPE
    ) as tool:
        if until:
            try:
                until()
            finally:
                tool.send_signal(signal.SIGINT)
        return json.loads(tool.communicate()[0])


def plot(curves: dict[str, list[Figures]], file: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullFormatter, ScalarFormatter

    axes = (figure := Figure((7.5, 4.2), layout="constrained")).subplots()
    for name, curve in curves.items():
        (line,) = axes.loglog(USERS, [figures["p95"] for figures in curve], "o-", label=name)
        axes.loglog(USERS, [figures["median"] for figures in curve], ":", color=line.get_color())
    axes.set(
        xlabel="users", ylabel="milliseconds", xticks=USERS, title="Time to answer: p95 (solid) and median (dotted)"
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(file, dpi=100)


def _judge(curves: dict[str, list[Figures]]) -> None:
    best = {name: max(figures["rate"] for figures in curve) for name, curve in curves.items()}
    for name in (OURS, API):
        ratio = best[name] / best[ARQUIVO]
        check(f"{name}: {best[name]:.0f} a second, {ARQUIVO} {best[ARQUIVO]:.0f}: {ratio:.2f} (2)", ratio >= 2)
    api, alone = (curves[name][0]["median"] for name in (API, OURS))
    check(f"one user's median: API {api:.1f} ms, Solr {alone:.1f} ms: {api - alone:.1f} more (10)", api - alone <= 10)
    errors = sum(figures["errors"] for curve in curves.values() for figures in curve)
    check(f"errors at up to {USERS[-1]} users: {errors} (0)", not errors)


def _show(name: str, figures: Figures) -> None:
    times = ", ".join(f"{key} {figures[key]:,.0f} ms" for key in ("median", "p95", "slowest"))
    note(f"{name}: {figures['rate']:.1f} a second, {times}, {figures['errors']} errors")


def _restart_cold(large: Home, then_warm: bool) -> None:
    """A new Solr process, with none of the index in memory."""
    settings = settings_in(large.path, solr_memory="2g")
    processes.stop(large.path, solr.NAME)
    subprocess.run([programs.vmtouch(settings), "-q", "-e", "-m", "1024G", large.path / "solr"], check=True)
    with open_run(settings) as run:
        if (name := collections.current(run.solr(), settings)) and then_warm:
            warm_up.warm(run, name)


@contextmanager
def _served(large: Home) -> Iterator[str]:
    port = processes.claim_port(large.path, "web")
    with subprocess.Popen([*IMGSEARCH, "serve", "--port", str(port)], env=large.env) as server:
        try:
            while server.poll() is None:
                with suppress(requests.ConnectionError):
                    if requests.get(f"http://127.0.0.1:{port}/health", timeout=600).ok:
                        break
                time.sleep(1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
