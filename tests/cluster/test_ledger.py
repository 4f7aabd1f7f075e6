"""The ledger in Postgres."""

import pytest
from sqlalchemy import text

from imgsearch.core.errors import UserError
from imgsearch.store import ledger, meta

pytestmark = pytest.mark.cluster


def test_a_frozen_writer_holds_nobody_up_for_ever(postgres_url, monkeypatch):
    patient = ledger.Ledger(postgres_url)
    impatient = ledger.Ledger(f"{postgres_url}?options=-clock_timeout%3D100")
    assert patient.rows(text("SHOW lock_timeout")) == [("2min",)]
    with patient.transaction(), pytest.raises(UserError, match="stayed locked"):
        impatient.next_generation()

    monkeypatch.setattr(ledger, "_IDLE_SECONDS", 1)
    with pytest.raises(UserError, match="dropped a transaction"), ledger.Ledger(postgres_url).transaction() as frozen:
        patient.next_generation()
        meta.put(frozen, "late", "1")
    assert patient.get("late") is None
