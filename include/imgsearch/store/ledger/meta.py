"""Every key of the ledger's meta table, with the type of its value. The names and spellings are part of the format."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from sqlalchemy import Connection, delete, insert, select

from imgsearch.core.policy import Policy
from imgsearch.store.ledger import schema

if TYPE_CHECKING:
    from imgsearch.store.ledger.database import Ledger

_Value = TypeVar("_Value")


def read(change: Connection, key: str) -> str | None:
    return change.scalar(select(schema.meta.c.value).where(schema.meta.c.key == key))


def put(change: Connection, key: str, value: str) -> None:
    change.execute(delete(schema.meta).where(schema.meta.c.key == key))
    change.execute(insert(schema.meta).values(key=key, value=value))


class _Key(str, Generic[_Value]):
    """A key that is absent, or was put as None or False, gives its default."""

    _parse: Callable[[str], _Value]
    _default: _Value
    _spell: Callable[[Any], str]

    def __new__(
        cls, name: str, parse: Callable[[str], _Value], default: _Value, spell: Callable[..., str] = str
    ) -> Self:
        key = super().__new__(cls, name)
        key._parse, key._default, key._spell = parse, default, spell
        return key

    def get(self, source: "Ledger | Connection") -> _Value:
        text = read(source, self) if isinstance(source, Connection) else source.get(self)
        return self._parse(text) if text else self._default

    def put(self, change: Connection, value: _Value) -> None:
        put(change, self, "" if value is None or value is False else self._spell(value))


@dataclass(frozen=True)
class IndexState:
    """What the last index step left in Solr. If Solr says otherwise, everything is sent again."""

    collection: str
    count: int | None  # None while a step is sending
    complete: bool = True  # False until everything has been sent once


LEDGER_FORMAT = _Key("format", int, 0)
STORE_FORMAT = _Key("store_format", int, 0)
LEDGER_ID = _Key("ledger_id", str, "")
CREATED = _Key("created", float, 0.0)
GENERATION = _Key("generation", int, 0)

MERGED_POLICY = _Key("merged_policy", Policy.from_json, Policy(), Policy.to_json)  # that of the newest documents
CURRENT_MODEL: _Key[str | None] = _Key("model", str, None)  # whose scores the index prefers
CURRENT_VECTORS: _Key[str | None] = _Key("vector_model", str, None)
CURRENT_TEXTS: _Key[str | None] = _Key("text_model", str, None)

INDEX: _Key[IndexState | None] = _Key(
    "index", lambda text: IndexState(**json.loads(text)), None, lambda state: json.dumps(asdict(state))
)
INDEXED_POLICY = _Key("indexed_policy", Policy.from_json, Policy(), Policy.to_json)
INDEXED_VERDICTS = _Key("indexed_verdicts", int, 0)  # the revision of the last verdict that Solr has
INDEXED_AT = _Key("indexed_at", str, "")  # changes whenever the index has, and is empty while it is changing
INDEX_IS_COLD = _Key("index_is_cold", bool, False)
PREVIOUS_INDEX: _Key[str | None] = _Key("previous_index", str, None)  # the Solr collection to roll back to
PREVIOUS_IS_TWIN = _Key("previous_index_is_twin", bool, False)  # it still has the same documents as the present one

COMPACTED_ROWS = _Key("folded_documents", int, 0)  # the documents that the last whole compaction left
STORE_LISTED = _Key("store_listed", float, 0.0)  # when clean last looked for files that no part names
WITHDRAWALS: _Key[list[str]] = _Key("withdrawals", json.loads, [], json.dumps)  # begun, and not finished
UNPURGED = _Key("unpurged", int, 0)  # withdrawn images that may still have thumbnails, scores and vectors
REMAKING: _Key[list[str]] = _Key("remaking", str.split, [], " ".join)  # tables whose lost rows are yet to be made


def deduplicated(collection: str) -> _Key[list[int]]:
    """The collection's newest extracted part at its last dedup, and the number of them then."""
    return _Key(f"dedup {collection}", json.loads, [0, 0], json.dumps)


def lenders(collection: str) -> _Key[list[str] | None]:
    """The collections that hold the originals of its revisits. Format 1 did not note them."""
    return _Key(f"lenders {collection}", json.loads, None, json.dumps)


def bad_sources(collection: str) -> _Key[list[str]]:
    """Why each of those that the last discover could not list failed."""
    return _Key(f"bad sources {collection}", json.loads, [], json.dumps)
