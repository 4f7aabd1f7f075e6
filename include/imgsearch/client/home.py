"""A home, asked in this process with the code that answers the API."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from imgsearch.core.errors import UserError
from imgsearch.core.settings import load_settings
from imgsearch.operations.maintenance.too_old import upgrade_if_too_old
from imgsearch.search.export import datasets
from imgsearch.search.export.exporter import Export
from imgsearch.search.export.writers import WRITERS
from imgsearch.search.results import originals, reply, trend_counts
from imgsearch.search.results.history import Histories
from imgsearch.search.results.links import Links
from imgsearch.search.service import Searcher
from imgsearch.services.searcher import home_searcher


class Home:
    """A home's Solr is started when it is first asked."""

    def __init__(self, folder: Path | None) -> None:
        self._settings = load_settings(folder)
        self.place = str(self._settings.home)

    def search(self, parameters: Mapping[str, str]) -> dict[str, Any]:
        return reply.answer(self._searcher, parameters, "")

    def export(self, parameters: Mapping[str, str]) -> Iterator[dict[str, Any]]:
        return self._export(parameters).rows()

    def example(self, picture: bytes, crop: str | None) -> str:
        return self._searcher.example(picture, crop)[0]

    def trends(self, queries: Sequence[str], parameters: Mapping[str, str]) -> dict[str, Any]:
        return trend_counts.trends(self._searcher, queries, parameters)

    def save(self, parameters: Mapping[str, str], to: Path) -> None:
        export = self._export(parameters)
        export.need_index()
        if parameters["format"] == "dataset":
            datasets.write_folder(export, to)
        else:
            with to.open("wb") as file:
                file.writelines(WRITERS[parameters["format"]].write(export))

    def details(self, digest: str) -> dict[str, Any]:
        return reply.details(self._searcher, digest, {}, Links("", None))

    def picture(self, digest: str, form: str) -> bytes:
        document = self._searcher.image(digest)
        if form == "original":
            return originals.original(self._searcher.store.ledger, document).data
        return originals.thumbnail(self._searcher.store.folder, document)

    def history(self, digest: str, parameters: Mapping[str, str]) -> dict[str, Any]:
        return self._histories.answer(self._searcher, digest, parameters, Links("", None))

    def ingest(self, collection: str, sources: Sequence[str], classify: bool) -> dict[str, Any]:
        from imgsearch.operations.runs.ingest import ingest

        report, problems = ingest(self._settings, collection, sources, classify=classify)
        if problems:
            more = f" {len(problems) - 1:,} more failed." if problems[1:] else ""
            raise UserError(f"{problems[0]}{more} The rest of {collection} is indexed.")
        return report

    def _export(self, parameters: Mapping[str, str]) -> Export:
        return Export(self._searcher, parameters, Links.of(self._searcher.settings))

    @cached_property
    def _searcher(self) -> Searcher:
        upgrade_if_too_old(self._settings)
        return home_searcher(self._settings)

    @cached_property
    def _histories(self) -> Histories:
        return Histories(self._searcher.store)
