"""Putting pieces together. Printer drivers cut a picture into strips or tiles, and scanners make layers."""

from collections import defaultdict
from dataclasses import dataclass
from functools import reduce

import numpy as np

from imgsearch.pdfs.boxes import Box
from imgsearch.pdfs.pieces import Piece
from imgsearch.pdfs.pixels import MAX_PIXELS, Part, drawn

WHOLE_PAGE = 0.7  # the share of its page that a scan covers at least
_LAYERED_SIDE = 2000  # px
_STRIP_RATIO = 5  # a piece that is this much longer than thick is no picture of its own
_SLACK = 1.0  # pt

_ACROSS = 0
_DOWN = 1


@dataclass
class Picture:
    parts: list[Part]
    size: tuple[int, int]
    box: Box
    visible: Box

    @staticmethod
    def of(piece: Piece) -> "Picture":
        return Picture([Part(piece, (0, 0), piece.size)], piece.size, piece.box, piece.visible)


def joined(pieces: list[Piece]) -> list[Picture]:
    """Returns the page's pictures, with the strips and tiles of each joined."""
    return _joined_along(_ACROSS, _joined_along(_DOWN, [Picture.of(piece) for piece in pieces]))


def flattened(pieces: list[Piece], page: Box) -> Picture | None:
    """Returns a scanned page as one picture, if it is stored as a background with layers of ink over it."""
    covering = [piece for piece in pieces if piece.visible.area >= WHOLE_PAGE * page.area]
    if not covering or len(pieces) < 2:
        return None
    if len(covering) < 2 and not any(_is_stencil(piece) for piece in pieces if piece is not covering[0]):
        return None
    box = reduce(Box.union, (piece.visible for piece in covering))
    finest = max(piece.size[0] / piece.box.width for piece in pieces)
    scale = min(finest, _LAYERED_SIDE / max(box.width, box.height))

    def in_pixels(width: float, height: float) -> tuple[int, int]:
        return round(width * scale), round(height * scale)

    parts = []
    for piece in pieces:
        corner = in_pixels(piece.box.left - box.left, piece.box.top - box.top)
        parts.append(Part(piece, corner, in_pixels(piece.box.width, piece.box.height)))
    return Picture([part for part in parts if min(part.size)], in_pixels(box.width, box.height), box, box)


def _is_stencil(piece: Piece) -> bool:
    metadata = piece.image.get_metadata()
    return bool(metadata.bits_per_pixel == 1 and not metadata.colorspace)


def _joined_along(axis: int, pictures: list[Picture]) -> list[Picture]:
    results: list[Picture] = []
    growing = defaultdict[int, list[Picture]](list)  # by the length of the edge at which they can grow
    for picture in sorted(pictures, key=lambda picture: picture.box[axis]):
        candidates = growing[picture.size[1 - axis]]
        candidates[:] = [other for other in candidates if other.box[axis + 2] > picture.box[axis] - 2 * _SLACK]
        if first := next((other for other in candidates if _continues(axis, other, picture)), None):
            _append(axis, first, picture)
        else:
            candidates.append(picture)
            results.append(picture)
    return results


def _continues(axis: int, first: Picture, second: Picture) -> bool:
    upper, lower = (picture.box if axis == _DOWN else picture.box.transposed() for picture in (first, second))
    pixel = upper.width / first.size[1 - axis]
    if max(abs(upper.left - lower.left), abs(upper.right - lower.right)) > _SLACK:
        return False
    if abs(upper.bottom - lower.top) > _SLACK + pixel or lower.bottom <= upper.bottom:
        return False
    length = first.size[1 - axis]
    if length >= _STRIP_RATIO * max(first.parts[-1].size[axis], second.size[axis]):
        return True
    return _has_no_seam(axis, first.parts[-1], second.parts[-1])


def _has_no_seam(axis: int, first: Part, second: Part) -> bool:
    """Two photos may touch as well. In one picture, the rows on either side of the cut differ no more than others."""
    if first.size[1 - axis] != second.size[1 - axis] or max(np.prod(first.size), np.prod(second.size)) > MAX_PIXELS:
        return False
    upper, lower = (np.asarray(drawn(part.piece, part.size).convert("L")) for part in (first, second))
    if axis == _ACROSS:
        upper = upper.T
        lower = lower.T
    rows = np.concatenate([upper[-3:], lower[:3]]).astype(int)
    steps = np.abs(np.diff(rows, axis=0)).mean(axis=1).tolist()
    seam = steps.pop(len(upper[-3:]) - 1)
    return bool(seam <= 2 * max(steps, default=0) + 4)


def _append(axis: int, first: Picture, second: Picture) -> None:
    across, down = (0, first.size[1]) if axis == _DOWN else (first.size[0], 0)
    first.parts += [part._replace(corner=(part.corner[0] + across, part.corner[1] + down)) for part in second.parts]
    first.size = (across + second.size[0], down + second.size[1])
    first.box = first.box.union(second.box)
    first.visible = first.visible.union(second.visible)
