"""Did you mean: another spelling of a query that matches nothing, if that one matches an image which may be shown."""

import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, islice, product

from imgsearch.migrations.index_format import IndexFormat
from imgsearch.search.matching.filters import PRESENT, holding, once, typed
from imgsearch.search.reader import Document, Reader
from imgsearch.search.request.nodes import Words, walk
from imgsearch.search.request.query import parse_query

_LEAST_LETTERS = 4
_MOST_LETTERS = 40
_MOST_WORDS = 8
_SPELLINGS_TRIED = 6  # for each word
_QUERIES_TRIED = 8
_UNMARKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_STORED_TEXTS = "imgAlt,imgTitle,imgCaption,pageTitle,imgText,imgCreator,imgRights,imgDescription,imgKeywords"


class Speller:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def suggest(self, q: str, filters: Sequence[str], index: IndexFormat = PRESENT) -> str | None:
        """Returns `q` with the words respelt that no image has. `filters` are the guard's and the request's."""
        spellings = self._held_spellings(self._near_spellings(_doubtful_words(q)), filters, index)
        if not spellings:
            return None
        for choice in islice(product(*spellings.values()), _QUERIES_TRIED):
            changes = dict(zip(spellings, choice, strict=True))
            demands = typed(parse_query(_respelt(q, changes)), index, all_words=True)
            images, _ = self._reader.find({"q": "*:*"}, [*filters, *demands], fl=_STORED_TEXTS, rows=5)
            if images:
                return _respelt(q, {word: _as_written(spelling, images) for word, spelling in changes.items()})
        return None

    def _near_spellings(self, words: Sequence[Words]) -> dict[Words, list[str]]:
        """Returns the index's words that are close to each of these, nearest first. Hidden images' are among them."""
        if not words:
            return {}
        parameters = {
            "q": "-*:*",
            "spellcheck": "true",
            "spellcheck.q": " ".join(word.text for word in words),
            "spellcheck.count": _SPELLINGS_TRIED,
            "spellcheck.alternativeTermCount": _SPELLINGS_TRIED,
            "json.nl": "arrarr",
        }
        answers = self._reader.select(parameters, [], rows=0).get("spellcheck", {}).get("suggestions", [])
        # Solr tells the words apart by where they start, in Java's characters.
        starts = accumulate((len(word.text.encode("utf-16-le")) // 2 + 1 for word in words), initial=0)
        word_at = dict(zip(starts, words, strict=False))
        return {
            word_at[answer["startOffset"]]: list(filter(str.isalpha, answer["suggestion"]))
            for _, answer in answers
            if answer["startOffset"] in word_at
        }

    def _held_spellings(
        self, near: dict[Words, list[str]], filters: Sequence[str], index: IndexFormat
    ) -> dict[str, list[str]]:
        """Returns, for each word that no image has in its place, the spellings that some image has there."""
        asked = [replace(word, text=text) for word, spellings in near.items() for text in (word.text, *spellings)]
        if not asked:
            return {}
        facets = {str(at): {"type": "query", "q": once(holding(word, index))} for at, word in enumerate(asked)}
        counts = self._reader.select({"q": "*:*", "json.facet": json.dumps(facets)}, filters, rows=0)["facets"]
        held = {word for at, word in enumerate(asked) if counts.get(str(at), {}).get("count")}
        offers = {
            word.text: [text for text in spellings if replace(word, text=text) in held]
            for word, spellings in near.items()
            if word not in held
        }
        return {text: spellings for text, spellings in offers.items() if spellings}


def _doubtful_words(q: str) -> list[Words]:
    wanted = [node for node, negated in walk(parse_query(q).tree) if isinstance(node, Words) and not negated]
    words = dict.fromkeys(Words(text, node.place) for node in wanted for text in node.text.split())
    fitting = [word for word in words if word.text.isalpha() and _LEAST_LETTERS <= len(word.text) <= _MOST_LETTERS]
    return fitting[:_MOST_WORDS]


def _respelt(q: str, changes: dict[str, str]) -> str:
    def respell(match: re.Match[str]) -> str:
        spelling = changes.get(match[0], match[0])
        return spelling.capitalize() if match[0].istitle() else spelling

    return re.sub(r"(?<![\w.])\w+(?![\w:.*])", respell, unicodedata.normalize("NFC", q))


def _as_written(spelling: str, images: Sequence[Document]) -> str:
    """Returns the word with the accents that these images' texts give it. The index keeps none."""
    values = (value for image in images for value in image.values())
    texts = (text for value in values for text in (value if isinstance(value, list) else [value]))
    words = (word for text in texts for word in re.findall(r"\w+", unicodedata.normalize("NFC", text).lower()))
    return next((word for word in words if _without_accents(word) == spelling), spelling)


def _without_accents(word: str) -> str:
    letters = unicodedata.normalize("NFKD", word.casefold().translate(_UNMARKED))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
