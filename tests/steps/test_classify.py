"""The backlog and its workers, with a model that reads an image's colour."""

import json
import os
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from imgsearch.cli.classify import classify as classify_command
from imgsearch.cli.status import status
from imgsearch.core.child import Child
from imgsearch.core.settings import Settings
from imgsearch.models import classifier, prompts, runtime
from imgsearch.operations.runs.context import open_run
from imgsearch.search.request.parameters import SearchRequest
from imgsearch.steps import classify, flow
from imgsearch.store.backlog import backlog_queue, filling, worker
from imgsearch.store.files import packs, parquet
from imgsearch.store.files.folder import Folder
from imgsearch.store.ledger import leases, meta, parts
from tests import warcs
from tests.dags.runs import wait_for


class Model:
    """A thumbnail is the text of a number. Odd ones are unsafe."""

    name, device = "parity", "here"

    def __init__(self):
        self.seen, self.before_each = [], lambda: None

    def classify(self, images):
        for image in images:
            self.before_each()
            number = int(image) if image.isdigit() else 0
            self.seen.append((threading.get_ident(), number))
            yield judge(np.full(768, number % 2, np.float32))

    def with_vectors(self, images, vectors):
        return (judge(vector.round()) for _, vector in zip(images, vectors, strict=True))


def judge(vector):
    return classifier.Verdict((0, 0, 1 - float(vector[0]), float(vector[0]), 0), vector + 1e-3)


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr(classifier, "load_classifier", lambda settings: made)
    return (made := Model())


@pytest.fixture
def run(tmp_path):
    with open_run(Settings(home=tmp_path)) as opened:
        yield opened


def add_images(store, numbers, frames=lambda number: [number], pages=lambda number: 1):
    with ExitStack() as files:
        pack = packs.PackWriter(files, store.folder)
        rows = [{"digest": digest(n), **pack.add(b"%d" % each for each in frames(n))} for n in numbers]
        written = pack.finish()
    broken = {"digest": digest(f"broken {numbers}"), "error": "bad_image"}
    documents = [{"digest": digest(n), "generation": 1, "matchingPages": pages(n)} for n in numbers]
    written += parquet.write_sorted(store.folder, "thumbnails", "", [*rows, broken])
    with store.ledger.transaction() as change:
        parts.add(change, written + parquet.write_sorted(store.folder, "documents", "", documents))


def digest(number):
    return warcs.digest(str(number).encode())


def stored(run, table="scores"):
    found = (parquet.scan(run.store.folder, part) for part in parts.live(run.store.ledger, table))
    return [row for groups in found for group in groups for row in group.to_pylist()]


def assert_each_once(run, numbers):
    for table in ("scores", "vectors"):
        assert sorted(row["digest"] for row in stored(run, table)) == sorted(map(digest, numbers))
    assert not classify.has_work(run)
    assert not parts.live(run.store.ledger, "backlog")


def test_an_animation_is_scored_by_its_worst_frame(run, model):
    add_images(run.store, [2, 4], frames=lambda number: [2, 3, 6] if number == 2 else [number])
    assert flow.run_steps(run, ["classify", "classify"]) == {"classify": {"scores": 2, "vectors": 2, "unsafe": 1}}
    assert {row["digest"]: row["porn"] for row in stored(run)} == {digest(2): 1, digest(4): 0}


@pytest.mark.parametrize("in_memory", [500_000, 120])
def test_the_most_shown_images_go_first(run, model, monkeypatch, in_memory):
    monkeypatch.setattr("imgsearch.store.backlog.planning._IMAGES_IN_MEMORY", in_memory)
    add_images(run.store, range(400), pages=lambda number: 50 if number % 4 == 3 else 1)
    classify.work(run)
    order = [number for _, number in model.seen]
    assert sum(number % 4 == 3 for number in order[:100]) >= 90
    assert_each_once(run, range(400))


def test_two_workers_share_200_images(run, model):
    add_images(run.store, range(200))
    model.before_each = lambda: time.sleep(0.02)
    with ThreadPoolExecutor() as threads:
        counters = list(threads.map(classify.work, [run, run]))
    assert sorted(Counter(thread for thread, _ in model.seen).values()) == sorted(each["scores"] for each in counters)
    assert min(each["scores"] for each in counters) >= 50
    assert_each_once(run, range(200))


def _die_at_the_40th(settings):
    model = Model()
    model.before_each = lambda: len(model.seen) == 40 and os.kill(os.getpid(), signal.SIGKILL)
    classifier.load_classifier = lambda settings: model
    with open_run(settings) as run:
        classify.work(run)


def test_a_killed_workers_claim_returns_and_status_tells_what_is_left(run, model, monkeypatch, capsys):
    add_images(run.store, range(200))
    with pytest.raises(Exception, match="died"):
        (child := Child()).call(_die_at_the_40th, run.settings)
    child.close()
    monkeypatch.setenv("IMGSEARCH_HOME", str(run.settings.home))
    status(None, as_json=True)
    report = json.loads(capsys.readouterr().out)["classify"]
    assert (report["unscored"], report["queued"], report["workers"]) == (184, 184, 0)
    assert report["seconds_left"] is not None
    status()
    assert "184 images are unscored" in capsys.readouterr().out

    classify_command(index=False)
    assert json.loads(capsys.readouterr().out) == {"scores": 184, "vectors": 184, "unsafe": 92}
    assert_each_once(run, range(200))


