from warcio import ArchiveIterator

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
                        wanted |= {surt_key(found.url) for found in parse_page(url, body, None).references}
        assert wanted and wanted <= captured
        pictures.append(payloads)
    assert len(set.union(*pictures)) >= 30
    assert len(set.intersection(*pictures)) >= 3
