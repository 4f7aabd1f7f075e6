import pytest
from PIL import Image, ImageDraw

from imgsearch.images.thumbnail import render
from imgsearch.index.vector_codes import code_of
from imgsearch.operations.takedown import drafts
from imgsearch.search import screening
from imgsearch.search.screening import pools, suspects
from imgsearch.store.ledger import parts, takedown
from tests.images.edits import saved, scene
from tests.operations.takedown.stocked import Stocked
from tests.search.indexed import direction

PHOTO, OTHER = scene(1), scene(2)
SMALLER = PHOTO.resize((200, 150))
SQUARED = PHOTO.crop((100, 0, 460, 360)).resize((128, 128))


@pytest.fixture
def home(tmp_path):
    return Stocked(tmp_path)


def test_the_squared_thumbnail_is_no_version_by_its_hash():
    assert suspects.distance(render(saved(PHOTO)).pdq, render(saved(SQUARED)).pdq) > 90


@pytest.mark.parametrize("target", ["photo", "https://www.a.pt/photo.jpg"])
@pytest.mark.parametrize("arrives_later", [[], ["smaller"], ["photo", "smaller"]])
def test_a_block_takes_the_versions_whenever_they_come(home, target, arrives_later):
    images = {"photo": PHOTO, "smaller": SMALLER, "other": OTHER}
    home.digests["photo"] = drafts.of_upload(saved(PHOTO)).target
    for name in images.keys() - arrives_later:
        home.add(name, images[name])
    home.screen()
    home.block(target)
    for name in arrives_later:
        home.add(name, images[name])
    home.screen()
    assert home.hidden() == {"photo", "smaller"}
    assert home.digests["smaller"] in [entry.target for entry in takedown.audit_trail(home.store.ledger)]


@pytest.mark.parametrize("target", ["a.pt", "a.pt/*", "http://a.pt/page"])
def test_a_block_of_a_site_or_a_page_takes_no_picture(home, target):
    home.add("photo", PHOTO, page="http://a.pt/page")
    home.add("inline", OTHER, url="http://a.pt/page#image-0123456789ab", page="http://a.pt/page")
    assert home.block(target).impact.hidden == 2
    assert home.hidden() == set()
    home.block("http://a.pt/page#image-0123456789ab")
    assert home.hidden() == {"inline"}


def test_an_exact_block_stays_narrow(home):
    home.add("photo", PHOTO)
    home.block("photo", exact=True)
    home.add("smaller", SMALLER)
    home.screen()
    assert home.hidden() == {"photo"}


def test_a_version_is_caught_although_no_band_of_its_hash_agrees(home):
    spread = sum(1 << bit for bit in range(0, 248, 8))
    own = render(saved(PHOTO)).pdq
    home.add("photo", PHOTO)
    home.block("photo")
    home.add("at 31 bits", OTHER, pdq=f"{int(own, 16) ^ spread:064x}")
    home.add("at 32 bits", scene(3), pdq=f"{int(own, 16) ^ spread << 1 ^ 1 << 255:064x}")
    home.screen()
    assert home.hidden() == {"photo", "at 31 bits"}


@pytest.mark.parametrize("blocked", ["thumbnail", "full"])
@pytest.mark.parametrize("is_later", [False, True])
@pytest.mark.parametrize("sightings_name_the_pair", [False, True])
def test_a_link_is_followed_both_ways_if_the_pixels_agree(home, blocked, is_later, sightings_name_the_pair):
    images = {"thumbnail": SQUARED, "full": PHOTO, "poster": OTHER}
    keys = [drafts.of_upload(saved(image)).target for image in images.values()]

    def add(name):
        if sightings_name_the_pair:  # through a page that pops up
            home.add(name, images[name], page=f"http://a.pt/{name}", linked=keys)
        else:
            home.add(name, images[name], page="http://a.pt/", via="img" if name == "thumbnail" else "link")

    for name in [blocked] if is_later else images:
        add(name)
    home.screen()
    home.block(blocked)
    for name in images.keys() - {blocked} if is_later else ():
        add(name)
    home.screen()
    assert home.hidden() == {"thumbnail", "full"}


