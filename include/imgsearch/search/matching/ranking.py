"""How hits are scored: Solr's query for the words, and the fusion of its scores with those of the vectors."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, TypeAdapter, ValidationError

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.search.errors import BadParameter
from imgsearch.search.matching.filters import quoted
from imgsearch.search.matching.stop_words import stop_words
from imgsearch.search.request.query import MAX_TERMS, Term

Hit = Mapping[str, Any]  # HIT_FIELDS and `score`, which for a visual hit is the cosine
HIT_FIELDS = "imgDigest,imgTstamp,group,pageHost"
TIES = "imgTstamp asc,imgDigest asc"
NAMING_FIELDS = ("imgAlt", "imgTitle", "imgCaption", "creditWords")

_Field = Literal[
    "words",
    "imgTitle",
    "imgAlt",
    "imgCaption",
    "imgUrlTokens",
    "pageTitle",
    "pageUrlTokens",
    "drawnWords",
    "creditWords",
    "fileWords",
    "imgContext",
]
_Phrase = tuple[NonNegativeFloat, NonNegativeInt]
_Share = Annotated[float, Field(ge=0, le=1)]
_Count = Annotated[int, Field(ge=1, le=2000)]
_MinimumMatch = Annotated[
    str, Field(pattern=r"^(-?\d{1,3}%?|\d{1,3}<-?\d{1,3}%?( \d{1,3}<-?\d{1,3}%?)*)$", coerce_numbers_to_str=True)
]

_VARIED = 100  # text hits that are reordered for variety of sites
_HALF_VARIETY = 8  # earlier results from a host that cost half of the most that it can lose
_SPARE_HITS = 20  # asked for beyond a head, to see the end of a tie for its last place
_COSINE_SPAN = 0.26  # a cosine this much higher is worth as much as being the best text hit
_SURE_SCORE = 12  # BM25's for a few rare words together; if the best text hit has less, words count for less

# The others are low since a common word may be rare, and so count for much, in a field that few images have.
_DEFAULT_FIELDS: dict[_Field, float] = {
    "words": 1.0,
    "drawnWords": 0.08,
    "creditWords": 0.08,
    "fileWords": 0.1,
    "imgContext": 0.05,
}
_ARQUIVO_FIELDS: dict[_Field, float] = {
    "imgTitle": 4.0,
    "imgAlt": 3.0,
    "imgCaption": 3.0,
    "imgUrlTokens": 2.0,
    "pageTitle": 1.0,
    "pageUrlTokens": 1.0,
}


@dataclass(frozen=True)
class Ranking:
    """The choices that make up a ranking. docs/relevance.md describes each."""

    weights: dict[_Field, NonNegativeFloat] = field(default_factory=_DEFAULT_FIELDS.copy)
    # For the whole query, its word pairs and its triples: a multiple of the weights (0 is off), and the slop.
    phrase: _Phrase = (1.0, 10)
    pairs: _Phrase = (0.3, 3)
    triples: _Phrase = (0.0, 3)
    tie: _Share = 0.0  # the share that fields other than a word's best one add
    minimum_match: _MinimumMatch = "1<1 4<50%"  # Solr's mm: how many of the words an image needs
    small_words: bool = False  # whether stop words count
    prior: bool = True  # multiply by the document's `prior`
    site_variety: _Share = 0.8  # what a host's later results keep of their score; 1 is off
    head: _Count = 200
    neighbours: _Count = 300  # vectors asked for at first; the nearest are among these
    text_weight: NonNegativeFloat = 1.0
    visual_weight: NonNegativeFloat = 1.0

    @property
    def fields(self) -> list[str]:
        """The fields that are searched."""
        return [name for name, weight in self.weights.items() if weight]


RANKINGS = {
    "arquivo": Ranking(
        weights=_ARQUIVO_FIELDS,
        phrase=(1000.0, 1),
        pairs=(100.0, 2),
        triples=(10.0, 3),
        minimum_match="1",
        small_words=True,
        prior=False,
        site_variety=1.0,
    ),
    "default": Ranking(),
}
_RANKING = TypeAdapter(Ranking)


def ranking_named(settings: Settings, name: str | None = None) -> Ranking:
    """Returns a ranking. A table under `rankings` in the settings changes the one of its name, or makes a new one."""
    name = name or settings.ranking
    if name not in settings.rankings:
        if name in RANKINGS:
            return RANKINGS[name]
        known = ", ".join(sorted({*RANKINGS, *settings.rankings}))
        raise BadParameter(f"ranking cannot be {name[:80]!r}. Use one of: {known}.")
    changes = settings.rankings[name]
    keys = [key.name for key in fields(Ranking)]
    if unknown := changes.keys() - keys:
        raise UserError(f"Setting rankings.{name} has an unknown key {min(unknown)}. Use: {', '.join(keys)}.")
    try:
        ranking = _RANKING.validate_python({**vars(RANKINGS.get(name, RANKINGS["default"])), **changes})
    except ValidationError as error:
        problem = error.errors()[0]
        raise UserError(f"Setting rankings.{name}.{problem['loc'][0]} is wrong: {problem['msg']}.") from error
    if not ranking.fields:
        raise UserError(f"Setting rankings.{name}.weights searches no field. Give one a weight above 0.")
    return ranking


def text_parameters(ranking: Ranking, terms: Sequence[Term]) -> dict[str, Any]:
    """Returns Solr's parameters for the matches of `terms`, best first. `q` names its own parser, so it can be nested.

    They go with `filters.typed`, which holds a search to its phrases.
    """
    if not terms:
        return {"q": "*:*", "sort": f"prior desc,{TIES}" if ranking.prior else TIES}
    terms = telling_terms(ranking, terms)
    parameters = {
        "q": "{!edismax v=$words}",
        "words": " ".join(map(_clause, terms)),
        "qf": _weights(ranking, 1),
        "uf": "-*",
        "sow": "true",
        "tie": ranking.tie,
        "mm": _minimum_match(ranking, terms),
        "sort": f"score desc,{TIES}",
    }
    for suffix, (boost, slop) in (("", ranking.phrase), ("2", ranking.pairs), ("3", ranking.triples)):
        if boost:
            parameters |= {f"pf{suffix}": _weights(ranking, boost), f"ps{suffix}": slop}
    if ranking.prior:
        parameters["boost"] = "prior"
    return parameters


def telling_terms(ranking: Ranking, terms: Sequence[Term]) -> list[Term]:
    """Returns the query's words and phrases as the ranking searches for them."""
    if ranking.weights.get("words"):
        terms = _unquoted(terms)
    return list(terms if ranking.small_words else _without_small_words(terms))


