"""The CPU time of watching, on one thread, against that of decoding and doing nothing else.

A file's two sides take turns, and the figure is the median of their ratios. A camera's run at once.
"""

import subprocess
import sys
import time
from statistics import median

import av
import cv2
from material import RATE, recordings
from servers import RtspCamera

from lpr import Event, PlateReader, Watcher
from lpr.runtime.io.tables import format_table

ROUNDS = 3
_DECODE_LIVE = """
import sys, time, av
began = time.process_time()
with av.open(sys.argv[1], options={"rtsp_flags": "prefer_tcp"}) as container:
    container.streams.video[0].codec_context.thread_count = 1
    frames = sum(1 for _ in container.decode(video=0))
print(time.process_time() - began, frames)
"""


def timed(work, *arguments):
    began = time.process_time()
    result = work(*arguments)
    return time.process_time() - began, result


def decode(path):
    with av.open(str(path)) as container:
        container.streams.video[0].codec_context.thread_count = 1
        return sum(1 for _ in container.decode(video=0))


def decode_with_opencv(path):
    """As far as grey, which PyAV has with no conversion."""
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    while (pixels := capture.read()[1]) is not None:
        cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)


def watch_file(path, reader):
    with Watcher(path, reader, workers=1) as watcher:
        return list(watcher)


def watch_camera(url, reader):
    """Until the stream ends."""
    events = []
    with Watcher(url, reader) as watcher:
        for event in watcher:
            if isinstance(event, Event):
                events.append(event)
            elif "behind" in event.reason:
                sys.exit("this machine is too busy to keep up with a camera")
            else:
                watcher.stop()
    return events


def row(name, decoding, frames, ratio, events, texts):
    right = [event for event in events if event.text in texts]
    found, sure = ({e.text for e in right if e.sure or not only} for only in (False, True))
    others = [event.text + " (sure)" * event.sure for event in events if event not in right]
    counts = len(texts), len(found), len(sure), len(events), ", ".join(others)
    return name, f"{frames / RATE:.0f}", f"{1e3 * decoding / frames:.2f}", f"{ratio:.2f}", *counts


def main(data, folder, split):
    made, rows = recordings(data, folder, split), []
    malaysian, dutch = PlateReader(region="my,sg"), PlateReader(region="nl")
    for name, (path, texts) in made.items():
        reader = dutch if name == "hand-held" else malaysian
        rounds = [(*timed(decode, path), *timed(watch_file, path, reader)) for _ in range(ROUNDS)]
        ratio = median(watching / decoding for decoding, _, watching, _ in rounds)
        decoding, frames, _, events = sorted(rounds, key=lambda r: r[0])[ROUNDS // 2]
        rows.append(row(name, decoding, frames, ratio, events, texts))
    for name in ("traffic", "empty street"):
        path, texts = made[name]
        with RtspCamera(path) as camera:
            command = [sys.executable, "-c", _DECODE_LIVE, camera.url]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as alone:
                watching, events = timed(watch_camera, camera.url, malaysian)
                decoding, frames = map(float, alone.stdout.read().split())
        rows.append(row(f"{name}, by RTSP", decoding, frames, watching / decoding, events, texts))
    columns = (
        "1080p",
        "s",
        "decoding, ms",
        "times that",
        "cars",
        "right",
        "sure",
        "events",
        "others",
    )
    print(format_table(columns, rows))
    path = made["traffic"][0]
    (pyav, frames), (opencv, _) = timed(decode, path), timed(decode_with_opencv, path)
    print(f"A frame to grey: PyAV {1e3 * pyav / frames:.2f} ms, OpenCV {1e3 * opencv / frames:.2f}")
