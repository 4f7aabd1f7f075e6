"""A small index with something for every filter, and an encoder that knows a few words."""

import io
from contextlib import contextmanager

import pytest
from PIL import Image

from imgsearch.models import encoder
from tests.search.indexed import UNCLASSIFIED, UNSAFE, digest, direction, image, indexed, sighting

HOSTILE = '=1+1 <img src=x onerror="window.hacked=1"> ${user.home} "tricky", \u2028'
CROWD = 130
BLOG, NEWS = "http://blog.sapo.pt/post", "http://www.news.example.org/story"
TRAM, DOG, NOTHING = direction(1), direction(0, 1), direction(0, 0, 0, 0, 0, 0, 0, 1)
MATCH, NEAR = 0.1, 0.02


class Encoder:
    def __init__(self):
        self.asked = []

    def target(self, query):
        self.asked.append(query)
        return encoder.Target({"tram": TRAM, "dog": DOG}.get(query, NOTHING), MATCH, NEAR)

    def image(self, thumbnail):
        red, green, _ = Image.open(io.BytesIO(thumbnail)).getpixel((0, 0))
        return TRAM if red > 200 and green > 200 else NOTHING


def _images():
    group = {"group": digest("tram")}
    hosts = {"pageHosts": ["www.example.pt", "blog.sapo.pt"], "newest": 20150101000000}
    days = {"days": [20010310, 20150101], "lastCapture": 20150101000000}
    yield image("tram", "yellow tram", time=20010310093000, vector=TRAM, color="yellow", **group, **hosts, **days)
    small = {"imgWidth": 256, "imgHeight": 256}
    yield image("tram-small", "tram", NEWS, 19990505000000, vector=direction(1, 0, 0.1), **group, **small)
    yield image("wordless", page=None, vector=direction(1, 0, 0.4), imgMimeType="image/png", collection=["other"])
    yield image("ticket", "tram ticket", BLOG, vector=direction(0, 0, 0, 1), drawing=0.9, neutral=0.1)
    yield image("unsafe", "tram", vector=direction(1, 0, 0.2), **UNSAFE)
    yield image("unclassified", "tram", **UNCLASSIFIED)
    yield image("other-model", "bus", vector=TRAM, vectorModel="another/model")
    yield image("dog", "hound", "http://notexample.pt/", vector=DOG, imgWidth=1000, imgHeight=811, color="bw")
    yield image("votes", "Eleições em São Tomé", "http://sub.example.pt/")
    yield image("hostile", HOSTILE, pageTitle=HOSTILE, imgCaption=[HOSTILE, "second"])
    for number in range(CROWD):
        grouped = {"group": digest(f"crowd{number % 10}")} if number % 2 else {}
        sizes = {"imgWidth": 300 + number % 7 * 100}
        yield image(f"crowd{number}", "crowd", "http://crowd.pt/", 20200101000000 + number % 3, **grouped, **sizes)


def _sightings():
    yield sighting("tram", "http://www.example.pt/", 20010310093000, caption="Our new tram", page_title="Home")
    yield sighting("tram", None, 20010310093000)
    yield sighting("tram", BLOG, 20150101000000, caption="A secret remark", page_title="Post")
    yield sighting("tram-small", NEWS, 19990505000000, caption="First sight of it", page_title="Story")
    yield sighting("hostile", "http://www.example.pt/", 20100615120000, caption=HOSTILE, page_title=HOSTILE)


@contextmanager
def corpus(home, solr_url, **settings):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoder, "load_encoder", lambda settings: Encoder())
        with indexed(home, solr_url, **settings) as index:
            index.add(_images(), _sightings())
            yield index
