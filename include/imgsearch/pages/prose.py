"""The text that a reader sees in an element, read only as far as a caption needs."""

import re
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from imgsearch.core.text import mend

MAX_TEXT = 500
_MAX_DEPTH = 100  # of the search for text below an element

INLINE = frozenset(
    re.findall(
        r"\S+",
        """a abbr acronym b bdi bdo big blink cite code del dfn em font i ins kbd mark nobr q s samp small span
        strike strong sub sup time tt u var wbr -text -comment""",
    )
)
UNSEEN = frozenset(
    re.findall(
        r"\S+",
        """script style noscript head title svg select textarea iframe object video audio canvas map datalist rt rp
        x-template -comment""",
    )
)
STYLED_APART = frozenset(("a", "span", "cite", "small", "time"))  # inline, but often styled apart
CONTROLS = frozenset(("nav", "button", "menu"))
_FURNITURE = re.compile(
    r"(?:^|\s)(?:(?:main|top|site|sub)?-?(?:menu|nav|navbar|navigation)|breadcrumbs?|sr-only|screen-reader-text"
    r"|visually-?hidden|off-screen)(?:\s|$)",
    re.I,
)
_WORD = re.compile(r"[^\W_]")
_INSTRUCTION = (
    r"(?:cli(?:ck|c|que|quez|car|cca)|kli(?:k|ck|cken)|haz clic|pincha|pulsa)\b.{0,40}"
    r"\b(?:enlarge|expand|larger|bigger|full|ampli|aument|agrand|ingrand|vergr)\w*(?: \w+){0,3}"
    r"|(?:enlarge|expand)(?: (?:this )?image)?|ampliar|aumentar"
    r"|(?:view |see )?(?:larger?|bigger|full[- ]?(?:size|screen)d?|hi(?:gh)?[- ]res\w*)"
    r"(?: (?:image|photo|picture|version|view))?|click(?: here)?"
)
_NAVIGATION = (
    r"prev(?:ious)?|next|back|home|index|close|return|anterior|seguinte|siguiente|próxima|voltar|volver"
    r"|fechar|cerrar|précédente?|suivante?|retour|fermer|zurück|weiter|vorige|volgende|terug"
)
_NAVIGATION_OBJECT = r"to|the|page|window|photo(?:graph)?|picture|image|thumbnails|gallery|album"
# What stands beside a picture without describing it: a gallery's counter, a control, a type of content.
# These are only the commonest. Dedup finds the rest, in any language, by how many pictures share them.
_LABEL = re.compile(
    r"\W*(?:\d{1,3}(?:\s*(?:/|of|de)\s*\d{1,3})?|(?:f|ph)oto|image[mn]?|picture|v[ií]deo|zoom|play"
    rf"|{_INSTRUCTION}|(?:{_NAVIGATION})(?:\W+(?:{_NAVIGATION}|{_NAVIGATION_OBJECT}))*"
    r"|sponsored|advertisement|publicidade|patrocinado)\W*",
    re.I,
)
_ONLY_INSTRUCTION = re.compile(rf"\W*(?:{_INSTRUCTION})\W*", re.I)
# Only what is surely markup: a closing tag, a break, or a tag with an attribute. "The <table> element" is text.
_TAG = re.compile(r"</[a-z]\w{0,9}>|<[bh]r\s?/?>|<[a-z]\w{0,9}\s+[\w-]{1,20}=[^<>]{1,1000}>|<p>", re.I)
# Mending is slow, so a long text is first searched for how UTF-8 looks when it is read as Latin, Cyrillic or Mac Roman.
_ALWAYS_MENDED = 100
_MOJIBAKE_HINT = re.compile(
    "[\xc2-\xf0\u0102][\x80-\xbf\u0152-\u0192\u02c6-\u02dc\u2013-\u2122]|[\x80-\x9f]|Ã |Р.Р|√|вЂ"
)
_CONTROL_CHARACTERS = re.compile("[\0-\x08\x0e-\x1b\x7f\xad\u200b\ufeff\ufffe\uffff]")


class Prose(NamedTuple):
    text: str  # the beginning, a little over MAX_TEXT at most
    links: int
    linked: int  # characters inside links

    @property
    def is_menu(self) -> bool:
        return (
            self.links >= 3 and self.linked >= 0.8 * (len(self.text) - 3 * self.links) and self.linked < 20 * self.links
        )

    @property
    def describes(self) -> bool:
        return has_words(self.text) and not self.is_menu and not is_label(self.text)


_NOTHING = Prose("", 0, 0)
_GAP = Prose(" ", 0, 0)


