"""What each graph must pass before it goes into a bundle."""

import numpy as np
import onnx
from onnx import numpy_helper

from lpr.calibration.ranges import measure_ranges
from lpr.runtime.arrays import Array
from lpr.runtime.backends.onnx import Graph
from lpr.runtime.errors import ModelError

FP16_MAX = 65504.0


def check_graph(
    name: str, graph: onnx.ModelProto, images: Array, expected: Array, exact: bool
) -> None:
    """Well formed, and finite and alike at batches of 1 and 3. If `exact`, equal to PyTorch too.

    Narrower types are judged later, by the plates that they read.
    """
    try:
        onnx.checker.check_model(graph, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise ModelError(f"{name}: the ONNX checker refuses it ({error})") from error
    session = Graph(graph.SerializeToString())
    images, expected = (array.take(range(3), axis=0, mode="wrap") for array in (images, expected))
    one, three = session.run(images[:1]), session.run(images)
    if one.shape != expected[:1].shape or three.shape != expected.shape:
        raise ModelError(f"{name}: its output is {three.shape}, but PyTorch's is {expected.shape}")
    if not np.isfinite(three).all():
        raise ModelError(f"{name}: its output is not finite; the checkpoint may have diverged")
    size = max(float(np.abs(expected).max()), 1.0)
    if np.abs(one - three[:1]).max() > (1e-3 if exact else 0.05) * size:
        raise ModelError(f"{name}: its output depends on the batch size")
    if exact and (gap := np.abs(three - expected).max()) > 1e-3 * size:
        raise ModelError(f"{name}: its output differs from PyTorch's by {gap:.3g}")


def check_fp16_range(name: str, graph: onnx.ModelProto, images: Array) -> None:
    """The FP32 `graph`'s weights, and its activations on `images`, must fit FP16 twice over."""
    ranges = measure_ranges(graph, images, "minmax")
    peaks = {tensor: max(-low, high) for tensor, (low, high) in ranges.items()}
    for tensor in graph.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            peaks[tensor.name] = float(np.abs(numpy_helper.to_array(tensor)).max())
    worst = max(peaks, key=peaks.__getitem__)
    if peaks[worst] > FP16_MAX / 2:
        raise ModelError(
            f"{name}: {worst} reaches {peaks[worst]:.3g}, too near FP16's limit of {FP16_MAX:.0f};"
            " leave fp16 out of --precision"
        )
