"""GantMan's releases 1.1 and 1.2: TensorFlow Hub's MobileNetV2 under one dense layer, rebuilt from their weights."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from imgsearch.models.libraries import import_keras

keras = import_keras()

_BLOCKS = 17
_HALVING_BLOCKS = (1, 3, 6, 13)
_BATCH_NORM_EPSILON = 0.001

_Weights = dict[str, np.ndarray]


def from_hub_variables(weights: _Weights, side: int) -> Any:
    """Builds the model from variables with names like `MobilenetV2/Conv/BatchNorm/gamma:0`."""
    named = _of_mobilenet(weights)

    def convolution(scope: str) -> list[np.ndarray]:
        gamma, beta, mean, variance = (
            named[f"{scope}/BatchNorm/{part}"] for part in ("gamma", "beta", "moving_mean", "moving_variance")
        )
        scale = gamma / np.sqrt(variance + _BATCH_NORM_EPSILON)
        if scope.endswith("depthwise"):
            return [named[f"{scope}/depthwise_weights"] * scale[:, None], beta - mean * scale]
        return [named[f"{scope}/weights"] * scale, beta - mean * scale]

    return _build(convolution, _dense(weights), side)


def from_frozen_graph(weights: _Weights, side: int) -> Any:
    """Builds the model from a TensorFlow.js graph, which has batch normalization folded into its convolutions."""
    named = _of_mobilenet(weights)

    def convolution(scope: str) -> list[np.ndarray]:
        operation = "depthwise" if scope.endswith("depthwise") else "Conv2D"
        return [named[f"{scope}/{operation}_weights"], named[f"{scope}/{operation}_bn_offset"]]

    return _build(convolution, _dense(weights), side)


def _of_mobilenet(weights: _Weights) -> _Weights:
    named = {m[1]: value for name, value in weights.items() if (m := re.search(r"MobilenetV2/(.+?)(:0)?$", name))}
    if not named:
        raise ValueError("it is not built on MobileNetV2, so only its SavedModel form can be read")
    return named


def _dense(weights: _Weights) -> list[np.ndarray]:
    outside = [value for name, value in weights.items() if "MobilenetV2/" not in name]
    kernels = [value for value in outside if value.ndim == 2]
    if len(kernels) != 1:
        raise ValueError("it does not end in one dense layer, so only its SavedModel form can be read")
    (bias,) = (value for value in outside if value.shape == kernels[0].shape[1:])
    return [kernels[0], bias]


def _build(convolution: Callable[[str], list[np.ndarray]], dense: list[np.ndarray], side: int) -> Any:
    def convolve(x: Any, scope: str, stride: int = 1, activation: str | None = "relu6") -> Any:
        kernel, bias = convolution(scope)
        options = {"kernel_size": kernel.shape[:2], "strides": stride, "padding": "same", "activation": activation}
        if scope.endswith("depthwise"):
            layer = keras.layers.DepthwiseConv2D(**options)
        else:
            layer = keras.layers.Conv2D(len(bias), **options)
        x = layer(x)
        layer.set_weights([kernel, bias])
        return x

    image = keras.Input((side, side, 3))
    x = convolve(keras.layers.Rescaling(2.0, -1.0)(image), "Conv", stride=2)
    for block in range(_BLOCKS):
        scope = f"expanded_conv_{block}" if block else "expanded_conv"
        y = convolve(x, f"{scope}/expand") if block else x
        y = convolve(y, f"{scope}/depthwise", stride=2 if block in _HALVING_BLOCKS else 1)
        y = convolve(y, f"{scope}/project", activation=None)
        x = x + y if x.shape == y.shape else y
    head = keras.layers.Dense(len(dense[1]), activation="softmax")
    scores = head(keras.layers.GlobalAveragePooling2D()(convolve(x, "Conv_1")))
    head.set_weights(dense)
    return keras.Model(image, scores)
