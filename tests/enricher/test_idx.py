import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.enricher import Document, Rejected, idx
from imgsearch.enricher.document import Enriched, one_line, paragraphs
from tests.enricher.servers import parse_idx

CLEAN = '#DREDBNAME Websites\n#DREREFERENCE http://example.org/a?b=1\n#DREFIELD PUBDATE="3 maart 2010"\n'
NASTY = st.lists(
    st.sampled_from(
        ["#DREENDDOC", "#DREDBNAME x", "#dreenddoc", "#", "DRE", "\n", "\r", "\0", " ", '"', "word", "\x85"]
    )
).map("".join)


@pytest.mark.parametrize(
    "stub",
    [
        CLEAN,
        CLEAN.replace("\n", "  \r\n\r\n\t"),
        CLEAN.replace("#DREDBNAME", "#dredbname").replace("#DREFIELD ", "#DreField\t"),
        CLEAN.replace('="3 maart 2010"', " = 3 maart 2010"),
        CLEAN.replace('"3 maart 2010"', "“3 maart\n2010”"),
        CLEAN.replace("#DREDBNAME Websites", '#DREFIELD DREDBNAME="Websites"') + "#DREENDDOC",
    ],
)
def test_a_stub_as_people_type_it(stub):
    assert idx.read_stub(stub) == Document("http://example.org/a?b=1", "Websites", fields={"PUBDATE": ["3 maart 2010"]})


def test_titles_content_and_repeated_fields():
    document = idx.read_stub(
        '#DREREFERENCE a\n#DREFIELD k="1"\n#DREFIELD k="say "2""\n#DRETITLE\nT\n#DRECONTENT\n#DREAM'
    )
    assert (document.fields, document.title, document.text) == ({"k": ["1", 'say "2"']}, "T", "#DREAM")


@pytest.mark.parametrize(
    ("stub", "cause"),
    [
        ('#DREFIELD a="b"', "#DREREFERENCE"),
        ("#DREREFERNCE a", "Did you mean #DREREFERENCE"),
        ("#DREREFERENCE a\n#DREREFERENCE b", "two values"),
        ("#DREREFERENCE a #DREDBNAME b", "one line"),
        ("#DREREFERENCE a\nstray", "one line"),
        ('#DREREFERENCE a\n#DREFIELD k="open\n#DREFIELD l="x"', "k does not end with a quote"),
        ('#DREREFERENCE a\n#DREFIELD two words="x"', "no spaces"),
        ("My export\n#DREREFERENCE a", "My export"),
    ],
)
def test_a_faulty_stub_names_its_fault(stub, cause):
    with pytest.raises(Rejected, match=cause):
        idx.read_stub(stub)


@given(NASTY, NASTY, NASTY)
def test_no_text_becomes_a_command(title, value, text):
    document = Document("a", "db", one_line(title), fields={"k": [one_line(value)], "DREDATE": [one_line(value)]})
    written = idx.write(Enriched(document, [paragraphs(text), "last"]))
    first, second = parse_idx(written)
    assert (first["DREDBNAME"], second["DRESECTION"], second["DRECONTENT"]) == ("db", "1", "last")
    assert first["DRECONTENT"].replace(" ", "") == paragraphs(text).replace(" ", "")
    assert not any(line.lstrip().startswith("#dre") for line in written.splitlines())
