"""A large file that is read in splits gives what one pass gives."""

import gzip
import random
from functools import partial
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.archive.retries import Retries
from imgsearch.steps.extract import splits
from imgsearch.steps.extract.task import Job, extract_file
from imgsearch.store.files import parquet
from imgsearch.store.files.folder import Folder
from imgsearch.store.ledger import parts
from tests.warcs import page, picture, response


def images(count):
    return [response(f"http://a.example/{number}.png", picture(number, (60, 60))) for number in range(count)]


def extracted(path, cores):
    """The result, its captures in the order of their ids, and the sizes of the jobs."""
    folder, jobs = Folder(str(path.parent / "store")), []

    def run_tasks(tasks):
        jobs.append(len(tasks))
        return list(map(partial(extract_file, Job(folder, "c", Retries(1, 0))), tasks))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(splits, "_LEAST_BYTES", 1000 if cores else 1 << 40)
        file = SimpleNamespace(id=7, url=str(path), size=path.stat().st_size)
        (result,) = splits.extract_all([file], cores or 1, run_tasks)
    tables = (rows for part in parts.of("captures", result.parts) for rows in parquet.scan(folder, part))
    rows = [row for table in tables for row in table.to_pylist()]
    by_id = {row.pop("id"): row for row in rows}
    assert len(by_id) == len(rows)
    assert {number >> 32 for number in by_id} <= {7}
    facts = (result.counters, result.flaws, result.first_capture, result.last_capture, result.error)
    return facts, [by_id[number] for number in sorted(by_id)], jobs


RECORDS = [*images(12), page("http://a.example/", "<img src=1.png>", "2001-01-01T00:00:00Z")]


@given(st.booleans(), st.lists(st.tuples(st.floats(0, 1), st.integers(0, 300), st.binary(max_size=9)), max_size=3))
def test_splits_give_what_one_pass_gives_whatever_the_damage(tmp_path, zipped, damage):
    data = b"".join(gzip.compress(record, mtime=0) if zipped else record for record in RECORDS)
    for share, lost, stray in damage:
        at = int(share * len(data))
        data = data[:at] + stray + data[at + lost :]
    (path := tmp_path / "a.warc").write_bytes(data)
    *whole, _ = extracted(path, 0)
    *cut, jobs = extracted(path, 1)
    assert cut == whole
    assert damage or jobs == [6]


@pytest.mark.parametrize("pack", [bytes, partial(gzip.compress, compresslevel=0)])
def test_an_archive_inside_a_record_is_not_taken_for_records(tmp_path, pack):
    inner = b"".join(map(pack, images(12)))
    outer = [response("http://a.example/crawl.bin", inner, "application/octet-stream"), *images(1)]
    (path := tmp_path / "a.warc").write_bytes(b"".join(map(pack, outer)))
    _, rows, jobs = extracted(path, 1)
    assert (len(rows), jobs[1:]) == (1, [1])


def test_a_file_that_is_zipped_as_one_is_read_as_one(tmp_path):
    noise = response("http://a.example/noise", random.Random(1).randbytes(50_000), "application/octet-stream")
    (path := tmp_path / "a.warc.gz").write_bytes(gzip.compress(b"".join([noise, *RECORDS])))
    _, rows, jobs = extracted(path, 2)
    assert (len(rows), jobs) == (len(RECORDS), [1])
