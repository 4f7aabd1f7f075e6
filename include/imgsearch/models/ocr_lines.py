"""What OCR does round its two networks: long pictures in tiles, long lines in pieces, and the order of letters."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np

TILE = 960  # what the detector sees at once
_OVERLAP = 192  # both are multiples of 32, as the detector needs
_LONGEST_PIECE = 60  # in heights of the line. The recognizer's memory grows with it

# By Unicode's bidirectional classes: a letter that runs left to right, one that runs the other way, a digit, and a
# sign within a number.
_DIRECTIONS = {"L": "L", "R": "R", "AL": "R", "EN": "9", "AN": "9", "CS": ".", "ES": ".", "ET": "9"}
_LEFT_TO_RIGHT = re.compile(r"L(?:[^R]*[L9])?|9+(?:\.9+)*")
_RIGHT_TO_LEFT = re.compile(r"R(?:[^L]*R)?")


def in_tiles(detect: Callable[[np.ndarray], np.ndarray], picture: np.ndarray) -> np.ndarray:
    """Joins the detector's maps of overlapping tiles into one, so that a line that crosses tiles stays whole.

    The picture and the map are by batch, channel, row and column.
    """
    axis = 2 if picture.shape[2] > picture.shape[3] else 3
    length = picture.shape[axis]
    maps = []
    done = 0
    while done < length:
        start = max(0, min(done - _OVERLAP // 2, length - TILE))
        stop = min(start + TILE, length)
        trusted = stop if stop == length else stop - _OVERLAP // 2
        chances = detect(picture.take(range(start, stop), axis))
        maps.append(chances.take(range(done - start, trusted - start), axis))
        done = trusted
    return np.concatenate(maps, axis)


def pieces_of(line: np.ndarray) -> list[np.ndarray]:
    """Cuts the picture of a very long line at the widest gaps, which lie between words."""
    height = len(line)
    most = _LONGEST_PIECE * height
    pieces = []
    while line.shape[1] > most:
        ink = line[:, most // 2 : most].std(axis=(0, 2))
        cut = most // 2 + height // 6 + int(np.convolve(ink, np.ones(1 + height // 3), "valid").argmin())
        pieces.append(line[:, :cut])
        line = line[:, cut:]
    return [*pieces, line]


def in_reading_order(text: str) -> str:
    """The recognizer gives letters from left to right, so Arabic and Hebrew are turned, but not their numbers."""
    directions = "".join(_DIRECTIONS.get(unicodedata.bidirectional(letter), " ") for letter in text)
    if "R" not in directions:
        return text
    letters = list(text)
    whole_line = directions.count("R") >= directions.count("L")
    stretches = [(0, len(text))] if whole_line else [match.span() for match in _RIGHT_TO_LEFT.finditer(directions)]
    for start, stop in stretches:
        for run in _LEFT_TO_RIGHT.finditer(directions, start, stop):
            letters[run.start() : run.end()] = reversed(letters[run.start() : run.end()])
        letters[start:stop] = reversed(letters[start:stop])
    return "".join(letters)
