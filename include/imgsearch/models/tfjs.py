"""TensorFlow.js models: `model.json` and its shards of weights."""

import json
import math
from pathlib import Path
from typing import Any

import h5py
import numpy as np

# Keras reads a layer's weights by position, and TensorFlow.js by name.
_ORDER = ("kernel", "depthwise_kernel", "pointwise_kernel", "bias", "gamma", "beta", "moving_mean", "moving_variance")


def read(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Returns the model's topology, and its weights by name, no longer quantized."""
    model = json.loads(path.read_bytes())
    weights = {}
    for group in model["weightsManifest"]:
        data = b"".join((path.parent / shard).read_bytes() for shard in group["paths"])
        offset = 0
        for entry in group["weights"]:
            packing = entry.get("quantization", {})
            dtype = np.dtype(packing.get("dtype", entry["dtype"])).newbyteorder("<")
            count = math.prod(entry["shape"])
            if offset + count * dtype.itemsize > len(data):
                raise ValueError("its shards are cut short")
            values = np.frombuffer(data, dtype, count, offset).reshape(entry["shape"])
            weights[entry["name"]] = np.asarray(
                values * packing.get("scale", 1.0) + packing.get("min", 0.0), np.float32
            )
            offset += values.nbytes
    return model["modelTopology"], weights


def write_h5(topology: dict[str, Any], weights: dict[str, np.ndarray], path: Path) -> None:
    """Writes a layers model as the Keras 2 file that it was converted from."""
    config = topology.get("model_config", topology)
    layers = [layer["config"]["name"] for layer in config["config"]["layers"]]
    with h5py.File(path, "w") as file:
        file.attrs["model_config"] = json.dumps(config)
        stored = file.create_group("model_weights")
        stored.attrs["layer_names"] = layers
        for layer in layers:
            group = stored.create_group(layer)
            names = [name for kind in _ORDER if (name := f"{layer}/{kind}") in weights]
            group.attrs["weight_names"] = names
            for name in names:
                group[name] = weights[name]
