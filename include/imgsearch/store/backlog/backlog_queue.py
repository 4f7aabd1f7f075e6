"""The images that wait for a model, in pieces that any number of workers claim and commit.

A piece is a range of rows in a `backlog` part. A claim is a piece that names its worker's lease.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, delete, func, insert, or_, select, update

from imgsearch.store.files.part import Part
from imgsearch.store.ledger import leases, meta, parts, schema
from imgsearch.store.ledger.database import Ledger

Tags = Mapping[str, str]  # for some of TABLES, the model that fills it

TABLES = ("scores", "vectors", "texts")
TABLES_OF = {"classify": ("scores", "vectors"), "ocr": ("texts",)}
CURRENT = {"scores": meta.CURRENT_MODEL, "vectors": meta.CURRENT_VECTORS, "texts": meta.CURRENT_TEXTS}
LEAST_CLAIM = 16
MOST_CLAIM = 16_384
WORKER = "backlog worker "  # how the name of a worker's lease begins; its step follows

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


def mark_of(table: str, model: str) -> str:
    """Returns the mark on thumbnails that are in the model's table, or in the backlog for it."""
    return f"{table} {model}"


def provisional(model: str) -> str:
    """Returns the scope of rows that only stand in until the model can make better ones."""
    return f"{model} provisional"


def add(change: Connection, pieces: Iterable[Piece]) -> None:
    if rows := [_values(piece) for piece in pieces]:
        change.execute(insert(_pieces), rows)


def waiting(ledger: Ledger, table: str, model: str) -> int:
    """Counts the images, claimed or not, that wait for a model to fill a table."""
    return _images(ledger, _pieces.c[table] == model)


def left(ledger: Ledger, able: Tags) -> int:
    """Counts the images, claimed or not, that a worker with these models could do."""
    return _images(ledger, _suits(able))


def claim(lease: leases.Lease, able: Tags, most: int, speed: float) -> Piece | None:
    """Takes the most-shown images that nobody has. Claims shrink towards the end, so that workers end together."""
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
    """Makes the parts visible. Returns False, and changes nothing, if the claim has been taken away."""
    with lease.ledger.transaction(shared=True) as change:
        if ours := change.execute(delete(_pieces).filter_by(id=piece.id, worker=lease.name)).rowcount:
            parts.add(change, written)
        return bool(ours)


def release(ledger: Ledger, watch: leases.Watch) -> None:
    """Gives the claims of workers that have died or left back to the others."""
    watch.end_dead(ledger, WORKER)
    workers = select(schema.leases.c.name).where(schema.leases.c.name.startswith(WORKER))
    orphaned = _pieces.c.worker.is_not(None) & _pieces.c.worker.not_in(workers)
    if _rows(ledger, select(_pieces.c.id).where(orphaned).limit(1)):
        with ledger.transaction() as change:
            change.execute(update(_pieces).where(orphaned).values(worker=None))


def drop(change: Connection, tables: Sequence[str] = TABLES) -> None:
    """Empties the backlog of these tables, so that it is planned anew."""
    drop_kinds(change, _kinds(change, tables))


def obsolete(ledger: Ledger, step: str, models: Sequence[Tags]) -> list[Tags]:
    """Returns what those of the step's pieces lack that none of its present models can do.

    Pieces are left alone while a worker with other settings is doing some of their kind.
    """
    kinds = _kinds(ledger, TABLES_OF[step])
    kinds = [kind for kind in kinds if not any(kind.items() <= outputs.items() for outputs in models)]
    if not kinds:
        return []
    living = leases.held_names(ledger, WORKER)
    in_hand = _kinds(ledger, TABLES_OF[step], _pieces.c.worker.in_(living))
    return [kind for kind in kinds if kind not in in_hand]


