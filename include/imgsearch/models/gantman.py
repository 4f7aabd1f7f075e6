"""GantMan's NSFW model as a Keras model, from each form that its makers publish. Input is RGB in 0..1."""

import json
import tempfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from imgsearch.core.errors import UserError
from imgsearch.models import mobilenet, tfjs
from imgsearch.models.folder import CHOICES, form_of
from imgsearch.models.libraries import import_keras

keras = import_keras()

_USUAL_SIDE = 224


def read_model(path: Path) -> Any:
    read = {"keras": _read_keras, "savedmodel": _read_savedmodel, "h5": _read_h5, "tfjs": _read_tfjs}
    try:
        model = read[form_of(path) or ""](path)
        shape = tuple(model.input_shape[1:])
        if len(shape) != 3 or shape[0] != shape[1] or shape[2] != 3:
            raise ValueError(f"its input has shape {shape}, which is not a square RGB image")
        if shape[0] is None:
            model = keras.Sequential([keras.Input((_USUAL_SIDE, _USUAL_SIDE, 3)), model])
        scores = keras.ops.convert_to_numpy(model(np.full((1, *model.input_shape[1:]), 0.5, np.float32)))
        if scores.shape != (1, 5):
            raise ValueError(f"it gives {scores.size} scores for an image, not 5")
        if not (scores.min() >= 0 and abs(scores.sum() - 1) < 0.01):
            raise ValueError("its scores are not probabilities")
    except Exception as error:  # Keras, TensorFlow and HDF5 raise many kinds for a file that they cannot use
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise UserError(f"{path} is not a usable five-class NSFW model: {cause}. {CHOICES}") from error
    return model


def _read_keras(path: Path) -> Any:
    return keras.saving.load_model(path, compile=False, custom_objects={"DepthwiseConv2D": _Keras2Depthwise})


def _read_savedmodel(path: Path) -> Any:
    layer = keras.layers.TFSMLayer(str(path.parent), call_endpoint="serving_default")
    (spec,) = layer.call_endpoint_fn.structured_input_signature[1].values()
    image = keras.Input(tuple(side or _USUAL_SIDE for side in spec.shape[1:]))
    (scores,) = layer(image).values()
    return keras.Model(image, scores)


def _read_h5(path: Path) -> Any:
    with h5py.File(path) as file:
        if "model_config" not in file.attrs:
            raise ValueError("it holds weights but no network")
        config = json.loads(file.attrs["model_config"])["config"]
        layers = config["layers"] if isinstance(config, dict) else config
        if not any(layer["class_name"] == "KerasLayer" for layer in layers):
            return _read_keras(path)
        # The file names a TensorFlow Hub module by its URL, but holds all of that module's weights.
        names: list[str] = []
        stored = file["model_weights"]
        stored.visit(names.append)
        weights = {name: stored[name][()] for name in names if isinstance(stored[name], h5py.Dataset)}
    return mobilenet.from_hub_variables(weights, _USUAL_SIDE)


def _read_tfjs(path: Path) -> Any:
    topology, weights = tfjs.read(path)
    if "node" in topology:
        return mobilenet.from_frozen_graph(weights, _USUAL_SIDE)
    with tempfile.TemporaryDirectory() as folder:
        tfjs.write_h5(topology, weights, Path(folder, "model.h5"))
        return _read_keras(Path(folder, "model.h5"))


class _Keras2Depthwise(keras.layers.DepthwiseConv2D):  # type: ignore[name-defined]
    """Keras 2 saved options for this layer that it did not use, and that Keras 3 refuses."""

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        unused = ("groups", "kernel_initializer", "kernel_regularizer", "kernel_constraint")
        return keras.layers.DepthwiseConv2D.from_config({k: v for k, v in config.items() if k not in unused})
