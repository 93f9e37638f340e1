"""The gate against damaged bundles, and against reads made elsewhere."""

import json
import shutil

import cv2
import damage
import numpy as np
import pytest
from support import SAMPLES, run

from lpr.benchmarks.cli import main
from lpr.dataset.gate import GIVEN, OWN
from lpr.runtime.bundle import DECODERS
from lpr.runtime.cli.read import main as read

LABELS = SAMPLES / "labels.csv"
INT8 = ("--backend", "onnx", "--precision", "int8")


@pytest.fixture(scope="module")
def sets(street, tmp_path_factory):
    """The options that name each set, with PyTorch's reads saved so that they are made once."""
    frames, saved = tmp_path_factory.mktemp("frames"), tmp_path_factory.mktemp("reads")
    lines = ["image_path,x,y,w,h,plate_text"]
    for number in ("WXY 1234", "BKT 5267"):
        cv2.imwrite(str(frames / f"{number}.png"), street([(number, 320, 220, 130)])[0])
        lines.append(f"{number}.png,255,205,130,30,{number}")
    (frames / "labels.csv").write_text("\n".join(lines))
    bare = {name: tmp_path_factory.mktemp(name) for name in ("crops", "frames")}
    for name, folder in (("crops", SAMPLES), ("frames", frames)):
        for picture in sorted(folder.glob("*g")):
            shutil.copy(picture, bare[name])
        # One name that is no plate's, and the others are not taken for labels either.
        shutil.copy(picture, bare[name] / "other.jpg")
    options = {
        "labelled crops": ("--data", LABELS),
        "crops": ("--data", bare["crops"], "--crop"),
        "labelled frames": ("--data", frames / "labels.csv"),
        "frames": ("--data", bare["frames"]),
    }
    for name, data in options.items():
        result = run(main, "parity", *data, *INT8, "--save-reads", saved / name)
        assert result.exit_code == 0, result.output
    return {name: (*data, "--reference", saved / name) for name, data in options.items()}


@pytest.fixture
def parity(tmp_path):
    def call(*arguments):
        path = tmp_path / "report.json"
        path.unlink(missing_ok=True)
        result = run(main, "parity", *arguments, "--json", path)
        return result, json.loads(path.read_text())["results"] if path.exists() else None

    return call


@pytest.mark.parametrize("role", DECODERS)
@pytest.mark.parametrize("spoil", damage.KINDS)
def test_a_damaged_network_fails_on_every_kind_of_set(parity, sets, bundle_copy, spoil, role):
    spoil(bundle_copy, role)
    for name, data in sets.items():
        result, (report,) = parity(*data, *INT8, "--model", bundle_copy)
        assert (result.exit_code, report["passed"]) == (1, False), name
        assert any(f"{role} network" in failure for failure in report["failures"]), name


def test_a_graph_that_does_not_load_fails_and_is_not_left_out(parity, sets, bundle_copy):
    damage.unloadable(bundle_copy, "plates")
    result, reports = parity(*sets["crops"], "--model", bundle_copy)
    verdicts = [report["passed"] for report in reports if report["backend"] == "onnx"]
    assert (result.exit_code, verdicts) == (1, [True, True, False])


@pytest.mark.parametrize(("name", "finder"), [("crops", [OWN]), ("frames", [GIVEN, OWN])])
def test_the_report_says_what_was_tested_and_how_finely(parity, sets, name, finder):
    result, (report,) = parity(*sets[name], *INT8)
    assert report["tested_on"] == {
        "rows": [GIVEN, OWN],
        "recognizer": [GIVEN, OWN],
        "plates": finder,
    }
    assert f"plates: tested on {' and '.join(finder)}\n" in result.stdout
    assert f"can detect a drop of {report['detectable']:.1f} points" in result.stdout


def test_pictures_with_no_plate_test_nothing_unless_labelled_so(parity, bundle_copy, tmp_path):
    (folder := tmp_path / "walls").mkdir()
    cv2.imwrite(str(folder / "wall.png"), np.full((200, 300), 90, "uint8"))
    result, _ = parity("--data", folder, *INT8)
    assert result.exit_code == 1 and "could not be tested" in result.stdout
    (labels := folder / "labels.csv").write_text("image_path,x,y,w,h\nwall.png,,,,")
    assert parity("--data", labels, *INT8)[0].exit_code == 0
    damage.dead(bundle_copy, "rows")
    assert parity("--data", labels, *INT8, "--model", bundle_copy)[0].exit_code == 1


def test_min_accuracy_needs_labels(parity, sets):
    result, _ = parity(*sets["crops"], "--min-accuracy", 50)
    assert result.exit_code == 2 and "needs labels" in result.stderr


