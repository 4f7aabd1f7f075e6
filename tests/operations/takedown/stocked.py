"""A store that holds what the steps would have written, made without Spark."""

import io
import secrets
from contextlib import ExitStack, contextmanager

from PIL import Image

from imgsearch.core.settings import Settings
from imgsearch.core.urls import host_of, surt_key
from imgsearch.images.thumbnail import render
from imgsearch.operations.takedown import drafts
from imgsearch.operations.takedown.office import Office
from imgsearch.search import screening
from imgsearch.store.files import packs, parquet
from imgsearch.store.ledger import indexes, meta, parts, takedown
from tests.images.edits import saved
from tests.search.indexed import direction, ensure_index
from tests.warcs import digest


class Stocked:
    def __init__(self, folder, **settings):
        self.office = Office(Settings(home=folder, solr_alias=f"t{secrets.token_hex(5)}", **settings))
        self.store = self.office.store
        self.names = {}
        self.digests = {}
        self.unscreened = []

    def add(self, name, image, *, url=None, page=None, via="img", linked=None, pdq=None):
        """`image` is a Pillow image or its bytes."""
        payload = image if isinstance(image, bytes) else saved(image)
        self.digests[name] = key = digest(payload)
        self.names[key] = name
        rendition = render(payload)
        with ExitStack() as files:
            pack = packs.PackWriter(files, self.store.folder)
            row = {"digest": key, "pdq": pdq or rendition.pdq, "pdq_quality": rendition.pdq_quality}
            row |= pack.add([rendition.thumbnail])
        self.write("thumbnails", "", [row])
        url = url or f"http://a.pt/{name}.jpg"
        width, height = Image.open(io.BytesIO(payload)).size
        capture = {"digest": key, "collection": "main", "img_url": url, "img_surt": surt_key(url), "mime": "image/jpeg"}
        capture |= {"img_host": host_of(url), "img_time": 20100601120000, "width": width, "height": height}
        rows = [capture]
        if page:
            seen = {"page_url": page, "page_surt": surt_key(page), "page_host": host_of(page), "via": via}
            rows.append(capture | seen | {"page_time": 20100601120000, "page_title": f"<b>{page}", "linked": linked})
        self.write("sightings", "main", rows)
        return key

    def add_vectors(self, *names):
        """They are all alike."""
        with self.store.ledger.transaction() as change:
            meta.CURRENT_VECTORS.put(change, "model")
        vector = direction(1).astype("<f2").tobytes()
        self.write("vectors", "model", [{"digest": self.digests[name], "vector": vector} for name in names])

    def write(self, table, scope, rows):
        with self.store.ledger.transaction() as change:
            self.unscreened += parts.add(change, parquet.write_sorted(self.store.folder, table, scope, rows))

    @contextmanager
    def indexed(self, documents):
        solr = self.office.solr()
        name = ensure_index(solr, self.office.settings)
        indexes.claim(self.store.ledger, name)
        solr.add(name, documents)
        solr.commit(name)
        try:
            yield
        finally:
            solr.admin("DELETEALIAS", name=self.office.settings.solr_alias)
            solr.admin("DELETE", name=name)

    def block(self, target, reason="asked", **options):
        return self.office.block(drafts.of_target(self.digests.get(target, target), **options), reason)

    def screen(self):
        screening.screen(self.store, self.office.settings, None, self.unscreened)
        self.unscreened = []

    def hidden(self):
        """The names of the images that are blocked by digest."""
        policy = takedown.policy(self.store.ledger, self.office.settings)
        return {self.names[key] for key in policy.digests if key in self.names}
