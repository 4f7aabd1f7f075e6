"""Running a Keras model: by Keras on a GPU, or compiled by OpenVINO on a CPU."""

import logging
import os
import queue
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from imgsearch.core.errors import UserError
from imgsearch.models.cache import Recipe, cached_folder
from imgsearch.models.libraries import import_keras, import_openvino

_log = logging.getLogger(__name__)

_BUILD_VERSION = 1  # raise it when a model is built differently, so that cached conversions are made again
_GPU_BATCH = 64
_GPU_DEVICE_FILES = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")  # NVIDIA, WSL, AMD


@dataclass(frozen=True)
class Network:
    device: str
    shape: tuple[int, ...]  # of one input
    batch: int  # the most inputs that `run` takes
    threads: int  # how many callers keep the device busy
    run: Callable[[Sequence[np.ndarray]], np.ndarray]  # safe to call from any thread


def load_network(recipe: Recipe, cache_dir: Path, *, bulk: bool = False) -> Network:
    """Tuned for many inputs a second if `bulk`, else for the wait for one."""
    if _has_gpu():
        from imgsearch.models.convert import build

        return _by_keras(build(recipe.kind, recipe.path), _GPU_BATCH if bulk else 1)
    key = (recipe.weights_id, _BUILD_VERSION, version("keras"), version("openvino"))
    return _by_openvino(cached_folder(cache_dir, recipe.kind, key, lambda draft: _convert(recipe, draft)), bulk)


def run_all(network: Network, prepare: Callable[[bytes], np.ndarray], items: Iterable[bytes]) -> Iterator[np.ndarray]:
    """The output for each item, in order. While some threads wait on the network, the others decode."""
    remaining = iter(items)
    started: deque[Future[np.ndarray]] = deque()
    pool = ThreadPoolExecutor(network.threads, "classify")
    try:
        while batch := list(islice(remaining, network.batch)):
            started.append(pool.submit(lambda batch: network.run([prepare(item) for item in batch]), batch))
            if len(started) > 2 * network.threads:
                yield from started.popleft().result()
        while started:
            yield from started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _has_gpu() -> bool:
    # Importing Keras takes seconds, so it is asked only where a driver is loaded.
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not any(Path(f).exists() for f in _GPU_DEVICE_FILES):
        return False
    keras = import_keras()
    if keras.distribution.list_devices("gpu"):
        return True
    _log.warning("Keras sees no GPU, so the CPU is used. For an NVIDIA card, pip install 'tensorflow[and-cuda]'.")
    return False


def _by_keras(model: Any, batch: int) -> Network:
    shape = tuple(model.input_shape[1:])
    lock = threading.Lock()

    def run(inputs: Sequence[np.ndarray]) -> np.ndarray:
        # Always a full batch: a GPU picks its kernels by shape, and they round differently.
        padded = np.zeros((batch, *shape), np.float32)
        padded[: len(inputs)] = inputs
        with lock:
            return np.asarray(model.predict_on_batch(padded))[: len(inputs)]

    device = f"the GPU, by Keras on {import_keras().backend.backend()}"
    return Network(device, shape, batch, min(os.cpu_count() or 1, 8) + 1, run)


def _by_openvino(folder: Path, bulk: bool) -> Network:
    options = {
        "PERFORMANCE_HINT": "THROUGHPUT" if bulk else "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",  # some CPUs default to 16 bits, and scores would differ between machines
        "ENABLE_CPU_PINNING": False,  # Spark and Solr share the cores
    }
    try:
        compiled = import_openvino().Core().compile_model(folder / "model.xml", "CPU", options)
    except RuntimeError as error:
        raise UserError(
            f"The converted model in {folder} cannot be loaded. Delete that folder and try again."
        ) from error
    streams = compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
    idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
    for _ in range(streams):
        idle.put(compiled.create_infer_request())

    def run(inputs: Sequence[np.ndarray]) -> np.ndarray:
        request = idle.get()
        try:
            request.start_async([inputs[0][None]], share_inputs=True)
            request.wait()
            return request.get_output_tensor().data.copy()
        finally:
            idle.put(request)

    # OpenVINO's first call takes a C++ static's lock and then the GIL, and deadlocks if two threads make it at once.
    run([np.zeros(tuple(compiled.input().shape)[1:], compiled.input().element_type.to_dtype())])
    # One image to a request and a request to a core: it stays in that core's cache, and no image affects another.
    return Network("the CPU, by OpenVINO", tuple(compiled.input().shape)[1:], 1, streams + 1, run)


def _convert(recipe: Recipe, target: Path) -> None:
    """In a process of its own, which takes TensorFlow's memory and start-up messages away with it."""
    _log.info("Compiling %s for this CPU. This is done once.", recipe.path)
    command = [sys.executable, "-P", "-m", "imgsearch.models.convert", recipe.kind, str(recipe.path), str(target)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    if (refusal := target / "refusal.txt").exists():
        raise UserError(refusal.read_text(encoding="utf-8"))
    if done.returncode:
        _log.debug("%s", done.stderr)
        killed = "it was killed, perhaps for want of memory"
        cause = killed if done.returncode < 0 else done.stderr.strip().rpartition("\n")[2]
        raise UserError(f"{recipe.path} could not be compiled for the CPU: {cause}")
