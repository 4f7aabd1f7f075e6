import os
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
