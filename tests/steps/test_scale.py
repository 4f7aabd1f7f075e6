"""What only large stores do, with the thresholds lowered: it gives the same documents, and reads little."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from imgsearch.core.policy import Policy, Rule
from imgsearch.operations.maintenance import clean, withdraw
from imgsearch.operations.runs.context import open_run
from imgsearch.search.results.history import Histories
from imgsearch.search.results.links import Links
from imgsearch.spark import frames
from imgsearch.steps import extract, flow, group, index, merge, thumbnail
from imgsearch.steps.dedup import changes
from imgsearch.steps.extract import splits
from imgsearch.steps.index import rows
from imgsearch.steps.merge.task import Merging, merge_ranges
from imgsearch.store.files import parquet
from imgsearch.store.files.folder import Folder
from imgsearch.store.key_index import key_lookup
from imgsearch.store.ledger import catalog, leases, parts, takedown
from tests import two_crawls, warcs
from tests.search.indexed import digest, sighting
from tests.two_crawls import call

crawls = two_crawls.crawls

LOWERED = {
    key_lookup: {"_LEAST_ROWS": 1},
    parts: {"_ROWS_PER_BATCH": 4},
    frames: {"_ROWS_PER_WRITER": 4, "_ROWS_PER_TASK": 4, "PART_ROWS": 3, "_BROADCAST_ROWS": 0},
    extract: {"_TASKS_PER_CORE": 1},
    splits: {"_TINY_BYTES": 0},
    thumbnail: {"_FILES_PER_CORE": 1},
    changes: {"_ROWS_AT_ONCE": 4},
    merge: {"_LEAST_ROWS": 2, "_ROWS_PER_TASK": 8},
    group: {"_KEYS_PAY": 0, "_IMAGES_WITHOUT_SPARK": 0},
    index: {"_MOST_ROWS_WITHOUT_SPARK": 0, "_MOST_OVERLAP": 2},
    rows: {"_BATCH": 2, "_DOCUMENTS_PER_TASK": 2},
    withdraw: {"_FEW_IMAGES": 0, "_PURGE_PAYS": 0},
}


@pytest.fixture
def lowered(monkeypatch):
    for module, values in LOWERED.items():
        for name, value in values.items():
            monkeypatch.setattr(module, name, value)


def test_batches_ranges_and_keys_give_the_same_documents(crawls, new_home, lowered, tmp_path):
    home = new_home(keep_retired_hours=0)
    empty = [warcs.write_warc(tmp_path / f"{at}.warc", warcs.page(f"http://c.pt/{at}", "")) for at in range(2)]
    assert "keys" in home.ingest("b", crawls.b, *empty)
    assert home.ingest("a", crawls.a)["dedup"]["revisits_resolved"] == 1
    crawls.both.assert_same(home)

    blocked = takedown.add_rules(home.store.ledger, {Rule("host", "pt,b"): "b.pt"}, "a request")
    assert home.run("merge", "index", "keys")["merge"] == {"documents": 2, "removed": 3}
    takedown.end_request(home.store.ledger, blocked, "")
    assert call(home, withdraw.withdraw, "b") == {}
    assert [row | {"group": None} for row in home.export()] == crawls.only_a.export  # groups wait for the purge
    assert call(home, clean.clean)["images_purged"] == 4
    crawls.only_a.assert_same(home)


def test_a_page_is_borrowed_by_its_key_and_only_from_its_lender(new_home, lowered, tmp_path):
    home, body = new_home(), warcs.html('<img src="i.png" alt="lent words">')
    records = {
        "lender": [
            warcs.page("http://a.pt/other", "<img src=x.png>"),
            warcs.response("http://a.pt/", body, "text/html"),
        ],
        "stranger": [warcs.page("http://c.pt/", "")],
        "borrower": [warcs.revisit("http://b.pt/", body), warcs.response("http://b.pt/i.png", warcs.picture(1))],
    }
    for name, its in records.items():
        home.register(name, warcs.write_warc(tmp_path / f"{name}.warc", *its))
        counters = home.run("discover", "extract", "dedup", "keys", collection=name)["dedup"]
    assert counters["images_with_text"] == 1
    for name, outdated in (("stranger", {"stranger"}), ("lender", {"stranger", "lender", "borrower"})):
        with home.store.ledger.transaction() as change:
            catalog.outdate(change, name)
        assert {each.name for each in catalog.collections(home.store.ledger) if each.stale} == outdated


def test_two_collections_overlap_and_give_the_same_documents(crawls, new_home, monkeypatch):
    home, meeting, met, commit = new_home(), threading.Barrier(2, timeout=120), set(), leases.Lease.commit

    def together(lease):
        """Each waits, at its step's first commit, for the other to get there too."""
        if "/" in lease.name and lease.name not in met:
            met.add(lease.name)
            meeting.wait()
        return commit(lease)

    def run(name):
        with open_run(home.settings, name) as its_run:
            for step in ("thumbnail", "dedup", "merge"):
                flow.run_together(its_run, [step])

    for name in "ab":
        home.register(name, getattr(crawls, name))
        home.run("discover", "extract", collection=name)
    with monkeypatch.context() as patch, ThreadPoolExecutor() as threads:
        patch.setattr(leases.Lease, "commit", together)
        list(threads.map(run, "ab"))
    assert len(met) == 6
    home.run("dedup", "merge", "index")
    crawls.both.assert_same(home)
    assert sum(part.rows for part in parts.live(home.store.ledger, "packs")) == len(crawls.both.export)


