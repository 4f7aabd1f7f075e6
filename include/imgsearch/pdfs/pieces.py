"""Finding the image objects of a page. Each is a piece: a whole picture, or a strip or layer of one."""

import ctypes
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as api

from imgsearch.pdfs.boxes import Box

_MAX_FORM_DEPTH = 15
_MAX_CLIP_POINTS = 10_000
_WIDENED = 50
_CORNERS = ((0, 0), (0, 1), (1, 0), (1, 1))

Turn = tuple[int, int, int, int]  # the matrix, without its scale, that takes stored pixels to shown ones
UPRIGHT: Turn = (1, 0, 0, 1)


@dataclass(frozen=True)
class Piece:
    image: Any  # PDFium's object
    box: Box
    visible: Box  # what the page and its clipping paths leave of `box`
    turn: Turn
    size: tuple[int, int]  # in pixels, after the turn
    mark: int  # the id of its marked content, by which tags name it, or -1


def view_of(page: pdfium.PdfPage) -> tuple[pdfium.PdfMatrix, Box]:
    """Returns the matrix from a page's own coordinates to those of `Box`, and the page's box."""
    left, bottom, right, top = page.get_bbox()
    matrix = {
        0: pdfium.PdfMatrix(1, 0, 0, -1, -left, top),
        90: pdfium.PdfMatrix(0, 1, 1, 0, -bottom, -left),
        180: pdfium.PdfMatrix(-1, 0, 0, 1, right, -bottom),
        270: pdfium.PdfMatrix(0, -1, -1, 0, top, right),
    }[page.get_rotation()]
    return matrix, Box(0, 0, *page.get_size())


def pieces_of(page: pdfium.PdfPage) -> Iterator[Piece]:
    """Yields the image objects that can be seen, in the order in which they are painted."""
    matrix, whole = view_of(page)
    handles = (api.FPDFPage_GetObject(page, at) for at in range(api.FPDFPage_CountObjects(page)))
    yield from _among(page, handles, matrix, whole, -1, 0)


def _among(
    page: pdfium.PdfPage, handles: Iterator[Any], outer: pdfium.PdfMatrix, window: Box, outer_mark: int, depth: int
) -> Iterator[Piece]:
    for handle in handles:
        kind = api.FPDFPageObj_GetType(handle)
        if kind not in (api.FPDF_PAGEOBJ_IMAGE, api.FPDF_PAGEOBJ_FORM):
            continue
        item = pdfium.PdfObject(handle, page=page, pdf=page.pdf)
        matrix = item.get_matrix().multiply(outer)
        paths = list(_clip_paths(handle))
        outlines = (Box.around(outer.on_point(*point) for point in points) for points in paths)
        clipped = reduce(Box.overlap, outlines, window)
        mark = api.FPDFPageObj_GetMarkedContentID(handle) if outer_mark < 0 else outer_mark
        if kind == api.FPDF_PAGEOBJ_IMAGE:
            box = Box.around(matrix.on_point(*corner) for corner in _CORNERS)
            width, height = item.get_px_size()
            if (visible := box.overlap(clipped)).area and width and height:
                _uncrop(item, paths)
                turn = _turn_of(matrix)
                yield Piece(item, box, visible, turn, (width, height) if turn[0] else (height, width), mark)
        elif depth < _MAX_FORM_DEPTH:
            inside = (api.FPDFFormObj_GetObject(item, at) for at in range(api.FPDFFormObj_CountObjects(item)))
            yield from _among(page, inside, matrix, clipped, mark, depth + 1)


def _turn_of(matrix: pdfium.PdfMatrix) -> Turn:
    """A picture that is only tilted counts as upright. Its turn is the nearest of the eight that keep pixels whole."""

    def sign(value: float) -> int:
        return int(math.copysign(1, value))

    if abs(matrix.a) >= abs(matrix.b):
        return sign(matrix.a), 0, 0, -sign(matrix.d)
    return 0, -sign(matrix.b), sign(matrix.c), 0


def _clip_paths(handle: Any) -> Iterator[list[tuple[float, float]]]:
    """Yields the points of each path that clips an object, in the coordinates of its page or form."""
    clip = api.FPDFPageObj_GetClipPath(handle)
    x = ctypes.c_float()
    y = ctypes.c_float()
    for path in range(api.FPDFClipPath_CountPaths(clip) if clip else 0):
        points = []
        for at in range(min(_MAX_CLIP_POINTS, api.FPDFClipPath_CountPathSegments(clip, path))):
            api.FPDFPathSegment_GetPoint(api.FPDFClipPath_GetPathSegment(clip, path, at), x, y)
            points.append((x.value, y.value))
        if points:
            yield points


def _uncrop(image: Any, paths: list[list[tuple[float, float]]]) -> None:
    """Widens a rectangular clip beyond the image, which PDFium would otherwise draw with an empty margin."""
    if paths and all(len(points) <= 5 for points in paths):
        crop = reduce(Box.overlap, map(Box.around, paths))
        whole = Box(*image.get_bounds())
        x = (max(crop.left, whole.left) + min(crop.right, whole.right)) / 2
        y = (max(crop.top, whole.top) + min(crop.bottom, whole.bottom)) / 2
        api.FPDFPageObj_TransformClipPath(image, _WIDENED, 0, 0, _WIDENED, (1 - _WIDENED) * x, (1 - _WIDENED) * y)
