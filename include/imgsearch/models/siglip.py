"""SigLIP 2's two towers in plain Keras layers, with the weights of a Hugging Face checkpoint."""

import math
from collections.abc import Sequence
from itertools import zip_longest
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


def image_tower(path: Path, merged: Sequence[int] = ()) -> Any:
    """Builds the model from an RGB square in -1..1 to its vector. Each layer merges away `merged` of 196 patches."""
    parts = _Parts(path, "vision_model")
    kernel = parts.weight("embeddings.patch_embedding.weight").transpose(2, 3, 1, 0)
    positions = parts.weight("embeddings.position_embedding.weight")
    patch = len(kernel)
    side = math.isqrt(len(positions)) * patch

    image = keras.Input((side, side, 3))
    patches = keras.layers.Conv2D(WIDTH, patch, strides=patch, kernel_initializer="zeros")
    x = _apply(patches, image, kernel, parts.weight("embeddings.patch_embedding.bias"))
    x = ops.reshape(x, (-1, len(positions), WIDTH)) + positions[None].astype(x.dtype)
    sizes = None
    for layer, count in zip_longest(range(_LAYERS), merged, fillvalue=0):
        x, sizes = parts.block(x, sizes, f"encoder.layers.{layer}", count * len(positions) // 196)
    x = parts.norm(x, "post_layernorm")

    # The patches are pooled by the attention that one learned query pays them.
    kernels = np.split(parts.weight("head.attention.in_proj_weight"), 3)
    biases = np.split(parts.weight("head.attention.in_proj_bias"), 3)
    query = parts.weight("head.probe") @ kernels[0].T + biases[0]
    pooled, _ = _attend(query, _dense(x, kernels[1], biases[1]), _dense(x, kernels[2], biases[2]), sizes)
    pooled = parts.dense(pooled, "head.attention.out_proj")
    pooled = pooled + parts.mlp(parts.norm(pooled, "head.layernorm"), "head.mlp")
    return keras.Model(image, ops.reshape(pooled, (-1, WIDTH)))


def text_tower(path: Path, merged: Sequence[int] = ()) -> Any:
    """Builds the model from the embeddings of 64 tokens to a vector. Padding is not masked, as in training."""
    parts = _Parts(path, "text_model")
    tokens = keras.Input((TOKENS, WIDTH))
    x = tokens + parts.weight("embeddings.position_embedding.weight")[None]
    sizes = None
    for layer, count in zip_longest(range(_LAYERS), merged, fillvalue=0):
        x, sizes = parts.block(x, sizes, f"encoder.layers.{layer}", count, last_only=layer == _LAYERS - 1)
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

    def block(self, x: Any, sizes: Any, name: str, merged: int, *, last_only: bool = False) -> tuple[Any, Any]:
        """Adds a transformer layer. `sizes` is how many tokens each of `x` stands for, or None while each is one.

        With `last_only`, just the last token's output is worked out.
        """
        normed = self.norm(x, f"{name}.layer_norm1")
        x, asking = (x[:, -1:], normed[:, -1:]) if last_only else (x, normed)
        query = self.dense(asking, f"{name}.self_attn.q_proj")
        key = self.dense(normed, f"{name}.self_attn.k_proj")
        mixed, attention = _attend(query, key, self.dense(normed, f"{name}.self_attn.v_proj"), sizes)
        x = x + self.dense(mixed, f"{name}.self_attn.out_proj")
        if merged:  # patches that are alike have like keys, but padding is told by the tokens themselves
            x, sizes = _merge(x, sizes, key if self._tower == "vision_model" else x, attention, merged)
        return x + self.mlp(self.norm(x, f"{name}.layer_norm2"), f"{name}.mlp"), sizes


def _attend(query: Any, key: Any, value: Any, sizes: Any) -> tuple[Any, Any]:
    """Returns the mixed values, and the attention of each head."""
    size = WIDTH // _HEADS

    def heads(x: Any, order: tuple[int, ...]) -> Any:
        return ops.transpose(ops.reshape(x, (-1, x.shape[1], _HEADS, size)), order)

    scores = ops.matmul(heads(query * size**-0.5, (0, 2, 1, 3)), heads(key, (0, 2, 3, 1)))
    if sizes is not None:
        scores = scores + ops.reshape(ops.log(sizes), (-1, 1, 1, key.shape[1]))
    mixed = ops.matmul(attention := ops.softmax(scores), heads(value, (0, 2, 1, 3)))
    return ops.reshape(ops.transpose(mixed, (0, 2, 1, 3)), (-1, query.shape[1], WIDTH)), attention


def _merge(x: Any, sizes: Any, features: Any, attention: Any, count: int) -> tuple[Any, Any]:
    """Token merging (Bolya and others, 2023): `count` of the even tokens each join the odd one most like it.

    Those go first that differ little from their partner and get little attention. The last token, which is a text's
    output, stays last and takes no other in.
    """
    sizes = x[:, :, :1] * 0 + 1 if sizes is None else sizes  # ones_like would leave OpenVINO a second output
    heeded = ops.matmul(ops.transpose(sizes, (0, 2, 1)), ops.mean(attention, axis=1))[:, 0]
    features = ops.normalize(ops.cast(features, "float32"))
    likeness = ops.matmul(features[:, :-1:2], ops.transpose(features[:, 1:-1:2], (0, 2, 1)))
    closest, partners = (best[:, :, 0] for best in ops.top_k(likeness, 1))  # argmax cannot be converted for OpenVINO
    _, order = ops.top_k((closest - 1) * ops.sqrt(ops.cast(heeded[:, :-1:2], "float32")), likeness.shape[1])
    going = order[:, :count]
    staying = -ops.top_k(-order[:, count:], likeness.shape[1] - count)[0]

    def pick(rows: Any, places: Any) -> Any:
        return ops.matmul(ops.one_hot(places, rows.shape[1], dtype=rows.dtype), rows)

    joins = ops.transpose(pick(ops.one_hot(partners, likeness.shape[2], dtype=x.dtype), going), (0, 2, 1))
    going_sizes = pick(sizes[:, :-1:2], going)
    odd_sizes = sizes[:, 1:-1:2] + ops.matmul(joins, going_sizes)
    shares = joins * ops.transpose(going_sizes, (0, 2, 1)) / odd_sizes
    odd = x[:, 1:-1:2] * (sizes[:, 1:-1:2] / odd_sizes) + ops.matmul(shares, pick(x[:, :-1:2], going))
    return (
        ops.concatenate([pick(x[:, :-1:2], staying), odd, x[:, -1:]], axis=1),
        ops.concatenate([pick(sizes[:, :-1:2], staying), odd_sizes, sizes[:, -1:]], axis=1),
    )


def _dense(x: Any, kernel: np.ndarray, bias: np.ndarray) -> Any:
    return _apply(keras.layers.Dense(len(bias), kernel_initializer="zeros"), x, kernel.T, bias)


def _apply(layer: Any, x: Any, *weights: np.ndarray) -> Any:
    x = layer(x)
    layer.set_weights(weights)
    return x
