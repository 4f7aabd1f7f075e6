"""Puts a search's results in order: its matches first, and then the nearest."""

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import Any

from imgsearch.search.matching.filters import among, once, without
from imgsearch.search.matching.plan import Plan
from imgsearch.search.matching.ranking import (
    HIT_FIELDS,
    Hit,
    arrange,
    by_closeness,
    by_score,
    digests_of,
    head_size,
    unscored,
    untied,
)
from imgsearch.search.matching.sections import Listed, Queried, Section, descending
from imgsearch.search.matching.sighted import Sighted
from imgsearch.search.reader import Document, Reader
from imgsearch.search.visual.copies import OLDEST_FIRST
from imgsearch.search.visual.lookalikes import Further, LookalikeFinder, Lookalikes

_MOST_COPIES = 1000  # more than the candidates that are checked
_FLAGGED_FIELDS = f"{HIT_FIELDS},isWorded:exists(query($isWorded)),isNamed:exists(query($isNamed))"


@dataclass(frozen=True)
class Order:
    matches: Sequence[Section]
    nearest: Sequence[Section] = ()
    lookalikes: Lookalikes = field(default_factory=Lookalikes)
    only_alike: frozenset[str] = frozenset()  # the digests of the matches that lack some of the words
    copies: frozenset[str] = frozenset()
    text_matches: int | None = None  # how many match by their words, unless all do


@dataclass(frozen=True)
class _Rest:
    """The hits that are not listed: by how much of the query they have."""

    named: Queried
    unnamed: Queried
    worded: Queried  # both of those
    partial: Queried
    alike: Sequence[Queried] = ()  # further matches by appearance, which `unnamed` and `partial` then lack