def having(terms: Sequence[Term], searched: Sequence[str]) -> str:
    """Returns a clause for the images that have each of the terms in one of these fields."""
    words = " ".join(map(_clause, terms))
    # A nested parser takes what it is not given from the request's parameters, such as boosts that only cost time.
    plain = 'uf="-*" sow=true pf="" pf2="" pf3="" boost=""'
    return f'({{!edismax qf="{" ".join(searched)}" mm="100%" {plain} v={quoted(words)}}})'


def only_ranking(text: Mapping[str, Any]) -> dict[str, Any]:
    """Changes `text_parameters` to match every image, for a query whose filters say which do."""
    if "words" not in text:
        return dict(text)
    return {**text, "q": "{!bool must=$every should=$some}", "every": "*:*", "some": text["q"], "mm": "1"}


def unscored(text: Mapping[str, Any]) -> dict[str, Any]:
    """Changes `text_parameters` to give the same matches in no order, which Solr counts in half the time."""
    return {name: value for name, value in text.items() if name not in ("sort", "boost", "pf", "pf2", "pf3")}


def by_score(text: Mapping[str, Any], size: int) -> dict[str, Any]:
    """Changes `text_parameters` to give the hits that `untied` needs. A second sort key makes Solr score twice."""
    return {**text, "sort": "score desc", "rows": size + _SPARE_HITS}


