from itertools import product

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.core.errors import UserError
from imgsearch.core.policy import Rule
from imgsearch.core.settings import Settings
from imgsearch.core.urls import surt_key
from imgsearch.operations.takedown import drafts
from imgsearch.operations.takedown.office import Office
from imgsearch.store.ledger import takedown
from tests.images.edits import scene
from tests.operations.takedown.stocked import Stocked

DIGESTS = ["a" * 64, "b" * 64]
URLS = ["a.pt/f", "a.pt/f/1", "a.pt/f/2", "a.pt/g", "b.pt/f"]
SIGHTINGS = list(product(DIGESTS, URLS, [None, *URLS]))
# What each target covers, written out.
COVERS = {url: {url} for url in URLS} | {digest: {digest} for digest in DIGESTS}
COVERS |= {"a.pt": set(URLS[:4]), "b.pt": {URLS[4]}, "a.pt/f/*": set(URLS[:3])}

blocks = st.tuples(st.sampled_from(sorted(COVERS)), st.sets(st.sampled_from([*DIGESTS, *URLS]), max_size=2))
steps = st.lists(st.one_of(blocks, st.integers(0, 5)), max_size=8)


def is_covered(sighting, target, spared):
    return sighting[0] not in spared and bool(set(sighting) & (COVERS[target] - spared))


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    return Office(Settings(home=tmp_path_factory.mktemp("home")))


@given(steps=steps)
def test_what_is_hidden_is_the_union_of_the_requests_in_force(office, steps):
    for request in takedown.requests(office.ledger):
        office.end(request.id, "the next example")
    columns = {
        "digest": [digest for digest, _, _ in SIGHTINGS],
        "img_surt": [surt_key(image) for _, image, _ in SIGHTINGS],
        "page_surt": [page and surt_key(page) for _, _, page in SIGHTINGS],
    }
    rows = pa.table(columns | dict.fromkeys(("img_time", "page_time"), [20100601120000] * len(SIGHTINGS)))
    in_force = {}
    for at, step in enumerate(steps):
        if isinstance(step, tuple):
            target, spared = step
            spared = spared - {target, "a.pt/f" if target.endswith("*") else None}  # which cannot be left out
            pages = [surt_key(url) for url in spared & {*URLS}]
            draft = drafts.of_target(target, exact=True).sparing(spared & {*DIGESTS}, pages)
            in_force[takedown.add_rules(office.ledger, draft.rules, f"step {at}")] = target, spared
        elif in_force:
            ending = list(in_force)[step % len(in_force)]
            office.end(ending, "settled")
            del in_force[ending]
        expected = [not any(is_covered(row, *request) for request in in_force.values()) for row in SIGHTINGS]
        assert takedown.policy(office.ledger, office.settings).shows(rows).to_pylist() == expected


def test_ending_the_block_of_a_version_leaves_an_earlier_order_and_says_so(tmp_path):
    home = Stocked(tmp_path)
    home.add("B", scene(1), page="http://a.pt/fotos/")
    home.add("A", scene(1).resize((200, 150)), url="http://b.pt/a.jpg")
    order = home.block("B", "court order").request
    site = home.block("b.pt", "the site's owner").request
    home.block("c.pt", "unrelated")
    later = home.block("A").request
    assert home.block("A").request == later, "a repeated command adds no request"
    (ending,) = home.office.naming(drafts.of_target(home.digests["A"]))
    home.office.end(ending.id, "withdrawn")
    assert (ending.id, home.hidden()) == (later, {"A", "B"})
    assert home.office.still_hiding(ending.policy) == [
        f"Request {order} still hides it, or part of it: {home.digests['B']} (court order).",
        f"Request {site} still hides it, or part of it: b.pt (the site's owner).",
    ]
    with pytest.raises(UserError, match="ended already"):
        home.office.end(later, "")


def test_one_list_cannot_open_what_another_blocks(tmp_path):
    office = Office(Settings(home=tmp_path))
    takedown.add_rules(office.ledger, {Rule("prefix", "pt,a)/"): ""}, "one", imported=True)
    opening = {Rule("prefix", "pt,"): "", Rule("prefix", "pt,a)/x", True): "", Rule("prefix", "pt,b)/", True): ""}
    takedown.add_rules(office.ledger, opening, "two", imported=True)
    policy = takedown.policy(office.ledger, office.settings)
    assert [policy.shows_url(surt) for surt in ("pt,a)/x", "pt,b)/x", "pt,c)/x")] == [False, True, False]


def test_a_verdict_takes_the_viewers_link_and_refuses_a_stranger(tmp_path):
    home = Stocked(tmp_path)
    digest = home.add("photo", scene(1))
    home.office.judge(f"https://images.example/?q=a&image={digest}", "unsafe", "")
    with pytest.raises(UserError, match="has no image"):
        home.office.judge("ab" * 32, "safe", "")
    assert takedown.verdicts(home.store.ledger) == {digest: "unsafe"}
