"""The service against a recording stand-in for IDOL."""

import socket
from datetime import UTC, datetime
from urllib.parse import quote_from_bytes

import pytest

from imgsearch.enricher.config import Config, Job
from imgsearch.enricher.document import Unavailable
from imgsearch.enricher.engines.idol import Idol
from imgsearch.enricher.engines.solr import SolrEngine
from tests.enricher.samples import DUTCH, batch, envelope
from tests.enricher.servers import RecordingIdol, serving

KEYS = """
    generator.aci.add.uri = {url}/{add}
    generator.aci.user.agent = Test agent
    generator.documents.per.upload = 2
    envelope.word.break.min = 10
    envelope.word.break.max = 20
    limit.request.megabytes = 1
    envelope.job.web.db.name = Websites
    envelope.job.web.result = kept here/%Y
    envelope.job.web.language.detection = nl
    envelope.job.web.date.convert.PUBDATE.from = "dd MMMM yyyy"
    envelope.job.web.date.convert.PUBDATE.locale = NL
    envelope.job.noted.db.name = Notes
    envelope.job.noted.filters = label
    envelope.job.noted.filter.label.prefix = words
    envelope.job.noted.format.detection.parameter = format
"""


@pytest.fixture(scope="module")
def recorder():
    with serving(recorder := RecordingIdol()) as recorder.url:
        yield recorder


@pytest.fixture
def idol(recorder):
    recorder.reset()
    return recorder


@pytest.fixture(scope="module")
def service(start_service, installed_plugin, recorder):
    with start_service(KEYS.format(url=recorder.url, add="DREADD")) as service:
        yield service


def note(reference, *lines):
    return envelope(reference, None, *lines, "#DRECONTENT", "tekst")


def test_a_document_arrives_in_sections_and_its_file_is_kept(service, idol):
    page = service.file("nota.html", f"<title>Nota</title><p>{DUTCH}<pre>\n#DREENDDOC\n#DREDBNAME Other</pre>")
    sent = envelope("http://example.org/nota", page, '#DREFIELD PUBDATE="3 maart 2010"', deleteoriginal="true")
    assert service.send("web", sent) == (200, [None])
    first, second = idol.documents["Websites", "http://example.org/nota"]
    assert first["fields"] == second["fields"] == [("PUBDATE", "1267574400"), ("DRELANGUAGE", "nl")]
    assert first["DRETITLE"] == "Nota" and second["DRECONTENT"].endswith("# DREENDDOC # DREDBNAME Other")
    assert idol.requests[0][2] == "Test agent" and not page.exists()
    assert idol.files[0].parent == service.folder / "kept here" / str(datetime.now(UTC).year) and idol.files[0].exists()


def test_batches_are_cut_and_the_last_version_wins(service, idol):
    long = envelope("a", service.file("long.txt", DUTCH))
    assert service.send("web", long, *map(note, "abcd")) == (200, [None] * 5)
    assert [file.read_text().count("#DRESECTION 0") for file in idol.files] == [1, 2, 2]
    assert len(idol.documents["Websites", "a"]) == 1


def test_the_null_job_takes_the_collection_from_the_envelope(service, idol):
    _, reasons = service.send(
        "null", note("a", "#DREDBNAME One"), note("a", "#DREDBNAME Two"), note("b"), note("c", "#DREDBNAME ../x")
    )
    assert list(idol.documents) == [("One", "a"), ("Two", "a")]
    assert "#DREDBNAME" in reasons[2] and "cannot name a collection" in reasons[3]


def test_one_bad_envelope_fails_alone_and_keeps_its_file(service, idol):
    file = service.file("shared.txt", "tekst")
    bad_date = envelope("b", file, '#DREFIELD PUBDATE="gisteren"')
    status, reasons = service.send(
        "web", envelope("a", file, deleteoriginal="true"), bad_date, envelope("c", "absent"), note("d")
    )
    assert status == 200 and list(idol.documents) == [("Websites", "a"), ("Websites", "d")]
    assert "PUBDATE is 'gisteren'" in reasons[1] and "absent" in reasons[2] and file.exists()


@pytest.mark.parametrize(
    ("reply", "status"), [((503, "busy"), 503), ((200, "Bad parameter"), 422), ((200, "INDEXID=-1"), 422)]
)
def test_nothing_is_deleted_unless_idol_accepts(service, idol, reply, status):
    file = service.file("precious.txt", "tekst")
    kept = set(service.folder.rglob("*.idx"))
    idol.replies = [reply]
    answered, [reason] = service.send("web", envelope("a", file, deleteoriginal="true"))
    assert answered == status and reply[1] in reason
    assert file.exists() and set(service.folder.rglob("*.idx")) == kept


def test_an_engine_that_goes_down_halfway(service, idol):
    idol.replies = [None, (503, "busy")]
    response = service.call("ImportEnvelope", "web", batch(*(note(f"ref{number}") for number in range(30))))
    assert (response.status_code, response.headers["Retry-After"], len(idol.documents)) == (503, "30", 2)
    assert (response.text.count("SUCCESS"), response.text.count("<retry>true")) == (2, 28) and "ref29" in response.text


@pytest.mark.parametrize("engine", [Idol, SolrEngine])
def test_an_engine_that_never_answers_is_given_up(tmp_path, engine):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/"
        with pytest.raises(Unavailable, match=r"did not answer.*limit\.engine\.seconds"):
            engine(Config(tmp_path, idol_commit=url, solr_url=url, engine_seconds=0.1)).commit(Job("web"), "Websites")


