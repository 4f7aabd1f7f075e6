"""From format 1 to format 2, which added the ledger's `places` and `pieces`, and keyed screenshots by their page."""

from sqlalchemy import Connection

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


def migrate_ledger(change: Connection) -> None:
    """Has every document merged again, since format 1 let a blocked site's screenshots through."""
    parts.unmark_table(change, "merge", "sightings")
