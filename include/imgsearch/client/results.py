"""A search's results, made from the API's replies, whether a home or a server gave those."""

import base64
import html
import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, overload

from imgsearch.core.errors import UserError

if TYPE_CHECKING:
    import pandas

_PAGE = 200  # the most that the API gives at once
_MAX_OFFSET = 10_000  # and how far it pages; the rest comes from its export
_IN_A_GRID = 48

_Reply = dict[str, Any]
_Parameters = Mapping[str, str]

# The API's name for each attribute.
_SHARED = {"digest": "imgDigest", "url": "imgSrc", "captured": "imgTstamp"}
_SHARED |= {"page_url": "pageURL", "page_captured": "pageTstamp", "page_title": "pageTitle"}
_TEXTS = {"alt": "imgAlt", "title": "imgTitle", "caption": "imgCaption"}
_LISTS = _TEXTS | {"collections": "collection", "text": "imgText", "creator": "imgCreator", "rights": "imgRights"}
_LISTS |= {"description": "imgDescription", "keywords": "imgKeywords"}
_LISTS |= {"matched_by": "matchedBy", "missing_words": "missingWords"}
_FACTS = {"mime_type": "imgMimeType", "width": "imgWidth", "height": "imgHeight", "score": "score"}
_FACTS |= {"taken": "imgTaken", "is_copy": "isCopy", "page_number": "pageNumber"}
_FLAGS = {"page_uncertain": "pageUncertain"}
_COUNTS = {"captures": "matchingImages", "pages": "matchingPages"}


class Backend(Protocol):
    place: str

    def search(self, parameters: _Parameters) -> _Reply: ...

    def export(self, parameters: _Parameters) -> Iterator[_Reply]: ...

    def example(self, picture: bytes, crop: str | None) -> str: ...

    def trends(self, queries: Sequence[str], parameters: _Parameters) -> _Reply: ...

    def save(self, parameters: _Parameters, to: Path) -> None: ...

    def details(self, digest: str) -> _Reply: ...

    def picture(self, digest: str, form: Literal["thumbnail", "original"]) -> bytes: ...

    def history(self, digest: str, parameters: _Parameters) -> _Reply: ...

    def ingest(self, collection: str, sources: Sequence[str], classify: bool) -> _Reply: ...


@dataclass(frozen=True)
class Sighting:
    """An image on one capture of a page, with the words used there, or without a page a capture of the image."""

    digest: str
    url: str
    captured: datetime
    page_url: str | None
    page_captured: datetime | None
    page_title: str | None
    alt: str | None
    title: str | None
    caption: str | None
    collection: str
    edited: bool | None  # it differs from the oldest, in a history of copies
    uncertain: bool  # the page is over a year from the image's capture


@dataclass(frozen=True)
class Image:
    """One distinct image. Its addresses and times are those of one sighting, and its texts are those of all."""

    digest: str
    score: float | None = field(compare=False)  # in the search that found it
    url: str
    captured: datetime
    mime_type: str
    width: int
    height: int
    alt: tuple[str, ...]
    title: tuple[str, ...]
    caption: tuple[str, ...]
    page_url: str | None
    page_captured: datetime | None
    page_title: str | None
    collections: tuple[str, ...]
    captures: int
    pages: int
    text: tuple[str, ...]  # the lines drawn in it
    creator: tuple[str, ...]  # these five are from its file
    rights: tuple[str, ...]
    description: tuple[str, ...]
    keywords: tuple[str, ...]
    taken: datetime | None
    is_copy: bool | None = field(compare=False)  # of the picture that was searched by
    matched_by: tuple[str, ...] = field(compare=False)  # words, appearance or both; or nearest
    missing_words: tuple[str, ...] = field(compare=False)  # of the query, in one of the nearest
    page_number: int | None  # in a PDF
    page_uncertain: bool  # the page is over a year from the image's capture
    _backend: Backend = field(repr=False, compare=False)

    def thumbnail(self) -> bytes:
        """Returns a JPEG of at most 256 px on a side."""
        return self._backend.picture(self.digest, "thumbnail")

    def original(self) -> bytes:
        """Returns the archived bytes."""
        return self._backend.picture(self.digest, "original")

    def history(self, *, versions: bool | Literal["copies"] = True, safe: bool = True) -> list[Sighting]:
        """Returns every sighting, oldest first. `versions` adds its near-duplicates or copies, safe ones if `safe`."""
        asked = {"versions": str(versions), "safeSearch": "on" if safe else "off", "maxItems": str(_PAGE)}
        names = _SHARED | _TEXTS | {"collection": "collection", "edited": "edited"}
        sightings = []
        place = {"offset": 0}
        while place:
            reply = self._backend.history(self.digest, asked | {name: str(value) for name, value in place.items()})
            for item in reply["responseItems"]:
                sightings.append(Sighting(**_named(item, names), uncertain="uncertain" in item))
            place = reply.get("next", {})
        return sightings

    def _repr_jpeg_(self) -> bytes:
        return self.thumbnail()


