"""Resolves references, and makes the keys by which they meet captures. Nothing here raises."""

import re
from functools import lru_cache
from itertools import pairwise
from urllib.parse import quote, quote_from_bytes, unquote, unquote_to_bytes

from ada_url import join_url, normalize_url

from imgsearch.core.text import storable

_CACHE = 8192
_FETCHABLE = ("http://", "https://", "ftp://", "file://")
_PARTS = re.compile(r"[a-zA-Z][\w+.-]*://(?:[^/?#]*@)?(\[[^/?#]*\]|[^/?#:]*)(?::([^/?#]*))?([^?#]*)(?:\?([^#]*))?")
# Most URLs are already as a browser would write them.
_PLAIN = re.compile(r"https?://((?:[a-z0-9-]+\.)+[a-z]{2,})()((?:/(?!\.)[\w.~,+=@-]*)+)()", re.A)
_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:(?!\d+(?:/|$))")
_AUTHORITY = re.compile(r"(?:\s*(?:[a-zA-Z][\w+.-]*:)?[/\\]{2}[^/\\?#]*)?")
_NON_ASCII = re.compile(r"[^\0-\x7f]")
_RAW_BYTE = re.compile("[\ud800-\udfff]")
_WWW = re.compile(r"www\d*\.")
_SESSION_HINT = re.compile(r"sessionid|sessid|sid=|cftoken=|\.aspx")
_PATH_SESSION = re.compile(r"(?:(?<!\))/)?;(?:jsessionid|phpsessid|sessionid)=[^/;#]*", re.I)
_UNESCAPED = "!\"$&'()*+,-./:;<=>?@[\\]^_`{|}~"  # as in the Internet Archive's canonicalizer
_MAX_UNESCAPES = 8
_EXTENSION = re.compile(r"\.(?=\d?[A-Za-z])[A-Za-z0-9]{2,5}$")
_QUERY_EXTENSION = re.compile(r"\.(?:jpe?g|png|gif|webp|avif|svg|bmp|tiff?|ico|jxl|hei[cf]|jp2)\b", re.I)
_SEPARATORS = re.compile(r"[\0-/:-@\[-`{-\xa9\xab-\xb4\xb6-\xb9\xbb-\xbf\u2000-\u206f\u3000-\u3002\ufffd]+")
_WORD_BREAK = re.compile(r"(?<=a)(?=[A0])|(?<=A)(?=0|Aaa)|(?<=0)(?=[Aa])")

_RESIZER_HINT = re.compile(r"\?|_x?[\d{%]|/http|/cdn-cgi/|\.wp\.com/")
_SIZE_ARGUMENT = re.compile(
    r"(?:w|h|width|height|(?:max|min)[-_]?(?:w|h|width|height)|size|resize|fit|q|quality|dpr|zc|ssl)=[\d{%][^=]{0,19}"
    r"|format=\d+w|(?:format|fm|output|auto|fit|strip|name|size)=(?:jpe?g|pjpg|png|webp|avif|auto|format|compress"
    r"|original|orig|small|medium|large|max|crop|cover|contain|clip|all|info|\d+x\d+|,|%2C)+",
    re.I,
)
_SOURCE_ARGUMENT = re.compile(r"(?:url|src|source|image|img|file|u|f)=(.+)", re.I)
_FORMAT_ARGUMENT = re.compile(r"format=(jpg|png|gif|webp)")
_WRAPPING_PATH = re.compile(
    r"https?://(?:i\d\.wp\.com/(?P<host>.+)|[^/]+/(?:.*?/)??(?P<whole>https?(?::|%3A).+)"
    r"|[^/]+/cdn-cgi/image/[^/]+(?P<path>/.+))",
    re.I,
)
_WIDTH_SUFFIX = re.compile(r"_(?:\d{2,4}x|x\d{2,4}|(?:\{|%7B)width(?:\}|%7D)x)(?=\.\w{3,4}$)")  # Shopify's


