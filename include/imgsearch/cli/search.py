"""`imgsearch search`."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from imgsearch.cli import options
from imgsearch.client.arguments import as_parameters
from imgsearch.core.progress import printable, say

if TYPE_CHECKING:
    from imgsearch.search.service import Searcher

_LONGEST_TITLE = 110
_MATCHED_BY = {("appearance",): "by appearance", ("words", "appearance"): "by words and appearance"}


@options.with_filters
def search(
    query: Annotated[list[str] | None, typer.Argument(help='Words, "phrases", -not, OR, pre*, alt:, site:.')] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the API's reply.")] = False,
    mode: options.Mode = "text",
    nearest: Annotated[bool, typer.Option("--nearest", help="After the matches, show the weaker results.")] = False,
    similar: options.Similar = None,
    ranking: options.RankingName = None,
    fold: options.Fold = False,
    safe: Annotated[bool, typer.Option(help="Hide unsafe and unclassified images.")] = True,
    offset: Annotated[int, typer.Option(min=0, help="Results to skip.")] = 0,
    limit: Annotated[int, typer.Option("--limit", "-n", min=0, max=200, help="Results to show.")] = 50,
    image: options.Picture = None,
    match: options.Match = "similar",
    crop: options.Crop = None,
    start: options.Start = None,
    end: options.End = None,
    **filters: Any,
) -> None:
    """Search the images."""
    import orjson

    from imgsearch.search.results.links import Links
    from imgsearch.search.results.reply import answer

    named: dict[str, object] = {"q": " ".join(query or ()), "mode": mode, "nearest": nearest, "from": start, "to": end}
    named |= {"similar": similar, "match": match, "ranking": ranking, "fold": fold, "offset": offset, "maxItems": limit}
    if not as_json:
        named |= {"countHidden": True, "more": "imgText,shown"}
    parameters = as_parameters(named, filters, safe=safe)
    searcher = open_searcher(parameters)
    reply = answer(searcher, parameters | by_picture(searcher, image, crop), Links.of(searcher.settings).base)
    if as_json:
        sys.stdout.buffer.write(orjson.dumps(reply, option=orjson.OPT_APPEND_NEWLINE))
    else:
        _print_results(reply)
        say(_summary(reply, with_nearest=nearest))
        if not reply["totalItems"] and reply.get("nearestItems") and not nearest:
            say("--nearest shows the weaker results.")
    for notice in _notices(reply):
        say(notice, "yellow")


def open_searcher(parameters: Mapping[str, str]) -> "Searcher":
    """Reads the parameters first, so that a typing error does not wait for Solr to start."""
    from imgsearch.core.settings import load_settings
    from imgsearch.search.request.parameters import parse_request
    from imgsearch.search.request.query import parse_query
    from imgsearch.services.searcher import home_searcher

    parse_query(parse_request({**parameters, "match": "similar"}).q)  # a picture's `example` comes later
    return home_searcher(load_settings())


def by_picture(searcher: "Searcher", file: Path | None, crop: str | None) -> dict[str, str]:
    """Returns the parameter that stands for `--image`, if that is given."""
    from imgsearch.search.visual.vectors import read_picture

    return {"example": searcher.example(read_picture(file), crop)[0]} if file else {}


def _print_results(reply: dict[str, Any]) -> None:
    from rich.console import Console

    out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    among_nearest = False
    for rank, item in enumerate(reply["responseItems"], reply["offset"] + 1):
        if item.get("matchedBy") == ["nearest"] and not among_nearest:
            among_nearest = True
            out.print("The nearest, which do not match:", style="yellow")
        out.print(f"{rank:3}. {_title(item)}", style="bold")
        out.print(f"     {printable(item['imgSrc'])}", style="cyan")
        if "pageURL" in item:
            out.print(f"     on {printable(item['pageURL'])}{_about_page(item)}")
        out.print(f"     {printable(', '.join(_facts(item)))}, {item['imgDigest']}", style="dim")


def _title(item: dict[str, Any]) -> str:
    texts = [item["shown"].get(name) for name in ("imgTitle", "imgAlt", "imgCaption")]
    title = printable(next(filter(None, [*texts, *item.get("imgText", ()), item.get("pageTitle")]), "(no text)"))
    return title if len(title) <= _LONGEST_TITLE else f"{title[:_LONGEST_TITLE]}…"


def _about_page(item: dict[str, Any]) -> str:
    text = f", page {item['pageNumber']}" if "pageNumber" in item else ""
    if "pageUncertain" in item:
        text += f" (uncertain: captured in {item['pageTstamp'][:4]}, and the image in {item['imgTstamp'][:4]})"
    return text


def _facts(item: dict[str, Any]) -> list[str]:
    time = item["shown"]["time"]
    size = f"{item['imgWidth']}×{item['imgHeight']}"
    facts = [f"{time[:4]}-{time[4:6]}-{time[6:8]}", size, item["shown"]["collection"]]
    if item.get("isCopy"):
        facts.append("this picture")
    elif how := _MATCHED_BY.get(tuple(item.get("matchedBy", ()))):
        facts.append(how)
    if "missingWords" in item:
        facts.append(f"lacks {' '.join(item['missingWords'])}")
    if "screenshotOf" in item:
        facts.append("screenshot")
    if item.get("versions", 1) > 1:
        facts.append(f"{item['versions']} versions")
    return facts


def _summary(reply: dict[str, Any], *, with_nearest: bool) -> str:
    total = reply["totalItems"]
    nearest = sum(item.get("matchedBy") == ["nearest"] for item in reply["responseItems"])
    about = "about " if reply.get("totalIsEstimate") else ""
    noun = "image" if total == 1 else "images"
    text = f"{reply['numberOfResponseItems'] - nearest:,} of {about}{total:,} {noun}." if total else "No images match."
    if nearest:
        text += f" {nearest:,} of the {reply['nearestItems']:,} nearest."
    end = reply["offset"] + reply["numberOfResponseItems"]
    listed = total + reply.get("nearestItems", 0) if with_nearest else total
    if end < reply.get("cutAt", listed):
        text += f" --offset {end} shows more."
    return text


def _notices(reply: dict[str, Any]) -> list[str]:
    notices = []
    if "hiddenUnsafe" in reply:
        notices.append(f"Safe search hid {reply['hiddenUnsafe']:,} more as unsafe. --no-safe shows them.")
    if "hint" in reply:
        notices.append(reply["hint"])
    if reply.get("textMatches") == 0 and reply["totalItems"]:
        notices.append("No image has all these words, so the matches are by appearance.")
    if "cutAt" in reply:
        notices.append(f"Only the best {reply['cutAt']:,} matches by appearance can be listed and sorted.")
    if reply.get("copiesAreComplete") is False:
        notices.append("Not every look-alike was checked, so there may be more copies, and older ones.")
    if "suggestion" in reply:
        notices.append(f"Did you mean: {reply['suggestion']}")
    return notices
