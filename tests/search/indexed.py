"""A store and a Solr collection filled by hand, without Spark."""

import hashlib
import io
import secrets
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from imgsearch.core.settings import Settings
from imgsearch.core.urls import host_of, surt_key
from imgsearch.index import collections
from imgsearch.index.documents import to_solr
from imgsearch.index.solr import Solr
from imgsearch.index.vector_codes import PROJECTION
from imgsearch.models.encoder import unit, vector_model_name
from imgsearch.search.request.parameters import parse_request
from imgsearch.search.service import Searcher
from imgsearch.store.files import parquet
from imgsearch.store.files.tables import SCHEMAS
from imgsearch.store.ledger import indexes, parts
from imgsearch.store.store import Store, open_store

SAFE = {"model": "test", "drawing": 0.1, "hentai": 0.0, "neutral": 0.9, "porn": 0.0, "sexy": 0.0}
UNSAFE = {**SAFE, "neutral": 0.1, "porn": 0.8}
UNCLASSIFIED = dict.fromkeys(SAFE)
_KEPT = np.load(PROJECTION)["of_picture"]
_AXES = np.linalg.qr(_KEPT.T @ np.random.default_rng(0).normal(size=(len(_KEPT), 8)))[0].T


def ensure_index(solr, settings):
    """The collection behind the alias, made empty if there is none. No ledger learns of it."""
    name = collections.current(solr, settings)
    if name is None:
        name = collections.create(solr, settings)
        collections.point_alias(solr, settings, name)
    return name


def digest(name):
    return hashlib.sha256(name.encode()).hexdigest()


def direction(*weights):
    """A unit vector, by its weights along a few axes. Like a model's, they lie where the index's code looks."""
    return unit(np.array(weights) @ _AXES[: len(weights)])


def jpeg(color="teal", size=(96, 64)):
    Image.new("RGB", size, color).save(out := io.BytesIO(), "JPEG")
    return out.getvalue()


def image(name, alt=None, page="http://www.example.pt/", time=20100615120000, **changes):
    """A row for `to_solr`. Tests find an image again by `name`, which is its file's."""
    row = dict.fromkeys(SCHEMAS["documents"].names) | SAFE
    row |= {"digest": digest(name), "imgSrc": f"http://img.example.net/{name}", "imgHosts": ["img.example.net"]}
    row |= {"imgMimeType": "image/jpeg", "imgWidth": 600, "imgHeight": 400, "imgAlt": [alt] if alt else []}
    row |= dict.fromkeys(["imgTstamp", "firstCapture", "lastCapture", "newest"], time) | {"days": [time // 10**6]}
    row |= dict.fromkeys(["matchingImages", "matchingPages", "matchingSites", "imagesInOriginalPage"], 1)
    row |= {"imgTitle": [], "imgCaption": [], "vias": ["img"], "captionSources": [], "collection": ["main"]}
    row |= {"imageMetadataChanges": 0, "pageMetadataChanges": 0, "textsCut": 0}
    row |= {"file": "/archive/a.warc.gz", "member": "", "offset": 1234, "skip": 0, "color": "blue"}
    if page:
        row |= {"pageURL": page, "pageTstamp": time, "pageHost": host_of(page), "pageHosts": [host_of(page)]}
    return row | changes


def sighting(name, page, time, **changes):
    url = f"http://img.example.net/{name}"
    row = {"digest": digest(name), "collection": "main", "img_url": url, "img_surt": surt_key(url), "img_time": time}
    if page:
        row |= {"page_url": page, "page_surt": surt_key(page), "page_host": host_of(page), "page_time": time}
    row |= {"img_host": "img.example.net", "file": "/archive/a.warc.gz", "member": "", "offset": 1234, "skip": 0}
    return row | changes


def names(rows):
    return [row["imgSrc"].rpartition("/")[2] for row in rows]


@dataclass
class Indexed:
    settings: Settings
    store: Store
    solr: Solr
    searcher: Searcher = field(init=False)

    def __post_init__(self):
        self.searcher = Searcher(self.settings, self.store, self.solr)

    def add(self, images, sightings=()):
        """A `vector` is an array here."""
        with self.store.folder.create(pack := f"packs/{secrets.token_hex(4)}") as file:
            length = file.write(jpeg())
        model, rows = vector_model_name(self.settings), []
        for row in images:
            rows.append({"thumbnail": f"{pack}:0:{length}", **row})
            if "vector" in row:
                rows[-1] |= {
                    "vectorModel": row.get("vectorModel", model),
                    "vector": row["vector"].astype("<f2").tobytes(),
                }
        vectors = [{name: row[name] for name in SCHEMAS["vectors"].names} for row in rows if "vector" in row]
        written = parquet.write_sorted(self.store.folder, "sightings", "main", sightings)
        written += parquet.write_sorted(self.store.folder, "vectors", model, vectors)
        with self.store.ledger.transaction() as change:
            parts.add(change, written)
        collection = ensure_index(self.solr, self.settings)
        indexes.claim(self.store.ledger, collection)
        self.solr.add(collection, [to_solr(row) for row in rows])
        self.solr.commit(collection)

    def search(self, q="", **parameters):
        given = {name.rstrip("_"): str(value) for name, value in parameters.items()}
        return self.searcher.search(parse_request({"q": q, **given}))

    def all_found(self, q="", **parameters):
        given = {name.rstrip("_"): str(value) for name, value in parameters.items()}
        return names(self.searcher.matches(parse_request({"q": q, **given}), ["imgSrc"]))

    def found(self, q="", **parameters):
        return names(self.search(q, **parameters).documents)

    def with_own_ledger(self, home, **changes):
        """The same index and files, for a test that blocks things."""
        settings = self.settings.model_copy(update={"home": home, "store_url": self.settings.store, **changes})
        store = open_store(settings)
        with store.ledger.transaction() as change:
            parts.add(change, parts.live(self.store.ledger, "sightings", "vectors"))
        for collection in indexes.own(self.store.ledger):
            indexes.claim(store.ledger, collection)
        return Indexed(settings, store, self.solr)

    @property
    def env(self):
        chosen = {"HOME": self.settings.home, "SOLR_URL": self.solr.url, "SOLR_ALIAS": self.settings.solr_alias}
        return {
            f"IMGSEARCH_{name}": str(value) for name, value in (chosen | {"STORE_URL": self.settings.store}).items()
        }


@contextmanager
def indexed(home, solr_url, **changes):
    settings = Settings(home=home, solr_url=solr_url, solr_alias=f"search{secrets.token_hex(4)}", **changes)
    solr = Solr(solr_url)
    try:
        yield Indexed(settings, open_store(settings), solr)
    finally:
        for name in collections.owned(solr, settings):
            solr.admin("DELETEALIAS", name=settings.solr_alias)
            solr.admin("DELETE", name=name)
