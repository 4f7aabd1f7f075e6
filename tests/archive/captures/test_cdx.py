"""Video and audio are passed over by an index, and nothing else is."""

import gzip
import json
import random
import zipfile
from collections import Counter
from contextlib import closing

import pytest

from imgsearch.archive.captures.accounting import captures
from imgsearch.archive.captures.cdx import Skipper
from imgsearch.archive.containers.reader import Archive
from imgsearch.archive.sources import Source
from tests import warcs

FILM = random.Random(0).randbytes(1_500_000)
MISLABELLED = warcs.picture("large", (300, 200), "BMP")
LINES = {
    "cdxj": lambda name, url, mime, at, size: (
        "k 2010 " + json.dumps({"mime": mime, "offset": str(at), "length": size, "filename": name})
    ),
    "cdx": lambda name, url, mime, at, size: f"k 2010 {url} {mime} 200 D - - {size} {at} {name}",
    "wget": lambda name, url, mime, at, size: f"{url} 2010 {url} {mime} 200 D - - {at} /tmp/{name} <id>",
}


def crawl(name, form, shift=0):
    """Its bytes and its index."""
    data, lines = b"", [" CDX a b a m s k r M V g u"] * (form == "wget")
    contents = [("video/mp4", FILM), ("image/png", warcs.picture(1)), ("audio/mpeg", FILM), ("video/mp4", FILM)]
    for at, (mime, body) in enumerate([*contents, ("video/mp4", MISLABELLED), ("video/webm", FILM)]):
        url = f"http://a.pt/{at}"
        records = [warcs.response(url, body, mime), warcs.record("request", url, b"GET /")]
        records = [gzip.compress(each, 1) for each in records] if name.endswith(".gz") else records
        lines.append(LINES[form](name, url, mime, len(data) + shift, len(records[0])))
        data += b"".join(records)
    return data, "\r\n".join(lines).encode()


@pytest.fixture
def read(monkeypatch):
    def run(path, skipping=True):
        counters, sizes, plain = Counter(), [], Source.read
        with monkeypatch.context() as patch:
            patch.setattr(Source, "read", lambda *given: sizes.append(len(data := plain(*given))) or data)
            with closing(Archive(str(path), *[Skipper(str(path), counters)] * skipping)) as archive:
                return list(captures(archive.records(), counters, [])), counters, sum(sizes)

    return run


@pytest.mark.parametrize(
    ("name", "index", "form"),
    [
        ("a.warc.gz", "a.cdxj", "cdxj"),
        ("a.warc.gz", "a.warc.gz.CDX", "wget"),
        ("a.warc.gz", "index.cdx.gz", "cdx"),
        ("a.warc", "a.warc.cdx", "wget"),
        ("a.warc.gz", "indexes/index.cdx.gz", "cdxj"),
    ],
)
def test_the_same_captures_for_a_fifth_of_the_bytes(tmp_path, read, name, index, form):
    data, lines = crawl(name, form)
    lines = gzip.compress(lines) if index.endswith(".gz") else lines
    if "/" in index:
        with zipfile.ZipFile(path := tmp_path / "a.wacz", "w") as wacz:
            wacz.writestr(f"archive/{name}", data)
            wacz.writestr(index, lines)
    else:
        (path := tmp_path / name).write_bytes(data)
        (tmp_path / index).write_bytes(lines)
    (found, counters, size), (expected, all_counters, _) = read(path), read(path, skipping=False)
    assert found == expected and len(found) == 2
    assert (counters["skipped.video_or_audio"], counters["records"]) == (4, all_counters["records"])
    assert size < len(data) / 5 and not counters["unfit_indexes"]


@pytest.mark.parametrize("name", ["a.warc.gz", "a.warc"])
def test_an_index_that_does_not_fit_is_ignored(tmp_path, read, name):
    data, lines = crawl(name, "cdxj", shift=700)
    (tmp_path / name).write_bytes(data)
    (tmp_path / "a.cdxj").write_bytes(lines)
    found, counters, _ = read(tmp_path / name)
    expected, all_counters, _ = read(tmp_path / name, skipping=False)
    assert (found, counters) == (expected, all_counters + Counter(unfit_indexes=1))
