"""Runs made by searching the index."""

from imgsearch.core.errors import UserError
from imgsearch.evaluate.trec import Run, Topics
from imgsearch.search.errors import BadParameter
from imgsearch.search.matching.ranking import ranking_named
from imgsearch.search.request.parameters import MODES, SearchRequest
from imgsearch.search.service import NO_INDEX, Searcher


def usual_rankings(searcher: Searcher) -> list[str]:
    names = list(dict.fromkeys(["arquivo", searcher.settings.ranking]))
    return [*names, "hybrid"] if searcher.has_vectors() else names


def search_topics(searcher: Searcher, topics: Topics, name: str, depth: int) -> Run:
    """Returns the run of `name`: RANKING, RANKING:MODE, or a mode alone for the ranking that the settings name.

    Safe search is off, so that the measures are those of the ranking and not of the classifier. The nearest are
    included, since the measures are of the order and not of the count.
    """
    ranking, _, mode = name.partition(":")
    if not mode and ranking in MODES and ranking not in searcher.settings.rankings:
        mode = ranking
        ranking = searcher.settings.ranking
    mode = mode or "text"
    if mode not in MODES:
        raise UserError(f"The ranking {name} ends in no mode. Use one of: {', '.join(MODES)}.")
    ranking_named(searcher.settings, ranking)
    if searcher.size() is None:
        raise UserError(NO_INDEX)
    if mode != "text" and not searcher.has_vectors():
        raise UserError(
            f'The ranking {name} needs vectors, and this index has none. Set vectors = "on" and ingest again.'
        )

    run: Run = {}
    for topic, query in topics.items():
        try:
            request = SearchRequest(query, mode, ranking, safe=False, limit=depth, nearest=True)
            results = searcher.search(request, fields=[])
        except BadParameter as error:
            raise UserError(f"Topic {topic} cannot be searched: {error}") from error
        if results.mode != mode and results.hint:
            raise UserError(f"The ranking {name} cannot be measured. {results.hint}")
        run[topic] = {document["imgDigest"]: float(depth - at) for at, document in enumerate(results.documents)}
    return run
