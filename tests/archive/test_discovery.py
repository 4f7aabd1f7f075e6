import gzip

import pytest

from imgsearch.archive.discovery import find, normalise
from imgsearch.core.errors import UserError
from tests import warcs

RECORD = warcs.response("http://a.example/i.png", warcs.picture(1))
CDX_LINE = b"example,a)/ 20100601120000 http://a.example/ text/html 200 AAAA - - 512 0 a.warc.gz\n"


@pytest.fixture
def crawl(tmp_path):
    names = ["coleção [1]/a.warc.gz", "coleção [1]/deep/no-suffix", "other/b c.warc"]
    files = [str(warcs.write_warc(tmp_path / name, RECORD)) for name in names]
    warcs.write_warc(tmp_path / "coleção [1]/c.warc.gz.open", RECORD)
    (tmp_path / "coleção [1]/notes.txt").write_text("no archive")
    return files


def test_a_folder_gives_its_archives_by_their_bytes(tmp_path, crawl):
    found = find(str(tmp_path / "coleção [1]"))
    assert sorted(found.files) == crawl[:2]
    assert [url.rpartition("/")[2] for url in found.waiting + found.ignored] == ["c.warc.gz.open", "notes.txt"]


def test_globs_urls_and_links(tmp_path, crawl):
    assert list(find(f"{tmp_path}/**/*.warc").files) == [crawl[2]]
    assert list(find(normalise(f"file://{tmp_path}/other/b%20c.warc")).files) == [crawl[2]]
    (tmp_path / "other/circle").symlink_to(tmp_path)
    assert sorted(find(str(tmp_path / "other")).files) == crawl


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_list_as_people_save_it(tmp_path, crawl, encoding, end):
    lines = [
        "Files to ingest",
        "",
        f"  {crawl[0]}  # the first crawl",
        "# a comment",
        '"coleção [1]\\deep\\no-suffix"',
        "other/*.warc;;",
        "",
    ]
    (tmp_path / "list.txt").write_bytes(end.join(lines).encode(encoding))
    assert sorted(find(str(tmp_path / "list.txt")).files) == crawl


@pytest.mark.parametrize(
    "line", ["a #1.warc", "a #1.warc # note", '"a #1.warc"\t#note', "a #1.warc#note", "a #1.warc;# x"]
)
def test_a_comment_after_an_entry_is_no_part_of_it(tmp_path, line):
    file = warcs.write_warc(tmp_path / "a #1.warc", RECORD)
    (tmp_path / "list").write_text(f"{line}\ngone.warc.gz  # was old.warc\n")
    assert list(find(str(tmp_path / "list")).files) == [str(file), str(tmp_path / "gone.warc.gz")]


@pytest.mark.parametrize("line", ["a.wrac.gz", "a.warc.g", "/archives/2009", "crawls\\2009", "othre"])
def test_a_mistyped_first_line_is_no_title(tmp_path, crawl, line):
    (tmp_path / "list").write_text(f"{line}\n{crawl[0]}\n")
    with pytest.raises(UserError, match=r"line 1, .* names no file"):
        find(str(tmp_path / "list"))


@pytest.mark.parametrize("title", ["path", "Ficheiros:", "Crawls of 2009 / 2010", "Files [2009]", "url,size"])
def test_a_title_is_passed_over_by_name(tmp_path, crawl, title):
    (tmp_path / "list").write_text(f"{title}\n{crawl[0]}\n")
    contents = find(str(tmp_path / "list"))
    assert (list(contents.files), contents.title, contents.problems) == ([crawl[0]], title, [])


@pytest.mark.parametrize("line", ["other/*.wrac", "*.arc", "empty"])
def test_a_line_that_gives_no_file_is_a_problem_and_the_others_are_read(tmp_path, crawl, line):
    (tmp_path / "empty").mkdir()
    (tmp_path / "list").write_text(f"{line}\n{crawl[0]}\n")
    contents = find(str(tmp_path / "list"))
    assert list(contents.files) == [crawl[0]]
    assert contents.problems == [f"In {tmp_path}/list, line 1, {line!r}, gives no ARC, WARC or WACZ file."]


def test_a_missing_file_in_a_list_is_kept_so_that_it_fails_by_name(tmp_path, crawl):
    (tmp_path / "list").write_text(f"gone.warc.gz\n{crawl[0]}\n")
    assert sorted(find(str(tmp_path / "list")).files) == [crawl[0], str(tmp_path / "gone.warc.gz")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("gone", None, "does not exist"),
        ("*.nothing", None, "matches no ARC"),
        ("", None, "holds no ARC"),
        ("letter.txt", b"Dear all,\nhello.\n", "line 2, 'hello.', names no file"),
        ("i.png", warcs.picture(1), "is not an ARC, WARC or WACZ file"),
        ("index.cdx", b" CDX N b a m s k r M S V g\n" + CDX_LINE, "is a CDX index"),
        ("headless", CDX_LINE, "is a CDX index"),
        ("a.warc.cdx.gz", gzip.compress(CDX_LINE, mtime=0), "is a CDX index"),
        ("index.cdxj", b'example,a)/ 20100601120000123 {"filename": "a.warc.gz"}\n', "is a CDX index"),
        ("empty", b"", "holds no ARC"),
    ],
)
def test_a_bad_source_is_named_with_its_cause(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message) as raised:
        find(str(tmp_path / name))
    assert str(tmp_path) in str(raised.value)
