"""What a graph says of itself, so that it can be used with no manifest. See docs/graphs.md."""

import json
from typing import Any

import msgspec
import onnx

from lpr.runtime.pipeline.crops import Pipeline
from lpr.runtime.pipeline.east import CHANNELS
from lpr.runtime.pipeline.flags import Flags
from lpr.train.networks import PlateNetwork

CONTRACT_VERSION = 1
"""Raised when a program that follows docs/graphs.md would misread a new graph."""


def describe(
    graph: onnx.ModelProto, role: str, precision: str, network: PlateNetwork, pipeline: Pipeline
) -> None:
    """Set the graph's metadata. `input`, `output` and `settings` are JSON."""
    given, made = _tensor(graph.graph.input[0]), _tensor(graph.graph.output[0])
    if not all(made["shape"]):  # it takes any size, and this is the usual one
        stride = network.settings["stride"]
        given["shape"][1:3] = network.height, network.width
        made["shape"][1:3] = network.height // stride, network.width // stride
    given |= {"layout": "NHWC", "colour": "grey"}
    flags = list(Flags._fields) if network.has_flags else []
    if role == "recognizer":
        blank = 0 if network.decoder == "ctc" else None
        made |= {"classes": made["shape"][-1] - len(flags), "blank": blank}
    else:
        corners = [f"{axis}{corner}" for corner in range(CHANNELS // 2) for axis in ("dx", "dy")]
        made |= {"channels": ["score", *corners], "stride": network.height // made["shape"][1]}
    onnx.helper.set_model_props(
        graph,
        {
            "contract": str(CONTRACT_VERSION),
            "role": role,
            "precision": precision,
            "decoder": network.decoder,
            "alphabet": pipeline.decoder.alphabet.characters,
            "input": json.dumps(given),
            "output": json.dumps(made | {"flags": flags}),
            "settings": json.dumps(_settings_for(role, pipeline)),
        },
    )


def _tensor(value: onnx.ValueInfoProto) -> dict[str, Any]:
    tensor = value.type.tensor_type
    return {
        "name": value.name,
        "type": onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type).name,
        "shape": ["batch", *(size.dim_value for size in tensor.shape.dim[1:])],
    }


def _settings_for(role: str, pipeline: Pipeline) -> dict[str, Any]:
    """What turns this network's output into the next one's input, or into a plate."""
    settings, grammar = pipeline.settings, pipeline.decoder.grammar
    if role == "plates":
        return {"cell_score": settings.plate_cell_score, "min_score": settings.detection_threshold}
    if role == "rows":
        scores = {"cell_share": settings.row_threshold, "cell_score": settings.min_row_score}
        return scores | msgspec.structs.asdict(settings.crop_filter)
    rules = settings.acceptance
    return {
        "formats": grammar.pattern if grammar else None,
        "format_prior": settings.decoder.grammar_prior,
        "plate_weights": rules.plate_weights._asdict(),
        "crop_weights": rules.crop_weights._asdict(),
        "whole_weights": rules.whole_weights._asdict(),
        "min_plate_probability": rules.min_plate_probability,
        "min_usual_probability": rules.min_usual_probability,
        "min_text_probability": rules.min_text_probability,
    }
