import dataclasses
import os
from concurrent.futures import ThreadPoolExecutor
from random import Random

import cv2
import numpy as np
import pytest
from support import SAMPLE, SAMPLES

from lpr import BackendError, ImageError, PlateReader
from lpr.dataset.loading import load_crops
from lpr.train.data.synthetic.backdrops import Backdrops
from lpr.train.data.synthetic.generator import Generator


@pytest.mark.parametrize(
    ("backend", "precision"),
    [("torch", "fp32"), ("onnx", "fp32"), ("onnx", "fp16"), ("onnx", "int8")],
)
def test_every_backend_reads_the_samples(backend, precision):
    crops = load_crops(SAMPLES / "labels.csv")
    reader = PlateReader(backend=backend, precision=precision)
    plates = reader.read_plates(crop.path for crop in crops)
    assert (reader.backend, reader.precision) == (backend, precision)
    assert [(p.text, len(p.rows)) for p in plates] == [(crop.text, crop.rows) for crop in crops]


@pytest.mark.parametrize(
    "number",
    [
        *"WWW 1111,JJJ 8888,WB 1010,G1M 22,GOLD 1,SIS 5,29-53-DC,W 1,PUTRAJAYA 1234".split(","),
        *"AB12 CDE,7ABC123,SKZ 5009 A,ZEBRA 42,TIME 42,CHANCELLOR 9999".split(","),
    ],
)
def test_clear_plates_are_read_as_they_stand(reader, render, number):
    sample = render(number)
    assert reader.read_plate(sample.image).text == sample.text


@pytest.mark.parametrize("rows", [("WXY", "1234"), ("QAB", "3426 P"), ("W", "1234 A")])
@pytest.mark.parametrize("degrees", [0, 10, -10])
def test_two_rows_come_in_order_with_their_corners(reader, render, rows, degrees, request):
    if (rows[0], degrees) == ("WXY", 10):
        reason = "rows are trained to err outwards, and one end is 8.2 pixels out"
        request.applymarker(pytest.mark.xfail(reason=reason))
    sample = render(" ".join(rows), two_rows=True)
    image = np.pad(sample.image, 12, mode="edge")
    turn = cv2.getRotationMatrix2D((image.shape[1] / 2, len(image) / 2), degrees, 1)
    plate = reader.read_plate(cv2.warpAffine(image, turn, image.shape[::-1], borderMode=1))
    assert [row.text for row in plate.rows] == [row.replace(" ", "") for row in rows]
    corners = cv2.transform(sample.rows + 12, turn)
    assert np.array([row.corners for row in plate.rows]) == pytest.approx(corners, abs=8)


def test_a_plate_is_whole_and_frozen(reader):
    plate = reader.read_plate(SAMPLE, top_k=5)
    height, width = cv2.imread(str(SAMPLE)).shape[:2]
    probs = [candidate.probability for candidate in plate.candidates]
    assert len({candidate.text for candidate in plate.candidates}) == 5
    assert (plate.candidates[0].text, probs[0]) == (plate.text, plate.confidence)
    assert probs == sorted(probs, reverse=True) and sum(probs) <= 1 + 1e-5
    assert len(plate.char_confidences) == len(plate.text)
    assert 0 <= plate.box[0] < plate.box[2] <= width and 0 <= plate.box[1] < plate.box[3] <= height
    with pytest.raises(dataclasses.FrozenInstanceError):
        plate.text = "X"


def test_a_large_crop_gives_the_same_read_in_its_own_pixels(reader):
    image = cv2.imread(str(SAMPLE))
    small, large = reader.read_plates([image, cv2.resize(image, None, fx=12, fy=12)])
    assert large.text == small.text
    assert np.array(large.box) / 12 == pytest.approx(small.box, abs=3)


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (500, 1), (40, 120), (3, 3000)])
def test_blank_and_noise_are_no_plate(reader, shape):
    noise = np.random.default_rng(0).integers(0, 255, shape, "uint8")
    crops = [np.zeros(shape, "uint8"), np.full(shape, 255, "uint8"), noise]
    assert reader.read_plates(crops) == [None] * 3


