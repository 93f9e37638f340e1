"""One training run, put together from its options."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import cv2
import torch

from lpr.dataset.labels import hold_out, load_crops, load_frames
from lpr.runtime.bundle import DECODERS, Bundle
from lpr.runtime.errors import BackendError
from lpr.train.batches import Batches
from lpr.train.checkpoint import load_checkpoint
from lpr.train.eager import as_network, eager_pipeline
from lpr.train.loop import Judge, Schedule, Trainer
from lpr.train.networks import ARCHITECTURES, PlateNetwork
from lpr.train.networks.east import FOR_FRAMES
from lpr.train.real import RealPlates, load_patches, load_small
from lpr.train.scenes import SceneBatches
from lpr.train.synthetic.backdrops import Backdrops
from lpr.train.synthetic.generator import Generator
from lpr.train.synthetic.lettering import FONT_FOLDERS, Lettering
from lpr.train.validation import Verdict, judge_boxes, judge_reads

_FREE_TO_CHANGE = ("out", "check_every", "device", "workers", "threads")
_TOLERANCE = {"rows": 1, "recognizer": 2}
"""Edits between read and label at which derived rows are still trusted. Near misses teach the
recogniser most, but may mean that a row's end was cut off."""


@dataclass(frozen=True)
class Job:
    """The fields are lpr-train's options."""

    role: str
    out: Path
    data: Path | None
    val: Sequence[Path]
    arch: str | None
    rows: Path | None
    recognizer: Path | None
    plates: Path | None
    crops: Path | None
    steps: int
    batch_size: int
    learning_rate: float | None
    real_share: float
    favour: Sequence[str]
    scenes: Path | None
    fonts: Sequence[Path]
    check_every: int
    seed: int
    device: str
    workers: int
    region: str | None
    threads: int | None

    def run(self) -> Verdict | None:
        """Train, and return how the checkpoint that was kept did on the validation pictures."""
        device = self._prepare_device()
        torch.manual_seed(self.seed)
        settings = FOR_FRAMES if self.role == "plates" else {}
        network = ARCHITECTURES[self.arch](**settings) if self.arch else self._load(self.role)
        network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        rate = self.learning_rate or (0.004 if self.arch else 0.0005)
        schedule = Schedule(self.steps, rate, self.check_every)
        trainer = Trainer(network, schedule, self.out, self._recipe())
        if self.role == "plates" and self.data:
            trainer.run(*self._for_frames(self.data), self.workers)
        else:
            trainer.run(*self._for_crops(network), self.workers)
        return trainer.best

    def _for_crops(self, network: PlateNetwork) -> tuple[Batches, Judge | None]:
        crops = load_crops(self.data) if self.data else []
        held_out = [crop for path in self.val for crop in load_crops(path)]
        if crops and not held_out:
            crops, held_out = hold_out(crops, lambda crop: crop.text)
        given = {role: self._load(role) for role in _TOLERANCE} if held_out else {}
        real = None
        if crops:
            teacher = eager_pipeline(given, self.region)
            real = RealPlates(crops, teacher, _TOLERANCE[self.role], self.favour)
        batches = Batches(
            network, self._generator(), real, self.real_share, self.batch_size, self.seed
        )

        def judge(candidate: PlateNetwork) -> Verdict:
            return judge_reads(
                eager_pipeline(given | {self.role: candidate}, self.region), held_out
            )

        return batches, judge if held_out else None

    def _for_frames(self, data: Path) -> tuple[SceneBatches, Judge]:
        frames = load_frames(data)
        held_out = [frame for path in self.val for frame in load_frames(path)]
        if not held_out:
            frames, held_out = hold_out(
                frames,
                lambda frame: "".join(plate.text for plate in frame.plates) or frame.path.name,
            )
        crops = [
            load_small(crop.path)
            for crop in (load_crops(self.crops) if self.crops else ())
            if crop.text and crop.source.startswith(tuple(self.favour) or "")
        ]
        batches = SceneBatches(
            frames, crops, self._generator(), self.favour, self.batch_size, self.seed
        )
        return batches, lambda candidate: judge_boxes(as_network(candidate), held_out)

    def _generator(self) -> Generator:
        backdrops = Backdrops(load_patches(self.scenes) if self.scenes else ())
        return Generator(Lettering(self.fonts or FONT_FOLDERS), backdrops, self.region)

    def _prepare_device(self) -> str:
        if self.device == "cuda" and not torch.cuda.is_available():
            raise BackendError("--device cuda: PyTorch finds no CUDA device")
        cv2.setNumThreads(1)  # the pictures are too small to share out
        torch.set_flush_denormal(True)
        if self.threads:
            torch.set_num_threads(self.threads)
        return "cuda" if self.device != "cpu" and torch.cuda.is_available() else "cpu"

    def _load(self, role: str) -> PlateNetwork:
        path = getattr(self, role) or Bundle().path(role, "checkpoint")
        return load_checkpoint(path, DECODERS[role])

    def _recipe(self) -> dict[str, Any]:
        """The options that a resumed run must share with the first."""
        options = {
            name: value for name, value in asdict(self).items() if name not in _FREE_TO_CHANGE
        }
        return json.loads(json.dumps(options, default=str))
