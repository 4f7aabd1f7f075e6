"""GantMan's NSFW model for tests, from its makers' npm package, which wraps each TensorFlow.js file in a script."""

import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from imgsearch.core.settings import Settings
from imgsearch.models.cache import cached_folder

_PACKAGE = "nsfwjs@4.4.0"

_UNWRAP = """
const fs = require("fs"), path = require("path"), models = path.resolve("package/dist/models");
for (const name of ["mobilenet_v2", "mobilenet_v2_mid", "inception_v3"]) {
  const load = (file) => require(path.join(models, name, file + ".min.js"));
  fs.mkdirSync(name);
  fs.writeFileSync(path.join(name, "model.json"), JSON.stringify(load("model")));
  for (const shard of load("model").weightsManifest.flatMap((group) => group.paths))
    fs.writeFileSync(path.join(name, shard), Buffer.from(load(shard), "base64"));
}
"""


def nsfw_model_dir(name: str = "mobilenet_v2") -> Path:
    """A TensorFlow.js folder: the layers models `mobilenet_v2` and `inception_v3`, or the graph `mobilenet_v2_mid`."""
    return cached_folder(Settings().cache_dir, "nsfwjs", _PACKAGE, _fetch) / name


def _fetch(folder: Path) -> None:
    if not (shutil.which("npm") and shutil.which("node")):
        pytest.skip("npm is needed to fetch GantMan's model")
    subprocess.run(["npm", "pack", "--silent", _PACKAGE], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    (packed,) = folder.glob("*.tgz")
    with tarfile.open(packed) as tar:
        tar.extractall(folder, [file for file in tar if file.name.startswith("package/dist/models/")], filter="data")
    subprocess.run(["node", "-e", _UNWRAP], cwd=folder, check=True)
    shutil.rmtree(folder / "package")
    packed.unlink()
