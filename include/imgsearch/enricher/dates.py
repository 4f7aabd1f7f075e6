"""Dates read and written by the patterns of Java's SimpleDateFormat."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache

from babel import Locale

EPOCH = "EPOCH"

_TOKEN = re.compile(r"(?P<run>([A-Za-z])\2*)|(?P<quote>'')|'(?P<quoted>(?:[^']|'')+)'|(?P<plain>[^A-Za-z']+)")
_DIGITS = {"M": 2, "L": 2, "d": 2, "D": 3, "u": 1, "H": 2, "k": 2, "K": 2, "h": 2, "m": 2, "s": 2, "S": 9}
_LETTERS = {*_DIGITS, *"GyEazZX"}
_OFFSET = re.compile(r"(?:GMT|UTC)?([+-])(\d\d?)(?::?([0-5]\d))?", re.IGNORECASE)
_ZONES_BY_HOURS = {
    -8: "PST",
    -7: "MST PDT",
    -6: "CST MDT",
    -5: "EST CDT",
    -4: "EDT",
    0: "Z UT UTC GMT WET",
    1: "CET MET WEST BST",
    2: "CEST MEST EET",
    3: "EEST",
    9: "JST",
}
_ZONE_HOURS = {name: hours for hours, names in _ZONES_BY_HOURS.items() for name in names.split()}
_YEARS_AHEAD = 20  # SimpleDateFormat puts a two-digit year within 80 years before and 20 after today
_LONGEST_DATE = 200


@dataclass(frozen=True)
class _Run:
    """One repeated pattern letter, such as MMMM."""

    letter: str
    width: int

    @property
    def named(self) -> bool:
        return self.letter in "GEa" or (self.letter in "ML" and self.width >= 3)

    @property
    def numeric(self) -> bool:
        return not self.named and self.letter not in "zZX"


@dataclass(frozen=True)
class DateRule:
    """How one field's dates are converted."""

    patterns: Sequence[str]
    output: str = EPOCH
    locale: str = "en"
    zone: tzinfo = UTC

    def convert(self, value: str) -> str | None:
        """`value` in the output pattern, or None if no pattern fits the whole of it."""
        value = " ".join(value.split())
        if len(value) > _LONGEST_DATE:
            return None
        for pattern in self.patterns:
            try:
                moment = _parse(value, pattern, self.locale, self.zone)
                return _format(moment.astimezone(self.zone), self.output, self.locale)
            except (ValueError, OverflowError):
                continue
        return None


def check_pattern(pattern: str, *, reading: bool) -> None:
    """Raises ValueError, with the reason, for a pattern that is invalid or a well-known slip."""
    if pattern.upper() == EPOCH:
        return
    letters = {token.letter for token in _tokens(pattern) if isinstance(token, _Run)}
    if "Y" in letters:
        raise ValueError("Y is the week's year; the year is y")
    if unknown := sorted(letters - _LETTERS):
        raise ValueError(f"{unknown[0]} is not a supported pattern letter; put fixed text in 'single quotes'")
    if "D" in letters and letters & set("ML"):
        raise ValueError("D is the day of the year; the day of the month is d")
    if {"m", "d"} <= letters and not letters & set("ML"):
        raise ValueError("m is the minute; the month is M")
    if re.search("[Hh]:MM", pattern):
        raise ValueError("M is the month; the minute is m")
    if not letters or (reading and "y" not in letters):
        raise ValueError("it has no year (y)")


@cache
def _tokens(pattern: str) -> tuple[_Run | str, ...]:
    tokens: list[_Run | str] = []
    position = 0
    while position < len(pattern):
        match = _TOKEN.match(pattern, position)
        if not match:
            raise ValueError("a single quote is not closed")
        if run := match["run"]:
            tokens.append(_Run(run[0], len(run)))
        else:
            tokens.append((match["quote"] or match["quoted"] or match["plain"]).replace("''", "'"))
        position = match.end()
    return tuple(tokens)


def _spellings(letter: str, locale: str, context: str, width: str) -> Mapping:
    known = Locale.parse(locale)
    if letter == "G":
        return {1: known.eras[width][1]}
    if letter == "a":
        return {half: known.day_periods["format"]["abbreviated"][name] for half, name in enumerate(("am", "pm"))}
    return (known.days if letter == "E" else known.months)[context][width]


@cache
def _names(letter: str, locale: str) -> dict[str, int]:
    """Every spelling of the months, days, eras or halves of the day, in lower case and without a final dot."""
    names = {"am": 0, "pm": 1} if letter == "a" else {}
    for context in ("format", "stand-alone"):
        for width in ("wide", "abbreviated"):
            spellings = _spellings(letter, locale, context, width)
            names |= {" ".join(name.lower().split()).rstrip("."): number for number, name in spellings.items()}
    # Abbreviations differ between Java and CLDR versions (Sep, Sept), so any that is unambiguous will do.
    starts = {(name[:length], number) for name, number in names.items() for length in (3, 4)}
    return {start: n for start, n in starts if sum(other == start for other, _ in starts) == 1} | names


