"""Programs that were written against a release keep working. Each list was made by tools/public_names.py."""

import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest

from tools.public_names import arguments


def accepts(now, then):
    """Whether every call that the arguments `then` allowed is one that those of `now` allow."""
    by_place = [name for name in then if name[0] not in ":*"]
    kept = all(name in now or f"{name}=" in now for name in then)
    in_order = [name.rstrip("=") for name in now[: len(by_place)]] == [name.rstrip("=") for name in by_place]
    return kept and in_order and all(name in then or name[-1] == "=" or name[0] == "*" for name in now)


@pytest.mark.parametrize("listed", sorted(Path(__file__).parent.glob("*.txt")), ids=lambda file: file.stem)
def test_every_name_imports_from_its_old_path_and_takes_its_old_arguments(listed):
    names = {path: then for path, *then in map(str.split, listed.read_text().splitlines())}
    found = {path: pkgutil.resolve_name(path) for path in names}
    assert [path for path, then in names.items() if then and not accepts(arguments(found[path]), then)] == []


def test_an_old_program_runs(tmp_path):
    program = """
import sys
import imgsearch.steps.index_rows
from imgsearch.steps import session
from imgsearch.steps.retries import *
from imgsearch.core.settings import Settings
from imgsearch.store.parquet import spans, within

assert "imgsearch.spark.session" not in sys.modules
assert "TieredStopAtLevel" in session.spark_conf(Settings(), brief=True)["spark.driver.extraJavaOptions"]
assert Retries(1, 0).call(int) == (0, 1)
assert list(within(None, [], span=spans(1)[0])) == []
source = imgsearch.steps.index_rows.Indexable(None, [], None, {})
assert list(source.rows(span=source.spans(cores=1)[0])) == list(source.rows(digest_range=("", "g"))) == []
assert not hasattr(session, "never_there")
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