def test_a_look_alike_goes_if_it_is_a_copy_and_a_collage_takes_no_other_picture(home):
    collage = Image.new("RGB", (960, 360))
    collage.paste(PHOTO)
    collage.paste(OTHER, (480, 0))
    for name, image in {"photo": PHOTO, "collage": collage, "other": OTHER}.items():
        home.add(name, image)
    home.add_vectors("photo", "collage", "other")
    assert home.block("photo").pictures[home.digests["collage"]].relation == "copy"
    home.add("squared", SQUARED)
    home.screen()
    assert home.hidden() == {"photo", "collage"}
    home.add_vectors("squared")
    home.screen()
    assert home.hidden() == {"photo", "collage", "squared"}


def test_a_picture_too_plain_for_its_hash_loses_only_its_other_sizes(home):
    def plain(colour):
        image = Image.linear_gradient("L").resize((400, 300)).point(lambda value: 150 + value // 4).convert("RGB")
        ImageDraw.Draw(image).ellipse((150, 100, 250, 200), colour)
        return image

    assert render(saved(plain("#909090"))).pdq_quality < 50
    home.add("plain", plain("#909090"))
    home.block("plain")
    home.add("smaller", plain("#909090").resize((200, 150)))
    home.add("blank", Image.new("RGB", (400, 300), "white"))
    home.screen()
    assert home.hidden() == {"plain", "smaller"}


def test_a_spared_version_stays_and_a_block_outlives_its_image(home):
    home.add("photo", PHOTO)
    home.add("smaller", SMALLER)
    home.office.block(drafts.of_target(home.digests["photo"]).sparing([home.digests["smaller"]], []), "asked")
    home.screen()
    assert home.hidden() == {"photo"}
    with home.store.ledger.transaction() as change:
        for table in ("thumbnails", "sightings"):
            parts.retire_table(change, table)
    home.add("again", PHOTO.resize((300, 225)))
    home.screen()
    assert home.hidden() == {"photo", "again"}


def test_an_upload_takes_a_picture_whose_bytes_the_archive_lacks(home):
    home.add("smaller", SMALLER)
    home.add("other", OTHER)
    draft = drafts.of_upload(saved(PHOTO, "PNG"))
    assert home.office.preview(draft).impact.hidden == 1
    assert home.hidden() == set()
    home.office.block(draft, "a complaint")
    assert home.hidden() == {"smaller"}


def test_in_a_large_store_merge_compares_the_hashes_that_a_block_did_not_wait_for(home, monkeypatch):
    monkeypatch.setattr(pools, "MOST_HASHES", 1)
    for name, image in {"photo": PHOTO, "grouped": PHOTO.resize((300, 225)), "smaller": SMALLER}.items():
        home.add(name, image)
    home.write("groups", "", [{"digest": home.digests[name], "group": "g"} for name in ("photo", "grouped")])
    assert not home.block("photo").is_whole
    assert home.hidden() == {"photo", "grouped"}
    screening.finish_searches(home.store, home.office.settings, None)
    assert home.hidden() == {"photo", "grouped", "smaller"}
    assert takedown.requests(home.store.ledger, searched=False) == []


def test_in_a_large_store_the_index_names_the_look_alikes(tmp_path, solr_url, monkeypatch):
    monkeypatch.setattr(pools, "MOST_VECTORS", 1)
    home = Stocked(tmp_path, solr_url=solr_url)
    digests = [home.add("photo", PHOTO), home.add("squared", SQUARED), home.add("other", OTHER)]
    home.add_vectors("photo", "squared", "other")
    model = home.office.settings.hub_model
    alike = {code_of(model).field: code_of(model).stored(direction(1)), "vectorModel": model}
    with home.indexed([{"imgDigest": digest} | alike for digest in digests]):
        home.block("photo")
    assert home.hidden() == {"photo", "squared"}
