"""The curator's desk: the takedown commands and the review of safe search, as a web app.

plugins/imgsearch_desk.py puts it behind Airflow's login. It is the only place that shows a blocked picture.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi import Path as InPath
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from pydantic import Base64Bytes, BaseModel

from imgsearch.core.errors import UserError
from imgsearch.core.policy import Policy, Rule, scoped
from imgsearch.core.settings import Settings
from imgsearch.operations.takedown import drafts, review
from imgsearch.operations.takedown.block_impact import impact
from imgsearch.operations.takedown.office import Office, Outcome, overlap
from imgsearch.search.request import values
from imgsearch.search.visual.vectors import MAX_UPLOAD_BYTES
from imgsearch.store.ledger import takedown

OWN_HEADER = "X-Curators-Desk"  # a page of another site cannot send it, and so cannot act with the curator's cookie

_Number = Annotated[int, InPath(ge=1, lt=2**31)]
_FILES = {file.name: file for file in Path(__file__).with_name("static").iterdir()}
_REQUESTS_AT_ONCE = 50
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'self'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


class Form(BaseModel):
    """The takedown form: a target or an upload, and what was unticked in its preview."""

    target: str = ""
    upload: Base64Bytes | None = None
    exact: bool = False
    reason: str = ""
    spared_images: list[str] = []
    spared_pages: list[str] = []

    def draft(self) -> drafts.Draft:
        if self.upload is not None and len(self.upload) > MAX_UPLOAD_BYTES:
            raise UserError(f"The picture is over the limit of {MAX_UPLOAD_BYTES >> 20} MiB. Shrink it.")
        if self.upload is not None:
            draft = drafts.of_upload(self.upload)
        elif self.target.strip():
            draft = drafts.of_target(self.target, exact=self.exact)
        else:
            raise UserError("Paste a link, an address or a host, or choose a picture.")
        return draft.sparing([values.digest("An image", digest) for digest in self.spared_images], self.spared_pages)


class Ending(BaseModel):
    reason: str = ""


class Judgement(BaseModel):
    verdict: takedown.Verdict | None


def create_desk(settings: Settings, curator: Callable[..., str], catch_up: Callable[[str], bool]) -> FastAPI:
    """`curator` is a FastAPI dependency that returns the user's name, or refuses the request.

    `catch_up` starts merge and index in that user's name, and returns whether it could.
    """
    app = FastAPI(openapi_url=None, dependencies=[Depends(curator), Depends(_refuse_other_sites)])
    app.middleware("http")(_with_headers)
    app.exception_handler(UserError)(_explain)
    app.exception_handler(RequestValidationError)(_explain_form)
    office = cache(lambda: Office(settings))
    user_of_request: Any = Depends(curator)

    @app.get("/")
    def page() -> Response:
        return FileResponse(_FILES["desk.html"])

    @app.get("/static/{name}")
    def static(name: str) -> Response:
        if name not in _FILES:
            raise HTTPException(404)
        return FileResponse(_FILES[name])

    @app.get("/images/{digest}/thumbnail")
    def thumbnail(digest: str) -> Response:
        if (jpeg := office().thumbnail(values.digest("The image", digest))) is None:
            raise HTTPException(404, "This image has no thumbnail.")
        return Response(jpeg, media_type="image/jpeg")

    @app.post("/preview")
    def preview(form: Form) -> dict[str, Any]:
        draft = form.draft()
        return {"described": draft.described} | _listing(office().preview(draft, listed=True), draft.rules)

    @app.post("/requests")
    def block(form: Form, user: str = user_of_request) -> dict[str, Any]:
        outcome = office().block(form.draft(), form.reason, user)
        return {"request": outcome.request, "catchingUp": catch_up(user)} | _counts(outcome)

    @app.get("/requests")
    def requests(q: str = "", ended: bool = False, offset: Annotated[int, Query(ge=0)] = 0) -> dict[str, Any]:
        matching = _matching(takedown.requests(office().ledger, also_ended=ended), q.strip())[::-1]
        shown = matching[offset : offset + _REQUESTS_AT_ONCE]
        return {"total": len(matching), "requests": [_summary(request) for request in shown]}

    @app.get("/requests/{number}")
    def request(number: _Number) -> dict[str, Any]:
        asked = office().request(number)
        outcome = Outcome(asked.pictures, impact(office().store, asked.policy.rules, listed=True))
        audit = [entry._asdict() for entry in takedown.audit_trail(office().ledger, number)]
        return _summary(asked) | _listing(outcome, asked.rules) | {"audit": audit}

    @app.post("/requests/{number}/end")
    def end(number: _Number, ending: Ending, user: str = user_of_request) -> dict[str, Any]:
        office().end(number, ending.reason, user)
        return {"catchingUp": catch_up(user), "stillHiding": office().still_hiding(office().request(number).policy)}

    @app.get("/review")
    def waiting(queue: review.Queue, offset: Annotated[int, Query(ge=0)] = 0) -> dict[str, Any]:
        images, lengths = review.waiting(office(), queue, offset)
        return {"images": images, "lengths": lengths}

    @app.get("/agreement")
    def agreement() -> dict[str, Any]:
        return {standing: asdict(counts) for standing, counts in review.agreement(office()).items()}

    @app.put("/verdicts/{digest}")
    def judge(digest: str, judgement: Judgement, user: str = user_of_request) -> dict[str, Any]:
        office().judge(digest, judgement.verdict, "reviewed at the desk", user)
        if judgement.verdict is None:  # until the index has the models' score again, safe search hides the image
            catch_up(user)
        return {}

    return app


def _refuse_other_sites(request: Request) -> None:
    if request.method != "GET" and OWN_HEADER not in request.headers:
        raise HTTPException(403, f"A change needs the header {OWN_HEADER}.")


async def _with_headers(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await answer(request)
    response.headers.update(_HEADERS)
    return response


def _explain(request: Request, error: Exception) -> Response:
    return JSONResponse({"detail": str(error)}, 400)


def _explain_form(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own reply would repeat the whole upload."""
    return JSONResponse({"detail": " ".join(f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors())}, 400)


