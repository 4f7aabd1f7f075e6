"""`imgsearch evaluate`: rankings and runs against relevance judgements."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from imgsearch.cli.evaluate_nsfw import nsfw
from imgsearch.core.errors import UserError
from imgsearch.core.progress import say, warn

if TYPE_CHECKING:
    from collections.abc import Iterable

    from imgsearch.evaluate.trec import Qrels, Run, Topics

app = typer.Typer(name="evaluate", no_args_is_help=True, subcommand_metavar="[nsfw FOLDER]")
app.command()(nsfw)


@app.callback(invoke_without_command=True)
def evaluate(
    context: typer.Context,
    qrels: Annotated[Path | None, typer.Option(metavar="FILE", help="Judgements: TOPIC 0 DIGEST GRADE.")] = None,
    topics: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Queries: TREC topics, or lines of an id, a tab and a query.")
    ] = None,
    ranking: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A ranking to search the topics with: NAME, NAME:MODE, hybrid or visual. Repeat it to compare. "
            "Without --ranking or --run: arquivo, default and hybrid.",
        ),
    ] = None,
    run: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A TREC run to score. Repeat it to compare.")
    ] = None,
    depth: Annotated[int, typer.Option(min=1, max=1000, help="Results to take for each topic.")] = 100,
    by_topic: Annotated[bool, typer.Option("--by-topic", help="Also print each topic's figures.")] = False,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw a plot: .png, .svg or .pdf.")] = None,
    save_runs: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write each ranking's results there as a TREC run.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Measure rankings, or given runs, against relevance judgements. The first is the baseline."""
    if context.invoked_subcommand:
        return
    import json

    from imgsearch.evaluate import measures, report, trec

    if not (topics or (run and not ranking)):
        raise UserError("Give --topics FILE to search the index, or --run FILE to score a run.")
    searching = bool(ranking or not run)
    if not (qrels or (save_runs and searching)):
        raise UserError("Give --qrels FILE. The search page's annotation mode exports one.")
    if plot and plot.suffix.lower() not in report.PLOT_TYPES:
        raise UserError(f"--plot cannot write {plot}. End its name with one of: {', '.join(report.PLOT_TYPES)}.")

    queries = trec.read_topics(topics) if topics else {}
    judged = _of_topics(trec.read_qrels(qrels), queries, qrels) if qrels else {}
    runs = {str(file): trec.read_run(file) for file in run or []}
    for name, given in runs.items() if judged else ():
        _check_topics(name, given, judged, whole=not queries)
    if searching:
        runs |= _search(queries, ranking or [], depth, save_runs)
    if not judged:
        return

    scored = {name: measures.score(judged, ranked) for name, ranked in runs.items()}
    if as_json:
        print(json.dumps(measures.summary(scored, by_topic=by_topic)))
    else:
        if by_topic:
            print(report.topic_table(scored, queries), end="\n\n")
        print(report.table(scored))
    if plot:
        plot.parent.mkdir(parents=True, exist_ok=True)
        report.plot(scored, plot)


def _of_topics(judged: "Qrels", queries: "Topics", file: Path) -> "Qrels":
    if not queries:
        return judged
    if not judged.keys() & queries.keys():
        raise UserError(f"{file} judges none of the topics: it has {_some(judged)}, and they are {_some(queries)}.")
    if unjudged := queries.keys() - judged.keys():
        warn(f"These topics have no judgements and are left out: {_some(unjudged)}.")
    return {topic: grades for topic, grades in judged.items() if topic in queries}


def _check_topics(name: str, run: "Run", judged: "Qrels", *, whole: bool) -> None:
    if not run.keys() & judged.keys():
        raise UserError(f"{name} has no judged topic: it has {_some(run)}, and the judged ones are {_some(judged)}.")
    if missing := judged.keys() - run.keys():
        warn(f"{name} has no results for these topics, which count as 0: {_some(missing)}.")
    if whole and (unjudged := run.keys() - judged.keys()):
        warn(f"{name} has topics without judgements, which are left out: {_some(unjudged)}.")


def _search(queries: "Topics", names: list[str], depth: int, folder: Path | None) -> "dict[str, Run]":
    from imgsearch.cli.search import open_searcher
    from imgsearch.evaluate import live, trec

    searcher = open_searcher({})
    runs = {}
    for name in dict.fromkeys(names or live.usual_rankings(searcher)):
        say(f"Searching with {name}.", "dim")
        runs[name] = live.search_topics(searcher, queries, name, depth)
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            plain = re.sub(r"[^\w-]", ".", name)
            trec.write_run(folder / f"{plain}.run", plain, runs[name])
    return runs


def _some(topics: "Iterable[str]") -> str:
    names = sorted(topics)
    return ", ".join(name[:40] for name in names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
