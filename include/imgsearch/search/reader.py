"""Reading the Solr collection that the alias names."""

from collections.abc import Mapping, Sequence
from typing import Any

from imgsearch.core.errors import SolrRefused
from imgsearch.core.settings import Settings
from imgsearch.index import collections
from imgsearch.index.solr import Solr
from imgsearch.migrations.index_format import IndexFormat
from imgsearch.search.errors import BadParameter
from imgsearch.search.matching.ranking import unscored
from imgsearch.store.ledger import indexes
from imgsearch.store.ledger.database import Ledger

Document = dict[str, Any]

_ALWAYS = {
    "expandMacros": "false",  # or Solr would expand ${...} in a user's words
    "shards.preference": "replica.base:stable",  # replicas score differently, so one query's pages stay with one
}


class NoIndex(Exception):
    """Nothing has been indexed yet."""


class Reader:
    """Asks the collection by its own name, so that another home that takes the alias is never served."""

    def __init__(self, settings: Settings, solr: Solr, ledger: Ledger) -> None:
        self._settings = settings
        self._solr = solr
        self._ledger = ledger
        self._indexed_at: str | None = None
        self._name: str | None = None

    def follow(self, indexed_at: str | None) -> None:
        """Looks the alias up again before the next request, if the index is changing or has changed."""
        if not indexed_at or indexed_at != self._indexed_at:
            self._name = None
            self._indexed_at = indexed_at

    def index_format(self) -> IndexFormat:
        return IndexFormat.of(self._collection())

    def select(self, parameters: Mapping[str, Any], filters: Sequence[str], **more: Any) -> dict[str, Any]:
        name = self._collection()
        parameters = {**_ALWAYS, **parameters, "fq": filters, **more}
        try:
            return self._solr.select(name, parameters)
        except SolrRefused as error:
            cause = str(error).lower()
            if "clause" in cause and ("many" in cause or "max" in cause):
                message = "q and the filters have more parts than Solr allows. Use fewer words."
                raise BadParameter(message, "query_too_long") from error
            self._name = None
            if self._collection() == name:
                raise
        return self._solr.select(self._collection(), parameters)

    def find(self, parameters: Mapping[str, Any], filters: Sequence[str], **more: Any) -> tuple[list[Document], int]:
        """Returns the documents asked for, and the number of all matches."""
        response = self.select(parameters, filters, **more)["response"]
        return response["docs"], response["numFound"]

    def count(self, parameters: Mapping[str, Any], filters: Sequence[str]) -> int:
        return self.find(unscored(parameters), filters, rows=0)[1]

    def _collection(self) -> str:
        if name := self._name:
            return name
        name = collections.current(self._solr, self._settings)
        if name is None:
            raise NoIndex
        indexes.refuse_foreign(self._ledger, name)
        self._name = name
        return name