def _matching(requests: list[takedown.Request], words: str) -> list[takedown.Request]:
    """Finds requests by their number or their words, or by a target that they cover."""
    if words.removeprefix("#") in {str(request.id) for request in requests}:
        return [request for request in requests if str(request.id) == words.removeprefix("#")]
    target = Policy()
    with suppress(UserError):  # most words are no target
        target = Policy(scoped(drafts.of_target(words).rules))
    return [
        request
        for request in requests
        if words.casefold() in f"{request.target}\n{request.reason}\n{request.user}".casefold()
        or overlap(request.policy, target)
    ]


def _summary(request: takedown.Request) -> dict[str, Any]:
    return {name: getattr(request, name) for name in ("id", "target", "reason", "user", "time", "ended")}


def _counts(outcome: Outcome) -> dict[str, Any]:
    counted = outcome.impact
    return {"hidden": counted.hidden, "changed": counted.changed, "pageCount": counted.pages, "whole": outcome.is_whole}


def _listing(outcome: Outcome, rules: dict[Rule, str]) -> dict[str, Any]:
    """An image or a page is `optional` if the request can do without it. The target itself is not."""
    by_address = Policy(scoped(rules))
    images = [
        asdict(image)
        | {"digest": digest, "optional": Rule("digest", digest) not in rules}
        | {"relation": outcome.pictures[digest].relation if digest in outcome.pictures else None}
        for digest, image in outcome.impact.listed_images.items()
    ]
    pages = [
        asdict(page)
        | {"surt": surt, "blocked": not by_address.shows_url(surt), "optional": Rule("url", surt) not in rules}
        for surt, page in sorted(outcome.impact.listed_pages.items())
    ]
    images.sort(key=lambda image: (image["relation"] != "named", image["stays"], image["url"]))
    return _counts(outcome) | {"images": images, "pages": pages}
