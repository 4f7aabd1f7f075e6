"""Every key of the ledger's meta table, with the type of its value. The names and spellings are part of the format."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, Generic, Self, TypeVar

from sqlalchemy import Connection, delete, insert, select

from imgsearch.core.policy import Policy
from imgsearch.store.ledger import schema
from imgsearch.store.ledger.database import Ledger

_Value = TypeVar("_Value")


def read(source: Ledger | Connection, key: str) -> str | None:
    query = select(schema.meta.c.value).where(schema.meta.c.key == key)
    rows = source.rows(query) if isinstance(source, Ledger) else source.execute(query).all()
    return str(rows[0].value) if rows else None


def put(change: Connection, key: str, value: str) -> None:
    change.execute(delete(schema.meta).where(schema.meta.c.key == key))
    change.execute(insert(schema.meta).values(key=key, value=value))


class Key(str, Generic[_Value]):
    """A key that is absent, or was put as None or False, gives its default."""

    _parse: Callable[[str], _Value]
    _default: _Value
    _spell: Callable[[Any], str]

    def __new__(
        cls, name: str, parse: Callable[[str], _Value], default: _Value, spell: Callable[..., str] = str
    ) -> Self:
        key = super().__new__(cls, name)
        key._parse = parse
        key._default = default
        key._spell = spell
        return key

    def get(self, source: Ledger | Connection) -> _Value:
        text = read(source, self)
        return self._parse(text) if text else self._default

    def put(self, change: Connection, value: _Value) -> None:
        put(change, self, "" if value is None or value is False else self._spell(value))


@dataclass(frozen=True)
class IndexState:
    """What the last index step left in Solr. If Solr says otherwise, everything is sent again."""

    collection: str
    count: int | None  # None while a step is sending
    complete: bool = True  # False until everything has been sent once


LEDGER_FORMAT = Key("format", int, 0)
STORE_FORMAT = Key("store_format", int, 0)
LEDGER_ID = Key("ledger_id", str, "")
CREATED = Key("created", float, 0.0)
GENERATION = Key("generation", int, 0)

EMBARGO_DAYS = Key("embargo_days", int, 0)
MERGED_POLICY = Key("merged_policy", Policy.from_json, Policy(), Policy.to_json)  # that of the newest documents
CURRENT_MODEL: Key[str | None] = Key("model", str, None)  # whose scores the index prefers
CURRENT_VECTORS: Key[str | None] = Key("vector_model", str, None)
CURRENT_TEXTS: Key[str | None] = Key("text_model", str, None)

INDEX: Key[IndexState | None] = Key(
    "index", lambda text: IndexState(**json.loads(text)), None, lambda state: json.dumps(asdict(state))
)
INDEXED_POLICY = Key("indexed_policy", Policy.from_json, Policy(), Policy.to_json)
INDEXED_VERDICTS = Key("indexed_verdicts", int, 0)  # the revision of the last verdict that Solr has
INDEXED_AT = Key("indexed_at", str, "")  # changes whenever the index has, and is empty while it is changing
INDEX_IS_COLD = Key("index_is_cold", bool, False)
PREVIOUS_INDEX: Key[str | None] = Key("previous_index", str, None)  # the Solr collection to roll back to
OWN_INDEXES: Key[list[str]] = Key("own_indexes", str.split, [], " ".join)  # the Solr collections that it has made
PREVIOUS_IS_TWIN = Key("previous_index_is_twin", bool, False)  # it still has the same documents as the present one

COMPACTED_ROWS = Key("folded_documents", int, 0)  # the documents that the last whole compaction left
STORE_LISTED = Key("store_listed", float, 0.0)  # when clean last looked for files that no part names
WITHDRAWALS: Key[list[str]] = Key("withdrawals", json.loads, [], json.dumps)  # begun, and not finished
UNPURGED = Key("unpurged", int, 0)  # withdrawn images that may still have thumbnails, scores and vectors
REMAKING: Key[list[str]] = Key("remaking", str.split, [], " ".join)  # tables whose lost rows are yet to be made


def next_generation(change: Connection) -> int:
    """Returns a number greater than all before it. Of two rows for a digest, that of the greater generation counts."""
    generation = GENERATION.get(change) + 1
    GENERATION.put(change, generation)
    return generation


def deduplicated(collection: str) -> Key[list[int]]:
    """Holds the collection's newest extracted part at its last dedup, and the number of them then."""
    return Key(f"dedup {collection}", json.loads, [0, 0], json.dumps)


def lenders(collection: str) -> Key[list[str] | None]:
    """Names the collections that hold the originals of its revisits."""
    return Key(f"lenders {collection}", json.loads, None, json.dumps)


def bad_sources(collection: str) -> Key[list[str]]:
    """Holds the error of each source that the last discover could not list."""
    return Key(f"bad sources {collection}", json.loads, [], json.dumps)
