"""The `onnx` backend: ONNX Runtime on the CPU."""

import os
import platform
from pathlib import Path
from typing import Any

from lpr.runtime.arrays import Array
from lpr.runtime.backends.base import Backend, Options
from lpr.runtime.backends.install_hints import JETSON_ONNXRUNTIME, onnxruntime_hint
from lpr.runtime.bundle import INPUT, OUTPUT, Bundle
from lpr.runtime.errors import BackendError, PrecisionError

CPU = "CPUExecutionProvider"
CPU_FOLDER = Path("/sys/devices/system/cpu")
_ABORTING = tuple(f"1.{minor}." for minor in range(19, 25))
"""On Arm these releases abort the process, as they are imported, if any core is offline."""

# ONNX Runtime otherwise reports its use to Microsoft, from a thread that it starts when imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def import_onnxruntime() -> Any:
    """An Orin's low-power modes switch cores off. There, this raises instead of aborting."""
    if platform.machine() == "aarch64" and _has_offline_cores():
        from importlib import metadata

        for wheel in metadata.packages_distributions().get("onnxruntime", ()):
            if (version := metadata.version(wheel)).startswith(_ABORTING):
                raise BackendError(
                    f"{wheel} {version} crashes on Arm while some cores are switched off; choose"
                    f" a power mode with all cores, or run: {JETSON_ONNXRUNTIME}"
                )
    import onnxruntime

    return onnxruntime


def _has_offline_cores() -> bool:
    try:
        return (CPU_FOLDER / "online").read_text() != (CPU_FOLDER / "present").read_text()
    except OSError:
        return False


class Graph:
    """An ONNX graph, from its path or its bytes, ready to run."""

    def __init__(
        self,
        graph: str | bytes,
        threads: int | None = None,
        provider: str | tuple[str, dict[str, str]] = CPU,
    ) -> None:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(
                graph, options, [provider], enable_fallback=0
            )
        except Exception as error:  # ONNX Runtime's errors have no narrower base
            # The CPU's provider always starts, so there the fault is this graph's.
            kind = PrecisionError if provider == CPU else BackendError
            raise kind(f"ONNX Runtime cannot load the graph: {error}") from error
        shape = self._session.get_inputs()[0].shape
        self.any_size = any(isinstance(size, str) for size in shape[1:])

    def run(self, images: Array) -> Array:
        return self._session.run([OUTPUT], {INPUT: images})[0]

    def close(self) -> None:
        self._session = None


class CpuSession(Graph):
    def __init__(self, bundle: Bundle, role: str, precision: str, options: Options) -> None:
        super().__init__(str(bundle.path(role, precision)), options.threads_for(role))
        self.precision = precision


BACKENDS = [
    Backend(
        name="onnx",
        open_session=CpuSession,
        precisions=("int8", "fp32", "fp16"),
        install_hint=onnxruntime_hint,
        priority=10,
    )
]
