"""A day of footage: many files, their clocks, the seams between them, and several at a time."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys
from datetime import datetime, timezone

import numpy as np
import pytest
from footage import drive, write_clip
from servers import Reading, wait_for
from support import run

from lpr import Event, Watcher
from lpr.runtime.cli.read import main

WAITING = [[("WXY 1234", 300, 200, 130)]]
PASSING = [[]] * 2 + drive("WXY 1234", 12, (0, 200), (510, 220)) + [[]] * 2


def cut(folder, script, *at, stamps=None):
    """The script as files that are cut at those frames, with these creation times."""
    parts = [script[a:b] for a, b in zip((0, *at), (*at, None), strict=True)]
    options = [("-metadata", f"creation_time=2027-01-04T{s}Z") for s in stamps or ()]
    return [
        write_clip(folder / f"{i}.mp4", part, options=options[i] if stamps else ())
        for i, part in enumerate(parts)
    ]


def events(files, reader, **options):
    with Watcher(files, reader, **options) as watcher:
        return list(watcher)


@pytest.mark.parametrize("at", [(4,), (5,), (6,), (9,), (13,), (5, 7, 10)], ids=str)
def test_a_car_that_spans_files_gives_one_event(reader, tmp_path, at):
    found = events(cut(tmp_path, PASSING, *at), reader)
    assert [(event.text, event.sure) for event in found] == [("WXY1234", True)]


def test_a_car_that_waits_through_three_files_is_one_and_the_next_is_another(reader, tmp_path):
    script = WAITING * 18 + [[("WXY 1235", 300, 200, 130)]] * 5
    files = cut(tmp_path, script, 5, 11, 18)
    found = [(event.text, event.camera) for event in events(files, reader)]
    assert found == [("WXY1234", str(files[0])), ("WXY1235", str(files[3]))]


@pytest.mark.parametrize(("second", "visits"), [("08:00:01", 1), ("08:00:04", 1), ("09:00:00", 2)])
def test_the_files_clocks_say_whether_it_is_the_same_visit(reader, tmp_path, second, visits):
    found = events(cut(tmp_path, WAITING * 20, 10, stamps=("08:00:00", second)), reader)
    times = [event.time[11:21] for event in found]
    assert times == ["08:00:00.3", "09:00:00.3"][:visits]


def test_a_copy_or_another_pass_is_no_continuation(reader, tmp_path):
    (waiting,) = cut(tmp_path, WAITING * 6)
    assert len(events([waiting, shutil.copy(waiting, tmp_path / "copy.mp4")], reader)) == 2
    assert len(events(cut(tmp_path, drive("WXY 1234", 6) + drive("WXY 1234", 7), 6), reader)) == 2


def test_a_given_start_runs_on_through_the_files_and_opens_nothing(reader, tmp_path):
    files = cut(tmp_path, PASSING + drive("JJJ 8888", 8), 16, stamps=("12:00:00", "12:00:00"))
    start = datetime(2027, 1, 4, 8, tzinfo=timezone.utc)
    first, second = events(files, reader, start=start, known=["JJJ8888"])
    offsets = [(datetime.fromisoformat(e.time) - start).total_seconds() for e in (first, second)]
    assert offsets == pytest.approx([first.position, 1.6 + second.position], abs=2e-3)
    assert second.listed and not second.match
    line = run(main, files[1], "--start", "2027-01-04 16:00+08:00").stdout.splitlines()[1]
    assert "2027-01-04T08:00:00.300+00:00  0.3 s" in line


def test_no_time_is_made_up_after_a_file_of_unknown_length(reader, tmp_path):
    (clip,) = cut(tmp_path, WAITING * 5)
    error, car = events([tmp_path / "gone.mp4", clip], reader, start=datetime(2027, 1, 4))
    assert (error.type, car.text, car.time) == ("error", "WXY1234", None)


def test_several_at_a_time_give_the_same_events_in_the_same_order(tmp_path):
    script = WAITING * 40 + [[]] * 3 + drive("JJJ 8888", 8) + drive("BKV 7305", 8)
    cut(tmp_path, script, 35, 47, 52)
    (tmp_path / "3b.mp4").write_bytes(b"not a video")
    outputs = []
    for threads in (1, 3):
        options = "--threads", threads, "--event-crops", "--start", "2027-01-04T08:00"
        with Reading(*sorted(tmp_path.glob("*.mp4")), *options) as reading:
            assert reading.wait() == 1
        outputs.append([line | {"id": "", "vehicle": ""} for line in reading.lines])
    assert outputs[0] == outputs[1]
    assert [line.get("text") for line in outputs[0]] == ["WXY1234", "JJJ8888", "BKV7305", None]


def test_a_signal_stops_the_workers_and_their_undecided_plates_are_reported(tmp_path):
    (once,) = cut(
        tmp_path, WAITING * 10 + [[("WXY 1234", 300, 200, 130), ("JJJ 8888", 20, 320, 130)]] * 10
    )
    long = tmp_path / "long.mp4"
    loop = ["ffmpeg", "-v", "error", "-stream_loop", "2000", "-i", once, "-c", "copy", long]
    subprocess.run(loop, check=True)
    with Reading(long, shutil.copy(long, tmp_path / "next.mp4"), "--threads", 2) as reading:
        wait_for(lambda: len(reading.lines) >= 2)
        pid = reading.process.pid
        with open(f"/proc/{pid}/task/{pid}/children") as file:
            workers = [int(child) for child in file.read().split()]
        for process in (pid, *workers):  # as systemd does
            os.kill(process, signal.SIGTERM)
        assert reading.wait() == 0
    assert len(workers) == 2 and not any(os.path.exists(f"/proc/{w}") for w in workers)
    assert {os.path.basename(line["camera"]) for line in reading.lines} == {"long.mp4", "next.mp4"}


def test_pictures_stay_in_colour(reader, tmp_path):
    tinted, seen = ("-vf", "colorchannelmixer=bb=0.5"), []

    class Sink:
        def send(self, event, context):
            seen.extend([context.crop, context.frame])

        def close(self):
            """It holds nothing."""

    events(write_clip(tmp_path / "a.mp4", WAITING * 5, options=tinted), reader, sinks=[Sink()])
    assert [np.mean(p[..., 0]) / np.mean(p[..., 2]) for p in seen] == pytest.approx([0.5] * 2, 0.15)


@pytest.mark.parametrize("form", ["yuv420p10le", "yuvj422p", "gray"])
def test_other_pixel_formats_are_read(reader, tmp_path, form):
    clip = write_clip(tmp_path / "a.mkv", WAITING * 5, size=(630, 398), options=("-pix_fmt", form))
    assert [(e.text, e.sure) for e in events(clip, reader) if isinstance(e, Event)] == [
        ("WXY1234", True)
    ]


def test_a_terminal_gets_a_progress_bar_and_the_output_stays_clean(tmp_path):
    (clip,) = cut(tmp_path, WAITING * 5)
    ours, theirs = pty.openpty()
    program = "from lpr.runtime.cli.read import main; main()"
    command = [sys.executable, "-c", program, clip, "--format", "jsonl"]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=theirs, check=True)
    shown = os.read(ours, 9999).decode()
    os.close(ours)
    os.close(theirs)
    assert "%" in shown and shown.endswith("\x1b[K")
    assert json.loads(result.stdout)["text"] == "WXY1234"
