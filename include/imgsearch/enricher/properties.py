"""The Java properties file, read into a Config. A key or value that cannot be right stops the start."""

import difflib
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import javaproperties

from imgsearch.core.errors import UserError
from imgsearch.core.text import read_typed_file
from imgsearch.enricher import plugins, values
from imgsearch.enricher.config import ACI, NULL_JOB, SOLR, Config, Job
from imgsearch.enricher.dates import DateRule
from imgsearch.enricher.envelopes import switch

_Keys = Mapping[str, tuple[str, Callable[[str], Any]]]  # key -> the attribute that it sets, and its reader

_PREFIX = "enricher."
_JOB_PREFIX = "enricher.envelope.job."
_DEFAULT_RESULT = "processed/%y/%m/%d"

_KEYS: _Keys = {
    "generator.aci.add.uri": ("idol_add", values.url),
    "generator.aci.commit.uri": ("idol_commit", values.url_or_path),
    "generator.aci.delete.reference.uri": ("idol_delete", values.url_or_path),
    "generator.aci.status.uri": ("idol_status", values.url),
    "generator.aci.user.agent": ("user_agent", values.header),
    "generator.solr.uri": ("solr_url", values.solr_url),
    "generator.documents.per.upload": ("documents_per_upload", values.number(1)),
    "envelope.word.break.min": ("least_section_words", values.number(0)),
    "envelope.word.break.max": ("most_section_words", values.number(0)),
    "language.analysis.consideration.threshold": ("language_sample", values.number(0)),
    "fetch.roots": ("roots", lambda written: values.items(written, ",;")),
    "fetch.hosts": ("hosts", values.hosts),
    "token": ("token", values.text),
    "workers": ("workers", values.number(1)),
    "limit.request.megabytes": ("request_megabytes", values.number(1)),
    "limit.document.megabytes": ("document_megabytes", values.number(1)),
    "limit.document.seconds": ("document_seconds", values.number(1)),
    "limit.engine.seconds": ("engine_seconds", values.number(1)),
    "limit.engine.requests": ("engine_requests", values.number(1)),
    "limit.text.megabytes": ("text_megabytes", values.number(1)),
    "limit.memory.megabytes": ("memory_megabytes", values.number(1024)),
}
_JOB_KEYS: _Keys = {
    "generator.type": ("engine", values.engine),
    "db.name": ("collection", values.collection),
    "result": ("result", values.result_folder),
    "strip.tags": ("strip_tags", values.words(values.tag)),
    "kce.enabled": ("key_content", lambda written: switch(values.text(written))),
    "kce.drop": ("drop_names", values.words(values.name_part)),
    "kce.keep": ("keep_names", values.words(values.name_part)),
    "kce.words.min": ("least_words", values.number(0)),
    "format.detection.parameter": ("format_field", values.field_name),
    "format.detection.default": ("default_format", values.mime_type),
    "language.detection.parameter": ("language_field", values.field_name),
    "language.detection.supported": ("supported_languages", values.words(values.language)),
    "language.detection": ("fixed_language", values.language),
    "filters": ("filters", values.words(plugins.checked_filter)),
}
_DATE_KEYS: _Keys = {
    "from": ("patterns", values.input_patterns),
    "to": ("output", values.output_pattern),
    "locale": ("locale", values.locale),
    "zone": ("zone", values.zone),
    "timezone": ("zone", values.zone),
}
_JOB_KEY = re.compile(
    rf"{re.escape(_JOB_PREFIX)}(?P<job>[\w-]+(?:\.[\w-]+)*?)\.(?:"
    rf"(?P<key>{'|'.join(map(re.escape, _JOB_KEYS))})"
    rf"|date\.convert\.(?P<field>.+)\.(?P<date>{'|'.join(_DATE_KEYS)})"
    r"|filter\.(?P<filter>[\w-]+)\.(?P<option>.+))",
    re.IGNORECASE,
)
# Java drops a backslash that escapes nothing, so C:\docs would silently become C:docs.
_LONE_BACKSLASH = re.compile(r"(?<!\\)(?:\\\\)*\\(?!u[0-9a-fA-F]{4})[\w%]")

_log = logging.getLogger(__name__)


@dataclass
class _JobKeys:
    """What the file says of one job."""

    name: str
    first_key: str
    settings: dict[str, Any] = field(default_factory=dict)
    dates: dict[str, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    options: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))


def load_config(file: Path) -> Config:
    try:
        text = read_typed_file(file)
    except OSError as error:
        raise UserError(f"Cannot read the configuration {file}: {error.strerror}.") from error
    try:
        return _config(text, file.absolute().parent)
    except ValueError as error:
        raise UserError(f"{file}: {error}") from error


def _config(text: str, folder: Path) -> Config:
    settings: dict[str, Any] = {}
    jobs: dict[str, _JobKeys] = {}
    for line, key, value in _entries(text):
        try:
            _take(key, value, settings, jobs)
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from error
    if not settings and not jobs:
        raise ValueError(f"it sets no key that starts with {_PREFIX!r}. docs/enricher.md lists them.")
    settings["roots"] = [_root(folder, written) for written in settings.get("roots", ())]
    config = Config(folder, **settings)
    config = replace(config, **_section_words(settings, config), **_idol_addresses(config))
    made = {name: _job(keys, config) for name, keys in jobs.items()}
    if NULL_JOB not in made:
        engine = {"engine": next(iter(made.values())).engine} if made else {}
        made[NULL_JOB] = _job(_JobKeys(NULL_JOB, "", engine), config)
    return replace(config, jobs=made)