class Reader:
    """Reads each element of one tree once, however many images ask."""

    def __init__(self) -> None:
        self._read: dict[int, Prose] = {}

    def inside(self, element: LexborNode, depth: int = 0) -> Prose:
        """Returns the element's text, without scripts, controls and menus."""
        if (prose := self._read.get(key := element.mem_id)) is None:
            text = ""
            links = 0
            linked = 0
            child = element.first_child if depth < _MAX_DEPTH else None
            previous = None
            while child is not None and len(text) <= MAX_TEXT:
                if (tag := child.tag) == "-text":
                    part = squeeze(child.text_content or "")
                else:
                    part, more_links, more_linked = self.of(child, tag, depth + 1)
                    links += more_links
                    linked += more_linked
                if (previous == "span" or (tag in STYLED_APART and previous != "-text")) and parts_words(text, part):
                    text += " "
                previous = tag
                text += part.lstrip(" ") if text[-1:] == " " else part
                child = child.next
            prose = self._read[key] = Prose(text[: MAX_TEXT + 20], links, linked)
        return prose

    def of(self, element: LexborNode, tag: str | None, depth: int = 0) -> Prose:
        """Returns what an element adds to the text round it."""
        if tag in UNSEEN:
            return _NOTHING
        if tag in CONTROLS:
            return _GAP
        if element.first_child is None:
            return _NOTHING if tag in INLINE else _GAP
        if (names := element.attrs.get("class")) and is_furniture(names):
            return _GAP
        prose = self.inside(element, depth)
        if tag == "a":
            return Prose(prose.text, 1, len(prose.text)) if has_words(prose.text) else prose
        if tag in INLINE:
            return prose
        text = prose.text.strip(" ")
        if not text or (prose.links > 2 and prose.is_menu) or is_label(text):
            return _GAP
        return Prose(f" {text} ", prose.links, prose.linked)


def squeeze(text: str) -> str:
    """Makes one space of each run. No-break spaces stay for now: in mojibake they are half a letter."""
    if text.isspace():
        return " "
    if len(text) > 2 * MAX_TEXT:
        text = (" " if text[0].isspace() else "") + text.lstrip()[: 4 * MAX_TEXT]
    if "\n" not in text and "  " not in text:
        return text
    # Bytes split at ASCII spaces only, and faster than a pattern does.
    return b" ".join(f"<{text}>".encode().split()).decode()[1:-1]


def is_label(text: str) -> bool:
    return len(text) <= 60 and _LABEL.fullmatch(text) is not None


def one_line(text: str) -> str:
    """Squeezes a whole text, and takes the spaces off its ends."""
    return b" ".join(text.encode().split()).decode().lstrip("\xa0 ")


def has_words(text: str) -> bool:
    return _WORD.search(text) is not None


def tidy(text: str | None, limit: int = MAX_TEXT) -> str:
    """Returns the text as it is indexed: mended, on one line, and cut at a word."""
    return _tidy(text.lstrip()[: 4 * MAX_TEXT], limit) if text else ""


def plain_text(text: str) -> str:
    """Tidies a text that may hold tags and entities."""
    text = text.lstrip()[: 4 * MAX_TEXT]
    if ("<" in text or "&" in text) and (body := LexborHTMLParser(f"<body>{text}").body):
        text = Reader().inside(body).text
    return tidy(text)


def attribute_text(text: str | None) -> str:
    """Tidies an alt or a title. Lightboxes put tags in them, which go, while a lone `<` stays.

    "Click to enlarge" is no text at all.
    """
    if text and "<" in text and _TAG.search(text, 0, 4 * MAX_TEXT):
        return plain_text(text)
    text = tidy(text)
    return "" if len(text) <= 60 and _ONLY_INSTRUCTION.fullmatch(text) else text


@lru_cache(maxsize=2048)
def _tidy(text: str, limit: int) -> str:
    if len(text) <= _ALWAYS_MENDED or _MOJIBAKE_HINT.search(text):
        text = mend(text)
    text = " ".join(_CONTROL_CHARACTERS.sub("", text).split())
    if len(text) <= limit:
        return text
    space = text.rfind(" ", limit // 2, limit + 1)
    return text[: space if space > 0 else limit]  # Thai and Chinese have no spaces to cut at


def parts_words(before: str, after: str) -> bool:
    """Tells whether touching elements hold two words (`caption.` `Credit`), not halves of one (`L` `isboa`)."""
    if len(before) < 2 or " " in before[-2:] or not after[:1].isalnum() or before[-1] in "(-/“‘'’":
        return False
    return after[0].isupper() or (
        after[0].isascii() and not before[-1].isalnum() and before[-1].isascii() and not before[-2].isdigit()
    )


@lru_cache(maxsize=1024)
def is_furniture(names: str) -> bool:
    return _FURNITURE.search(names) is not None