def image_of(backend: Backend, item: _Reply) -> Image:
    lists: dict[str, Any] = {name: tuple(item.get(key) or ()) for name, key in _LISTS.items()}
    flags: dict[str, Any] = {name: key in item for name, key in _FLAGS.items()}
    return Image(**_named(item, _SHARED | _FACTS | _COUNTS), **lists, **flags, _backend=backend)


class Results:
    """Iterating fetches one page after another, and can be done again. In a notebook it shows as a grid."""

    def __init__(self, backend: Backend, parameters: _Parameters, limit: int | None) -> None:
        self._backend = backend
        self._parameters = parameters
        self._limit = limit
        self._first = self._page(0, _PAGE)
        self.total: int = self._first["totalItems"]  # whatever `limit`; with `fold`, it may be an upper bound
        self.total_is_estimate: bool = self._first.get("totalIsEstimate", False)
        self.cut_at: int | None = self._first.get("cutAt")  # matches by appearance past this many cannot be listed
        # The weaker results that follow the matches, if they were asked for.
        self.nearest: int = self._first.get("nearestItems", 0) if "nearest" in parameters else 0
        self.copies_are_complete: bool | None = self._first.get("copiesAreComplete")
        self.hint: str | None = self._first.get("hint")  # such as that safe search hid images without a score
        self.suggestion: str | None = self._first.get("suggestion")  # the query with another spelling

    def __iter__(self) -> Iterator[Image]:
        return (image_of(self._backend, item) for item in islice(self._items(), self._limit))

    def __len__(self) -> int:
        if not self._is_exact():
            return sum(1 for _ in self)
        listed = self.total + self.nearest
        return listed if self._limit is None else min(listed, self._limit)

    @overload
    def __getitem__(self, at: int) -> Image: ...

    @overload
    def __getitem__(self, at: slice) -> list[Image]: ...

    def __getitem__(self, at: int | slice) -> Image | list[Image]:
        bounds = (at.start or 0, at.stop, at.step or 1) if isinstance(at, slice) else (at, at + 1, 1)
        from_the_end = any(bound is not None and bound < 0 for bound in bounds)
        return list(islice(self, None if from_the_end else bounds[1]))[at]

    def __repr__(self) -> str:
        return f"<{self._summary()}>"

    def to_pandas(self) -> "pandas.DataFrame":
        """Returns a row for each image, and a column for each of its attributes."""
        import pandas

        names = [attribute.name for attribute in fields(Image) if not attribute.name.startswith("_")]
        return pandas.DataFrame([[getattr(image, name) for name in names] for image in self], columns=names)

    def to_dataset(self, folder: str | PathLike[str], *, thumbnails: bool = False) -> dict[str, Any]:
        """Writes all the matches as `imgsearch export --format dataset` does, and returns the manifest."""
        self._save(folder, format="dataset", thumbnails=str(thumbnails))
        return _checked((Path(folder).expanduser() / "manifest.json").read_bytes())

    def to_warc(self, file: str | PathLike[str]) -> dict[str, Any]:
        """Writes the records of all the matches, gzipped, and returns the manifest."""
        from warcio import ArchiveIterator

        self._save(file, format="warc")
        with Path(file).expanduser().open("rb") as stream:
            manifest = next(record for record in ArchiveIterator(stream) if record.rec_type == "metadata")
            return _checked(manifest.content_stream().read())

    def _save(self, to: str | PathLike[str], **form: str) -> None:
        if self._limit is not None and self._limit < self.total:
            raise UserError("What is saved is every match, so that its manifest is true. Search without limit.")
        self._backend.save({**self._parameters, **form}, Path(to).expanduser())

    def _repr_html_(self) -> str:
        page = self._page(0, min(_IN_A_GRID, _IN_A_GRID if self._limit is None else self._limit), "imgThumbnailBase64")
        tiles = []
        for item in page["responseItems"]:
            image = image_of(self._backend, item)
            words = [*image.title, *image.alt, *image.caption, image.page_title or image.url][0]
            if image.matched_by == ("nearest",):
                words = f"(nearest) {words}"
            # Encoded again, since a server's reply is no more trusted than archived text.
            jpeg = base64.b64encode(base64.b64decode(item.get("imgThumbnailBase64", ""))).decode()
            tiles.append(
                '<figure class="tex2jax_ignore mathjax_ignore" style="margin:0;width:160px;font-size:12px">'
                f'<img src="data:image/jpeg;base64,{jpeg}" alt="" style="width:160px;height:120px;object-fit:contain">'
                f'<figcaption style="overflow-wrap:anywhere">{image.captured.year}: {html.escape(words[:80])}'
                "</figcaption></figure>"
            )
        more = f" The first {len(tiles)} are shown." if len(tiles) < self.total + self.nearest else ""
        grid = f'<div style="display:flex;flex-wrap:wrap;gap:12px">{"".join(tiles)}</div>'
        return f"<p>{html.escape(self._summary())}{more}</p>{grid}"

    def _summary(self) -> str:
        about = "" if self._is_exact() else "About "
        sentences = [f"{about}{self.total:,} {'image' if self.total == 1 else 'images'}."]
        if self.nearest:
            sentences.append(f"The {self.nearest:,} nearest follow.")
        if self.cut_at:
            sentences.append(f"Only the best {self.cut_at:,} by appearance are listed.")
        if self.hint or self.suggestion:
            sentences.append(self.hint or f"Did you mean: {self.suggestion}")
        return " ".join(sentences)

    def _is_exact(self) -> bool:
        return self._first.get("totalIsExact", True) and not self.total_is_estimate and not self.cut_at

    def _page(self, offset: int, size: int, more: str = "") -> _Reply:
        wanted = ",".join((_SHARED | _LISTS | _FACTS | _FLAGS | _COUNTS).values())
        paging = {"offset": str(offset), "maxItems": str(size), "fields": wanted, "more": more}
        return self._backend.search({**self._parameters, **paging})

    def _items(self) -> Iterator[_Reply]:
        page = self._first
        offset = _PAGE
        while page["responseItems"]:
            yield from page["responseItems"]
            if not self.total_is_estimate and offset >= page["totalItems"] + self.nearest:
                return
            if offset > _MAX_OFFSET:
                yield from islice(
                    self._backend.export({**self._parameters, "more": "score,matchedBy,isCopy"}), offset, None
                )
                return
            page = self._page(offset, _PAGE)
            offset += _PAGE


def _checked(manifest_json: bytes) -> dict[str, Any]:
    manifest = dict(json.loads(manifest_json))
    if manifest["unreadable"]:
        warnings.warn(f"The export lacks {len(manifest['unreadable']):,} pictures that cannot be read.", stacklevel=3)
    if manifest.get("cutAt"):
        warnings.warn(f"The export is cut at {manifest['cutAt']:,} matches by appearance.", stacklevel=3)
    return manifest


def _named(item: _Reply, names: Mapping[str, str]) -> dict[str, Any]:
    """Returns an item's values by their attributes' names."""
    values = {name: None if item.get(key) == "" else item.get(key) for name, key in names.items()}
    for name in ("captured", "page_captured", "taken"):
        if values.get(name):
            values[name] = datetime.strptime(str(values[name]), "%Y%m%d%H%M%S").replace(tzinfo=UTC)
    return values
