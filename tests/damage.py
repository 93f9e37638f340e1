"""Ways in which a conversion or a runtime spoils one network of a bundle."""

import numpy as np
from onnx import helper, numpy_helper
from support import damage_scales, edit_graph

from lpr.runtime.backends.self_test import Reference
from lpr.runtime.bundle import OUTPUT, Bundle

GRAPH = "int8"


def _append(folder, role, operator, *constants, **attributes):
    """Put the output through one more node. A constant of None stands for the output so far."""

    def change(model):
        graph, spec = model.graph, Bundle(folder).manifest.networks[role]
        if any(map(np.ndim, constants)):  # an array suits one size of input
            sizes = graph.input[0].type.tensor_type.shape.dim
            sizes[1].dim_value, sizes[2].dim_value = spec.height, spec.width
        (last,) = [node for node in graph.node if OUTPUT in node.output]
        last.output[0] = "healthy"
        names = ["healthy" if c is None else f"damage{i}" for i, c in enumerate(constants)]
        for name, value in zip(names, constants, strict=True):
            if value is not None:
                graph.initializer.append(numpy_helper.from_array(value, name))
        graph.node.append(helper.make_node(operator, names, [OUTPUT], **attributes))

    edit_graph(folder, role, GRAPH, change)


def _example(folder, role):
    return Reference.load(Bundle(folder), role).outputs[0]


def dead(folder, role):
    """Every score is zero, or every step is blank."""
    nothing = np.zeros_like(_example(folder, role))
    nothing[..., 0] = role == "recognizer"
    _append(folder, role, "Where", np.array(True), nothing, None)


def shifted(folder, role):
    """The maps are two cells to the right, or each digit's class is the next one's."""
    order = np.arange(_example(folder, role).shape[1])
    part = slice(1, 11) if role == "recognizer" else slice(None)
    order[part] = np.roll(order[part], 1 if role == "recognizer" else 2)
    _append(folder, role, "Gather", None, order, axis=2)


def noisy(folder, role):
    """The convolutions' weights carry noise as strong as themselves."""

    def change(model):
        rng = np.random.default_rng(0)
        for tensor in model.graph.initializer:
            if (weights := numpy_helper.to_array(tensor)).dtype == np.int8 and weights.ndim == 4:
                spoilt = (weights + rng.normal(0, weights.std(), weights.shape)).clip(-64, 64)
                tensor.CopyFrom(numpy_helper.from_array(spoilt.astype(np.int8), tensor.name))

    edit_graph(folder, role, GRAPH, change)


def wrong_scales(folder, role):
    damage_scales(folder, GRAPH, 0.05, role)


def inventing(folder, role):
    """Besides all that is really there: a region in the top left corner, or a last character."""
    extra = np.zeros_like(_example(folder, role))
    where = np.zeros(extra.shape, bool)
    if role == "recognizer":
        where[-1, :-2], extra[-1, 20] = True, 1
    else:
        stride = Bundle(folder).manifest.networks[role].height // len(extra)
        corners = np.array([[0, 0], [10, 0], [10, 4], [0, 4]]) * stride
        for row, column in np.ndindex(2, 8):
            offsets = corners - (np.array([column, row]) + 1.5) * stride
            where[row + 1, column + 1, :9] = True
            extra[row + 1, column + 1, :9] = [0.99, *offsets.ravel()]
    _append(folder, role, "Where", where, extra, None)


def not_finite(folder, role):
    _append(folder, role, "Mul", None, np.array(np.nan, np.float32))


def unloadable(folder, role):
    _append(folder, role, "NoSuchOperator", None)


KINDS = (dead, shifted, noisy, wrong_scales, inventing, not_finite)
