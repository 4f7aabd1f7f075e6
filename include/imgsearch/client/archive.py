"""What `imgsearch.open` gives, and `imgsearch.inspect`."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from imgsearch.client.arguments import Time, Values, as_parameters
from imgsearch.client.results import Backend, Image, Results, image_of
from imgsearch.core.errors import UserError

if TYPE_CHECKING:
    import pandas

_Path = str | os.PathLike[str]
_Mode = Literal["text", "visual", "hybrid"]


class Archive:
    """The images of a home or of a server. Both give the same answers. Errors are `UserError`s."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def __repr__(self) -> str:
        return f"imgsearch.open({self._backend.place!r})"

    def search(
        self,
        query: str = "",
        *,
        mode: _Mode = "text",
        nearest: bool = False,
        from_: Time = None,
        to: Time = None,
        safe: bool = True,
        fold: bool = False,
        ranking: str | None = None,
        similar: Image | str | None = None,
        image: _Path | bytes | None = None,
        match: Literal["similar", "copies", "both"] = "similar",
        crop: tuple[int, int, int, int] | Literal["auto"] | None = None,
        limit: int | None = None,
        **filters: Values,
    ) -> Results:
        """Returns all the matches, best first, or the first `limit`. The arguments mean what the API's parameters do.

        `similar` is an indexed image or its digest, and `image` a picture of your own, as a file or as bytes. The
        filters, such as `site` and `collection`, have the names of the command's options.
        """
        if limit is not None and limit < 0:
            raise UserError(f"limit cannot be {limit}. Give 0 or more, or None for every match.")
        named: dict[str, object] = {"q": query, "mode": mode, "nearest": nearest, "from": from_, "to": to}
        named |= {"fold": fold, "ranking": ranking, "match": match}
        named["similar"] = similar.digest if isinstance(similar, Image) else similar
        if image is not None:
            box = crop if crop is None or isinstance(crop, str) else ",".join(map(str, crop))
            named["example"] = self._backend.example(_picture(image), box)
        return Results(self._backend, as_parameters(named, filters, safe=bool(safe)), limit)

    def trends(
        self,
        *queries: str,
        mode: _Mode = "text",
        from_: Time = None,
        to: Time = None,
        safe: bool = True,
        **filters: Values,
    ) -> "pandas.DataFrame":
        """Returns for each year its images, and the count and share of up to four queries."""
        import pandas

        from imgsearch.search.results.trend_counts import table

        parameters = as_parameters({"mode": mode, "from": from_, "to": to}, filters, safe=bool(safe))
        return pandas.DataFrame(table(self._backend.trends(queries, parameters)))

    def image(self, digest: str) -> Image:
        """Returns one image by its SHA-256, whether it is safe or not, unless it is blocked."""
        from imgsearch.search.request import values

        return image_of(self._backend, self._backend.details(values.digest("digest", digest)))

    def ingest(self, collection: str, *sources: _Path, classify: bool = True) -> dict[str, Any]:
        """Does what `imgsearch ingest` does, and returns the collection's report, as `status --json` has it.

        If a source or a file fails, the others are indexed and then an error is raised.
        """
        return self._backend.ingest(collection, [os.fspath(source) for source in sources], classify)


def open(place: _Path | None = None) -> Archive:
    """Opens a server by its address, a home by its folder, or by default the home that `IMGSEARCH_HOME` names."""
    if isinstance(place, str) and "://" in place:
        from imgsearch.client.server import Server

        return Archive(Server(place))
    from imgsearch.client.home import Home

    return Archive(Home(None if place is None else Path(place)))


def inspect(file: _Path, url: str = "http://localhost/") -> Iterator[dict[str, Any]]:
    """Yields the captures and references of an ARC, WARC, WACZ or HTML file, as `imgsearch inspect` prints them.

    `url` is where an HTML file is taken to be from. Damage in the file is warned of at its end.
    """
    import warnings

    from imgsearch.archive.discovery import normalise
    from imgsearch.operations.reports.inspection import inspect_file

    flaws: list[str] = []
    yield from inspect_file(normalise(os.fspath(file)), url, Counter(), flaws)
    if flaws:
        warnings.warn(f"{file} is damaged: {'; '.join(flaws)}", stacklevel=2)


def _picture(image: _Path | bytes) -> bytes:
    from imgsearch.search.visual.vectors import read_picture

    return image if isinstance(image, bytes) else read_picture(Path(image))
