"""An image's words as one field, which the default ranking searches.

With one field a word costs Solr one list of postings and not six, and it has one rarity wherever it stands.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from imgsearch.core.urls import plain_url, url_words
from imgsearch.core.wrapped import wrapped_url

_NEW_SHARE = 0.2  # of a text's words; with fewer, it is an earlier text again


def all_words(row: Mapping[str, Any]) -> list[str]:
    """Returns the texts of a `documents` row. The file's name counts three times: it is about this image alone."""
    texts = [text for field in ("imgTitle", "imgAlt", "imgCaption") for text in row[field] or ()]
    source = url_words(wrapped_url(row["imgSrc"]) or row["imgSrc"])
    page = url_words(row["pageURL"] or "")
    name = _file_name(plain_url(row["imgSrc"]) or row["imgSrc"])
    return list(filter(None, [*_once(texts), row["pageTitle"], source, page, name, name]))


def _file_name(url: str) -> str:
    if "#image-" in url:  # an inline image has its page's address, and no name
        return ""
    return url_words("http://any.host/" + url.partition("?")[0].rpartition("/")[2]).removeprefix("any host").strip()


def _once(texts: Iterable[str]) -> Iterator[str]:
    """Yields the texts. One that comes again with another number or date gives only those, and so earns nothing."""
    seen: set[str] = set()
    for text in texts:
        words = text.lower().split()
        new = [word for word in words if word not in seen]
        telling = sum(not any(map(str.isdigit, word)) for word in new)
        yield " ".join(new) if seen and telling < _NEW_SHARE * len(words) else text
        seen.update(new)
