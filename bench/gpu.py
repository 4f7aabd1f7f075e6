"""Images a second through each model on a GPU, decoding included, and how far its outputs are from a CPU's.

    IMGSEARCH_PRECISION=exact CUDA_VISIBLE_DEVICES=-1 python -m bench.gpu PHOTOS --images 107 --outputs cpu.npz
    python -m bench.gpu PHOTOS --against cpu.npz

The models are those of the settings.
"""

import argparse
import io
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from PIL import Image

from imgsearch.core.settings import load_settings
from imgsearch.models import hub, pixels
from imgsearch.models.classifier import gantman_recipe
from imgsearch.models.runtime import load_network, run_all


def thumbnail(path: Path) -> bytes:
    image = Image.open(path).convert("RGB")
    image.thumbnail((256, 256))
    image.save(out := io.BytesIO(), "JPEG", quality=80)
    return out.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path, help="a folder with JPEG files")
    parser.add_argument("--images", type=int, default=20_000, help="how many to time")
    parser.add_argument("--outputs", type=Path, help="where to save the models' outputs")
    parser.add_argument("--against", type=Path, help="the outputs of another run")
    options = parser.parse_args()
    settings = load_settings()
    outputs = {}
    photos = [thumbnail(path) for path in sorted(options.photos.rglob("*.jpg"))]
    fast = settings.precision == "fast"
    models = {"SigLIP 2": (hub.fetch(settings.hub_model).recipe("image", fast=fast), pixels.for_siglip)}
    models["GantMan"] = gantman_recipe(settings), pixels.for_gantman
    for name, (recipe, shape) in models.items():
        network = load_network(recipe, settings.cache_dir, bulk=True)
        prepare = partial(pixels.square if network.takes_bytes else shape, side=network.shape[0])
        outputs[name], started = np.array(list(run_all(network, prepare, photos))), time.perf_counter()
        count = sum(1 for _ in run_all(network, prepare, islice(cycle(photos), options.images)))
        print(f"{name} on {network.device}: {count / (time.perf_counter() - started):,.1f} images/s", flush=True)
        if options.against:
            print(f"  outputs differ by {np.abs(outputs[name] - np.load(options.against)[name]).max():.7f} at most")
    if options.outputs:
        np.savez(options.outputs, **outputs)


if __name__ == "__main__":
    main()
