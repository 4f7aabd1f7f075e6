"""What a model's worker reads from a store on S3."""

import pytest
from s3fs import S3FileSystem

from bench import workers
from imgsearch.core.settings import Settings
from imgsearch.models import classifier
from imgsearch.store.ledger import parts
from imgsearch.store.store import open_store

pytestmark = pytest.mark.cluster


def test_a_worker_reads_at_most_twice_the_bytes_of_its_thumbnails(bucket, tmp_path, monkeypatch):
    settings = Settings(home=tmp_path, store_url="s3://archives/thumbnails")
    store = open_store(settings)
    workers.add_images(store, range(5000))
    sizes = []
    call = S3FileSystem._call_s3

    async def counting(self, method, *arguments, **options):
        reply = await call(self, method, *arguments, **options)
        if method == "get_object":
            sizes.append(reply["ContentLength"])
        return reply

    monkeypatch.setattr(S3FileSystem, "_call_s3", counting)
    monkeypatch.setattr(classifier, "load_classifier", classifier.load_classifier)  # the benchmark replaces it
    assert workers.work(settings)["scores"] == 5000
    stored = sum(part.size for part in parts.live(store.ledger, "packs"))
    assert stored <= sum(sizes) <= 2 * stored
