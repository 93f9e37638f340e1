"""One calibration of a pipeline's networks, and the INT8 graphs that follow from it."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx

from lpr.calibration.qdq_cpu import quantise_for_cpu, with_any_size
from lpr.calibration.qdq_tensorrt import quantise_for_tensorrt
from lpr.calibration.ranges import CALIBRATED_OPERATORS, measure_ranges
from lpr.calibration.sensitivity import Layer
from lpr.calibration.stem import with_integer_stem
from lpr.runtime.arrays import Array
from lpr.runtime.backends.onnx import Graph

Graphs = Mapping[str, onnx.ModelProto]
"""By role."""

_PROBE_PIXELS = 400_000


def quantisable_layers(graph: onnx.ModelProto) -> list[str]:
    """The convolutions, less EAST's head and the first, whose one channel is faster in float."""
    return [n.name for n in graph.graph.node if n.op_type == "Conv" and "head" not in n.name][1:]


class Quantiser:
    def __init__(self, graphs: Graphs, inputs: Mapping[str, Array], method: str) -> None:
        self._graphs, self._inputs = graphs, inputs
        # A frame is nearly all background, so entropy would clip the few cells that see a plate.
        instead = {"plates": "percentile"} if method == "entropy" else {}
        self._ranges = {
            role: measure_ranges(
                graph, inputs[role], instead.get(role, method), CALIBRATED_OPERATORS
            )
            for role, graph in graphs.items()
        }
        self._made: dict[tuple[str, bool], tuple[set[str], onnx.ModelProto]] = {}
        self.layers = [(role, name) for role, g in graphs.items() for name in quantisable_layers(g)]

    def graphs(self, layers: Sequence[Layer], *, tensorrt: bool) -> Graphs:
        """Every network, with just `layers` in INT8."""
        return {role: self._graph(role, layers, tensorrt) for role in self._graphs}

    def harm_of(self, layer: Layer) -> float:
        """The relative change in its network's output with only `layer` in INT8."""
        role = layer[0]
        probes = self._inputs[role][: _PROBE_PIXELS // self._inputs[role][0].size + 1]
        exact, rounded = (
            Graph(graph.SerializeToString()).run(probes)
            for graph in (self._graphs[role], self._graph(role, [layer], tensorrt=False))
        )
        return float(np.linalg.norm(rounded - exact) / np.linalg.norm(exact))

    def _graph(self, role: str, layers: Sequence[Layer], tensorrt: bool) -> onnx.ModelProto:
        names = {name for owner, name in layers if owner == role}
        # A search changes one network at a time, so the latest graph of each is kept.
        made = self._made.get((role, tensorrt))
        if made is None or made[0] != names:
            quantise = quantise_for_tensorrt if tensorrt else quantise_for_cpu
            graph = quantise(self._graphs[role], self._ranges[role], names)
            if role == "plates" and not tensorrt:
                graph = with_any_size(with_integer_stem(graph))
            made = self._made[role, tensorrt] = names, graph
        return made[1]
