"""The pages, with the archive's own name, colours and language, and what a link to them unfurls as."""

import mimetypes
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse
from jinja2 import Environment, PackageLoader
from PIL import ImageColor

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.search.results import reply
from imgsearch.search.results.links import Links
from imgsearch.search.service import Searcher
from imgsearch.web.images import SANDBOX
from imgsearch.web.replies import TheLinks, TheSearcher
from imgsearch.web.texts import Texts

router = APIRouter(include_in_schema=False)

_templates = Environment(loader=PackageLoader("imgsearch.web"), autoescape=True, trim_blocks=True, lstrip_blocks=True)
_LONGEST_TITLE = 200
_OWN_LOGO = Path(__file__).parent / "static/icon.svg"


class Pages:
    def __init__(self, settings: Settings) -> None:
        self.site = settings.site
        self.texts = Texts(settings)
        self.logo = settings.home / self.site.logo.expanduser() if self.site.logo else _OWN_LOGO
        media_type = mimetypes.guess_type(self.logo)[0] or ""
        if not (self.logo.is_file() and media_type.startswith("image/")):
            raise UserError(
                f"Setting site.logo is {self.logo}, which is no image file. A relative path is in the home."
            )

    def render(self, template: str, media_type: str, **values: Any) -> Response:
        text = _templates.get_template(template).render(site=self.site, name=self.site.name or "imgsearch", **values)
        return Response(text, media_type=media_type, headers={"Vary": "Accept-Language"})


def _pages(request: Request) -> Pages:
    pages: Pages = request.app.state.pages
    return pages


@router.api_route("/", methods=["GET", "HEAD"])
def search_page(
    request: Request, searcher: TheSearcher, links: TheLinks, lang: str = "", image: str = "", capture: str = ""
) -> Response:
    pages = _pages(request)
    language = pages.texts.choose_language(lang, request.headers.get("accept-language", ""))
    given = {"language": language, "languages": pages.texts.names, "texts": pages.texts.of(language)}
    given |= pages.site.model_dump(include={"name", "terms", "contact", "report"})
    preview = _link_preview(searcher, links, image, capture) if image else {}
    return pages.render("index.html", "text/html", given=given, preview=preview)


@router.api_route("/docs", methods=["GET", "HEAD"])
def docs_page(request: Request) -> Response:
    return _pages(request).render("docs.html", "text/html")


@router.get("/opensearch.xml")
def description(request: Request, links: TheLinks) -> Response:
    return _pages(request).render("opensearch.xml", "application/opensearchdescription+xml", base=links.base)


@router.get("/site.css")
def colours(request: Request) -> Response:
    pages = _pages(request)
    red, green, blue, *_ = ImageColor.getrgb(pages.site.accent or "black")
    brightness = 0.3 * red + 0.59 * green + 0.11 * blue
    return pages.render("site.css", "text/css", is_pale=brightness > 140)


@router.get("/logo")
def logo(request: Request) -> Response:
    return FileResponse(_pages(request).logo, headers={"Content-Security-Policy": SANDBOX})


def _link_preview(searcher: Searcher, links: Links, digest: str, capture: str) -> dict[str, str]:
    """Returns Open Graph's facts of a capture. There are none if the image is blocked or safe search hides it."""
    try:
        details = reply.details(searcher, digest, {"capture": capture}, links)
    except (UserError, OSError):  # the page itself must load, and it will say what is wrong
        return {}
    if "safe" not in details or details["flagged"]:
        return {}
    shown = details["shown"]
    titles = [shown.get("imgCaption"), shown.get("imgAlt"), shown.get("imgTitle"), *details.get("imgText", ())]
    title = next(filter(None, titles), None) or details.get("pageTitle") or details["imgSrc"]
    return {
        "title": title[:_LONGEST_TITLE],
        "description": " · ".join(filter(None, [shown["site"], shown["time"][:4]])),
        "image": details["imgLinkToThumbnail"],
        "url": details["permanentLink"],
    }
