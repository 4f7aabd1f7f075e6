import gzip
import zipfile
from collections import Counter
from contextlib import closing
from itertools import pairwise

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.archive.captures.accounting import captures
from imgsearch.archive.captures.originals import Wanted, original_of
from imgsearch.archive.containers import segments
from imgsearch.archive.containers.reader import Archive
from tests import warcs

IMAGE, OTHER = warcs.picture(1), warcs.picture(2)
INFO = warcs.record("warcinfo", "", b"software: test")


def segmented(image, *cuts, **last):
    url, block = f"http://a.example/{warcs.digest(image)}", warcs.http(image)
    first, *rest = (block[start:end] for start, end in pairwise([0, *sorted(cuts), None]))
    records = [warcs.record("response", url, first, segment_number=1)]
    origin = records[0].split(b"WARC-Record-ID: ")[1].split()[0].decode()
    for number, part in enumerate(rest, 2):
        end = {"segment_total_length": len(block), **last} if number > len(rest) else {}
        records.append(warcs.record("continuation", url, part, segment_origin_id=origin, segment_number=number, **end))
    return records


def images(file):
    """And the counters. Each image must be found again by its location."""
    with closing(Archive(str(file))) as archive:
        found = list(captures(archive.records(), counters := Counter(), []))
    return [original_of(Wanted(capture.image.digest, [capture.location])).data for capture in found], counters


@given(st.lists(st.integers(1, 2000), min_size=1, max_size=4), st.randoms(), st.integers(0, 3))
def test_segments_are_joined_among_other_records_and_in_any_order(tmp_path, cuts, random, packing):
    (first, *rest), (second, *more) = segmented(IMAGE, *cuts), segmented(OTHER, 500)
    random.shuffle(rest := [*rest, *more, INFO])
    records = [first, second, *rest]
    pack = (bytes, gzip.compress, zstandard.compress, gzip.compress)[packing]
    (tmp_path / "a").write_bytes(b"".join(map(pack, [b"".join(records)] if packing == 3 else records)))
    counted = {"records": len(records), "kept.image": 2, "skipped.not_a_capture": len(rest)}
    assert images(tmp_path / "a") == ([IMAGE, OTHER], counted)


def test_a_record_goes_on_in_other_files(tmp_path):
    files = [
        warcs.write_warc(tmp_path / f"crawl-{number}.warc.gz", INFO, record)
        for number, record in enumerate(segmented(IMAGE, 300, 900), 9)
    ]
    assert [images(file)[0] for file in files] == [[IMAGE], [], []]
    with zipfile.ZipFile(tmp_path / "a.wacz", "w") as wacz:
        for file in files:
            wacz.write(file, f"archive/{file.name}")
            file.unlink()
    assert images(tmp_path / "a.wacz")[0] == [IMAGE]


def test_a_record_goes_on_past_a_split_boundary(tmp_path):
    first, second = segmented(IMAGE, 300)
    with closing(Archive(str(warcs.write_warc(tmp_path / "a.warc", first, second)))) as archive:
        assert [record.block for record in archive.records_between(0, len(first))] == [warcs.http(IMAGE)]


@pytest.mark.parametrize(
    "records",
    [
        segmented(IMAGE, 300, 900)[:2],
        segmented(IMAGE, 300, 900)[::2],
        segmented(IMAGE, 300, truncated="length"),
        segmented(IMAGE, 300, segment_total_length=999_999),
    ],
    ids=["no end", "no middle", "truncated", "wrong total"],
)
def test_an_incomplete_image_is_counted_as_cut(tmp_path, records):
    found, counters = images(warcs.write_warc(tmp_path / "a.warc", *records, warcs.response("http://b/", OTHER)))
    assert (found, counters["failed.cut_payload"]) == ([OTHER], 1)


def test_the_limit_on_a_record_holds_for_its_segments_together(tmp_path, monkeypatch):
    monkeypatch.setattr(segments, "MAX_RECORD_BYTES", len(IMAGE))
    assert images(warcs.write_warc(tmp_path / "a.warc", *segmented(IMAGE, 300)))[1]["skipped.too_large"] == 1
