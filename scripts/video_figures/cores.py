"""lpr-read with no options but these, held to one core and to two. The times include its start."""

import os
import shutil
import subprocess
import sys
import time
from itertools import cycle, islice

import cv2
from material import recordings

from lpr.runtime.io.tables import format_table

CROPS, FRAMES, VIDEOS, VIDEO_SECONDS, ROUNDS = 10_000, 300, 8, 10, 1


def pictures_in(labels):
    names = dict.fromkeys(line.partition(",")[0] for line in labels.read_text().splitlines()[1:])
    return cycle(labels.parent / name for name in names)


def make_inputs(data, folder, split):
    crops, frames, videos = (folder / name for name in ("crops", "frames", "videos"))
    if not videos.exists():
        for each in (crops, frames):
            each.mkdir(exist_ok=True)
        for i, path in enumerate(islice(pictures_in(data / "crops-test-my-video.csv"), CROPS)):
            shutil.copyfile(path, crops / f"{i:05}.jpg")
        for i, path in enumerate(islice(pictures_in(data / "frames-test-my.csv"), FRAMES)):
            cv2.imwrite(str(frames / f"{i:03}.jpg"), cv2.resize(cv2.imread(str(path)), (1280, 720)))
        traffic = recordings(data, folder, split)["traffic"][0]
        videos.mkdir()
        for i in range(VIDEOS):
            cut = ["-i", traffic, "-t", str(VIDEO_SECONDS), "-c", "copy", videos / f"{i}.mp4"]
            subprocess.run(["ffmpeg", "-v", "error", *cut], check=True)
    return {
        f"{CROPS:,} crops": ["--crop", crops],
        f"{FRAMES} frames at 720p": [frames],
        f"{VIDEOS} videos of {VIDEO_SECONDS} s at 1080p": [videos],
    }


def read(arguments, cores):
    program = "from lpr.runtime.cli.read import main; main()"
    held = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    command = ["taskset", "-c", held, sys.executable, "-c", program, *arguments]
    began = time.perf_counter()
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return time.perf_counter() - began, output


def main(data, folder, split):
    rows = []
    for name, arguments in make_inputs(data, folder, split).items():
        rounds = [(read(arguments, 1), read(arguments, 2)) for _ in range(ROUNDS)]
        (one, output), (two, again) = map(min, zip(*rounds, strict=True))
        rows.append((name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}", output == again))
    columns = f"best of {ROUNDS}", "one core, s", "two", "times as fast", "same output"
    print(format_table(columns, rows))
