"""Envelopes through the pipeline in this process: formats, encodings, languages and key content."""

import pytest

from bench import key_content
from imgsearch.enricher import Rejected, idx, languages
from imgsearch.enricher.config import Config, Job
from imgsearch.enricher.envelopes import Envelope
from imgsearch.enricher.pipeline import prepare
from tests.enricher.samples import DUTCH, ENGLISH, GERMAN, odt, pdf

LONG_ENGLISH = ENGLISH + (
    "Although several bridges were found wanting, most of the track should last through another thirty winters. "
    "Passengers who answered our survey would rather have cheaper tickets than quicker journeys, which surprised "
    "everybody. We therefore think that nothing ought to change without asking those people what they really need."
)
JAPANESE = "東京都の図書館は来月から新しい検索サービスを始めます。"
RUSSIAN = "Библиотека открывает новый читальный зал для исследователей."


@pytest.fixture
def enrich(tmp_path):
    def enrich(content, stub="", name="document", encoding=None, sample=8096, **job):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        config = Config(tmp_path, roots=[tmp_path.resolve()], language_sample=sample, text_megabytes=1)
        document = idx.read_stub(f"#DREREFERENCE a\n{stub}")
        enriched = prepare(Envelope(url=name, encoding=encoding), document, Job("job", **job), config).enriched
        document.text = "\n\n".join(enriched.sections)
        return document

    return enrich


@pytest.mark.parametrize(
    ("content", "mime_type", "title", "text"),
    [
        ("one\r\nline <b>\r\n\r\ntwo", "text/plain", "", "one line <b>\n\ntwo"),
        (
            "<!-- c --><HTML><title>T &amp; U</title><script>x()</script><p>a<b>b</b><br>c<td>d</html><p>e",
            "text/html",
            "T & U",
            "ab cd\n\ne",
        ),
        (
            '<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><script src="a"/><p>a</p></html>',
            "application/xhtml+xml",
            "",
            "a",
        ),
        (
            '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:d="http://purl.org/dc/terms/">'
            '<r:Description r:about="x" d:title="T"><d:abstract>a</d:abstract></r:Description></r:RDF>',
            "application/rdf+xml",
            "T",
            "T\n\na",
        ),
        (pdf("Yearly report", title="T"), "application/pdf", "T", "Yearly report"),
        (
            pdf("The yearly report on the railways", rotate=90),
            "application/pdf",
            "",
            "The yearly report on the railways",
        ),
        (odt("a &lt;b&gt; 𐌲"), "application/vnd.oasis.opendocument.text", "", "a <b> 𐌲"),
        ('<?xml version="1.0"?><a b="c"/>', "application/xml", "", ""),
    ],
    ids=["text", "html", "xhtml", "rdf", "pdf", "rotated", "odt", "no-text"],
)
def test_formats(enrich, content, mime_type, title, text):
    document = enrich(content, format_field="format")
    assert (document.fields, document.title, document.text) == ({"format": [mime_type]}, title, text)


def test_the_format_field(enrich):
    assert enrich("<p>a", default_format="text/html").fields == {}
    page = enrich("a <b>c</b>", '#DREFIELD FORMAT="x"', format_field="format", default_format="text/html")
    assert (page.fields, page.text) == ({"format": ["text/html"]}, "a c")
    report = enrich(pdf("Yearly report"), format_field="format", default_format="text/html")
    assert (report.fields, report.text) == ({"format": ["text/html"]}, "Yearly report")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"%PDF-1.4 cut", "damaged"),
        (odt("word " * 50_000 + "<broken"), "damaged"),
        (b"\0\1\2" * 99, "no format"),
        ("a " * 600_000, "limit.text"),
        (odt("a" * 5_000_000), "limit.text"),
    ],
    ids=["damaged", "damaged-late", "unknown", "long", "long-office"],
)
def test_unreadable_content(enrich, content, cause):
    with pytest.raises(Rejected, match=cause):
        enrich(content)


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.md"])
@pytest.mark.parametrize("text", ["a <c> b", "<b> is bold"])
def test_a_default_format_does_not_make_a_text_file_a_page(enrich, name, text):
    document = enrich(text, name=name, format_field="format", default_format="text/html")
    assert (document.fields, document.text) == ({"format": ["text/html"]}, text)


