"""A converted model's dense layers in 8 bits, for CPUs that multiply those faster than floats.

Each token is scaled to its own range as it passes. A few tokens are a hundred times larger than the rest, so one range
for all, as calibration would give, costs ten times the accuracy.
"""

from pathlib import Path
from typing import Any

import numpy as np

from imgsearch.models.libraries import import_openvino

_LEAST_WEIGHTS = 768 * 768  # of a dense layer; other products with a constant are small


def quantize(file: Path) -> None:
    openvino = import_openvino()
    ops = openvino.opset13
    model = openvino.Core().read_model(file)
    scaled = dict[Any, Any]()
    for product in model.get_ordered_ops():
        if product.get_type_name() != "MatMul":
            continue
        rows = product.input_value(0)
        kernel = product.input_value(1).get_node()
        if kernel.get_type_name() != "Constant" or kernel.data.size < _LEAST_WEIGHTS:
            continue
        weights = kernel.data if product.get_attributes()["transpose_b"] else kernel.data.T
        steps = np.maximum(np.abs(weights).max(axis=1, keepdims=True), 1e-12) / np.float32(127)
        levels = np.ascontiguousarray(np.round(weights / steps), np.int8)
        rounded = ops.multiply(ops.convert(ops.constant(levels), np.float32), ops.constant(steps))
        rows, greatest = scaled[rows] = scaled.get(rows) or _in_levels(ops, rows)  # query, key and value share one
        openvino.utils.replace_node(product, ops.multiply(ops.matmul(rows, rounded, False, True), greatest))
    file.with_suffix(".bin").unlink()  # it is still mapped, and must not be written over
    openvino.save_model(model, file, compress_to_fp16=False)


def _in_levels(ops: Any, rows: Any) -> tuple[Any, Any]:
    greatest = ops.maximum(ops.reduce_max(ops.abs(rows), [-1], True), np.float32(1e-6))
    low = np.float32(-128 / 127)
    high = np.float32(1)
    return ops.fake_quantize(ops.multiply(rows, ops.divide(high, greatest)), low, high, low, high, 256), greatest
