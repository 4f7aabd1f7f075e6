"""The service against a real Solr."""

import csv
import json
import socket
import uuid

import pytest

from imgsearch.enricher import Document, Rejected
from imgsearch.enricher.config import Config, Job
from imgsearch.enricher.document import Enriched, Unavailable
from imgsearch.enricher.engines.solr import SolrEngine
from imgsearch.index.solr import Solr
from tests.enricher.samples import DUTCH, GERMAN, envelope

NAME = f"Enricher{uuid.uuid4().hex[:8]}"
ODD = 'http://example.org/a b?c="d"\\,e!*:${f} OR {!g}\\u0041'


@pytest.fixture(scope="module")
def solr(solr_url):
    yield (solr := Solr(solr_url))
    for name in solr.collections():
        if name.startswith(NAME):
            solr.admin("DELETE", name=name)


@pytest.fixture(scope="module")
def service(start_service, solr):
    with start_service(f"""
        generator.solr.uri = {solr.url}/
        envelope.job.web.generator.type = SOLR
        envelope.job.web.db.name = {NAME}
        envelope.job.web.result = sent
        envelope.job.web.format.detection.parameter = dcterms_format
        envelope.job.web.language.detection.parameter = dcterms_language
        envelope.job.web.language.detection.supported = nl, en, ru, ja
        envelope.job.web.date.convert.PUBDATE.from = "dd MMMM yyyy"
        envelope.job.web.date.convert.PUBDATE.locale = NL
    """) as service:
        yield service


@pytest.fixture
def found(service, solr):
    def found(query):
        assert service.call("Commit", "web").is_success
        return solr.select(NAME, {"q": query, "rows": 100, "sort": "id asc"})["response"]["docs"]

    return found


def test_fields_and_languages(service, found):
    dutch, german = (
        service.file(f"{n}.html", f"<title>Nota</title><p>{text}") for n, text in enumerate((DUTCH, GERMAN))
    )
    lines = [
        '#DREFIELD PUBDATE="3 maart 2010"',
        '#DREFIELD dc.subject="a b"',
        '#DREFIELD dc.subject="c"',
        '#DREFIELD id="7"',
    ]
    long = f'#DREFIELD long="{"é " * 30_000}"'
    assert service.send("web", envelope("nl", dutch, *lines), envelope("de", german, long)) == (200, [None, None])
    [document] = found("content-nl:begrotingen AND PUBDATE:1267574400")
    assert document.pop("_version_") and document == {
        "id": "nl",
        "reference_s": "nl",
        "section_i": 0,
        "title-nl": "Nota",
        "content-nl": DUTCH.strip(),
        "PUBDATE": ["1267574400"],
        "dc.subject": ["a b", "c"],
        "field_id": ["7"],
        "dcterms_format": ["text/html"],
        "dcterms_language": ["nl"],
    }
    [document] = found("content:eisenbahnen")
    assert (document["title"], document["dcterms_language"]) == ("Nota", ["de"])
    assert "nl" in [sent["id"] for file in service.folder.glob("sent/*.json") for sent in json.loads(file.read_bytes())]


def test_sending_again_or_deleting_leaves_no_old_section(service, found):
    def send(reference, times):
        file = service.file("long.txt", DUTCH * times)
        assert service.send("web", envelope(reference, file, '#DREFIELD test="again"')) == (200, [None])

    send(ODD, 40)
    send(ODD + "/more", 20)
    assert [document["reference_s"] == ODD for document in found("test:again")].count(True) == 3
    send(ODD, 1)
    assert [document["reference_s"] == ODD for document in found("test:again")] == [True, False, False]
    assert service.call("Delete", "web", Reference=ODD + "/more").is_success
    assert [document["id"] for document in found("test:again")] == [ODD]


def test_delete_by_field_takes_the_exact_value(service, found):
    values = {"a": ODD, "b": f"{ODD} too", "c": "x"}
    service.send("web", *(envelope(f"field-{n}", None, f'#DREFIELD my-site="{value}"') for n, value in values.items()))
    for value in ("*", '" OR *:* OR "', ODD):
        assert service.call("Delete", "web", Field="my-site", Value=value).is_success
    assert [document["id"] for document in found("id:field-*")] == ["field-b", "field-c"]
    assert "searched by word" in service.call("Delete", "web", Field="content-nl", Value="de").text


def test_a_document_that_solr_refuses_fails_alone(service, found):
    files = {size: service.file(f"size-{size}", DUTCH) for size in ("1", "2", "many", "4")}
    envelopes = [
        envelope(f"size-{n}", file, f'#DREFIELD size_l="{n}"', deleteoriginal="true") for n, file in files.items()
    ]
    _, reasons = service.send("web", *envelopes)
    assert [reason and "size_l" in reason for reason in reasons] == [None, None, True, None]
    assert len(found("size_l:[1 TO 4]")) == 3 and [size for size, file in files.items() if file.exists()] == ["many"]


def test_office_documents_are_found_by_their_phrase(service, solr, shared_data):
    with (shared_data / "documents/MANIFEST.tsv").open(encoding="utf-8") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE))
    files = [service.file(row["path"], (shared_data / "documents" / row["path"]).read_bytes()) for row in rows]
    assert service.send("web", *(envelope(file.name, file) for file in files)) == (200, [None] * 43)
    assert service.call("Commit", "web").is_success
    queries = {row["path"]: f'+reference_s:"{row["path"]}" +"{row["expected_phrase"]}"' for row in rows}
    assert [path for path, query in queries.items() if not solr.count(NAME, query)] == ["testExtraSpaces.pdf"]


def test_a_collection_with_solr_s_stock_schema_is_used_as_it_is(solr, solr_url, tmp_path):
    solr.admin("CREATE", name=(name := f"{NAME}_stock"), numShards=1)
    engine, job = SolrEngine(Config(tmp_path, solr_url=solr_url)), Job("null")
    for sections in (["a", "b", "c"], ["d"]):
        batch = [Enriched(Document(f"http://example.org/{number}"), sections) for number in range(450)]
        assert engine.add(job, name, batch) == {}
    engine.commit(job, None)
    assert solr.count(name) == 450


def test_what_is_not_created_or_touched(solr, solr_url, tmp_path):
    engine = SolrEngine(Config(tmp_path, solr_url=solr_url, reserved_collection="images"))
    with pytest.raises(Rejected, match="no collection"):
        engine.delete(Job("null"), f"{NAME}_absent", ["a"])
    with pytest.raises(Rejected, match="image index"):
        engine.delete_by_field(Job("null"), "images", "collection", ["a"])


def test_a_solr_that_is_down_can_be_tried_again(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        engine = SolrEngine(Config(tmp_path, solr_url=f"http://127.0.0.1:{closed.getsockname()[1]}/solr"))
        with pytest.raises(Unavailable, match=r"cannot be reached.*generator\.solr\.uri"):
            engine.add(Job("web"), "Websites", [Enriched(Document("a"), ["a"])])
