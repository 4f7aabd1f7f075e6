import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.enricher import Rejected
from imgsearch.enricher.envelopes import read_envelopes
from tests.enricher.samples import batch, envelope


def document(name):
    return f'<autn:document><autn:fetch url="{name}"/></autn:document>'


def stub(name, inside=""):
    return f"<autn:envelope><autn:stubidx>{name}</autn:stubidx>{inside}</autn:envelope>"


def pairs(xml):
    return [(found.stub, found.url) for found in read_envelopes(xml)]


@pytest.mark.parametrize(
    "xml",
    [
        batch(document("a"), stub("a"), document("b"), stub("b")),
        batch(stub("a"), document("a"), "<!-- next -->", stub("b"), document("b")),
        batch(stub("a", document("a")), stub("b", document("b"))),
        f"<all>{batch(document('a'), stub('a'))}{batch(stub('b'), document('b'))}</all>",
        "".join(f'\n<?xml version="1.0" encoding="UTF-16"?>{batch(document(name), stub(name))}' for name in "ab"),
        f"<autn:import>{document('a')}{stub('a')}{stub('b', document('b'))}</autn:import>",
        f"<import>{document('a')}{stub('a')}{document('b')}{stub('b')}</import>".replace("autn:", "").replace(
            "url", "URL"
        ),
    ],
)
def test_layouts_of_a_batch(xml):
    assert pairs(xml) == [("a", "a"), ("b", "b")]


@given(st.lists(st.sampled_from(["pair", "nested", "bare"])))
def test_no_envelope_gets_another_s_document(kinds):
    written = {"pair": lambda n: document(n) + stub(n), "nested": lambda n: stub(n, document(n)), "bare": stub}
    kinds = [*kinds, "pair"]
    xml = batch(*(written[kind](number) for number, kind in enumerate(kinds)))
    assert pairs(xml) == [(str(number), None if kind == "bare" else str(number)) for number, kind in enumerate(kinds)]


def test_a_control_character_does_not_cost_the_batch():
    assert pairs(batch(stub("a\x0bb"))) == [("a b", None)]


def test_a_faulty_envelope_is_marked_and_the_rest_are_read():
    xml = batch(document("lost"), envelope("a", "a", deleteoriginal="TRUE"), envelope("b", "b", deleteoriginal="ja"))
    lost, good, bad = read_envelopes(xml)
    assert "no envelope" in lost.fault and "deleteoriginal" in bad.fault
    assert (good.fault, good.delete_original) == (None, True)


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY e "text">]>' + batch(stub("&e;")), "DOCTYPE"),
        (batch("\n", document("a?b&c")), "line 3.*&amp;"),
        ("<a>" * 300 + "</a>" * 300, "depth"),
        (batch(), "no <autn:envelope>"),
        (batch(*map(document, "abc"), *map(stub, "abc")), "right before"),
    ],
)
def test_unusable_xml_names_its_fault(xml, cause):
    with pytest.raises(Rejected, match=cause):
        read_envelopes(xml)
