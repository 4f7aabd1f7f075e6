"""The ledger's tables of takedown requests."""

from sqlalchemy import Boolean, Column, Float, Integer, String, Table, Text

from imgsearch.store.ledger.schema import metadata

requests = Table(
    "imgsearch_requests",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("target", Text, nullable=False),  # as it was typed, or the path of an access list
    Column("reason", Text, nullable=False),
    Column("user", Text, nullable=False),
    Column("time", Float, nullable=False),
    Column("ended", Float),
    Column("imported", Boolean, nullable=False),  # it is an access list
    Column("takes_picture", Boolean, nullable=False),
    Column("searched", Boolean, nullable=False),  # all that was stored before it has been searched for its picture
    sqlite_autoincrement=True,
)

rules = Table(
    "imgsearch_request_rules",
    metadata,
    Column("request", Integer, primary_key=True),
    Column("kind", String(10), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("allow", Boolean, nullable=False),  # an exception to the request's other rules
    Column("target", Text, nullable=False),  # as it was typed
)

# The images that hold a request's picture. Their hashes are kept here, since a withdrawal takes them out of the store.
pictures = Table(
    "imgsearch_request_pictures",
    metadata,
    Column("request", Integer, primary_key=True),
    Column("digest", String(64), primary_key=True),
    Column("relation", String(10), nullable=False),  # named, version, linked or copy
    Column("pdq", String(64)),
    Column("pdq_quality", Integer),
)
