"""The gate for one set of loaded networks, which `lpr-export` and `lpr-bench parity` share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lpr.dataset.comparison import Comparison, Limits, compare
from lpr.dataset.pictures import Picture
from lpr.dataset.reads import Read, read_all
from lpr.runtime.arrays import Array
from lpr.runtime.backends.self_test import Reference
from lpr.runtime.errors import PrecisionError
from lpr.runtime.pipeline.crops import Pipeline
from lpr.runtime.pipeline.network import Run

GIVEN, OWN = "the given pictures", "the bundle's reference pictures"


@dataclass(frozen=True)
class GateResult:
    comparison: Comparison
    tested_on: dict[str, list[str]]
    """By network: GIVEN, OWN, both or neither."""
    reads: list[Read]


@dataclass(frozen=True)
class Gate:
    pictures: Sequence[Picture]
    expected: Sequence[Read]
    """PyTorch's reads of them."""
    references: Mapping[str, Reference]
    """By network. Crops never reach the plate finder, and empty scenes reach nothing else."""
    limits: Limits = Limits()
    same_confidence: bool = True

    def judge(self, pipeline: Pipeline) -> GateResult:
        """Raises PrecisionError if a network's outputs cannot even be decoded."""
        ran: set[str] = set()

        def watched(role: str, run: Run) -> Run:
            def finite(images: Array) -> Array:
                ran.add(role)
                outputs = run(images)
                shape = _shape_for(images, self.references[role])
                if outputs.shape != shape or not np.isfinite(outputs).all():
                    raise PrecisionError(
                        f"the {role} network's outputs are not finite, or of the wrong shape"
                    )
                return outputs

            return finite

        reads = read_all(pipeline.wrapped(watched), self.pictures)
        comparison = compare(self.pictures, self.expected, reads, self.limits, self.same_confidence)
        failures, tested_on = [], {}
        for role, reference in self.references.items():
            reached = {
                GIVEN: role in ran and self._has_plates(role),
                OWN: reference.shows_a_plate(),
            }
            tested_on[role] = [pictures for pictures, tested in reached.items() if tested]
            if fault := reference.fault(getattr(pipeline, role).run):
                failures.append(f"its {role} network {fault}")
            elif not tested_on[role]:
                failures.append(
                    f"its {role} network could not be tested: PyTorch's sees no plate, in the"
                    " given pictures or in the bundle's own"
                )
        comparison = replace(comparison, failures=comparison.failures + failures)
        return GateResult(comparison, tested_on, reads)

    def judge_reads(self, reads: list[Read]) -> GateResult:
        """Reads made elsewhere, whose networks cannot be run here, and whose confidences are
        their own."""
        comparison = compare(self.pictures, self.expected, reads, self.limits, False)
        tested_on = {role: [GIVEN] if self._has_plates(role) else [] for role in self.references}
        return GateResult(comparison, tested_on, reads)

    def _has_plates(self, role: str) -> bool:
        """Whether PyTorch found a plate in a picture of the kind that this network is for."""
        pairs = zip(self.pictures, self.expected, strict=True)
        return any(read and not (role == "plates" and p.localised) for p, read in pairs)


def _shape_for(images: Array, reference: Reference) -> tuple[int, ...]:
    """Of a network's output. A finder that takes smaller canvases gives smaller maps."""
    shape = list(reference.outputs.shape)
    for axis in (1, 2):
        shape[axis] = shape[axis] * images.shape[axis] // reference.images.shape[axis]
    return len(images), *shape[1:]


def scope(tested_on: Mapping[str, Sequence[str]], comparisons: Sequence[Comparison]) -> list[str]:
    """What the gate could and could not see on one set of pictures, as lines for a report."""
    detectable = max(comparison.detectable for comparison in comparisons)
    return [
        *(
            f"{role}: tested on {' and '.join(sets)}" if sets else f"{role}: not tested"
            for role, sets in tested_on.items()
        ),
        f"{comparisons[0].images} pictures can detect a drop of {detectable:.1f} points or more",
        *comparisons[0].notes,
    ]
