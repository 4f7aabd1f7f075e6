"""The images that wait for a model, in pieces that any number of workers claim and commit.

A piece is a range of rows in a `backlog` part. A claim is a piece that names its worker's lease.
"""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, delete, func, insert, select, update

from imgsearch.store.files.tables import Part
from imgsearch.store.ledger import leases, meta, parts, schema
from imgsearch.store.ledger.database import Ledger

Tags = Mapping[str, str]  # for some of TABLES, the model that fills it

TABLES = ("scores", "vectors", "texts")
LEAST_CLAIM, MOST_CLAIM = 16, 16_384
WORKER = "classify worker "  # how the name of a worker's lease begins
READER = f"{WORKER}ocr "  # and that of one who fills `texts`

_pieces = schema.pieces


@dataclass(frozen=True)
class Piece:
    scores: str | None  # the model whose scores its images lack
    vectors: str | None
    texts: str | None
    generation: int
    path: str = ""
    start: int = 0
    stop: int = 0
    priority: int = 0
    worker: str | None = None
    speed: float = 0.0  # that worker's images a second
    id: int | None = None

    @property
    def lacks(self) -> dict[str, str]:
        return {table: tag for table in TABLES if (tag := getattr(self, table))}


def mark_of(table: str, model: str) -> str:
    """The mark on thumbnails that are in the model's table, or in the backlog for it."""
    return f"{table} {model}"


def add(change: Connection, pieces: Iterable[Piece]) -> None:
    if rows := [_values(piece) for piece in pieces]:
        change.execute(insert(_pieces), rows)


def waiting(ledger: Ledger, table: str, model: str) -> int:
    """The images, claimed or not, that wait for a model to fill a table."""
    return _images(ledger, _pieces.c[table] == model)


def left(ledger: Ledger, able: Tags) -> int:
    """The images, claimed or not, that a worker with these models could do."""
    return _images(ledger, _suits(able))


def claim(lease: leases.Lease, able: Tags, most: int, speed: float) -> Piece | None:
    """The most-shown images that nobody has. Claims shrink towards the end, so that all workers finish together."""
    with lease.ledger.transaction(shared=True) as change:
        free = select(_pieces).where(_pieces.c.worker.is_(None), _suits(able))
        first = free.order_by(_pieces.c.priority.desc(), _pieces.c.id).limit(1).with_for_update(skip_locked=True)
        if (row := change.execute(first).first()) is None:
            return None
        workers = select(func.count()).where(schema.leases.c.name.startswith(WORKER))
        share = _images(change) // (2 * max(1, change.scalar(workers) or 0))
        whole = Piece(**row._mapping)
        stop = min(whole.stop, whole.start + max(LEAST_CLAIM, min(most, share)))
        taken = replace(whole, stop=stop, worker=lease.name, speed=speed)
        if stop < whole.stop:
            change.execute(update(_pieces).filter_by(id=whole.id).values(start=stop))
        else:
            change.execute(delete(_pieces).filter_by(id=whole.id))
        return replace(taken, id=change.scalar(insert(_pieces).values(_values(taken)).returning(_pieces.c.id)))


def commit(lease: leases.Lease, piece: Piece, written: Iterable[Part]) -> bool:
    """False, and nothing happens, if the claim has been taken away."""
    with lease.ledger.transaction(shared=True) as change:
        if ours := change.execute(delete(_pieces).filter_by(id=piece.id, worker=lease.name)).rowcount:
            parts.add(change, written)
        return bool(ours)


def release(ledger: Ledger, watch: leases.Watch) -> None:
    """Gives the claims of workers that have died or left back to the others."""
    watch.end_dead(ledger, WORKER)
    orphaned = _pieces.c.worker.is_not(None) & _pieces.c.worker.not_in(select(schema.leases.c.name))
    if _rows(ledger, select(_pieces.c.id).where(orphaned).limit(1)):
        with ledger.transaction() as change:
            change.execute(update(_pieces).where(orphaned).values(worker=None))


def drop(change: Connection, outdated_by: Tags | None = None) -> None:
    """Empties the backlog, so that it is planned anew; or only the pieces that these models can do just half of."""
    wanted = select(*(_pieces.c[table] for table in TABLES)).distinct()
    for row in _rows(change, wanted):
        lacks = {table: tag for table, tag in row._mapping.items() if tag}.items()
        if outdated_by is None or (lacks & outdated_by.items() and lacks - outdated_by.items()):
            change.execute(delete(_pieces).filter_by(**row._mapping))
            for table, tag in lacks:
                parts.unmark_table(change, mark_of(table, tag), "thumbnails")
    retire_done(change)


def retire_done(change: Connection) -> None:
    stored = schema.parts.c
    done = select(stored.id).where(stored.table == "backlog", stored.retired.is_(None))
    found = _rows(change, done.where(stored.path.not_in(select(_pieces.c.path))))
    parts.retire(change, [Part("backlog", "", "", 0, 0, id=row.id) for row in found])


def report(ledger: Ledger) -> dict[str, Any]:
    """For all collections together. With no worker at work, the time left is at the speed of the last."""
    live = parts.live(ledger, "packs", "scores")
    model = meta.CURRENT_MODEL.get(ledger)
    scored = [part for part in parts.of("scores", live) if part.scope == model]
    unscored = sum(part.rows for part in parts.of("packs", live)) - sum(part.rows for part in scored)
    queued = _images(ledger, scoring := _pieces.c.texts.is_(None))
    workers = [name for name in leases.held_names(ledger, WORKER) if not name.startswith(READER)]
    speeds = dict(
        _rows(ledger, select(_pieces.c.worker, func.max(_pieces.c.speed)).where(scoring).group_by(_pieces.c.worker))
    )
    speed = sum(speeds.get(worker, 0) for worker in workers) or max(speeds.values(), default=0)
    return {
        "unscored": max(0, unscored),
        "queued": queued,
        "workers": len(workers),
        "images_per_second": round(speed, 1),
        "seconds_left": round(max(queued, unscored) / speed) if speed else None,
        "unread": _images(ledger, _pieces.c.texts == (meta.CURRENT_TEXTS.get(ledger) or "")),
    }


def _images(source: Ledger | Connection, *conditions: ColumnElement[bool]) -> int:
    query = select(func.sum(_pieces.c.stop - _pieces.c.start)).where(*conditions)
    return sum(int(total or 0) for (total,) in _rows(source, query))


def _suits(able: Tags) -> ColumnElement[bool]:
    return and_(*(_pieces.c[table].is_(None) | (_pieces.c[table] == able.get(table, "")) for table in TABLES))


def _values(piece: Piece) -> dict[str, Any]:
    return {name: value for name, value in asdict(piece).items() if name != "id"}


def _rows(source: Ledger | Connection, query: Any) -> list[Any]:
    """A ledger in format 1 has no table of pieces."""
    if meta.LEDGER_FORMAT.get(source) < 2:
        return []
    return list(source.rows(query) if isinstance(source, Ledger) else source.execute(query))
