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
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from imgsearch.core.child import Child
from imgsearch.core.errors import UserError
from imgsearch.models import pixels
from imgsearch.models.cache import Recipe, cached_folder, place
from imgsearch.models.libraries import import_keras, import_openvino
from imgsearch.models.quantization import quantize

# From 9.11, cuDNN no longer runs on cards before Turing, such as the P4 and the V100.
INSTALL_CUDA = "pip install 'tensorflow[and-cuda]' 'nvidia-cudnn-cu12<9.11'"

_log = logging.getLogger(__name__)
_BUILDING = threading.Lock()  # Keras has one dtype policy for all threads

_BUILD_VERSION = 1  # raise it when a model is built differently, so that cached conversions are made again
_GPU_BATCH = 64
_FAST_GPU_BATCH = 256
_MOST_DECODERS = 12
# By tower, and whether the CPU has instructions for 8 bits: the tokens that each layer merges, and whether it uses 8
# bits. Without those instructions 8 bits help only a query, whose time goes to fetching the weights.
_FAST_FORMS: dict[tuple[str, bool], tuple[tuple[int, ...], bool]] = {
    ("image", False): ((11,) * 12, False),
    ("image", True): ((10,) * 12, True),
    ("text", False): ((12, 8, 6, 4, 4, 3, 3, 2, 2, 2, 2), True),
    ("text", True): ((), True),
}
_EXACT_FORM: tuple[tuple[int, ...], bool] = ((), False)
_GPU_DEVICE_FILES = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")  # NVIDIA, WSL, AMD


@dataclass(frozen=True)
class Network:
    device: str
    shape: tuple[int, ...]  # of one input
    batch: int  # the most inputs that `run` takes
    threads: int  # how many callers keep the device busy
    run: Callable[[Sequence[np.ndarray]], np.ndarray]  # safe to call from any thread
    takes_bytes: bool = False  # pixels of 0..255, so fast that processes must decode them


def load_network(recipe: Recipe, cache_dir: Path, *, bulk: bool = False) -> Network:
    """Loads a network that is tuned for many inputs a second if `bulk`, and else for a short wait for one."""
    if _has_gpu():
        return _by_keras(recipe, bulk)
    forms = [_EXACT_FORM]
    if recipe.fast:
        forms = [_FAST_FORMS[recipe.kind, has_vnni()], _FAST_FORMS[recipe.kind, not has_vnni()], _EXACT_FORM]
    keys = {form: (recipe.weights_id, _BUILD_VERSION, version("openvino"), form) for form in forms}
    if not find_spec("keras"):  # a search machine takes the best form that another has compiled
        forms = [form for form in forms if place(cache_dir, recipe.kind, keys[form]).is_dir()]
    if not forms:
        raise UserError(
            f"The model's {recipe.kind} tower is not compiled in {cache_dir}, and this installation only serves. "
            "Run a visual search on a full one of the same release, and copy its cache_dir."
        )
    merged, in_bytes = forms[0]
    folder = cached_folder(
        cache_dir, recipe.kind, keys[forms[0]], lambda draft: _convert(recipe, draft, merged, in_bytes)
    )
    network = _by_openvino(folder, bulk)
    device = network.device
    if merged:
        device += ", merged tokens"
    if in_bytes:
        device += ", 8 bits"
    return replace(network, device=device)


def run_all(network: Network, prepare: Callable[[bytes], np.ndarray], items: Iterable[bytes]) -> Iterator[np.ndarray]:
    """Yields the output for each item, in order. While some threads wait on the network, the others decode."""
    remaining = iter(items)
    decoders: dict[int, Child] = {}

    def run(batch: list[bytes]) -> np.ndarray:
        if not network.takes_bytes:
            return network.run([prepare(item) for item in batch])
        if (thread := threading.get_ident()) not in decoders:
            decoders[thread] = Child(OPENBLAS_NUM_THREADS="1")
        return network.run(decoders[thread].call(pixels.stacked, prepare, batch))  # type: ignore[arg-type]

    started: deque[Future[np.ndarray]] = deque()
    pool = ThreadPoolExecutor(network.threads, "classify")
    try:
        while batch := list(islice(remaining, network.batch)):
            started.append(pool.submit(run, batch))
            if len(started) > 2 * network.threads:
                yield from started.popleft().result()
        while started:
            yield from started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        for decoder in decoders.values():
            decoder.close()


