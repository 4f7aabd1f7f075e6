"""The ledger in Postgres."""

import pytest
from sqlalchemy import text

from imgsearch.core.errors import UserError
from imgsearch.store.backlog import backlog_queue
from imgsearch.store.ledger import database, leases, meta

pytestmark = pytest.mark.cluster


def next_generation(ledger):
    with ledger.transaction() as change:
        return meta.next_generation(change)


def test_a_frozen_writer_holds_nobody_up_for_ever(postgres_url, monkeypatch):
    patient = database.Ledger(postgres_url)
    impatient = database.Ledger(f"{postgres_url}?options=-clock_timeout%3D100")
    assert patient.rows(text("SHOW lock_timeout")) == [("2min",)]
    with patient.transaction(), pytest.raises(UserError, match="stayed locked"):
        next_generation(impatient)

    monkeypatch.setattr(database, "_IDLE_SECONDS", 1)
    with pytest.raises(UserError, match="dropped a transaction"), database.Ledger(postgres_url).transaction() as frozen:
        next_generation(patient)
        meta.put(frozen, "late", "1")
    assert meta.read(patient, "late") is None


def test_workers_claim_and_commit_while_another_is_in_the_middle_of_a_claim(postgres_url):
    patient = database.Ledger(postgres_url)
    impatient, able = database.Ledger(f"{postgres_url}?options=-clock_timeout%3D100"), {"scores": "locks"}
    with patient.transaction() as change:
        backlog_queue.add(
            change, [backlog_queue.Piece("locks", None, None, 1, "part", at, at + 16, -at) for at in (0, 16)]
        )
    with leases.hold(impatient, f"{backlog_queue.WORKER}b") as lease, patient.transaction(shared=True) as other:
        other.execute(text("SELECT * FROM imgsearch_pieces WHERE start = 0 FOR UPDATE"))
        piece = backlog_queue.claim(lease, able, 16, 0)
        assert piece.start == 16
        assert [backlog_queue.commit(lease, piece, []) for _ in range(2)] == [True, False]
    with patient.transaction() as change:
        backlog_queue.drop(change)
