"""SigLIP 2's two towers in plain Keras layers, with the weights of a Hugging Face checkpoint."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from imgsearch.core.errors import UserError
from imgsearch.models.hub import TOKENS, WIDTH
from imgsearch.models.libraries import import_keras

keras = import_keras()
ops = keras.ops

_LAYERS = 12
_HEADS = 12
_NORM_EPSILON = 1e-6


def image_tower(path: Path) -> Any:
    """From a square RGB image in -1..1 to its vector."""
    parts = _Parts(path, "vision_model")
    kernel = parts.weight("embeddings.patch_embedding.weight").transpose(2, 3, 1, 0)
    positions = parts.weight("embeddings.position_embedding.weight")
    patch = len(kernel)
    side = math.isqrt(len(positions)) * patch

    image = keras.Input((side, side, 3))
    patches = keras.layers.Conv2D(WIDTH, patch, strides=patch, kernel_initializer="zeros")
    x = _apply(patches, image, kernel, parts.weight("embeddings.patch_embedding.bias"))
    x = ops.reshape(x, (-1, len(positions), WIDTH)) + positions[None]
    for layer in range(_LAYERS):
        x = parts.block(x, f"encoder.layers.{layer}")
    x = parts.norm(x, "post_layernorm")

    # The patches are pooled by the attention that one learned query pays them.
    kernels = np.split(parts.weight("head.attention.in_proj_weight"), 3)
    biases = np.split(parts.weight("head.attention.in_proj_bias"), 3)
    query = parts.weight("head.probe") @ kernels[0].T + biases[0]
    pooled = _attend(query, _dense(x, kernels[1], biases[1]), _dense(x, kernels[2], biases[2]))
    pooled = parts.dense(pooled, "head.attention.out_proj")
    pooled = pooled + parts.mlp(parts.norm(pooled, "head.layernorm"), "head.mlp")
    return keras.Model(image, ops.reshape(pooled, (-1, WIDTH)))


def text_tower(path: Path) -> Any:
    """From the embeddings of 64 tokens to the text's vector. Padding is not masked, as in training."""
    parts = _Parts(path, "text_model")
    tokens = keras.Input((TOKENS, WIDTH))
    x = tokens + parts.weight("embeddings.position_embedding.weight")[None]
    for layer in range(_LAYERS):
        x = parts.block(x, f"encoder.layers.{layer}", last_only=layer == _LAYERS - 1)
    vector = parts.dense(parts.norm(x, "final_layer_norm"), "head")
    return keras.Model(tokens, ops.reshape(vector, (-1, WIDTH)))


class _Parts:
    """Makes layers that hold the checkpoint's weights of a given name."""

    def __init__(self, path: Path, tower: str) -> None:
        try:
            self._file = safe_open(path, "numpy")
        except SafetensorError as error:
            raise UserError(f"{path} is damaged ({error}). Download it again.") from error
        self._tower = tower

    def weight(self, name: str) -> np.ndarray:
        return self._file.get_tensor(f"{self._tower}.{name}").astype(np.float32, copy=False)

    def dense(self, x: Any, name: str) -> Any:
        return _dense(x, self.weight(f"{name}.weight"), self.weight(f"{name}.bias"))

    def norm(self, x: Any, name: str) -> Any:
        layer = keras.layers.LayerNormalization(epsilon=_NORM_EPSILON)
        return _apply(layer, x, self.weight(f"{name}.weight"), self.weight(f"{name}.bias"))

    def mlp(self, x: Any, name: str) -> Any:
        return self.dense(ops.gelu(self.dense(x, f"{name}.fc1"), approximate=True), f"{name}.fc2")

    def block(self, x: Any, name: str, *, last_only: bool = False) -> Any:
        """One transformer layer. With `last_only`, just the last token's output is worked out."""
        normed = self.norm(x, f"{name}.layer_norm1")
        x, asking = (x[:, -1:], normed[:, -1:]) if last_only else (x, normed)
        query = self.dense(asking, f"{name}.self_attn.q_proj")
        key = self.dense(normed, f"{name}.self_attn.k_proj")
        value = self.dense(normed, f"{name}.self_attn.v_proj")
        x = x + self.dense(_attend(query, key, value), f"{name}.self_attn.out_proj")
        return x + self.mlp(self.norm(x, f"{name}.layer_norm2"), f"{name}.mlp")


def _attend(query: Any, key: Any, value: Any) -> Any:
    size = WIDTH // _HEADS

    def heads(x: Any, order: tuple[int, ...]) -> Any:
        return ops.transpose(ops.reshape(x, (-1, x.shape[1], _HEADS, size)), order)

    scores = ops.matmul(heads(query * size**-0.5, (0, 2, 1, 3)), heads(key, (0, 2, 3, 1)))
    mixed = ops.matmul(ops.softmax(scores), heads(value, (0, 2, 1, 3)))
    return ops.reshape(ops.transpose(mixed, (0, 2, 1, 3)), (-1, query.shape[1], WIDTH))


def _dense(x: Any, kernel: np.ndarray, bias: np.ndarray) -> Any:
    return _apply(keras.layers.Dense(len(bias), kernel_initializer="zeros"), x, kernel.T, bias)


def _apply(layer: Any, x: Any, *weights: np.ndarray) -> Any:
    x = layer(x)
    layer.set_weights(weights)
    return x
