"""How many of the labelled pictures in a folder of PDFs are found and captioned, and what reading them costs.

    python -m bench.pdfs [FOLDER [NAME...]]

The folder has `documents.warc.gz` and `expected.jsonl`. Names keep to the PDFs whose address has one of them.
"""

import json
import sys
import time
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

from imgsearch.archive.captures.responses import payload_of, response_of
from imgsearch.archive.containers.framing import Record
from imgsearch.archive.containers.reader import Archive
from imgsearch.images.probe import probe
from imgsearch.images.thumbnail import render
from imgsearch.pages.references import Reference
from imgsearch.pdfs.document import Document
from imgsearch.pdfs.reading import is_pdf


def has_words(text: str, words: list[str]) -> bool:
    return all(word.casefold() in text.casefold() for word in words)


def judge(label: dict, neighbours: list[dict], references: list[Reference]) -> dict[str, bool]:
    """A caption is right if it has the label's words, and not those of another picture on the page."""
    size = (label["width"], label["height"])
    on_page = [reference for reference in references if reference.page_number == label["page"]]
    same = [reference for reference in on_page if size == ((facts := probe(reference.data)).width, facts.height)]
    verdicts = {"found": bool(same)}
    if label["has"]:
        others = [other["has"] for other in neighbours if other["has"] and not {*other["has"]} & {*label["has"]}]
        own = [reference.caption for reference in same if has_words(reference.caption, label["has"])]
        verdicts["caption"] = any(not any(has_words(caption, words) for words in others) for caption in own)
    elif same and "kind" not in label:
        verdicts["no caption"] = any(not reference.caption for reference in same)
    if "alt" in label:
        verdicts["alt"] = any(has_words(reference.alt, label["alt"]) for reference in same)
    if same:
        kind = f"pdf_{label['kind']}" if "kind" in label else "pdf"
        verdicts["kind"] = any(reference.kind == kind for reference in same)
    for name in (name for name, holds in verdicts.items() if not holds):
        print(f"miss, {name}: {label} gave {[(reference.kind, reference.caption[:70]) for reference in same]}")
    return verdicts


def main(folder: str = "../shared/data/pdfs", *names: str) -> None:
    labels = defaultdict(list)
    for label in map(json.loads, Path(folder, "expected.jsonl").read_text().splitlines()):
        labels[label["pageURL"]].append(label)
    right, asked, totals = Counter(), Counter(), Counter()
    with closing(Archive(f"{folder}/documents.warc.gz")) as archive:
        for record in (item for item in archive.records() if isinstance(item, Record)):
            url, pdf = record.fields.get("warc-target-uri", ""), payload_of(response_of(record)).data
            if not is_pdf(pdf, "") or (names and not any(name in url for name in names)):
                continue
            started = time.process_time()
            with closing(Document(pdf)) as document:
                references = document.as_page().references
            totals.update(extract=time.process_time() - started, bytes=len(pdf), pictures=len(references))
            started = time.process_time()
            for reference in references:
                render(reference.data)
            totals.update(thumbnail=time.process_time() - started)
            for label in labels[url]:
                neighbours = [other for other in labels[url] if other["page"] == label["page"]]
                verdicts = judge(label, neighbours, references)
                right.update(name for name, holds in verdicts.items() if holds)
                asked.update(list(verdicts))
    print(", ".join(f"{name} {right[name]} of {count}" for name, count in asked.items()))
    gigabytes = totals["bytes"] / 1e9
    print(f"{totals['pictures']} pictures in {totals['bytes'] / 1e6:.1f} MB")
    for step in ("extract", "thumbnail"):
        print(f"{step}: {totals[step]:.2f} CPU-s, or {totals[step] / gigabytes:.0f} for a gigabyte")


if __name__ == "__main__":
    main(*sys.argv[1:])