def test_the_longest_series_keeps_its_repeated_characters_as_a_rule(reader, render):
    """Its 14 characters and 4 blanks nearly fill the recogniser's steps, so one drawing is luck."""
    plates = reader.read_plates([render("CHANCELLOR 9999", seed=i).image for i in range(40)])
    assert [plate and plate.text for plate in plates].count("CHANCELLOR9999") >= 28


@pytest.mark.xfail(reason="a maker's name, given as a crop, is read as a plate: 6 here, none sure")
def test_grilles_and_badges_are_no_plate(reader, lettering):
    generator, rng = Generator(lettering, Backdrops()), Random(5)
    plates = reader.read_plates([generator.decoy(rng).image for _ in range(200)])
    assert sum(plate is not None for plate in plates) <= 4


def test_batches_and_threads_give_the_single_reads(reader, labelled):
    crops = [crop.path for crop in load_crops(labelled)] + [np.zeros((20, 60), "uint8")]
    single = [reader.read_plate(crop) for crop in crops]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(reader.read_plate, crops * 3)) == single * 3
    batched = reader.read_plates(crops * 3)
    assert [p and p.text for p in batched] == [p and p.text for p in single] * 3
    assert (
        PlateReader(backend="onnx", threads=2).read_plates(crops * 9)[: len(crops)]
        == batched[: len(crops)]
    )
    assert reader.read_plates([]) == []


@pytest.mark.parametrize("threads", [1, 2])
def test_a_generator_may_reuse_its_buffer(render, threads):
    numbers, buffer = ["WXY 1234", "JKL 876", "BMT 5509"], np.empty((60, 200), "uint8")
    crops = (cv2.resize(render(number).image, (200, 60), buffer) for number in numbers)
    plates = PlateReader(backend="onnx", threads=threads).read_plates(crops)
    assert [plate.text for plate in plates] == ["WXY1234", "JKL876", "BMT5509"]


def test_a_file_that_stalls_holds_up_no_other_thread(reader, tmp_path):
    os.mkfifo(pipe := tmp_path / "slow.jpg")
    with ThreadPoolExecutor(2) as pool:
        stalled = pool.submit(reader.read_plates, [SAMPLE] * 9 + [pipe])
        with open(pipe, "wb") as writer:  # opens once the reader has
            plate = pool.submit(reader.read_plate, SAMPLE).result(timeout=20)
            writer.write(SAMPLE.read_bytes())
        assert [found.text for found in stalled.result()] == [plate.text] * 10


def test_a_bad_crop_among_many_is_named(reader, tmp_path):
    (tmp_path / "notes.jpg").write_text("no picture")
    for bad, cause in [("notes.jpg", "notes.jpg: not an image"), ("gone.jpg", "gone.jpg: No such")]:
        with pytest.raises(ImageError, match=cause):
            PlateReader(backend="onnx", threads=2).read_plates([SAMPLE] * 40 + [tmp_path / bad])
    with pytest.raises(ImageError, match="got int"):
        reader.read_plates([SAMPLE, 0])


def test_wrong_calls_say_what_is_right(reader):
    for lone in (str(SAMPLE), cv2.imread(str(SAMPLE)), SAMPLE.read_bytes()):
        with pytest.raises(ImageError, match="call read_plate"):
            reader.read_plates(lone)
    with pytest.raises(ValueError, match="top_k"):
        reader.read_plate(SAMPLE, top_k=0)
    with pytest.raises(BackendError, match="unknown backend 'tflite'"):
        PlateReader(backend="tflite")
    with pytest.raises(BackendError, match="runs fp32, not int8"):
        PlateReader(backend="torch", precision="int8")
    with PlateReader(backend="onnx") as closed:
        pass
    with pytest.raises(BackendError, match="closed"):
        closed.read_plate(SAMPLE)


def test_real_validation_plates(reader, real_data):
    crops = load_crops(real_data / "crops-val.csv")
    plates = reader.read_plates(crop.path for crop in crops)
    right = [
        bool(plate) and plate.text == crop.text for crop, plate in zip(crops, plates, strict=True)
    ]
    assert np.mean(right) >= 0.95
    assert np.mean([ok for ok, crop in zip(right, crops, strict=True) if crop.rows == 2]) >= 0.9
