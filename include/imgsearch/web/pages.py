"""The pages, with the archive's own name, colours and language, and what a link to them unfurls as."""

import mimetypes
from contextlib import suppress
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse
from jinja2 import Environment, PackageLoader
from PIL import ImageColor

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.search.results.links import Links
from imgsearch.search.service import Searcher
from imgsearch.web.images import SANDBOX
from imgsearch.web.replies import TheLinks, TheSearcher
from imgsearch.web.texts import Texts

router = APIRouter(include_in_schema=False)

_templates = Environment(loader=PackageLoader("imgsearch.web"), autoescape=True, trim_blocks=True, lstrip_blocks=True)
_LONGEST_TITLE = 200


class Pages:
    def __init__(self, settings: Settings) -> None:
        self.site, self.texts = settings.site, Texts(settings)
        self.logo = (
            settings.home / self.site.logo.expanduser() if self.site.logo else Path(__file__).parent / "static/icon.svg"
        )
        if not (self.logo.is_file() and (mimetypes.guess_type(self.logo)[0] or "").startswith("image/")):
            raise UserError(
                f"Setting site.logo is {self.logo}, which is no image file. A relative path is in the home."
            )

    def render(self, template: str, media_type: str, **values: Any) -> Response:
        text = _templates.get_template(template).render(site=self.site, name=self.site.name or "imgsearch", **values)
        return Response(text, media_type=media_type, headers={"Vary": "Accept-Language"})


@router.api_route("/", methods=["GET", "HEAD"])
def search_page(request: Request, searcher: TheSearcher, links: TheLinks, lang: str = "", image: str = "") -> Response:
    pages: Pages = request.app.state.pages
    language = pages.texts.chosen(lang, request.headers.get("accept-language", ""))
    given = {"language": language, "languages": pages.texts.names, "texts": pages.texts.of(language)}
    given |= pages.site.model_dump(include={"name", "terms", "contact", "report"})
    return pages.render("index.html", "text/html", given=given, shared=image and _shared(searcher, links, image))


@router.api_route("/docs", methods=["GET", "HEAD"])
def docs_page(request: Request) -> Response:
    return request.app.state.pages.render("docs.html", "text/html")


@router.get("/opensearch.xml")
def description(request: Request, links: TheLinks) -> Response:
    return request.app.state.pages.render("opensearch.xml", "application/opensearchdescription+xml", base=links.base)


@router.get("/site.css")
def colours(request: Request) -> Response:
    red, green, blue, *_ = ImageColor.getrgb(request.app.state.pages.site.accent or "black")
    return request.app.state.pages.render("site.css", "text/css", is_pale=0.3 * red + 0.59 * green + 0.11 * blue > 140)


@router.get("/logo")
def logo(request: Request) -> Response:
    return FileResponse(request.app.state.pages.logo, headers={"Content-Security-Policy": SANDBOX})


def _shared(searcher: Searcher, links: Links, digest: str) -> dict[str, str] | None:
    """Open Graph's facts, unless the image is blocked or safe search hides it."""
    with suppress(UserError):
        found = searcher.image(digest)
        if found["unsafe"] is not None and found["unsafe"] < searcher.settings.unsafe_threshold:
            texts = [text for name in ("imgCaption", "imgAlt", "imgTitle", "imgText") for text in found.get(name, ())]
            title = [*texts, found.get("pageTitle") or found["imgSrc"]][0][:_LONGEST_TITLE]
            origin = " · ".join(filter(None, [found.get("pageHost"), str(found["imgTstamp"])[:4]]))
            digest = found["imgDigest"]
            return {
                "title": title,
                "description": origin,
                "image": links.thumbnail(digest),
                "url": links.permanent(digest),
            }
    return None
