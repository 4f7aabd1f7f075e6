"""A generated archive of millions of images, written straight into a store as extract, thumbnail and classify would.

Words, hosts and the pages that show an image again follow Zipf's law. The texts of one page share some words.
`fill_crawl` adds revisits, redirects and style sheets, and the sightings that dedup would find.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.real_vectors import Variations
from bench.things import portuguese_names
from imgsearch.core.records import CLASSES
from imgsearch.images.color import COLORS
from imgsearch.store.files import parquet
from imgsearch.store.files.folder import new_path
from imgsearch.store.files.part import Part
from imgsearch.store.files.tables import PART_ROWS, ROW_GROUP_ROWS, SCHEMAS
from imgsearch.store.ledger import catalog, meta, parts
from imgsearch.store.store import Store

WORDS, HOSTS = 1_000_000, 50_000
YEARS = range(1996, 2026)
TYPES = {"jpeg": 0.72, "png": 0.17, "gif": 0.09, "webp": 0.02}
SMALL_WORDS = ("de", "a", "o", "e", "do", "da", "em", "para", "com", "no", "na", "os", "um", "uma", "the", "por")

_BATCH = 100_000
_IMAGES_PER_PAGE = 3
_SHOWN_AGAIN = 0.5  # further references, for each image
_NEAR_DUPLICATES = 0.05
_REAL_RANKS = (len(SMALL_WORDS), 100_000)
_SYLLABLES = [one + other for one in (*"bcdfgjlmnprstvz", "br", "ch", "lh", "pr", "tr") for other in "aeiou"]

Columns = Mapping[str, object]


@cache
def vocabulary() -> pa.Array:
    """Returns the words by rank. Those of the things' names are spread among them, from common to rare."""
    words = _made_words().to_pylist()
    real = {word for name in portuguese_names().values() for word in re.findall(r"\w+", name.lower())}
    shuffled = np.random.default_rng(0).permutation(sorted(real.difference(SMALL_WORDS))).tolist()
    for place, rank in enumerate(np.geomspace(*_REAL_RANKS, len(shuffled))):
        words[int(rank) + place] = shuffled[place]
    return pa.array(words)


@cache
def _made_words() -> pa.Array:
    """Rarer words are longer, and none ends in a way that a stemmer would fold into another."""

    def word(number: int) -> str:
        return word(number // 100 - 1) + _SYLLABLES[number % 100] if number >= 0 else ""

    made = (word(100 + rank * 7) + "lnrtx"[rank % 5] for rank in range(WORDS - len(SMALL_WORDS)))
    return pa.array([*SMALL_WORDS, *made])


def zipf(random: np.random.Generator, kinds: int, count: int, first: float = 2.7) -> np.ndarray:
    """Ranks below `kinds`, each as likely as 1 / (rank + first)."""
    return (first * ((kinds + first) / first) ** random.random(count) - first).astype(np.int64)


def hosts(ranks: np.ndarray) -> pa.Array:
    return joined(_made_words().take(ranks + 1000), ".example")


def texts(random: np.random.Generator, topics: np.ndarray, mean: float, separator: str = " ") -> pa.Array:
    """A text for each row of `topics`, from which it takes a third of its words."""
    lengths = 1 + random.poisson(mean - 1, len(topics))
    rows = np.repeat(np.arange(len(topics)), lengths)
    own = topics[rows, random.integers(topics.shape[1], size=len(rows))]
    ranks = np.where(random.random(len(rows)) < 1 / 3, own, zipf(random, WORDS, len(rows)))
    offsets = np.concatenate(([0], lengths.cumsum())).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, vocabulary().take(ranks)), separator)


def digests(random: np.random.Generator, count: int) -> pa.Array:
    return _hex(random.bytes(32 * count))


def fill(store: Store, collection: str, images: int, seed: int) -> None:
    """Adds a collection that dedup has still to see."""
    catalog.register(store.ledger, collection, [])
    random = np.random.default_rng(seed)
    for start in range(0, images, _BATCH):
        tables = _batch(random, collection, start, min(_BATCH, images - start))
        written = [write(store, table, scope, columns) for table, scope, columns in tables]
        with store.ledger.transaction() as change:
            parts.add(change, written)


