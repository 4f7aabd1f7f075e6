"""The ledger's tables. `migrations` gives an older ledger the tables and the nullable columns that it lacks."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Float, Index, Integer, MetaData, String, Table, Text

LEDGER_FORMAT = 3

metadata = MetaData()

meta = Table(
    "imgsearch_meta",
    metadata,
    Column("key", String(100), primary_key=True),
    Column("value", Text, nullable=False),
)

collections = Table(
    "imgsearch_collections",
    metadata,
    Column("name", String(100), primary_key=True),
    Column("sources", JSON, nullable=False),
    Column("counters", JSON, nullable=False),  # of the last dedup
    Column("stale", Boolean, nullable=False),  # dedup must run although no file is new
)

files = Table(
    "imgsearch_files",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("collection", String(100), nullable=False),
    Column("url", Text, nullable=False),
    Column("size", BigInteger),
    Column("version", Text, nullable=False),  # changes when the file does
    Column("state", String(20), nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("error", Text),
    Column("unreadable", Boolean, nullable=False),
    Column("counters", JSON, nullable=False),
    Column("first_capture", BigInteger),
    Column("last_capture", BigInteger),
    Column("rules", Text),  # the version of extract's rules that read it
    Index("imgsearch_files_url", "collection", "url", unique=True),
    sqlite_autoincrement=True,
)

# A file has a row once it has moved or gone.
places = Table(
    "imgsearch_places",
    metadata,
    Column("file_id", Integer, primary_key=True),
    Column("read_at", Text, index=True),  # the URL in its extracted rows, if it has moved since
    Column("gone", Boolean, nullable=False),
)

parts = Table(
    "imgsearch_parts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("table", String(30), nullable=False),
    Column("scope", Text, nullable=False),
    Column("path", Text, nullable=False),
    Column("rows", BigInteger, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("first", String(64)),
    Column("last", String(64)),
    Column("file_id", Integer, index=True),
    Column("retired", Float),
    Index("imgsearch_parts_table", "table", "scope"),
    sqlite_autoincrement=True,
)

# The SHA-256 of each file of the store. Several parts may share a file.
checksums = Table(
    "imgsearch_checksums",
    metadata,
    Column("path", Text, primary_key=True),
    Column("sha256", String(64), nullable=False),
)

# A row says that a step has dealt with a part. What is left for a step is every live part without one.
handled = Table(
    "imgsearch_handled",
    metadata,
    Column("part_id", Integer, primary_key=True),
    Column("step", String(200), primary_key=True),
)

# The version of a step's rules that made what is stored of a collection, or with "" of all.
rule_versions = Table(
    "imgsearch_rule_versions",
    metadata,
    Column("step", String(30), primary_key=True),
    Column("collection", String(100), primary_key=True),
    Column("version", Text, nullable=False),
)

# The rows of a `backlog` part from `start` up to `stop`, with the models whose output they lack.
pieces = Table(
    "imgsearch_pieces",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("path", Text, nullable=False),
    Column("start", Integer, nullable=False),
    Column("stop", Integer, nullable=False),
    Column("scores", Text),
    Column("vectors", Text),
    Column("texts", Text),
    Column("generation", BigInteger, nullable=False),
    Column("priority", BigInteger, nullable=False, index=True),
    Column("worker", String(200), index=True),  # the name of its lease
    Column("speed", Float, nullable=False),
    sqlite_autoincrement=True,
)

leases = Table(
    "imgsearch_leases",
    metadata,
    Column("name", String(200), primary_key=True),
    Column("token", String(32), nullable=False),
    Column("holder", JSON, nullable=False),
    Column("beat", BigInteger, nullable=False),
)

runs = Table(
    "imgsearch_runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("collection", String(100), nullable=False, index=True),
    Column("step", String(30), nullable=False),
    Column("started", Float, nullable=False),
    Column("seconds", Float, nullable=False),
    Column("counters", JSON, nullable=False),
    Column("error", Text),
    sqlite_autoincrement=True,
)

verdicts = Table(
    "imgsearch_verdicts",
    metadata,
    Column("digest", String(64), primary_key=True),
    Column("verdict", String(10)),  # safe, unsafe, or null once it is taken back
    Column("revision", Integer, nullable=False),  # the id of its audit row
)

audit = Table(
    "imgsearch_audit",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("time", Float, nullable=False),
    Column("user", Text, nullable=False),
    Column("action", String(20), nullable=False),
    Column("target", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("request", Integer),  # the takedown request that it concerns
    sqlite_autoincrement=True,
)
