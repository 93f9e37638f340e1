"""EAST's upsampling and merging, as plain copies in the CPU's INT8 graph.

On integers, ONNX Runtime resizes and rescales a value at a time, which is over a quarter of the
plate finder's time. It copies whole runs of channels many times faster.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.shape_inference import infer_shapes

from lpr.calibration.graph_edits import rebuilt
from lpr.calibration.ranges import Ranges
from lpr.runtime.arrays import Array


def with_merges_alike(graph: onnx.GraphProto, ranges: Ranges) -> Ranges:
    """One range for all that meets in a merge, so that joining it needs no rescaling."""
    sources = {node.output[0]: node.input[0] for node in graph.node if node.op_type == "Resize"}
    shared = dict(ranges)
    for node in graph.node:
        if node.op_type == "Concat" and node.input[0] in sources:
            names = [sources.get(name, name) for name in node.input]
            lows, highs = zip(*[ranges[name] for name in names], strict=True)
            shared |= dict.fromkeys([*names, *node.output], (min(lows), max(highs)))
    return shared


def with_upsampling_as_copies(
    original: onnx.ModelProto, quantised: onnx.GraphProto
) -> onnx.ModelProto:
    """`original` with the `quantised` graph, in which `doubling` replaces each DQ, Resize and Q."""
    tensors = {v.name: v for v in infer_shapes(original, data_prop=True).graph.value_info}
    constants = {t.name: numpy_helper.to_array(t) for t in quantised.initializer}
    producers = {node.output[0]: node for node in quantised.node}

    def made_by(operator: str, node: onnx.NodeProto) -> onnx.NodeProto | None:
        producer = producers.get(node.input[0])
        return producer if producer and producer.op_type == operator else None

    nodes = []
    for node in quantised.node:
        resize = made_by("Resize", node) if node.op_type == "QuantizeLinear" else None
        if resize and (dequantise := made_by("DequantizeLinear", resize)):
            channels = tensors[resize.output[0]].type.tensor_type.shape.dim[1].dim_value
            copies, sizes = doubling(dequantise.input[0], node.output[0], channels)
            nodes += copies
            constants |= sizes
        else:
            nodes.append(node)
    return rebuilt(original, nodes, constants)


def doubling(
    source: str, target: str, channels: int
) -> tuple[list[onnx.NodeProto], dict[str, Array]]:
    """Nodes and constants that repeat each pixel 2 x 2.

    With channels last, that is each pixel twice and each row twice. The transposes cost nothing:
    they cancel those that ONNX Runtime puts around integer convolutions.
    """
    last, tiled, shaped, repeats, size = (
        f"{target}/{step}" for step in ("last", "tiled", "shaped", "repeats", "size")
    )
    nodes = [
        helper.make_node("Transpose", [source], [last], last, perm=[0, 2, 3, 1]),
        helper.make_node("Tile", [last, repeats], [tiled], tiled),
        helper.make_node("Reshape", [tiled, size], [shaped], shaped),
        helper.make_node("Transpose", [shaped], [target], target, perm=[0, 3, 1, 2]),
    ]
    constants = {repeats: [1, 1, 2, 2], size: [0, -1, 0, channels]}
    return nodes, {name: np.array(values, np.int64) for name, values in constants.items()}
