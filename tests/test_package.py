import ast
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

from tests import warcs

ROOT = Path(__file__).parents[1]


def test_the_wheel_ingests_outside_the_checkout(new_home, tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    for carried in ("_bundled/dags/*.py", "_bundled/plugins/*.py", "sample/*/*.warc.gz", "web/**/*.js", "py.typed"):
        assert list((site / "imgsearch").glob(carried)), carried
    image, home = warcs.picture(1), new_home()
    crawl = warcs.write_warc(tmp_path / "a.warc.gz", warcs.response("http://a.example/i.png", image))
    env = {**home.env, "PYTHONPATH": os.fspath(site)}
    where = subprocess.check_output([sys.executable, "-c", "import imgsearch; print(imgsearch.__file__)"], env=env)
    assert where.decode().startswith(str(site))
    done = home.command("ingest", "a", crawl, "--no-classify", PYTHONPATH=env["PYTHONPATH"])
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert "safe search hides" in done.stderr
    assert list(home.documents()) == [warcs.digest(image)]


def test_no_module_is_private_or_uses_the_private_names_of_another():
    sources = [file for folder in ("include", "dags", "plugins") for file in (ROOT / folder).rglob("*.py")]
    private = re.compile(r"_(?!_)")
    trees = {file: list(ast.walk(ast.parse(file.read_bytes()))) for file in sources}
    defined = {file: {name for node in nodes if (name := _defined_name(node))} for file, nodes in trees.items()}
    anywhere = set().union(*defined.values())
    faults = [str(file) for file in sources if any(map(private.match, file.relative_to(ROOT).parts))]
    for file, nodes in trees.items():
        used = {node.attr for node in nodes if isinstance(node, ast.Attribute)} & anywhere
        used |= {node.name for node in nodes if isinstance(node, ast.alias)} & anywhere
        faults += [f"{file.name}: {name}" for name in used - defined[file] if private.match(name)]
    assert faults == []


def _defined_name(node):
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return node.name
    if isinstance(getattr(node, "ctx", None), ast.Store):
        return getattr(node, "id", None) or getattr(node, "attr", None)
    return None
