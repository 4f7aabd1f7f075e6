import gzip
import os

import pytest

from imgsearch.enricher import Rejected, fetch
from imgsearch.enricher.config import Config, Host
from imgsearch.enricher.document import Unavailable
from tests.enricher.servers import serving


@pytest.fixture
def root(tmp_path):
    for name in ("root", "root-private"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a b.txt").write_text(name)
    return (tmp_path / "root").resolve()


@pytest.fixture
def config(root):
    return Config(root, roots=[root], document_megabytes=1)


def test_ways_to_name_a_file(root, config):
    (root / "link").symlink_to("a b.txt")
    for url in (f"{root}/a b.txt", (root / "a b.txt").as_uri(), "a b.txt", ".\\a b.txt", "link"):
        assert fetch.fetch(url, config)[0].data == b"root"


def test_files_outside_the_roots_are_refused(root, config):
    private = root.parent / "root-private"
    (root / "file").symlink_to(private / "a b.txt")
    (root / "folder").symlink_to(private)
    (private / "inward").symlink_to(root / "a b.txt")
    escaped = f"file://{root}/%2e%2e/root-private/a%20b.txt"
    for url in (private / "a b.txt", private / "inward", "../root-private/a b.txt", "file", "folder/a b.txt", escaped):
        with pytest.raises(Rejected, match=r"fetch\.roots"):
            fetch.fetch(str(url), config)
    with pytest.raises(Rejected, match=r"fetch\.roots"):
        fetch.fetch(str(root / "a b.txt"), Config(root))


def test_what_cannot_be_a_document(root, config):
    os.mkfifo(root / "pipe")
    (root / "large").write_bytes(bytes(2 << 20))
    causes = {"pipe": "regular", "large": "larger than 1 MB", "absent": "No such file", "ftp://127.0.0.1/a": "neither"}
    for url, cause in causes.items():
        with pytest.raises(Rejected, match=cause):
            fetch.fetch(url, config)


def test_an_original_that_changed_is_kept(root, config):
    original = fetch.fetch("a b.txt", config)[1]
    (root / "a b.txt").write_text("a newer version")
    assert "changed" in fetch.delete(original) and (root / "a b.txt").exists()
    assert fetch.delete(fetch.fetch("a b.txt", config)[1]) is None and not (root / "a b.txt").exists()


def test_the_web_stays_within_the_hosts(root):
    visits = []

    def elsewhere(request, body):
        visits.append(request.path)
        return 200, {}, b"private"

    def site(request, body):
        return {
            "/page": (200, {"Content-Type": "text/html; charset=koi8-r"}, b"page"),
            "/moved": (302, {"Location": "/page"}, b""),
            "/away": (302, {"Location": other}, b""),
            "/file": (302, {"Location": (root / "a b.txt").as_uri()}, b""),
            "/loop": (302, {"Location": "/loop"}, b""),
            "/packed": (200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(2 << 20))),
            "/gone": (404, {}, b""),
            "/busy": (503, {}, b""),
        }[request.path]

    with serving(elsewhere) as other, serving(site) as url:
        config = Config(
            root, roots=[root], hosts=[Host("127.0.0.1", int(url.rpartition(":")[2]))], document_megabytes=1
        )
        content, original = fetch.fetch(f"{url}/moved", config)
        assert (content.data, content.served_encoding, content.mime_type, original) == (
            b"page",
            "koi8-r",
            "text/html",
            None,
        )
        causes = {"away": "fetch.hosts", "file": "fetch.hosts", "loop": "10 times", "packed": "larger", "gone": "404"}
        for path, cause in causes.items():
            with pytest.raises(Rejected, match=cause):
                fetch.fetch(f"{url}/{path}", config)
        for address in (other, other.replace("//", f"//{url[7:]}@"), url.replace("127.0.0.1", "localhost")):
            with pytest.raises(Rejected, match=r"fetch\.hosts"):
                fetch.fetch(address, config)
        with pytest.raises(Unavailable, match="503"):
            fetch.fetch(f"{url}/busy", config)
    assert visits == []
