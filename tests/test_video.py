import base64
import csv
import json

import cv2
import pytest
from footage import drive, write_clip
from support import SAMPLE, run

from lpr import DataError, SourceError, Watcher
from lpr.runtime.cli import main
from lpr.runtime.video.known import load_known
from lpr.runtime.video.sources import parse_source, with_unique_names


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    script = drive("WXY 1234", 12) + [[]] * 5 + drive("JJJ 8888", 12, (510, 200), (130, 200))
    return write_clip(tmp_path_factory.mktemp("video") / "two cars.mp4", script)


def test_a_file_gives_one_event_for_each_vehicle(reader, clip):
    with Watcher(clip, reader, known=["wxy 1234", "JJJ888"], crops=True) as watcher:
        first, second = watcher
    assert [(e.text, e.sure, e.direction, e.match) for e in (first, second)] == [
        ("WXY1234", True, "right", True),
        ("JJJ8888", True, "left", False),
    ]
    assert (first.camera, first.time, first.id != second.id) == (str(clip), None, True)
    assert 0 < first.position < 1.1 < 1.7 < second.position < 2.8
    assert reader.read_plate(base64.b64decode(first.crop)).text == "WXY1234"
    assert watcher.looks == {str(clip): 29}


def test_a_still_scene_is_hardly_read(reader, tmp_path, monkeypatch):
    parked = write_clip(tmp_path / "parked.mp4", [[("WXY 1234", 300, 200, 130)]] * 100)
    reads, read = [], reader.read
    monkeypatch.setattr(reader, "read", lambda *a, **k: reads.append(1) or read(*a, **k))
    with Watcher(parked, reader) as watcher:
        assert [event.text for event in watcher] == ["WXY1234"]
    assert len(reads) <= 10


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


@pytest.mark.parametrize(
    ("given", "name", "kind"),
    [
        ("rtsp://admin:secret@cam.test:554/live", "cam.test:554", "stream"),
        ("rtsp://admin:s@cret@cam.test/live", "cam.test", "stream"),
        ("rtsp://admin:123/secret@cam.test/live", "stream", "stream"),
        ("http://cam.test/video?user=a&pwd=secret", "cam.test", "stream"),
        ("rtsp://cam.test/user=a&password=secret", "cam.test", "stream"),
        ("gate=RTSP://a:secret@[::1]:8554/x", "gate", "stream"),
        (
            "rtspsrc location=rtsp://cam.test user-pw=secret ! decodebin ! appsink",
            "gstreamer",
            "gstreamer",
        ),
        (0, "usb0", "usb"),
        ("door=/dev/video2", "door", "usb"),
        ("a=b.mp4", "a=b.mp4", "file"),
    ],
)
def test_sources_are_named_without_their_secrets(given, name, kind):
    source = parse_source(given)
    assert (source.name, source.kind) == (name, kind) and "cret" not in repr(source)


def test_channels_of_one_recorder_get_their_own_names():
    sources = with_unique_names(map(parse_source, ["rtsp://nvr.test/1", "rtsp://nvr.test/2"]))
    assert [source.name for source in sources] == ["nvr.test", "nvr.test#2"]


def test_a_pipeline_needs_opencv_with_gstreamer(reader, monkeypatch):
    monkeypatch.setattr(cv2.videoio_registry, "hasBackend", lambda _: False)
    with pytest.raises(SourceError, match="no GStreamer"):
        Watcher("videotestsrc ! appsink", reader)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffwxy 1234\r\n\r\n# staff\r\nW-1\r\n",
        "Owner;Plate_Text\nA B;WXY1234\nC;w 1\n",
        "plate_text\nWXY1234\nW1",
    ],
)
def test_known_plates_as_people_save_them(tmp_path, text):
    (tmp_path / "known.txt").write_bytes(text.encode())
    assert load_known(tmp_path / "known.txt") == {"WXY1234", "W1"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("W1\nWXY*", "txt:2: '\\*'"), ("Unit 4,WXY1234", "no header"), ("Owner\nDepot", "only words")],
)
def test_an_ambiguous_known_list_is_refused(tmp_path, text, cause):
    (tmp_path / "known.txt").write_text(text)
    with pytest.raises(DataError, match=cause):
        load_known(tmp_path / "known.txt")
