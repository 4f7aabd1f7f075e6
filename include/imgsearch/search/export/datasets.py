"""A search's results with their pictures: a folder to cite, the same as a ZIP, or a WARC of their records."""

import io
import json
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from imgsearch.core.errors import UserError
from imgsearch.core.progress import progress
from imgsearch.search.errors import BadParameter
from imgsearch.search.export import export_rows, warc
from imgsearch.search.export.formats import csv_of
from imgsearch.search.reader import Document
from imgsearch.search.request.filter_table import FILTERS
from imgsearch.search.request.parameters import SearchRequest, parse_request
from imgsearch.search.results import originals
from imgsearch.search.results.links import Links
from imgsearch.search.service import Searcher
from imgsearch.store.files.packs import read_thumbnail
from imgsearch.store.ledger import meta

MOST_SERVED = 2000  # images in a ZIP or a WARC from the server
EXTENSIONS = {"jpeg": "jpg", "svg+xml": "svg", "x-icon": "ico"}
MANIFEST, METADATA = "manifest.json", "metadata.csv"

_COLUMNS = ("file_name", *export_rows.COLUMNS)
_SETTINGS = ("mode", "match", "similar", "example", "ranking", "fold")


@dataclass
class Dataset:
    searcher: Searcher
    parameters: Mapping[str, str]  # the API's
    request: SearchRequest
    links: Links
    thumbnails: bool = False
    count: int = 0
    unreadable: list[dict[str, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.found = self.searcher.search(replace(self.request, offset=0, limit=0))

    def refuse_many(self) -> None:
        if self.found.total > MOST_SERVED:
            raise BadParameter(
                f"That is {self.found.total:,} images, and the limit with pictures is {MOST_SERVED:,}. "
                "Narrow the search, or ask the archive for `imgsearch export`."
            )

    def asked(self) -> dict[str, Any]:
        given = {name: value for name, value in self.parameters.items() if value}
        filters = {name: given[name] for name in ("from", "to", *FILTERS) if name in given}
        pictures = "thumbnails" if self.thumbnails else "originals"
        told = {"query": given.get("q", ""), "filters": filters, "safeSearch": self.request.safe, "pictures": pictures}
        return told | {name: getattr(parse_request(given), name) for name in _SETTINGS}

    def manifest(self, *, complete: bool = True) -> bytes:
        ledger, settings = self.searcher.store.ledger, self.searcher.settings
        models = {"model": meta.CURRENT_MODEL, "vectorModel": meta.CURRENT_VECTORS, "textModel": meta.CURRENT_TEXTS}
        told = {
            **self.asked(),
            "ranking": self.request.ranking or settings.ranking,
            "archive": settings.site.name,
            "service": f"{self.links.base}/",
            "time": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            "version": version("imgsearch"),
            **{name: key.get(ledger) for name, key in models.items()},
            "generation": self.found.generation,
            "complete": complete,
            "count": self.count,
            "unreadable": self.unreadable,
        }
        return json.dumps(told, ensure_ascii=False, indent=2).encode()

    def to_folder(self, folder: Path) -> dict[str, Any]:
        """Goes on where an earlier one of the same search stopped, and returns the manifest."""
        self._claim(folder)
        kept = set[str]()

        def save(name: str, document: Document) -> None:
            if not (folder / name).exists():
                _replace(folder / name, self._picture(document))
            kept.add(name)
            advance(len(kept))

        with progress("export", self.found.total) as advance, (folder / f".{METADATA}").open("wb") as rows:
            rows.writelines(csv_of(self._rows(save), _COLUMNS))
        for file in (folder / "images").iterdir():  # what has been blocked since the start, or was half written
            if f"images/{file.name}" not in kept and len(file.name.lstrip(".").partition(".")[0]) == 64:
                file.unlink()
        (folder / f".{METADATA}").replace(folder / METADATA)
        _replace(folder / MANIFEST, manifest := self.manifest())
        return dict(json.loads(manifest))

    def zipped(self) -> Iterator[bytes]:
        sink = _Sink()
        with zipfile.ZipFile(sink, "w") as archive, tempfile.TemporaryFile() as rows:
            for line in csv_of(self._rows(lambda name, each: archive.writestr(name, self._picture(each))), _COLUMNS):
                rows.write(line)
                yield sink.taken()
            rows.seek(0)
            archive.writestr(METADATA, rows.read(), zipfile.ZIP_DEFLATED)
            archive.writestr(MANIFEST, self.manifest())
        yield sink.taken()

    def as_warc(self) -> Iterator[bytes]:
        """It ends with the manifest, as a metadata record."""
        made = list[bytes]()
        yield warc.opening(self.searcher.settings.site.name)
        for _ in self._rows(lambda _, each: made.append(warc.of_image(self.searcher.store.ledger, each))):
            yield made.pop()
        yield warc.closing(self.manifest())

    def _rows(self, save: Callable[[str, Document], None]) -> Iterator[dict[str, Any]]:
        for row, document in self.searcher.with_rows(self.request, self.links):
            subtype = "jpeg" if self.thumbnails else row["imgMimeType"].removeprefix("image/")
            try:
                save(name := f"images/{row['imgDigest']}.{EXTENSIONS.get(subtype, subtype)}", document)
            except UserError as error:
                named = {key: row[key] for key in ("imgDigest", "imgSrc", "archiveFile")}
                self.unreadable.append(named | {"error": export_rows.without_paths(str(error))})
            else:
                self.count += 1
                yield {"file_name": name, **row}

    def _picture(self, document: Document) -> bytes:
        store = self.searcher.store
        return (
            read_thumbnail(store.folder, document["thumbnail"])
            if self.thumbnails
            else originals.original(store.ledger, document)
        )

    def _claim(self, folder: Path) -> None:
        if folder.exists() and any(file.name[0] != "." for file in folder.iterdir()):
            try:
                before = json.loads((folder / MANIFEST).read_bytes())
                differing = [
                    name for name, value in self.asked().items() if before[name] != value and name != "ranking"
                ]
            except (OSError, ValueError, LookupError, TypeError):
                raise UserError(f"{folder} holds other files. Give a new or empty folder.") from None
            if differing:
                raise UserError(
                    f"{folder} holds the data set of another search: its {differing[0]} differs. Give a new folder."
                )
        folder.mkdir(parents=True, exist_ok=True)
        _replace(folder / MANIFEST, self.manifest(complete=False))
        (folder / "images").mkdir(exist_ok=True)


class _Sink(io.RawIOBase):
    """What is written to it can be taken away, so ZIP cannot seek back."""

    _held = b""

    def write(self, data: Any) -> int:
        self._held += data
        return len(data)

    def taken(self) -> bytes:
        data, self._held = self._held, b""
        return data


def _replace(file: Path, data: bytes) -> None:
    (draft := file.with_name(f".{file.name}")).write_bytes(data)
    draft.replace(file)
