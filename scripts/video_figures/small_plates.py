"""Real tracks and clips, shrunk until a vote over single frames gets a third of the cars wrong.

The size is chosen on some trials and the errors are counted on others, each with its own offset and
noise. A car is wrong unless an event has exactly its text. Both sides use the same weights.
"""

import csv
import subprocess
from collections import defaultdict
from functools import partial

import cv2
import numpy as np
from material import clips_in, hand_held

from lpr import Event, PlateReader, TrackerSettings, Watcher
from lpr.runtime.io.tables import format_table
from lpr.runtime.pipeline.acceptance import judge
from lpr.runtime.video.pooling import pool
from lpr.runtime.video.reporting import Reporter
from lpr.runtime.video.sources import parse_source
from lpr.runtime.video.stacking import Cutout
from lpr.runtime.video.tracker import Tracker
from lpr.runtime.video.video_file import VideoFile
from lpr.runtime.video.voting import Evidence, Sighting, vote

SETTINGS = TrackerSettings()
_FEWEST_FRAMES, _NOISE, _QUALITY = 3, 2, 85
_BISECTIONS = 5
_OPEN = (-1e6, -1e6, 1e6, 1e6)
"""A crop's edges are no frame's."""


def compare(trial, sizes, choosing, counting):
    """`trial(size, seed)` gives, for each car, its text and the events of each side."""
    small, large = sizes
    for _ in range(_BISECTIONS):
        size = (small + large) / 2
        cars = [car for seed in range(choosing) for car in trial(size, seed, pooled=False)]
        wrong = sum(text not in voted for text, voted, _ in cars)
        small, large = (size, large) if wrong > len(cars) / 3 else (small, size)
    size = (small + large) / 2
    cars = [car for seed in range(counting) for car in trial(size, choosing + seed, pooled=True)]
    voted, pooled = (sum(car[0] not in car[side] for car in cars) for side in (1, 2))
    return f"{size:.3g}", len(cars), voted, pooled, f"{1 - pooled / voted:.0%}"


def tracks_in(labels):
    """The crops of each vehicle that has several."""
    paths = defaultdict(list)
    with labels.open() as file:
        for row in csv.DictReader(file):
            paths[row["plate_text"]].append(labels.parent / row["image_path"])
    return {
        text: [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in each]
        for text, each in paths.items()
        if len(each) >= _FEWEST_FRAMES
    }


def read_tracks(reader, tracks, sure, width, seed, pooled):
    """`width` is in pixels, of a track's median crop. `sure` gathers the votes that would be."""
    pipeline, rng = reader.pipeline, np.random.default_rng(seed)
    for text, crops in tracks.items():
        scale = width / np.median([crop.shape[1] for crop in crops])
        small = [_shrunk(crop, scale, rng) for crop in crops[: SETTINGS.window]]
        sightings = []
        for crop, read in zip(small, pipeline.examine(small), strict=True):
            if read and (judgement := judge(read.seen, None, reader.settings.acceptance)):
                plate = read.as_plate(judgement, crop.shape)
                evidence = Evidence(read.paths, Cutout.of(plate, crop))
                sightings.append(Sighting.of(plate, _OPEN, SETTINGS, evidence))
        if not sightings:
            yield text, [], []
            continue
        voted = best = vote(sightings)
        if pooled:
            best = voted if _is_sure(voted) else pool(pipeline, sightings, voted)
            for side, result in enumerate((voted, best)):
                sure[side] += [result.text == text] * _is_sure(result)
        yield text, [voted.text], [best.text]


def _is_sure(result):
    return result.confidence >= SETTINGS.sure_at and result.clear_reads >= SETTINGS.clear_reads - 1


def _shrunk(crop, scale, rng):
    dx, dy = rng.uniform(-0.5, 0.5, 2) / scale
    shift = np.array([[1, 0, dx], [0, 1, dy]])
    crop = cv2.warpAffine(crop, shift, crop.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    crop = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    crop = np.clip(crop + rng.normal(0, _NOISE, crop.shape), 0, 255).astype(np.uint8)
    stored = cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1]
    return cv2.imdecode(stored, cv2.IMREAD_GRAYSCALE)


def read_clips(reader, clips, folder, sure, scale, seed, pooled):
    """`scale` is of each clip's own size. `sure` gathers whether each sure event is right."""
    for clip, texts in clips.items():
        side = f"2*trunc(%s*{scale / 2})"
        filters = f"crop=iw-12:ih-12:{2 * (seed % 6)}:{2 * (seed * 5 // 6 % 6)},"
        filters += f"scale={side % 'iw'}:{side % 'ih'}:flags=area"
        command = ["ffmpeg", "-v", "error", "-y", "-i", clip, "-vf", filters, "-an"]
        subprocess.run([*command, "-preset", "veryfast", path := folder / "small.mp4"], check=True)
        sides = [[(report.vote.text, report.sure) for report in every_frame(reader, path)], []]
        if pooled:
            with Watcher(path, reader, workers=1) as watcher:
                sides[1] = [(e.text, e.sure) for e in watcher if isinstance(e, Event)]
            for kept, events in zip(sure, sides, strict=True):
                kept += [text in texts for text, is_sure in events if is_sure]
        yield from ((text, *([found for found, _ in side] for side in sides)) for text in texts)


def every_frame(reader, path):
    """The reports of a plain vote, when all of every frame is searched and read."""
    tracker = Tracker(SETTINGS)
    reporter = Reporter(tracker)
    for frame in VideoFile(parse_source(path)):
        bounds = 0, 0, *frame.grey.shape[::-1]
        sightings = [Sighting.of(plate, bounds, SETTINGS) for plate in reader.read(frame.grey)]
        yield from reporter.update(tracker.update(frame, sightings, {}), frame.clock)
    yield from reporter.finish()


def main(data, folder, split):
    malaysian = PlateReader(region="my,sg")
    if split == "test":
        labels, clips, reader = "crops-test-my-video.csv", clips_in(data), PlateReader(region=None)
    else:
        labels, clips, reader = "crops-val.csv", hand_held(data, folder), malaysian
    trials = {
        "tracks": (partial(read_tracks, malaysian, tracks_in(data / labels)), (20, 52), 2, 10),
        "clips": (partial(read_clips, reader, clips, folder), (0.08, 0.4), 2, 10),
    }
    rows = []
    for name, (trial, *plan) in trials.items():
        sure = [[], []]
        counts = compare(partial(trial, sure), *plan)
        rows.append((name, *counts, *(f"{side.count(False)} of {len(side)}" for side in sure)))
    columns = "", "size", "cars", "wrong by vote", "by track", "fewer"
    print(format_table((*columns, "sure and wrong by vote", "by track"), rows))
