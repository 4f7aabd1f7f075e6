"""Tells whether two images hold the same picture, and where in a screenshot a picture stands out.

ORB features and RANSAC say how one image would lie on the other. Their pixels then have to agree there, which those of
two pictures that only share a logo, a caption or a page's template do not. docs/search.md has the figures.
"""

from collections.abc import Iterator
from functools import cached_property

import cv2
import numpy as np
from PIL import Image

Box = tuple[int, int, int, int]  # left, top, width and height

SIDE = 512  # a thumbnail is enlarged to this, since ORB finds nothing near an edge or in fine detail
_FEATURES = 500
_RATIO = 0.85
_LEAST_INLIERS = 7
_LEAST_SCALE = 0.15
_MOST_SCALE = 6
_COMPARED_SIDE = 160
_WINDOW = 9
_LEAST_OVERLAP = 0.45  # of the smaller image
_TEXTURED, _AGREEING = 2.0, 0.65  # a window's deviation in grey levels, and its correlation
_LEAST_SHARE = 0.4
_LEAST_OF_PHOTO = 0.6
_LEAST_OF_GRAPHIC = 0.85
_PAGE_GROUND, _PICTURE_SIDE = 0.2, 0.2  # the least share of a page that is ground, and the least side of its picture
_SMALL = (48, 48)

cv2.setNumThreads(1)


class Picture:
    def __init__(self, image: Image.Image) -> None:
        self._image = image.convert("L")
        self._detail = min(1.0, max(image.size) / SIDE)  # true pixels for each of `_gray`
        self._coarse = np.asarray(self._image.resize((16, 16), Image.Resampling.BOX))[3:-3]  # lettering is at the edges

    @cached_property
    def _gray(self) -> np.ndarray:
        size = [max(1, round(side * SIDE / max(self._image.size))) for side in self._image.size]
        return cv2.resize(
            np.asarray(self._image), size, interpolation=cv2.INTER_CUBIC if self._detail < 1 else cv2.INTER_AREA
        )

    @cached_property
    def _features(self) -> tuple[np.ndarray, np.ndarray | None]:
        even = cv2.normalize(self._gray, self._gray.copy(), 0, 255, cv2.NORM_MINMAX)
        points, descriptors = cv2.ORB.create(_FEATURES, edgeThreshold=19, fastThreshold=7).detectAndCompute(even, None)
        return np.array([point.pt for point in points], np.float32), descriptors

    @cached_property
    def _mirrored(self) -> "Picture":
        return Picture(self._image.transpose(Image.Transpose.FLIP_LEFT_RIGHT))

    def is_in(self, other: "Picture", *, quickly: bool = False) -> bool:
        """Tells whether either picture is in the other.

        `quickly` tries only edge to edge, which finds no crop and takes a tenth of the time.
        """
        return any(
            _agree(side, other, lying) for side in (self, self._mirrored) for lying in side._lyings(other, quickly)
        )

    def _lyings(self, other: "Picture", quickly: bool) -> Iterator[np.ndarray]:
        if cv2.matchTemplate(self._coarse, other._coarse, cv2.TM_CCOEFF_NORMED)[0, 0] > 0.6:
            down, across = np.divide(other._gray.shape, self._gray.shape)
            yield np.array([[across, 0, 0], [0, down, 0]])
        if quickly:
            return
        points, descriptors = self._features
        other_points, other_descriptors = other._features
        if descriptors is None or other_descriptors is None or len(other_descriptors) < 2:
            return
        nearest = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(descriptors, other_descriptors, k=2)
        pairs = {best.trainIdx: best.queryIdx for best, second in nearest if best.distance < _RATIO * second.distance}
        source = points[list(pairs.values())]
        target = other_points[list(pairs)]
        for _ in range(2):  # the first may be that of a logo or a caption
            if len(source) < _LEAST_INLIERS:
                return
            lying, inliers = cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=4, maxIters=1500)
            if lying is None or inliers.sum() < _LEAST_INLIERS:
                return
            if _LEAST_SCALE <= np.hypot(*lying[0, :2]) <= _MOST_SCALE:
                yield lying
            source = source[inliers[:, 0] == 0]
            target = target[inliers[:, 0] == 0]


def are_twins(one: Image.Image, other: Image.Image) -> bool:
    """Confirms that two images which a link joins are a thumbnail and its full picture, in either order."""
    first = Picture(one)
    second = Picture(other)
    return first.is_in(second) or second.is_in(first)


def is_edited(image: Image.Image, original: Image.Image) -> bool:
    """Tells whether more was done to a copy than scaling and saving."""
    if abs(np.log(image.width / image.height * original.height / original.width)) > 0.03:
        return True
    one, other = (
        np.asarray(view.convert("RGB").resize(_SMALL, Image.Resampling.BOX), float) for view in (image, original)
    )
    return bool((difference := np.abs(one - other).max(axis=2)).mean() > 6 or np.quantile(difference, 0.995) > 40)