def test_tiny_files_share_their_parts_and_one_can_be_read_again(new_home, tmp_path):
    def write(at, seed):
        page = warcs.page(f"http://a.pt/{at}", f'<img src="{at}.png" alt="seed {seed}">')
        warcs.write_warc(tmp_path / f"{at}.warc.gz", page, warcs.response(f"http://a.pt/{at}.png", warcs.picture(seed)))

    home = new_home(keep_retired_hours=0)
    for at in range(40):
        write(at, at)
    home.ingest("c", tmp_path)
    assert len([*home.settings.home.glob("store/captures/*/*"), *home.settings.home.glob("store/references/*/*")]) == 4
    write(7, 100)
    (tmp_path / "8.warc.gz").rename(tmp_path / "moved.warc.gz")
    assert home.ingest("c")["discover"] == {"changed": 1, "moved": 1}
    call(home, clean.sweep)
    expected = {warcs.digest(warcs.picture(seed)): [f"seed {seed}"] for seed in {*range(40), 100} - {7}}
    assert {digest: row["imgAlt"] for digest, row in home.documents().items()} == expected


def test_a_history_and_a_block_read_no_more_of_a_store_ten_times_as_large(new_home, monkeypatch):
    home, read, read_range = new_home(), [], Folder.read

    class Counted(io.BytesIO):
        def read(self, size=-1):
            read.append(len(data := super().read(size)))
            return data

    def bytes_read(work):
        read.clear()
        parquet.footer_of.cache_clear()
        with monkeypatch.context() as patch:
            patch.setattr(Folder, "open", lambda folder, path, **_: Counted(Path(folder.at(path)).read_bytes()))
            patch.setattr(Folder, "read", lambda *place: read.append(place[-1]) or read_range(*place))
            assert work()
        return sum(read)

    def history():
        return Histories(home.store).page([digest("0 7")], Policy(), Links("", None), 0, 0, 10)["totalItems"]

    def block():
        live, policy = parts.live(home.store.ledger, "sightings", "keys"), Policy(frozenset([Rule("host", "pt,s0")]))
        judged = key_lookup.judged_differently(home.store.folder, live, Policy(), policy)
        job = Merging(
            home.store.folder, parts.of("sightings", live), [], Policy(), policy, 1, judged, parts.of("keys", live)
        )
        return merge_ranges(job, parquet.digest_ranges(1))[1]["removed"] == 3

    costs = []
    for numbers in (range(2), range(2, 20)):
        for number in numbers:
            pages = (f"http://{'s0' if (number, at < 3) == (0, True) else 'other'}.pt/{at}" for at in range(3000))
            its = [sighting(f"{number} {at}", page, 20100101000000) for at, page in enumerate(pages)]
            with home.store.ledger.transaction() as change:
                parts.add(change, parquet.write_sorted(home.store.folder, "sightings", f"c{number}", its))
        home.run("keys")
        costs.append([bytes_read(history), bytes_read(block)])
    assert all(0 < large <= 1.5 * small for small, large in zip(*costs, strict=True)), costs
