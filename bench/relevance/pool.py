"""Contact sheets of what the runs put in their top 10 and the qrels do not judge yet.

    python -m bench.relevance.pool TOPICS QRELS OUT RUN...

A topic's pictures are in the order of their digests, so a sheet does not tell which run found one, or at what rank.
OUT/pool.txt has a line of qrels for each picture, in the same order, with ? for its grade.
"""

import argparse
import io
from pathlib import Path
from urllib.parse import unquote

from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from imgsearch.cli.search import open_searcher
from imgsearch.evaluate import trec
from imgsearch.search.service import Searcher
from imgsearch.store.files.packs import read_thumbnail

DEPTH = 10
COLUMNS, CELL, LINE, SHEET_HEIGHT = 10, 156, 16, 1000
FONT = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 11)


def unjudged(topic: str, runs: list[trec.Run], qrels: trec.Qrels) -> list[str]:
    pooled = {digest for run in runs for digest, _ in trec.in_order(run.get(topic, {}))[:DEPTH]}
    return sorted(pooled - qrels.get(topic, {}).keys())


def strip(searcher: Searcher, heading: str, digests: list[str]) -> Image.Image:
    """The file's name is shown, since a picture alone cannot tell which filter or which person it shows."""
    rows = -(-len(digests) // COLUMNS)
    sheet = Image.new("RGB", (COLUMNS * CELL, LINE + rows * (CELL + LINE)), "#d8d8d8")
    draw = ImageDraw.Draw(sheet)
    draw.rectangle((0, 0, sheet.width, LINE - 1), "black")
    draw.text((4, 1), heading, "white", FONT)
    for at, digest in enumerate(digests):
        document = searcher.image(digest)
        picture = Image.open(io.BytesIO(read_thumbnail(searcher.store.folder, document["thumbnail"])))
        picture.thumbnail((CELL - 4, CELL - 4))
        left, top = at % COLUMNS * CELL, LINE + at // COLUMNS * (CELL + LINE)
        name = unquote(document["imgSrc"]).rpartition("/")[2].rsplit(".", 1)[0]
        draw.text((left + 2, top + 1), f"{at + 1}: {name[-20:]}", "#a00000", FONT)
        sheet.paste(picture, (left + 2, top + LINE))
    return sheet


def stacked(strips: list[Image.Image]) -> list[Image.Image]:
    sheets: list[Image.Image] = []
    for each in strips:
        if sheets and (top := sheets[-1].height) + each.height <= SHEET_HEIGHT:
            sheets[-1] = sheets[-1].crop((0, 0, each.width, top + each.height))
            sheets[-1].paste(each, (0, top))
        else:
            sheets.append(each)
    return sheets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("topics", "qrels", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("runs", type=Path, nargs="+")
    given = parser.parse_args()
    topics, runs = trec.read_topics(given.topics), [trec.read_run(file) for file in given.runs]
    qrels = trec.read_qrels(given.qrels) if given.qrels.exists() else {}
    pool = {topic: digests for topic in topics if (digests := unjudged(topic, runs, qrels))}

    searcher = open_searcher({})
    strips = [strip(searcher, f"{topic}: {topics[topic]} ({len(pool[topic])})", pool[topic]) for topic in pool]
    given.out.mkdir(parents=True, exist_ok=True)
    for number, sheet in enumerate(sheets := stacked(strips), 1):
        sheet.save(given.out / f"{number:02}.png", compress_level=1)
    lines = [f"{topic} 0 {digest} ?\n" for topic, digests in pool.items() for digest in digests]
    (given.out / "pool.txt").write_text("".join(lines))
    print(f"{len(lines)} pictures to judge, on {len(sheets)} sheets in {given.out}")


if __name__ == "__main__":
    main()
