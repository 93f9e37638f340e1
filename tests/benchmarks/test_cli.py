import json
import shutil
import sys
import time
from types import SimpleNamespace
from xml.etree import ElementTree

import cv2
import pytest
from support import SAMPLE, SAMPLES, damage_scales, run

from lpr.benchmarks import peers
from lpr.benchmarks.cli import main
from lpr.benchmarks.speed import STAGES, TimedReader, time_together

LABELS = SAMPLES / "labels.csv"


@pytest.fixture
def bench(tmp_path):
    def call(*arguments):
        result = run(main, *arguments, "--json", tmp_path / "out.json")
        path = tmp_path / "out.json"
        return result, json.loads(path.read_text()) if path.exists() else None

    return call


def test_accuracy_counts_and_lists_misreads(bench, tmp_path):
    rows = [("WXY1234", "WXY1234", 1), ("WWW1111", "WWWI111", 1), ("W1234A", "W1234A", 2)]
    lines = ["image_path,plate_text,rows", *(f"{SAMPLES / n}.jpg,{t},{r}" for n, t, r in rows)]
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    result, report = bench("accuracy", "--data", tmp_path / "labels.csv")
    assert result.exit_code == 0 and "66.7%" in result.stdout
    assert [report["by_rows"][rows]["accuracy"] for rows in "12"] == [0.5, 1]
    assert [(m["label"], m["read"]) for m in report["misreads"]] == [("WWWI111", "WWW1111")]
    assert bench("accuracy", "--data", tmp_path / "labels.csv", "--fold")[1]["accuracy"] == 1


def test_accuracy_drops_reads_under_a_threshold(bench, labelled):
    (all_kept, *rows) = bench("accuracy", "--data", labelled)[1]["by_confidence"]
    strictest = rows[-1]
    report = bench("accuracy", "--data", labelled, "--min-confidence", strictest["threshold"])[1]
    assert report["correct"] == strictest["correct"] < all_kept["correct"]
    assert all(m["confidence"] >= strictest["threshold"] for m in report["misreads"] if m["read"])


def test_parity_passes_the_built_in_bundle(bench, labelled):
    result, report = bench("parity", "--data", labelled, "--backend", "onnx")
    assert (result.exit_code, report["passed"]) == (0, True)
    fp32, fp16, int8 = report["results"]
    assert [r["precision"] for r in (fp32, fp16, int8)] == ["fp32", "fp16", "int8"]
    assert fp32["identical"] == 1 and fp32["box_iou"] > 0.99
    assert fp32["largest_difference"]["rows"] < 0.01 < int8["largest_difference"]["rows"]


@pytest.mark.parametrize("data", [LABELS, SAMPLES])
def test_parity_fails_damaged_scales_and_names_the_images(bench, bundle_copy, tmp_path, data):
    damage_scales(bundle_copy)
    reports = ("--junit", tmp_path / "junit.xml", "--markdown", tmp_path / "report.md")
    result, report = bench(
        "parity", "--data", data, "--model", bundle_copy, "--backend", "onnx", *reports
    )
    assert result.exit_code == 1 and "WXY1234.jpg" in result.stdout
    assert [r["passed"] for r in report["results"]] == [True, True, False]
    suite = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("3", "1")
    assert "WXY1234.jpg" in suite.find("testcase[@name='onnx int8']/failure").text
    assert "WXY1234.jpg" in (tmp_path / "report.md").read_text()


def test_markup_in_a_file_name_stays_text(bench, bundle_copy, tmp_path):
    damage_scales(bundle_copy)
    (tmp_path / "in").mkdir()
    shutil.copy(SAMPLE, tmp_path / "in" / "<b>|[x](y)\x07.jpg")
    reports = ("--junit", tmp_path / "junit.xml", "--markdown", tmp_path / "report.md")
    bench(
        "parity", "--data", tmp_path / "in", "--model", bundle_copy, "--backend", "onnx", *reports
    )
    assert r"\<b\>\|\[x\]\(y\)" in (tmp_path / "report.md").read_text()
    assert "<b>|[x](y)" in ElementTree.parse(tmp_path / "junit.xml").find(".//failure").text


LEFT_OUT = pytest.mark.xfail(
    reason="in a folder with labels, a new picture with none is left out, with a warning",
    strict=True,
)


@pytest.mark.parametrize("keeps_labels", [pytest.param(True, marks=LEFT_OUT), False])
def test_parity_without_torch_against_saved_reads(
    bench, bundle_copy, tmp_path, monkeypatch, keeps_labels
):
    saved = tmp_path / "reads.json"
    assert bench("parity", "--data", LABELS, "--save-reads", saved)[0].exit_code == 0
    moved = shutil.copytree(SAMPLES, tmp_path / "moved")
    monkeypatch.setitem(sys.modules, "lpr.train.eager", None)
    assert "--reference" in bench("parity", "--data", moved)[0].stderr
    options = ("parity", "--data", moved, "--crop", "--reference", saved, "--model", bundle_copy)
    assert bench(*options)[0].exit_code == 0
    assert "saved with --region my" in bench(*options, "--region", "none")[0].stderr
    damage_scales(bundle_copy)
    assert bench(*options)[1]["passed"] is False
    cv2.imwrite(str(moved / "new.png"), cv2.imread(str(SAMPLE)))
    if not keeps_labels:
        (moved / "labels.csv").unlink()
    assert "no read of new.png" in bench(*options)[0].stderr


