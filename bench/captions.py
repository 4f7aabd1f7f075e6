"""Caption quality on real pages, with their own <figcaption>s as the truth.

    python -m bench.captions PAGES    # a folder with *.html.gz files

First as the pages are. Then with <figure> and <figcaption> renamed to bare <div>s, and once more with every class
removed too, which leaves the general rule alone. Each is scored by word-level F1 beside the first-ancestor rule.
"""

import gzip
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from selectolax.lexbor import LexborHTMLParser, LexborNode

from imgsearch.core.text import decode
from imgsearch.pages.html import parse_page

_FIGURE_TAG = re.compile(r"<(/?)fig(?:ure|caption)\b[^>]*>")
_MIN_SHARE = 0.98


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def f1(found: str, truth: str) -> float:
    got, wanted = Counter(words(found)), Counter(words(truth))
    return 2 * (got & wanted).total() / (got.total() + wanted.total())


def ancestors(node: LexborNode) -> Iterator[LexborNode]:
    while (node := node.parent) is not None:
        yield node


def labelled(html: str) -> tuple[str, dict[str, tuple[str, str]]]:
    """The page with a unique `src` on each captioned image; for each, its caption and its first ancestor's text."""
    tree = LexborHTMLParser(html)
    tree.strip_tags(["script", "style"])
    images = {}
    for number, image in enumerate(tree.css("figure img")):
        captions = (node.css_first("figcaption") for node in ancestors(image) if node.tag == "figure")
        caption = next(filter(None, captions), None)
        if caption and words(truth := caption.text(separator=" ")):
            image.attrs["src"] = src = f"http://bench.example/{number}"
            images[src] = (truth, next(text for node in ancestors(image) if (text := node.text(separator=" ").strip())))
    return tree.html, images


def captions_of(html: str) -> dict[str, tuple[str, str]]:
    page = parse_page("http://bench.example/", html.encode(), "utf-8")
    return {reference.url: (reference.caption, reference.caption_source) for reference in page.references}


def measure(folder: Path) -> dict[str, list[float]]:
    scores: dict[str, list[float]] = {}
    for file in sorted(folder.rglob("*.html.gz")):
        html, images = labelled(decode(gzip.decompress(file.read_bytes()), html=True)[0])
        if not images:
            continue
        renamed = _FIGURE_TAG.sub(r"<\1div>", html)
        as_is, bare, classless = map(captions_of, (html, renamed, re.sub(r' (?:class|itemprop)="[^"]*"', "", renamed)))
        for src, (truth, first_ancestor) in images.items():
            caption, source = as_is.get(src, ("", ""))
            # By letters, since the truth has a space at every tag. A caption may be cut, or lack a button's label.
            letters = iter("".join(words(truth)))
            right = source == "figure" and all(letter in letters for letter in "".join(words(caption)))
            for name, score in {
                "share with their figcaption": float(right),
                "F1, as they are": f1(caption, truth),
                "F1, bare divs": f1(bare.get(src, ("",))[0], truth),
                "F1, bare divs and no classes": f1(classless.get(src, ("",))[0], truth),
                "F1, first-ancestor rule": f1(first_ancestor, truth),
            }.items():
                scores.setdefault(name, []).append(score)
    return scores


def main(folder: str = "../shared/data/pages") -> int:
    scores = measure(Path(folder))
    if not scores:
        sys.exit(f"No *.html.gz with captioned figures under {folder}.")
    means = {name: mean(values) for name, values in scores.items()}
    print(f"{len(scores['F1, bare divs'])} images in captioned figures")
    for name, value in means.items():
        print(f"{value:.3f}  {name}")
    good = (
        means["share with their figcaption"] >= _MIN_SHARE and means["F1, bare divs"] > means["F1, first-ancestor rule"]
    )
    return int(not good)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