def test_deletes_and_commits(service, idol):
    odd = "http://example.org/a b+c&d=é"
    service.send("web", note(odd), note("b", '#DREFIELD site="x y"'), note("c"), note("d"), note("e"), note("stays"))
    assert service.call("Delete", "web", Reference=odd).is_success
    assert service.call("Delete", "web", Field="site", Value="x y").is_success
    assert service.call("Delete", "web", batch(note("c"))).is_success
    assert service.client.get("/action=delete&jobname=null&dredbname=Websites&docs=d+e").is_success
    assert list(idol.documents) == [("Websites", "stays")]
    assert service.client.get("/?action=Commit").is_success
    assert [request[0] for request in idol.requests[-2:]] == ["DREDELETEREF", "DRESYNC"]


XML = batch(note("a", '#DREFIELD who="Zoë & José"'))
DECLARED = f'<?xml version="1.0" encoding="UTF-8"?>\r\n{XML}'


@pytest.mark.parametrize(
    "request_",
    [
        {"content": XML.encode(), "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"content": DECLARED.replace("\n", "\r\n").encode("utf-8-sig")},
        {"content": DECLARED.encode("utf-16")},
        {"content": DECLARED.encode("cp1252")},
        {"content": XML.encode("mac-roman"), "headers": {"Content-Type": "text/xml; charset=macintosh"}},
        {"content": f"envelopexml={quote_from_bytes(XML.encode('cp1252'))}"},
        {"data": {"EnvelopeXML": XML}},
        {"files": {"EnvelopeXML": ("envelope.xml", DECLARED.encode("utf-16"))}},
        {"files": {"EnvelopeXML": (None, XML.encode())}},
    ],
)
def test_an_envelope_however_it_is_saved_and_sent(service, idol, request_):
    assert service.client.post("/?action=ImportEnvelope&JobName=web", **request_).is_success
    assert idol.documents["Websites", "a"][0]["fields"][0] == ("who", "Zoë & José")


@pytest.mark.parametrize(
    ("query", "request_", "status", "cause"),
    [
        ("action=Import", {}, 400, "It can be ImportEnvelope"),
        ("action=ImportEnvelope&JobName=wbe", {}, 400, "web, noted, null"),
        ("action=ImportEnvelope&JobName=web", {}, 400, "no XML"),
        ("action=Delete&JobName=web", {}, 400, "Reference="),
        ("action=Delete&JobName=web&Field=site&Value=", {}, 400, "Value=TEXT"),
        ("action=ImportEnvelope", {"content": bytes(2 << 20)}, 413, "limit.request"),
        ("action=ImportEnvelope", {"content": iter([bytes(1 << 20)] * 2)}, 413, "limit.request"),
        ("action=Commit", {"headers": {"Origin": "http://example.org"}}, 403, "no web pages"),
        ("action=Commit", {"headers": {"Host": "example.org"}}, 403, "127.0.0.1"),
    ],
)
def test_a_bad_request_reaches_no_engine(service, idol, query, request_, status, cause):
    response = service.client.post(f"/?{query}", **request_)
    assert (response.status_code, idol.requests) == (status, []) and cause in response.text


def test_plugins_add_filters_and_file_types(service, idol):
    file = service.file("a.note", "owt eno")
    _, reasons = service.send("noted", envelope("a", file), envelope("b", file, '#DREFIELD refuse="1"'))
    [section] = idol.documents["Notes", "a"]
    assert (section["DRECONTENT"], section["fields"]) == (
        "one two",
        [("format", "application/x-note"), ("label", "words 2")],
    )
    assert reasons == [None, "The label filter refuses this one."]


def test_a_parser_that_crashes_fails_alone(service, idol):
    names = ["raise.note", "swell.note", "crash.note", "fine.note"]
    _, reasons = service.send("noted", *(envelope(name, service.file(name, "a")) for name in names))
    assert "a bug" in reasons[0] and "limit.memory" in reasons[1] and "crashed" in reasons[2]
    assert list(idol.documents) == [("Notes", "fine.note")]


def test_a_parser_that_hangs_fails_alone_behind_a_token_with_dreadddata(start_service, installed_plugin, idol):
    keys = KEYS.format(url=idol.url, add="DREADDDATA") + "limit.document.seconds = 3\ntoken = s3cret"
    with start_service(keys) as service:
        for header in ("", "Bearer wrong", "Basic s3cret"):
            assert service.client.get("/?action=Commit", headers={"Authorization": header}).status_code == 401
        service.client.headers["Authorization"] = "Bearer s3cret"
        _, reasons = service.send("null", envelope("a", service.file("hang.note", "a")), note("b"), DREDbName="Notes")
    assert "over 3 s" in reasons[0] and list(idol.documents) == [("Notes", "b")]
    assert [request[0] for request in idol.requests] == ["DREADDDATA"] and not list(service.folder.rglob("*.idx"))


def test_the_last_copy_stays_until_idol_reports_its_job_done(start_service, installed_plugin, idol):
    with start_service(
        KEYS.format(url=idol.url, add="DREADDDATA") + f"generator.aci.status.uri = {idol.url}"
    ) as service:
        for name in "abc":
            file = service.file(f"{name}.txt", f"the text of {name}")
            assert service.send("null", envelope(name, file, deleteoriginal="true"), DREDbName="Notes") == (200, [None])
            assert not file.exists()
        idol.statuses = {1: -1, 2: -2, 3: -7}  # finished, out of disk space, queued
        service.call("Commit", "null")
    assert [file.read_text().count("the text of") for file in sorted(service.folder.glob("queued/[23]-*"))] == [1, 1]
    assert not list(service.folder.glob("queued/1-*"))
