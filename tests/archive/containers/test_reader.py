import gzip
import io
import random
import zipfile
from contextlib import closing

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from imgsearch.archive.containers import framing
from imgsearch.archive.containers.framing import Damage, Record
from imgsearch.archive.containers.reader import Archive, NotAnArchive, is_archive
from imgsearch.archive.sources import ReadError
from tests import warcs


def noise(seed, size=3000):
    return random.Random(seed).randbytes(size)


BLOCKS = [noise(seed) for seed in range(5)]
RECORDS = [warcs.record("resource", f"http://a.example/{at}", block) for at, block in enumerate(BLOCKS)]
MEMBERS = [gzip.compress(record) for record in RECORDS]
DICTIONARY = zstandard.train_dictionary(2000, [warcs.page(f"http://a/{at}", str(at)) for at in range(99)])
FRAMES = [zstandard.ZstdCompressor(write_checksum=True).compress(record) for record in RECORDS]
DICTIONARY_FRAMES = [
    zstandard.ZstdCompressor(3, DICTIONARY, write_checksum=True).compress(record) for record in RECORDS
]


def skippable(data, kind=0x5D):
    return bytes([kind]) + b"\x2a\x4d\x18" + len(data).to_bytes(4, "little") + data


WITH_DICTIONARY = skippable(DICTIONARY.as_bytes()) + b"".join(DICTIONARY_FRAMES)


def arc(*urls, version=1):
    extra = " 200 - - 0 x.arc" * (version == 2)
    head = b"filedesc://x.arc 0.0.0.0 20010121183500 text/plain 9\n1 0 test\n\n"
    lines = (f"{url} 192.0.2.1 200101211835 text/html; charset=x{extra} {len(BLOCKS[0])}\n" for url in urls)
    return [head, *(line.encode() + block + b"\n" for line, block in zip(lines, BLOCKS, strict=False))]


