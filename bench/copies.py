"""How many edited copies are found through the API, how many results are false, and how long it takes.

    python -m bench.copies PHOTOS

It ingests the photos, edits of every other one, and others dressed in the same logo, caption or template, into the
empty home that IMGSEARCH_HOME names.
"""

import random
import sys
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image

import imgsearch
from bench import figures
from imgsearch.core.settings import load_settings
from tests import warcs
from tests.images import edits


def main(folder: Path) -> None:
    photos, chance = [Image.open(file).convert("RGB") for file in sorted(folder.glob("*.jpg"))], random.Random(0)
    made = [(at, "itself", edits.saved(photo)) for at, photo in enumerate(photos)]
    for at, photo in enumerate(photos):
        if at % 2:
            made += [(at, name, edits.saved(edit(photo, chance), quality=70)) for name, edit in edits.EDITS.items()]
        elif at % 4:
            made += [(at, name, edits.saved(dress(photo))) for name, dress in edits.SHARING.items()]
    origin = {warcs.digest(data): at for at, _, data in made}
    records = (
        warcs.response(f"http://copies.example/{number}", each[2], "image/jpeg") for number, each in enumerate(made)
    )
    if not (warc := load_settings().home / "copies.warc").exists():
        warcs.write_warc(warc, *records)
    (archive := imgsearch.open()).ingest("copies", warc)
    found, asked, judged, times = Counter[str](), Counter[str](), Counter[bool](), [time.perf_counter()]
    for at, name, data in made:
        if name == "itself" or name in edits.SHARING:
            copies = {each.digest for each in archive.search(similar=warcs.digest(data), match="copies", safe=False)}
            times.append(time.perf_counter())
            judged.update(origin[digest] == at for digest in copies - {warcs.digest(data)})
            for _, edit, its in (
                each for each in made if each[0] == at and name == "itself" and each[1] in edits.EDITS
            ):
                asked[edit] += 1
                found[edit] += warcs.digest(its) in copies
    for name, count in asked.items():
        figures.check(f"{name}: {found[name]} of {count} (97%)", found[name] >= 0.97 * count)
    figures.check(f"true copies: {judged[True]} of {judged.total()} (98%)", judged[True] >= 0.98 * judged.total())
    middle, most = np.quantile([after - before for before, after in pairwise(times)], [0.5, 0.95])
    figures.check(f"{middle:.2f} s, and {most:.2f} s at the 95th percentile (1)", most < 1)
    shots = [
        (edits.saved(edits.on_a_page(photos[at]), "PNG"), warcs.digest(made[at][2])) for at in range(0, len(photos), 4)
    ]
    within = sum(
        digest in {each.digest for each in archive.search(image=shot, match="copies", safe=False)}
        for shot, digest in shots
    )
    figures.note(f"found by an uploaded screenshot: {within} of {len(shots)}")
    sys.exit(bool(figures.missed))


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
