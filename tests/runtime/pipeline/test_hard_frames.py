"""Pictures that are hard in one way each, through the built-in weights."""

from random import Random

import cv2
import numpy as np
import pytest

from lpr import PlateReader
from lpr.runtime.pipeline import frames
from lpr.runtime.pipeline.boxes import centre
from lpr.runtime.results import Detection
from lpr.train.data.synthetic.plates import render_plate
from lpr.train.data.synthetic.scene import set_plate

NUMBERS = ["WXY 1234", "BKV 7305", "JRT 5862"]


def texts(reader, image):
    return [plate.text for plate in reader.read(image)]


@pytest.fixture(params=NUMBERS)
def car(request, reader, street):
    """A frame, its plate's text, and the x at which that text starts and ends."""
    image, _ = street([(request.param, 320, 200, 150)])
    (plate,) = reader.read(image)
    assert plate.whole and plate.confidence >= 0.9
    xs = [x for x, _ in plate.rows[0].corners]
    return image, request.param.replace(" ", ""), min(xs), max(xs)


def assert_no_sure_part(plates, text):
    assert all(plate.text == text or plate.confidence < 0.9 for plate in plates)
    assert not any(plate.whole and plate.text != text for plate in plates)


@pytest.mark.parametrize("start", [0, 0.15, 0.55, 0.7, 0.85])
@pytest.mark.parametrize("grey", [90, 200])
def test_a_plate_behind_a_post_is_not_whole(reader, car, start, grey):
    image, text, left, right = car
    x0, x1 = (round(left + share * (right - left)) for share in (start, start + 0.16))
    image[:, x0:x1] = grey
    assert_no_sure_part(reader.read(image), text)


@pytest.mark.parametrize("kept", [0.6, 0.72, 0.8, 0.87])
def test_a_plate_cut_by_the_frame_or_the_region_is_not_whole(reader, car, kept):
    image, text, left, right = car
    x = round(left + kept * (right - left))
    assert_no_sure_part(reader.read(image[:, :x]), text)
    assert_no_sure_part(reader.read(image, roi=(0, 0, x, 400)), text)
    assert_no_sure_part(reader.read(image[:, round(right - kept * (right - left)) :]), text)


def test_a_box_that_cuts_its_plate_is_widened(reader, car):
    image, text, left, right = car
    (plate,) = reader.read_boxes(image, [(left, 180, right - 0.2 * (right - left), 220)])
    assert (plate.text, plate.whole) == (text, True)


@pytest.mark.parametrize("degrees", [-45, -30, 25, 40])
def test_steep_plates(reader, car, degrees):
    image, text, *_ = car
    turn = cv2.getRotationMatrix2D((320, 200), degrees, 1)
    assert texts(reader, cv2.warpAffine(image, turn, (640, 400), borderMode=1)) == [text]


@pytest.mark.parametrize("travel", [4, 9])
def test_interlaced_frames(reader, car, travel):
    image, text, *_ = car
    image[1::2] = np.roll(image[1::2], travel, axis=1)
    assert texts(reader, image) == [text]


def test_a_dark_frame(reader, car):
    image, text, *_ = car
    assert texts(reader, image // 14) == [text]


def test_a_mirrored_plate_is_never_sure(reader, car):
    assert all(plate.confidence < 0.9 for plate in reader.read(car[0][:, ::-1]))


A_PHONE_NUMBER = pytest.mark.xfail(reason="outside its region, it passes for a telephone number")


@pytest.mark.parametrize(
    "number", ["W 8", "835", "V 12", "JJJ 8888", pytest.param("0123411516", marks=A_PHONE_NUMBER)]
)
def test_short_long_and_repeating_numbers(reader, street, number):
    width = 110 if len(number) < 5 else 170
    assert texts(reader, street([(number, 320, 200, width)])[0]) == [number.replace(" ", "")]


def test_ten_digits_are_a_plate_where_the_region_has_such(street):
    image, _ = street([("0123411516", 320, 200, 170)])
    assert texts(PlateReader(backend="onnx", region="my,dz"), image) == ["0123411516"]


@pytest.mark.xfail(reason="the finder gives one box between them, which holds only the lower text")
def test_two_plates_that_touch(reader, street, lettering):
    image, (box,) = street([("WXY 1234", 320, 180, 150)])
    grey, rng = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), Random(1)
    second = render_plate("BKV 7305", "ordinary", False, lettering, rng).image
    below = centre(box)[0], box[3] + 75 * len(second) / second.shape[1]
    set_plate(grey, second, below, 150, rng, tilt=0)
    assert sorted(texts(reader, grey)) == ["BKV7305", "WXY1234"]


