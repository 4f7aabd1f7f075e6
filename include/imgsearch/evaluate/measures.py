"""trec_eval's measures for runs, and how each run compares with the first."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import pytrec_eval

from imgsearch.evaluate.trec import Qrels, Run, in_order

CUTS = (1, 5, 10, 20)
MEASURES = {  # our name: trec_eval's
    "map": "map",
    **{
        f"{name}@{k}": f"{trec}_{k}"
        for name, trec in (("ndcg", "ndcg_cut"), ("p", "P"), ("success", "success"))
        for k in CUTS
    },
}
UNJUDGED_CUTS = (10, 20)


@dataclass(frozen=True)
class Scored:
    by_topic: dict[str, dict[str, float]]
    unjudged: dict[int, float]  # cut: the share of the results up to it
    empty: list[str]  # topics without results

    def values(self, measure: str) -> list[float]:
        return [measures[measure] for measures in self.by_topic.values()]

    def mean(self, measure: str) -> float:
        return fmean(self.values(measure))


def score(qrels: Qrels, run: Run) -> Scored:
    """Scores every topic of `qrels`, as `trec_eval -c` does: a ranking gains nothing by finding nothing."""
    grades = {topic: {name: max(0, grade) for name, grade in judged.items()} for topic, judged in qrels.items()}
    answered = {topic: run[topic] for topic in qrels if run.get(topic)}
    measured = pytrec_eval.RelevanceEvaluator(grades, set(MEASURES.values())).evaluate(answered)
    by_topic = {
        topic: {name: measured[topic][trec] if topic in measured else 0.0 for name, trec in MEASURES.items()}
        for topic in sorted(qrels)
    }
    # A negative grade is trec_eval's mark for a document that was pooled and not judged.
    unknown = [[qrels[topic].get(name, -1) < 0 for name, _ in in_order(scores)] for topic, scores in answered.items()]
    unjudged = {k: fmean([is_unknown for ranked in unknown for is_unknown in ranked[:k]] or [0]) for k in UNJUDGED_CUTS}
    return Scored(by_topic, unjudged, sorted(qrels.keys() - answered.keys()))


def p_value(baseline: Scored, other: Scored, measure: str) -> float | None:
    """Returns the p of a two-sided paired t-test over the topics, or None for a single topic."""
    from scipy.stats import ttest_1samp

    gains = [round(new - old, 12) for old, new in zip(baseline.values(measure), other.values(measure), strict=True)]
    if len(gains) < 2:
        return None
    if len(set(gains)) == 1:  # no variance, for which scipy warns and gives NaN
        return float(gains[0] == 0)
    return float(ttest_1samp(gains, 0).pvalue)


def summary(runs: Mapping[str, Scored], *, by_topic: bool = False) -> dict[str, Any]:
    """Returns what `--json` prints. A lone run's figures also stand at the top level."""
    baseline = next(iter(runs.values()))
    figures: dict[str, dict[str, Any]] = {}
    for name, run in runs.items():
        figures[name] = {
            **{measure: run.mean(measure) for measure in MEASURES},
            **{f"unjudged@{k}": share for k, share in run.unjudged.items()},
            "topics_without_results": len(run.empty),
        }
        if run is not baseline:
            figures[name]["p_value"] = {measure: p_value(baseline, run, measure) for measure in MEASURES}
        if by_topic:
            figures[name]["by_topic"] = run.by_topic
    lone = next(iter(figures.values())) if len(runs) == 1 else {}
    return {**lone, "topics": len(baseline.by_topic), "runs": figures}
