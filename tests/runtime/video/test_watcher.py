import base64
import csv
import json
import shutil
from dataclasses import replace

import cv2
import pytest
from footage import drive, write_clip
from servers import Hook
from support import SAMPLE, run

from lpr import CameraSettings, SourceError, TrackerSettings, Watcher
from lpr.runtime.cli.read import main
from lpr.runtime.pipeline import frames
from lpr.runtime.pipeline.crops import CropRead


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    script = drive("WXY 1234", 12) + [[]] * 5 + drive("JJJ 8888", 12, (510, 200), (130, 200))
    return write_clip(tmp_path_factory.mktemp("video") / "two cars.mp4", script)


def test_a_file_gives_one_event_for_each_vehicle(reader, clip):
    with Watcher(clip, reader, known=["wxy 1234", "JJJ888"], crops=True) as watcher:
        first, second = watcher
    assert [(e.text, e.sure, e.direction, bool(e.listed)) for e in (first, second)] == [
        ("WXY1234", True, "right", True),
        ("JJJ8888", True, "left", False),
    ]
    assert (first.camera, first.time, first.id != second.id) == (str(clip), None, True)
    assert 0 < first.position < 1.1 < 1.7 < second.position < 2.8
    assert reader.read_plate(base64.b64decode(first.crop)).text == "WXY1234"
    assert watcher.looks == {str(clip): pytest.approx(2.9 * 8, abs=1)} and watcher.progress == 1


def test_a_still_scene_is_hardly_read(reader, tmp_path, monkeypatch):
    parked = write_clip(tmp_path / "parked.mp4", [[("WXY 1234", 300, 200, 130)]] * 100)
    reads, read = [], frames.detect_within
    monkeypatch.setattr(frames, "detect_within", lambda *a: reads.append(1) or read(*a))
    with Watcher(parked, reader) as watcher:
        assert [event.text for event in watcher] == ["WXY1234"]
    assert 0 < len(reads) <= 10


def test_the_command_mixes_pictures_and_videos(clip, tmp_path):
    result = run(main, SAMPLE, clip.parent, "--format", "csv", "--annotate", tmp_path / "out")
    rows = list(csv.DictReader(result.stdout.splitlines()))
    assert [(row["text"], row["type"]) for row in rows] == [
        ("WXY1234", ""),
        ("WXY1234", "plate"),
        ("JJJ8888", "plate"),
    ]
    assert (
        cv2.VideoCapture(str(tmp_path / "out" / "two cars.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 29
    )


def test_a_region_of_interest_leaves_out_the_other_lane(clip):
    assert run(main, clip, "--roi", "0,0,640,100", "--format", "jsonl").stdout == ""


def test_bad_videos_get_one_line_and_the_rest_are_read(clip, tmp_path, capfd):
    whole = write_clip(
        tmp_path / "w.mp4", drive("BKV 7305", 40), options=("-movflags", "faststart")
    ).read_bytes()
    files = {"empty.mp4": b"", "words.avi": b"not a video", "cut.mp4": whole[: len(whole) // 3]}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    result = run(
        main, *[tmp_path / name for name in (*files, "gone.mkv")], clip, "--format", "jsonl"
    )
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.exit_code == 1
    assert [line["text"] for line in lines if "text" in line] == ["BKV7305", "WXY1234", "JJJ8888"]
    causes = ("is empty", "not a video", "truncated or damaged at", "No such file")
    assert all(c in line for c, line in zip(causes, result.stderr.splitlines(), strict=True))


def test_each_source_may_have_its_own_settings(reader, clip, tmp_path):
    sky, strict = (str(shutil.copy(clip, tmp_path / name)) for name in ("sky.mp4", "strict.mp4"))
    settings = {
        sky: CameraSettings(roi=(0, 0, 640, 100)),
        strict: CameraSettings(tracker=TrackerSettings(clear_reads=50)),
    }
    with Watcher([clip, sky, strict], reader, crops=True, settings=settings) as watcher:
        seen = [(event.camera, event.sure, bool(event.crop)) for event in watcher]
    assert seen == [(str(clip), True, True)] * 2 + [(strict, False, False)] * 2
    with pytest.raises(SourceError, match="no source's name"):
        Watcher(clip, reader, settings={"gate": CameraSettings()})


def test_a_sink_gets_each_event_with_its_crop_and_is_closed(reader, clip):
    calls = []

    class Recorder:
        def send(self, event, context):
            calls.append((event.id, reader.read_plate(context.crop).text))

        def close(self):
            calls.append("closed")

    with Watcher(clip, reader, sinks=[Recorder()]) as watcher:
        first, second = watcher
    assert calls == [(first.id, "WXY1234"), (second.id, "JJJ8888"), "closed"]


def test_a_sink_that_fails_stops_nothing_and_is_counted(reader, clip):
    class Broken:
        def send(self, event, context):
            raise RuntimeError("out of order")

        def close(self):
            """It holds nothing."""

    with Watcher(clip, reader, sinks=[Broken()]) as watcher:
        assert len(list(watcher)) == 2
    assert watcher.losses == {"events not written to Broken": 2}


def test_a_refused_event_shows_in_the_exit_status(clip):
    with Hook() as hook:
        hook.statuses["WXY1234"], hook.delay = 403, 0.2
        assert run(main, clip, "--webhook", hook.url).exit_code == 1
    assert [event["text"] for event in hook.events] == ["JJJ8888"]


@pytest.mark.parametrize("form", ["table", "jsonl", "csv"])
def test_every_format_says_what_is_partial_and_what_is_listed(clip, tmp_path, monkeypatch, form):
    def as_plate(*arguments, as_plate=CropRead.as_plate):
        p = as_plate(*arguments)
        return replace(p, whole=False, confidence=0.4) if p.text == "WXY1234" else p

    monkeypatch.setattr(CropRead, "as_plate", as_plate)
    (tmp_path / "staff.txt").write_text("WXY1234\nJJJ8888")
    options = (SAMPLE, clip, "--known", tmp_path / "staff.txt", "--format", form)
    *_, picture, listed, partial = run(main, *options).stdout.splitlines()
    endings = {
        "table": ("  partial", "unsure  partial", "left  listed"),
        "jsonl": (
            "false}]}",
            'null, "whole": false}',
            '"staff", "columns": {}, "deny": false}, "whole": true}',
        ),
        "csv": (",False", ",,False", ",staff,True"),
    }[form]
    assert all(map(str.endswith, (picture, partial, listed), endings))
    kept = run(main, *options, "--min-confidence", 0.5).stdout
    assert "JJJ8888" in kept and "WXY1234" not in kept.replace(str(SAMPLE), "")