def test_no_entity_is_expanded(enrich, tmp_path):
    (private := tmp_path / "private.txt").write_text("outside")
    prolog = f'<?xml version="1.0"?><!DOCTYPE RDF [<!ENTITY e SYSTEM "{private.as_uri()}"><!ENTITY i "inside">]>'
    rdf = '<RDF xmlns="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><a label="&i;">a &e; &i; &amp;</a></RDF>'
    assert enrich(prolog + rdf).text == "&i;\n\na &e; &i; &"
    assert enrich(odt("a &e;", prolog)).text == "a"


@pytest.mark.parametrize(
    ("content", "stated"),
    [
        (f"<meta charset=utf-8><p>{RUSSIAN}".encode("koi8-r"), "KOI8-R"),
        (f"<meta charset=windows-1251><p>{RUSSIAN}".encode("cp866"), "cp866"),
        (f"<meta charset=koi8-r><p>{RUSSIAN}".encode("utf-16"), None),
        (f'<?xml version="1.0" encoding="koi8-r"?><html><meta charset=cp866><p>{RUSSIAN}'.encode("koi8-r"), None),
        (f"<html>{' ' * 4000}<meta charset=cp866><p>{RUSSIAN}".encode("cp866"), None),
        (f"<html>{' ' * 4100}<meta charset=cp866><p>{RUSSIAN}".encode("cp1251"), None),
        (RUSSIAN.encode("utf-16-le"), None),
    ],
    ids=["stated", "stated-over-meta", "bom", "prolog", "meta", "late-meta", "no-bom"],
)
def test_the_order_of_encoding_labels(enrich, content, stated):
    assert enrich(content, encoding=stated).text == RUSSIAN


@pytest.mark.parametrize(
    "start", [b"<meta charset=utf-8><p>", b"\xef\xbb\xbf<p>", b'<?xml version="1.0" encoding="UTF-8"?><html>']
)
def test_a_stray_byte_does_not_garble_the_page(enrich, start):
    text = "De coördinator is geïnformeerd over één cliënt."
    assert enrich(start + text.encode() + b" \x92 ", supported_languages=["nl", "en"]).text.startswith(text)


def test_an_unknown_stated_encoding(enrich):
    with pytest.raises(Rejected, match="'utf-9' is not a known encoding"):
        enrich("a", "#DREENCODING utf-9")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "shift_jis", "iso-2022-jp", "euc-jp"])
def test_a_language_hint_narrows_the_encodings(enrich, encoding):
    assert enrich(JAPANESE.encode(encoding), '#DREFIELD lang="ja"', language_field="lang").text == JAPANESE


def test_narrowing_decides_what_detection_alone_cannot(enrich):
    assert enrich("東京".encode("euc-jp"), supported_languages=["ja"]).text == "東京"
    assert enrich("東京".encode("euc-jp"), "#DRELANGUAGE ko", supported_languages=["ja"]).text != "東京"
    assert languages.encodings_of(["ja"]) == ["utf-8", "utf-16", "shift_jis", "iso-2022-jp", "euc-jp"]


@pytest.mark.parametrize(
    ("text", "stub", "job", "field", "suffix"),
    [
        (DUTCH, "", {}, "nl", "nl"),
        ("Dit is een nota over de begroting.", "", {}, "nl", "nl"),
        (ENGLISH, "", {}, "en", "en"),
        (GERMAN, "", {}, "de", ""),
        (GERMAN, "", {"supported_languages": ()}, "de", "de"),
        (ENGLISH, '#DREFIELD LANG="nl-NL"', {}, "nl", "nl"),
        (ENGLISH, '#DREFIELD lang="dut"\n#DREFIELD lang="nl_BE"', {}, "nl", "nl"),
        (ENGLISH, '#DREFIELD lang="ger"', {}, "de", ""),
        (ENGLISH, "#DRELANGUAGETYPE dutchUTF8", {"language_field": "DRELANGUAGETYPE"}, "dutchUTF8", "nl"),
        (ENGLISH, '#DREFIELD lang="onbekend"', {}, "en", "en"),
        (ENGLISH, '#DREFIELD lang="de"', {"fixed_language": "nl"}, "nl", "nl"),
        (DUTCH, "", {"language_field": ""}, "", ""),
        (ENGLISH, "", {"language_field": "", "fixed_language": "nl"}, "", "nl"),
        (DUTCH + LONG_ENGLISH, "", {"sample": len(DUTCH)}, "nl", "nl"),
        (DUTCH + LONG_ENGLISH, "", {"sample": 0}, "en", "en"),
        ("12 34", "", {}, "", ""),
    ],
    ids=lambda value: str(value)[:24],
)
def test_languages(enrich, text, stub, job, field, suffix):
    document = enrich(text, stub, **{"language_field": "lang", "supported_languages": ["nl", "en"], **job})
    assert (list(document.fields.values()), document.language) == ([[field]] if field else [], suffix)


