"""Making a collection known, to the ledger and to Airflow."""

from collections.abc import Sequence

from imgsearch.archive import discovery
from imgsearch.core import registry
from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.store.ledger import catalog
from imgsearch.store.store import Store

NO_SCHEDULE = "none"


def register(
    settings: Settings, store: Store, name: str, sources: Sequence[str], schedule: str | None = None
) -> list[str]:
    """Adds the sources that hold archives, and returns what is wrong with each of the others.

    A scheduled collection may start with an empty folder, since its files are yet to arrive.
    """
    catalog.check_name(name)
    schedule = _checked(schedule) if schedule else None
    known = frozenset(file.url for file in catalog.files(store.ledger, name))
    good: list[str] = []
    problems: list[str] = []
    for source in map(discovery.normalise, sources):
        try:
            contents = discovery.find(source, known)
            if list(contents.files) == [source] and source not in known:
                discovery.check_archive(source)
            if contents.problems and not contents.files:
                raise discovery.NoFiles(" ".join(contents.problems))
            problems += contents.problems
        except UserError as error:
            if not (isinstance(error, discovery.NoFiles) and schedule not in (None, NO_SCHEDULE)):
                problems.append(str(error))
                continue
        good.append(source)
    if problems and not good:
        raise UserError(" ".join(problems))
    if good:
        catalog.register(store.ledger, name, good)
    catalog.collection(store.ledger, name)
    if schedule or not registry.entry(settings.home, name):
        registry.save(settings.home, registry.Entry(name, None if schedule == NO_SCHEDULE else schedule))
    return problems


def _checked(schedule: str) -> str:
    from croniter import croniter

    schedule = " ".join(schedule.lower().split())
    schedule = f"@{schedule}" if schedule in ("hourly", "daily", "weekly", "monthly", "yearly") else schedule
    if schedule != NO_SCHEDULE and not croniter.is_valid(schedule, strict=True):
        raise UserError(f"The schedule {schedule!r} is not cron ('0 3 * * *'), hourly, daily, weekly, monthly or none.")
    return schedule
