"""What dedup decides from a whole collection: repeated texts, stand-ins, and where links and resized addresses lead."""

from io import BytesIO

import pytest
from PIL import Image, ImageOps

from imgsearch.store.files import parquet
from imgsearch.store.ledger import parts
from imgsearch.store.lookup import look_up
from tests.homes import Home
from tests.warcs import digest, page, picture, redirect, response, write_warc

NAMES = ["Moinho", "Azenha", "Eira", "Lagar", "Forno"]
NOTICE = "Alle foto's zijn eigendom van de vereniging"
LARGE = (240, 160)


def trimmed(data):
    image = ImageOps.fit(Image.open(BytesIO(data)).convert("RGB"), (130, 130))
    image.save(saved := BytesIO(), "PNG")
    return saved.getvalue()


def records():
    for name in NAMES:
        body = f'<h1>{name}</h1><div><img src="{name}.png" alt="Groter maken"><br>{NOTICE}</div>'
        body += "<p><img src=a.jpg><img src=b.jpg>Elders</p>"
        yield page(f"http://club.example/{name}.html", body)
        yield response(f"http://club.example/{name}.png", picture(name))
        yield page(f"http://{name}.example/", f'<img src="http://host.example/{name}.jpg" alt="{name}">')
        yield redirect(f"http://host.example/{name}.jpg", "/removed.png")
        # A post with several photos is shown on several pages.
        yield page(f"http://blog.example/{name}", "<p>Vindima<br>" + "".join(f"<img src={n}.png>" for n in NAMES))
    yield page("http://club.example/more.html", "".join(f'<img src={n}.png alt="Groter maken">' for n in range(20)))
    for host, count in (("small", 9), ("large", 10)):
        gallery = "".join(f'<p><a href={n}.jpg><img src=t{n}.jpg alt="Kermis"></a></p>' for n in range(count))
        yield page(f"http://{host}.example/", gallery)
        yield response(f"http://{host}.example/t0.jpg", picture(host))
    yield response("http://host.example/removed.png", picture("removed"))
    yield response("http://blog.example/Eira.png", picture("post"))
    yield page("http://other.example/", '<img src="i.png" alt="Groter maken">')
    yield response("http://other.example/i.png", picture("other"))
    yield page(
        "http://album.example/",
        "<p><a href=\"javascript:show('one.html')\"><img src=t1.jpg></a><br>The flood</p>"
        "<p><a href=/get/2><img src=t2.jpg></a><br>The fair</p><p><img src=one.html></p>"
        '<img src="/_next/image?url=%2Fa.png&amp;w=640" alt=Wrapped><img src=b.png alt=Sized><img src=c.png alt=Map>',
    )
    yield page("http://album.example/one.html", "<img src=one.jpg>")
    served = {"one.jpg": picture(1, LARGE), "t1.jpg": trimmed(picture(1, LARGE)), "get/2": picture(2, LARGE)}
    served |= {"t2.jpg": picture(3), "a.png": picture(4), "b.png?format=750w": picture(5), "c.png?zone=3": picture(6)}
    yield from (response(f"http://album.example/{path}", data) for path, data in served.items())


@pytest.fixture(scope="module")
def store(spark, solr_url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("words")
    home = Home(folder / "home", solr_url)
    home.register("c", write_warc(folder / "c.warc", *records()))
    # Grouping before the thumbnails exist, as another collection's run may, must not lose a pair.
    home.run("discover", "extract", "dedup", "group", "thumbnail", "group", collection="c")
    return home.store


def sighted(store, data, *columns):
    rows = look_up(store, "sightings", [digest(data)]).rows()
    return sorted(tuple(row[column] for column in columns) for row in rows if row["page_url"])


def test_what_a_host_repeats_gives_way_to_the_next_best_text(store):
    assert sighted(store, picture("Eira"), "alt", "caption", "caption_source") == [(None, "Eira", "nearby")]
    assert sighted(store, picture("Eira"), "context") == [(f"Eira\nGroter maken {NOTICE}",)]
    assert sighted(store, picture("other"), "alt") == [("Groter maken",)]
    assert [sighted(store, picture(host), "alt") for host in ("small", "large")] == [[("Kermis",)], [(None,)]]
    assert sighted(store, picture("post"), "caption") == [("Vindima",)] * len(NAMES)


def test_a_stand_in_gets_no_words(store):
    assert sighted(store, picture("removed"), "alt", "caption", "context") == [(None, None, None)] * len(NAMES)


def test_a_link_gives_its_words_to_the_picture_that_it_opens(store):
    assert sighted(store, picture(1, LARGE), "page_url", "via", "caption") == [
        ("http://album.example/", "opener", "The flood"),
        ("http://album.example/one.html", "img", "Page"),
    ]
    assert sighted(store, picture(2, LARGE), "caption", "linked") == [("The fair", [digest(picture(3))])]
    assert sighted(store, picture(3), "linked") == [([digest(picture(2, LARGE))],)]


def test_a_resized_address_finds_its_capture_and_no_other_query_does(store):
    assert [sighted(store, picture(seed), "alt") for seed in (4, 5, 6)] == [[("Wrapped",)], [("Sized",)], []]


def test_a_link_joins_a_trimmed_thumbnail_to_its_picture_and_to_no_other(store):
    grouped = (rows for part in parts.live(store.ledger, "groups") for rows in parquet.scan(store.folder, part))
    assert parquet.digests(grouped) == {digest(picture(1, LARGE)), digest(trimmed(picture(1, LARGE)))}
