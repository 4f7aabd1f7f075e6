"""One envelope, from its stub and content to sections that an engine can take."""

from dataclasses import dataclass, replace

from imgsearch.enricher import fetch, idx, languages, plugins, sections
from imgsearch.enricher.config import MEGABYTE, Config, Job
from imgsearch.enricher.document import FIELD_NAME, Document, Enriched, Rejected, one_line, paragraphs
from imgsearch.enricher.envelopes import Envelope
from imgsearch.enricher.formats.extract import extract

MOST_TITLE_CHARACTERS = 2000

_LANGUAGE_FIELDS = ("DRELANGUAGE", "DRELANGUAGETYPE")
_SENT_PER_CHARACTER = 4
_NO_TEXT = "The document has no text, so only its metadata is indexed. A scan needs OCR first."


@dataclass(frozen=True)
class Prepared:
    enriched: Enriched
    original: fetch.Original | None
    warning: str = ""


def prepare(envelope: Envelope, document: Document, job: Job, config: Config) -> Prepared:
    """`document` holds what the stub says."""
    _convert_dates(document, job)
    hint = job.fixed_language or _stated_language(document, envelope, job)
    original, warning = _add_content(document, envelope, hint, job, config)
    if job.format_field and (mime_type := job.default_format or document.mime_type):
        _replace_field(document, job.format_field, mime_type)
    _set_language(document, hint, job, config.language_sample)
    for name in job.filters:
        plugins.filter_named(name)(document, job.filter_options.get(name, {}))
    if job.filters:
        _check_filtered(document)
    text = document.text
    document.text = ""
    enriched = Enriched(document, sections.cut(text, config.least_section_words, config.most_section_words))
    enriched = replace(enriched, loses_original=bool(envelope.delete_original and original))
    if enriched.characters > _SENT_PER_CHARACTER * config.text_megabytes * MEGABYTE:
        raise Rejected("The fields are too large to repeat in every section (enricher.limit.text.megabytes).")
    return Prepared(enriched, original, warning)


def _convert_dates(document: Document, job: Job) -> None:
    for name, values in document.fields.items():
        if rule := job.dates.get(name.upper()):
            converted = [(value, rule.convert(value)) for value in values if value]
            for value, date in converted:
                if date is None:
                    patterns = ", ".join(f'"{pattern}"' for pattern in rule.patterns)
                    raise Rejected(f"{name} is {value[:80]!r}, which is no date by {patterns} in locale {rule.locale}.")
            values[:] = [date for _, date in converted if date]


def _stated_language(document: Document, envelope: Envelope, job: Job) -> str | None:
    stated = (*map(document.first_value, (job.language_field, *_LANGUAGE_FIELDS)), envelope.language or "")
    return next(filter(None, map(languages.code_of, stated)), None)


def _add_content(
    document: Document, envelope: Envelope, hint: str | None, job: Job, config: Config
) -> tuple[fetch.Original | None, str]:
    """Returns the local file if it was read whole, and a warning."""
    original = None
    warning = ""
    stated = next(iter(document.fields.pop("DREENCODING", ())), None) or envelope.encoding
    if envelope.url:
        content, original = fetch.fetch(envelope.url, config)
        encodings = languages.encodings_of([hint] if hint else job.supported_languages)
        document.mime_type, extracted = extract(
            replace(content, encoding=stated), job, encodings, config.text_megabytes
        )
        document.text += f"\n\n{extracted.text}"
        document.title = document.title or extracted.title
        warning = extracted.warning if extracted.text.strip() else _NO_TEXT
        if extracted.unread:
            original = None
            warning = f"A part may be missing from the text, so the file is kept. {extracted.unread}"
    elif not (document.text or document.title or document.fields):
        raise Rejected('The envelope has no content and no fields. Add <autn:document><autn:fetch url="..."/>.')
    if len(document.text) > config.text_megabytes * MEGABYTE:
        raise Rejected(f"The text is over {config.text_megabytes} MB (enricher.limit.text.megabytes).")
    document.text = paragraphs(document.text)
    document.title = one_line(paragraphs(document.title))[:MOST_TITLE_CHARACTERS]
    return original, warning


def _set_language(document: Document, hint: str | None, job: Job, sample: int) -> None:
    language = hint
    if job.language_field and not language:
        language = languages.detect((document.text or document.title)[: sample or None], job.supported_languages)
    if not language:
        return
    if job.language_field and languages.code_of(document.first_value(job.language_field)) != language:
        _replace_field(document, job.language_field, language)
    elif (name := document.name_of(job.language_field)) and name != "DRELANGUAGETYPE":  # IDOL's own names stay
        document.fields[name] = list(dict.fromkeys(languages.code_of(code) or code for code in document.fields[name]))
    if job.fixed_language and job.language_field.upper() != "DRELANGUAGETYPE":
        document.fields.pop("DRELANGUAGETYPE", None)
    if job.language_field.upper() != "DRELANGUAGE":
        document.fields.pop("DRELANGUAGE", None)
    if language in job.supported_languages or not job.supported_languages:
        document.language = language


def _replace_field(document: Document, name: str, value: str) -> None:
    document.fields.pop(document.name_of(name) or name, None)
    document.fields[name] = [value]


def _check_filtered(document: Document) -> None:
    """Holds what filters wrote to the rules that the stub and the content have passed."""
    document.reference = idx.checked_reference(document.reference)
    document.title = one_line(document.title)
    document.text = paragraphs(document.text)
    document.language = languages.code_of(document.language) or ""
    for name, values in document.fields.items():
        if not FIELD_NAME.fullmatch(name):
            raise Rejected(f"A filter made a field named {name[:80]!r}. Use letters, digits, _ and -.")
        document.fields[name] = [one_line(str(value)) for value in (values if isinstance(values, list) else [values])]