@pytest.mark.parametrize(
    "html",
    [
        "<p>a <NOINDEX class=x>hidden <noindex>too</noindex> still</NOINDEX> b",
        "<p>a<noindex><div>hidden</div><p>open</noindex>b",
        "<table><noindex><tr><td>hidden</tr></noindex><tr><td>a b</table>",
        "<p>a<!--noindex-->hidden<!--/noindex--> <noindex/>b",
        "<div>a b<noindex>never closed</div>",
    ],
)
def test_strip_tags(enrich, html):
    assert enrich(html, strip_tags=["noindex"]).text == "a b"


def test_key_content(enrich):
    page = f"""<html><title>Nota</title><body><div class="page with-sidebar">
        <div id="topMenu"><a href="/">Start</a> Contact opnemen</div><script>track()</script>
        <p>{DUTCH}</p><div class="ad-slot"><p>Koop nu de allerbeste matras van het hele land met korting.</p></div>
        <p class="header-lead">{ENGLISH}</p><p class="weather">Morgen regent het in het hele land.</p><p>Zo is het.</p>
        </div><div class="footer">Alle rechten voorbehouden</div>"""
    document = enrich(page, key_content=True, drop_names=["weath"], least_words=4)
    assert (document.title, document.text) == ("Nota", f"{DUTCH.strip()}\n\n{ENGLISH.strip()}")
    assert "matras" in enrich(page, key_content=True, keep_names=["ad-slot"]).text
    assert "Contact opnemen" in enrich(page).text
    assert enrich("<div class=menu>Start</div><p>Kort.", key_content=True).text == "Kort."


QUESTION, ANSWER = "Wat kost een paspoort?", "Het kost 83 euro."


@pytest.mark.parametrize("paragraphs", [1, 4])
@pytest.mark.parametrize(
    "part",
    [
        '<h3><button aria-expanded="false" aria-controls="a">{}</button></h3><div id="a" hidden><p>{}</p></div>',
        '<div class="accordion"><h2><button>{}</button></h2><div class="collapse">{}</div></div>',
        '<button class="accordion">{}</button><div class="panel hidden">{}</div>',
        '<h3>{}</h3><div style="display: none"><p>{}</p></div>',
        '<dl><dt>{}</dt><dd aria-hidden="true">{}</dd></dl>',
        "<details><summary>{}</summary>{}</details>",
        '<ul><li><a href="/a.pdf">{}</a><li><a href="/b.docx">{}</a></ul>',
        '<div><p><a href="/formulieren/a">{}</a><p><a href="/forms/b">{}</a></div>',
        '<h2>Regelen</h2><ul><li><a href="/a">{}</a><li><a href="/b">{}</a></ul>',
    ],
)
def test_key_content_keeps_accordions_and_lists_of_forms(enrich, part, paragraphs):
    page = f"""<html><body><nav><ul><li><a href="/plan.pdf">Sitemap</a></ul></nav><main><h1>Paspoort</h1>
        {"".join(f"<p>{number}. {DUTCH}</p>" for number in range(paragraphs))}{part.format(QUESTION, ANSWER)}
        <p>{ENGLISH}</p></main><footer><ul><li><a href="/privacy.pdf">Privacy</a></ul></footer></body></html>"""
    text = enrich(page, key_content=True).text
    assert text.endswith(f"{QUESTION}\n\n{ANSWER}\n\n{ENGLISH.strip()}") and "Sitemap" not in text


def test_key_content_on_the_article_benchmark(shared_data):
    folder = shared_data / "pages/article-extraction-benchmark"
    assert key_content.score(folder, Job("kce", key_content=True))[2] >= key_content.TARGET
