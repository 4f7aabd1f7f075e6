"""The named fields of WARC and HTTP heads, and their values as crawlers write them."""

import base64
import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

HEAD_END = re.compile(rb"\n\r{0,2}\n")

_RAW_BYTE = re.compile("[\udc80-\udcff\0]")
_BARE_HOST = re.compile(r"(?://)?(?=(?:[\w-]+\.)+[\w-]+\.?(?::\d+)?(?:[/?#]|$))|//")
_ZONE = re.compile(r"T.*[+-]\d\d:?\d\d$")
_DAY_OF_YEAR = re.compile(r"\d{4}-\d\d-\d{3}T")  # as ClueWeb09 has it
_CHARSET = re.compile(r"charset\s*=\s*[\"']?([\w.:-]+)", re.I | re.A)
_BASE32_AS_DIGITS = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", "0123456789abcdefghijklmnopqrstuv")
_HEX_LENGTHS = {"md5": 32, "sha1": 40, "sha256": 64, "sha512": 128}


def parse_fields(head: bytes) -> dict[str, str]:
    """Returns the fields after the first line, by lower-case name. The first of a name counts, but encodings add up."""
    fields: dict[str, str] = {}
    name = ""
    for line in head.decode("utf-8", "surrogateescape").split("\n")[1:]:
        if line[:1] in " \t" and name in fields:
            fields[name] = f"{fields[name]} {line.strip()}".strip()
            continue
        name, _, value = line.partition(":")
        name = name.strip().lower()
        if name not in fields:
            fields[name] = value.strip()
        elif name.endswith("-encoding"):
            fields[name] += f", {value.strip()}"
        else:
            name = ""
    return fields


def clean_url(value: str) -> str:
    """Removes the brackets of WARC 1.0's grammar, and escapes the bytes that are no UTF-8."""
    url = value.strip()
    if url.startswith("<"):
        url = url[1:].removesuffix(">").strip()
    return _RAW_BYTE.sub(lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", url)


def target_url(fields: dict[str, str]) -> str:
    """Returns a record's URL. One that starts with its host is taken for `http`, as its keys are."""
    url = clean_url(fields.get("warc-target-uri", ""))
    return f"http://{url[bare.end() :]}" if (bare := _BARE_HOST.match(url)) else url


@lru_cache(maxsize=64)
def parse_time(value: str) -> int | None:
    """Returns an ARC or WARC date of any precision as yyyyMMddHHmmss in UTC."""
    with suppress(ValueError, OverflowError):
        if _DAY_OF_YEAR.match(value):
            value = datetime.strptime(value[:4] + value[7:], "%Y-%jT%H:%M:%S%z").isoformat()
        if _ZONE.search(value):
            value = datetime.fromisoformat(value).astimezone(UTC).isoformat()
        digits = "".join(re.findall("[0-9]", value.partition(".")[0]))[:14]
        if len(digits) >= 4 and digits[0] != "0":
            digits += "00000101000000"[len(digits) :]
            digits = digits[:12] + min(digits[12:], "59")  # a leap second
            datetime(int(digits[:4]), *(int(digits[at : at + 2]) for at in range(4, 14, 2)))  # type: ignore[arg-type]
            return int(digits)
    return None


def media_type(content_type: str) -> str:
    return re.split(r"[;,\s]", content_type.strip(), maxsplit=1)[0].lower()


def charset(content_type: str) -> str | None:
    return match[1] if (match := _CHARSET.search(content_type)) else None


def digest_name(declared: str) -> str | None:
    """Returns `algorithm:hex`, whether it was written in hex, Base32 or Base64."""
    algorithm, _, value = declared.strip().rpartition(":")
    algorithm = algorithm.lower().replace("-", "") or "sha1"
    if not value or not declared.isascii():
        return None
    length = _HEX_LENGTHS.get(algorithm)
    bare = value.rstrip("=")
    with suppress(ValueError):
        if length and len(bare) == -(-length * 4 // 5):
            number = int(bare.upper().translate(_BASE32_AS_DIGITS), 32)  # twenty times as fast as b32decode
            return f"{algorithm}:{number >> (5 * len(bare) - 4 * length):0{length}x}"
        if length and len(bare) == -(-length * 4 // 6):
            return f"{algorithm}:{base64.urlsafe_b64decode(bare + '==').hex()}"
    return f"{algorithm}:{value.lower()}"
