"""The figures for another alphabet and another camera, with lpr-train's defaults.

    sudo apt install fonts-noto-cjk
    python scripts/adapting_figures.py PHOTOGRAPHS WORK [TRIAL...] [--repos FOLDER]

PHOTOGRAPHS is the folder of crops-cn-train.csv and the other label files. Nothing that is made in
WORK may be shipped: the pictures are only for experiments.
"""

import json
import resource
import subprocess
import sys
import time
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import click
import cv2
import numpy as np
from set_readers import indonesian_contest_crops
from training_sets import TrainingSets

from lpr import PlateReader
from lpr.dataset.labels import LabelledCrop
from lpr.dataset.loading import load_crops

CORRECTED = 200
"""Crops that a camera's owner has labelled."""
SIMULATED_WIDTH = 140
"""Of the simulated camera's crops, in pixels."""
TRIALS = ("alphabet", "real-camera", "simulated-camera")


def through_a_bad_camera(crop: np.ndarray, seed: int) -> np.ndarray:
    """Reduced, smeared by a slow shutter, over-sharpened, with hum bars and a hard JPEG."""
    rng = np.random.default_rng(seed)
    size = SIMULATED_WIDTH, max(round(SIMULATED_WIDTH * len(crop) / crop.shape[1]), 12)
    light = cv2.resize(crop, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    light = cv2.filter2D(light, -1, np.eye(3, dtype=np.float32)[::-1] / 3)
    light += 1.5 * (light - cv2.GaussianBlur(light, (0, 0), 1.2))
    light *= 1 + 0.2 * np.sin(1.3 * np.arange(len(light)) + rng.uniform(0, 7))[:, None]
    pixels = np.clip(light + rng.normal(0, 3, light.shape), 0, 255).astype(np.uint8)
    _, encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 50])
    return cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE)


def split(
    crops: Sequence[LabelledCrop], others: Sequence[LabelledCrop]
) -> list[list[LabelledCrop]]:
    """CORRECTED of `crops`, and those of `others` that are of other vehicles."""
    corrected = sorted(crops, key=lambda crop: zlib.crc32(crop.text.encode()))[:CORRECTED]
    seen = {crop.text for crop in corrected}
    return [corrected, [crop for crop in others if crop.text not in seen]]


@dataclass(frozen=True)
class Trials:
    photographs: Path
    work: Path
    repos: Path | None
    options: Sequence[object]
    """For lpr-train."""

    def alphabet(self) -> None:
        train, test = (self.photographs / f"crops-cn-{part}.csv" for part in ("train", "test"))
        bundle = self._adapt("alphabet", train, "--region", "cn")
        print(f"  test crops right: {self._right(test, bundle)}")
        gate = _run("benchmarks", "parity", "--model", bundle, "--data", test, check=False)
        print(f"  parity on them: {'FAIL' if gate.returncode else 'pass'}")

    def real_camera(self) -> None:
        """The Chinese crops, with the province's character left out of the labels."""
        train, test = (
            [replace(crop, text=crop.text[1:]) for crop in load_crops(self.photographs / name)]
            for name in ("crops-cn-train.csv", "crops-cn-test.csv")
        )
        self._camera("real-camera", *split(train, test), lambda image, _: image)

    def simulated_camera(self) -> None:
        """Indonesian crops that read rightly as they are, so that every error is the camera's."""
        if self.repos and not (link := self.work / "repos").exists():
            link.symlink_to(self.repos.resolve())
        crops = list(indonesian_contest_crops(TrainingSets(self.photographs, self.work, {})))
        plates = PlateReader(region=None, threads=1).read_plates([crop.path for crop in crops])
        clear = [
            c for c, plate in zip(crops, plates, strict=True) if plate and plate.text == c.text
        ]
        self._camera("simulated-camera", *split(clear, clear), through_a_bad_camera)

    def _camera(
        self,
        name: str,
        corrected: Sequence[LabelledCrop],
        others: Sequence[LabelledCrop],
        camera: Callable[[np.ndarray, int], np.ndarray],
    ) -> None:
        train, test = self.work / f"{name}-train", self.work / f"{name}-test"
        for folder, crops in ((train, corrected), (test, others)):
            folder.mkdir(exist_ok=True)
            for i, crop in enumerate(crops):
                image = camera(crop.load(), zlib.crc32(crop.path.name.encode()))
                cv2.imwrite(str(folder / f"{i}.png"), image)
            rows = [f"{i}.png,{crop.text}\n" for i, crop in enumerate(crops)]
            (folder / "labels.csv").write_text("".join(["image_path,plate_text\n", *rows]))
        bundle = self._adapt(name, train)
        print(
            f"  other vehicles right: {self._right(test)} before, {self._right(test, bundle)} after"
        )
        print(f"  the same before, with --region none: {self._right(test, None, 'none')}")

    def _adapt(self, name: str, data: Path, *more: str) -> Path:
        checkpoint, bundle = self.work / f"{name}.safetensors", self.work / f"{name}-bundle"
        began, cpu = time.monotonic(), _cpu_seconds()
        options = "--data", data, "--out", checkpoint, "--overwrite", *self.options, *more
        _run("train", "recognizer", *options)
        seconds, cpu = time.monotonic() - began, _cpu_seconds() - cpu
        print(f"{name}: trained in {seconds:.0f} s, {cpu:.0f} s of CPU")
        options = "--recognizer", checkpoint, "--calibration", data, "--out", bundle
        print(f"  export: {'FAIL' if _run('export', *options, check=False).returncode else 'pass'}")
        for home in (self.photographs / f"crops-{part}.csv" for part in ("val", "val-world")):
            before, after = self._right(home), self._right(home, bundle)
            print(f"  {home.name} right: {before} before, {after} after")
        return bundle

    def _right(self, data: Path, bundle: Path | None = None, region: str = "auto") -> str:
        options = ["--data", data, "--region", region, "--json", self.work / "accuracy.json"]
        _run("benchmarks", "accuracy", *options, *(["--model", bundle] if bundle else []))
        result = json.loads((self.work / "accuracy.json").read_text())
        sure = sum(misread["confidence"] >= 0.9 for misread in result["misreads"])
        return "{correct} of {plates} ({accuracy:.1%}; {0} sure and wrong)".format(sure, **result)


def _cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _run(package: str, *arguments: object, check: bool = True) -> subprocess.CompletedProcess:
    """The command of that package. Its output goes to stderr, apart from the figures."""
    program = f"from lpr.{package}.cli import main; main()"
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.run(command, stdout=sys.stderr, check=check)


@click.command(help=__doc__)
@click.argument("photographs", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("work", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.argument("trials", nargs=-1, type=click.Choice(TRIALS))
@click.option("--repos", type=click.Path(exists=True, path_type=Path), help="Checkouts at hand.")
@click.option("--fonts", multiple=True, help="For lpr-train, as are the next two.")
@click.option("--threads", default=2)
@click.option("--seed", default=0)
def main(photographs, work, trials, repos, fonts, threads, seed) -> None:
    work.mkdir(parents=True, exist_ok=True)
    options = ["--threads", threads, "--seed", seed, *(w for f in fonts for w in ("--fonts", f))]
    for trial in trials or TRIALS:
        getattr(Trials(photographs, work, repos, options), trial.replace("-", "_"))()
        sys.stdout.flush()


if __name__ == "__main__":
    main()