def _entries(text: str) -> Iterator[tuple[int, str, str]]:
    line = 1
    seen: dict[str, str] = {}
    try:
        for entry in javaproperties.parse(text):
            if isinstance(entry, javaproperties.KeyValue) and not entry.key.startswith((";", "//")):
                key = entry.key.strip()
                value = entry.value.strip()
                if key.lower().endswith((".roots", ".result")) and _LONE_BACKSLASH.search(entry.source):
                    raise ValueError(f"line {line}: {key} has a single \\, which is an escape here. Write / instead.")
                if seen.setdefault(key.lower(), value) != value:
                    _log.warning("Line %d sets %s again. As in Java, the last value counts.", line, key)
                if key:
                    yield line, key, value
            line += entry.source.count("\n")
    except javaproperties.InvalidUEscapeError as error:
        raise ValueError(f"line {line}: {error.escape} is not a Unicode escape. In a path, write / for \\.") from error


def _take(key: str, value: str, settings: dict[str, Any], jobs: dict[str, _JobKeys]) -> None:
    if key.lower().startswith(_PREFIX) and (known := _KEYS.get(key.lower().removeprefix(_PREFIX))):
        _set(settings, known, key, value)
    elif match := _JOB_KEY.fullmatch(key):
        name = NULL_JOB if match["job"].lower() == NULL_JOB else match["job"]
        job = jobs.setdefault(name.lower(), _JobKeys(name, key))
        if match["key"]:
            _set(job.settings, _JOB_KEYS[match["key"].lower()], key, value)
        elif match["date"]:
            _set(job.dates[match["field"].upper()], _DATE_KEYS[match["date"].lower()], key, value)
        else:
            job.options[match["filter"]][match["option"]] = value
    else:
        _unknown(key)


def _set(settings: dict[str, Any], known: tuple[str, Callable[[str], Any]], key: str, value: str) -> None:
    attribute, read = known
    if not values.text(value):
        settings.pop(attribute, None)
        return
    try:
        settings[attribute] = read(value)
    except ValueError as error:
        raise ValueError(f"{key} is {value!r}: {error}.") from error


def _unknown(key: str) -> None:
    """Stops at a slip in one of our keys. Existing files also hold other programs' keys, which are passed over."""
    job = re.search(r"job\.([^.]+)", key, re.IGNORECASE)
    date = re.search(r"convert\.([^.]+)", key, re.IGNORECASE)
    of_job = [*_JOB_KEYS, *(f"date.convert.{date[1] if date else 'FIELD'}.{name}" for name in _DATE_KEYS)]
    known = [_PREFIX + name for name in _KEYS] + [f"{_JOB_PREFIX}{job[1] if job else 'JOB'}.{name}" for name in of_job]
    unprefixed = [name for name in known if "." in key and name == _PREFIX + key.lower()]
    close = unprefixed or difflib.get_close_matches(key[:300], known, n=1, cutoff=0.75)
    if "." not in key and not close:
        _log.warning("Passing over the line that starts with %r: it is not a key.", key[:80])
    elif close or difflib.get_close_matches(key.partition(".")[0][:80].lower(), ["enricher"], cutoff=0.75):
        hint = f"Did you mean {close[0]}?" if close else "docs/enricher.md lists the keys."
        raise ValueError(f"unknown key {key}. {hint}")
    else:
        _log.warning("Passing over %s, which does not start with %r.", key[:200], _PREFIX)


def _root(folder: Path, written: str) -> Path:
    root = (folder / Path(written).expanduser()).resolve()
    if not root.is_dir():
        _log.warning("%sfetch.roots names %s, which is not a folder at present.", _PREFIX, root)
    return root


def _section_words(settings: Mapping[str, Any], config: Config) -> dict[str, Any]:
    least = config.least_section_words
    most = config.most_section_words
    if least <= most or not most:
        return {}
    if "least_section_words" not in settings:
        return {"least_section_words": most * 3 // 5}
    raise ValueError(f"{_PREFIX}envelope.word.break.min ({least}) is over {_PREFIX}envelope.word.break.max ({most}).")


def _idol_addresses(config: Config) -> dict[str, Any]:
    return {name: urljoin(config.idol_add, getattr(config, name)) for name in ("idol_commit", "idol_delete")}


def _job(keys: _JobKeys, config: Config) -> Job:
    prefix = f"{_JOB_PREFIX}{keys.name}."
    settings = dict(keys.settings)
    if keys.name != NULL_JOB and not settings.keys() & {"engine", "collection"}:
        raise ValueError(f"{keys.first_key} is for a job with no generator.type and no db.name. Is it misspelt?")
    if "engine" not in settings and keys.first_key and config.idol_add and config.solr_url:
        raise ValueError(f"both engines have an address, so set {prefix}generator.type to {ACI} or {SOLR}.")
    if settings.setdefault("engine", ACI if config.idol_add and not config.solr_url else SOLR) == ACI:
        if not config.idol_add:
            raise ValueError(f"{prefix}generator.type is {ACI}, so set {_PREFIX}generator.aci.add.uri.")
        if "DREADDDATA" not in config.idol_add.upper():
            settings.setdefault("result", _DEFAULT_RESULT)  # DREADD names a file
    for name, rule in keys.dates.items():
        if rule and "patterns" not in rule:
            raise ValueError(f"{prefix}date.convert.{name}.from is missing. It lists the patterns to read.")
    if unused := keys.options.keys() - settings.get("filters", ()):
        raise ValueError(f"{prefix}filter.{min(unused)} has options, but is not in {prefix}filters.")
    dates = {name: DateRule(**rule) for name, rule in keys.dates.items() if rule}
    return Job(keys.name, dates=dates, filter_options=dict(keys.options), **settings)
