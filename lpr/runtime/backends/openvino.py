"""The `openvino` and `openvino-gpu` backends: OpenVINO on the CPU, and on Intel's graphics.

`openvino-gpu` has never run on a GPU.
"""

import importlib
import importlib.util
import sys
import threading
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from lpr.runtime.arrays import Array
from lpr.runtime.backends.base import Backend, Options
from lpr.runtime.backends.self_test import check_session
from lpr.runtime.bundle import Bundle
from lpr.runtime.errors import BackendError, PrecisionError

DRM_DEVICES = Path("/sys/class/drm")
_INTEL = "0x8086"
"""Its PCI vendor number."""
_CONVERTER = "openvino.tools.ovc"


def import_openvino() -> Any:
    """Without its model converter, which reports every import to an analytics server.

    OpenVINO carries on if the converter cannot be imported, and reading ONNX does not need it.
    A program that wants `openvino.convert_model` imports `openvino` before it opens a reader.
    """
    if "openvino" in sys.modules:
        return importlib.import_module("openvino")
    sys.modules[_CONVERTER] = None  # type: ignore[assignment]
    try:
        return importlib.import_module("openvino")
    finally:
        del sys.modules[_CONVERTER]


@cache
def _core() -> Any:
    return import_openvino().Core()


def is_installed() -> bool:
    return importlib.util.find_spec("openvino") is not None


def intel_gpu_is_present() -> bool:
    """Whether OpenVINO is installed, and Linux shows an Intel GPU that can compute."""
    vendors = DRM_DEVICES.glob("renderD*/device/vendor")
    return any(vendor.read_text().strip() == _INTEL for vendor in vendors) and is_installed()


class OpenVinoSession:
    """It runs one picture at a time, because the shape must be fixed: with a dynamic batch,
    OpenVINO 2026.5 scales the output of the INT8 recogniser's LSTM wrongly."""

    any_size = False

    def __init__(
        self, device: str, bundle: Bundle, role: str, precision: str, options: Options
    ) -> None:
        core, spec = _core(), bundle.manifest.networks[role]
        if not any(name.startswith(device) for name in core.available_devices):
            raise BackendError(
                f"OpenVINO finds no {device}; Intel's graphics need the intel-opencl-icd package,"
                " and a user in the render group"
            )
        # Left to itself it computes in bfloat16 or FP16 wherever the hardware can.
        half = device == "GPU" and precision != "fp32"
        config: dict[str, Any] = {"INFERENCE_PRECISION_HINT": "f16" if half else "f32"}
        if device == "CPU":
            # A stream runs one request at a time, so threads that overlap need one each.
            threads = config["INFERENCE_NUM_THREADS"] = options.threads or 1
            config["NUM_STREAMS"] = threads // options.threads_for(role)
            config["ENABLE_CPU_PINNING"] = False  # or every reader would crowd onto the same cores
        try:
            model = core.read_model(bundle.path(role, precision))
            model.reshape([1, spec.height, spec.width, 1])
            self._model = core.compile_model(model, device, config)
        except RuntimeError as error:
            cause = " ".join(str(error).split())
            raise PrecisionError(
                f"OpenVINO cannot load the {precision} {role} graph: {cause}"
            ) from error
        self._local = threading.local()
        self.precision = precision
        check_session(self, bundle, role)

    def run(self, images: Array) -> Array:
        if not hasattr(self._local, "request"):  # a request serves one thread
            self._local.request = self._model.create_infer_request()
        return np.concatenate([self._local.request.infer([image[None]])[0] for image in images])

    def close(self) -> None:
        self._model, self._local = None, threading.local()


# Both take the `int8` graph. OpenVINO 2026.5 gets the detectors of `int8-tensorrt` wrong, from
# their first merge on.
_ON_CPU = Backend(
    name="openvino",
    open_session=partial(OpenVinoSession, "CPU"),
    precisions=("int8", "fp32", "fp16"),
    install_hint='pip install ".[openvino]"',
    priority=5,
    is_available=is_installed,
)
BACKENDS = [
    _ON_CPU,
    replace(
        _ON_CPU,
        name="openvino-gpu",
        open_session=partial(OpenVinoSession, "GPU"),
        precisions=("fp16", "int8", "fp32"),
        priority=15,
        device="GPU",
        is_available=intel_gpu_is_present,
    ),
]
