"""What `imgsearch.open` gives, and `imgsearch.inspect`."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from imgsearch.client.results import Backend, Image, Results
from imgsearch.core.errors import UserError

if TYPE_CHECKING:
    import pandas

_Path = str | os.PathLike[str]
_Time = str | int | date | None
_Values = str | Iterable[str]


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
        mode: Literal["text", "visual", "hybrid"] = "text",
        from_: _Time = None,
        to: _Time = None,
        site: _Values = (),
        collection: _Values = (),
        type: _Values = (),
        size: _Values = (),
        kind: _Values = (),
        color: _Values = (),
        safe: bool = True,
        fold: bool = False,
        ranking: str | None = None,
        similar: Image | str | None = None,
        image: _Path | bytes | None = None,
        limit: int | None = None,
        has_text: bool | None = None,
        match: Literal["similar", "copies", "both"] = "similar",
        crop: tuple[int, int, int, int] | Literal["auto"] | None = None,
    ) -> Results:
        """All the matches, best first, or the first `limit`. The arguments mean what the API's parameters do.

        `similar` is an indexed image or its digest, and `image` a picture of your own, as a file or as bytes.
        """
        if limit is not None and limit < 0:
            raise UserError(f"limit cannot be {limit}. Give 0 or more, or None for every match.")
        filters = _filters(
            from_=from_,
            to=to,
            site=site,
            collection=collection,
            type=type,
            size=size,
            kind=kind,
            color=color,
            has_text=has_text,
            safe=safe,
            mode=mode,
        )
        box = crop if crop is None or isinstance(crop, str) else ",".join(map(str, crop))
        parameters = {
            "q": query,
            **filters,
            "match": match,
            "fold": str(fold),
            "ranking": ranking,
            "similar": similar.digest if isinstance(similar, Image) else similar,
            "example": None if image is None else self._backend.example(_picture(image), box),
        }
        return Results(self._backend, {name: value for name, value in parameters.items() if value}, limit)

    def trends(self, *queries: str, **filters: Any) -> "pandas.DataFrame":
        """For each year its images, and the count and share of up to four queries. It takes `search`'s filters."""
        import pandas

        from imgsearch.search.results.trend_counts import table

        return pandas.DataFrame(table(self._backend.trends(queries, _filters(**filters))))

    def image(self, digest: str) -> Image:
        """One image by its SHA-256, whether it is safe or not, unless it is blocked."""
        from imgsearch.search.request import values

        return Image._of(self._backend, self._backend.details(values.digest("digest", digest)))

    def ingest(self, collection: str, *sources: _Path, classify: bool = True) -> dict[str, Any]:
        """Does what `imgsearch ingest` does, and returns the collection's report, as `status --json` has it.

        If a source or a file fails, the others are indexed and then an error is raised.
        """
        return self._backend.ingest(collection, [os.fspath(source) for source in sources], classify)


def open(place: _Path | None = None) -> Archive:
    """A server by its address, a home by its folder, or by default the home that `IMGSEARCH_HOME` names."""
    if isinstance(place, str) and "://" in place:
        from imgsearch.client.server import Server

        return Archive(Server(place))
    from imgsearch.client.home import Home

    return Archive(Home(None if place is None else Path(place)))


def inspect(file: _Path, url: str = "http://localhost/") -> Iterator[dict[str, Any]]:
    """The captures and references of an ARC, WARC, WACZ or HTML file, as `imgsearch inspect` prints them.

    `url` is where an HTML file is taken to be from. Damage in the file is warned of at its end.
    """
    import warnings

    from imgsearch.archive.discovery import normalise
    from imgsearch.operations.reports.inspection import inspect_file

    flaws: list[str] = []
    yield from inspect_file(normalise(os.fspath(file)), url, Counter(), flaws)
    if flaws:
        warnings.warn(f"{file} is damaged: {'; '.join(flaws)}", stacklevel=2)


def _filters(
    *,
    from_: _Time = None,
    to: _Time = None,
    site: _Values = (),
    collection: _Values = (),
    type: _Values = (),
    size: _Values = (),
    kind: _Values = (),
    color: _Values = (),
    has_text: bool | None = None,
    safe: bool = True,
    mode: str = "text",
) -> dict[str, str]:
    lists = {"siteSearch": site, "collection": collection, "type": type, "size": size, "kind": kind, "color": color}
    return {
        **{name: values if isinstance(values, str) else ",".join(values) for name, values in lists.items()},
        "from": _timestamp(from_),
        "to": _timestamp(to),
        "hasText": "" if has_text is None else str(has_text),
        "safeSearch": "on" if safe else "off",
        "mode": mode,
    }


def _timestamp(time: _Time) -> str:
    if isinstance(time, datetime):
        return f"{time.astimezone(UTC) if time.tzinfo else time:%Y%m%d%H%M%S}"
    return "" if time is None else str(time)


def _picture(image: _Path | bytes) -> bytes:
    from imgsearch.search.visual.vectors import read_picture

    return image if isinstance(image, bytes) else read_picture(Path(image))
