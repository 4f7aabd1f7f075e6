"""The Solr collections that hold images. Searches go through an alias, so a rebuilt one can take over at once."""

import re
import secrets
from datetime import UTC, datetime

from imgsearch.core.bundled import bundled
from imgsearch.core.errors import SolrRefused, UserError
from imgsearch.core.settings import Settings
from imgsearch.index import analysis
from imgsearch.index.solr import Solr, configset_files

INDEX_FORMAT = 3


def current(solr: Solr, settings: Settings) -> str | None:
    """Returns the collection behind the alias, if there is one."""
    name = solr.aliases().get(settings.solr_alias)
    if name is None:
        return None
    match = _pattern(settings).fullmatch(name)
    if not match:
        raise UserError(f"Solr's alias {settings.solr_alias} names {name}, which is not imgsearch's. Set solr_alias.")
    if int(match[1]) > INDEX_FORMAT:
        raise UserError(f"The index {name} has format {match[1]}, newer than this release's. Upgrade imgsearch.")
    return name


def new_name(settings: Settings) -> str:
    return f"{settings.solr_alias}_f{INDEX_FORMAT}_{datetime.now(UTC):%Y%m%d%H%M%S}_{secrets.token_hex(4)}"


def create(solr: Solr, settings: Settings, name: str | None = None) -> str:
    name = name or new_name(settings)
    files = configset_files(bundled("solr") / "images")
    for placeholder, choice in analysis.placeholders(settings.language).items():
        files["schema.xml"] = files["schema.xml"].replace(placeholder, choice.encode())
    try:
        solr.create_collection(name, files, settings.solr_shards, settings.solr_replicas)
    except SolrRefused as error:
        if "core creation failed" not in str(error):  # all that Solr tells of a schema that it cannot load
            raise
        raise SolrRefused(
            f"{error}. The index needs Solr's module analysis-extras: start every node with "
            "SOLR_MODULES=analysis-extras and run again. If they have it, Solr's log says what else failed."
        ) from error
    return name


def point_alias(solr: Solr, settings: Settings, name: str) -> None:
    solr.admin("CREATEALIAS", name=settings.solr_alias, collections=name)


def owned(solr: Solr, settings: Settings) -> list[str]:
    """Returns the collections that any home has made for this alias, oldest first."""
    matches = filter(None, map(_pattern(settings).fullmatch, solr.collections()))
    return [match[0] for match in sorted(matches, key=lambda match: match[2])]


def format_of(name: str) -> int:
    return int(name.split("_")[-3].removeprefix("f"))


def _pattern(settings: Settings) -> re.Pattern[str]:
    return re.compile(rf"{re.escape(settings.solr_alias)}_f(\d+)_(\d{{14}})_[0-9a-f]+")
