"""How little of a video is searched and read, and that no vehicle is lost by it."""

import cv2
import numpy as np
import pytest
from footage import draw_street, drive, write_clip

from lpr import CameraSettings, Watcher
from lpr.runtime.pipeline import frames
from lpr.runtime.pipeline.boxes import area
from lpr.runtime.video.frame import Frame
from lpr.runtime.video.lookout import Lookout
from lpr.runtime.video.pace import Pace

SIZE = (960, 540)


@pytest.fixture
def work(monkeypatch):
    """The share of the picture in each search, and the texts that were read."""
    searched, read, detect, examine = [], [], frames.detect_within, frames.read_detections

    def detect_within(pipeline, grey, box):
        searched.append(area(box) / grey.size)
        return detect(pipeline, grey, box)

    def read_detections(*arguments):
        found = examine(*arguments)
        read.extend(plate.text for plate, *_ in found)
        return found

    monkeypatch.setattr(frames, "detect_within", detect_within)
    monkeypatch.setattr(frames, "read_detections", read_detections)
    return searched, read


def reports(reader, script, allows=lambda _: False, **settings):
    """At eight looks a second."""
    lookout = Lookout(CameraSettings(**settings), reader, allows)
    for i, cars in enumerate(script):
        yield from lookout.look(Frame(draw_street(cars, SIZE)[0], i / 8, i / 8))
    yield from lookout.finish()


def summary(found):
    return [(report.vote.text, report.sure) for report in found]


@pytest.mark.parametrize(
    ("fps", "rate", "looks"),
    [(None, 25, 8.33), (None, 60, 20), (None, 10, 8), (None, 4, 4), (2, 25, 2), (8, 60, 8)],
)
def test_the_pace(fps, rate, looks):
    pace = Pace(fps)
    assert sum(pace.is_due(n / rate) for n in range(100 * rate)) / 100 == pytest.approx(looks, 0.01)


def test_fps_limits_the_looks_at_a_file(reader, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", drive("WXY 1234", 50), rate=25)
    with Watcher(clip, reader, fps=2) as watcher:
        assert [(event.text, event.sure) for event in watcher] == [("WXY1234", True)]
    assert watcher.looks == {str(clip): 4}


@pytest.mark.parametrize("before", [3, 4, 5])
@pytest.mark.parametrize("after", [0, 7])
def test_a_car_in_only_three_frames_is_sure_wherever_the_looks_fall(
    reader, tmp_path, before, after
):
    script = [[]] * before + drive("WXY 1234", 3) + [[]] * after
    with Watcher(write_clip(tmp_path / "a.mp4", script, rate=25), reader) as watcher:
        (event,) = watcher
    assert (event.text, event.sure, event.direction) == ("WXY1234", True, "right")


@pytest.mark.parametrize("first", [4, 5, 6])
def test_a_car_in_three_frames_is_found_though_the_one_looked_at_gives_no_read(
    reader, monkeypatch, first
):
    script = [[]] * first + drive("WXY 1234", 3, (300, 200), (400, 220)) + [[]] * 6
    clip = [Frame(draw_street(cars)[0], i / 25, 0.0) for i, cars in enumerate(script)]
    read, lookout, found = frames.read_detections, Lookout(CameraSettings(), reader), []

    def but_for_frame_6(pipeline, grey, detections):
        return [] if np.array_equal(grey, clip[6].grey) else read(pipeline, grey, detections)

    monkeypatch.setattr(frames, "read_detections", but_for_frame_6)
    for i in range(0, len(clip), 3):
        found += lookout.look(clip[i], clip[max(i - 2, 0) : i])
    assert summary(found + lookout.finish()) == [("WXY1234", True)]


def test_a_standing_plate_that_only_a_whole_search_finds_is_sure_at_once(reader, monkeypatch):
    detect = frames.detect_within

    def in_the_whole(pipeline, grey, box):
        return detect(pipeline, grey, box) if area(box) == grey.size else []

    monkeypatch.setattr(frames, "detect_within", in_the_whole)
    (report,) = reports(reader, [[("WXY 1234", 400, 300, 150)]] * 8)
    assert (report.sure, report.clock) == (True, 2 / 8)


def test_a_sure_plate_is_followed_and_hardly_read(reader, work):
    script = drive("WXY 1234", 24, (150, 150), (700, 300))
    assert summary(reports(reader, script)) == [("WXY1234", True)]
    searched, read = work
    assert 3 <= len(read) <= 9 and np.median(searched) < 0.4


def test_a_parked_plate_is_not_read_again_when_others_pass(reader, work):
    parked = ("JJJ 8888", 800, 450, 130)
    script = [[parked, *cars] for cars in drive("WXY 1234", 24, (150, 100), (700, 120))]
    assert sorted(summary(reports(reader, script))) == [("JJJ8888", True), ("WXY1234", True)]
    assert work[1].count("JJJ8888") <= 4


def test_nothing_outside_the_zone_is_read_or_counts_as_change(reader, work):
    script = drive("WXY 1234", 12, (150, 100), (700, 100))
    assert list(reports(reader, script, zone=((0, 0.6), (1, 0.6), (1, 1), (0, 1)))) == []
    searched, read = work
    assert (len(searched), read) == (1, [])  # all of a first frame is new


def test_with_a_zone_the_first_frame_alone_is_searched_whole(reader, work):
    script = drive("WXY 1234", 12, (150, 100), (700, 100))
    assert list(reports(reader, script, zone=((0, 0.6), (1, 0.6), (1, 1), (0, 1)))) == []
    assert work == ([1.0], [])


@pytest.mark.parametrize("moving", [False, True])
def test_a_look_alike_that_takes_a_followed_plates_place_is_noticed(reader, moving):
    places = [(150 + 12 * i * moving, 250, 150) for i in range(36)]
    script = [[("WXY 1234" if i < 5 else "WXY 1235", *place)] for i, place in enumerate(places)]
    assert summary(reports(reader, script)) == [("WXY1234", True), ("WXY1235", True)]


def test_a_plate_that_fills_the_picture_is_read(reader, render):
    lookout = Lookout(CameraSettings(), reader)
    close_up = cv2.resize(render("WXY 1234").image, None, fx=6, fy=6)
    for i in range(3):
        lookout.look(Frame(close_up, i / 8, 0.0))
    assert [plate.text for plate in lookout.plates] == ["WXY1234"]


def test_a_waiting_car_is_let_through_once_when_it_is_put_on_the_list(reader):
    allowed = set()

    def script():
        for i in range(20):
            allowed.update(["WXY1234"] * (i == 10))
            yield [("WXY 1234", 400, 300, 150)]

    first, again = reports(reader, script(), allowed.__contains__)
    assert (first.let_through, again.let_through, again.arrived) == (False, True, 10 / 8)
    assert first.vehicle == again.vehicle


def test_a_car_whose_place_a_look_alike_has_taken_is_not_let_through(reader):
    allowed = set()

    def script():
        for i in range(30):
            allowed.update(["WXY1234"] * (i == 25))
            yield [("WXY 1234" if i < 8 else "WXY 1235", 400, 300, 150)]

    found = list(reports(reader, script(), allowed.__contains__))
    assert summary(found) == [("WXY1234", True), ("WXY1235", True)]
    assert found[0].vehicle != found[1].vehicle
