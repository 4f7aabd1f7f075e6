"""A home that is too old to be searched as it is gets upgraded by the first command that opens it."""

from contextlib import closing
from importlib.util import find_spec

from imgsearch import migrations
from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.store.ledger.database import Ledger


def upgrade_if_too_old(settings: Settings) -> None:
    """Imports nothing heavy for any other home, and makes no home where there is none."""
    if not settings.ledger_url and not (settings.home / "ledger.db").exists():
        return
    with closing(Ledger(settings.ledger)) as ledger:
        if not migrations.is_too_old(ledger):
            return
    if not find_spec("pyspark"):
        raise UserError("This home is too old to be searched as it is. Run `imgsearch upgrade` on a full installation.")
    from imgsearch.operations.maintenance.upgrade import upgrade
    from imgsearch.operations.runs.context import open_run

    with open_run(settings) as run:
        upgrade(run)
