import os
import shutil
import sys
from pathlib import Path
from random import Random

import cv2
import footage
import pytest
from hypothesis import settings
from support import ROOT

from lpr import PlateReader
from lpr.runtime.bundle import BUILT_IN
from lpr.train.data.synthetic.backdrops import Backdrops
from lpr.train.data.synthetic.camera import frame
from lpr.train.data.synthetic.generator import Generator
from lpr.train.data.synthetic.plates import render_plate

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def engine_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LPR_CACHE_DIR", str(tmp_path / "engines"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "engines"


@pytest.fixture(autouse=True)
def exact_floats():
    """Training flushes the smallest floats to zero for its thread, which Hypothesis refuses."""
    yield
    if torch := sys.modules.get("torch"):
        torch.set_flush_denormal(False)


@pytest.fixture(scope="session")
def reader():
    return PlateReader(backend="onnx")


@pytest.fixture(scope="session")
def lettering():
    return footage.lettering()


@pytest.fixture(scope="session")
def dejavu(tmp_path_factory):
    """A folder with one font, which has Latin and Cyrillic letters but no Chinese."""
    import matplotlib

    folder = tmp_path_factory.mktemp("fonts")
    shutil.copy(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans-Bold.ttf"), folder)
    return folder


@pytest.fixture(scope="session")
def render(lettering):
    """A clean picture of a number, as a Sample."""

    def draw(number, two_rows=False, kind="ordinary", seed=0):
        rng = Random(f"{number}/{seed}")
        return frame(
            render_plate(number, kind, two_rows, lettering, rng), rng, 28, Backdrops(), 0.4
        )

    return draw


@pytest.fixture(scope="session")
def labelled(lettering, tmp_path_factory):
    """A label file of 40 synthetic photographs."""
    folder, rng = tmp_path_factory.mktemp("labelled"), Random(1)
    generator, lines = Generator(lettering, Backdrops()), ["image_path,plate_text,rows"]
    for i in range(40):
        plate = generator.plate(rng)
        cv2.imwrite(str(folder / f"{i:02}.png"), plate.image)
        lines.append(f"{i:02}.png,{plate.text},{len(plate.rows)}")
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder / "labels.csv"


@pytest.fixture(scope="session")
def street():
    return footage.draw_street


@pytest.fixture
def bundle_copy(tmp_path):
    return Path(shutil.copytree(BUILT_IN, tmp_path / "bundle"))


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("LPR_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / "crops-val.csv").exists():
        pytest.skip(
            "the real photographs are not part of the project; set LPR_DATA to their folder"
        )
    return folder