def cards() -> list[str]:
    """Lists this host's NVIDIA cards that may be used, each as CUDA_VISIBLE_DEVICES would name it."""
    if not _has_gpu():
        return []
    if named := os.environ.get("CUDA_VISIBLE_DEVICES"):
        return named.split(",")[: _count_cards()]
    return [str(number) for number in range(_count_cards())]


def try_one_batch() -> None:
    """Runs a small convolution by Keras, which fails if this cuDNN or driver does not know the card."""
    keras = import_keras()
    model = keras.Sequential([keras.Input((32, 32, 3)), keras.layers.Conv2D(8, 3)])
    model.predict_on_batch(np.zeros((2, 32, 32, 3), np.float32))


def has_vnni() -> bool:
    """Tells whether the kernels may use VNNI or AMX."""
    if os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper() in ("SSE41", "AVX", "AVX2", "AVX512_CORE"):
        return False
    facts = Path("/proc/cpuinfo")
    return facts.exists() and not {"avx_vnni", "avx512_vnni", "amx_int8"}.isdisjoint(facts.read_text().split())


def has_driver() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1") and any(Path(f).exists() for f in _GPU_DEVICE_FILES)


def _has_gpu() -> bool:
    if not (has_driver() and find_spec("keras")):  # importing Keras takes seconds
        return False
    if _count_cards():
        return True
    _log.warning("Keras sees no GPU, so the CPU is used. For an NVIDIA card, run: %s", INSTALL_CUDA)
    return False


def _count_cards() -> int:
    """Keras's own list opens every card, which in exclusive mode would lock the workers out."""
    keras = import_keras()
    if keras.backend.backend() == "tensorflow":
        return len(import_module("tensorflow").config.list_physical_devices("GPU"))
    return len(keras.distribution.list_devices("gpu"))


def _by_keras(recipe: Recipe, bulk: bool) -> Network:
    """Only the many images of classify gain by half precision. A query keeps all 32 bits."""
    from imgsearch.models.convert import build

    keras = import_keras()
    halved = recipe.fast and bulk
    lock = threading.Lock()
    if keras.backend.backend() == "tensorflow":  # XLA ignores NVIDIA_TF32_OVERRIDE
        import_module("tensorflow").config.experimental.enable_tensor_float_32_execution(False)
    elif keras.backend.backend() == "jax":
        import_module("jax").config.update("jax_default_matmul_precision", "default" if halved else "highest")
    with _BUILDING:
        usual = keras.config.dtype_policy()
        keras.config.set_dtype_policy("float16" if halved else usual)
        try:
            model = build(recipe.kind, recipe.path)
        finally:
            keras.config.set_dtype_policy(usual)
    shape = tuple(model.input_shape[1:])
    batch = _GPU_BATCH if bulk else 1
    if halved:
        batch = _FAST_GPU_BATCH
        image = keras.Input(shape, dtype="uint8")
        model = keras.Model(image, keras.ops.cast(model(keras.ops.cast(image, "float32") / 127.5 - 1), "float32"))
        model.jit_compile = True

    def run(inputs: Sequence[np.ndarray]) -> np.ndarray:
        # Always a full batch: each shape is compiled anew, and its kernels round differently.
        padded = np.asarray(inputs, np.uint8 if halved else np.float32)
        if len(padded) < batch:
            padded = np.concatenate([padded, np.zeros((batch - len(padded), *shape), padded.dtype)])
        with lock:
            return np.asarray(model.predict_on_batch(padded))[: len(inputs)]

    device = f"the GPU, by Keras on {keras.backend.backend()}"
    return Network(device, shape, batch, min(os.cpu_count() or 1, _MOST_DECODERS) + 1, run, halved)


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


def _convert(recipe: Recipe, target: Path, merged: Sequence[int], in_bytes: bool) -> None:
    """Converts in a process of its own, which takes TensorFlow's memory and start-up messages away with it."""
    _log.info("Compiling %s for this CPU. This is done once.", recipe.path)
    command = [sys.executable, "-P", "-m", "imgsearch.models.convert", recipe.kind, str(recipe.path), str(target)]
    command += map(str, merged)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    if (refusal := target / "refusal.txt").exists():
        raise UserError(refusal.read_text(encoding="utf-8"))
    if done.returncode:
        _log.debug("%s", done.stderr)
        killed = "it was killed, perhaps for want of memory"
        cause = killed if done.returncode < 0 else done.stderr.strip().rpartition("\n")[2]
        raise UserError(f"{recipe.path} could not be compiled for the CPU: {cause}")
    if in_bytes:
        quantize(target / "model.xml")