def test_a_late_worker_commits_nothing_twice(run, model, monkeypatch):
    add_images(run.store, range(40))
    monkeypatch.setattr(leases, "_SILENCE_SECONDS", 0.2)
    late, frozen, thawed = [], threading.Event(), threading.Event()

    def freeze_the_first():
        if not late:
            late.append(threading.get_ident())
            frozen.set()
            thawed.wait()

    model.before_each = freeze_the_first
    with ThreadPoolExecutor() as threads:
        first = threads.submit(classify.work, run)
        frozen.wait()
        assert classify.work(run)["scores"] == 40
        thawed.set()
        assert first.result() == {}
    assert_each_once(run, range(40))


def test_finding_work_reads_nothing_that_is_done(run, model, monkeypatch):
    add_images(run.store, range(300))
    classify.work(run)
    done = {part.path for part in parts.live(run.store.ledger, "thumbnails", "scores", "vectors", "packs")}
    add_images(run.store, range(300, 320))
    opened, real = set(), Folder.open
    monkeypatch.setattr(Folder, "open", lambda self, path, **how: opened.add(path) or real(self, path, **how))
    assert classify.work(run)["scores"] == 20
    assert opened and not opened & done


@pytest.mark.parametrize("change", ["redo", "vectors", "prompts"])
def test_a_run_that_is_cut_short_is_completed_after_a_change(run, model, monkeypatch, change):
    add_images(run.store, range(100))
    model.before_each = lambda: 1 / (len(model.seen) - 20)
    first = run.settings.model_copy(update={"vectors": "off" if change == "vectors" else "auto"})
    with open_run(first) as before, pytest.raises(ZeroDivisionError):
        classify.work(before)
    model.before_each = lambda: None
    if change == "redo":
        with run.store.ledger.transaction() as transaction:
            classify.DEFINITION.redo(transaction, None)
    elif change == "prompts":
        with run.store.ledger.transaction() as transaction:
            parts.retire(transaction, parts.live(run.store.ledger, "scores"))
        monkeypatch.setattr(prompts, "SCALE", 1)
    classify.work(run)
    assert_each_once(run, range(100))


def test_new_prompts_score_stored_vectors_and_only_animations_again(run, model, monkeypatch, capsys):
    add_images(run.store, range(50), frames=lambda number: [number, 7] if number == 8 else [number])
    classify.work(run)
    model.seen.clear()
    monkeypatch.setattr(prompts, "SCALE", 1)
    monkeypatch.setenv("IMGSEARCH_HOME", str(run.settings.home))
    status()
    assert "50 images have the scores of an older model" in capsys.readouterr().out
    assert classify.work(run) == {"scores": 50, "from_vectors": 49, "unsafe": 26}
    assert [number for _, number in model.seen] == [8, 7]
    assert backlog_queue.report(run.store.ledger)["unscored"] == 0
    assert not classify.has_work(run)


def test_an_old_models_pieces_leave_the_backlog(run, model, monkeypatch):
    add_images(run.store, range(100))
    model.before_each = lambda: 1 / (len(model.seen) - 20)
    with open_run(run.settings.model_copy(update={"hub_model": "an/older"})) as old, pytest.raises(ZeroDivisionError):
        classify.work(old)
    model.before_each = lambda: None
    assert classify.work(run)["scores"] == 100
    assert backlog_queue.report(run.store.ledger)["queued"] == 0 and not classify.has_work(run)


def test_at_its_time_limit_a_worker_leaves_the_rest_and_the_old_scores_stay(run, model, monkeypatch):
    add_images(run.store, range(100), frames=lambda number: [number, 2])
    classify.work(run)
    old = meta.CURRENT_MODEL.get(run.store.ledger)
    monkeypatch.setattr(prompts, "SCALE", 1)
    late_clock = SimpleNamespace(**vars(time) | {"time": lambda: time.time() + 10_000})
    model.before_each = lambda: [monkeypatch.setattr(module, "time", late_clock) for module in (worker, filling)]
    assert classify.work(replace(run, most_seconds=3600))["scores"] == 16
    assert meta.CURRENT_MODEL.get(run.store.ledger) == old and classify.has_work(run)
    assert classify.work(run)["scores"] == 84
    assert meta.CURRENT_MODEL.get(run.store.ledger) != old


def _drain_on_a_card(settings, outputs, deadline):
    classifier.load_classifier = lambda settings: Model()
    return classify._drain_apart(settings, outputs, deadline) + Counter([f"card {os.environ['CUDA_VISIBLE_DEVICES']}"])


def test_each_card_gets_a_process(run, monkeypatch):
    add_images(run.store, range(60))
    monkeypatch.setattr(runtime, "cards", lambda: ["3", "5"])
    monkeypatch.setattr(classify, "_drain_apart", _drain_on_a_card)
    assert classify.work(run) == {"scores": 60, "vectors": 60, "unsafe": 30, "card 3": 1, "card 5": 1}


def test_texts_and_scores_reach_the_index_while_scoring_goes_on(new_home, model, monkeypatch, tmp_path):
    home, totals = new_home(), {}
    monkeypatch.setattr(flow, "_PUBLISH_SECONDS", 1)
    records = [warcs.response(f"http://a.example/{n}.png", warcs.picture(n)) for n in range(20)]

    def found(safe):
        return home.searcher().search(SearchRequest(safe=safe)).total

    def look():
        if len(model.seen) == 0:
            totals["texts"] = found(False)
        elif len(model.seen) == 16:
            totals["scores"] = wait_for(lambda: found(True), 60)

    model.before_each = look
    home.ingest("a", warcs.write_warc(tmp_path / "a.warc", *records), classify=True)
    assert (totals, found(True)) == ({"texts": 20, "scores": 16}, 20)
