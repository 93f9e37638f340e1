"""One training run, put together from its options."""

import copy
import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import torch

from lpr.dataset.labels import LabelledCrop, hold_out
from lpr.dataset.loading import load_crops, load_frames
from lpr.dataset.pictures import at_most
from lpr.runtime.bundle import FIRST_REGION, OWN_REGION, Bundle
from lpr.runtime.errors import DataError, ModelError
from lpr.runtime.text import fixed_length
from lpr.runtime.text.alphabet import LATIN, Alphabet
from lpr.runtime.text.grammar import Grammar, as_stored, load_grammar
from lpr.train import adapting
from lpr.train.anchoring import AnchoredLoss, RehearsingBatches
from lpr.train.checkpoint import load_checkpoint
from lpr.train.data.batches import Batches
from lpr.train.data.patches import load_patches
from lpr.train.data.real import RealPlates, load_small
from lpr.train.data.scenes import SceneBatches
from lpr.train.data.synthetic.backdrops import Backdrops
from lpr.train.data.synthetic.generator import Generator
from lpr.train.data.synthetic.lettering import FONT_FOLDERS, Lettering
from lpr.train.distributed import DistributedContext, init_distributed
from lpr.train.eager import as_network, eager_pipeline
from lpr.train.loop import AnyBatches, Trainer, Validator, recipe_begun, resume_path
from lpr.train.networks import ARCHITECTURES, PlateNetwork
from lpr.train.networks.convnet import ConvNet, ConvNetRnn
from lpr.train.networks.crnn import Crnn
from lpr.train.networks.east import FOR_FRAMES
from lpr.train.schedule import Schedule
from lpr.train.validation import ValidationResult, validate_boxes, validate_reads

_FREE_TO_CHANGE = ("out", "check_every", "keep_last", "device", "workers", "threads")
_TOLERANCE = {"rows": 1, "recognizer": 2}
"""Edits between read and label at which derived rows are still trusted. Near misses teach the
recogniser most, but may mean that a row's end was cut off."""
_ANCHORED_TOLERANCE = 4
"""The labels are corrected ones, and the worst reads are what the run is for."""
_FIXED_LENGTH_HOME_SHARE = 0.97
"""Each layout must be learnt by heart, so few others are drawn."""
_REAL_SHARE = {True: 0.5, False: 0.35}
"""By whether the run is anchored. If not, synthetic plates are all that stops it forgetting."""
_STEPS = 1000
_FEW_CROPS, _STEPS_FOR_FEW = 500, 500
"""In so many steps, an anchored run has seen each of so few crops some dozens of times."""
_PASTED_CROPS = 600
"""Besides the favoured ones, the most real crops that are set into the finder's scenes."""
log = logging.getLogger(__name__)


class _Lesson(NamedTuple):
    batches: AnyBatches
    validate: Validator | None
    loss: torch.nn.Module | None = None
    """In place of the network's own."""
    slack: float = 0.0
    """As `Schedule` has it."""
    steps: int = _STEPS
    """Unless --steps is given."""


