import itertools
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from imgsearch.core.errors import UserError
from imgsearch.models.cache import cached_folder
from imgsearch.models.runtime import Network, run_all
from tests.nsfw_weights import nsfw_model_dir


def test_an_endless_stream_is_read_only_a_little_ahead_and_kept_in_order():
    def slow_at_first(inputs):
        time.sleep(0.05 if inputs[0] == 0 else 0)
        return np.array(inputs)

    source = itertools.count()
    outputs = run_all(Network("test", (), batch=3, threads=2, run=slow_at_first), lambda n: 2 * n, source)
    assert list(itertools.islice(outputs, 10)) == list(range(0, 20, 2))
    assert next(source) < 30


def test_a_folder_is_filled_once_and_never_seen_half_made(tmp_path):
    fills = []

    def fill(folder):
        fills.append(folder)
        (folder / str(len(fills))).touch()
        time.sleep(0.05)
        if len(fills) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached_folder(tmp_path, "model", "key", fill)
    with ThreadPoolExecutor(4) as pool:
        (folder,) = set(pool.map(lambda _: cached_folder(tmp_path, "model", "key", fill), range(4)))
    assert [file.name for file in folder.iterdir()] == ["2"]


def test_an_unwritable_cache_names_the_setting(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="cache_dir"):
        cached_folder(tmp_path / "file", "model", "key", print)


def test_a_compiled_model_loads_without_tensorflow_or_telemetry(gantman):
    if "OpenVINO" not in gantman.device:
        pytest.skip("a GPU is in use")
    script = f"""
import sys
from imgsearch.core.settings import Settings
from imgsearch.models.classifier import load_classifier
load_classifier(Settings(model_dir={str(nsfw_model_dir())!r})).classify([])
print(*(name for name in ("openvino", "openvino_telemetry", "keras", "tensorflow") if sys.modules.get(name)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("openvino\n", "")
