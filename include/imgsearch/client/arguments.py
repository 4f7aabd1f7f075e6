"""Python's values as the API's parameters, so that one parser reads every way in."""

from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime

Time = str | int | date | None
Values = str | Iterable[str] | bool | None


def as_parameters(
    named: Mapping[str, object], filters: Mapping[str, Values], *, safe: bool | None = True
) -> dict[str, str]:
    """`named` has the API's names, and `filters` the options' names in the table of filters."""
    from imgsearch.search.request.filter_table import FILTERS

    parameter_of = {filter.option: name for name, filter in FILTERS.items()}
    if unknown := filters.keys() - parameter_of.keys():
        raise TypeError(f"{min(unknown)} is no argument of a search. The filters are {', '.join(parameter_of)}.")
    given = {name: value for name, value in named.items() if value is not False}
    given |= {parameter_of[option]: values for option, values in filters.items()}
    if safe is False:
        given["safeSearch"] = "off"
    return {name: text for name, value in given.items() if (text := _as_text(value))}


def _as_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC) if value.tzinfo else value:%Y%m%d%H%M%S}"
    if isinstance(value, Iterable) and not isinstance(value, str):
        return ",".join(map(str, value))
    return str(value)
