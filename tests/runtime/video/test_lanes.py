"""Zones, turned cameras, queues and a camera's status."""

import cv2
import msgspec
import pytest
from footage import draw_street, drive, write_clip
from servers import HttpCamera

from lpr import CameraSettings, Listing, SourceError, Watcher
from lpr.runtime.video.camera import Camera
from lpr.runtime.video.frame import Frame
from lpr.runtime.video.sources import Source

FRONT, BEHIND = ("JJJ 8888", 200, 300, 170), ("WXY 1234", 480, 100, 100)
MOVING_UP = [[("WXY 1234", 480 - 35 * i, 100 + 25 * i, 100 + 9 * i)] for i in range(9)]


class Events(list):
    def send(self, event, context):
        self.append(event)


def look(reader, frames, known=("WXY1234",), **settings):
    """A live camera's events, at eight frames a second."""
    events, listed = Events(), dict.fromkeys(known, Listing("residents"))
    camera = Camera(Source("", "", "stream"), CameraSettings(**settings), reader, listed, [events])
    for i, pixels in enumerate(frames):
        camera.process(Frame(pixels, i / 8, 1e9 + i / 8))
    camera.close()
    return events


def frames(script):
    return [draw_street(cars)[0] for cars in script]


def test_a_listed_car_matches_only_when_it_has_reached_the_front(reader):
    queue = frames([[FRONT, BEHIND]]) * 100 + frames(MOVING_UP)
    waiting, moved_up = (e for e in look(reader, queue, role="entry") if e.text == "WXY1234")
    assert (waiting.match, bool(waiting.listed), moved_up.match) == (False, True, True)
    assert waiting.vehicle == moved_up.vehicle and moved_up.box[3] > 200
    assert moved_up.expires > "2001-09-09T01:47:02"
    assert [e.match for e in look(reader, queue) if e.text == "WXY1234"] == [True]
    assert len(look(reader, queue, known=(), role="exit")) == 2


def test_a_passer_by_who_hides_the_front_plate_lets_nobody_in(reader):
    both, hidden = frames([[FRONT, BEHIND], [BEHIND]])
    events = look(reader, [both] * 12 + [hidden] * 32 + [both] * 4, role="entry")
    assert [event.match for event in events] == [False, False]


def test_the_next_car_in_the_same_place_matches_at_once(reader):
    first, second = frames([[FRONT], [("WXY 1234", *FRONT[1:])]])
    events = look(reader, [first] * 12 + [second] * 4, role="entry")
    assert [(event.text, event.match) for event in events] == [
        ("JJJ8888", False),
        ("WXY1234", True),
    ]


def test_a_zone_chooses_plates_and_cuts_none(reader):
    through_the_front_plate = ((0.28, 0.5), (1, 0.5), (1, 1), (0.28, 1))
    (event,) = look(reader, frames([[FRONT, BEHIND]]) * 5, zone=through_the_front_plate)
    assert (event.text, event.sure, event.whole) == ("JJJ8888", True, True)


@pytest.mark.parametrize(
    ("spoil", "rotate", "mirror"),
    [("transpose=cclock", 90, False), ("vflip", 180, True), ("hflip,transpose=clock", 270, True)],
)
def test_a_turned_or_mirrored_camera_is_read_upright(reader, tmp_path, spoil, rotate, mirror):
    clip = str(write_clip(tmp_path / "a.mp4", drive("WXY 1234", 6), options=("-vf", spoil)))
    settings = {clip: CameraSettings(rotate=rotate, mirror=mirror)}
    with Watcher(clip, reader, settings=settings) as watcher:
        assert [(event.text, event.direction) for event in watcher] == [("WXY1234", "right")]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"zone": [[0, 0], [1, 1]]}, "three or more"),
        ({"zone": [[0, 0], [640, 0], [640, 400]]}, "not in pixels"),
        ({"zone": [[0, 0], [1, 1], [1, 0], [0, 1]]}, "in order"),
        ({"rotate": 45}, "0, 90, 180 or 270"),
        ({"role": "in"}, '"entry" or "exit"'),
    ],
)
def test_a_wrong_setting_names_the_fix(given, cause):
    with pytest.raises(msgspec.ValidationError, match=cause):
        msgspec.convert(given, CameraSettings)


def test_status_gives_health_the_upright_picture_and_the_plates(reader):
    turned = cv2.rotate(draw_street([FRONT])[0], cv2.ROTATE_90_COUNTERCLOCKWISE)
    settings = {"gate": CameraSettings(rotate=90)}
    with (
        HttpCamera(lambda _: turned) as camera,
        Watcher(f"gate={camera.url}", reader, settings=settings) as watcher,
    ):
        assert (watcher.status("gate").state, watcher.status("gate").picture) == ("starting", None)
        events = iter(watcher)
        next(events)
        status = watcher.status("gate")
        assert (status.state, status.picture.shape) == ("up", (400, 640, 3))
        assert [plate.text for plate in (*status.plates, *status.recent)] == ["JJJ8888"] * 2
        camera.flowing = False
        down = next(events)
        assert (watcher.status("gate").state, watcher.status("gate").reason) == (
            "down",
            down.reason,
        )
        with pytest.raises(SourceError, match="give one of gate"):
            watcher.status("door")
