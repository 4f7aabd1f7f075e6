"""OCR as a model of the backlog: it selects the images that may hold text, and reads their originals."""

import io
from collections.abc import Collection, Generator, Iterator
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from imgsearch.core.errors import BadRecord
from imgsearch.core.records import Location
from imgsearch.steps.run import Run
from imgsearch.store.backlog import backlog_queue
from imgsearch.store.backlog.model import Claim, Model, Result, Row
from imgsearch.store.files import packs
from imgsearch.store.files.part import Part
from imgsearch.store.ledger import parts, places
from imgsearch.store.lookup import look_up

if TYPE_CHECKING:
    from PIL import Image

_PLACE = ("file", "member", "offset", "skip")
_SIGHTING = (*_PLACE, "img_time", "width", "height", "page_number", "text_layer")


class TextReader(Model):
    step = "ocr"

    def __init__(self, run: Run) -> None:
        from imgsearch.models import ocr

        self._run = run
        self._ledger = run.store.ledger
        self._tag = ocr.model_name(run.settings)
        self.outputs = {"texts": self._tag}

    def ready(self, thumbnails: list[Part]) -> list[Part]:
        """Returns the parts that classify has finished, so that their vectors are there to judge them by."""
        settings = self._run.settings
        has_vectors = settings.vectors == "on" or (settings.vectors == "auto" and not settings.model_dir)
        unfinished = set()
        for table in ("scores", "vectors") if has_vectors else ("scores",):
            tag = backlog_queue.CURRENT[table].get(self._ledger) or ""
            if backlog_queue.waiting(self._ledger, table, tag):
                return []
            unfinished.update(parts.live(self._ledger, "thumbnails", left_for=backlog_queue.mark_of(table, tag)))
        return [part for part in thumbnails if part not in unfinished]

    def select(self, images: pa.Table) -> pa.Table:
        """Animations and long pictures are always read, since their vectors say little about their words."""
        from imgsearch.models import ocr

        store = self._run.store
        still = images.filter(pc.equal(pc.list_value_length(images["lengths"]), 1))["digest"].to_pylist()
        if not still or not self._has_vectors():
            return images
        may_hold_text = ocr.load_gate(self._run.settings)
        blank = set()
        for rows in look_up(store, "vectors", still, scopes=[self._run.settings.hub_model]).batches(["vector"]):
            vectors = np.frombuffer(b"".join(rows["vector"].to_pylist()), "<f2").reshape(len(rows), -1)
            blank.update(rows["digest"].filter(pa.array(~may_hold_text(vectors))).to_pylist())
        for row in look_up(store, "documents", blank).rows(["imgWidth", "imgHeight"]):
            if ocr.is_long((row["imgWidth"] or 1, row["imgHeight"] or 1)):
                blank.discard(row["digest"])
        return images.filter(~pc.field("digest").isin(pa.array(blank, pa.string())))

    def process(self, claims: Iterator[Claim]) -> Generator[Result, None, None]:
        for claim in claims:
            yield from self._read(claim.images)

    def _read(self, images: list[Row]) -> Iterator[Result]:
        from imgsearch.archive.captures.originals import Original, Wanted, read_originals
        from imgsearch.models import ocr

        # Each claim gets a new reader, since OpenVINO keeps memory for every size of picture that it has met.
        reader = ocr.Reader(self._run.settings)
        digests = [image["digest"] for image in images]
        thumbnails = dict(zip(digests, packs.read_frames(self._run.store.folder, images), strict=True))
        sightings = self._sightings(digests)
        # An SVG and a scanned page of a PDF bring their own text.
        metadata = look_up(self._run.store, "metadata", digests).rows(["imgText"])
        with_own_text = {row["digest"] for row in metadata if row["imgText"]}
        with_own_text |= {digest for digest, row in sightings.items() if row["text_layer"]}
        has_vectors = self._has_vectors()
        wanted = []
        for digest in digests:
            frames = _opened(thumbnails[digest])
            row = sightings.get(digest)
            if row is None:  # its collection is being read again, or withdrawn
                yield self._result(digest, reader.lines(frames), is_provisional=True)
            elif digest in with_own_text or not (has_vectors or ocr.is_long(_size(row)) or reader.finds_text(frames)):
                yield self._result(digest, [])
            else:
                location = Location(*(row[name] for name in _PLACE))
                present = places.present(self._ledger, location, row["img_time"])
                wanted.append(Wanted(digest, present, row["page_number"]))
        for original in read_originals(wanted, self._run.retries):
            digest = original.digest
            frames = _opened(thumbnails[digest])
            if isinstance(original, Original):
                frames = _decoded(original.data, _size(sightings[digest])) or frames
            yield self._result(digest, reader.lines(frames), is_provisional=not isinstance(original, Original))

    def _result(self, digest: str, lines: list[str], *, is_provisional: bool = False) -> Result:
        """Lines that were read from a thumbnail are kept apart, so that a backfill tries the original again."""
        scope = backlog_queue.provisional(self._tag) if is_provisional else self._tag
        row = {"digest": digest, "textModel": self._tag, "imgText": lines}
        counters = {"images": 1, "with_text": int(bool(lines)), "from_thumbnails": int(is_provisional)}
        return Result({("texts", scope): row}, counters)

    def _has_vectors(self) -> bool:
        return bool(parts.live(self._ledger, "vectors", scope=self._run.settings.hub_model))

    def _sightings(self, digests: Collection[str]) -> dict[str, Row]:
        """Returns one sighting of each image. Documents would not do, since an image under embargo has none."""
        by_digest: dict[str, Row] = {}
        for rows in look_up(self._run.store, "sightings", digests).batches(_SIGHTING):
            by_digest |= {row["digest"]: row for row in rows.to_pylist()}
            if len(by_digest) == len(digests):
                break
        return by_digest


def _size(sighting: Row) -> tuple[int, int]:
    return sighting["width"] or 1, sighting["height"] or 1


def _decoded(original: bytes, size: tuple[int, int]) -> list["Image.Image"]:
    """Returns no frame if the original is too large to decode at the size that OCR wants."""
    from imgsearch.images.thumbnail import decoded_frames
    from imgsearch.models import ocr

    try:
        return decoded_frames(original, ocr.longer_side(size))
    except BadRecord:
        return []


def _opened(jpegs: list[bytes]) -> list["Image.Image"]:
    from PIL import Image

    return [Image.open(io.BytesIO(jpeg)).convert("RGB") for jpeg in jpegs]
