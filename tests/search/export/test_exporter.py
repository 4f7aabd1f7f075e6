"""Exports with pictures, from archive files that are indexed by hand."""

import gzip
import io
import json
import zipfile

import pytest
from warcio import ArchiveIterator

from imgsearch.core.errors import UserError
from imgsearch.core.policy import Rule
from imgsearch.search.export import datasets
from imgsearch.search.export.exporter import Export
from imgsearch.search.export.writers import WRITERS
from imgsearch.search.results import reply
from imgsearch.search.results.links import Links
from imgsearch.store.ledger import takedown
from tests import warcs
from tests.search.indexed import image, indexed, sighting

HEADS = {
    "a": b"HTTP/1.1 200 Succ\xe8s\r\nX-Name: caf\xc3\xa9\r\nx-odd:no space\r\n\r\n",
    "b": "HTTP/1.0 200 Succès\nContent-Type: image/png\n\n".encode(),
    "c": b"HTTP/1.1 200 OK\r\n\r\n",
}
PICTURES = {name: warcs.picture(number) for number, name in enumerate(HEADS)}
DIGESTS = {name: warcs.digest(data) for name, data in PICTURES.items()}
FIRST, *_, LAST = sorted(DIGESTS, key=DIGESTS.get)
ALL = {"q": "whole sort:imgDigest,asc"}


@pytest.fixture(scope="module")
def shared(tmp_path_factory, solr_url):
    folder = tmp_path_factory.mktemp("exporter")
    images = [image("lost", "lost", file="/absent/secret/lost.warc", thumbnail="packs/absent:0:9")]
    sightings = []
    for name, head in HEADS.items():
        block = head + PICTURES[name]
        fields = f"WARC-Target-URI: http://img.example.net/{name}\r\nWARC-Date: 2010-06-15T12:00:00Z\r\n"
        fields += f"WARC-Record-ID: <urn:x:{name}>\r\nContent-Length: {len(block)}\r\n"
        file = folder / f"{name}.warc"
        file.write_bytes(f"WARC/1.0\r\nWARC-Type: response\r\n{fields}\r\n".encode() + block + b"\r\n\r\n")
        page = f"http://{name}.example/"
        images.append(image(name, "whole", page, digest=DIGESTS[name], file=str(file), offset=0))
        sightings.append(sighting(name, page, 20100615120000, digest=DIGESTS[name]))
    with indexed(folder / "home", solr_url) as made:
        made.add(images, sightings)
        yield made


@pytest.fixture
def index(shared, tmp_path):
    return shared.with_own_ledger(tmp_path / "home")


def export(index, parameters=ALL):
    return Export(index.searcher, parameters, Links("", None))


def block(index, kind, key):
    takedown.add_rules(index.store.ledger, {Rule(kind, key): ""}, "")


def files(folder):
    return {file.name for file in (folder / "images").iterdir()}


def test_a_warc_holds_each_block_as_it_was_archived(index):
    data = b"".join(WRITERS["warc"].write(export(index)))
    records = [
        (record.rec_headers.protocol, record.rec_headers["WARC-Record-ID"], record.content_stream().read())
        for record in ArchiveIterator(io.BytesIO(data), check_digests="raise")
        if record.rec_type == "response"
    ]
    assert sorted(records) == [("WARC/1.1", f"<urn:x:{name}>", PICTURES[name]) for name in HEADS]
    assert all(head + PICTURES[name] in gzip.decompress(data) for name, head in HEADS.items())


@pytest.mark.parametrize("format", ["dataset", "warc"])
@pytest.mark.parametrize("rule", [("digest", DIGESTS[LAST]), ("host", f"example,{LAST}")])
def test_no_picture_is_written_after_its_block(index, format, rule):
    running = export(index)
    read = running.pictures

    def blocking_after_the_first(reader):
        for number, picture in enumerate(read(reader)):
            yield picture
            if not number:
                block(index, *rule)

    running.pictures = blocking_after_the_first
    data = b"".join(WRITERS[format].write(running))
    data = gzip.decompress(data) if format == "warc" else data
    assert {name for name in PICTURES if PICTURES[name] in data} == set(PICTURES) - {LAST}
    assert running.count == 2 and DIGESTS[LAST].encode() not in data


def test_an_export_that_lacks_an_original_is_not_complete_and_names_no_path(index):
    lacking = export(index, {})
    assert lacking.count_unreadable() == 1
    content = zipfile.ZipFile(io.BytesIO(b"".join(WRITERS["dataset"].write(lacking))))
    manifest = json.loads(content.read("manifest.json"))
    assert (manifest["complete"], manifest["count"], len(content.namelist())) == (False, 3, 5)
    assert manifest["unreadable"][0]["code"] == "original_unavailable" and "secret" not in str(manifest)
    assert "secret" in lacking.causes["lost.warc"]


def test_a_bad_thumbnail_fails_no_search(index):
    items = reply.answer(index.searcher, {"more": "imgThumbnailBase64"}, "")["responseItems"]
    assert sorted("imgThumbnailBase64" in item for item in items) == [False, True, True, True]


def test_a_repeat_deletes_only_its_own_files_of_blocked_images(index, tmp_path):
    folder = tmp_path / "set"
    assert datasets.write_folder(export(index), folder)["complete"]
    notes = {f"{digest}.txt" for digest in DIGESTS.values()}
    for name in notes:
        (folder / "images" / name).write_text("mine")
    takedown.set_verdict(index.store.ledger, DIGESTS[FIRST], "unsafe", "")
    block(index, "host", f"example,{LAST}")
    manifest = datasets.write_folder(export(index), folder)
    assert (manifest["count"], manifest["leftOver"]) == (1, [f"images/{DIGESTS[FIRST]}.jpg"])
    assert files(folder) == notes | {f"{DIGESTS[name]}.jpg" for name in DIGESTS if name != LAST}
    block(index, "digest", DIGESTS[FIRST])
    assert datasets.write_folder(export(index), folder)["leftOver"] == []
    assert len(files(folder) - notes) == 1


@pytest.mark.parametrize(("changes", "cause"), [({"solr_alias": "absent"}, "no index"), ({}, "another home")])
def test_a_mistyped_home_leaves_a_data_set_as_it_is(index, shared, tmp_path, changes, cause):
    folder = tmp_path / "set"
    datasets.write_folder(export(index), folder)
    before = {file: file.read_bytes() for file in folder.rglob("*.*")}
    with pytest.raises(UserError, match=cause):
        datasets.write_folder(export(shared.with_own_ledger(tmp_path / "other", **changes)), folder)
    assert {file: file.read_bytes() for file in folder.rglob("*.*")} == before
