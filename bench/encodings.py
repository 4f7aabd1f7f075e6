"""How many files of known encoding come out right, with no label and with wrong ones.

python -m bench.encodings FOLDER    # its MANIFEST.tsv has the columns path and encoding
"""

import csv
import sys
from pathlib import Path

from imgsearch.core.text import decode

_TARGET = 119
_LABELS = (None, "iso-8859-1", "utf-8", "no-such-charset")


def misread(folder: Path, label: str | None, *, html: bool = True) -> tuple[list[str], int]:
    """The files whose text differs from that in their true encoding, and the number of files."""
    with (folder / "MANIFEST.tsv").open(encoding="utf-8") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t"))
    wrong = []
    for row in rows:
        data = (folder / row["path"]).read_bytes()
        try:
            truth = data.decode(row["encoding"], "replace").lstrip("\ufeff").replace("\0", "")
        except LookupError:  # Python has no EUC-TW
            truth = None
        if decode(data, label, html=html)[0] != truth:
            wrong.append(row["path"])
    return wrong, len(rows)


def main(folder: str = "../shared/data/encodings") -> int:
    right = {}
    for label in _LABELS:
        wrong, total = misread(Path(folder), label)
        right[label] = total - len(wrong)
        print(f"{right[label]} of {total} right with the label {label}; wrong: {', '.join(wrong)}")
    return int(right[None] < _TARGET)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