@dataclass(frozen=True)
class Job:
    """The fields are lpr-train's options."""

    role: str
    out: Path
    data: Sequence[Path]
    val: Sequence[Path]
    arch: str | None
    width: float | None
    input_size: tuple[int, int] | None
    cnn: Path | None
    rows: Path | None
    recognizer: Path | None
    plates: Path | None
    crops: Path | None
    steps: int | None
    batch_size: int
    optimizer: str
    learning_rate: float | None
    anchor: bool
    augment: bool
    real_share: float | None
    favour: Sequence[str]
    scenes: Path | None
    fonts: Sequence[Path]
    check_every: int
    keep_last: bool
    seed: int
    device: str
    workers: int
    plate_classes: Sequence[str]
    region: str | None
    threads: int | None

    def run(self) -> list[str]:
        """Train, and say how the network did on the validation pictures, before and after."""
        cv2.setNumThreads(1)  # the pictures are too small to share out
        torch.set_flush_denormal(True)
        if self.threads:
            torch.set_num_threads(self.threads)
        torch.manual_seed(self.seed)
        with init_distributed(self.device) as ddp:
            network = self._network()
            begun = ddp.broadcast(recipe_begun(self.out) if ddp.is_main else None)
            trainer = self._settled(network, begun)._train(network, ddp)
        if not trainer.first or not trainer.best:
            return [f"{self.out}: not validated"] if ddp.is_main else []
        return [f"before: {trainer.first.summary}", f"after:  {trainer.best.summary}"]

    def _settled(self, network: PlateNetwork, begun: dict[str, Any] | None) -> "Job":
        """With the options that depend on others filled in. A run goes on as it was `begun`."""
        anchor, region = self.anchor and not self.arch and isinstance(network, Crnn), self.region
        if begun and "anchor" not in begun:  # up to release 0.3.0
            anchor, region = False, FIRST_REGION.name if region == OWN_REGION else region
        share = _REAL_SHARE[anchor] if self.real_share is None else self.real_share
        steps = self.steps or (begun["steps"] if begun else None)
        return replace(self, anchor=anchor, region=region, real_share=share, steps=steps)

    def _train(self, network: PlateNetwork, ddp: DistributedContext) -> Trainer:
        lesson = self._for_frames() if self.role == "plates" else self._for_crops(network)
        (lesson.loss or network).to(ddp.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        usual = Schedule.usual_rate(self.optimizer, bool(self.arch), self.anchor)
        steps, rate = self.steps or lesson.steps, self.learning_rate or usual
        schedule = Schedule(
            steps, self.check_every, self.optimizer, rate, self.keep_last, lesson.slack
        )
        recipe = self._recipe() | {"steps": steps, "processes": ddp.world_size}
        trainer = Trainer(network, schedule, ddp, self.out, recipe, lesson.loss)
        trainer.run(lesson.batches, lesson.validate, self.workers)
        return trainer

    @property
    def _resumes(self) -> bool:
        return resume_path(self.out).exists() and self.out.exists()

    def _network(self) -> PlateNetwork:
        if self.cnn:
            cnn = load_checkpoint(self.cnn, self.role)
            if cnn.architecture != ConvNet.architecture:
                raise ModelError(f"{self.cnn}: --cnn needs a convnet, not {cnn.architecture}")
            return ConvNetRnn.over(cnn)
        if self._resumes:
            # A run keeps the layers that it began with, though this release might choose others.
            return load_checkpoint(self.out, self.role)
        if not self.arch:
            return self._load(self.role)
        settings: dict[str, Any] = dict(FOR_FRAMES) if self.role == "plates" else {}
        if self.role == "rows" or self.arch == "compact":
            settings["flags"] = True
        if self.width:
            settings["scale"] = self.width
        if self.input_size:
            settings["width"], settings["height"] = self.input_size
        return ARCHITECTURES[self.arch](**settings)

    def _for_crops(self, network: PlateNetwork) -> _Lesson:
        """It also gives a recogniser its region and its new characters."""
        crops, held_out = self._crops_for(network)
        texts = [crop.text for crop in crops]
        given = {role: self._load(role) for role in _TOLERANCE}
        start = given["recognizer"]
        first_region = load_grammar(start.region or Bundle().manifest.region)
        region = first_region if self.region == OWN_REGION else load_grammar(self.region)
        generator = self._generator_for(network, start, texts, region)
        if self.anchor and self.region == OWN_REGION:
            region = adapting.with_layouts_of(texts, region)
        if self.role == "recognizer":
            network.region = as_stored(region)
        real = self._real(crops, given, region) if crops else None
        for typeface in real.typefaces if real else ():
            generator.lettering.add_real(typeface)
        # Batches need only the network's shape, and each of --workers is sent a copy of them.
        weightless = copy.deepcopy(network).to("meta")
        share = self.real_share or 0
        batches = Batches(
            weightless, generator, real, share, self.batch_size, self.seed, self.augment
        )

        def validate(candidate: PlateNetwork) -> ValidationResult:
            return validate_reads(eager_pipeline(given | {self.role: candidate}, region), held_out)

        validator = validate if held_out else None
        if not self.anchor:
            return _Lesson(batches, validator)
        assert isinstance(network, Crnn) and isinstance(start, Crnn)
        formats = adapting.formats_to_draw(first_region, (), Alphabet(start.settings["alphabet"]))
        rehearsed = Generator(generator.lettering, generator.backdrops, formats)
        rehearsing = RehearsingBatches.around(batches, rehearsed)
        # A few dozen crops cannot rank checkpoints more finely than by one crop.
        slack = 1 / max(len(held_out), 1)
        same_alphabet = network.settings["alphabet"] == start.settings["alphabet"]
        steps = _STEPS_FOR_FEW if same_alphabet and 0 < len(crops) < _FEW_CROPS else _STEPS
        return _Lesson(rehearsing, validator, AnchoredLoss(network, start), slack, steps)

    def _crops_for(self, network: PlateNetwork) -> tuple[list[LabelledCrop], list[LabelledCrop]]:
        """Those to train on, and those to validate on."""
        crops = [crop for path in self.data for crop in load_crops(path, self.plate_classes)]
        held_out = [crop for path in self.val for crop in load_crops(path, self.plate_classes)]
        if crops and not held_out:
            crops, held_out = hold_out(crops, lambda crop: crop.text)
            log.info("holding out %d crops, by plate number, to validate on", len(held_out))
        if network.decoder == fixed_length.KIND:
            crops = _fit_fixed_length(crops)
        return crops, held_out

    def _generator_for(
        self, network: PlateNetwork, start: PlateNetwork, texts: list[str], region: Grammar | None
    ) -> Generator:
        """A recogniser is first given the characters of the labels and the region that it lacks."""
        lettering = self._lettering()
        known = (network if self.role == "recognizer" else start).settings["alphabet"]
        if self.role == "rows":  # which has no classes, and so may be shown any character
            known += adapting.characters_to_learn(Alphabet(known), texts, region, lettering)
        elif isinstance(network, Crnn) and not self._resumes:
            new = adapting.characters_to_learn(Alphabet(known), texts, region, lettering)
            network.add_characters(new)
            known += new
        else:  # a convnet's classes are fixed, and so are those of a run that has begun
            lettering.add_characters(LATIN.unknown(known))
            if stray := Alphabet(known).unknown("".join(texts)):
                raise DataError(
                    f"the labels have {stray}, which only a new run of a compact or thesis"
                    " recogniser can learn"
                )
        # A run from many countries' plates must not learn their layouts, but new letters need one.
        imitated = [text for text in texts if self.anchor or not text.isascii()]
        formats = adapting.formats_to_draw(region, imitated, Alphabet(known))
        generator = Generator(lettering, self._backdrops(), formats)
        if network.decoder == fixed_length.KIND:
            generator.home_share = _FIXED_LENGTH_HOME_SHARE
        return generator

    def _real(
        self,
        crops: Sequence[LabelledCrop],
        given: dict[str, PlateNetwork],
        grammar: Grammar | None,
    ) -> RealPlates:
        if given["recognizer"].decoder == fixed_length.KIND:  # which does not tell rows apart
            built_in = load_checkpoint(Bundle().path("recognizer", "checkpoint"), "recognizer")
            given = given | {"recognizer": built_in}
        tolerance = _ANCHORED_TOLERANCE if self.anchor else _TOLERANCE[self.role]
        return RealPlates(crops, eager_pipeline(given, grammar), tolerance, self.favour)

    def _for_frames(self) -> _Lesson:
        frames = [frame for path in self.data for frame in load_frames(path, self.plate_classes)]
        held_out = [frame for path in self.val for frame in load_frames(path, self.plate_classes)]
        if not held_out:
            frames, held_out = hold_out(
                frames,
                lambda frame: "".join(plate.text for plate in frame.plates) or frame.path.name,
            )
        labelled = [
            crop
            for crop in (load_crops(self.crops, self.plate_classes) if self.crops else ())
            if crop.text
        ]
        favoured = [crop for crop in labelled if crop.source.startswith(tuple(self.favour))]
        crops = [load_small(crop) for crop in favoured + at_most(labelled, _PASTED_CROPS)]
        grammar, lettering = Bundle().grammar(self.region), self._lettering()
        lettering.add_characters(LATIN.unknown(grammar.characters) if grammar else "")
        generator = Generator(lettering, self._backdrops(), grammar.formats if grammar else ())
        return _Lesson(
            SceneBatches(frames, crops, generator, self.favour, self.batch_size, self.seed),
            lambda candidate: validate_boxes(as_network(candidate), held_out),
        )

    def _lettering(self) -> Lettering:
        return Lettering(self.fonts or FONT_FOLDERS)

    def _backdrops(self) -> Backdrops:
        return Backdrops(load_patches(self.scenes, self.plate_classes) if self.scenes else ())

    def _load(self, role: str) -> PlateNetwork:
        path = getattr(self, role) or Bundle().path(role, "checkpoint")
        return load_checkpoint(path, role)

    def _recipe(self) -> dict[str, Any]:
        """The options that a resumed run must share with the first."""
        options = {
            name: value for name, value in asdict(self).items() if name not in _FREE_TO_CHANGE
        }
        return json.loads(json.dumps(options, default=str))


def _fit_fixed_length(crops: Sequence[LabelledCrop]) -> list[LabelledCrop]:
    for crop in crops:
        if not fixed_length.fits(crop.text):
            log.info("%s: left out, %s is too long or starts with 0", crop.path, crop.text)
    return [crop for crop in crops if fixed_length.fits(crop.text)]