def test_readers_take_turns_over_the_same_crops(monkeypatch):
    calls, now = [], [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    def timed_reader(name, seconds):
        def read(crops):
            calls.append((name, tuple(crops)))
            now[0] += seconds

        return TimedReader(name, read)

    quick, slow = time_together(
        [timed_reader("a", 0.002), timed_reader("b", 0.008)], range(99), 2, 20
    )
    assert calls[8:12] == [("a", (0, 1)), ("b", (0, 1)), ("a", (2, 3)), ("b", (2, 3))]
    assert (quick["calls"], quick["p50_ms"], slow["per_second"]) == pytest.approx((10, 2, 250))


def test_speed_covers_backends_batches_stages_and_a_peer(bench, tmp_path, monkeypatch):
    monkeypatch.setitem(peers.PEERS, "rapidocr", lambda *_: lambda crops: [""] * len(crops))
    options = (
        "--batch",
        "1,2",
        "--reads",
        10,
        "--no-cold-start",
        "--plot",
        tmp_path / "speed.png",
    )
    result, report = bench("speed", "--data", LABELS, "--peer", "rapidocr", "--thesis", *options)
    names = {
        "torch fp32",
        "onnx fp32",
        "onnx fp16",
        "onnx int8",
        "torch fp32, thesis CRNN",
        "rapidocr",
    }
    assert result.exit_code == 0
    assert {(t["name"], t["batch"]) for t in report["timings"]} >= {
        (n, b) for n in names for b in (1, 2)
    }
    assert tuple(report["timings"][0]["stages_ms"]) == STAGES
    assert "onnxruntime" in "".join(report["machine"]["packages"])
    assert cv2.imread(str(tmp_path / "speed.png")).std() > 0


@pytest.mark.skipif(sys.platform != "linux", reason="the peak comes from /proc")
def test_a_fresh_process_stays_under_150_mb(bench):
    options = ("--backend", "onnx", "--precision", "int8", "--batch", 1, "--reads", 10)
    _, report = bench("speed", "--data", LABELS, *options)
    assert 20 < report["start_up"]["onnx int8"]["peak_mb"] < 150


def test_frames_are_scored_by_box_and_by_text(bench, street, tmp_path):
    image, boxes = street([("WXY 1234", 150, 200, 120), ("JJJ 8888", 450, 260, 110)])
    cv2.imwrite(str(tmp_path / "a.png"), image)
    x0, y0, x1, y1 = map(round, boxes[0])
    rows = f"a.png,{x0},{y0},{x1 - x0},{y1 - y0},WXY1234\na.png,10,10,60,20,\n"
    (tmp_path / "frames.csv").write_text("image_path,x,y,w,h,plate_text\n" + rows)
    _, report = bench("accuracy", "--data", tmp_path / "frames.csv")
    assert [report[k] for k in ("recall", "accuracy", "false_plates_per_frame")] == [0.5, 1, 1]
    result, report = bench("parity", "--data", tmp_path / "frames.csv", "--backend", "onnx")
    assert result.exit_code == 0 and report["results"][2]["accuracy"] == 1
    assert "plates" in report["results"][2]["largest_difference"]


def test_a_peer_is_scored_on_the_same_crops(bench, monkeypatch):
    def peer(crops):
        assert all(crop.shape[2] == 3 for crop in crops)
        return [SimpleNamespace(plate="wxy-1234_") for _ in crops]

    monkeypatch.setitem(peers.PEERS, "fast-plate-ocr", lambda *_: peer)
    result, report = bench("accuracy", "--data", LABELS, "--peer", "fast-plate-ocr")
    assert (report["correct"], report["peers"]["fast-plate-ocr"]["correct"]) == (6, 1)
    assert "1 / 6" in result.stdout.partition("fast-plate-ocr:")[2]
    refused, _ = bench("accuracy", "--data", LABELS, "--peer", "fast-alpr")
    assert refused.exit_code == 2 and "for crops" in refused.stderr


def test_a_peer_is_scored_on_the_same_frames(bench, tmp_path, monkeypatch):
    def found(text, x):
        box = SimpleNamespace(x1=x, y1=0, x2=x + 40, y2=10)
        detection = SimpleNamespace(bounding_box=box)
        return SimpleNamespace(detection=detection, ocr=text and SimpleNamespace(text=text))

    results = [found("AB12", 0), found("CD34", 60), found(None, 120)]
    monkeypatch.setitem(peers.PEERS, "fast-alpr", lambda *_: lambda _frames: [results])
    (tmp_path / "frames.csv").write_text(f"image_path,x,y,w,h,plate_text\n{SAMPLE},0,0,40,10,AB12")
    _, report = bench("accuracy", "--data", tmp_path / "frames.csv", "--peer", "fast-alpr")
    peer = report["peers"]["fast-alpr"]
    assert [peer[k] for k in ("recall", "accuracy", "false_plates_per_frame")] == [1, 1, 1]


def test_a_rule_of_the_crop_filter_can_be_switched_off(bench, labelled):
    full, without = (
        bench("accuracy", "--data", labelled, *o)[1] for o in ([], ["--without", "margin"])
    )
    assert without["correct"] < full["correct"]
