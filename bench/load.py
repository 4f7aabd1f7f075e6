"""Search under load, by k6, on the large store: the API, its query alone, Arquivo.pt's form, and hybrid searches."""

import json
import random
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import harmonic_mean, median

import requests

from bench import queries, store
from bench.figures import check, note
from bench.homes import IMGSEARCH, Home, home, in_memory, settings_in
from imgsearch.index import collections
from imgsearch.operations.runs.context import open_run
from imgsearch.search.matching.ranking import untied
from imgsearch.services import processes, programs, solr
from imgsearch.steps import warm_up

USERS = (1, 3, 5, 10, 25, 50)
API, OURS, ARQUIVO = "imgsearch's API", "its query, straight to Solr", "Arquivo.pt's query form"

_REQUESTS, _WARMING, _FIRST_REQUESTS = 400, 2000, 100

Form = Callable[[queries.Search], str]
Figures = dict[str, float]  # as load.js gives them; times are in ms


def run(work: Path, shared: Path, images: int) -> None:
    with home(store.built(work, shared, images)["home"]) as large, _served(large) as api, ExitStack() as held:
        settings = settings_in(large.path, solr_memory="2g")
        select = f"{solr.solr_url(settings)}/{settings.solr_alias}/select"
        clock = random.Random(0)
        forms: dict[str, Form] = {
            API: lambda search: queries.by_api(api, search),
            OURS: lambda search: queries.by_solr(select, search),
            ARQUIVO: lambda search: queries.as_arquivo(select, search, clock.randrange(1000)),
        }
        for warmed in (False, True):
            _restart_cold(large, warmed)
            _show("after warm_up" if warmed else "cold", load(large, _urls(forms[API], _FIRST_REQUESTS, 100), 1))
        held.enter_context(in_memory(large))
        for form, count in ((API, _WARMING), (ARQUIVO, _REQUESTS)):  # for the JVM's compiler and Solr's caches
            load(large, _urls(forms[form], count, seed=101), 5)
        # The forms take turns, since the machine's speed drifts. The API gets searches that Solr has not just seen.
        curves: dict[str, list[Figures]] = {name: [] for name in forms}
        for users in USERS:
            for name, form in forms.items():
                curves[name].append(load(large, _urls(form, _REQUESTS, seed=users + 200 * (name == API)), users))
                _show(f"{name}, {users} users", curves[name][-1])
        fixed = load(large, _urls(lambda search: queries.as_arquivo(select, search, 0), _REQUESTS, seed=102), 5)
        _show(f"{ARQUIVO} with a date filter that Solr can keep, 5 users", fixed)
        _judge(curves)
        plot(curves, work / "latency.png")
        _hybrid(large, api)
        _long_ties(forms[OURS])
        _overhead(forms[API], forms[OURS])
        _during_ingest(large, forms[API])


def _hybrid(large: Home, api: str) -> None:
    faceted = partial(queries.with_facets, api)
    load(large, list(map(faceted, queries.hybrid_searches(_REQUESTS, seed=106)[1::2])), 5)  # only the popular ones
    text = load(large, _urls(partial(queries.by_api, api), _REQUESTS, seed=107), 5)
    hybrid = load(large, list(map(faceted, queries.hybrid_searches(_REQUESTS, seed=108))), 5)
    faceted_text = load(large, _urls(faceted, _REQUESTS, seed=109), 5)
    _show("text, 5 users", text)
    _show("text with its facets, 5 users", faceted_text)
    _show("hybrid with its facets, 5 users", hybrid)
    ratio = hybrid["p95"] / text["p95"]
    check(f"its p95 over that of text: {ratio:.2f} (3)", ratio <= 3 and not hybrid["errors"])
    note(f"over that of text with its facets: {hybrid['p95'] / faceted_text['p95']:.2f}")


def _long_ties(alone: Form) -> None:
    with requests.Session() as session:
        replies = (session.get(alone(search)).json()["response"] for search in queries.searches(_REQUESTS, seed=105))
        tied = sum(untied(each["docs"], each["numFound"], queries.HEAD) is None for each in replies)
    note(f"{tied} of {_REQUESTS} searches have a long tie, for which the API asks Solr a second time")


def _overhead(api: Form, alone: Form) -> None:
    """Solr's share is made equal on both sides, by asking it each search once before."""
    with requests.Session() as session:

        def milliseconds(url: str) -> float:
            started = time.perf_counter()
            session.get(url, headers={"Accept-Encoding": "identity"}).raise_for_status()
            return (time.perf_counter() - started) * 1000

        searches = queries.searches(_FIRST_REQUESTS * 2, seed=103)
        times = [[milliseconds(form(search)) for form in (alone, api, alone)] for search in searches]
    first, added = median(each[0] for each in times), median(each[1] - each[2] for each in times)
    check(f"the API adds {added:.1f} ms to Solr's median of {first:.1f} ms (10)", added <= 10)


def _during_ingest(large: Home, api: Form) -> None:
    with ThreadPoolExecutor() as beside:
        adding = beside.submit(store.add, large, f"new{time.time_ns()}")
        during = load(large, _urls(api, 10_000, seed=104), 5, until=adding.result)
    _show("during an ingest, 5 users", during)
    check(f"errors during an ingest: {during['errors']} of {during['count']:,} (0)", not during["errors"])


def _urls(form: Form, count: int, seed: int) -> list[str]:
    return list(map(form, queries.searches(count, seed)))


def load(large: Home, searches: Sequence[str], users: int, until: Callable[[], object] | None = None) -> Figures:
    """Sends each search once, or with `until` as many as there is time for before it returns."""
    k6 = shutil.which("k6") or programs.install(settings_in(large.path), "k6", "k6", ["k6"], "PATH") / "bin" / "k6"
    (urls := large.path / "urls.txt").write_text("\n".join(searches))
    options = [
        "--quiet",
        "--log-output=none",
        "--no-usage-report",
        "--address=",
        f"--env=URLS={urls.absolute()}",
        f"--vus={users}",
    ]
    length = "--duration=1h" if until else f"--iterations={len(searches)}"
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
    rate = {name: harmonic_mean(figures["rate"] for figures in curve) for name, curve in curves.items()}
    ratio = rate[OURS] / rate[ARQUIVO]
    check(f"over all levels, {rate[OURS]:.1f} a second, {ARQUIVO} {rate[ARQUIVO]:.1f}: {ratio:.2f} (2)", ratio >= 2)
    note(f"through the API, which takes its share of the cores: {rate[API]:.1f}: {rate[API] / rate[ARQUIVO]:.2f}")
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
