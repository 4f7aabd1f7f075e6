"""What a request asks of the index: which images match it, and under which filters."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from imgsearch.migrations.index_format import IndexFormat
from imgsearch.models.encoder import Target
from imgsearch.search.guard import Guard
from imgsearch.search.matching import filters, sighted
from imgsearch.search.matching.ranking import (
    NAMING_FIELDS,
    Ranking,
    having,
    only_ranking,
    telling_terms,
    text_parameters,
)
from imgsearch.search.request.parameters import SearchRequest
from imgsearch.search.request.query import Query, Term

_TOGETHER = f"{{!lucene tag={sighted.TAG}}}"


@dataclass(frozen=True)
class Plan:
    request: SearchRequest
    query: Query
    ranking: Ranking
    guard: Guard
    index: IndexFormat
    safe: bool
    mode: str = "text"  # the one that the reply names
    has_nearest: bool = False  # whether results are split into matches and the nearest; the rule of text mode has none
    target: Target | None = None  # what a match by appearance looks like
    copies: str | None = None  # the clause for the copies of a picture, if those are asked for
    copies_are_complete: bool | None = None
    hint: str | None = None
    more_filters: list[str] = field(default_factory=list)

    @property
    def is_by_picture(self) -> bool:
        return bool(self.request.similar or self.request.example)

    @cached_property
    def filters(self) -> list[str]:
        """Every filter that a result passes."""
        return [*self.guard.filters(safe=self.safe), *self.typed, *self.chosen, *self.more_filters]

    @property
    def filters_one_by_one(self) -> list[str]:
        """The filters, without the demand that the site, collection and dates in the parameters share a sighting."""
        return [clause for clause in self.filters if not clause.startswith(_TOGETHER)]

    @cached_property
    def typed(self) -> list[str]:
        """The filters in the query. Words that are added to a picture are all demanded."""
        together = sighted.Sighted.of(SearchRequest(), self.query).clauses()
        return [*filters.typed(self.query, self.index, all_words=self.is_by_picture), *together]

    @cached_property
    def chosen(self) -> list[str]:
        """The filters among the parameters, tagged so that the facets can leave each out."""
        if not (clauses := filters.chosen(self.request, self.index)):
            return []
        together = sighted.Sighted.of(self.request, self.query).clauses()
        return [*clauses, *(_TOGETHER + clause for clause in together)]

    @cached_property
    def text(self) -> dict[str, Any]:
        """Solr's parameters for the images that have enough of the words for the ranking, best first."""
        text = text_parameters(self.ranking, self.query.terms)
        if self.addressed:
            text |= {"q": "{!bool should=$worded should=$addressed}", "worded": text["q"], "addressed": self.addressed}
        return only_ranking(text) if self.query.exact else text

    @cached_property
    def addressed(self) -> str | None:
        """The clause for the images that the query names by an address, a host or a file's name."""
        return filters.addressed(self.query, self.index) if self.query.terms else None

    @cached_property
    def terms(self) -> list[Term]:
        """The words that an image needs in order to match by words."""
        return telling_terms(self.ranking, self.query.terms)

    @cached_property
    def worded(self) -> str:
        """The clause for the images that have all the words. The filters of an exact query leave no others."""
        if self.is_by_picture:
            return filters.NOTHING
        if self.query.exact:
            return "*:*"
        return self._or_addressed(having(self.terms, self.ranking.fields))

    @cached_property
    def named(self) -> str:
        """The clause for the images that have all the words in their alt, title, caption or credit."""
        return self._or_addressed(f"+{having(self.terms, NAMING_FIELDS)} +({self.worded})")

    def matching(self, alike: Iterable[str]) -> dict[str, Any]:
        """Returns Solr's parameters for all the matches, given clauses for those by appearance."""
        if not self.has_nearest:
            return self.text
        clauses = {"matching": self.matching_clause(alike), "text": self.text["q"]}
        return {**self.text, "q": "{!bool filter=$matching should=$text}", **clauses}

    def matching_clause(self, alike: Iterable[str]) -> str:
        """Returns the clause for all the matches of a search that also has the nearest."""
        return " ".join(f"({clause})" for clause in (self.worded, self.copies, *alike) if clause)

    def without_filter(self, name: str) -> "Plan":
        """Returns the plan without the filter of this parameter, or for `year` without the dates."""
        if name == "year":
            return replace(self, request=replace(self.request, start=None, end=None))
        others = {parameter: values for parameter, values in self.request.filters.items() if parameter != name}
        return replace(self, request=replace(self.request, filters=others))

    def _or_addressed(self, clause: str) -> str:
        return f"({clause}) ({self.addressed})" if self.addressed else clause