def test_reads_that_were_saved_without_a_folders_labels_still_gate(parity, tmp_path):
    folder = shutil.copytree(SAMPLES, tmp_path / "crops", ignore=shutil.ignore_patterns("*.csv"))
    assert parity("--data", folder, *INT8, "--save-reads", tmp_path / "reads")[0].exit_code == 0
    assert parity("--data", SAMPLES, *INT8, "--reference", tmp_path / "reads")[0].exit_code == 0


def test_saved_reads_of_format_1_still_gate(parity, sets, bundle_copy, tmp_path):
    *data, path = sets["labelled crops"]
    saved = json.loads(path.read_text()) | {"format_version": 1}
    for plates in saved["reads"].values():
        plates.update({text: [1.0, box] for text, (_, box, *_) in plates.items()})
    (old := tmp_path / "old.json").write_text(json.dumps(saved))
    result, (report,) = parity(*data, old, *INT8)
    assert (result.exit_code, report["probability_drop"]) == (0, None)
    damage.dead(bundle_copy, "plates")
    assert parity(*data, old, *INT8, "--model", bundle_copy)[0].exit_code == 1


def true_lines():
    return [{"source": p.name, "plates": [{"text": p.stem}]} for p in sorted(SAMPLES.glob("*.jpg"))]


@pytest.fixture
def candidate(parity, sets, tmp_path):
    def call(lines, data=sets["labelled crops"]):
        if not isinstance(lines, str):
            lines = "\n".join(map(json.dumps, lines))
        (tmp_path / "port.jsonl").write_bytes(lines.encode())
        return parity(*data, "--candidate", tmp_path / "port.jsonl")

    return call


def test_what_lpr_read_prints_is_a_candidate(candidate):
    result, (report,) = candidate(run(read, "--crop", SAMPLES, "--format", "jsonl").stdout)
    assert (result.exit_code, report["backend"], report["identical"]) == (0, "candidate", 1)
    assert report["box_iou"] > 0.9 and "plates: not tested" in result.stdout


def test_a_candidate_may_be_written_elsewhere_and_loosely(candidate):
    lines = [
        {"source": f"D:\\test\\{path.name}", "plates": [{"text": " ".join(path.stem.lower())}]}
        for path in SAMPLES.glob("*.jpg")
    ]
    text = "\ufeff" + "\r\n\r\n".join(map(json.dumps, lines + lines[:1])) + "\r\n \r\n"
    result, (report,) = candidate(text)
    assert (result.exit_code, report["accuracy"], report["box_iou"]) == (0, 1, None)


@pytest.mark.parametrize("name", ["labelled crops", "crops"])
@pytest.mark.parametrize(
    "change",
    [
        lambda plates: [],
        lambda plates: [{"text": "WXY1284"}],
        lambda plates: [*plates, {"text": "ZZ99"}],
    ],
)
def test_a_candidate_that_loses_misreads_or_invents_fails(candidate, sets, name, change):
    *lines, last = true_lines()
    lines += [last | {"source": "other.jpg"}] * (name == "crops")
    result, _ = candidate([*lines, last | {"plates": change(last["plates"])}], sets[name])
    assert result.exit_code == 1 and last["source"] in result.stdout


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ("", "has no line for 1 of the 6 pictures, such as WXY1234.jpg"),
        ('{"source": "WXY1234.jpg", "plat', "port.jsonl:6: Input data was truncated"),
        ('{"source": "WXY1234.jpg", "error": "out of memory"}', ":6: WXY1234.jpg has no `plates`"),
        ('{"source": "WXY1234.jpg", "plates": [{"text": "A", "confidence": 97}]}', "confidence"),
        ('{"source": "2953DC.jpg", "plates": []}', ":6: line 1 has another read"),
    ],
)
def test_a_wrong_candidate_file_is_an_error_that_names_the_cause(candidate, last, cause):
    result, report = candidate("\n".join([*map(json.dumps, true_lines()[:-1]), last]))
    assert (result.exit_code, report) == (1, None) and cause in result.stderr


def test_pictures_of_one_name_are_told_apart_by_their_folders(candidate, tmp_path):
    lines = []
    for folder, text in (("in", "WXY1234"), ("out", "W1234A")):
        (tmp_path / "set" / folder).mkdir(parents=True)
        shutil.copy(SAMPLES / f"{text}.jpg", tmp_path / "set" / folder / "1.jpg")
        lines.append({"source": f"/mnt/{folder}/1.jpg", "plates": [{"text": text}]})
    data = ("--data", tmp_path / "set", "--crop")
    assert candidate(lines, data)[0].exit_code == 0
    assert "give more of its path" in candidate([lines[0] | {"source": "1.jpg"}], data)[0].stderr


def test_the_built_in_bundle_passes_on_real_frames(parity, real_data):
    assert parity("--data", real_data / "frames-test-sg.csv", *INT8)[0].exit_code == 0
