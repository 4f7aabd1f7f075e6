"""Scored runs side by side, as a table and as a plot. The first run is the baseline."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from imgsearch.core.progress import printable
from imgsearch.evaluate.measures import MEASURES, UNJUDGED_CUTS, Scored, p_value

PLOT_TYPES = (".png", ".svg", ".pdf")

_MAIN = "ndcg@10"
_PLOTTED = ("map", "ndcg@1", "ndcg@5", "ndcg@10", "p@1", "p@5", "p@10", "success@1", "success@10")
_COLORS = ("#8c8c8c", "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")  # Okabe and Ito's, and grey


def table(runs: Mapping[str, Scored]) -> str:
    baseline = next(iter(runs.values()))
    rows = [[f"topics: {len(baseline.by_topic):,}", *runs]]
    rows += [[measure, *(compared(baseline, run, measure) for run in runs.values())] for measure in MEASURES]
    rows += [[f"unjudged@{k}", *(f"{run.unjudged[k]:.1%}" for run in runs.values())] for k in UNJUDGED_CUTS]
    rows.append(["no results", *(f"{len(run.empty):,}" for run in runs.values())])
    note = f"\n\nChanges are against {printable(rows[0][1])}; p is that of a two-sided paired t-test over the topics."
    return aligned(rows) + note if len(runs) > 1 else aligned(rows)


def topic_table(runs: Mapping[str, Scored], queries: Mapping[str, str]) -> str:
    rows = [
        [topic, *(f"{run.by_topic[topic][_MAIN]:.4f}" for run in runs.values()), queries.get(topic, "")]
        for topic in next(iter(runs.values())).by_topic
    ]
    return aligned([[_MAIN, *runs, ""], *rows])


def compared(baseline: Scored, run: Scored, measure: str) -> str:
    old = baseline.mean(measure)
    new = run.mean(measure)
    if run is baseline:
        return f"{new:.4f}"
    p = p_value(baseline, run, measure)
    change = f"{new / old - 1:+6.1%}" if old else ""
    return f"{new:.4f} {change:>7} {'' if p is None else 'p<0.001' if p < 0.001 else f'p={p:.3f}'}".rstrip()


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(printable("   ".join(map(str.ljust, row, widths))).rstrip() for row in rows)


def plot(runs: Mapping[str, Scored], file: Path) -> None:
    """Draws the means with their standard errors, and each run's nDCG@10 from its best topic to its worst."""
    import numpy as np
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 4), layout="constrained")
    means, topics = figure.subplots(1, 2, width_ratios=(2, 1), sharey=True)
    width = 0.8 / len(runs)
    places = np.arange(len(_PLOTTED))
    bars = []
    for at, run in enumerate(runs.values()):
        values = np.array([run.values(measure) for measure in _PLOTTED])
        color = _COLORS[at % len(_COLORS)]
        count = values.shape[1]
        errors = values.std(axis=1, ddof=1) / count**0.5 if count > 1 else None
        left = places - 0.4 + width * (at + 0.5)
        bars.append(means.bar(left, values.mean(axis=1), width, yerr=errors, color=color, error_kw={"linewidth": 0.7}))
        topics.plot(range(1, count + 1), sorted(run.values(_MAIN), reverse=True), ".-", color=color)
    means.set(xticks=places, xticklabels=_PLOTTED, ylim=(0, 1.03), title="Mean and standard error")
    means.tick_params(axis="x", labelsize=8)
    topics.set(title=f"{_MAIN} by topic", xlabel="topics, from each ranking's best to its worst")
    topics.xaxis.get_major_locator().set_params(integer=True)
    for axes in (means, topics):
        axes.spines[["top", "right"]].set_visible(False)
    legend = figure.legend(bars, list(runs), loc="outside upper left", ncols=len(runs), frameon=False)
    for label in legend.get_texts():
        label.set_parse_math(False)  # a file's name may hold $
    figure.savefig(file, dpi=100, format=file.suffix[1:].lower())
