"""What vectors add to the index: the same generated documents without them, and with each kind."""

import tempfile
import time
from pathlib import Path

import numpy as np

from bench.figures import note
from bench.homes import home, settings_in
from imgsearch.index import collections
from imgsearch.index.solr import Solr
from imgsearch.models.encoder import VECTOR_SIZE
from imgsearch.services.solr import solr_url

_DOCUMENTS, _BATCH, _SUBJECTS = 10_000, 500, 200


def run(work: Path) -> None:
    random, plain = np.random.default_rng(0), (0.0, 0.0)
    vectors = random.normal(size=(_SUBJECTS, VECTOR_SIZE))[random.integers(_SUBJECTS, size=_DOCUMENTS)]
    vectors = ((vectors + random.normal(size=vectors.shape)) / (2 * VECTOR_SIZE) ** 0.5).round(5)
    with tempfile.TemporaryDirectory(dir=work) as folder, home(Path(folder)) as new:
        for kind in (None, "scalar", "binary"):
            settings = settings_in(new.path, vector_quantization=kind or "scalar")
            solr = Solr(solr_url(settings))
            name, started = collections.create(solr, settings), time.monotonic()
            for start in range(0, _DOCUMENTS, _BATCH):
                batch = enumerate(vectors[start : start + _BATCH].tolist(), start)
                solr.add(name, [{"imgDigest": f"{at:064x}", "vector": kind and vector} for at, vector in batch])
            solr.commit(name)
            size, seconds = new.index_bytes() / _DOCUMENTS, (time.monotonic() - started) / _DOCUMENTS
            if kind:
                note(f"{kind}: {size - plain[0]:,.0f} more bytes and {(seconds - plain[1]) * 1000:.1f} more ms each")
            else:
                plain = size, seconds
            solr.admin("DELETE", name=name)
