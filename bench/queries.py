"""The searches of the load test, and their addresses in each form.

Half are random word pairs and half are popular queries, of one or two words. Three in ten have a filter.
"""

from collections.abc import Iterable, Mapping
from datetime import date
from urllib.parse import urlencode

import numpy as np

from bench import corpus
from bench.store import COLLECTIONS
from bench.things import portuguese_names
from imgsearch.index.documents import EXPORT_FIELDS, SIZES
from imgsearch.search.matching import filters
from imgsearch.search.matching.ranking import HIT_FIELDS, RANKINGS, by_score, head_size, text_parameters
from imgsearch.search.request.parameters import parse_request
from imgsearch.search.request.query import parse_query
from imgsearch.search.results.reply import DEFAULT_FIELDS

HEAD = head_size(RANKINGS["default"])

_POPULAR = 1000
_PAIRED_WORDS = 100_000
_SAFE = "unsafe:[* TO 0.5}"
_FIELDS = ",".join(name for name in DEFAULT_FIELDS if name in EXPORT_FIELDS)
_AREAS = {"sm": "u=65536", "md": "l=65537 u=810000", "lg": "l=810001"}

Search = Mapping[str, str]  # the API's parameters


def searches(count: int, seed: int) -> list[Search]:
    popular, random = np.random.default_rng(0), np.random.default_rng(seed + 1)
    favourites = [_words(popular, popular.integers(1, 3), 10_000) for _ in range(_POPULAR)]
    asked = (
        favourites[corpus.zipf(random, _POPULAR, 1)[0]] if at % 2 else _words(random, 2, _PAIRED_WORDS)
        for at in range(count)
    )
    return _filtered(random, asked)


def hybrid_searches(count: int, seed: int) -> list[Search]:
    """Returns the same mix with the names of things, which the model can read. Every other one is new to the server."""
    random = np.random.default_rng(seed + 1)
    names = list(portuguese_names().values())
    popular, rare = names[::2], names[1::2]
    asked = (popular[corpus.zipf(random, len(popular), 1)[0]] if at % 2 else rare[at // 2] for at in range(count))
    return [{**search, "mode": "hybrid"} for search in _filtered(random, asked)]


def by_api(base: str, search: Search) -> str:
    return f"{base}/imagesearch?{urlencode(search)}"


def with_facets(base: str, search: Search) -> str:
    """Returns two addresses, which are asked for at once, as the page does."""
    return f"{by_api(base, search)} {base}/facets?{urlencode(search)}"


def by_solr(select: str, search: Search) -> str:
    """The request that the API makes."""
    page = by_score({"fl": f"{_FIELDS},{HIT_FIELDS},score"}, HEAD)
    return _address(select, "default", search, filters.chosen(parse_request(search)), page)


def as_arquivo(select: str, search: Search, milliseconds: int) -> str:
    """Its date filter ends with this year, but keeps the clock's `milliseconds`."""
    end = f"{search['to']}1231235959" if "to" in search else int(f"{date.today().year}1231235959") + milliseconds
    clauses = [f"imgTstamp:[{search.get('from', 1996)}0101000000 TO {end}]"]
    if "size" in search:
        clauses.append(f"{{!frange {_AREAS[search['size']]}}}product(imgHeight,imgWidth)")
    others = {name: value for name, value in search.items() if name not in ("size", "from", "to")}
    return _address(
        select, "arquivo", search, [*clauses, *filters.chosen(parse_request(others))], {"rows": 50, "fl": _FIELDS}
    )


def _address(select: str, ranking: str, search: Search, clauses: list[str], page: dict[str, object]) -> str:
    parameters = text_parameters(RANKINGS[ranking], parse_query(search["q"]).terms)
    return f"{select}?{urlencode(parameters | page | {'fq': [_SAFE, *clauses]}, doseq=True)}"


def _words(random: np.random.Generator, count: int, among: int) -> str:
    """As common in queries as in texts, but no small words."""
    ranks = len(corpus.SMALL_WORDS) + corpus.zipf(random, among, count, len(corpus.SMALL_WORDS) + 2.7)
    return " ".join(corpus.vocabulary().take(ranks).to_pylist())


def _filtered(random: np.random.Generator, asked: Iterable[str]) -> list[Search]:
    return [{"q": words, **(_filter(random) if random.random() < 0.3 else {})} for words in asked]


def _filter(random: np.random.Generator) -> Search:
    first, last = sorted(random.choice(corpus.YEARS, 2))
    kinds = [
        {"size": random.choice(list(SIZES))},
        {"type": random.choice(list(corpus.TYPES))},
        {"from": first, "to": last},
        {"siteSearch": corpus.hosts(corpus.zipf(random, corpus.HOSTS, 1, 10))[0].as_py()},
        {"collection": random.choice(list(COLLECTIONS))},
    ]
    return {name: str(value) for name, value in kinds[random.integers(len(kinds))].items()}
