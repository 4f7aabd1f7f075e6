"""Searching a home without its web server, for the command line and the Python interface."""

from imgsearch.core.settings import Settings
from imgsearch.index.solr import Solr
from imgsearch.search.service import Searcher
from imgsearch.services.processes import saved_port
from imgsearch.services.solr import solr_url
from imgsearch.store.store import open_store


def home_searcher(settings: Settings) -> Searcher:
    """Starts the home's Solr. Links lead to the port on which the home was last served."""
    settings = settings.model_copy(update={"port": settings.port or saved_port(settings.home, "web")})
    return Searcher(settings, open_store(settings, only_searching=True), Solr(solr_url(settings)))
