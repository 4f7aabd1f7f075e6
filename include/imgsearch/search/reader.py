"""Reading the index through its alias."""

from collections.abc import Mapping, Sequence
from typing import Any

from imgsearch.core.errors import SolrRefused
from imgsearch.core.settings import Settings
from imgsearch.index import collections
from imgsearch.index.solr import Solr
from imgsearch.search.errors import BadParameter
from imgsearch.search.matching.ranking import unscored

Document = dict[str, Any]

_ALWAYS = {
    "expandMacros": "false",  # or Solr would expand ${...} in a user's words
    "shards.preference": "replica.base:stable",  # replicas score differently, so one query's pages stay with one
}


class NoIndex(Exception):
    """Nothing has been indexed yet."""


class Reader:
    def __init__(self, settings: Settings, solr: Solr) -> None:
        self._settings, self._solr = settings, solr
        self._checked = False
        self._outdated: tuple[str | None, bool] = None, False

    def select(self, parameters: Mapping[str, Any], filters: Sequence[str], **more: Any) -> dict[str, Any]:
        if not self._checked:
            self._check()
        try:
            return self._solr.select(self._settings.solr_alias, {**_ALWAYS, **parameters, "fq": filters, **more})
        except SolrRefused as error:
            if "clause" in str(error).lower() and ("many" in str(error).lower() or "max" in str(error)):
                raise BadParameter(
                    "q and the filters have more parts than Solr allows. Use fewer words.", "query_too_long"
                ) from error
            self._check()
            raise

    def find(self, parameters: Mapping[str, Any], filters: Sequence[str], **more: Any) -> tuple[list[Document], int]:
        """The documents asked for, and the number of all matches."""
        found = self.select(parameters, filters, **more)["response"]
        return found["docs"], found["numFound"]

    def count(self, parameters: Mapping[str, Any], filters: Sequence[str]) -> int:
        return self.find(unscored(parameters), filters, rows=0)[1]

    def is_outdated(self, indexed_at: str | None) -> bool:
        """Whether the index has an older format. Solr is asked again whenever the index may have changed."""
        if not indexed_at or indexed_at != self._outdated[0]:
            name = collections.current(self._solr, self._settings)
            self._outdated = indexed_at, bool(name and collections.is_outdated(name))
        return self._outdated[1]

    def _check(self) -> None:
        self._checked = collections.current(self._solr, self._settings) is not None
        if not self._checked:
            raise NoIndex
