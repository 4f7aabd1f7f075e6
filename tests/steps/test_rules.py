"""A step whose output changes must raise the version of its rules, or no existing home ever gets the change.

After raising `rules` in its DEFINITION, record the new output with: RECORD_RULES=1 ./run test tests/steps/test_rules.py
"""

import hashlib
import json
import os
from pathlib import Path

from imgsearch.index.documents import to_solr
from imgsearch.steps import flow
from imgsearch.steps.index import TABLES, rows
from imgsearch.store.files import parquet
from imgsearch.store.files.tables import PRECEDENCE
from imgsearch.store.ledger import parts
from tests.two_crawls import call

RECORD = Path(__file__).with_name("rules.json")
OUTPUTS = {
    "extract": ("captures", "references"),
    "dedup": ("sightings",),
    "thumbnail": ("thumbnails", "metadata"),
    "merge": ("documents",),
    "group": ("groups",),
}
# These tell where and when a thing was stored, or may differ a little between machines.
UNSTEADY = {"file", "source", "id", "generation", "pack", "offset", "thumbnail", "lengths", "pdq", "pdq_quality"}


def steady(value):
    """A column that is empty does not count, so that adding one changes nothing until it is filled."""
    if isinstance(value, dict):
        return {name: steady(member) for name, member in value.items() if name not in UNSTEADY and member is not None}
    return round(value, 4) if isinstance(value, float) else value


def fingerprint(output):
    lines = sorted(json.dumps(steady(row), sort_keys=True, default=repr) for row in output)
    assert lines
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]


def stored(home, tables):
    for table in tables:
        batches = [
            batch for part in parts.live(home.store.ledger, table) for batch in parquet.scan(home.store.folder, part)
        ]
        if table in PRECEDENCE:
            yield from parquet.current(table, batches)
        else:
            yield from (row for batch in batches for row in batch.to_pylist())


def solr_documents(run):
    """The models' rows are left out: their versions are in their names."""
    tables = [table for table in TABLES if table not in ("scores", "vectors", "texts")]
    source = rows.indexable(run, parts.live(run.store.ledger, *tables))
    return [to_solr(row) for row in source.rows(("", parquet.END)) if row["wanted"]]


def test_no_step_changes_its_output_and_keeps_its_version(sample_home):
    outputs = {step: fingerprint(stored(sample_home, tables)) for step, tables in OUTPUTS.items()}
    outputs["index"] = fingerprint(call(sample_home, solr_documents))
    now = {step: {"rules": flow.definition(step).rules, "output": output} for step, output in outputs.items()}
    if os.environ.get("RECORD_RULES"):
        RECORD.write_text(json.dumps(now, indent=2) + "\n")
    recorded = json.loads(RECORD.read_text())
    raised = [step for step in now if now[step]["rules"] != recorded[step]["rules"]]
    explained = {later for step in raised for later in flow.downstream(step)}
    unexplained = [step for step in now if now[step] != recorded[step] and step not in explained]
    assert not unexplained, f"Unless the sample has changed, raise the rules of {unexplained[0]}. {__doc__}"
    assert now == recorded, __doc__
