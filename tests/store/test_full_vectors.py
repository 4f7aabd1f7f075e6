"""Single vectors are read from where the key index says they lie, whoever wrote their part."""

import numpy as np
import pytest

from imgsearch.core.settings import Settings
from imgsearch.migrations import format_3
from imgsearch.models.encoder import VECTOR_SIZE, unit
from imgsearch.spark import frames
from imgsearch.store import full_vectors
from imgsearch.store.files import parquet
from imgsearch.store.key_index import key_lookup
from imgsearch.store.key_index.key_kinds import VECTOR_PLACES
from imgsearch.store.ledger import leases, parts
from imgsearch.store.store import open_store
from tests.search.indexed import digest

MODEL = "some/model"
RANDOM = np.random.default_rng(0)
VECTORS = {digest(str(at)): unit(RANDOM.normal(size=VECTOR_SIZE)).astype("<f2") for at in range(200)}
VECTORS[digest("twin")] = VECTORS[digest("7")]


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(key_lookup, "_LEAST_ROWS", 1)
    return open_store(Settings(home=tmp_path))


def add(store, vectors, model=MODEL):
    rows = [{"digest": name, "vectorModel": model, "vector": vector.tobytes()} for name, vector in vectors.items()]
    with store.ledger.transaction() as change:
        return parts.add(change, parquet.write_sorted(store.folder, "vectors", model, rows))


def note_places(store):
    key_lookup.update(store, VECTOR_PLACES, lambda new, work: [work(list(new))])


def found(store):
    vectors = full_vectors.read(store, MODEL, [*VECTORS, digest("unknown")], VECTOR_SIZE)
    assert all(np.array_equal(vector, VECTORS[name]) for name, vector in vectors.items())
    return vectors.keys()


def test_they_are_found_before_the_keys_step_after_it_and_after_compaction(store, spark, monkeypatch):
    written = add(store, VECTORS)
    add(store, dict.fromkeys(VECTORS, VECTORS[digest("0")]), "another/model")
    assert found(store) == VECTORS.keys()

    monkeypatch.setattr(full_vectors, "_MOST_ROWS_WITHOUT_KEYS", 0)
    assert not found(store)
    note_places(store)
    assert found(store) == VECTORS.keys()

    rows = frames.read(spark, store.folder, "vectors", written)
    compacted = frames.write(rows, store.folder, "vectors", MODEL, len(VECTORS))
    with store.ledger.transaction() as change:
        parts.succeed(change, written, compacted)
    note_places(store)
    assert found(store) == VECTORS.keys()


def test_a_damaged_vector_is_left_out(store):
    (part,) = add(store, VECTORS)
    note_places(store)
    file = store.folder.local_path(part.path)
    lost = VECTORS[digest("3")].tobytes()
    with open(file, "r+b") as stream:  # noqa: PTH123
        stream.seek(stream.read().index(lost))
        stream.write(bytes(512))
    assert VECTORS.keys() - found(store) == {digest("3")}


def test_the_upgrade_makes_the_compressed_vectors_of_format_2_readable(store, monkeypatch):
    with monkeypatch.context() as old:
        old.setattr(parquet, "compression", lambda table: "zstd")
        written = add(store, VECTORS)
        (lost,) = add(store, {digest("lost"): VECTORS[digest("0")]})
    with store.ledger.transaction() as change:
        parts.mark(change, "index", written)
    store.folder.delete(lost.path)

    for _ in range(2):
        with leases.hold(store.ledger, "clean") as lease:
            format_3.uncompress_vectors(store.folder, store.ledger, lease)
    assert list(parts.retired(store.ledger, float("inf"))) == written
    assert parts.live(store.ledger, "vectors", left_for="index") == [lost]
    with store.ledger.transaction() as change:
        parts.retire(change, [lost])
    note_places(store)
    assert found(store) == VECTORS.keys()
