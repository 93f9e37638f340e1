"""Rebuilds the built-in weights, as WORK/bundle, from the data sets that the model card names.

    pip install ".[export]" rapidocr
    python scripts/build_weights.py PHOTOGRAPHS WORK

PHOTOGRAPHS is the folder of crops-train.csv and the other label files. The other sets and some
fonts are fetched into WORK, with git and npm. Run it again to carry on where it stopped. To use
more cores, run it once for each network, as in `... WORK plates-1`, and then for the whole.
"""

import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import click
from gpu_training.packing import pack_crops, pack_fonts, pack_frames
from training_sets import TrainingSets

from lpr.train.loop import resume_path

DEBIAN_FONTS = (
    "liberation2 urw-base35 roboto-unhinted opendin roadgeek dejavu-core dejavu-extra"
    " routed-gothic b612"
).split()
NPM_FONTS = (
    "barlow barlow-condensed barlow-semi-condensed saira saira-condensed saira-semi-condensed"
    " oswald archivo-narrow bebas-neue antonio teko libre-franklin rajdhani overpass share-tech"
    " chakra-petch michroma russo-one roboto-slab bitter pt-serif fjalla-one league-gothic"
    " pathway-gothic-one big-shoulders-display dosis sofia-sans-extra-condensed share-tech-mono"
    " quantico khand gemunu-libre miriam-libre kanit vt323"
    " orbitron audiowide oxanium exo-2 play electrolize aldrich bai-jamjuree tomorrow squada-one"
    " anton staatliches yanone-kaffeesatz ropa-sans cuprum economica abel ibm-plex-sans-condensed"
    " encode-sans-condensed fira-sans-extra-condensed pt-sans-narrow asap-condensed news-cycle"
    " cabin-condensed ubuntu-condensed pragati-narrow homenaje marvel rationale strait mohave"
    " alumni-sans arvo zilla-slab roboto-mono overpass-mono jost varela-round montserrat rubik"
    " kdam-thmor-pro odibee-sans genos sarpanch tektur allerta-stencil goldman armata"
).split()
LABELLED_BY_SOURCE = ("vn-greenparking", "eu-kaggle")
MODEL_LABELLED = ("us-kaggle", "openimages", "ro-robertlucian")
LABELLERS = {"rows": "rows-2", "recognizer": "rec-2"}
SHIPPED = {"plates": "plates-4", "rows": "rows-4", "recognizer": "rec-3"}
FOR_THE_GPU = (*LABELLED_BY_SOURCE, "us-kaggle", "openimages", "ro-dashcam", "tr-goncu")


@dataclass(frozen=True)
class Stage:
    """One run of lpr-train."""

    role: str
    options: str
    starts_from: dict[str, str] | None = None
    """By role, earlier stages: its own to go on from, and the other to find real crops' rows."""
    crop_sets: tuple[str, ...] = ()
    finder: str = ""
    """An earlier finder, whose mistakes this stage learns from."""


ALL_CROPS = LABELLED_BY_SOURCE + MODEL_LABELLED
STAGES = {
    # Synthetic plates alone, since real crops have no row boxes until something can find them.
    "rec-1": Stage("recognizer", "--arch compact --steps 4000 --batch-size 32"),
    "rows-1": Stage("rows", "--arch east --steps 4000 --batch-size 32"),
    "rec-2": Stage(
        "recognizer",
        "--steps 4000 --learning-rate 0.003 --seed 2",
        {"rows": "rows-1", "recognizer": "rec-1"},
        LABELLED_BY_SOURCE,
    ),
    "rows-2": Stage(
        "rows",
        "--steps 4000 --learning-rate 0.003 --seed 2",
        {"rows": "rows-1", "recognizer": "rec-1"},
        LABELLED_BY_SOURCE,
    ),
    "rec-3": Stage(
        "recognizer",
        "--arch compact --steps 28000 --batch-size 64 --real-share 0.45 --seed 3",
        LABELLERS,
        ALL_CROPS,
    ),
    "rows-3": Stage(
        "rows",
        "--arch east --steps 24000 --real-share 0.4 --seed 3",
        LABELLERS,
        ALL_CROPS,
        "plates-1",
    ),
    "rows-4": Stage(
        "rows",
        "--steps 6000 --real-share 0.4 --learning-rate 0.001 --seed 4 --keep-last",
        {"rows": "rows-3", "recognizer": "rec-3"},
        ALL_CROPS,
        "plates-1",
    ),
    "plates-1": Stage("plates", "--arch east --steps 10000 --batch-size 20"),
    "plates-2": Stage(
        "plates",
        "--steps 28000 --batch-size 20 --learning-rate 0.003 --seed 2",
        {"plates": "plates-1"},
    ),
    "plates-3": Stage(
        "plates",
        "--steps 12000 --batch-size 20 --learning-rate 0.0015 --seed 3",
        {"plates": "plates-2"},
    ),
    "plates-4": Stage(
        "plates",
        "--steps 8000 --batch-size 20 --learning-rate 0.0012 --seed 4 --keep-last",
        {"plates": "plates-3"},
    ),
}