def _agree(one: Picture, other: Picture, lying: np.ndarray) -> bool:
    if not (views := _overlap(one, other, lying)):
        return False
    first, second, inside = views

    def mean(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values, (_WINDOW, _WINDOW))

    a, b = (cv2.GaussianBlur(view.astype(np.float32), (0, 0), 0.8) for view in (first, second))
    a = a - mean(a)
    b = b - mean(b)
    spreads = [np.sqrt(np.maximum(mean(view * view), 1e-3)) for view in (a, b)]
    # Contrast may have been changed, so each image is judged against its own.
    busy = [(spread > min(_TEXTURED, np.quantile(spread[inside], 0.9) / 4) + 0.2) & inside for spread in spreads]
    both = busy[0] & busy[1]
    agreeing = mean(a * b) / (spreads[0] * spreads[1]) > _AGREEING
    if both.sum() < 0.02 * inside.sum() or (agreeing & both).sum() < _LEAST_SHARE * (busy[0] | busy[1]).sum():
        return False
    grounds = _on_ground(first), _on_ground(second)
    pictured = both | ((busy[0] | busy[1]) & ~(grounds[0] | grounds[1]))
    if (grounds[0] & grounds[1]).mean() > _PAGE_GROUND and _holds_picture(pictured & ~agreeing):
        return False
    photo = both & (cv2.blur((grounds[0] | grounds[1]).astype(np.float32), (15, 15)) < 0.15)
    if photo.sum() > 0.06 * inside.sum():
        return bool(agreeing[photo].mean() >= _LEAST_OF_PHOTO)
    return bool(agreeing[both].mean() >= _LEAST_OF_GRAPHIC)


def _overlap(one: Picture, other: Picture, lying: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """Returns what both show, as fine as the coarser one has it, and which of those pixels lie inside both."""
    (height, width), (other_height, other_width) = one._gray.shape, other._gray.shape
    corners = cv2.transform(np.array([[[0, 0], [width, 0], [width, height], [0, height]]], np.float32), lying)[0]
    frame = np.array([[0, 0], [other_width, 0], [other_width, other_height], [0, other_height]], np.float32)
    area, shared = cv2.intersectConvexConvex(corners, frame)
    if area <= 0 or area < _LEAST_OVERLAP * min(cv2.contourArea(corners), other_width * other_height):
        return None
    left, top, across, down = cv2.boundingRect(shared)
    scale = np.sqrt(abs(np.linalg.det(lying[:, :2])))
    zoom = min(_COMPARED_SIDE / np.sqrt(across * down), other._detail, one._detail / scale)
    size = max(1, round(across * zoom)), max(1, round(down * zoom))
    view = np.array([[zoom, 0, -left * zoom], [0, zoom, -top * zoom]])

    def seen(gray: np.ndarray, matrix: np.ndarray, shrinking: float) -> np.ndarray:
        return cv2.warpAffine(
            cv2.GaussianBlur(gray, (0, 0), 0.4 / shrinking), matrix, size, borderMode=cv2.BORDER_REPLICATE
        )

    through = view @ np.vstack([lying, [0, 0, 1]])
    inside = (
        cv2.erode(cv2.warpAffine(np.ones_like(one._gray), through, size), np.ones((5, 5), np.uint8), borderValue=[0])
        > 0
    )
    return (
        (seen(one._gray, through, zoom * scale), seen(other._gray, view, zoom), inside) if inside.sum() > 200 else None
    )


def _on_ground(gray: np.ndarray) -> np.ndarray:
    """Letters and lines stand on a ground of one colour, and a photograph has none."""
    grounds = np.convolve(np.bincount(gray.ravel(), minlength=256), np.ones(3), "same") > 0.1 * gray.size
    return np.asarray(np.convolve(grounds, np.ones(5), "same")[gray] > 0)


def _holds_picture(differing: np.ndarray) -> bool:
    """Tells whether some of it is a solid block, as a photo in a page is and a line of letters is not."""
    side = round(_PICTURE_SIDE * differing.size**0.5)
    return bool(cv2.blur(differing.astype(np.float32), (side, side), borderType=cv2.BORDER_CONSTANT).max() > 0.7)


def standing_out(image: Image.Image) -> Box | None:
    """Returns the largest picture among flat panels and text, if the image is mostly those."""
    pixels = np.asarray(image.convert("RGB"))
    colors = (pixels >> 2).astype(np.int32) @ np.array([1 << 12, 1 << 6, 1], np.int32)
    flat = (
        cv2.morphologyEx(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
    )
    grounds = np.bincount(colors[flat], minlength=1 << 18) > 0.008 * flat.size
    if (on_ground := grounds[colors]).mean() < 0.15:
        return None
    text = np.ones((max(5, max(image.size) // 50),) * 2, np.uint8)
    solid = cv2.morphologyEx(
        (cv2.blur((~on_ground).astype(np.float32), (3, 3)) > 0.8).astype(np.uint8), cv2.MORPH_OPEN, text
    )
    for left, top, across, down, area in sorted(
        cv2.connectedComponentsWithStats(solid)[2][1:].tolist(), key=lambda box: -box[4]
    ):
        shades = len(np.unique(colors[top : top + down, left : left + across]))
        if (
            0.015 < across * down / flat.size < 0.8
            and area > 0.6 * across * down
            and shades > 40
            and 0.2 < across / down < 5
        ):
            return left, top, across, down
    return None
