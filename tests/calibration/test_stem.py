import numpy as np
import pytest
from support import ROOT

from lpr.calibration.qdq_cpu import quantise_for_cpu, with_any_size
from lpr.calibration.quantiser import quantisable_layers
from lpr.calibration.ranges import CALIBRATED_OPERATORS, measure_ranges
from lpr.calibration.stem import with_integer_stem
from lpr.export.graphs import fp32_graph
from lpr.runtime.backends.onnx import Graph
from lpr.runtime.bundle import Bundle
from lpr.runtime.io.images import load_grey
from lpr.runtime.pipeline.preprocess import stretch
from lpr.train.checkpoint import load_checkpoint
from lpr.train.eager import as_network


@pytest.fixture(scope="module")
def finder():
    return load_checkpoint(Bundle().path("plates", "checkpoint"), "plates")


def street(height, width):
    return stretch(load_grey(ROOT / "examples" / "street.jpg"), height, width)[None, ..., None]


@pytest.fixture(scope="module")
def quantised(finder):
    graph = fp32_graph(finder)
    images = street(finder.height, finder.width)
    ranges = measure_ranges(graph, images, "minmax", CALIBRATED_OPERATORS)
    return lambda skipped: quantise_for_cpu(graph, ranges, quantisable_layers(graph)[skipped:])


@pytest.mark.parametrize("size", [(512, 768), (224, 416), (320, 544)])
def test_the_integer_stem_finds_what_pytorch_does_at_any_size(finder, quantised, size):
    graph = with_any_size(with_integer_stem(quantised(0)))
    assert "Cast" not in {node.op_type for node in graph.graph.node}
    images = street(*size)
    expected, found = as_network(finder).run(images), Graph(graph.SerializeToString()).run(images)
    plate = expected[..., 0] > 0.8
    assert plate.any()
    assert np.abs(found - expected)[plate].mean(axis=0)[0] < 0.03
    assert np.abs(found - expected)[plate][:, 1:].mean() < 1  # pixels


def test_a_stem_that_feeds_a_float_layer_is_left_in_float(quantised):
    graph = quantised(1)
    assert with_integer_stem(graph) == graph
