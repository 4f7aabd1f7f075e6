"""Making and ending takedown requests, and giving verdicts. The commands and the curator's desk both do it here."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow.compute as pc

from imgsearch.core.errors import UserError
from imgsearch.core.policy import Policy, Rule, scoped
from imgsearch.core.settings import Settings
from imgsearch.core.text import storable
from imgsearch.core.urls import without_session
from imgsearch.index.solr import Solr
from imgsearch.operations.takedown.block_impact import Impact, going_sightings, impact
from imgsearch.operations.takedown.drafts import Draft
from imgsearch.operations.takedown.targets import rules_for
from imgsearch.services.solr import solr_url
from imgsearch.store.files import packs
from imgsearch.store.ledger import parts, takedown
from imgsearch.store.ledger.takedown import Request, Taken, Verdict
from imgsearch.store.lookup import look_up
from imgsearch.store.store import open_store

if TYPE_CHECKING:
    from imgsearch.models.encoder import Encoder


@dataclass(frozen=True)
class Outcome:
    """What a request hides, or would."""

    pictures: dict[str, Taken]
    impact: Impact
    is_whole: bool = True  # otherwise the store is so large that the next merge compares the rest of its hashes
    request: int | None = None


class Office:
    """A block acts through the ledger alone. Solr is needed only for look-alikes in a large store."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = open_store(settings)
        self.ledger = self.store.ledger

    def solr(self) -> Solr:
        return Solr(solr_url(self.settings))

    def preview(self, draft: Draft, *, listed: bool = False) -> Outcome:
        """A `listed` outcome names all that the request covers, even what another hides: that one may end."""
        pictures, is_whole = self._find_picture(draft, _views_of(draft.upload))
        rules = scoped([*draft.rules, *(Rule("digest", digest) for digest in pictures)])
        others = () if listed else takedown.rules_of(takedown.requests(self.ledger))
        return Outcome(pictures, impact(self.store, rules, others, listed=listed), is_whole)

    def block(self, draft: Draft, reason: str, user: str | None = None) -> Outcome:
        """The target is hidden first, and the rest of its picture as soon as it is found. A repeat adds no request."""
        if not (reason := storable(reason).strip()):
            raise UserError("A block needs a reason for the audit trail.")
        views = _views_of(draft.upload)  # which refuses a file that is no picture
        repeated = (old.id for old in takedown.requests(self.ledger, reason=reason) if _is_same(old, draft))
        request = next(repeated, None) or takedown.add_rules(
            self.ledger,
            draft.rules,
            reason,
            target=draft.target,
            imported=draft.imported,
            takes_picture=draft.takes_picture,
            user=user,
        )
        try:
            pictures, is_whole = self._find_picture(draft, views)
        except UserError as error:
            saved = f"Request {request} is saved, but the search for its copies failed."
            raise UserError(f"{saved} {error} The next merge repeats it.") from error
        takedown.add_pictures(self.ledger, request, pictures.values(), searched=is_whole)
        in_force = takedown.requests(self.ledger)
        own = takedown.rules_of(other for other in in_force if other.id == request)
        others = takedown.rules_of(other for other in in_force if other.id != request)
        return Outcome(pictures, impact(self.store, own, others), is_whole, request)

    def request(self, number: int) -> Request:
        if not (matching := takedown.requests(self.ledger, also_ended=True, id=number)):
            raise UserError(f"There is no request {number}. `imgsearch blocks` lists those in force.")
        return matching[0]

    def naming(self, draft: Draft, *, also_ended: bool = False) -> list[Request]:
        """Returns the requests that were made for this target, and not those that only cover it."""
        candidates = takedown.requests(self.ledger, also_ended=also_ended, imported=draft.imported)
        return [request for request in candidates if _names(request, draft)]

    def end(self, number: int, reason: str, user: str | None = None) -> None:
        if not takedown.end_request(self.ledger, self.request(number).id, storable(reason).strip(), user):
            raise UserError(f"Request {number} has ended already.")

    def still_hiding(self, target: Policy) -> list[str]:
        """Returns a sentence for each request in force that hides some of what `target` hides, and for the embargo."""
        in_force = takedown.requests(self.ledger)
        hiding = {request.id for request in in_force if overlap(request.policy, target)}
        unsure = [request for request in in_force if request.id not in hiding]
        embargo = replace(takedown.policy(self.ledger, self.settings), rules=frozenset())
        is_embargoed = False
        live = parts.live(self.store.ledger, "sightings", "keys")
        for rows in (rows for going in going_sightings(self.store, live, Policy(), target) for rows in going if rows):
            hiding |= {request.id for request in unsure if not pc.all(request.policy.shows(rows)).as_py()}
            is_embargoed = is_embargoed or not pc.all(embargo.shows(rows)).as_py()
        sentences = [
            f"Request {request.id} still hides it, or part of it: {request.target} ({request.reason})."
            for request in in_force
            if request.id in hiding
        ]
        if is_embargoed:
            sentences.append("The embargo still hides some of its captures.")
        return sentences

    def judge(self, image: str, verdict: Verdict | None, reason: str, user: str | None = None) -> str:
        """`image` is a digest or the viewer's link. Returns the digest."""
        digest = rules_for(image, "digest")[0].key
        is_taken_back = verdict is None and takedown.verdicts(self.ledger).get(digest)  # its image may be withdrawn
        if not is_taken_back and not look_up(self.store, "sightings", [digest]).digests():
            raise UserError(f"The archive has no image {digest}. Check the digest, or paste the viewer's link.")
        takedown.set_verdict(self.ledger, digest, verdict, storable(reason).strip(), user)
        return digest

    def thumbnail(self, digest: str) -> bytes | None:
        """Reads it from the store, whether it is blocked or not. Only the curator's desk may show the result."""
        rows = (row for row in look_up(self.store, "thumbnails", [digest]).rows() if row["pack"])
        return next((packs.read_thumbnail(self.store.folder, packs.address(row)) for row in rows), None)

    def _find_picture(self, draft: Draft, views: dict[str, bytes]) -> tuple[dict[str, Taken], bool]:
        """Returns the images that the draft takes, and whether every hash in the store was compared."""
        if not draft.takes_picture:
            return {}, True
        from imgsearch.search.screening.finder import Case, Finder
        from imgsearch.search.screening.pools import Stored

        stored = Stored(self.store)
        finder = Finder(stored, self.settings, self.solr)
        case = Case(draft.rules)
        for digest, thumbnail in views.items():
            vector = self._encoder.image(thumbnail) if stored.count("vectors") else None
            case.take(finder.upload(digest, thumbnail, vector))
        finder.name([case], stored)
        # The search leads through spared images too, so that sparing one changes nothing else in what a preview showed.
        finder.spread([case], [stored], [list(case.taken)])
        spared = {rule.key for rule in draft.rules if rule.allow}
        return {digest: picture for digest, picture in case.taken.items() if digest not in spared}, stored.is_whole

    @cached_property
    def _encoder(self) -> "Encoder":
        from imgsearch.models.encoder import load_encoder

        return load_encoder(self.settings)