@dataclass(frozen=True)
class Recipe:
    sets: TrainingSets

    def checkpoint(self, name: str) -> Path:
        """Trains the stage, and those before it, unless that is done."""
        out, stage = self.sets.work / name, STAGES[name]
        if out.exists() and not resume_path(out).exists():
            return out
        options: list[object] = [*stage.options.split(), "--out", out, "--check-every", 2000]
        options += ["--no-anchor"]  # a stage is to change the network, with all the data at hand
        options += ["--threads", 1, "--fonts", "/usr/share/fonts", "--fonts", self._fonts()]
        for role, earlier in (stage.starts_from or {}).items():
            options += [f"--{role}", self.checkpoint(earlier)]
        options += self._frames() if stage.role == "plates" else self._crops(stage.crop_sets)
        if stage.finder:
            options += ["--data", self.sets.lettering(self.checkpoint(stage.finder))]
        _run("lpr-train", stage.role, *options)
        return out

    def export(self) -> None:
        options: list[object] = ["--out", self.sets.work / "bundle"]
        for role, name in SHIPPED.items():
            options += [f"--{role}", self.checkpoint(name)]
        options += _each("--calibration", map(self.sets.permitted, ("crops-train", "frames-train")))
        _run("lpr-export", *options, "--data", self.sets.photographs / "crops-val.csv")

    def pack(self) -> None:
        """Writes WORK/pack, from which scripts/gpu_training learns."""
        sets, folder = self.sets, self.sets.work / "pack"
        pack_fonts([Path("/usr/share/fonts"), self._fonts()], folder / "fonts")
        for role, name in SHIPPED.items():
            shutil.copy(self.checkpoint(name), folder / role)
        crops = [sets.permitted("crops-train"), *(sets.crops(name)[0] for name in FOR_THE_GPU)]
        pack_crops([*crops, sets.lettering(folder / "plates")], folder / "crops")
        scenes, *frames = self._frame_files()
        pack_frames([scenes], folder / "scenes")
        pack_frames(frames, folder / "frames")

    def _crops(self, names: tuple[str, ...]) -> list[object]:
        options: list[object] = ["--scenes", self.sets.permitted("frames-train")]
        if not names:
            return options
        if set(names) & set(MODEL_LABELLED):
            for name in LABELLERS.values():
                self.checkpoint(name)
        learn, held = zip(*map(self.sets.crops, names), strict=True)
        photographs = self.sets.photographs
        return [
            *options,
            *_each("--data", [self.sets.permitted("crops-train"), *learn]),
            *_each("--val", [photographs / "crops-val.csv", photographs / "crops-val-far.csv"]),
            *_each("--val", held),
            *_each("--favour", ["my", "sg"]),
        ]

    def _frame_files(self) -> list[Path]:
        more = map(self.sets.frames, ("openimages", "vn-greenparking", "signs-train"))
        return [self.sets.permitted("frames-train"), *more]

    def _frames(self) -> list[object]:
        sets, photographs = self.sets, self.sets.photographs
        return [
            *_each("--data", self._frame_files()),
            *_each("--val", [sets.frames("home-val"), photographs / "frames-val-far.csv"]),
            *["--crops", sets.permitted("crops-train")],
            *_each("--favour", ["my", "sg"]),
        ]

    def _fonts(self) -> Path:
        folder = self.sets.work / "fonts"
        if not folder.exists():
            subprocess.run(["dpkg", "-s", *(f"fonts-{name}" for name in DEBIAN_FONTS)], check=True)
            packages = [f"@fontsource/{name}@5" for name in NPM_FONTS]  # 6 has no WOFF files
            subprocess.run(["npm", "pack", "--silent", *packages], cwd=self.sets.work, check=True)
            folder.mkdir()
            for archive in self.sets.work.glob("fontsource-*.tgz"):
                with tarfile.open(archive) as tar:
                    for member in tar:
                        if fnmatch(member.name, "*-latin-[4-7]00-normal.woff"):
                            font = tar.extractfile(member).read()
                            (folder / Path(member.name).name).write_bytes(font)
        return folder


def _each(option: str, values: Iterable[object]) -> list[object]:
    return [word for value in values for word in (option, value)]


def _run(command: str, *arguments: object) -> None:
    subprocess.run([Path(sys.executable).with_name(command), *map(str, arguments)], check=True)


@click.command(help=__doc__)
@click.argument("photographs", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("work", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.argument("stages", nargs=-1, type=click.Choice(list(STAGES)))
@click.option("--pack", is_flag=True, help="Instead of the bundle, write WORK/pack for a GPU.")
def main(photographs: Path, work: Path, stages: tuple[str, ...], pack: bool) -> None:
    work.mkdir(parents=True, exist_ok=True)
    labellers = {role: work / name for role, name in LABELLERS.items()}
    recipe = Recipe(TrainingSets(photographs, work, labellers))
    for name in stages:
        recipe.checkpoint(name)
    if pack:
        recipe.pack()
    elif not stages:
        recipe.export()


if __name__ == "__main__":
    main()
