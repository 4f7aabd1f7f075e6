from collections import Counter
from contextlib import closing

from warcio import ArchiveIterator

from imgsearch.archive.captures.accounting import captures
from imgsearch.archive.containers.reader import Archive
from imgsearch.core.urls import surt_key
from imgsearch.images.probe import sniff
from imgsearch.pages.html import parse_page
from imgsearch.sample import COLLECTIONS


def test_each_collection_holds_what_its_pages_refer_to_and_some_pictures_are_shared():
    pictures = []
    for folder in COLLECTIONS.values():
        captured, wanted, payloads = set(), set(), set()
        for file in folder.glob("*.warc.gz"):
            with file.open("rb") as stream:
                for record in ArchiveIterator(stream):
                    url, body = record.rec_headers["WARC-Target-URI"], record.content_stream().read()
                    captured.add(surt_key(url))
                    if sniff(body):
                        payloads.add(body)
                    elif "html" in record.http_headers.get("Content-Type", ""):
                        wanted |= {
                            surt_key(named.url)
                            for named in parse_page(url, body, None).references
                            if named.kind != "opener"
                        }
        assert wanted and wanted <= captured
        pictures.append(payloads)
    assert len(set.union(*pictures)) >= 30
    assert len(set.intersection(*pictures)) >= 3


def test_the_leaflet_has_a_photo_from_the_web_and_a_picture_of_its_own():
    with closing(Archive(str(COLLECTIONS["lisboa-2009"] / "lisboa-2005-2009.warc.gz"))) as archive:
        kept = list(captures(archive.records(), Counter(), []))
    on_the_web = {capture.image.data for capture in kept if capture.image}
    (leaflet,) = (capture.page for capture in kept if capture.pdf)
    pictures = [(picture.page_number, picture.data in on_the_web, picture.caption) for picture in leaflet.references]
    assert leaflet.title == "Um passeio por Alfama"
    assert pictures == [
        (1, True, "O gato do beco recebe os visitantes"),
        (2, False, "Planta do percurso, do miradouro ao chafariz"),
    ]