def _views_of(upload: bytes | None) -> dict[str, bytes]:
    """Returns by digest the thumbnail of an upload and, if it is a screenshot, of the picture that stands out in it."""
    if upload is None:
        return {}
    from imgsearch.search.visual.uploads import read_upload

    whole, *standing_out = (thumbnail for _, thumbnail in read_upload(upload, None).views)
    views = {hashlib.sha256(upload).hexdigest(): whole}
    return views | {hashlib.sha256(thumbnail).hexdigest(): thumbnail for thumbnail in standing_out}


def _is_same(request: Request, draft: Draft) -> bool:
    alike = request.takes_picture == draft.takes_picture and request.imported == draft.imported
    return alike and request.rules.keys() == draft.rules.keys()


def _names(request: Request, draft: Draft) -> bool:
    if draft.imported:
        return request.target == draft.target or request.rules.keys() == draft.rules.keys()
    asked = next(iter(draft.rules))
    blocking = {replace(rule, key=without_session(rule.key)) for rule in request.rules if not rule.allow}
    # A folder's request has a rule for the folder's own page too, but was not made for that page.
    return request.target == draft.target or (asked in blocking and min(blocking).kind == asked.kind)


def overlap(one: Policy, other: Policy) -> bool:
    """Tells whether both hide something. It asks only the rules, since the archive may not hold what they name yet."""
    return bool(one.digests & other.digests) or _hides_start_of(one, other) or _hides_start_of(other, one)


def _hides_start_of(one: Policy, other: Policy) -> bool:
    starts = (
        rule.key + ")/" if rule.kind == "host" else rule.key
        for rule in other.rules
        if rule.kind != "digest" and not rule.allow
    )
    return not all(map(one.shows_url, starts))
