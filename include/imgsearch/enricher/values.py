"""Readers for the values in a properties file. Each raises ValueError with what is wrong."""

import re
from collections.abc import Callable
from datetime import tzinfo
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from babel import Locale, UnknownLocaleError

from imgsearch.enricher import dates, languages
from imgsearch.enricher.config import ACI, SOLR, Host
from imgsearch.enricher.document import COLLECTION_NAME, FIELD_NAME

_QUOTED = re.compile(r'["“”„]([^"“”„]*)["“”]')


def text(written: str) -> str:
    quoted = _QUOTED.fullmatch(written) or re.fullmatch("'([^']*)'", written)
    return quoted[1].strip() if quoted else written


def items(written: str, separators: str = r",;\s") -> list[str]:
    parts = re.findall(rf'\s*["“”„][^"“”„]*["“”]|[^{separators}]+', written)
    return [item for item in (text(item.strip()) for item in parts) if item]


def words(read: Callable[[str], str]) -> Callable[[str], list[str]]:
    """Returns a reader for a list whose items hold no spaces, even when the whole of it is in quotes."""
    return lambda written: [read(word) for item in items(written) for word in items(item)]


def number(least: int) -> Callable[[str], int]:
    def read(written: str) -> int:
        if not re.fullmatch(r"\d{1,12}", text(written)) or int(text(written)) < least:
            raise ValueError(f"it must be a whole number of {least} or more, in digits only")
        return int(text(written))

    return read


def _matching(pattern: str | re.Pattern[str], expected: str) -> Callable[[str], str]:
    def read(written: str) -> str:
        if not re.fullmatch(pattern, text(written)):
            raise ValueError(f"{text(written)!r} is not {expected}")
        return text(written)

    return read


collection = _matching(COLLECTION_NAME, "a name of letters, digits, _, - and dots")
field_name = _matching(FIELD_NAME, "a field name")
header = _matching(r"[^\x00-\x1f]+", "one line of text")
name_part = _matching(r"[\w-]+", "part of a class or id name")
_mime_type = _matching(r"[\w.+-]+/[\w.+-]+(?:\s*;\s*\w+=\S+)?", "a MIME type such as text/html")
_tag = _matching(r"[A-Za-z][\w:.-]*", "the name of an element")


def mime_type(written: str) -> str:
    return _mime_type(written).lower()


def tag(written: str) -> str:
    return _tag(written.strip("<>")).lower()


def engine(written: str) -> str:
    name = text(written).upper()
    if name not in (ACI, "IDOL", SOLR):
        raise ValueError(f"it must be {ACI} or {SOLR}")
    return SOLR if name == SOLR else ACI


def url(written: str) -> str:
    parts = urlsplit(text(written))
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or re.search(r"\s|#", written):
        raise ValueError("it must be an address that starts with http:// or https://, with nothing after it")
    return parts.geturl()


def url_or_path(written: str) -> str:
    return text(written) if re.fullmatch(r"/?\w+", text(written)) else url(written)


def solr_url(written: str) -> str:
    address = url(written).rstrip("/")
    return address if urlsplit(address).path else f"{address}/solr"


def hosts(written: str) -> list[Host]:
    return [_host(item) for item in words(str)(written)]


def _host(written: str) -> Host:
    if written.count(":") > 1 and not re.search(r"[\[/]", written):
        written = f"[{written}]"
    parts = urlsplit(written if "//" in written else f"//{written}")
    if not re.fullmatch(r"(\*\.)?[\w.:-]+", parts.hostname or "") or parts.path.strip("/"):
        raise ValueError(f"{written!r} is not a host such as example.org, example.org:8080 or *.example.org")
    return Host((parts.hostname or "").rstrip("."), parts.port)


def result_folder(written: str) -> str:
    if unknown := re.search(r"%(?![yYmdHMj]).?", written):
        raise ValueError(f"{unknown[0]} is not one of %Y, %y, %m, %d, %j, %H and %M")
    return text(written)


def language(written: str) -> str:
    if code := languages.code_of(text(written)):
        return code
    raise ValueError(f"{written!r} is not a language code such as nl")


def locale(written: str) -> str:
    name = text(written).replace("-", "_")
    for candidate in (name, f"und_{name}"):  # a language, or else a country
        try:
            known = Locale.parse(candidate)
        except (ValueError, UnknownLocaleError):
            continue
        if candidate == name or known.territory == name.upper():
            return str(known)
    raise ValueError("it must be a locale such as NL or en_GB")


def zone(written: str) -> tzinfo:
    for name in available_timezones():
        if name.lower() == text(written).lower():
            return ZoneInfo(name)
    raise ValueError("it must be a time zone such as Europe/Amsterdam")


def input_patterns(written: str) -> list[str]:
    if _QUOTED.search(written) or '"' in written:
        if _QUOTED.sub("", written).strip(",; \t"):
            raise ValueError('put every pattern in "double quotes", with commas between them')
        patterns = _QUOTED.findall(written)
    else:
        # A comma may be part of one pattern, as in MMMM d, yyyy.
        patterns = re.split("[,;]", written.rstrip(",;"))
        if not all("y" in pattern or pattern.strip().upper() == dates.EPOCH for pattern in patterns):
            patterns = [written]
    return [_pattern(pattern.strip(), reading=True) for pattern in patterns]


def output_pattern(written: str) -> str:
    quoted = _QUOTED.fullmatch(written)
    return _pattern(quoted[1] if quoted else written, reading=False)


def _pattern(pattern: str, *, reading: bool) -> str:
    try:
        dates.check_pattern(pattern, reading=reading)
    except ValueError as error:
        raise ValueError(f'in the date pattern "{pattern}", {error}') from None
    return pattern
