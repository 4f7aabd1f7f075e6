"""How whole a block is: `python -m bench.takedown FOLDER`, in a home that has ingested the folder's archives.

twins.jsonl and not-twins.jsonl there hold pairs of digests, `small` and `large`. A block of each small one is only
previewed, so nothing is written.
"""

import json
import sys
from collections import Counter
from pathlib import Path

from imgsearch.core.settings import load_settings
from imgsearch.operations.takedown import drafts
from imgsearch.operations.takedown.office import Office


def main(folder: Path) -> None:
    office = Office(load_settings())
    for name in ("twins", "not-twins"):
        pairs = [json.loads(line) for line in (folder / f"{name}.jsonl").read_text().splitlines()]
        taken = Counter[str]()
        for pair in pairs:
            pictures = office.preview(drafts.of_target(pair["small"])).pictures
            if pair["large"] in pictures:
                taken[pictures[pair["large"]].relation] += 1
        print(f"{name}: the block took the other image in {taken.total()} of {len(pairs)} pairs, as {dict(taken)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