def untied(hits: Sequence[Hit], total: int, size: int) -> list[Hit] | None:
    """Returns the first `size` of `total` matches with ties broken by TIES, or None if some may lie beyond `hits`."""
    if len(hits) < total and (len(hits) <= size or hits[-1]["score"] == hits[size - 1]["score"]):
        return None
    return sorted(hits, key=lambda hit: (-hit["score"], hit["imgTstamp"], hit["imgDigest"]))[:size]


def head_size(ranking: Ranking) -> int:
    """Returns how many hits of text mode `arrange` needs. With 0, Solr's order stands."""
    return min(ranking.head, _VARIED) if ranking.site_variety < 1 else 0


def arrange(ranking: Ranking, text: Sequence[Hit], visual: Sequence[Hit]) -> list[Hit]:
    """Returns each hit once, best first, with the score that put it there.

    Scores are fused and not ranks: a cosine says how sure the match is, so a clear picture beats a stray word, and
    where no picture stands out the words decide.
    """
    if not text:
        return list(visual)
    best = max(_SURE_SCORE, *(hit["score"] for hit in text))
    # A text hit that is not among the neighbours is at most as close as the last of them.
    least = min((hit["score"] for hit in visual), default=0)
    scores = {hit["imgDigest"]: ranking.visual_weight * (hit["score"] - least) / _COSINE_SPAN for hit in visual}
    earlier: Counter[str | None] = Counter()
    for hit in text:
        before = earlier[hit.get("pageHost")]
        earlier[hit.get("pageHost")] += "pageHost" in hit
        kept = 1 - (1 - ranking.site_variety) * before / (before + _HALF_VARIETY)
        scores[hit["imgDigest"]] = scores.get(hit["imgDigest"], 0) + ranking.text_weight * kept * hit["score"] / best
    fused = {hit["imgDigest"]: {**hit, "score": scores[hit["imgDigest"]]} for hit in (*text, *visual)}
    return sorted(fused.values(), key=lambda hit: -hit["score"])


def by_closeness(text: Sequence[Hit], visual: Sequence[Hit]) -> list[Hit]:
    """Returns each hit once, closest first. Text hits that are not among the neighbours take the last one's cosine."""
    least = min((hit["score"] for hit in visual), default=0)
    neighbours = set(digests_of(visual))
    return [*visual, *({**hit, "score": least} for hit in text if hit["imgDigest"] not in neighbours)]


def digests_of(hits: Iterable[Hit]) -> list[str]:
    return [hit["imgDigest"] for hit in hits]


def _weights(ranking: Ranking, times: float) -> str:
    return " ".join(f"{name}^{weight * times:f}" for name, weight in ranking.weights.items() if weight)


def _unquoted(terms: Sequence[Term]) -> list[Term]:
    """`words` has every word but not every wording, so a phrase is left to the filter that demands it."""
    split = (Term(word, required=term.required) for term in terms for word in term.text.split())
    return list(dict.fromkeys(split))[: 4 * MAX_TERMS]


def _without_small_words(terms: Sequence[Term]) -> Sequence[Term]:
    """Small words have the longest postings and say the least. One that ends a query is no article: `vitamina A`."""
    kept = [term for term in terms[:-1] if term.required or term.text.lower() not in stop_words()]
    return [*kept, terms[-1]] if kept or terms[-1].text.lower() not in stop_words() else terms


def _minimum_match(ranking: Ranking, terms: Sequence[Term]) -> str:
    """Solr counts only the optional words. Once some are required, the others just add to the score."""
    return "0" if ranking.minimum_match != "100%" and any(term.required for term in terms) else ranking.minimum_match


def _clause(term: Term) -> str:
    """Words are escaped, not quoted, since edismax leaves quoted ones out of its phrase boosts."""
    text = term.text.lower() if term.text in ("AND", "OR", "NOT", "TO") else term.text
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text)
    clause = f'"{escaped}"' if term.phrase else escaped
    return f"+{clause}" if term.required else clause
