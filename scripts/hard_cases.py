"""Reads real frames that were made hard, and prints what came of each kind.

python scripts/hard_cases.py REGION FRAMES.csv...

It starts from the frames whose widest plate reads rightly as it is. A stopped car is one of these
shown to a camera for three seconds, with fresh sensor noise in each frame.
"""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np
from hard_pictures import KINDS, Scene, originals, scenes_of

from lpr import CameraSettings, Event, Plate, PlateReader
from lpr.dataset.loading import load_frames
from lpr.runtime.io.tables import format_table, percent
from lpr.runtime.pipeline.boxes import cover
from lpr.runtime.settings import TrackerSettings
from lpr.runtime.video.camera import Camera
from lpr.runtime.video.frame import Frame
from lpr.runtime.video.pace import USUAL_FPS
from lpr.runtime.video.sources import Source

SURE = TrackerSettings().sure_at


def outcome(scene: Scene, plates: list[Plate]) -> tuple[bool, bool, bool, bool]:
    """At the scene's box: any plate, the right one, that one sure, and a wrong one sure."""
    there = [plate for plate in plates if cover(plate.box, scene.box) > 0.5]
    right = [plate.confidence for plate in there if plate.text == scene.text]
    wrong = [plate.confidence for plate in there if plate.text != scene.text]
    return bool(there), bool(right), max(right, default=0) >= SURE, max(wrong, default=0) >= SURE


class Events(list[Event]):
    """A sink that keeps them."""

    def send(self, event: Event, _context: object) -> None:
        self.append(event)


def stopped(scene: Scene, reader: PlateReader) -> tuple[bool, bool, bool]:
    """At the scene's box: any event, a sure right one within a second, and a sure wrong one."""
    events, settings = Events(), CameraSettings()
    camera = Camera(Source("lane", "", "file"), settings, reader, {}, [events])
    noise = np.empty(scene.image.shape, np.int16)
    for look in range(round(3 * USUAL_FPS)):
        cv2.randn(noise, 0, 2)
        pixels = cv2.cvtColor(cv2.add(scene.image, noise, dtype=cv2.CV_8U), cv2.COLOR_GRAY2BGR)
        camera.process(Frame(pixels, look / USUAL_FPS, 0.0))
    camera.close()
    there = [event for event in events if cover(event.box, scene.box) > 0.5]
    soon = any(e.sure and e.text == scene.text and e.position <= 1 for e in there)
    return bool(there), soon, any(e.sure and e.text != scene.text for e in there)


def table(columns: Sequence[str], found: Mapping[str, Sequence[Sequence[bool]]]) -> str:
    rows = [
        (kind, len(each), *(percent(fmean(column)) for column in zip(*each, strict=True)))
        for kind, each in found.items()
    ]
    return format_table(columns, rows)


def main(region: str, *files: str) -> None:
    reader = PlateReader(region=region)
    frames = [frame for file in files for frame in load_frames(Path(file))]
    sources = list(originals(reader.pipeline, frames))
    stills = {k: [outcome(s, reader.read(s.image)) for s in scenes_of(k, sources)] for k in KINDS}
    print(table(("frame", "count", "a plate", "right", "sure", "sure and wrong"), stills))
    kinds = ("untouched", "behind a post", "cut by the edge")
    cars = {k: [stopped(scene, reader) for scene in scenes_of(k, sources)] for k in kinds}
    print(table(("stopped car", "count", "an event", "sure in 1 s", "sure and wrong"), cars))


if __name__ == "__main__":
    main(*sys.argv[1:])
