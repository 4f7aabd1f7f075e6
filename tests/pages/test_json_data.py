import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.pages.json_data import described_images, parse_json

PNG = "http://a.example/i.png"
BLUESKY = "http://a.example/img/feed_fullsize/plain/did:plc:x/bafk@jpeg"


@pytest.mark.parametrize(
    ("fields", "described"),
    [
        ({"type": "image", "url": PNG, "description": "Nest"}, [PNG]),
        ({"type": "video", "url": "http://a.example/v.mp4", "preview_url": PNG, "description": "Nest"}, [PNG]),
        ({"media_url_https": PNG, "url": "http://t.example/x", "ext_alt_text": "Nest"}, [PNG]),
        ({"fullsize": BLUESKY, "alt": "Nest", "aspectRatio": {"width": 3}}, [BLUESKY]),
        ({"profile_image_url": PNG, "description": "Birdwatcher"}, []),
        ({"url": PNG, "description": None}, []),
    ],
)
def test_the_text_beside_an_address_is_its_alt(fields, described):
    body = json.dumps([{"media": [fields]}] * 100).encode()
    references = parse_json("http://a.example/api", body, None).references
    assert [(reference.url, reference.alt) for reference in references] == [(url, "Nest") for url in described]


def test_json_is_found_between_code_and_when_it_is_cut_short():
    script = 'f({"a": b}); window.state = {"media": [{"url": "/i.png", "alt": "Nest"}, {"url": "/j'
    assert [(href, words.alt) for href, words in described_images(script)] == [("/i.png", "Nest")]


@given(st.lists(st.sampled_from(["{", "}", "[", "]", ",", ":", '"alt":"a"', '"src":"/\\ud800"', '"b"', "1"])))
def test_any_text_gives_words_that_can_be_stored(tokens):
    for href, words in described_images("".join(tokens)):
        assert (href + words.alt).encode()
