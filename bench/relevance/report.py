"""The table of docs/relevance.md: each ranking on one half of the topics, by corpus and by language.

    python -m bench.relevance.report [test|tune]

It searches the index that bench.relevance.build made.
"""

import argparse
from pathlib import Path

from imgsearch.cli.search import open_searcher
from imgsearch.evaluate import live, measures, report, trec

FOLDER = Path(__file__).parent
RANKINGS = ("arquivo", "default", "hybrid")
GROUPS = {  # by the start of a topic's id
    "all": ("",),
    "manuals": ("manuals",),
    "archives": ("archives",),
    "photos": ("photos",),
    "sites": ("sites",),
    "names": ("names",),
    "without photos": ("manuals", "archives", "sites", "names"),
    "English": ("manuals-en", "archives-en", "photos-en", "sites-en"),
    "Portuguese": ("manuals-pt", "archives-pt", "photos-pt", "sites-pt"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("half", nargs="?", choices=("test", "tune"), default="test")
    topics = trec.read_topics(FOLDER / f"{parser.parse_args().half}.tsv")
    qrels, searcher = trec.read_qrels(FOLDER / "qrels.txt"), open_searcher({})
    runs = [live.search_topics(searcher, topics, name, 100) for name in RANKINGS]

    rows = [["nDCG@10", "topics", *RANKINGS, "most unjudged@10"]]
    for group, starts in GROUPS.items():
        judged = {topic: qrels.get(topic, {}) for topic in topics if topic.startswith(starts)}
        scored = [measures.score(judged, run) for run in runs]
        figures = [report.compared(scored[0], each, "ndcg@10") for each in scored]
        rows.append([group, str(len(judged)), *figures, f"{max(each.unjudged[10] for each in scored):.1%}"])
    print(report.aligned(rows))


if __name__ == "__main__":
    main()
