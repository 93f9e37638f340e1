"""lpr-bench parity: each backend and precision, or reads made elsewhere, against eager PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from lpr.benchmarks.parity_candidate import load_candidate
from lpr.benchmarks.parity_saved import READS_VERSION, load_reads, save_reads
from lpr.benchmarks.targets import open_targets
from lpr.dataset.baseline import Baseline, BaselineComparison
from lpr.dataset.comparison import Comparison, Limits
from lpr.dataset.gate import Gate, GateResult
from lpr.dataset.pictures import Picture
from lpr.dataset.reads import read_all
from lpr.runtime.arrays import Array
from lpr.runtime.backends.self_test import Reference
from lpr.runtime.bundle import OWN_REGION, Bundle
from lpr.runtime.errors import BackendError, PrecisionError
from lpr.runtime.pipeline.crops import Pipeline
from lpr.runtime.pipeline.network import Run
from lpr.runtime.reader import PlateReader


@dataclass(frozen=True)
class ParityResult:
    """One backend in one precision: how it compared, or the `error` that kept it from running."""

    backend: str
    precision: str
    comparison: Comparison | None = None
    tested_on: dict[str, list[str]] = field(default_factory=dict)
    baseline: BaselineComparison | None = None
    largest_difference: dict[str, float] | None = None
    """By network, for the same input. It needs PyTorch at hand, and does not decide the result."""
    error: str | None = None

    @property
    def failures(self) -> list[str]:
        if self.comparison is None:
            return [self.error or "does not run"]
        return self.comparison.failures + (self.baseline.failures if self.baseline else [])

    @property
    def passed(self) -> bool:
        return not self.failures


class Parity:
    """`options` are PlateReader's. PyTorch's reads are made now, or else come from `saved`."""

    def __init__(
        self,
        pictures: Sequence[Picture],
        limits: Limits,
        options: dict[str, Any],
        saved: Path | None = None,
        baseline: Path | None = None,
    ) -> None:
        self._options, self._version = options, READS_VERSION
        self._eager: PlateReader | None = None
        bundle = Bundle(options["model"])
        own = options["region"] == OWN_REGION
        self._region = bundle.manifest.region.name if own else options["region"]
        if saved:
            stored = load_reads(saved, self._region)
            pictures = list(map(stored.as_saved, pictures))
            expected, self._version = stored.of(pictures, saved), stored.format_version
        else:
            self._eager = _open_eager(options)
            expected = read_all(self._eager.pipeline, pictures)
        references = {role: Reference.load(bundle, role) for role in bundle.manifest.networks}
        self._gate = Gate(pictures, expected, references, limits, self._version == READS_VERSION)
        self._baseline = _read_baseline(baseline, pictures, options) if baseline else None

    def save_reads(self, path: Path) -> None:
        gate = self._gate
        save_reads(path, gate.pictures, gate.expected, self._region, self._version)

    def of_candidate(self, path: Path) -> ParityResult:
        outcome = self._gate.judge_reads(load_candidate(path, self._gate.pictures))
        return self._result("candidate", path.name, outcome)

    def of_backends(self) -> list[ParityResult]:
        results = []
        for backend, precision, reader in open_targets(with_reference=False, **self._options):
            try:
                if isinstance(reader, PrecisionError):
                    raise reader
                with reader:
                    results.append(self._of_pipeline(backend, precision, reader.pipeline))
            except PrecisionError as error:
                results.append(ParityResult(backend, precision, error=str(error)))
        if not results:
            raise BackendError("no backend can run this bundle here")
        return results

    def _of_pipeline(self, backend: str, precision: str, pipeline: Pipeline) -> ParityResult:
        largest: dict[str, float] = {}
        eager = self._eager and self._eager.pipeline

        def beside_eager(role: str, run: Run) -> Run:
            def both(images: Array) -> Array:
                outputs, exact = run(images), getattr(eager, role).run(images)
                if outputs.shape == exact.shape:
                    gap = np.nan_to_num(np.abs(outputs - exact), nan=np.inf).max()
                    largest[role] = max(largest.get(role, 0.0), float(gap))
                return outputs

            return both

        outcome = self._gate.judge(pipeline.wrapped(beside_eager) if eager else pipeline)
        return self._result(backend, precision, outcome, pipeline, largest or None)

    def _result(
        self,
        backend: str,
        precision: str,
        outcome: GateResult,
        pipeline: Pipeline | None = None,
        largest: dict[str, float] | None = None,
    ) -> ParityResult:
        baseline = None
        if self._baseline:
            baseline = self._baseline.compare(outcome.reads, pipeline, self._gate.limits.max_drop)
        return ParityResult(
            backend, precision, outcome.comparison, outcome.tested_on, baseline, largest
        )


def _open_eager(options: dict[str, Any]) -> PlateReader:
    try:
        return PlateReader(options["model"], "torch", "fp32", options["threads"], options["region"])
    except BackendError as error:
        raise BackendError(f"{error}; or give --reference, from --save-reads elsewhere") from error


def _read_baseline(folder: Path, pictures: Sequence[Picture], options: dict[str, Any]) -> Baseline:
    """In FP32, which every bundle has. Its finder's reference canvases serve as scenes."""
    canvases = Reference.load(Bundle(folder), "plates").images
    scenes = [Picture("reference canvas", canvas[..., 0], False) for canvas in canvases]
    backend, threads, region = options["backend"], options["threads"], options["region"]
    with PlateReader(folder, backend, "fp32", threads, region) as reader:
        return Baseline(reader.pipeline, pictures, scenes)