def resolve(base: str, href: str, encoding: str = "utf-8") -> str | None:
    """Returns the URL that a browser would fetch for `href`, without the fragment, or None if it would fetch none.

    With another `encoding`, accents are escaped in it, as old browsers and crawlers did.
    """
    if encoding != "utf-8" and not href.isascii():
        start = _AUTHORITY.match(href).end()  # type: ignore[union-attr]
        href = href[:start] + _NON_ASCII.sub(lambda letter: _escape(letter[0], encoding), href[start:])
    if href[:1].isalnum() and href[:4].lower() not in ("http", "file", "ftp:") and "?" not in base and "#" not in base:
        # The pages of one folder share their answers.
        folder = base[: base.rfind("/") + 1]
        if folder.count("/") > 2 and "\\" not in base and not folder.endswith("//"):
            base = folder
    return _join(base, href)


def retry_url(url: str, base: str, href: str, encoding: str) -> str | None:
    """Returns the address to try when nothing was captured at `url`, to which `base` and `href` resolve."""
    if not href.isascii() and (respelled := resolve(base, href, encoding)) != url:
        return respelled
    return plain_url(url)


@lru_cache(maxsize=_CACHE)
def plain_url(url: str) -> str | None:
    """Returns a picture's address without what only sets its size, or None if there is nothing to take off.

    That is a resizer that wraps the address, arguments such as `w=300`, and an `&amp;` that a crawler kept.
    Any other argument may choose another picture, so it stays.
    """
    if not _RESIZER_HINT.search(url):
        return None
    plain = _without_sizes(_unwrapped(url.replace("&amp;", "&")))
    return plain if plain != url else None


def _unwrapped(url: str) -> str:
    address, _, query = url.partition("?")
    arguments = [argument for argument in query.split("&") if not _SIZE_ARGUMENT.fullmatch(argument)]
    if len(arguments) == 1 and (source := _SOURCE_ARGUMENT.fullmatch(arguments[0])):
        inner = unquote(source[1])
        # A bare file name is the script's own affair, and says nothing of where the file is.
        if "/" in inner and _QUERY_EXTENSION.search(inner):
            return resolve(address, inner) or url
    if wrapped := _WRAPPING_PATH.fullmatch(address):
        inner = wrapped["path"] or (f"//{wrapped['host']}" if wrapped["host"] else unquote(wrapped["whole"]))
        if _QUERY_EXTENSION.search(inner):
            return resolve(address, f"{inner}?{query}" if query and "?" not in inner else inner) or url
    return url


def _without_sizes(url: str) -> str:
    address, _, query = url.partition("?")
    arguments = query.split("&") if query else []
    if not _QUERY_EXTENSION.search(address.rpartition("/")[2]):
        if "name=" in query and (twitter_format := _FORMAT_ARGUMENT.fullmatch(arguments[0])):
            address += f".{twitter_format[1]}"
        elif not re.fullmatch(r"format=\d+w", query):
            return url  # to a script, `w` may as well mean a week
    kept = "&".join(argument for argument in arguments if not _SIZE_ARGUMENT.fullmatch(argument))
    address = _WIDTH_SUFFIX.sub("", address)
    return f"{address}?{kept}" if kept else address


@lru_cache(maxsize=_CACHE)
def surt_key(url: str) -> str:
    """Returns the Sort-friendly URI Reordering Transform, as CDX and pywb have it: `com,example)/a.png`."""
    if not (parts := _split(url)):
        return _canonical(url.strip().partition("#")[0], _MAX_UNESCAPES).lower().removesuffix("/")
    host, port, path, query = parts
    path = _canonical(path, _MAX_UNESCAPES).lower()
    query = _canonical(query, _MAX_UNESCAPES).lower()
    segments: list[str] = []
    for segment in path.split("/"):
        if segment == "..":
            del segments[-1:]
        elif segment not in ("", "."):
            segments.append(segment)
    path = "/" + "/".join(segments)
    if len(url) < 4096 and _SESSION_HINT.search(f"{path}?{query}"):
        from surt.URLRegexTransformer import stripPathSessionID, stripQuerySessionID

        path = stripPathSessionID(path.encode()).decode()
        query = stripQuerySessionID(query.encode()).decode()
    if query:
        path += "?" + "&".join(sorted(query.split("&"), key=lambda argument: argument.split("=", 1)))
    if url[:8].lower() == "file:///":
        return "file:" + path
    if www := _WWW.match(host):
        host = host[www.end() :]
    return without_session(f"{','.join(reversed(host.strip('[]').split('.')))}{port and ':'}{port}){path}")


