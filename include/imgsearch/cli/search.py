"""`imgsearch search`, and the options that it shares with `export`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from imgsearch.search.service import Searcher


def _filter(name: str, description: str, metavar: str) -> Any:
    return typer.Option(name, help=description, metavar=metavar, rich_help_panel="Filters")


Start = Annotated[str | None, _filter("--from", "Captured at or after: yyyy up to yyyyMMddHHmmss.", "DATE")]
End = Annotated[str | None, _filter("--to", "Captured at or before.", "DATE")]
Sites = Annotated[list[str] | None, _filter("--site", "A page's host; *.host includes subdomains.", "HOST")]
Collections = Annotated[list[str] | None, _filter("--collection", "A collection's name.", "NAME")]
Types = Annotated[list[str] | None, _filter("--type", "jpg, png, gif, webp, svg, ...", "TYPE")]
Sizes = Annotated[list[str] | None, _filter("--size", "sm, md or lg.", "SIZE")]
Kinds = Annotated[list[str] | None, _filter("--kind", "photo or drawing.", "KIND")]
Colors = Annotated[list[str] | None, _filter("--color", "A dominant colour, or bw for black and white.", "COLOR")]
Mode = Annotated[str, typer.Option(help="text, visual (what the picture shows) or hybrid (both).")]
Similar = Annotated[str | None, typer.Option(metavar="DIGEST", help="Find images that look like this one.")]
Picture = Annotated[Path | None, typer.Option(metavar="FILE", help="Find images that look like this picture.")]
HasText = Annotated[bool | None, _filter("--has-text/--no-text", "With or without drawn words.", "")]
Match = Annotated[str, typer.Option(help="By a picture: similar, copies (the same picture, oldest first) or both.")]
Crop = Annotated[str | None, typer.Option(metavar="BOX", help="The part of --image: left,top,width,height, or auto.")]
RankingName = Annotated[str | None, typer.Option(metavar="NAME", help="A named ranking, such as arquivo.")]
Fold = Annotated[bool, typer.Option("--fold", help="One result for each group of near-duplicates.")]

_PARAMETERS = {
    "query": "q",
    "start": "from",
    "end": "to",
    "site": "siteSearch",
    "limit": "maxItems",
    "has_text": "hasText",
}
_NO_PARAMETERS = ("as_json", "format", "safe", "image", "thumbnails", "queries")


def search(
    query: Annotated[list[str] | None, typer.Argument(help='Words, "phrases", -not, OR, pre*, alt:, site:.')] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the API's reply.")] = False,
    mode: Mode = "text",
    similar: Similar = None,
    ranking: RankingName = None,
    fold: Fold = False,
    safe: Annotated[bool, typer.Option(help="Hide unsafe and unclassified images.")] = True,
    offset: Annotated[int, typer.Option(min=0, help="Results to skip.")] = 0,
    limit: Annotated[int, typer.Option("--limit", "-n", min=0, max=200, help="Results to show.")] = 50,
    start: Start = None,
    end: End = None,
    site: Sites = None,
    collection: Collections = None,
    type: Types = None,
    size: Sizes = None,
    kind: Kinds = None,
    color: Colors = None,
    image: Picture = None,
    match: Match = "similar",
    crop: Crop = None,
    has_text: HasText = None,
) -> None:
    """Search the images."""
    parameters = api_parameters(locals())

    import orjson

    from imgsearch.core.progress import printable, say
    from imgsearch.search.results.links import Links
    from imgsearch.search.results.reply import answer

    searcher = open_searcher(parameters)
    parameters = with_picture(searcher, parameters, image)
    reply = answer(
        searcher,
        parameters if as_json else parameters | {"countHidden": "true", "more": "imgText"},
        Links.of(searcher.settings).base,
    )
    if as_json:
        sys.stdout.buffer.write(orjson.dumps(reply, option=orjson.OPT_APPEND_NEWLINE))
    else:
        _show(reply)
    if "hiddenUnsafe" in reply:
        say(f"Safe search hid {reply['hiddenUnsafe']:,} more as unsafe. --no-safe shows them.", "yellow")
    if "hint" in reply:
        say(reply["hint"], "yellow")
    if reply.get("textMatches") == 0 and reply["totalItems"]:
        say("No image's words match, so these are by appearance.", "yellow")
    if "suggestion" in reply:
        say(f"Did you mean: {printable(reply['suggestion'])}", "yellow")


def api_parameters(options: dict[str, Any]) -> dict[str, str]:
    """A command's options as the API's parameters, so that one parser reads both."""
    parameters = {
        _PARAMETERS.get(name, name): (" " if name == "query" else ",").join(value)
        if isinstance(value, list)
        else str(value)
        for name, value in options.items()
        if (value or (name in ("limit", "has_text") and value is not None)) and name not in _NO_PARAMETERS
    }
    return parameters | ({"safeSearch": "off"} if options["safe"] is False else {})


def open_searcher(parameters: dict[str, str]) -> "Searcher":
    """Reads the parameters first, so that a typing error does not wait for Solr to start."""
    from imgsearch.core.settings import load_settings
    from imgsearch.search.request.parameters import parse_request
    from imgsearch.search.request.query import parse_query
    from imgsearch.services.searcher import home_searcher

    parse_query(parse_request(parameters | {"match": "similar"}).q)
    return home_searcher(load_settings())


def with_picture(searcher: "Searcher", parameters: dict[str, str], file: Path | None) -> dict[str, str]:
    from imgsearch.search.visual.vectors import read_picture

    rest = {
        name: value for name, value in parameters.items() if name != "crop" and (name, value) != ("match", "similar")
    }
    return rest | {"example": searcher.example(read_picture(file), parameters.get("crop"))[0]} if file else rest


def _show(reply: dict[str, Any]) -> None:
    from rich.console import Console

    from imgsearch.core.progress import printable, say

    out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    for rank, item in enumerate(reply["responseItems"], reply["offset"] + 1):
        words = [text for name in ("imgTitle", "imgAlt", "imgCaption", "imgText") for text in item.get(name, [])]
        title = printable(words[0] if words else item.get("pageTitle", "(no text)"))
        day = item["imgTstamp"]
        facts = [f"{day[:4]}-{day[4:6]}-{day[6:8]}", f"{item['imgWidth']}×{item['imgHeight']}", *item["collection"]]
        if item.get("isCopy"):
            facts.append("this picture")
        if "screenshotOf" in item:
            facts.append("screenshot")
        if item.get("versions", 1) > 1:
            facts.append(f"{item['versions']} versions")
        out.print(f"{rank:3}. {title[:110]}{'…' * (len(title) > 110)}", style="bold")
        out.print(f"     {printable(item['imgSrc'])}", style="cyan")
        if "pageURL" in item:
            out.print(f"     on {printable(item['pageURL'])}")
        out.print(f"     {printable(', '.join(facts))}, {item['imgDigest']}", style="dim")
    shown, total = reply["numberOfResponseItems"], reply["totalItems"]
    further = f" --offset {reply['offset'] + shown} shows more." if reply["offset"] + shown < total else ""
    say(f"{shown:,} of {total:,} {'image' if total == 1 else 'images'}.{further}" if total else "No images match.")
