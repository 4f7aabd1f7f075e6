"""The service against a real Solr."""

import csv
import json
import socket
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from imgsearch.core.bundled import bundled
from imgsearch.enricher import Document, Rejected
from imgsearch.enricher.config import Config, Job
from imgsearch.enricher.document import Enriched, Unavailable
from imgsearch.enricher.engines.solr import SolrEngine, solr_documents
from imgsearch.index.solr import Solr, configset_files
from tests.enricher.samples import DUTCH, GERMAN, batch, envelope, odt, pdf
from tests.enricher.servers import Proxy, serving

NAME = f"Enricher{uuid.uuid4().hex[:8]}"
ODD = 'http://example.org/a b?c="d"\\,e!*:${f} OR {!g}\\u0041'


@pytest.fixture(scope="module")
def solr(solr_url):
    yield (solr := Solr(solr_url))
    for name in solr.collections():
        if name.startswith(NAME):
            solr.admin("DELETE", name=name)


@pytest.fixture(scope="module")
def proxy(solr):
    with serving(proxy := Proxy(solr.url)) as proxy.url:
        yield proxy


@pytest.fixture(scope="module")
def service(start_service, proxy):
    with start_service(f"""
        generator.solr.uri = {proxy.url}/solr/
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


def test_an_unreadable_file_replaces_nothing_and_is_kept(service, found):
    assert service.send("web", envelope("good", service.file("good.pdf", pdf("Yearly report")))) == (200, [None])
    bad = {"empty": b"", "cut short": odt("Another report")[:-30], "encrypted": pdf("Another report", locked=True)}
    for cause, content in bad.items():
        file = service.file("bad.pdf", content)
        status, [reason] = service.send("web", envelope("good", file, deleteoriginal="true"))
        assert status == 422 and cause in reason and file.exists()
    assert len(found('id:good AND "yearly report"')) == 1


def test_a_scan_is_indexed_with_its_metadata_and_a_warning(service, found):
    file = service.file("scan.pdf", pdf(title="Deed"))
    reply = service.call("ImportEnvelope", "web", batch(envelope("scan", file, deleteoriginal="true")))
    assert "<response>SUCCESS" in reply.text and "<autn:warning>The document has no text" in reply.text
    assert len(found("id:scan AND deed")) == 1 and not file.exists()


@pytest.mark.parametrize("recovers", [True, False])
def test_an_upload_that_breaks_off_leaves_whole_documents_and_says_which(service, proxy, found, monkeypatch, recovers):
    names = [f"broken-{recovers}-{part}" for part in "abc"]

    def send(version, sizes):
        files = [service.file(name, DUTCH * size) for name, size in zip(names, sizes, strict=True)]
        sent = [envelope(file.name, file, f'#DREFIELD v="{version}"', deleteoriginal="true") for file in files]
        return *service.send("web", *sent), [file.exists() for file in files]

    assert send("old", [40, 40, 40])[0] == 200
    with monkeypatch.context() as patch:
        for name, value in {"cut": 100_000, "recovers": recovers, "down": False}.items():
            patch.setattr(proxy, name, value)
        status, reasons, kept = send("new", [20, 1000, 20])
    assert status == 503 and kept == [bool(reason) for reason in reasons] == [not recovers, True, True]
    assert all("not confirmed" in reason for reason in reasons if reason)
    versions = [[section["v"][0] for section in found(f"reference_s:{name}")] for name in names]
    assert versions == [["new"] * 2, ["old"] * 3, ["old"] * 3]
    in_results = "".join(file.read_text() for file in service.folder.glob("sent/*.json"))
    assert in_results.count(f'"id":"{names[0]}"') == 1 + recovers


@pytest.mark.parametrize("known", [False, True])
def test_a_version_that_lands_late_does_not_replace_a_newer(service, proxy, found, monkeypatch, known):
    name = f"late-{known}"

    def send(version):
        return service.send("web", envelope(name, service.file(name, DUTCH * 20), f'#DREFIELD v="{version}"'))[0]

    assert not known or send("0") == 200
    monkeypatch.setattr(proxy, "held", [])
    assert (send("1"), send("2")) == (503, 200)
    path, body = proxy.held[0]
    late = httpx.post(f"http://{proxy.solr.netloc}{path}", content=body, headers={"Content-Type": "application/json"})
    assert late.status_code == 409
    assert [section["v"] for section in found(f"reference_s:{name}")] == [["2"], ["2"]]


def test_sections_that_were_stored_one_by_one_are_replaced(service, solr, found):
    assert not found("reference_s:apart")
    solr.add(NAME, solr_documents(Enriched(Document("apart"), ["old"] * 4)))
    assert service.send("web", envelope("apart", service.file("apart.txt", DUTCH * 20))) == (200, [None])
    assert [(each["section_i"], "content-nl" in each) for each in found("reference_s:apart")] == [(0, True), (1, True)]


def test_a_schema_that_takes_no_blocks(solr, tmp_path):
    files = configset_files(bundled("solr") / "enricher")
    files["schema.xml"] = b"".join(line for line in files["schema.xml"].splitlines(True) if b"_root_" not in line)
    solr.create_collection(name := f"{NAME}_flat", files)
    engine, job = SolrEngine(Config(tmp_path, solr_url=solr.url)), Job("null")
    for sections in (["a", "b", "c"], ["d", "e"]):
        assert engine.add(job, name, [Enriched(Document("a"), sections)]) == {}
    engine.commit(job, None)
    assert solr.count(name) == solr.count(name, "d OR e") == 2


def test_a_query_without_a_field_finds_stems_and_a_filter_finds_the_language(service, found):
    stubs = {
        "stem-a": ('#DREFIELD dcterms_language="nl-NL"', "#DRECONTENT Alle gemeenten doen mee"),
        "stem-b": ('#DREFIELD dcterms_language="dut"', "#DRETITLE Gemeenten", '#DREFIELD site="zeeland"'),
    }
    service.send("web", *(envelope(name, None, *lines) for name, lines in stubs.items()))
    for query in ("gemeente", "gemeenten", "gemeente AND dcterms_language:nl"):
        assert [document["id"] for document in found(query)] == ["stem-a", "stem-b"]
    assert [document["id"] for document in found("gemeente AND zeeland")] == ["stem-b"]


def test_an_idol_that_hangs_holds_up_only_its_own_jobs(start_service, solr):
    arrived, released = threading.Semaphore(0), threading.Event()

    def hang(request, body):
        arrived.release()
        released.wait(120)
        return 200, {}, b"INDEXID=1"

    keys = f"""
        generator.solr.uri = {solr.url}
        limit.engine.requests = 41
        envelope.job.web.generator.type = SOLR
        envelope.job.web.db.name = {NAME}
        envelope.job.idol.generator.type = ACI
        generator.aci.add.uri = """
    with serving(hang) as url, start_service(f"{keys}{url}/DREADD") as service, ThreadPoolExecutor(41) as senders:
        try:
            hung = []
            for _ in range(41):
                hung.append(senders.submit(service.call, "Commit", "idol"))
                assert arrived.acquire(timeout=60)
            for action in ("ImportEnvelope", "Delete", "Commit"):
                refused = service.call(action, "idol", batch(envelope("a", None, "#DREDBNAME A")))
                assert refused.status_code == 503 and "limit.engine.requests" in refused.text
            assert service.call("GetStatus", "").is_success and service.call("Commit", "web").is_success
            assert not any(call.done() for call in hung)
        finally:
            released.set()
        assert all(call.result().is_success for call in hung) and service.call("Commit", "idol").is_success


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
        documents = [Enriched(Document(f"http://example.org/{number}"), sections) for number in range(450)]
        assert engine.add(job, name, documents) == {}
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