class Orderer:
    def __init__(self, reader: Reader, lookalikes: LookalikeFinder, threads: Executor) -> None:
        self._reader = reader
        self._lookalikes = lookalikes
        self._threads = threads

    def order(self, plan: Plan, fields: str | None = None) -> Order:
        """Returns the sections of a search. With `fields`, it may fetch the request's page along with the hits."""
        sort = _sort(plan)
        if not plan.has_nearest:
            return Order([Queried({**plan.text, **sort})] if sort else self._by_text(plan, fields))
        order = self._by_picture(plan, sort) if plan.is_by_picture else self._by_words_and_looks(plan)
        if order.lookalikes.is_cut:  # the nearest would stand where the other matches belong
            order = replace(order, nearest=())
        if not sort:
            return order
        copies = order.matches[:1] if order.copies else []
        others = Queried({**plan.matching(order.lookalikes.clauses), **sort}, _excluding(order.copies))
        return replace(order, matches=[*copies, others])

    def _by_text(self, plan: Plan, fields: str | None) -> list[Section]:
        size = head_size(plan.ranking) if plan.query.terms else 0
        if not size:
            return [Queried(plan.text)]
        # If the page is half of the hits or more, a second request costs more than the other half's fields.
        if 2 * min(plan.request.limit, size - plan.request.offset) < size:
            fields = None
        text, total = best(self._reader, plan.text, plan.filters, fields or HIT_FIELDS, size)
        hits = arrange(plan.ranking, text, [])
        rest = Queried(plan.text, _excluding(digests_of(hits)), total - len(text), _scale(text, hits))
        return descending([Listed(hits, is_fetched=bool(fields)), rest])

    def _by_picture(self, plan: Plan, sort: Mapping[str, Any]) -> Order:
        lookalikes = self._lookalikes.find(plan)
        copies: list[Document] = []
        if plan.copies:
            is_sighted = bool(Sighted.of(plan.request, plan.query))
            oldest_first = _by_shown_time(plan, "asc") if is_sighted else {"sort": OLDEST_FIRST}
            asked = {"q": plan.copies, **(sort or oldest_first)}
            copies, _ = self._reader.find(asked, plan.filters, fl=HIT_FIELDS, rows=_MOST_COPIES)
        digests = frozenset(digests_of(copies))
        alike = [hit for hit in lookalikes.matches if hit["imgDigest"] not in digests]
        nearest = [hit for hit in lookalikes.nearest if hit["imgDigest"] not in digests]
        matches: list[Section] = [Listed([hit | {"score": 1.0} for hit in copies]), Listed(alike)]
        if further := lookalikes.further:
            others = _further_section(further, _excluding(digests), further.count - len(further.among(digests)))
            matches.append(replace(others, highest=lookalikes.matches[-1]["score"]))
        only_alike = frozenset() if plan.query.terms else digests.union(digests_of(alike))
        return Order(matches, [Listed(nearest)], lookalikes, only_alike, digests)

    def _by_words_and_looks(self, plan: Plan) -> Order:
        """Orders by score, except that no image that only looks like the query stands above one that it names."""
        flagged = {**plan.text, "isWorded": plan.worded, "isNamed": plan.named}
        finding = self._threads.submit(best, self._reader, flagged, plan.filters, _FLAGGED_FIELDS, plan.ranking.head)
        lookalikes = self._lookalikes.find(plan)
        head, total = finding.result()
        further = lookalikes.further
        alike = [*lookalikes.matches, *(further.among(digests_of(head)) if further else ())]
        visual = [*alike, *lookalikes.nearest]
        text = [*head, *self._others_with_words(plan, flagged, head, visual)] if total > len(head) else head
        is_by_looks = plan.mode == "visual" and plan.target and not plan.addressed
        hits = by_closeness(head, visual) if is_by_looks else arrange(plan.ranking, head, visual)
        rest = self._rest(plan, text, total, _scale(head, hits))
        if further:
            rest = self._with_further(rest, plan, further, text, _scale(alike, hits))

        worded = {hit["imgDigest"] for hit in text if hit["isWorded"]}
        named = {hit["imgDigest"] for hit in text if hit["isNamed"]}
        only_alike = frozenset(digests_of(alike)) - worded
        matches = [hit for hit in hits if hit["imgDigest"] in worded or hit["imgDigest"] in only_alike]
        nearest = [hit for hit in hits if hit["imgDigest"] not in worded and hit["imgDigest"] not in only_alike]

        sections: list[Section] = [Listed(matches), rest.worded]
        if only_alike or further:
            places = [place for place, hit in enumerate(matches, 1) if hit["imgDigest"] in named]
            end = len(matches) if rest.named.size else max(places, default=0)
            first = [hit for hit in matches[:end] if hit["imgDigest"] in worded]
            second = [hit for hit in matches[:end] if hit["imgDigest"] in only_alike] + matches[end:]
            # By appearance, the further matches stand above the listed ones that have only the words.
            unlike = worded.difference(digests_of(alike)) if is_by_looks and further else set()
            last = [hit for hit in second if hit["imgDigest"] in unlike]
            second = [hit for hit in second if hit["imgDigest"] not in unlike]
            sections = [Listed(first), rest.named, Listed(second), *rest.alike, Listed(last), rest.unnamed]
        sections = descending([*sections, Listed(nearest), rest.partial])
        text_matches = len(worded) + (rest.worded.size or 0)
        return Order(sections[:-2], sections[-2:], lookalikes, only_alike, text_matches=text_matches)

    def _others_with_words(
        self, plan: Plan, flagged: Mapping[str, Any], head: Sequence[Hit], visual: Sequence[Hit]
    ) -> Sequence[Hit]:
        """Returns the text hits among `visual` that `head` lacks."""
        if not (others := set(digests_of(visual)).difference(digests_of(head))):
            return []
        filters = [*plan.filters, once(among("imgDigest", others))]
        return self._reader.find(unscored(flagged), filters, fl=_FLAGGED_FIELDS, rows=len(others))[0]

    def _rest(self, plan: Plan, listed: Sequence[Hit], total: int, scale: float) -> _Rest:
        unlisted = _excluding(digests_of(listed))
        named = worded = 0
        if total > len(listed):
            facets = {"named": {"type": "query", "q": once(plan.named)}}
            counting = {"q": plan.worded, "json.facet": json.dumps(facets)}
            reply = self._reader.select(counting, [*plan.filters, *unlisted], rows=0)
            worded = reply["response"]["numFound"]
            named = reply["facets"].get("named", {}).get("count", 0)

        def section(clause: str, size: int) -> Queried:
            return Queried(plan.text, [*unlisted, once(clause)], max(0, size), scale)

        return _Rest(
            named=section(plan.named, named),
            unnamed=section(f"+({plan.worded}) -({plan.named})", worded - named),
            worded=section(plan.worded, worded),
            partial=section(f"*:* -({plan.worded})", total - len(listed) - worded),
        )

    def _with_further(self, rest: _Rest, plan: Plan, further: Further, listed: Sequence[Hit], scale: float) -> _Rest:
        """Gives the further matches by appearance a section of their own, but for those that the query names."""
        unlisted = _excluding(digests_of(listed))
        clauses = {"named": once(plan.named), "worded": once(plan.worded), "text": "{!bool cache=false must=$text}"}
        facets = {name: {"type": "query", "q": clause} for name, clause in clauses.items()}
        counting = {**unscored(plan.text), "q": "*:*", "text": plan.text["q"], "json.facet": json.dumps(facets)}
        reply = self._reader.select(counting, [*further.graph.filters, *further.filters, *unlisted], rows=0)
        named, worded, text = (reply["facets"].get(name, {}).get("count", 0) for name in clauses)

        def without_further(section: Queried, count: int) -> Queried:
            filters = [*section.filters, once(f"*:* -({further.clause})")]
            return replace(section, filters=filters, size=max(0, (section.size or 0) - count)) if count else section

        unnamed = [*unlisted, once(f"*:* -({plan.named})")]
        alike = _further_section(further, unnamed, reply["response"]["numFound"] - named)
        return replace(
            rest,
            unnamed=without_further(rest.unnamed, worded - named),
            partial=without_further(rest.partial, text - worded),
            alike=[replace(alike, scale=scale, lowest=further.least * scale)],
        )