def add_vectors(store: Store, model: str, variations: Variations) -> None:
    """Gives each image a vector, in parts that cover ranges of digests, as compaction leaves them."""
    thumbnails = parts.live(store.ledger, "thumbnails")
    written = []
    for digest_range in parquet.digest_ranges(1 + sum(part.rows for part in thumbnails) // PART_ROWS):
        named = sorted(parquet.digests(parquet.in_range(store.folder, thumbnails, digest_range, ["digest"])))
        with ExitStack() as files:
            writer = parquet.PartWriter(files, store.folder, "vectors", model)
            for start in range(0, len(named), ROW_GROUP_ROWS):
                some = named[start : start + ROW_GROUP_ROWS]
                vectors = pa.array([vector.tobytes() for vector in variations.vectors(len(some)).astype("<f2")])
                writer.add_table(_table("vectors", {"digest": pa.array(some), "vectorModel": model, "vector": vectors}))
            written += writer.finish(named[0], named[-1])
    with store.ledger.transaction() as change:
        parts.add(change, written)
        meta.CURRENT_VECTORS.put(change, model)


def fill_crawl(store: Store, collection: str, images: int, seed: int, planted: Mapping[str, object]) -> pa.Array:
    """Adds a collection that has its sightings, and returns its digests.

    Three in ten of its captures are revisits, a third of them of the collection before. For each column in `planted`,
    the pages that show 100 of the images get that value.
    """
    catalog.register(store.ledger, collection, [])
    random = np.random.default_rng(seed)
    made = {table: _table(table, columns) for table, _, columns in _batch(random, collection, seed << 32, images)}
    captures, references = made["captures"], made["references"]
    captures = _with(captures, names=_one_each(joined("sha1:", pc.utf8_slice_codeunits(captures["digest"], 0, 40))))
    lenders = parts.live(store.ledger, "captures")[-1:]
    lent = [each for part in lenders for each in parquet.scan(store.folder, part)]
    lent = pa.concat_tables(lent or [captures]).filter(pc.field("kind") == "image")
    revisited = [
        rows.take(random.integers(len(rows), size=images * share // 7)) for rows, share in ((captures, 2), (lent, 1))
    ]
    revisits = _with(pa.concat_tables(revisited), collection=collection, time=20251231000000)
    others = [
        _with(revisits, kind="revisit", digest=None),
        _with(captures[: images // 20], kind="redirect", digest=None, names=None),
    ]
    others.append(_with(captures[: images // 100], kind="stylesheet", digest=None, names=None))

    shown = captures.take(pc.index_in(references["surt"], captures["surt"]))
    columns = {name: shown[name] for name in shown.column_names} | {
        name: references[name] for name in references.column_names
    }
    columns |= {f"img_{name}": shown[name] for name in ("url", "surt", "host", "time")}
    columns["via"] = pa.array(np.where(random.random(len(shown)) < 0.05, "css", "img"))
    for side in ("img", "page"):
        columns[f"{side}_surt"] = pc.replace_substring_regex(
            columns[f"{side}_surt"], r"^(\w+)\.example", r"example,\1)"
        )
    for at, (name, value) in enumerate(planted.items()):
        columns[name] = pc.if_else(np.arange(len(shown)) // 100 == at, value, columns[name])
    alone = pa.concat_tables([captures, revisits])
    alone = {
        f"img_{name}" if name in ("url", "surt", "host", "time") else name: alone[name] for name in alone.column_names
    }
    sightings = pa.concat_tables([_table("sightings", columns), _table("sightings", alone)]).sort_by("digest")

    tables = [("captures", collection, pa.concat_tables([captures, *others])), ("references", collection, references)]
    tables += [("wanted", collection, pa.table({"name": joined("sha1:", digests(random, images // 50))}))]
    tables += [("thumbnails", "", made["thumbnails"]), ("scores", "generated", made["scores"])]
    tables += [("sightings", collection, sightings[at : at + PART_ROWS]) for at in range(0, len(sightings), PART_ROWS)]
    written = [
        write(store, table, scope, dict(zip(rows.column_names, rows.columns, strict=True)))
        for table, scope, rows in tables
    ]
    with store.ledger.transaction() as change:
        added = parts.add(change, written)
        for step, table in (("dedup", "captures"), ("thumbnail", "captures"), ("group", "thumbnails")):
            parts.mark(change, step, parts.of(table, added))
        catalog.update_collection(change, collection, counters={"revisits_resolved": len(revisits)})
        meta.lenders(collection).put(change, [part.scope for part in lenders])
    return captures["digest"].combine_chunks()


def _with(rows: pa.Table, **values: object) -> pa.Table:
    return _table("captures", dict(zip(rows.column_names, rows.columns, strict=True)) | values)


def _one_each(values: pa.ChunkedArray) -> pa.Array:
    return pa.ListArray.from_arrays(np.arange(len(values) + 1, dtype=np.int32), values.combine_chunks())


def write(store: Store, table: str, scope: str, columns: Columns) -> Part:
    rows, path = _table(table, columns), new_path(table, ".parquet")
    with store.folder.create(path) as file:
        ordered = rows.sort_by("digest") if rows.column_names[0] == "digest" else rows
        pq.write_table(ordered, file, ROW_GROUP_ROWS, compression="zstd", write_statistics=["digest", "kind"])
        size = file.tell()
    return parquet.describe(store.folder, Part(table, scope, path, 0, size))


def _table(table: str, columns: Columns) -> pa.Table:
    """A column is an array or one value for all rows. Those not given are null."""
    arrays = pa.Array | pa.ChunkedArray | np.ndarray
    count = max(len(column) for column in columns.values() if isinstance(column, arrays))

    def column(field: pa.Field) -> pa.Array:
        if not isinstance(given := columns.get(field.name), arrays):
            return pa.repeat(pa.scalar(given, field.type), count)
        return (pa.array(given) if isinstance(given, np.ndarray) else given).cast(field.type)

    return pa.Table.from_arrays(list(map(column, SCHEMAS[table])), schema=SCHEMAS[table])


def _batch(random: np.random.Generator, collection: str, start: int, count: int) -> Iterator[tuple[str, str, Columns]]:
    pages = count // _IMAGES_PER_PAGE + 1
    topics, host = zipf(random, WORDS, pages * 4, 50).reshape(-1, 4), hosts(zipf(random, HOSTS, pages, 10))
    page_path = joined(host, "/", texts(random, topics, 1.5, "/"), "/", texts(random, topics, 4, "-"), ".html")
    days = np.datetime64(str(YEARS.stop), "s") - (len(YEARS) * 365 * 86400 * random.random(pages) ** 2).astype(int)
    time = pc.strftime(pa.array(days - 1), "%Y%m%d%H%M%S").cast(pa.int64())

    home = np.sort(random.integers(pages, size=count))
    kind = pa.array(random.choice(list(TYPES), count, p=list(TYPES.values())))
    number = pa.array(np.arange(start, start + count)).cast(pa.string())
    folder, name = texts(random, topics[home], 1.5, "/"), texts(random, topics[home], 2, "_")
    path = joined(host.take(home), "/", folder, "/", name, "-", number, ".", kind)
    digest, width = digests(random, count), np.clip(random.lognormal(5.9, 0.8, count), 51, 6000).astype(int)
    captures = {"id": np.arange(start, start + count), "kind": "image", "collection": collection, "digest": digest}
    captures |= {"url": joined("http://", path), "host": host.take(home), "surt": path, "exact": path}
    captures |= {"time": time.take(home), "mime": joined("image/", kind), "width": width}
    captures |= {"height": np.maximum(51, width * random.uniform(0.5, 1.3, count)).astype(int)}
    place = {"file": f"/archive/{collection}/{start:09}.warc.gz", "member": "", "offset": np.arange(count) * 40_123}
    yield "captures", collection, captures | place | {"skip": 0}

    again = int(count * _SHOWN_AGAIN)
    image = np.concatenate((np.arange(count), random.permutation(count)[zipf(random, count, again, 100)]))
    page = np.concatenate((home, random.integers(pages, size=again)))
    image, page = image[order := page.argsort(kind="stable")], page[order]
    references = {"source": start + page + (1 << 40), "in_page": True, "via": "img", "caption_source": "ancestor"}
    references |= {"page_url": joined("http://", page_path).take(page), "page_surt": page_path.take(page)}
    references |= {"page_host": host.take(page), "page_time": time.take(page), "page_images": np.bincount(page)[page]}
    references |= {"page_title": texts(random, topics, 7).take(page), "surt": path.take(image)}
    for column, share, mean in (("alt", 0.45, 4), ("title", 0.12, 4), ("caption", 0.8, 16)):
        references[column] = pc.if_else(random.random(len(page)) < share, texts(random, topics[page], mean), None)
    yield "references", collection, references | {"exact": references["surt"]}

    hashes = np.frombuffer(random.bytes(32 * count), np.uint8).reshape(-1, 32).copy()
    copies = np.flatnonzero(random.random(count) < _NEAR_DUPLICATES)
    hashes[copies] = hashes[random.integers(count, size=len(copies))]
    hashes[copies, random.integers(32, size=len(copies))] ^= 0x11
    thumbnails = {"pack": new_path("packs", ".pack"), "offset": np.arange(count) * 9_123, "lengths": [9_123]}
    thumbnails |= {"pdq": _hex(hashes.tobytes()), "pdq_quality": 100, "color": random.choice(COLORS, count)}
    yield "thumbnails", "", thumbnails | {"digest": digest}

    scores = dict(zip(CLASSES, random.dirichlet((0.3, 0.02, 1, 0.03, 0.05), count).round(4).T, strict=True))
    yield "scores", "generated", scores | {"digest": digest, "generation": 0, "model": "generated"}


def joined(*pieces: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "")


def _hex(data: bytes) -> pa.Array:
    text = data.hex()
    return pa.array([text[at : at + 64] for at in range(0, len(text), 64)], pa.string())
