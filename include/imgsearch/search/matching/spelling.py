"""Did you mean: a word of the index in place of one that no image has, if an image that may be shown has it."""

import json
import re
import threading
from collections.abc import Sequence
from itertools import accumulate

from cachetools import TTLCache

from imgsearch.search.matching.filters import once, quoted
from imgsearch.search.reader import Reader
from imgsearch.search.request.query import Query

_LEAST_LETTERS, _MOST_LETTERS, _MOST_WORDS, _TRIED = 4, 40, 8, 10
_KNOWN_WORDS, _KNOWN_SECONDS = 100_000, 600


class Speller:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._lock = reader, threading.Lock()
        self._known: TTLCache[str, bool] = TTLCache(_KNOWN_WORDS, _KNOWN_SECONDS)  # so most searches ask Solr nothing

    def suggest(self, q: str, query: Query, shown: Sequence[str], *, thorough: bool) -> str | None:
        """`q` respelt. `shown` are the guard's filters. `thorough` also doubts the words that Solr's dictionary has,
        which may be only in documents that are hidden or deleted."""
        typed = (word for term in query.terms for word in term.text.split() if f"{word}*" not in q)
        words = [
            word for word in dict.fromkeys(typed) if word.isalpha() and _LEAST_LETTERS <= len(word) <= _MOST_LETTERS
        ]
        with self._lock:
            words = [word for word in words[:_MOST_WORDS] if thorough or word not in self._known]
        offers = self._offers(words, thorough) if words else {}
        with self._lock:
            self._known.update(dict.fromkeys({*words} - offers.keys(), True))
        held, suggestion = self._held(offers, shown) if offers else set(), q
        for word, its in offers.items():
            if word not in held and (better := next(filter(held.__contains__, its), None)):
                better = better.capitalize() if word.istitle() else better
                suggestion = re.sub(rf"(?<![\w.]){re.escape(word)}(?![\w:.*])", better, suggestion)
        return suggestion if suggestion != q else None

    def _offers(self, words: Sequence[str], thorough: bool) -> dict[str, list[str]]:
        """For the words that have any, the nearest first."""
        asked = {"spellcheck": "true", "spellcheck.q": " ".join(words), "spellcheck.count": _TRIED, "json.nl": "arrarr"}
        asked |= {"spellcheck.alternativeTermCount": _TRIED} if thorough else {}
        found = self._reader.select({"q": "-*:*", **asked}, [], rows=0).get("spellcheck", {}).get("suggestions", [])
        starts = dict(
            zip(accumulate((len(word.encode("utf-16-le")) // 2 + 1 for word in words), initial=0), words, strict=False)
        )
        offers = {starts.get(told["startOffset"]): [*filter(str.isalpha, told["suggestion"])] for _, told in found}
        return {word: its for word, its in offers.items() if word and its}

    def _held(self, offers: dict[str, list[str]], shown: Sequence[str]) -> set[str]:
        """Those of the words and their offers that an image which may be shown has."""
        clauses = {each: f"plain:{quoted(each)}" for its in offers.values() for each in its}
        clauses |= {word: f"plain:{quoted(word)} words:{quoted(word)}" for word in offers}
        wanted = {str(at): {"type": "query", "q": once(clause)} for at, clause in enumerate(clauses.values())}
        counts = self._reader.select(
            {"q": " ".join(clauses.values()), "json.facet": json.dumps(wanted)}, shown, rows=0
        )["facets"]
        return {word for at, word in enumerate(clauses) if counts.get(str(at), {}).get("count")}
