"""Key content against Zyte's article extraction benchmark: F1 over 4-word shingles, averaged by page.

python -m bench.key_content [FOLDER]

FOLDER is that benchmark, or pages of your own in its form: html/NAME.html or html/NAME.html.gz, and a
ground-truth.json that reads {"NAME": {"articleBody": "the text that is wanted"}}.
"""

import argparse
import gzip
import json
import re
from collections import Counter
from pathlib import Path
from statistics import fmean

from imgsearch.enricher.config import Job
from imgsearch.enricher.document import Content, paragraphs
from imgsearch.enricher.formats.extract import extract

TARGET = 0.95
BENCHMARK = Path(__file__).parents[2] / "shared/data/pages/article-extraction-benchmark"


def shingles(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[start : start + 4]) for start in range(max(1, len(words) - 3) if words else 0))


def score(folder: Path, job: Job) -> tuple[float, float, float]:
    """Precision, recall and F1."""
    precisions, recalls = [], []
    for name, truth in json.loads((folder / "ground-truth.json").read_bytes()).items():
        plain, packed = (folder / "html" / f"{name}{suffix}" for suffix in (".html", ".html.gz"))
        page = Content(plain.read_bytes() if plain.exists() else gzip.decompress(packed.read_bytes()), "page.html")
        found = shingles(paragraphs(extract(page, job, (), text_megabytes=32)[1].text))
        wanted = shingles(truth["articleBody"])
        right = (found & wanted).total()
        if found:
            precisions.append(right / found.total())
        if wanted:
            recalls.append(right / wanted.total())
    precision, recall = fmean(precisions), fmean(recalls)
    return precision, recall, 2 * precision * recall / (precision + recall)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=BENCHMARK)
    folder = parser.parse_args().folder
    if not (folder / "ground-truth.json").is_file():
        raise SystemExit(f"{folder} has no ground-truth.json. Name a folder in the form that --help describes.")
    for label, job in (("whole page", Job("plain")), ("key content", Job("kce", key_content=True))):
        precision, recall, f1 = score(folder, job)
        print(f"{label:12} precision {precision:.3f}  recall {recall:.3f}  F1 {f1:.3f}")
    if f1 < TARGET:
        raise SystemExit(f"Key content is below the target of {TARGET}.")


if __name__ == "__main__":
    main()
