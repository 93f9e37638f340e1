import numpy as np
import onnx
from onnx import helper, numpy_helper

from lpr.calibration.upsampling import doubling
from lpr.runtime.backends.onnx import Graph
from lpr.runtime.bundle import INPUT, OUTPUT


def test_the_cpus_upsampling_is_a_resize():
    maps = np.random.default_rng(0).integers(0, 255, (2, 5, 3, 4), "uint8")
    nodes, constants = doubling(INPUT, OUTPUT, 5)
    ends = [
        [helper.make_tensor_value_info(n, onnx.TensorProto.UINT8, None)] for n in (INPUT, OUTPUT)
    ]
    tensors = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    model = helper.make_model_gen_version(
        helper.make_graph(nodes, "doubling", *ends, tensors),
        opset_imports=[helper.make_opsetid("", 17)],
    )
    doubled = Graph(model.SerializeToString()).run(maps)
    assert np.array_equal(doubled, maps.repeat(2, axis=2).repeat(2, axis=3))
