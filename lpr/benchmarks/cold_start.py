"""Import to first read, and peak memory, each in a fresh process."""

import io
import json
import statistics
import subprocess
import sys

import numpy as np

from lpr.runtime.arrays import Array
from lpr.runtime.errors import BackendError

_RUNS = 3
# The peak comes from /proc because getrusage inherits the parent's.
_PROGRAM = """
import io, json, pathlib, re, sys, time
start = time.perf_counter()
import numpy
{start_up}
read([numpy.load(io.BytesIO(sys.stdin.buffer.read()))])
seconds = time.perf_counter() - start
status = pathlib.Path("/proc/self/status")
peak = re.search(r"VmHWM:\\s*(\\d+)", status.read_text()) if status.exists() else None
print(json.dumps([seconds, peak and int(peak[1]) * 1024 / 1e6]))
"""


def measure_cold_start(start_up: str, image: Array) -> dict[str, float | None]:
    """`start_up` is Python that defines `read`, a function of a list of crops."""
    file = io.BytesIO()
    np.save(file, image)
    runs = []
    for _ in range(_RUNS):
        command = [sys.executable, "-c", _PROGRAM.format(start_up=start_up)]
        done = subprocess.run(command, input=file.getvalue(), capture_output=True, check=False)
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise BackendError(
                f"a fresh process could not read a plate: {cause or done.returncode}"
            )
        runs.append(json.loads(done.stdout.splitlines()[-1]))
    return {"cold_start_s": statistics.median(run[0] for run in runs), "peak_mb": runs[-1][1]}