def zipped(files, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(out := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return out.getvalue()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archives")

    def read(data, name="misnamed.bin"):
        """The blocks and the damage. Every record must also be found again by its location."""
        (file := folder / name).write_bytes(data)
        with closing(Archive(str(file))) as archive:
            items = list(archive.records())
        records = [item for item in items if isinstance(item, Record) and item.block]
        for wanted in (records, records[1::2]):
            with closing(Archive(str(file))) as archive:
                assert list(archive.records_at(record.location for record in wanted)) == wanted
        return [record.block for record in records], [item for item in items if isinstance(item, Damage)]

    return read


PLAIN, PER_RECORD = b"".join(RECORDS), b"".join(MEMBERS)
CONTAINERS = {
    "plain": PLAIN,
    "per record": PER_RECORD,
    "one stream": gzip.compress(PLAIN),
    "members across records": b"".join(gzip.compress(PLAIN[at : at + 1000]) for at in range(0, len(PLAIN), 1000)),
    "padded": b"\0\0".join(MEMBERS) + b"\0" * 600,
    "zstd": b"".join(FRAMES),
    "zstd, one stream": zstandard.compress(PLAIN),
    "zstd, frames across records": b"".join(
        zstandard.compress(PLAIN[at : at + 999]) for at in range(0, len(PLAIN), 999)
    ),
    "zstd, extension frames": skippable(b"extra", 0x50).join([zstandard.compress(b""), *FRAMES, b""]),
    "zstd, dictionary": WITH_DICTIONARY,
    "zstd, packed dictionary": skippable(zstandard.compress(DICTIONARY.as_bytes())) + b"".join(DICTIONARY_FRAMES),
    "zstd in a wacz": zipped({"a": WITH_DICTIONARY}),
    "arc without schemes": b"".join(arc(*["www.a.example/a.png"] * 5)).replace(b"1835 text/h", b"183500 text/h"),
    "0.17": PLAIN.replace(b"WARC/1.0\r\n", b"WARC/0.17\r\n"),
    "1.1": PLAIN.replace(b"WARC/1.0\r\n", b"WARC/1.1\r\n"),
    "arc": b"".join(arc(*["http://a.example/a b 1", "http://b/", "http://c/", "dns:d", "ftp://e/"])),
    "arc 2, gzipped": b"".join(map(gzip.compress, arc(*["http://a.example/"] * 5, version=2))),
    "wacz": zipped(
        {"archive/a.warc.gz": PER_RECORD, "datapackage.json": "{}", "indexes/i.cdx.gz": gzip.compress(b"x")}
    ),
    "deflated wacz": zipped({"a": b"".join(RECORDS[:2]), "b": b"".join(MEMBERS[2:])}, zipfile.ZIP_DEFLATED),
    "nested wacz": zipped({"1.wacz": zipped({"a": MEMBERS[0]}), "2.wacz": zipped({"a": b"".join(MEMBERS[1:])})}),
    "nested and deflated": zipped({"1.wacz": zipped({"a": PER_RECORD})}, zipfile.ZIP_DEFLATED),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_is_told_by_its_bytes(read, container):
    assert read(CONTAINERS[container]) == (BLOCKS, [])


def test_what_warcio_writes_is_read(read):
    writer = WARCWriter(out := io.BytesIO(), gzip=True, warc_version="1.1")
    head = StatusAndHeaders("200 OK", [("Content-Type", "image/png")], protocol="HTTP/1.1")
    writer.write_record(writer.create_warc_record("http://a/", "response", io.BytesIO(BLOCKS[0]), http_headers=head))
    assert read(out.getvalue()) == ([b"HTTP/1.1 200 OK\r\nContent-Type: image/png\r\n\r\n" + BLOCKS[0]], [])


@given(st.integers(0, 4), st.integers(10, 3000))
def test_a_flipped_byte_costs_only_its_member(read, victim, at):
    members = [bytearray(member) for member in MEMBERS]
    members[victim][at] ^= 0x55
    blocks, damage = read(b"".join(members), "a.warc.gz")
    assert blocks == BLOCKS[:victim] + BLOCKS[victim + 1 :]
    assert [each.location.offset for each in damage] == [sum(map(len, MEMBERS[:victim]))]


@given(st.sampled_from([RECORDS, MEMBERS, FRAMES]), st.integers(0, 4), st.integers(40, 2900))
def test_a_cut_record_is_never_whole_and_costs_no_other(read, pieces, victim, kept):
    blocks, damage = read(b"".join([*pieces[:victim], pieces[victim][:kept], *pieces[victim + 1 :]]), "a.warc")
    assert blocks == BLOCKS[:victim] + BLOCKS[victim + 1 :]
    assert damage[0].location.offset == sum(map(len, pieces[:victim]))


@given(st.integers(0, 4), st.integers(0, 3000))
def test_a_flipped_byte_costs_only_its_frame(read, victim, at):
    frames = [bytearray(frame) for frame in DICTIONARY_FRAMES]
    frames[victim][at] ^= 0x55
    blocks, damage = read(skippable(DICTIONARY.as_bytes()) + b"".join(frames), "a.warc.zst")
    assert (blocks, len(damage)) == (BLOCKS[:victim] + BLOCKS[victim + 1 :], 1)


@pytest.mark.parametrize(
    ("start", "why"),
    [
        (b"\x5d\x2a\x4d\x18\xff\xff\xff\x7f", "dictionary of over 32 MB"),
        (skippable(zstandard.compress(bytes(40 << 20))), "dictionary of over 32 MB"),
        (skippable(DICTIONARY.as_bytes()[:20]), "damaged Zstandard dictionary"),
    ],
    ids=range(3),
)
def test_a_dictionary_that_cannot_be_used_is_named(read, start, why):
    with pytest.raises(NotAnArchive, match=why):
        read(start + b"".join(DICTIONARY_FRAMES), "a.warc.zst")


@pytest.mark.parametrize("container", ["plain", "per record", "zstd", "zstd, dictionary"])
def test_splits_give_what_the_whole_file_does(tmp_path, container):
    (tmp_path / "a").write_bytes(CONTAINERS[container])
    with closing(Archive(str(tmp_path / "a"))) as archive:
        whole = list(archive.records())
        boundary = archive.record_near(whole[2].location.offset - 99)
        assert boundary == whole[2].location.offset
        assert [*archive.records_between(0, boundary), *archive.records_between(boundary, None)] == whole


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstandard.compress])
def test_a_header_past_the_limit_is_named(read, pack):
    swollen = warcs.record("resource", "http://a/", b"x", note="x" * 5_000_000)
    blocks, damage = read(b"".join(map(pack, [swollen, RECORDS[0], swollen, RECORDS[1]])))
    assert (blocks, [each.reason for each in damage]) == (BLOCKS[:2], ["header_too_large"] * 2)


def test_an_arc_is_read_on_after_a_cut_record(read):
    head, first, second, third = arc("http://a/", "http://b/", "http://c/")
    blocks, damage = read(head + first + second[:500] + third)
    assert (blocks, len(damage)) == ([BLOCKS[0], BLOCKS[2]], 1)


def test_a_cut_stream_keeps_the_records_before_the_cut(read):
    blocks, damage = read(gzip.compress(PLAIN)[:-4000])
    assert (blocks, len(damage)) == (BLOCKS[:3], 1)


def test_a_wacz_without_its_table_of_contents_is_still_read(read):
    assert read(zipped({"a.warc.gz": PER_RECORD})[:-60])[0] == BLOCKS


def test_a_length_of_gigabytes_does_not_swallow_the_file(read):
    blocks, damage = read(PLAIN.replace(b"Content-Length: 3000", b"Content-Length: 3000000000", 1))
    assert (blocks, len(damage)) == (BLOCKS[1:], 1)


def test_members_larger_than_what_is_held_back(read):
    large = noise(9, 5_000_000)
    assert read(gzip.compress(warcs.record("resource", "http://a/", large), 1) + MEMBERS[0]) == ([large, BLOCKS[0]], [])
    large += bytes(30_000_000)
    assert read(zstandard.compress(warcs.record("resource", "http://a/", large)) + FRAMES[0]) == (
        [large, BLOCKS[0]],
        [],
    )


def test_a_record_past_the_limit_is_passed_over_unread(read, monkeypatch):
    monkeypatch.setattr(framing, "MAX_RECORD_BYTES", 4000)
    assert read(RECORDS[0] + warcs.record("resource", "http://a/", noise(9, 99_000)) + RECORDS[1]) == (BLOCKS[:2], [])


def test_nesting_has_a_limit(read):
    nested = MEMBERS[1]
    for _ in range(6):
        nested = zipped({"inner": nested})
    blocks, damage = read(zipped({"a": MEMBERS[0], "b": nested}))
    assert (blocks, [each.reason for each in damage]) == ([BLOCKS[0]], ["nested_too_deep"])


@pytest.mark.parametrize(
    "data", [b"", b"hello\n", gzip.compress(b"hello"), zstandard.compress(b"hello"), zipped({"a.txt": "x"}), noise(1)]
)
def test_other_files_are_no_archives(read, tmp_path, data):
    with pytest.raises(NotAnArchive):
        read(data, "named.warc.gz")
    (tmp_path / "a").write_bytes(data)
    assert not is_archive(str(tmp_path / "a"))


def test_a_missing_file_is_a_read_error(tmp_path):
    with pytest.raises(ReadError, match="does not exist"):
        Archive(str(tmp_path / "gone.warc"))


@given(
    st.sampled_from(sorted(CONTAINERS)), st.lists(st.tuples(st.integers(0, 20000), st.binary(max_size=9)), max_size=4)
)
def test_no_damage_raises(tmp_path, container, edits):
    data = bytearray(CONTAINERS[container])
    for at, junk in edits:
        data[at % len(data) : at % len(data) + 4] = junk
    (tmp_path / "a.warc").write_bytes(data)
    try:
        items = list(Archive(str(tmp_path / "a.warc")).records())
    except NotAnArchive:
        items = []
    assert sum(isinstance(item, Record) for item in items) <= len(BLOCKS) + 1
