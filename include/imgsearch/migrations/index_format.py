"""The one object through which searches and the index step use an index of the present format or of the one before."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from imgsearch.core.errors import UserError
from imgsearch.index import collections, vector_codes
from imgsearch.migrations import format_2

_Field = TypeVar("_Field", bound=str)
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class IndexFormat:
    """Says which fields a Solr collection has. Solr refuses a query or a document that names any other."""

    is_present: bool = True

    @staticmethod
    def of(collection: str) -> "IndexFormat":
        """Returns the format of a Solr collection. Raises a UserError if it is too old to be used."""
        if is_too_old(collection):
            raise UserError(f"The index {collection} is too old for this release. Run `imgsearch upgrade`.")
        return IndexFormat(collections.format_of(collection) == collections.INDEX_FORMAT)

    def has(self, field: str) -> bool:
        return self.is_present or field in format_2.INDEX_FIELDS

    def fields(self, wanted: Iterable[_Field]) -> list[_Field]:
        """Returns those of the wanted fields that the index has."""
        return [field for field in wanted if self.has(field)]

    def fit(self, by_field: Mapping[_Field, _Value]) -> dict[_Field, _Value]:
        """Returns a document, a ranking's weights or a set of facets without the fields that the index lacks."""
        return {field: value for field, value in by_field.items() if self.has(field)}

    def code_of(self, model: str) -> vector_codes.Code:
        """Returns the form in which the index holds a model's vectors."""
        return vector_codes.code_of(model) if self.is_present else format_2.Floats()

    def clause(self, field: str, query: str) -> str:
        """Returns `field:query`, or a clause that matches nothing if the index lacks the field."""
        return f"{field}:{query}" if self.has(field) else "(*:* -*:*)"


def is_too_old(collection: str) -> bool:
    return collections.format_of(collection) < collections.INDEX_FORMAT - 1