def drop_kinds(change: Connection, kinds: Iterable[Tags]) -> None:
    """Removes the pieces that lack exactly what one of `kinds` names. Their images count as unplanned again."""
    for kind in kinds:
        change.execute(delete(_pieces).filter_by(**{table: kind.get(table) for table in TABLES}))
        for table, tag in kind.items():
            parts.unmark_table(change, mark_of(table, tag), "thumbnails")
    retire_done(change)


def retire_done(change: Connection) -> None:
    """Retires the `backlog` parts that no piece names any more."""
    stored = schema.parts.c
    live = select(stored.id).where(stored.table == "backlog", stored.retired.is_(None))
    done = _rows(change, live.where(stored.path.not_in(select(_pieces.c.path))))
    parts.retire(change, [Part("backlog", "", "", 0, 0, id=row.id) for row in done])


def queued(ledger: Ledger, step: str) -> int:
    """Counts the images, claimed or not, that wait for any model of a step."""
    return _images(ledger, _of_tables(TABLES_OF[step]))


def superseded(ledger: Ledger, table: str, model: str) -> int:
    """Counts the rows that the index has from another model, less those that this one has made so far."""
    current = CURRENT[table].get(ledger)
    if current in (None, model):
        return 0
    old, new = (sum(part.rows for part in parts.live(ledger, table, scope=tag)) for tag in (current, model))
    return max(0, old - new)


def report(ledger: Ledger) -> dict[str, Any]:
    """Sums up the backlog of all collections. With no worker at work, the time left is at the speed of the last."""
    thumbnails = sum(part.rows for part in parts.live(ledger, "packs"))
    scored = sum(part.rows for part in parts.live(ledger, "scores", scope=meta.CURRENT_MODEL.get(ledger) or ""))
    unscored = max(0, thumbnails - scored)
    to_classify = queued(ledger, "classify")
    workers = leases.held_names(ledger, f"{WORKER}classify ")
    by_worker = select(_pieces.c.worker, func.max(_pieces.c.speed)).group_by(_pieces.c.worker)
    speeds = dict(_rows(ledger, by_worker.where(_of_tables(TABLES_OF["classify"]))))
    speed = sum(speeds.get(worker, 0) for worker in workers) or max(speeds.values(), default=0)
    from_thumbnails = parts.live(ledger, "texts", scope=provisional(meta.CURRENT_TEXTS.get(ledger) or ""))
    return {
        "unscored": unscored,
        "queued": to_classify,
        "workers": len(workers),
        "images_per_second": round(speed, 1),
        "seconds_left": round(max(to_classify, unscored) / speed) if speed else None,
        "unread": queued(ledger, "ocr"),
        "read_from_thumbnails": sum(part.rows for part in from_thumbnails),
    }


def _kinds(source: Ledger | Connection, tables: Sequence[str], *conditions: ColumnElement[bool]) -> list[Tags]:
    query = select(*(_pieces.c[table] for table in TABLES)).where(_of_tables(tables), *conditions).distinct()
    return [{table: tag for table, tag in zip(TABLES, row, strict=True) if tag} for row in _rows(source, query)]


def _of_tables(tables: Sequence[str]) -> ColumnElement[bool]:
    return or_(*(_pieces.c[table].is_not(None) for table in tables))


def _images(source: Ledger | Connection, *conditions: ColumnElement[bool]) -> int:
    query = select(func.sum(_pieces.c.stop - _pieces.c.start)).where(*conditions)
    return sum(int(total or 0) for (total,) in _rows(source, query))


def _suits(able: Tags) -> ColumnElement[bool]:
    return and_(*(_pieces.c[table].is_(None) | (_pieces.c[table] == able.get(table, "")) for table in TABLES))


def _values(piece: Piece) -> dict[str, Any]:
    return {name: value for name, value in asdict(piece).items() if name != "id"}


def _rows(source: Ledger | Connection, query: Any) -> list[Any]:
    return list(source.rows(query) if isinstance(source, Ledger) else source.execute(query))
