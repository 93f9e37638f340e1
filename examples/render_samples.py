"""Draws the sample plates in examples/plates, each named for its text, a scene, and the clips
of the example site. Those need ffmpeg.
"""

import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

import cv2
import numpy as np

from lpr.train.data.synthetic.backdrops import Backdrops
from lpr.train.data.synthetic.camera import frame
from lpr.train.data.synthetic.lettering import Lettering
from lpr.train.data.synthetic.plates import render_plate
from lpr.train.data.synthetic.scene import set_plate

SAMPLES = (
    ("WXY 1234", "ordinary", False),
    ("WWW 1111", "ordinary", False),
    ("QAB 3426 P", "ordinary", True),
    ("W 1234 A", "ordinary", True),
    ("HAB 4567", "taxi", False),
    ("29-53-DC", "diplomatic", False),
)
LANES = {
    "entry": ("WXY 1234", "BKS 4092", "JKL 5678", "PNA 7315", "QAB 3426 P"),
    "exit": ("BKS 4092",),
}
HALF_HIDDEN = "PNA 7315"


def draw_car(image: np.ndarray, x: int, y: int, paint: int) -> None:
    """A car from the front, around a plate at x, y."""
    for side in (-1, 1):
        cv2.rectangle(image, (x + side * 95, y), (x + side * 135, y + 62), 15, -1)
    cabin = [(-125, -95), (-95, -175), (95, -175), (125, -95)]
    windscreen = [(-108, -102), (-86, -163), (86, -163), (108, -102)]
    for outline, grey in ((cabin, paint), (windscreen, 45)):
        cv2.fillPoly(image, [np.array(outline, np.int32)], grey, offset=(x, y))
    cv2.rectangle(image, (x - 142, y - 95), (x + 142, y + 32), paint, -1)
    cv2.rectangle(image, (x - 62, y - 68), (x + 62, y - 38), 30, -1)
    for side in (-1, 1):
        cv2.ellipse(image, (x + side * 103, y - 54), (27, 14), 0, 0, 360, 235, -1, cv2.LINE_AA)


def draw_lane(numbers: tuple[str, ...], lettering: Lettering) -> Iterator[np.ndarray]:
    """Each car drives up to the camera and stops for a second. The lane is then empty for three."""
    road = np.repeat(np.linspace(185, 85, 360).astype(np.uint8)[:, None], 640, axis=1)
    for number in numbers:
        plate = render_plate(number, "ordinary", False, lettering, Random(number)).image
        for y in [*range(140, 260, 20), *[260] * 8]:
            image = road.copy()
            draw_car(image, 320, y, Random(number).randrange(70, 220))
            set_plate(image, plate, (320, y), 130, Random(number), 0.1)
            if number == HALF_HIDDEN:
                cv2.rectangle(image, (358, 120), (392, 360), 200, -1)
            yield cv2.GaussianBlur(image, (0, 0), 0.6)
        yield from [road] * 24


def write_clip(path: Path, frames: Iterable[np.ndarray]) -> None:
    raw = "-f rawvideo -pix_fmt gray -s 640x360 -r 8 -i - -c:v libx264 -pix_fmt yuv420p"
    pixels = b"".join(image.tobytes() for image in frames)
    subprocess.run(["ffmpeg", "-v", "error", "-y", *raw.split(), path], input=pixels, check=True)


def main() -> None:
    folder = Path(__file__).with_name("plates")
    folder.mkdir(exist_ok=True)
    lettering = Lettering(font_folders=())
    for number, kind, two_rows in SAMPLES:
        rng = Random(f"{number}.")
        crop = frame(
            render_plate(number, kind, two_rows, lettering, rng), rng, 28, Backdrops(), 0.6
        )
        cv2.imwrite(str(folder / f"{crop.text}.jpg"), cv2.GaussianBlur(crop.image, (0, 0), 0.9))

    street = np.repeat(np.linspace(185, 85, 360).astype(np.uint8)[:, None], 720, axis=1)
    for (number, kind, two_rows), x, width in ((SAMPLES[0], 185, 120), (SAMPLES[2], 535, 84)):
        rng = Random(x)
        draw_car(street, x, 255, 205 - x // 6)
        set_plate(
            street,
            render_plate(number, kind, two_rows, lettering, rng).image,
            (x, 255),
            width,
            rng,
            0.1,
        )
    cv2.imwrite(str(folder.with_name("street.jpg")), cv2.GaussianBlur(street, (0, 0), 0.6))

    for name, numbers in LANES.items():
        write_clip(folder.with_name("site") / f"{name}.mp4", draw_lane(numbers, lettering))


if __name__ == "__main__":
    main()
