"""How far the PDQ hashes of copies lie from their original's, and those of different photos from each other.

python -m bench.pdq PHOTOS    # a folder with JPEG files
"""

import io
import sys
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from statistics import median, quantiles

from PIL import Image

from imgsearch.images.pdq import MATCH_DISTANCE, MIN_QUALITY
from imgsearch.images.thumbnail import render

_TARGET = 0.97


def distance(one: str, other: str) -> int:
    return (int(one, 16) ^ int(other, 16)).bit_count()


def copies(photo: Image.Image) -> Iterator[tuple[str, bytes]]:
    for kind, scale, quality in [
        *(("JPEG", scale, 75) for scale in (0.5, 0.75, 2)),
        *(("JPEG", scale, 30) for scale in (0.5, 1)),
        *((kind, 1, 75) for kind in ("PNG", "GIF", "WEBP")),
    ]:
        scaled = photo.resize((round(photo.width * scale), round(photo.height * scale)))
        scaled.save(out := io.BytesIO(), kind, quality=quality, compress_level=1)
        yield f"{kind} at {scale:.0%}" + f", quality {quality}" * (kind in ("JPEG", "WEBP")), out.getvalue()


def main(folder: str = "../shared/data/photos/images") -> int:
    originals = {file: render(file.read_bytes()) for file in sorted(Path(folder).iterdir())}
    distances: dict[str, list[int]] = {}
    for file, original in originals.items():
        for name, data in copies(Image.open(file).convert("RGB")):
            distances.setdefault(name, []).append(distance(original.pdq, render(data).pdq))
    every = distances["all copies"] = [value for values in distances.values() for value in values]
    print(f"{'':26} median  95th  max  within {MATCH_DISTANCE}")
    for name, values in distances.items():
        near = sum(value <= MATCH_DISTANCE for value in values) / len(values)
        print(f"{name:26} {median(values):6.0f} {quantiles(values, n=20)[-1]:5.0f} {max(values):4} {near:10.1%}")
    apart = [distance(one.pdq, other.pdq) for one, other in combinations(originals.values(), 2)]
    print(f"different photos: nearest {min(apart)}, median {median(apart):.0f}, of {len(apart)} pairs")
    qualities = sorted(original.pdq_quality for original in originals.values())
    print(f"lowest qualities: {qualities[:5]}; below {MIN_QUALITY} is flat")
    return int(sum(value <= MATCH_DISTANCE for value in every) < _TARGET * len(every) or min(apart) <= MATCH_DISTANCE)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
