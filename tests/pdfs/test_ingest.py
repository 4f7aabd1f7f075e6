"""A PDF's pictures, from the archive to the API."""

import gzip

from fastapi.testclient import TestClient

from imgsearch.operations.takedown import drafts
from imgsearch.operations.takedown.office import Office
from imgsearch.web.app import create_app
from tests import warcs
from tests.images.pictures import blotches, saved
from tests.pdfs.made import Pdf, draw, write

PHOTO = saved(blotches(1), "jpeg")
URL = "http://town.example/papers/news.pdf"


def test_a_pdf_is_a_page_like_any_other(new_home, tmp_path):
    pdf = Pdf()
    pdf.page(draw(pdf.image(PHOTO)), write("The mill", 100, 254))
    pdf.page(draw(pdf.image(blotches(2))), write("The heron on the weir", 100, 254))
    pdf.page(draw(pdf.image(blotches(3)), 0, 0, 600, 800), write("Minutes on a heron", 50, 50, mode=3))
    data = pdf.saved("Town news")
    records = [
        warcs.page("http://a.example/", "<img src=mill.jpg>", "2005-01-01T00:00:00Z"),
        warcs.response("http://a.example/mill.jpg", PHOTO, date="2005-01-01T00:00:00Z"),
        warcs.response(URL, data, "application/pdf"),
        warcs.revisit(URL, data, "2012-01-01T00:00:00Z"),
    ]
    home = new_home(replay_url="http://replay.example/")
    home.ingest("a", warcs.write_warc(tmp_path / "a.warc.gz", *records))
    client = TestClient(create_app(home.settings, home.solr_url))

    def search(**parameters):
        more = {"safeSearch": "off", "more": "pageNumber,scannedPage,imgText,imgDigest,matchingPages"}
        return client.get("/imagesearch", params=more | parameters).json()["responseItems"]

    photo, scan = search(q="heron")
    assert (photo["pageURL"], photo["pageTitle"], photo["pageNumber"], photo["matchingPages"]) == (
        URL,
        "Town news",
        2,
        2,
    )
    assert photo["pageLinkToArchive"].endswith(f"{URL}#page=2")
    assert (bool(scan["scannedPage"]), scan["imgText"]) == (True, ["Minutes on a heron"])
    original = client.get(f"/images/{photo['imgDigest']}/original").content
    assert warcs.digest(original) == photo["imgDigest"]
    assert [image["imgDigest"] for image in search(q="mill OR heron", foundIn="web")] == [warcs.digest(PHOTO)]
    assert len(search(q="mill OR heron", foundIn="pdf")) == 3

    exported = gzip.decompress(
        client.get("/export", params={"q": "weir", "safeSearch": "off", "format": "warc"}).content
    )
    assert (b"WARC-Type: resource" in exported, original in exported, b"%PDF" in exported) == (True, True, False)

    Office(home.settings).block(drafts.of_target("town.example/papers/*"), "asked for")
    assert search(q="heron") == []
    assert client.get(f"/images/{photo['imgDigest']}/original").status_code in (404, 410, 451)
    home.run("merge", "index")
    assert [image["pageURL"] for image in search(q="mill")] == ["http://a.example/"]
