import base64
import gzip
import hashlib
import zlib

import brotli
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.archive.captures import responses
from imgsearch.archive.captures.responses import parse_response, payload_of
from imgsearch.archive.containers.headers import clean_url, digest_name, parse_fields, parse_time, target_url
from imgsearch.core.errors import BadRecord
from tests import warcs

IMAGE = warcs.picture(1)
CODINGS = {
    "identity": lambda data: data,
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "raw deflate": lambda data: zlib.compress(data)[2:-4],
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": zstandard.compress,
}


def chunked(data, size=700):
    pieces = [data[at : at + size] for at in range(0, len(data), size)]
    return b"".join(b"%x;x=1\r\n%s\r\n" % (len(piece), piece) for piece in pieces) + b"0\r\nTrailer: 1\r\n\r\n"


def payload(body, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items() if value}
    return payload_of(parse_response(warcs.http(body, headers=headers), ""))


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("claimed", [None, "gzip", "deflate", "br", "zstd"])
@pytest.mark.parametrize(("is_chunked", "claimed_chunked"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_the_bytes_decide_whatever_the_headers_claim(coding, claimed, is_chunked, claimed_chunked):
    body = CODINGS[coding](IMAGE)
    found = payload(
        chunked(body) if is_chunked else body, content_encoding=claimed, transfer_encoding=claimed_chunked and "chunked"
    )
    assert (found.data, found.cut) == (IMAGE, False)


@given(st.binary(min_size=1), st.integers(1, 50))
def test_chunks_of_any_size(tail, size):
    assert payload(chunked(IMAGE[:40] + tail, size), transfer_encoding="chunked").data == IMAGE[:40] + tail


def test_twice_compressed():
    assert payload(gzip.compress(brotli.compress(IMAGE)), content_encoding="br, gzip").data == IMAGE


@pytest.mark.parametrize("coding", ["gzip", "deflate"])
def test_a_stream_that_stops_early_is_cut(coding):
    assert payload(CODINGS[coding](IMAGE)[:-200], content_encoding=coding).cut


def test_chunks_that_stop_early_are_cut_and_a_short_body_is_short():
    assert payload(chunked(IMAGE)[:-200], transfer_encoding="chunked").cut
    assert payload(IMAGE[:-9], content_length=len(IMAGE)).short


@pytest.mark.parametrize("coding", ["gzip", "deflate", "br", "zstd"])
def test_a_bomb_is_refused(coding, monkeypatch):
    monkeypatch.setattr(responses, "MAX_PAYLOAD_BYTES", 100_000)
    with pytest.raises(BadRecord, match="too_large_decompressed"):
        payload(CODINGS[coding](bytes(3_000_000)), content_encoding=coding)


@given(
    st.binary(),
    st.sampled_from([None, "gzip", "br", "zstd"]),
    st.sampled_from([b"", b"\x1f\x8b\x08", b"5\r\n", b"\x28\xb5\x2f\xfd"]),
)
def test_any_body_gives_bytes(data, claimed, start):
    assert isinstance(payload(start + data, content_encoding=claimed, transfer_encoding="chunked").data, bytes)


def test_heads():
    assert parse_response(b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.0 404\nA: b\n\nbody", "").status == 404
    assert parse_response(b"<html>", "text/html").body == b"<html>"
    assert parse_response(warcs.http(b"abc", status=206, headers={"Content-Range": "bytes 0-2/3"}), "").status == 200
    assert parse_response(warcs.http(b"abc", status=206, headers={"Content-Range": "bytes 0-2/9"}), "").status == 206
    assert parse_fields(b"first\r\nA-b: one\r\n two\r\na-B: again") == {"a-b": "one two"}
    assert clean_url("<http://a/\udce7 b>") == "http://a/%E7 b"


@pytest.mark.parametrize(
    ("written", "time"),
    [
        ("2020-02-03T04:05:06.000000002Z", 20200203040506),
        ("2020-02-03T04:05Z", 20200203040500),
        ("2020-02", 20200201000000),
        ("1996", 19960101000000),
        ("200101211835", 20010121183500),
        ("20010121183500123", 20010121183500),
        ("2020-01-01T00:30:00+01:00", 20191231233000),
        ("2016-12-31T23:59:60Z", 20161231235959),
        ("2008-10-294T05:21:46-0700", 20081020122146),
        ("2020-13-01", None),
        ("null", None),
    ],
)
def test_dates(written, time):
    assert parse_time(written) == time


@given(st.binary(), st.sampled_from(["md5", "sha1", "sha256"]))
def test_a_digest_has_one_name_however_it_is_spelled(data, algorithm):
    raw = hashlib.new(algorithm, data).digest()
    spellings = [
        raw.hex().upper().encode(),
        base64.b32encode(raw),
        base64.b32encode(raw).lower(),
        base64.b64encode(raw),
    ]
    names = {digest_name(f"{algorithm.upper()}:{spelling.decode()}") for spelling in spellings}
    assert names == {f"{algorithm}:{raw.hex()}"}


@pytest.mark.parametrize(("line", "status"), [(b"HTTP 200 Document follows", 200), (b"HTTP 404 Not found", 404)])
def test_a_status_line_without_a_version(line, status):
    response = parse_response(line + b"\nContent-type: image/png\n\n" + IMAGE, "")
    assert (response.status, response.body) == (status, IMAGE)


def test_the_limit_on_layers_is_named():
    body = gzip.compress(gzip.compress(gzip.compress(IMAGE)))
    assert payload_of(parse_response(warcs.http(body), "")).data == IMAGE
    with pytest.raises(BadRecord, match="too_many_compression_layers"):
        payload_of(parse_response(warcs.http(gzip.compress(body)), ""))


@pytest.mark.parametrize("bare", ["a.example", "www.a.example:8080/a.png", "//a.example/?x", "<192.0.2.1/a>"])
def test_a_target_without_a_scheme_is_http(bare):
    assert target_url({"warc-target-uri": bare}) == "http://" + bare.strip("<>").removeprefix("//")


@pytest.mark.parametrize("url", ["", "https://a.example/", "dns:a.example", "urn:view:http://a.example/", "/a.png"])
def test_other_targets_stay(url):
    assert target_url({"warc-target-uri": url}) == url
