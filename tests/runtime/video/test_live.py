"""Live sources and receivers, all real and all on loopback."""

import itertools
import json
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import cv2
import numpy as np
import pytest
from footage import draw_street, drive, write_clip
from servers import (
    PASSWORD,
    Broker,
    Hook,
    HttpCamera,
    Reading,
    RtspCamera,
    TlsProxy,
    WebServer,
    full_disk,
    wait_for,
)
from support import STREET

from lpr import CameraSettings, Event, HealthSettings, Watcher
from lpr.runtime.video import connections, sources
from lpr.runtime.video.capture import Capture

PARKED = [("WXY 1234", 300, 200, 130)]


@pytest.fixture(scope="module")
def parked(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("live") / "parked.mp4", [PARKED] * 600)


@pytest.fixture
def mjpeg():
    with HttpCamera(showing([])) as camera:
        yield camera


def showing(cars, size=(640, 400)):
    """A still scene, with a live sensor's noise in one corner."""
    scene = cv2.resize(draw_street(cars)[0], size, interpolation=cv2.INTER_AREA)

    def draw(n):
        picture = scene.copy()
        picture[:32, :32] = np.random.default_rng(n).integers(120, 130, (32, 32, 1))
        return picture

    return draw


def watch(url, reader, roi=None, known=(), **health):
    quick = {"stall_seconds": 2.0, "up_seconds": 0.3, "first_retry": 0.1}
    settings = CameraSettings(roi=roi, health=HealthSettings(**quick | health))
    return Watcher(f"gate={url}", reader, known=known, settings={"gate": settings})


def summary(event):
    return event.text if isinstance(event, Event) else event.type


def pass_car(camera, reading, number):
    """It stands until it is reported."""
    camera.draw = showing([(number, 300, 200, 130)])
    wait_for(lambda: number.replace(" ", "") in [line.get("text") for line in reading.lines])


def test_a_camera_that_dies_and_returns(parked, tmp_path):
    (tmp_path / "known.txt").write_text("WXY 1234")
    with RtspCamera(parked) as camera, Broker(tmp_path) as broker:
        options = (
            "--mqtt",
            broker.url,
            "--known",
            tmp_path / "known.txt",
            "--annotate",
            tmp_path / "out",
        )
        with Reading(f"gate={camera.url}", *options) as reading:
            wait_for(lambda: reading.of_type("plate"))
            camera.kill()
            wait_for(lambda: reading.of_type("camera_down"))
            camera.start()
            wait_for(lambda: reading.of_type("camera_up"))
            time.sleep(1.5)
            reading.process.send_signal(signal.SIGTERM)
            assert reading.wait() == 0
        wait_for(lambda: len(broker.events) >= 3)
    assert [line["type"] for line in reading.lines] == ["plate", "camera_down", "camera_up"]
    assert broker.events == reading.lines
    first = reading.lines[0]
    assert (first["camera"], first["text"], first["match"], first["position"]) == (
        "gate",
        "WXY1234",
        True,
        None,
    )
    assert first["time"].endswith("+00:00") and len(list((tmp_path / "out").iterdir())) == 1
    assert PASSWORD not in json.dumps([reading.lines, reading.log])


def test_a_camera_that_refuses_does_not_stop_another_or_leak(parked):
    with RtspCamera(parked) as camera:
        wrong = camera.url.replace(PASSWORD, "wrong-secret")
        with Reading(wrong, camera.url) as reading:
            wait_for(lambda: reading.of_type("plate") and reading.of_type("camera_down"))
    name = f"127.0.0.1:{camera.port}"
    assert {(line["type"], line["camera"]) for line in reading.lines} == {
        ("camera_down", name),
        ("plate", f"{name}#2"),
    }
    assert "secret" not in json.dumps([reading.lines, reading.log])


def test_events_survive_kill_9(parked, tmp_path):
    clip = write_clip(tmp_path / "next.mp4", drive("JJJ 8888", 8))
    with RtspCamera(parked) as camera, Hook() as hook:
        hook.status = 503
        with Reading(camera.url, "--webhook", hook.url) as killed:
            wait_for(lambda: killed.lines)
        hook.status = 200
        with Reading(clip, "--webhook", hook.url) as again:
            assert again.wait() == 0
    assert [event["text"] for event in hook.events] == ["WXY1234", "JJJ8888"]
    assert hook.events[0]["id"] == killed.lines[0]["id"]


