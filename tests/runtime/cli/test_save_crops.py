import csv
import shutil

import cv2
import numpy as np
import pytest
from footage import drive, write_clip
from support import SAMPLE, STREET, run

from lpr import DataError
from lpr.dataset.loading import load_crops, load_frames
from lpr.runtime.cli.read import main
from lpr.runtime.io.crop_writer import CropWriter, Draft
from lpr.runtime.pipeline import acceptance


def rows_of(table):
    return list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))


def correct(table, change):
    rows = [row | change(row) for row in rows_of(table)]
    with table.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture
def clip(tmp_path):
    return write_clip(tmp_path / "a.mp4", drive("PMA 562", 12))


def test_a_run_has_one_label_file_and_a_second_keeps_its_corrections(
    tmp_path, reader, clip, caplog
):
    saved, source = tmp_path / "saved", shutil.copy(SAMPLE, tmp_path / "=1+1.jpg")
    assert run(main, "--crop", source, "--save-crops", saved).exit_code == 0
    (row,) = rows_of(saved / "labels.csv")
    assert (row["image_path"], row["plate_text"]) == ("crop.png", "WXY1234")
    (saved / "labels.csv").write_text("image_path;plate_text\ncrop.png;WXY1284")
    assert run(main, STREET, clip, "--save-crops", saved).exit_code == 0
    assert {table.name for table in saved.glob("*.csv")} == {"labels.csv", "labels-2.csv"}
    confidences = [float(row["confidence"]) for row in rows_of(saved / "labels-2.csv")]
    assert confidences == sorted(confidences)
    crops = {crop.text: crop for crop in load_crops(saved)}
    assert crops.keys() == {"WXY1284", "PMA562", *(plate.text for plate in reader.read(STREET))}
    assert reader.read_plate(crops["PMA562"].load()).text == "PMA562"
    assert "no label" not in caplog.text


def test_one_correction_serves_the_recogniser_and_the_finder(tmp_path, reader):
    run(main, STREET, "--save-crops", tmp_path, "--min-confidence", 1)
    (frame,) = load_frames(tmp_path)
    assert {(p.text, p.box) for p in frame.plates} == {(p.text, p.box) for p in reader.read(STREET)}
    texts = {"WXY1234": "WXY1284", "QAB3426P": ""}
    correct(tmp_path / "labels.csv", lambda row: {"plate_text": texts[row["plate_text"]]})
    assert [plate.text for plate in load_frames(tmp_path)[0].plates] == ["WXY1284"]
    shutil.rmtree(tmp_path / "frames")
    assert {crop.text for crop in load_crops(tmp_path)} == {"WXY1284", ""}


def test_plates_that_are_found_but_not_read_are_kept_until_someone_reads_them(
    tmp_path, clip, monkeypatch
):
    monkeypatch.setattr(acceptance, "judge", lambda *_: None)
    saved = tmp_path / "saved"
    run(main, STREET, clip, "--save-crops", saved)
    rows = rows_of(saved / "labels.csv")
    assert [(row["plate_text"], row["source"]) for row in rows] == [
        ("?", str(source)) for source in (STREET, STREET, clip)
    ]
    for load in (load_crops, load_frames):
        with pytest.raises(DataError, match="in it has a label"):
            load(saved)
    correct(saved / "labels.csv", lambda row: {"plate_text": "A1"})
    assert [len(frame.plates) for frame in load_frames(saved)] == [2, 1]


def test_frames_may_be_deleted_though_one_had_no_plate(tmp_path):
    cv2.imwrite(str(blank := tmp_path / "blank.png"), np.zeros((480, 640), "uint8"))
    run(main, blank, STREET, "--save-crops", saved := tmp_path / "saved")
    shutil.rmtree(saved / "frames")
    assert {crop.text for crop in load_crops(saved)} == {"WXY1234", "QAB3426P"}


def test_a_missed_plate_can_be_boxed_in_its_frames_row(tmp_path):
    cv2.imwrite(str(blank := tmp_path / "blank.png"), np.zeros((480, 640), "uint8"))
    run(main, blank, "--save-crops", saved := tmp_path / "saved")
    correct(saved / "labels.csv", lambda row: {"plate_text": "A1"})
    with pytest.raises(DataError, match="needs frame_x"):
        load_crops(saved)
    correct(saved / "labels.csv", lambda _: {f"frame_{name}": 50 for name in "xywh"})
    assert load_crops(saved)[0].box == load_frames(saved)[0].plates[0].box == (50, 50, 100, 100)


@pytest.mark.parametrize("edited", [False, True])
def test_rows_are_sorted_at_the_end_unless_they_are_being_corrected(tmp_path, edited):
    writer, table = CropWriter(tmp_path), tmp_path / "labels.csv"
    for draft in (Draft("京A1", 0.9), Draft("0123", 0.2)):
        writer.add_crop(np.zeros((9, 9), "uint8"), draft, "a,\n.jpg")
    if edited:
        table.write_bytes(table.read_bytes().replace(b"A1", b"A2"))
    writer.close()
    texts = [crop.text for crop in load_crops(tmp_path)]
    assert texts == (["京A2", "0123"] if edited else ["0123", "京A1"])
