"""Did you mean: a word of the index in place of one that no image has, if an image that may be shown has it."""

import json
import re
import threading
from collections.abc import Sequence

from cachetools import TTLCache

from imgsearch.search.filters import _quoted, once
from imgsearch.search.query import Query
from imgsearch.search.reader import Reader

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
        offers = {word: self._offers(word, thorough) for word in words}
        with self._lock:
            self._known.update({word: True for word, its in offers.items() if not its})
        suggestion = q
        for word, its in offers.items():
            if better := its and self._best(word, its, shown):
                better = better.capitalize() if word.istitle() else better
                suggestion = re.sub(rf"(?<![\w.]){re.escape(word)}(?![\w:.*])", better.replace("\\", ""), suggestion)
        return suggestion if suggestion != q else None

    def _offers(self, word: str, thorough: bool) -> list[str]:
        asked = {"spellcheck": "true", "spellcheck.q": word, "spellcheck.count": _TRIED, "json.nl": "arrarr"}
        asked |= {"spellcheck.alternativeTermCount": _TRIED} if thorough else {}
        found = self._reader.select({"q": "-*:*", **asked}, [], rows=0).get("spellcheck", {}).get("suggestions", [])
        return [each for _, told in found[:1] for each in told["suggestion"] if each.isalpha()]

    def _best(self, word: str, offers: Sequence[str], shown: Sequence[str]) -> str | None:
        as_typed = " ".join(f"{field}:{_quoted(word)}" for field in ("words", "plain"))
        clauses = [as_typed, *(f"plain:{_quoted(each)}" for each in offers)]
        wanted = {str(at): {"type": "query", "q": once(clause)} for at, clause in enumerate(clauses)}
        counts = self._reader.select({"q": " ".join(clauses), "json.facet": json.dumps(wanted)}, shown, rows=0)[
            "facets"
        ]
        return next((each for at, each in enumerate([None, *offers]) if counts.get(str(at), {}).get("count")), None)
