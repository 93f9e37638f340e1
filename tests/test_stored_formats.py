"""What earlier releases stored still opens. Their files and code come from git's history."""

import os
import subprocess
import sys
from functools import cache

import pytest
from support import ROOT, SAMPLE, SAMPLES, STREET, run

from lpr import PlateReader
from lpr.export.cli import main as export
from lpr.runtime.bundle import FORMAT_VERSION, Bundle
from lpr.train.checkpoint import load_checkpoint, unpack
from lpr.train.cli import main as train

RELEASES = {"0.2.0": "b12e040", "0.3.0": "802dd08"}
BUNDLE_FORMATS = {"0.2.0": 1, "0.3.0": 2}
BRIEFLY = "--steps 4 --check-every 2 --batch-size 4 --threads 1 --device cpu".split()


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    @cache
    def of(release):
        commit, folder = RELEASES[release], tmp_path_factory.mktemp("release")
        archive = subprocess.run(["git", "-C", ROOT, "archive", commit, "lpr"], capture_output=True)
        if archive.returncode:
            pytest.skip(f"needs commit {commit}, which a shallow clone or a source archive lacks")
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        return folder

    return of


def check_reads(reader):
    plates = reader.read(STREET)
    assert {plate.text for plate in plates} == {"WXY1234", "QAB3426P"}
    assert all(plate.whole and plate.confidence > 0.9 for plate in plates)
    for path in SAMPLES.glob("*.jpg"):
        assert reader.read_plate(path).text == path.stem
    assert reader.read_plate(SAMPLE).confidence > 0.9
    assert reader.pipeline.decoder.grammar.stored.name == "my"


@pytest.mark.parametrize("backend", ["onnx", "torch"])
@pytest.mark.parametrize("release", RELEASES)
def test_a_releases_bundle_reads(checkout, release, backend):
    folder = checkout(release) / "lpr/models/default"
    assert Bundle(folder).manifest.format_version == BUNDLE_FORMATS[release]
    check_reads(PlateReader(folder, backend))


@pytest.mark.parametrize("release", RELEASES)
def test_a_releases_checkpoint_is_fine_tuned_and_exported(checkout, release, tmp_path, dejavu):
    old = Bundle(checkout(release) / "lpr/models/default")
    tuned, bundle = tmp_path / "tuned", tmp_path / "bundle"
    start = [f"--{role}={old.path(role, 'checkpoint')}" for role in ("recognizer", "rows")]
    options = "--out", tuned, "--region", "my,de", "--fonts", dejavu, "--learning-rate", 1e-5
    assert run(train, "recognizer", *start, *options, *BRIEFLY).exit_code == 0
    options = "--model", old.folder, "--recognizer", tuned, "--precision", "fp32", "--region", "my"
    assert run(export, "--out", bundle, "--calibration", SAMPLES, *options).exit_code == 0
    manifest = Bundle(bundle).manifest
    assert manifest.format_version == FORMAT_VERSION
    assert manifest.alphabet == old.manifest.alphabet + "ÄÖÜ"
    check_reads(PlateReader(bundle))


KILLED_AT_STEP_3 = """
from lpr.train import cli, loop
learn = loop.Trainer._learn
loop.Trainer._learn = lambda trainer, *rest: exit(9) if trainer.step == 3 else learn(trainer, *rest)
cli.main()
"""


@pytest.mark.parametrize(
    ("release", "start"),
    [
        ("0.2.0", "recognizer --arch compact"),
        ("0.2.0", "rows"),
        ("0.3.0", "recognizer"),  # which was not anchored, and had no `auto` region
        ("0.3.0", "recognizer --region de"),  # which had no Ä, Ö and Ü
    ],
)
def test_a_run_that_a_release_began_is_resumed(checkout, tmp_path, dejavu, caplog, release, start):
    out, folder = tmp_path / "out", checkout(release)
    options = [*start.split(), "--out", out, "--fonts", dejavu, *BRIEFLY]
    command = [sys.executable, "-c", KILLED_AT_STEP_3, *options]
    killed = subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": str(folder)})
    assert killed.returncode == 9
    begun = load_checkpoint(out, start.split()[0])
    assert run(train, *options).exit_code == 0 and "resuming from step 2" in caplog.text
    assert unpack(out)[1]["training"]["step"] == 4
    assert load_checkpoint(out, start.split()[0]).settings == begun.settings