@pytest.mark.parametrize("words", ["GATE 12", "BAY 105", "CAM 3", "FOYER 7", "LOT 2217"])
@pytest.mark.parametrize(("ink", "ground"), [(255, 0), (20, 235)])
def test_a_cameras_name_or_a_sign_is_no_plate(reader, street, words, ink, ground):
    image, _ = street([], (1280, 720))
    (wide, tall), _ = cv2.getTextSize(words, cv2.FONT_HERSHEY_DUPLEX, 1, 2)
    cv2.rectangle(image, (52, 650 - tall - 8), (68 + wide, 658), (ground,) * 3, -1)
    cv2.putText(image, words, (60, 650), cv2.FONT_HERSHEY_DUPLEX, 1, (ink,) * 3, 2, cv2.LINE_AA)
    assert texts(reader, image) == []


@pytest.fixture
def car_park(street):
    cars = [(f"WXY {2000 + i}", 130 + i % 8 * 235, 120 + i // 8 * 205, 125) for i in range(40)]
    return street(cars, (1920, 1080))[0]


@pytest.mark.xfail(reason="the finder misses two of these drawn plates")
def test_forty_plates_in_a_frame(reader, car_park):
    assert len(reader.read(car_park)) == 40


def test_only_the_stated_limit_drops_plates_and_it_says_so(reader, car_park, caplog):
    assert len(reader.read(car_park)) > 32 and not caplog.text
    assert len(reader.with_settings(max_plates=30).read(car_park)) == 30
    assert "over 30 plates" in caplog.text


def test_two_plates_in_one_box_are_read_apart(reader, street, monkeypatch):
    image, boxes = street([("WXY 1234", 320, 180, 150)])
    other, _ = street([("BKV 7305", 320, 180, 150)])
    image[196:232, 240:400] = other[162:198, 240:400]
    both = Detection((boxes[0][0], boxes[0][1], boxes[0][2], 232), 0.99)
    monkeypatch.setattr(frames, "detect", lambda *_: [both])
    assert sorted(texts(reader, image)) == ["BKV7305", "WXY1234"]


@pytest.mark.parametrize(
    ("number", "box"),
    [
        ("JHB 9962", (277, 164, 331, 179)),
        ("PLL 2520", (273, 170, 361, 193)),
        ("BRB 6194", (280, 164, 364, 183)),
        ("BRT 8699", (261, 171, 360, 189)),
    ],
)
def test_a_box_on_the_date_under_a_number_gives_the_number(reader, street, number, box):
    image = cv2.cvtColor(street([(number, 306, 160, 140)], (480, 272))[0], cv2.COLOR_BGR2GRAY)
    detections = [Detection(box, 0.95)]
    (date,) = frames.examine(reader.pipeline, image, detections)
    assert date.seen.reading.candidates[0].text.isdigit()
    (read,) = frames.read_detections(reader.pipeline, image, detections)
    assert read.plate.text == number.replace(" ", "")
    assert read.plate.box[1] < 150 < 160 < read.plate.box[3]


AS_TWO_ROWS = pytest.mark.xfail(reason="where the plates overlap, they are read as one of two rows")


@pytest.mark.parametrize("y", [pytest.param(220, marks=AS_TWO_ROWS), 240, 250])
def test_a_plate_of_four_digits_under_another_plate_is_no_date(reader, street, y):
    image, boxes = street([("1234", 320, y, 120)])
    other, (above,) = street([("BKV 7305", 320, 178, 150)])
    x0, y0, x1, y1 = map(round, above)
    image[y0:y1, x0:x1] = other[y0:y1, x0:x1]
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    (read,) = frames.read_detections(reader.pipeline, grey, [Detection(boxes[0], 0.99)])
    assert read.plate.text == "1234"
