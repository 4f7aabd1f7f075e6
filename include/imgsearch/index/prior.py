"""How likely an image is to be what someone wants, whatever the query. A text score is multiplied by it.

A well-described picture of ordinary size, on one page, has 1. The factors are mild, so that a logo is still the first
result for its owner's name.
"""

from collections.abc import Mapping
from math import log10
from typing import Any

_FULL_SIDE = 200  # px; a smaller image is a thumbnail, an avatar or a button
_WIDEST = 3  # the ratio of sides beyond which it is a banner or a rule
_ORDINARY_PAGES = 20  # an article's picture also shows in a few lists and translations
_SHORT_CAPTION = 160  # characters
_DECORATION = {"background", "icon", "script"}
_PRINTED_MATTER = {"pdf_logo", "pdf_scan"}  # a PDF's letterhead, and a whole scanned page
_MARKED = {"figure", "wrapper", "link", "metadata", "attribute", "pdf"}


def prior(row: Mapping[str, Any]) -> float:
    """Returns the prior of a `documents` row."""
    shape = _shape(row)
    placing = _placing(row)
    # Only what looks like content gains from reuse: a share button is on more sites than any photo.
    reuse = 1 + 0.15 * min(2, log10(row["matchingSites"] or 1)) * (shape * placing) ** 16
    return round(shape * placing * _description(row) * reuse, 3)


def _shape(row: Mapping[str, Any]) -> float:
    short, long = sorted((row["imgWidth"], row["imgHeight"]))
    size = min(1, (short * long) ** 0.5 / _FULL_SIDE) ** 0.15
    return max(0.7, size * min(1, _WIDEST * short / long) ** 0.1)


def _placing(row: Mapping[str, Any]) -> float:
    """Furniture is set by style sheets, or shows on many pages of each site that has it.

    Pages are counted by their titles, since `matchingPages` also grows with each new capture of the same page.
    """
    vias = set(row["vias"] or ())
    if vias and vias <= _PRINTED_MATTER:
        return 0.7
    pages = ((row["pageMetadataChanges"] or 0) + 1) / (row["matchingSites"] or 1)
    repeated = max(0.7, min(1, _ORDINARY_PAGES / pages) ** 0.1)
    return repeated * (0.92 if vias and vias <= _DECORATION else 1)


def _description(row: Mapping[str, Any]) -> float:
    """Words that an author gave the image are surer than those that stood near it, and a long passage least sure."""
    if row["imgAlt"] or row["imgTitle"] or _MARKED.intersection(row["captionSources"] or ()):
        return 1
    shortest = min(map(len, row["imgCaption"] or ()), default=None)
    return 0.95 if shortest is not None and shortest <= _SHORT_CAPTION else 0.9