def test_a_stream_that_stalls_is_reported_and_resumed(reader, mjpeg):
    mjpeg.draw = lambda _: draw_street(PARKED)[0]
    with watch(mjpeg.url, reader) as watcher:
        events = iter(watcher)
        assert next(events).text == "WXY1234"
        mjpeg.flowing = False
        assert next(events).type == "camera_down"
        mjpeg.flowing = True
        assert next(events).type == "camera_up"


def test_a_slow_reader_gets_the_newest_frame(mjpeg):
    mjpeg.draw = lambda n: draw_street([])[0] * 0 + min(n, 255)
    capture = Capture(sources.parse_source(mjpeg.url), CameraSettings(fps=50))
    capture.start()
    wait_for(lambda: capture.take(0.1))
    passed = mjpeg.sent
    wait_for(lambda: mjpeg.sent > passed + 40)
    assert capture.take(1)[-1].grey.mean() > passed + 20
    capture.stop()


def test_a_receiver_that_hangs_does_not_hold_up_the_video(reader, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", drive("WXY 1234", 8) + drive("JJJ 8888", 8))
    with Hook() as hook, Watcher(clip, reader, send_to=[hook.url]) as watcher:
        hook.answering.clear()
        assert ([event.text for event in watcher], hook.events) == (["WXY1234", "JJJ8888"], [])
        hook.answering.set()
        wait_for(lambda: hook.events and hook.events[-1]["text"] == "JJJ8888")


@pytest.mark.parametrize("fault", ["frozen", "black"])
def test_a_blind_camera_is_down_until_it_sees_again(reader, mjpeg, fault):
    still = showing([])(0) * (fault == "frozen")
    with watch(mjpeg.url, reader, blind_seconds=1.0, reopen_seconds=0.5) as watcher:
        events, mjpeg.draw = iter(watcher), lambda _: still
        down = next(events)
        assert (down.type, down.reason) == ("camera_down", f"the picture is {fault}")
        sent = mjpeg.sent
        wait_for(lambda: mjpeg.sent > sent + 40)
        mjpeg.draw = showing(PARKED)
        assert {summary(next(events)), summary(next(events))} == {"camera_up", "WXY1234"}
        watcher.stop()
        assert list(events) == []


def test_a_frozen_picture_behind_a_running_encoder_is_found_out(reader, parked):
    with RtspCamera(parked) as camera, watch(camera.url, reader, blind_seconds=1.5) as watcher:
        car, down = itertools.islice(watcher, 2)
    assert (car.text, down.reason) == ("WXY1234", "the picture is frozen")


def test_a_paused_server_is_down_once_and_up_only_after_it_resumes(reader, parked):
    with RtspCamera(parked) as camera, watch(camera.url, reader, stall_seconds=1.0) as watcher:
        events = []
        threading.Thread(target=events.extend, args=(map(summary, watcher),), daemon=True).start()
        wait_for(lambda: events)
        with camera.paused():
            wait_for(lambda: len(events) > 1)
            time.sleep(2)
            assert events == ["WXY1234", "camera_down"]
        wait_for(lambda: events[2:] == ["camera_up"])


def test_a_decoder_that_falls_behind_dates_its_frames_and_then_starts_afresh(parked, monkeypatch):
    advance = connections._Stream.advance
    monkeypatch.setattr(connections._Stream, "advance", lambda s: time.sleep(0.4) or advance(s))
    settings, ages = CameraSettings(health=HealthSettings(stall_seconds=2.0)), []
    with RtspCamera(parked) as camera:
        capture = Capture(sources.parse_source(camera.url), settings)
        capture.start()
        while not isinstance(news := capture.take(0.1), str):
            ages += [time.time() - time.monotonic() + f.clock - f.arrived for f in news]
        capture.stop()
    assert "fallen behind" in news and ages[0] < 0.5 and 1 < ages[-1] < 2.1


def test_a_region_follows_the_camera_to_a_smaller_picture(reader, mjpeg):
    with watch(mjpeg.snapshot_url, reader, roi=(330, 0, 640, 400)) as watcher:
        events, mjpeg.draw = iter(watcher), showing([("WXY 1234", 480, 200, 200)])
        assert summary(next(events)) == "WXY1234"
        mjpeg.draw = showing([("JJJ 8888", 150, 200, 200), ("BKV 7305", 480, 200, 200)], (320, 200))
        down = next(events)
        assert down.reason == "the picture has changed from 640 x 400 to 320 x 200"
        assert {summary(next(events)), summary(next(events))} == {"camera_up", "BKV7305"}


def test_a_camera_that_starts_too_small_for_its_region_is_not_given_up(reader, mjpeg):
    mjpeg.draw = showing([], (160, 100))
    with watch(mjpeg.snapshot_url, reader, roi=(180, 0, 640, 400)) as watcher:
        events = iter(watcher)
        assert "outside the 160 x 100 frame" in next(events).reason
        mjpeg.draw = showing(PARKED)
        assert {summary(next(events)), summary(next(events))} == {"camera_up", "WXY1234"}


def test_a_snapshot_url_is_a_camera(reader, mjpeg):
    mjpeg.draw = showing(PARKED)
    with watch(mjpeg.snapshot_url, reader, known=["WXY1234"]) as watcher:
        events = iter(watcher)
        car = next(events)
        assert (car.text, car.sure, car.expires is not None) == ("WXY1234", True, True)
        mjpeg.flowing = False
        assert next(events).type == "camera_down"
        mjpeg.flowing = True
        assert next(events).type == "camera_up"


def test_a_capture_that_opencv_never_returns_from_is_replaced(reader, mjpeg, monkeypatch):
    """As a GStreamer pipeline's is, before OpenCV 4.7."""
    released, opened, connect = threading.Event(), [], connections.connect

    def hang_once(*arguments):
        opened.append(arguments)
        if len(opened) == 1:
            released.wait()
        return connect(*arguments)

    monkeypatch.setattr(connections, "connect", hang_once)
    with watch(mjpeg.snapshot_url, reader, open_seconds=1.0, stall_seconds=1.0) as watcher:
        assert list(map(summary, itertools.islice(watcher, 2))) == ["camera_down", "camera_up"]
    released.set()


@pytest.mark.parametrize(
    ("served", "until_sure"),
    [(False, False), (True, False), (True, True)],
    ids=["file", "url", "url, played until sure"],
)
def test_a_recording_is_listed_but_opens_nothing(reader, tmp_path, served, until_sure):
    clip = write_clip(tmp_path / "a.mp4", [PARKED] * 30, options=("-movflags", "faststart"))

    class Archive(WebServer):
        def handle(self, request):
            request.send_response(200)
            request.end_headers()
            request.wfile.write(clip.read_bytes())

    with Archive() as archive, Hook() as hook:
        source = f"http://127.0.0.1:{archive.port}/a.mp4" if served else clip
        with Watcher(source, reader, known=["WXY1234"], send_to=hook.url, fps=1e6) as watcher:
            cars = (event for event in watcher if isinstance(event, Event))
            car = next(event for event in cars if event.sure or not until_sure)
    (posted,) = (event for event in hook.events if event["id"] == car.id)
    assert (car.listed.name, car.match, car.expires) == ("known", False, None)
    assert (posted["listed"]["name"], posted["match"], posted["expires"]) == ("known", False, None)


def test_the_picture_of_a_car_that_has_gone_shows_that_car(reader, mjpeg, tmp_path):
    mjpeg.draw = showing([("BKV 7305", 300, 200, 130)])
    with Reading(mjpeg.snapshot_url, "--annotate", tmp_path, "--sure-at", 1) as reading:
        wait_for(lambda: mjpeg.sent > 6)
        pass_car(mjpeg, reading, "WXY 1234")
        assert reading.stop() == 0
    (picture,) = tmp_path.glob("BKV7305-*.jpg")
    assert reader.read_boxes(picture, [reading.lines[0]["box"]])[0].text == "BKV7305"


def test_a_failing_disk_stops_nothing_and_is_counted(mjpeg, tmp_path):
    pictures, crops, outbox = (tmp_path / name for name in ("pictures", "crops", "outbox"))
    folders = ("--annotate", pictures, "--save-crops", crops, "--outbox", outbox)
    with Hook() as hook, Reading(mjpeg.url, "--webhook", hook.url, *folders) as reading:
        pass_car(mjpeg, reading, "WXY 1234")
        wait_for(lambda: list(pictures.glob("WXY*")) and hook.events)
        with closing(sqlite3.connect(next(outbox.glob("*.sqlite")), timeout=30)) as other:
            other.execute("BEGIN EXCLUSIVE")
            pass_car(mjpeg, reading, "PMA 562")
            wait_for(lambda: len(hook.events) == 2 and len(list(pictures.iterdir())) == 2)
        wait_for(lambda: reading.has_logged("working again"))
        with full_disk(reading.process):
            pass_car(mjpeg, reading, "JJJ 8888")
            wait_for(lambda: len(hook.events) == 3 and reading.has_logged("pictures are lost"))
        shutil.rmtree(pictures)
        shutil.rmtree(crops)
        pass_car(mjpeg, reading, "BKV 7305")
        assert reading.stop() == 1
    assert [event["text"] for event in hook.events] == ["WXY1234", "PMA562", "JJJ8888", "BKV7305"]
    assert [path.name[:7] for path in pictures.iterdir()] == ["BKV7305"]
    assert (crops / "labels.csv").read_text().count("\n") == 2
    assert reading.log[-2:] == [
        f"crops not written to {crops}: 1\n",
        f"pictures not written to {pictures}: 1\n",
    ]


def test_a_blocked_stdout_and_a_trickling_webhook_stop_neither_reading_nor_sigterm(mjpeg):
    with Hook() as hook, Reading(mjpeg.url, "--webhook", hook.url, "--event-crops") as reading:
        reading.listening.clear()
        for count, number in enumerate(["WXY 1234", "JJJ 8888", "BKV 7305", "PMA 562"], 1):
            hook.trickling = count == 4
            mjpeg.draw = showing([(number, 300, 200, 200)])
            wait_for(lambda count=count: len(hook.events) >= count or len(hook.requests) == 4)
        assert reading.stop() == 1
    assert reading.has_logged(f"lines not written to stdout: {4 - len(reading.lines)}")
    assert reading.has_logged("1 events for http://127.0.0.1")


@pytest.mark.parametrize(
    "program",
    [
        "for event in Watcher(url): break",
        "Thread(target=list, args=(w := Watcher(url),), daemon=True).start()\n"
        "while not any(w.looks.values()): time.sleep(0.01)",
        "reader = PlateReader(); reader.read(street)\n"
        "Thread(target=list, args=(map(reader.read, repeat(street)),), daemon=True).start()\n"
        "time.sleep(0.2)",
    ],
    ids=["break", "watching", "reading"],
)
def test_python_may_exit_while_threads_are_at_work(mjpeg, program):
    scenes = [showing(cars) for cars in drive("WXY 1234", 8)]
    mjpeg.draw = lambda n: scenes[n % 8](n)
    start = (
        "import time; from itertools import repeat; from threading import Thread\n"
        f"from lpr import PlateReader, Watcher; url, street = {mjpeg.url!r}, {str(STREET)!r}\n"
    )
    result = subprocess.run([sys.executable, "-c", start + program], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_camera_that_cannot_be_opened_keeps_that_reason(reader, mjpeg):
    mjpeg.flowing, reasons = False, set()
    quick = {"open_seconds": 0.3, "stall_seconds": 0.3, "first_retry": 0.5}
    with watch(mjpeg.snapshot_url, reader, **quick) as watcher:
        down = next(iter(watcher))
        for _ in range(30):
            reasons.add(watcher.status("gate").reason)
            time.sleep(0.05)
    assert reasons == {down.reason} and "cannot be opened" in down.reason


def test_a_camera_that_signs_its_own_certificate_is_read(reader, mjpeg, tmp_path):
    mjpeg.draw = showing(PARKED)
    with (
        TlsProxy(tmp_path, f"location / {{ proxy_pass http://127.0.0.1:{mjpeg.port}; }}") as proxy,
        watch(f"{proxy.url}/snapshot.jpg", reader) as watcher,
    ):
        assert summary(next(iter(watcher))) == "WXY1234"
