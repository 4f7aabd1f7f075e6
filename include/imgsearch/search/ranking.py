"""Every decision about the order of results.

A search takes the first `head_size` text hits from Solr and the nearest vectors, and `arrange` orders them. Text
matches beyond that head follow in Solr's own order.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from pydantic import TypeAdapter, ValidationError

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.search.errors import BadParameter
from imgsearch.search.query import Term

Hit = Mapping[str, Any]  # HIT_FIELDS and `score`, which for a visual hit is the cosine
HIT_FIELDS = "imgDigest,group,pageHost"
TIES = "imgTstamp asc,imgDigest asc"

_ARQUIVO_FIELDS = {
    "imgTitle": 4.0,
    "imgAlt": 3.0,
    "imgCaption": 3.0,
    "imgUrlTokens": 2.0,
    "pageTitle": 1.0,
    "pageUrlTokens": 1.0,
}
_SMALL_WORDS = re.compile(r"[ao]s?|d[aeo]s?|e|em|n[ao]s?|uma?|com|para|por|an|and|at|for|in|of|on|the|to|with")


@dataclass(frozen=True)
class Ranking:
    weights: dict[str, float] = field(default_factory=lambda: dict(_ARQUIVO_FIELDS))
    # For the whole query, its word pairs and its triples: a multiple of the weights (0 is off), and the slop.
    phrase: tuple[float, int] = (2.0, 1)
    pairs: tuple[float, int] = (0.0, 2)
    triples: tuple[float, int] = (0.0, 3)
    tie: float = 0.1  # the share that fields other than a word's best one add
    minimum_match: str = "all"  # Solr's mm, or "all": every word but articles and prepositions
    prior: bool = True  # multiply by the document's `prior`
    site_variety: float = 1.0  # each earlier result from the same host multiplies the score by this
    head: int = 200
    neighbours: int = 300  # vectors asked for
    text_weight: float = 1.0
    visual_weight: float = 1.0
    fusion_constant: float = 20.0  # reciprocal rank fusion's k


RANKINGS = {
    "arquivo": Ranking(
        phrase=(1000.0, 1), pairs=(100.0, 2), triples=(10.0, 3), tie=0.0, minimum_match="1", prior=False
    ),
    "default": Ranking(),
}


def ranking_named(settings: Settings, name: str | None = None) -> Ranking:
    """A table under `rankings` in the settings changes the ranking of its name, or makes a new one from the default."""
    name = name or settings.ranking
    if name not in settings.rankings:
        if name in RANKINGS:
            return RANKINGS[name]
        known = ", ".join(sorted({*RANKINGS, *settings.rankings}))
        raise BadParameter(f"ranking cannot be {name[:80]!r}. Use one of: {known}.")
    changes, keys = settings.rankings[name], [each.name for each in fields(Ranking)]
    if unknown := changes.keys() - keys:
        raise UserError(f"Setting rankings.{name} has an unknown key {min(unknown)}. Use: {', '.join(keys)}.")
    try:
        return TypeAdapter(Ranking).validate_python({**vars(RANKINGS.get(name, RANKINGS["default"])), **changes})
    except ValidationError as error:
        problem = error.errors()[0]
        raise UserError(f"Setting rankings.{name}.{problem['loc'][0]} is wrong: {problem['msg']}.") from error


def text_parameters(ranking: Ranking, terms: Sequence[Term]) -> dict[str, Any]:
    """Solr's parameters for the matches of `terms`, best first. `q` names its own parser, so it can be nested."""
    if not terms:
        return {"q": "*:*", "sort": f"prior desc,{TIES}" if ranking.prior else TIES}
    everything = ranking.minimum_match == "all"
    telling = [term for term in terms if not _SMALL_WORDS.fullmatch(term.text.lower())] or terms
    parameters = {
        "q": "{!edismax v=$words}",
        "words": " ".join(_clause(term, term.required or (everything and term in telling)) for term in terms),
        "qf": _weights(ranking, 1),
        "uf": "-*",
        "sow": "true",
        "tie": ranking.tie,
        "mm": "0" if everything or any(term.required for term in terms) else ranking.minimum_match,
        "sort": f"score desc,{TIES}",
    }
    for suffix, (boost, slop) in (("", ranking.phrase), ("2", ranking.pairs), ("3", ranking.triples)):
        if boost:
            parameters |= {f"pf{suffix}": _weights(ranking, boost), f"ps{suffix}": slop}
    if ranking.prior:
        parameters["boost"] = "def(prior,1)"
    return parameters


def head_size(ranking: Ranking, *, hybrid: bool) -> int:
    """How many text hits `arrange` needs. With 0, Solr's order stands."""
    return ranking.head if hybrid or ranking.site_variety < 1 else 0


def arrange(ranking: Ranking, text: Sequence[Hit], visual: Sequence[Hit]) -> list[Hit]:
    """Each hit once, best first."""
    text = _varied(text, ranking.site_variety)
    scores: dict[str, float] = {}
    for hits, weight in ((text, ranking.text_weight), (visual, ranking.visual_weight)):
        for rank, hit in enumerate(hits, 1):
            scores[hit["imgDigest"]] = scores.get(hit["imgDigest"], 0) + weight / (ranking.fusion_constant + rank)
    return sorted({hit["imgDigest"]: hit for hit in (*text, *visual)}.values(), key=lambda h: -scores[h["imgDigest"]])


def _varied(hits: Sequence[Hit], decay: float) -> list[Hit]:
    earlier: Counter[str | None] = Counter()
    scores = {}
    for hit in hits:
        scores[hit["imgDigest"]] = hit["score"] * decay ** earlier[hit.get("pageHost")]
        earlier[hit.get("pageHost")] += "pageHost" in hit
    return sorted(hits, key=lambda hit: -scores[hit["imgDigest"]])


def _weights(ranking: Ranking, times: float) -> str:
    return " ".join(f"{name}^{weight * times:f}" for name, weight in ranking.weights.items() if weight)


def _clause(term: Term, required: bool) -> str:
    """Words are escaped, not quoted, since edismax leaves quoted ones out of its phrase boosts."""
    text = term.text.lower() if term.text in ("AND", "OR", "NOT", "TO") else term.text
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text)
    return "+" * required + (f'"{escaped}"' if term.phrase else escaped)
