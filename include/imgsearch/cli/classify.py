"""`imgsearch classify` and `imgsearch ocr`."""

import json
import time
from typing import TYPE_CHECKING, Annotated

import typer

from imgsearch.core.errors import UserError
from imgsearch.core.progress import say, warn

if TYPE_CHECKING:
    from imgsearch.steps.run import Run

_POLL_SECONDS = 2
_PATIENCE_SECONDS = 600


_Follow = Annotated[bool, typer.Option("--follow", help="Then wait for more, until Ctrl-C.")]
_Index = Annotated[bool, typer.Option(help="Send the results to Solr, every few minutes and at the end.")]


def classify(follow: _Follow = False, index: _Index = True) -> None:
    """Score the unscored images of all collections, and print the counters. Run it on as many machines as you like."""
    _work("classify", ("scores", "vectors", "unsafe"), follow, index)


def ocr(follow: _Follow = False, index: _Index = True) -> None:
    """Read the words drawn in classified images, and print the counters. Run it on as many machines as you like."""
    _work("ocr", ("images", "with_text"), follow, index)


def _work(step: str, counted: tuple[str, ...], follow: bool, index: bool) -> None:
    from imgsearch.core.settings import load_settings
    from imgsearch.operations.runs.context import open_run
    from imgsearch.steps import flow

    after = flow.downstream(step)[1:] if index else []
    with open_run(load_settings()) as run:
        while True:
            counters = flow.run_gradual(run, step, after).get(step, {})
            print(json.dumps(dict.fromkeys(counted, 0) | counters), flush=True)
            try:
                flow.run_steps(run, after)
            except UserError as error:
                if not follow:
                    raise
                warn(f"The results are kept, but have not reached the index: {error}")
            if not follow:
                return
            _wait_for_work(run, step)


def _wait_for_work(run: "Run", step: str) -> None:
    """And a while for the documents of new images, which say which are shown most."""
    from imgsearch.steps import flow
    from imgsearch.store.ledger import leases

    say("Waiting for more images. Ctrl-C stops.", "dim")
    while not flow.has_work(run, step):
        time.sleep(_POLL_SECONDS)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline and (leases.held_names(run.store.ledger, "dedup") or flow.has_work(run, "merge")):
        time.sleep(_POLL_SECONDS)
