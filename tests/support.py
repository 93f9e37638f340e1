import hashlib
import json
import time
from pathlib import Path

import onnx
from click.testing import CliRunner
from onnx import numpy_helper

from lpr import Event
from lpr.runtime.events.event import utc

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "examples" / "plates"
SAMPLE = SAMPLES / "WXY1234.jpg"
STREET = ROOT / "examples" / "street.jpg"
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


def run(command, *arguments):
    return CliRunner().invoke(command, [str(a) for a in arguments], catch_exceptions=False)


def event(text, expires_in=None, **others):
    """A sure one from the camera "gate", now. With `expires_in` it is a match."""
    expires = None if expires_in is None else utc(time.time() + expires_in)
    fixed = {"camera": "gate", "confidence": 1, "sure": True, "candidates": (), "box": (0, 0, 9, 9)}
    timing = {"time": utc(time.time()), "position": None, "expires": expires}
    return Event(text=text, direction="still", match=bool(expires), **fixed | timing | others)


def edit_manifest(folder, change):
    path = folder / "manifest.json"
    manifest = json.loads(path.read_text())
    change(manifest)
    path.write_text(json.dumps(manifest))


def edit_graph(folder, role, graph, change):
    """Apply `change` to one of a bundle's ONNX models, and keep its hash true."""

    def rewrite(manifest):
        entry = manifest["networks"][role]["files"][graph]
        model = onnx.load(folder / entry["name"])
        change(model)
        onnx.save(model, folder / entry["name"])
        entry["sha256"] = hashlib.sha256((folder / entry["name"]).read_bytes()).hexdigest()

    edit_manifest(folder, rewrite)


def damage_scales(folder, graph="int8", factor=1000, role="recognizer"):
    """Spoil the activations' scales, as a bad calibration would."""

    def change(model):
        for tensor in model.graph.initializer:
            if tensor.name.endswith("scale") and not tensor.dims:
                scale = numpy_helper.to_array(tensor) * factor
                tensor.CopyFrom(numpy_helper.from_array(scale.astype("float32"), tensor.name))

    edit_graph(folder, role, graph, change)
