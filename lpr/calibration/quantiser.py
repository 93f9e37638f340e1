"""One calibration of a pipeline's networks, and the INT8 graphs that follow from it."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx

from lpr.calibration.qdq import CALIBRATED_OPERATORS, quantisable_layers, quantise
from lpr.calibration.ranges import measure_ranges
from lpr.calibration.sensitivity import Layer
from lpr.runtime.arrays import Array
from lpr.runtime.backends.onnx import Graph

Graphs = Mapping[str, onnx.ModelProto]
"""By role."""

_PROBE_PIXELS = 400_000


class Quantiser:
    def __init__(self, graphs: Graphs, inputs: Mapping[str, Array], method: str) -> None:
        self._graphs, self._inputs = graphs, inputs
        self._ranges = {
            role: measure_ranges(graph, inputs[role], method, CALIBRATED_OPERATORS)
            for role, graph in graphs.items()
        }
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
        return quantise(self._graphs[role], self._ranges[role], names, tensorrt=tensorrt)
