"""lpr-bench parity: each backend and precision against eager PyTorch, on decoded plates."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from lpr.dataset.comparison import Comparison, Read, compare, read_all
from lpr.dataset.crops import Crop
from lpr.runtime.arrays import Array
from lpr.runtime.errors import DataError
from lpr.runtime.files import write_atomically
from lpr.runtime.pipeline import Pipeline, Run

READS_VERSION = 1


@dataclass(frozen=True)
class Verdict:
    """One backend in one precision: how it compared, or the `error` that kept it from running."""

    backend: str
    precision: str
    comparison: Comparison | None = None
    largest_difference: dict[str, float] | None = None
    """By network, for the same input. It needs PyTorch at hand, and does not decide the verdict."""
    error: str | None = None

    @property
    def passed(self) -> bool:
        return self.comparison is not None and self.comparison.passed


@dataclass(frozen=True)
class Reference:
    reads: list[Read]
    pipeline: Pipeline | None = None

    def judge(
        self, pipeline: Pipeline, crops: Sequence[Crop], max_drop: float
    ) -> tuple[Comparison, dict[str, float] | None]:
        largest: dict[str, float] = {}

        def beside_reference(role: str, run: Run) -> Run:
            def both(images: Array) -> Array:
                outputs = run(images)
                gap = np.abs(outputs - getattr(self.pipeline, role).run(images))
                largest[role] = max(
                    largest.get(role, 0.0), float(np.nan_to_num(gap, nan=1e9).max())
                )
                return outputs

            return both

        reads = read_all(pipeline.wrapped(beside_reference) if self.pipeline else pipeline, crops)
        return compare(crops, self.reads, reads, max_drop), largest or None


def _fingerprint(crop: Crop) -> str:
    """Of the file, not its pixels: JPEG decoders differ between machines."""
    return hashlib.sha256(Path(str(crop.image)).read_bytes()).hexdigest()[:16]


def save_reads(
    path: Path, crops: Sequence[Crop], reads: Sequence[Read], region: str | None
) -> None:
    entries = {_fingerprint(crop): asdict(read) for crop, read in zip(crops, reads, strict=True)}
    saved = {"format_version": READS_VERSION, "region": _region_name(region), "reads": entries}
    write_atomically(path, json.dumps(saved).encode())


def load_reads(path: Path, crops: Sequence[Crop], region: str | None) -> list[Read]:
    """The saved read of each crop. Pictures are matched by content, so they may have moved."""
    try:
        saved = json.loads(path.read_bytes())
        newer, saved_region = saved["format_version"] > READS_VERSION, saved["region"]
        reads = {} if newer else {key: Read(**entry) for key, entry in saved["reads"].items()}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DataError(f"{path}: not a file from --save-reads ({error!r})") from error
    if newer:
        raise DataError(f"{path}: saved by a newer lpr-edge; upgrade this one")
    if saved_region != _region_name(region):
        raise DataError(f"{path}: saved with --region {saved_region}; give the same")
    found = []
    for crop in crops:
        if (read := reads.get(_fingerprint(crop))) is None:
            raise DataError(f"{path}: has no read of {crop.name}; save the reads again")
        found.append(read)
    return found


def _region_name(region: str | None) -> str:
    return Path(str(region)).name.lower()
