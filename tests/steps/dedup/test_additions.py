"""A few new files in a large collection give the sightings that making them all anew would."""

from collections import Counter

import pytest
from hypothesis import strategies as st

from imgsearch.steps import dedup
from imgsearch.steps.dedup import changes, repeats
from imgsearch.store.files import parquet
from imgsearch.store.ledger import catalog, parts
from tests.examples import examples
from tests.warcs import html, picture, redirect, response, revisit, write_warc

DAYS = st.integers(1, 9)
IMAGES = st.sampled_from(["a.png", "A.png", "b.png", "moved.png"])
RECORDS = st.one_of(
    st.tuples(st.just("image"), DAYS, IMAGES, st.integers(0, 2)),
    st.tuples(st.just("page"), DAYS, st.sampled_from("pq"), st.lists(IMAGES | st.sampled_from(["s.css", "j.js"]))),
    st.tuples(st.sampled_from(["s.css", "j.js"]), DAYS, st.none(), IMAGES),
    st.tuples(st.just("redirect"), DAYS, st.just("moved.png"), st.sampled_from(["a.png", "b.png"])),
    st.tuples(st.just("revisit"), DAYS, IMAGES, st.none()),
)
# Each has an old page that only the new file's one record changes, and by another way.
PAGE = ("page", 5, "p", ["moved.png", "s.css", "j.js"])
FOUR = ["a.png", "b.png", "c.png", "d.png"]
KNOWN = [
    ([PAGE, ("redirect", 1, "moved.png", "a.png"), ("image", 3, "a.png", 0)], [("image", 1, "a.png", 1)]),
    ([PAGE, ("s.css", 5, None, "a.png"), ("image", 1, "a.png", 0)], [("image", 6, "a.png", 1)]),
    ([PAGE, ("j.js", 5, None, "b.png")], [("image", 9, "b.png", 1)]),
    ([PAGE, ("s.css", 1, None, "a.png"), ("image", 1, "a.png", 0)], [("s.css", 5, None, "b.png")]),
    ([("page", 5, "p", ["á.png"])], [("image", 5, "%E1.png", 2)]),
    ([("page", 5, "p", ["a.png"])], [("image", 5, "a.png?w=300", 2)]),
    ([("page", 5, "p", ["q.htm"]), ("page", 5, "q.htm", ["a.png"])], [("image", 5, "a.png", 2)]),
    ([("page", 5, "p", ["q.htm"]), ("image", 5, "a.png", 2)], [("page", 5, "q.htm", ["a.png"])]),
    # The fifth picture with the same alt, and the fifth address that leads to one image.
    ([("page", 5, "p", FOUR), ("image", 5, "a.png", 0)], [("page", 5, "q", ["e.png"])]),
    (
        [("page", 5, "p", [f"{n}.gif" for n in "abcde"]), ("image", 5, "z.png", 0)]
        + [("redirect", 5, f"{n}.gif", "z.png") for n in "abcd"],
        [("redirect", 5, "e.gif", "z.png")],
    ),
]
TAGS = {
    "png": '<img src="{}" alt="words">',
    "gif": '<img src="{0}" alt="words of {0}">',
    "htm": '<a href="{}" target=_blank>A mill</a>',
    "css": '<link rel=stylesheet href="{}">',
    ".js": '<script src="{}"></script>',
}


def archived(site, kind, day, name, content):
    """File names start with the site's number, so that no site's rows are kept for another's sake."""
    date, folder = f"2010-06-0{day}T12:00:00Z", f"http://site{site}.example/"
    url = f"{folder}{site}{name or kind}"
    if kind == "image":
        return response(url, picture(3 * site + content, (128, 64)), date=date)
    if kind == "page":
        body = html("".join(TAGS[each[-3:]].format(f"{site}{each}") for each in content)).decode()
        return response(url, body.replace("utf-8", "windows-1252").encode("cp1252"), "text/html", date)
    if kind == "redirect":
        return redirect(url, f"{folder}{site}{content}", date)
    if kind == "revisit":
        return revisit(url, picture("lent"), date)
    text = f"p {{ background: url({site}{content}) }}" if kind == "s.css" else f"show('{site}{content}')"
    return response(url, text.encode(), "text/css" if kind == "s.css" else "text/javascript", date)


def sightings(home):
    stored = parts.live(home.store.ledger, "sightings")
    tables = (rows for part in stored for rows in parquet.scan(home.store.folder, part))
    return Counter(tuple(row.values()) for rows in tables for row in rows.to_pylist())


def deduplicated(home, file, *records):
    home.register("c", write_warc(file, *records))
    return home.run("discover", "extract", "dedup", collection="c")["dedup"]


@pytest.fixture
def home(new_home, monkeypatch):
    monkeypatch.setattr(dedup, "_ADDED_TO_ROWS", 0)
    monkeypatch.setattr(dedup, "_ADDED_SHARE", 100)
    monkeypatch.setattr(repeats, "LEAST_PICTURES", 5)
    return new_home()


def test_adding_gives_what_making_anew_gives(home, tmp_path, monkeypatch):
    sites = [*KNOWN, *examples(st.tuples(st.lists(RECORDS, min_size=4, max_size=9), st.lists(RECORDS, max_size=3)))]
    old, new = ([archived(at, *record) for at, site in enumerate(sites) for record in site[age]] for age in (0, 1))
    deduplicated(home, tmp_path / "old.warc", response("http://lender.example/", picture("lent")), *old)
    before = sightings(home)
    with monkeypatch.context() as patch:
        patch.setattr(changes, "anew", None)
        counters = deduplicated(home, tmp_path / "new.warc", *new)
    added, touched = sightings(home), parts.live(home.store.ledger, "touched")

    with home.store.ledger.transaction() as change:
        catalog.update_collection(change, "c", stale=True)
    monkeypatch.setattr(repeats, "_LISTED_KEYS", 0)  # as in a collection that repeats very much
    assert home.run("dedup", collection="c")["dedup"] == counters
    assert added == sightings(home)
    assert before - added
    changed = {row[0] for row in (before - added) + (added - before)}
    assert parquet.digests(parquet.in_range(home.store.folder, touched, *parquet.digest_ranges(1))) == changed


def test_an_original_that_an_old_revisit_waits_for_is_not_missed(home, tmp_path):
    first = deduplicated(home, tmp_path / "old.warc", revisit("http://a.example/i.png", picture(1)))
    second = deduplicated(home, tmp_path / "new.warc", response("http://b.example/i.png", picture(1)))
    assert (first["revisits_resolved"], second["revisits_resolved"], sightings(home).total()) == (0, 1, 2)
