"""The CPU's INT8 graph, by ONNX Runtime's `quantize_static`.

Activations are unsigned, and layers' outputs are quantised too, so that a run of layers stays in
integers from end to end.
"""

import copy
import tempfile
from collections.abc import Collection
from pathlib import Path

import numpy as np
import onnx
from onnxruntime.quantization import QuantFormat, QuantType, quantize_static
from onnxruntime.quantization.quant_utils import add_pre_process_metadata

from lpr.calibration.ranges import CALIBRATED_OPERATORS, COPIES_VALUES, OneBatch, Ranges
from lpr.calibration.upsampling import with_merges_alike, with_upsampling_as_copies


def quantise_for_cpu(
    model: onnx.ModelProto, ranges: Ranges, layers: Collection[str]
) -> onnx.ModelProto:
    """A copy of `model` with the named convolutions in INT8."""
    if not (nodes := _integer_nodes(model.graph, layers)):
        return copy.deepcopy(model)  # to quantize_static, an empty list means every node
    ranges = with_merges_alike(model.graph, ranges)
    overrides = {
        name: [{"rmin": np.float32(ranges[name][0]), "rmax": np.float32(ranges[name][1])}]
        for name in _tensors_with_own_range(nodes)
    }
    # It insists on calibrating, but the measured ranges override its own. So it gets a blank.
    _, *shape = (size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim)
    blank = OneBatch(np.zeros((1, *shape), np.uint8))
    prepared = copy.deepcopy(model)
    add_pre_process_metadata(prepared)  # the export has folded batch norm already
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        onnx.save(prepared, source)
        quantize_static(
            source,
            target,
            blank,
            QuantFormat.QDQ,
            op_types_to_quantize=list(CALIBRATED_OPERATORS),
            nodes_to_quantize=[node.name for node in nodes],
            activation_type=QuantType.QUInt8,
            weight_type=QuantType.QInt8,
            per_channel=True,
            # Weights within 64: without VNNI, x86 adds pairs of products in 16 bits.
            reduce_range=True,
            extra_options={"TensorQuantOverrides": overrides},
        )
        return with_upsampling_as_copies(model, onnx.load(target).graph)


def with_any_size(model: onnx.ModelProto) -> onnx.ModelProto:
    """The plate detector, free in height and width, so that a small canvas costs less."""
    free = copy.deepcopy(model)
    for tensor, names in (
        (free.graph.input[0], ("height", "width")),
        (free.graph.output[0], ("rows", "columns")),
    ):
        for size, name in zip(tensor.type.tensor_type.shape.dim[1:3], names, strict=True):
            size.dim_param = name
    return free


def _integer_nodes(graph: onnx.GraphProto, layers: Collection[str]) -> list[onnx.NodeProto]:
    """The named convolutions, and the ReLUs, poolings, upsamplings and merges that follow them."""
    nodes, integer = [], set()
    for node in graph.node:
        follows = node.op_type in ("Relu", "Concat", *COPIES_VALUES) and node.input[0] in integer
        if node.name in layers or follows:
            nodes.append(node)
            integer.add(node.output[0])
    return nodes


def _tensors_with_own_range(nodes: list[onnx.NodeProto]) -> list[str]:
    """A ReLU is fused into its convolution, and a copy of a tensor shares the original's range."""
    names, shared = [], set()
    for node in nodes:
        names += [*(node.input if node.op_type == "Concat" else node.input[:1]), node.output[0]]
        if node.op_type == "Relu":
            shared.add(node.input[0])
        elif node.op_type in COPIES_VALUES:
            shared.add(node.output[0])
    return [name for name in names if name not in shared]