def without_session(surt: str) -> str:
    """Takes a `;jsessionid=` out of a SURT's path. Stores and block lists may hold keys that still have one."""
    if ";" not in surt:
        return surt
    path, mark, query = surt.partition("?")
    return _PATH_SESSION.sub("", path) + mark + query


@lru_cache(maxsize=_CACHE)
def exact_key(url: str) -> str:
    """Returns the URL itself, with scheme, `www.`, default port and ways of escaping aside."""
    if not (parts := _split(url)):
        return _canonical(url.strip().partition("#")[0], 1)
    host, port, path, query = parts
    return f"{site_of(host)}{port and ':'}{port}{_canonical(path, 1) or '/'}{query and '?'}{_canonical(query, 1)}"


def host_of(url: str) -> str:
    parts = _split(url)
    return parts[0] if parts else ""


def site_of(host: str) -> str:
    return host.removeprefix("www.")


@lru_cache(maxsize=_CACHE)
def url_words(url: str) -> str:
    """Returns what a person could search for in a URL: `/TorreDeBelem_2004.jpg` holds `Torre De Belem 2004`."""
    if not (parts := _split(url)):
        return ""
    host, _, path, query = parts
    if "xn--" in host:
        host = ".".join(map(_unicode_label, host.split(".")))
    if www := _WWW.match(host):
        host = host[www.end() :]
    text = f"{host} {_EXTENSION.sub('', _unescape(without_session(path)))} {_QUERY_EXTENSION.sub('', _unescape(query))}"
    return " ".join(word for token in _SEPARATORS.sub(" ", text).split() for word in _split_token(token))


@lru_cache(maxsize=_CACHE)
def _join(base: str, href: str) -> str | None:
    href = _escape_raw_bytes(href)
    try:
        url = join_url(_escape_raw_bytes(base), href)
    except ValueError:
        try:
            url = normalize_url(href)  # a base that is no URL does not spoil an absolute reference
        except ValueError:
            return None
    return url.partition("#")[0] if url.startswith(_FETCHABLE) else None


def _split(url: str) -> tuple[str, str, str, str] | None:
    """Returns host, port, path and query as a browser would send them, or None if there is no host, as in `dns:`."""
    if not (parts := _PLAIN.fullmatch(url)):
        url = _escape_raw_bytes(url.strip())
        if not _SCHEME.match(url):
            url = "http://" + url.removeprefix("//")
        try:
            parts = _PARTS.match(normalize_url(url))
        except ValueError:
            parts = _PARTS.match(storable(url))
        if not parts:
            return None
    host, port, path, query = parts.groups("")
    return host.lower().strip("."), port, path, query


def _canonical(part: str, unescapes: int) -> str:
    data = _escape_raw_bytes(part).encode()
    for _ in range(unescapes):
        if b"%" not in data:
            break
        data = unquote_to_bytes(data)
    return quote_from_bytes(data, _UNESCAPED)


def _escape_raw_bytes(url: str) -> str:
    """Percent-escapes the bytes that `surrogateescape` decoding kept."""
    return url if url.isascii() else _RAW_BYTE.sub(lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", url)


def _escape(letter: str, encoding: str) -> str:
    try:
        return quote(letter, encoding=encoding)
    except (LookupError, ValueError):
        return letter


def _unescape(part: str) -> str:
    if "%" not in part:
        return part
    data = unquote_to_bytes(unquote_to_bytes(part))
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def _unicode_label(label: str) -> str:
    try:
        return storable(label[4:].encode().decode("punycode")) if label.startswith("xn--") else label
    except ValueError:
        return label


def _split_token(token: str) -> list[str]:
    """Splits at changes of case and at digits, in any alphabet."""
    if token.isdigit() or (token.isalpha() and token[1:].islower()):
        return [token]
    shape = "".join("0" if letter.isdigit() else "A" if letter.isupper() else "a" for letter in token)
    cuts = [0, *(cut.start() for cut in _WORD_BREAK.finditer(shape)), len(token)]
    return [token[start:end] for start, end in pairwise(cuts)]