def _further_section(further: Further, filters: Sequence[str], size: int) -> Queried:
    return Queried(further.graph.by_cosine, [*further.graph.filters, *further.filters, *filters], size)


def best(
    reader: Reader, text: Mapping[str, Any], filters: Sequence[str], fields: str, size: int
) -> tuple[Sequence[Hit], int]:
    """Returns the first `size` matches of `text` with their scores, and the number of all."""
    hits, total = reader.find(by_score(text, size), filters, fl=f"{fields},score")
    if (first := untied(hits, total, size)) is not None:
        return first, total
    return reader.find(text, filters, fl=f"{fields},score", rows=size)


def _sort(plan: Plan) -> dict[str, Any]:
    """Returns Solr's parameters for the query's `sort:`, or none if results go by their scores."""
    sort = plan.query.sort
    if not sort or sort == "score desc":
        return {}
    name, direction = sort.split()
    if name == "imgTstamp":
        return _by_shown_time(plan, direction)
    return {"sort": sort if name == "imgDigest" else f"{sort},imgDigest asc"}


def _by_shown_time(plan: Plan, direction: str) -> dict[str, Any]:
    """Returns Solr's parameters for a sort by the date that each result shows, which follows the filters."""
    if not plan.index.has("ownSighting"):
        return {"sort": f"imgTstamp {direction},imgDigest asc"}
    shown_time, parameters = Sighted.of(plan.request, plan.query).shown_time()
    return {"sort": f"{shown_time} {direction},imgDigest asc", **parameters}


def _excluding(digests: Sequence[str] | frozenset[str]) -> list[str]:
    return [once(without("imgDigest", digests))] if digests else []


def _scale(given: Sequence[Hit], hits: Sequence[Hit]) -> float:
    """Returns the factor that brings the score of the last given hit to its score among the arranged hits."""
    if not given or not given[-1]["score"]:
        return 1.0
    last = next(hit for hit in hits if hit["imgDigest"] == given[-1]["imgDigest"])
    return float(max(0, last["score"]) / given[-1]["score"])
