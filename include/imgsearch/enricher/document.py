"""What goes through the pipeline, and the two ways in which it can fail."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from imgsearch.core.errors import UserError

FIELD_NAME = re.compile(r"\w[\w.:/-]{0,199}")
COLLECTION_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,199}")

_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\ud800-\udfff\ufeff\ufffe\uffff]")
_BLANK_LINE = re.compile(r"\n\s*\n")


class Rejected(UserError):
    """The envelope or request is at fault. Sending it again unchanged will not help."""


class Unavailable(UserError):
    """Something that the work needs is down. The sender may try again."""


@dataclass
class Document:
    """One envelope's metadata and text. Filters change it in place."""

    reference: str
    collection: str = ""
    title: str = ""
    text: str = ""  # paragraphs, with a blank line between them
    fields: dict[str, list[str]] = field(default_factory=dict)
    mime_type: str = ""
    language: str = ""  # chooses the language fields; empty for the plain ones

    def name_of(self, wanted: str) -> str | None:
        """Returns the envelope's spelling of a field, whose letter case may differ from the configuration's."""
        if wanted in self.fields:
            return wanted
        return next((name for name in self.fields if name.lower() == wanted.lower()), None)

    def first_value(self, wanted: str) -> str:
        return next(iter(self.fields.get(self.name_of(wanted) or "", ())), "")


@dataclass(frozen=True)
class Content:
    """The bytes that an envelope points to."""

    data: bytes
    name: str = ""
    encoding: str | None = None  # as stated by the request
    served_encoding: str | None = None  # as stated by the web server, like mime_type
    mime_type: str = ""


@dataclass(frozen=True)
class Extracted:
    text: str
    title: str = ""
    warning: str = ""  # for the sender, in the reply
    unread: str = ""  # why the text may lack a part of the file, which is then never deleted


@dataclass(frozen=True)
class FileType:
    """A kind of file that a plugin reads, known by its first bytes or by the end of its name."""

    mime_type: str
    read: Callable[[Content], Extracted]
    magic: bytes = b""
    suffixes: Sequence[str] = ()


@dataclass(frozen=True)
class Enriched:
    """A document that is ready for an engine. Its text has moved into `sections`."""

    document: Document
    sections: list[str]
    loses_original: bool = False  # its file is deleted once the engine has accepted it

    @property
    def characters(self) -> int:
        """Returns the size as sent: every section repeats the metadata."""
        document = self.document
        fields = sum(len(name) + len(value) for name, values in document.fields.items() for value in values)
        repeated = len(document.reference) + len(document.title) + fields
        return sum(len(section) + repeated for section in self.sections)


def one_line(text: str) -> str:
    """Printable text with single spaces, safe in XML, JSON and a line of IDX."""
    return " ".join(_UNPRINTABLE.sub("", text).split())


def paragraphs(text: str) -> str:
    """Returns each paragraph on one line, with a blank line between them."""
    parts = _BLANK_LINE.split(text.replace("\r\n", "\n").replace("\r", "\n").replace("\f", "\n\n"))
    return unicodedata.normalize("NFC", "\n\n".join(filter(None, map(one_line, parts))))
