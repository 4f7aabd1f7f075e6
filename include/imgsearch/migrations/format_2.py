"""From format 1 to format 2, which added the ledger's `places` and `pieces`, and keyed screenshots by their page."""

import numpy as np
import orjson
from sqlalchemy import Connection

from imgsearch.index.vector_codes import Probe
from imgsearch.store.ledger import parts

_INDEX_FIELDS = """
    _version_ imgDigest imgTitle imgAlt imgCaption pageTitle imgUrlTokens pageUrlTokens words imgText imgCreator
    imgRights imgDescription imgKeywords imgTaken textModel hasText drawnWords creditWords fileWords plain imgSrc
    imgTstamp pageURL pageTstamp pageHost collection sites domains days years sighted firstCapture lastCapture
    imgMimeType imgWidth imgHeight size kind color imgDomains hostsCut newest matchingImages matchingPages
    matchingSites imagesInOriginalPage imageMetadataChanges pageMetadataChanges prior drawing hentai neutral porn
    sexy unsafe verdict model vector vectorModel group thumbnail source indexRun
"""
INDEX_FIELDS = frozenset(_INDEX_FIELDS.split())


class Floats:
    """An index of format 2 holds each vector whole. Lucene maps their cosines to scores from 0 to 1."""

    field = "vector"

    def stored(self, vector: np.ndarray) -> list[float]:
        return list(vector.astype(np.float64).round(5).tolist())

    def probe(self, vector: np.ndarray) -> Probe:
        return Probe(self.field, orjson.dumps(self.stored(vector)).decode(), offset=-1, slope=2)


def migrate_ledger(change: Connection) -> None:
    """Has every document merged again, since format 1 let a blocked site's screenshots through."""
    parts.unmark_table(change, "merge", "sightings")
