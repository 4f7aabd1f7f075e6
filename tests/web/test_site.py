"""The archive's own face, under a sub-path behind a real proxy."""

import json
import re
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest
from lxml import etree, html
from playwright.sync_api import expect

from imgsearch.core.errors import UserError
from imgsearch.core.policy import Rule
from imgsearch.core.settings import load_settings
from imgsearch.core.site import Site
from imgsearch.services import processes, programs
from imgsearch.store.ledger import takedown
from imgsearch.web.app import create_app
from tests.search.indexed import UNCLASSIFIED, UNSAFE, digest, image, indexed, jpeg
from tests.web import browsing
from tests.web.serving import serving

browser, visit = browsing.browser, browsing.visit

NAME, CAPTION = "Netarkivet </script>& co", 'Skolen "i" <Århus>'
MANUAL = Path(__file__).parents[2] / "docs/site.md"
_NGINX = """user root; daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{ access_log off; {temporary} {example} }}"""


@pytest.fixture(scope="module")
def index(tmp_path_factory, solr_url):
    home = tmp_path_factory.mktemp("site")
    (home / "logo.jpg").write_bytes(jpeg())
    (home / "languages").mkdir()
    (home / "languages/DA.json").write_text(json.dumps({"_name": "Dansk", "placeholder": "Søg"}), "utf-8-sig")
    site = Site(
        name=NAME,
        logo="logo.jpg",
        accent="A01030",
        language="da",
        terms="https://a.example/terms",
        report="https://a.example/form?about={link}",
        public_url=f"http://127.0.0.1:{processes.claim_port(home, 'proxy')}/images/",
    )
    with indexed(home, solr_url, site=site) as made:
        made.add(
            [
                image("school", CAPTION),
                image("adult", "x", **UNSAFE),
                image("new", "x", **UNCLASSIFIED),
                image("gone", "x"),
            ]
        )
        takedown.add_rules(made.store.ledger, {Rule("digest", digest("gone")): ""}, "")
        yield made


@pytest.fixture(scope="module")
def site(index):
    home, port = index.settings.home, httpx.URL(index.settings.site.public_url).port
    nginx = programs.install(index.settings, "nginx", "nginx", ["nginx"], "nothing") / "sbin/nginx"
    temporary = " ".join(f"{kind}_temp_path {home};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    with serving(index.settings, index.solr.url) as url:
        example = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.S)[1]
        example = example.replace("listen 80", f"listen 127.0.0.1:{port}").replace("http://127.0.0.1:8080", url)
        (home / "nginx.conf").write_text(_NGINX.format(example=example, temporary=temporary))
        processes.start(home, "proxy", [str(nginx), "-p", str(home), "-c", "nginx.conf", "-e", "stderr"], {}, home)
        processes.wait_until(home, "proxy", lambda: not processes.port_is_free(port))
        yield f"http://127.0.0.1:{port}"
        processes.stop(home, "proxy")


def test_every_link_keeps_the_prefix_and_no_reply_has_a_path_of_the_server(site):
    paths = [
        "imagesearch?q=skolen",
        "export?q=skolen",
        "opensearch.xml",
        *(f"images/{digest('school')}{its}" for its in ("", "/history", "/original")),
    ]
    texts = [httpx.get(f"{site}/images/{path}").text for path in paths]
    links = [link for text in texts for link in re.findall(r'http://127\.0\.0\.1[^"<]*', text)]
    assert len(links) > 15 and all(link.startswith(f"{site}/images/") for link in links)
    assert json.loads(texts[0])["serviceName"] == etree.XML(texts[2].encode()).findtext("{*}Description") == NAME
    assert json.loads(texts[3])["source"] == {"file": "a.warc.gz", "member": "", "offset": 1234, "skip": 0}
    assert not any("/archive" in text for text in texts)
    assert httpx.get(f"{site}/images/metrics").json()["code"] == "token_needed"


def test_a_link_unfurls_unless_the_image_is_blocked_or_not_safe(site):
    def facts(name):
        page = html.fromstring(httpx.get(f"{site}/images/?image={digest(name)}").text)
        return {meta.get("property"): meta.get("content") for meta in page.xpath("//meta[@property]")}

    assert facts("school")["og:title"] == CAPTION and httpx.get(facts("school")["og:image"]).content == jpeg()
    assert facts("adult") == facts("new") == facts("gone") == {"og:site_name": NAME}


def test_the_page_has_the_archives_name_colour_language_and_links(visit, site):
    page = visit(f"images/?image={digest('school')}")
    link = httpx.get(f"{site}/images/images/{digest('school')}").json()["shown"]["link"]
    assert link.startswith(f"{site}/images/?image={digest('school')}&capture=")
    expect(page.locator("blockquote")).to_contain_text(f"{NAME}. Available at {link}")
    expect(page.get_by_role("link", name="Report this image")).to_have_attribute(
        "href", f"https://a.example/form?about={quote(link, safe='')}"
    )
    expect(page.get_by_role("link", name="Report this image")).to_have_css("color", "rgb(160, 16, 48)")
    expect(page).to_have_title(NAME)
    assert page.locator(".brand img").evaluate("logo => logo.naturalWidth") == 96
    for path, locale, text in (
        ("", "en-US", "Søg"),
        ("", "de-AT", "Archivierte Bilder suchen"),
        ("?lang=es", "de", "Buscar imágenes archivadas"),
    ):
        expect(visit(f"images/{path}", locale=locale).locator("#q")).to_have_attribute("placeholder", text)


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ('logo = "none.png"', "site.logo"),
        ('language = "ko"', "ko.json"),
        ('terms = "javascript:x"', "https://"),
        ('colour = "x"', "unknown"),
    ],
)
def test_a_wrong_setting_stops_the_server_with_its_cause(tmp_path, typed, told):
    (tmp_path / "imgsearch.toml").write_text(f"[site]\n{typed}")
    with pytest.raises(UserError, match=told):
        create_app(load_settings(tmp_path), "http://127.0.0.1:1/solr")
