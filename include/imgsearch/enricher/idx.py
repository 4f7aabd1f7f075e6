"""IDOL's IDX format: the stub that an envelope carries, and whole documents for the engine."""

import difflib
import re
from collections.abc import Iterator

from imgsearch.enricher.document import FIELD_NAME, Document, Enriched, Rejected, one_line

MOST_STUB_CHARACTERS = 10_000_000
MOST_REFERENCE_CHARACTERS = 8000

_OWN_LINE = ("DREDATE", "DRETYPE", "DRESTORECONTENT")  # kept as fields, and written back as they came
_AS_FIELD = (*_OWN_LINE, "DRELANGUAGE", "DRELANGUAGETYPE", "DREENCODING")
_SINGLE = ("DREREFERENCE", "DREDBNAME")
_TEXT = ("DRETITLE", "DRECONTENT")
_IGNORED = ("DRESECTION", "DREENDDOC", "DREENDDATA", "DREENDDATANOOP", "DREENDDATAREFERENCE")
_DIRECTIVES = (*_SINGLE, *_TEXT, *_AS_FIELD, *_IGNORED, "DREFIELD")

_DIRECTIVE_LINE = re.compile(r"#(DRE[A-Z]*)\b(.*)", re.IGNORECASE)
_ANY_DIRECTIVE = re.compile(f"#(?:{'|'.join(_DIRECTIVES)})")
_LOOKS_LIKE_DIRECTIVE = re.compile(r"#(?=DRE)|^#(?=(?i:dre))", re.MULTILINE)
_BREAKS_A_LINE = re.compile("[\x00-\x1f\x85\u2028\u2029]")
_CLOSING_QUOTES = {'"': '"”', "“": '”"', "”": '”"', "„": '”“"'}


def read_stub(stub: str) -> Document:
    """Returns the metadata in an envelope's `stubidx`."""
    if len(stub) > MOST_STUB_CHARACTERS:
        raise Rejected(f"The stubidx has over {MOST_STUB_CHARACTERS:,} characters. Send the content as a document.")
    parts: dict[str, str] = {}
    fields: dict[str, list[str]] = {}
    for name, value in _entries(stub):
        directive = name.upper()
        if directive in _SINGLE:
            if parts.setdefault(directive, value.strip()) != value.strip():
                raise Rejected(f"The stubidx has two values for #{directive}. Send one envelope per document.")
        elif directive in _TEXT:
            parts[directive] = value
        elif directive not in _IGNORED:
            fields.setdefault(directive if directive in _AS_FIELD else name, []).append(one_line(value))
    return Document(
        reference=checked_reference(parts.get("DREREFERENCE", "")),
        collection=_unquoted(parts.get("DREDBNAME", "")),
        title=parts.get("DRETITLE", ""),
        text=parts.get("DRECONTENT", ""),
        fields=fields,
    )


def reference_in(stub: str) -> str:
    """Returns the reference as written, to name an envelope whose stub cannot be read."""
    line = re.search(r"#DREREFERENCE[ \t]+(.{1,500})", stub, re.IGNORECASE)
    return line[1].strip() if line else ""


def checked_reference(written: str) -> str:
    reference = _unquoted(written.strip())
    if not reference:
        raise Rejected("The reference is missing. Give the stubidx a line such as #DREREFERENCE http://example.org/a.")
    if len(reference) > MOST_REFERENCE_CHARACTERS:
        raise Rejected(f"The reference has over {MOST_REFERENCE_CHARACTERS:,} characters. Use a shorter one.")
    if _ANY_DIRECTIVE.search(reference) or _BREAKS_A_LINE.search(reference):
        raise Rejected(f"The reference {reference[:200]!r} must be one line. Give each #DRE entry a line of its own.")
    return reference


def _entries(stub: str) -> Iterator[tuple[str, str]]:
    """Yields each directive or field with its value, which runs on to the next directive."""
    entries: list[tuple[str, list[str]]] = []
    for line in map(str.strip, stub.replace("\r\n", "\n").replace("\r", "\n").split("\n")):
        match = _DIRECTIVE_LINE.match(line)
        name = match[1].upper() if match else ""
        if match and name in _DIRECTIVES:
            entries.append((name, [match[2] if name in _TEXT else match[2].strip().removeprefix("=")]))
        elif match and not (entries and entries[-1][0] in _TEXT):
            close = difflib.get_close_matches(name[:40], _DIRECTIVES, n=1, cutoff=0)
            raise Rejected(f"The stubidx has an unknown entry #{name[:40]}. Did you mean #{close[0]}?")
        elif entries:
            entries[-1][1].append(line)
        elif line:
            raise Rejected(f"The stubidx starts with {line[:80]!r}. Each of its entries starts with #DRE.")
    for name, lines in entries:
        value = "\n".join(lines).strip()
        yield _field(value) if name == "DREFIELD" else (name, value)


def _field(entry: str) -> tuple[str, str]:
    name, equals, value = (part.strip() for part in entry.partition("="))
    if not equals or not FIELD_NAME.fullmatch(name):
        raise Rejected(f'#DREFIELD {entry[:80]!r} must read NAME="value", with no spaces in the name.')
    if value[:1] in _CLOSING_QUOTES and (len(value) == 1 or value[-1] not in _CLOSING_QUOTES[value[0]]):
        raise Rejected(f"The value of #DREFIELD {name} does not end with a quote: {value[:80]!r}.")
    return name, _unquoted(value)


def _unquoted(value: str) -> str:
    quoted = len(value) > 1 and value[-1] in {**_CLOSING_QUOTES, "'": "'"}.get(value[0], "")
    return value[1:-1].strip() if quoted else value


def write(enriched: Enriched) -> str:
    """Returns the IDX of one document: each section repeats the fields."""
    document = enriched.document
    fields = document.fields | ({"DRELANGUAGE": [document.language]} if document.language else {})
    lines = [f"#DREDBNAME {document.collection}"]
    for name, values in fields.items():
        for value in map(_as_text, values):
            lines.append(f"#{name} {value}" if name in _OWN_LINE else f'#DREFIELD {name}="{value}"')
    if document.title:
        lines.append(f"#DRETITLE\n{_as_text(document.title)}")
    metadata = "\n".join(lines)
    return "".join(
        f"#DREREFERENCE {document.reference}\n#DRESECTION {number}\n{metadata}\n"
        f"#DRECONTENT\n{_as_text(section)}\n#DREENDDOC\n"
        for number, section in enumerate(enriched.sections)
    )


def _as_text(text: str) -> str:
    """IDX has no escapes. A space after the # keeps the words and ends the command."""
    return _LOOKS_LIKE_DIRECTIVE.sub("# ", text)
