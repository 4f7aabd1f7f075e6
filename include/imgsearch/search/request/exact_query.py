"""Queries with OR, brackets, prefixes or fields. Every part of one must hold. OR binds tighter than a space."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from imgsearch.search.errors import BadParameter

FIELDS = {
    "alt": ("imgAlt",),
    "title": ("imgTitle",),
    "caption": ("imgCaption",),
    "url": ("imgUrlTokens", "pageUrlTokens"),
    "page": ("pageTitle",),
    "text": ("drawnWords",),
    "credit": ("creditWords",),
}
MAX_PREFIXES, MAX_DEPTH, LEAST_PREFIX = 8, 4, 3
OPEN, CLOSE = "\1", "\2"  # stand for brackets that are balanced; no query has control characters


@dataclass(frozen=True)
class Part:
    """A word, a phrase or a prefix; or, with `parts`, all of those or with `either` one of them."""

    text: str = ""
    field: str = ""
    negated: bool = False
    quoted: bool = False
    parts: tuple["Part", ...] = ()
    either: bool = False

    @property
    def is_prefix(self) -> bool:
        start = self.text.removesuffix("*")
        is_word = all(unicodedata.category(letter)[0] in "LMN" for letter in start)
        return not self.quoted and start != self.text and is_word and len(start) >= LEAST_PREFIX

    def leaves(self, negated: bool = False) -> Iterator["Part"]:
        """Each is `negated` if it counts against an image."""
        if not self.parts:
            yield replace(self, negated=negated != self.negated)
        for part in self.parts:
            yield from part.leaves(negated != self.negated)


OR = Part("OR")


def marked(q: str) -> str:
    """With OPEN and CLOSE for the brackets that are balanced, outside quotes."""
    letters, opened = list(q), []
    for found in re.finditer(r'"[^"]*"?|[()]', q):
        if found[0] == "(":
            opened.append(found.start())
        elif found[0] == ")" and opened:
            letters[opened.pop()], letters[found.start()] = OPEN, CLOSE
    return "".join(letters)


def parsed(tokens: Sequence[Part]) -> Part | None:
    """None for a query of plain words, whose brackets are just text."""
    if not (OR in tokens[1:-1] or any(token.field or token.is_prefix for token in tokens)):
        return None
    if (count := sum(token.is_prefix for token in tokens)) > MAX_PREFIXES:
        raise BadParameter(f"q has {count} prefixes, and the limit is {MAX_PREFIXES}. Spell some of them out.")
    return _bracket(iter(tokens), Part(), 0)


def _bracket(tokens: Iterator[Part], opening: Part, depth: int) -> Part | None:
    if depth > MAX_DEPTH:
        raise BadParameter(f"q has brackets within brackets over the limit of {MAX_DEPTH} deep. Leave some out.")
    choices, joining = list[list[Part]](), False
    for token in tokens:
        if token.text == CLOSE:
            break
        if token in (OR, Part("AND")):
            joining = token == OR and bool(choices)
            continue
        token = replace(token, field=token.field or opening.field)
        if part := _bracket(tokens, token, depth + 1) if token.text == OPEN else token:
            choices += [[*choices.pop(), part] if joining else [part]]
            joining = False
    parts = tuple(Part(parts=tuple(its), either=True) if its[1:] else its[0] for its in choices)
    return Part(negated=opening.negated, parts=parts) if parts else None
