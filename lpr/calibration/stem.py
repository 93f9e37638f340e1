"""The plate finder's first layer in integers, in the CPU's INT8 graph.

In float, scaling a frame and convolving its one channel is a quarter of the finder's time. But
pixels are integers already, and a run of them can be taken for the channels of one, with no copy.
"""

import copy

import numpy as np
import onnx
from onnx import helper, numpy_helper

from lpr.calibration.graph_edits import rebuilt
from lpr.runtime.arrays import Array
from lpr.runtime.bundle import INPUT
from lpr.train.networks.east import SCENE_CONTRAST, SCENE_GREY

_KERNEL, _STRIDE = 6, 4
_RUN = 8
"""Pixels. Each run gives two of the layer's cells at once, which was quicker than one or four."""
_LARGEST_WEIGHT = 63
"""As in the other layers: without VNNI, x86 adds pairs of products in 16 bits."""
_CHANNELS_FIRST, _CHANNELS_LAST = [0, 3, 1, 2], [0, 2, 3, 1]


def with_integer_stem(model: onnx.ModelProto) -> onnx.ModelProto:
    """A quantised finder. It is left as it is if its stem is another, or feeds a float layer."""
    nodes = list(copy.deepcopy(model).graph.node)
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    first = next(node for node in nodes if node.op_type == "Conv")
    weights, bias = (constants[name] for name in first.input[1:])
    (relu,) = (node for node in nodes if first.output[0] in node.input)
    quantise = next(node for node in nodes if relu.output[0] in node.input)
    if weights.shape[2:] != (_KERNEL, _KERNEL) or quantise.op_type != "QuantizeLinear":
        return model

    stem, own_constants = _convolution_over_runs(weights[:, 0], bias, first.output[0])
    cells, quantise.output[0] = quantise.output[0], "stem/joined"
    own_constants["stem/cells"] = np.array([0, 0, -1, len(bias)], np.int64)
    before, after = nodes.index(first), nodes.index(quantise) + 1
    nodes[after:after] = [
        helper.make_node("Transpose", ["stem/joined"], ["stem/last"], perm=_CHANNELS_LAST),
        helper.make_node("Reshape", ["stem/last", "stem/cells"], ["stem/apart"]),
        helper.make_node("Transpose", ["stem/apart"], [cells], perm=_CHANNELS_FIRST),
    ]
    nodes[before : before + 1] = stem
    return rebuilt(model, nodes, constants | own_constants)


def _convolution_over_runs(
    kernels: Array, bias: Array, output: str
) -> tuple[list[onnx.NodeProto], dict[str, Array]]:
    """Nodes and constants. The output has the channels of each of a run's cells in turn."""
    # A kernel starts one pixel before its cell, so the new ones span a run and both neighbours.
    starts = range(_RUN - 1, 2 * _RUN - 1, _STRIDE)
    wide = [np.pad(kernels, ((0, 0), (0, 0), (x, 3 * _RUN - _KERNEL - x))) for x in starts]
    weights = np.reshape(wide, (-1, _KERNEL, 3, _RUN)).transpose(_CHANNELS_FIRST)
    scales = np.maximum(np.abs(weights).max(axis=(1, 2, 3)), 1e-4) / _LARGEST_WEIGHT
    parts = {
        "stem/pixels": (None, np.float32(1 / SCENE_CONTRAST), np.uint8(SCENE_GREY)),
        "stem/weights": _as_integers(weights, scales, np.int8),
        "stem/bias": _as_integers(np.tile(bias, len(starts)), scales / SCENE_CONTRAST, np.int32),
    }
    constants = {"stem/shape": np.array([0, 0, -1, _RUN], np.int64)}
    nodes = [
        helper.make_node("Reshape", [INPUT, "stem/shape"], ["stem/runs"]),
        helper.make_node("Transpose", ["stem/runs"], ["stem/pixels/values"], perm=_CHANNELS_FIRST),
    ]
    for part, arrays in parts.items():
        names = [f"{part}/{name}" for name in ("values", "scale", "zero")]
        constants |= {n: np.asarray(a) for n, a in zip(names, arrays, strict=True) if a is not None}
        nodes.append(helper.make_node("DequantizeLinear", names, [part], axis=0))
    shape = {"kernel_shape": [_KERNEL, 3], "strides": [_STRIDE, 1], "pads": [1] * 4}
    conv = helper.make_node("Conv", list(parts), [output], "stem")
    conv.attribute.extend(helper.make_attribute(name, value) for name, value in shape.items())
    return [*nodes, conv], constants


def _as_integers(values: Array, scales: Array, kind: type) -> tuple[Array, Array, Array]:
    """With a scale and a zero point for each output channel."""
    rounded: Array = (values.T / scales).T.round().astype(kind, order="C")
    return rounded, scales.astype(np.float32), np.zeros(len(scales), kind)