@cache
def _regex(pattern: str, locale: str) -> re.Pattern[str]:
    tokens = _tokens(pattern)
    parts = []
    for token, following in zip(tokens, (*tokens[1:], ""), strict=True):
        if isinstance(token, str):
            parts.append(" ".join(map(re.escape, re.split(r"\s+", token))))
        elif token.named:
            parts.append(rf"({'|'.join(map(re.escape, _names(token.letter, locale)))})\.?")
        elif not token.numeric:
            parts.append(r"((?:GMT|UTC)?[+-]\d\d?(?::?\d\d)?|[A-Z]{1,4})")
        elif isinstance(following, _Run) and following.numeric:
            parts.append(rf"(\d{{{token.width}}})")
        elif token.letter == "y":
            parts.append(r"(\d{4})" if token.width > 2 else r"(\d{4}|\d\d)")
        else:
            parts.append(rf"(\d{{1,{max(token.width, _DIGITS[token.letter])}}})")
    return re.compile("".join(parts), re.IGNORECASE)


def _parse(value: str, pattern: str, locale: str, zone: tzinfo) -> datetime:
    if pattern.upper() == EPOCH:
        return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=int(value))
    match = _regex(pattern, locale).fullmatch(value)
    if not match:
        raise ValueError(value)
    read: dict[str, int] = {}
    for run, text in zip((t for t in _tokens(pattern) if isinstance(t, _Run)), match.groups(), strict=True):
        if run.named:
            names = _names(run.letter, locale)
            read[run.letter] = names.get(text.lower(), -1)
        elif not run.numeric:
            zone = _zone(text)
        elif run.letter == "y" and len(text) == 2:
            latest = datetime.now(UTC).year + _YEARS_AHEAD - 1
            read["y"] = latest - (latest - int(text)) % 100
        else:
            read[run.letter] = int(text)
    month = read.get("M", read.get("L", 1))
    moment = datetime(read["y"], month, read.get("d", 1), _hour(read), read.get("m", 0), read.get("s", 0), tzinfo=zone)
    if "D" in read:
        moment += timedelta(days=read["D"] - 1)
        if moment.year != read["y"]:
            raise ValueError(value)
    return moment + timedelta(milliseconds=read["S"]) if read.get("S", 1000) < 1000 else moment


def _hour(read: Mapping[str, int]) -> int:
    if "k" in read:
        return 0 if read["k"] == 24 else read["k"]
    hour = read.get("H", read.get("h", read.get("K", 0)))
    # Lenient as Java is: "hh" without "a" is often written for the 24-hour clock.
    return hour % 12 + 12 * read["a"] if "a" in read and "H" not in read and hour <= 12 else hour


def _zone(text: str) -> tzinfo:
    if offset := _OFFSET.fullmatch(text):
        span = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-span if offset[1] == "-" else span)
    if text.upper() not in _ZONE_HOURS:
        raise ValueError(text)
    return timezone(timedelta(hours=_ZONE_HOURS[text.upper()]))


def _format(moment: datetime, pattern: str, locale: str) -> str:
    if pattern.upper() == EPOCH:
        return str(int(moment.replace(microsecond=0).timestamp()))
    return "".join(token if isinstance(token, str) else _write(moment, token, locale) for token in _tokens(pattern))


def _write(moment: datetime, run: _Run, locale: str) -> str:
    if run.named:
        number = {"G": 1, "a": moment.hour // 12, "E": moment.weekday()}.get(run.letter, moment.month)
        context = "stand-alone" if run.letter == "L" else "format"
        return _spellings(run.letter, locale, context, "wide" if run.width > 3 else "abbreviated")[number]
    if run.letter == "z":
        return moment.tzname() or ""
    if run.letter in "ZX":
        offset = moment.strftime("%z")[:5]
        if run.letter == "X":
            return "Z" if offset == "+0000" else {1: offset[:3], 2: offset}.get(run.width, f"{offset[:3]}:{offset[3:]}")
        return offset
    numbers = {
        "y": moment.year % 100 if run.width == 2 else moment.year,
        "M": moment.month,
        "L": moment.month,
        "d": moment.day,
        "D": moment.timetuple().tm_yday,
        "u": moment.isoweekday(),
        "H": moment.hour,
        "k": moment.hour or 24,
        "K": moment.hour % 12,
        "h": moment.hour % 12 or 12,
        "m": moment.minute,
        "s": moment.second,
        "S": moment.microsecond // 1000,
    }
    return str(numbers[run.letter]).zfill(run.width)
