"""Draws the sample plates in examples/plates. Each file is named for its text."""

from pathlib import Path
from random import Random

import cv2

from lpr.train.synthetic.backdrops import Backdrops
from lpr.train.synthetic.camera import degrade, frame
from lpr.train.synthetic.faces import draw_face
from lpr.train.synthetic.lettering import Lettering

SAMPLES = (
    ("WXY 1234", "ordinary", False),
    ("WWW 1111", "ordinary", False),
    ("QAB 3426 P", "ordinary", True),
    ("W 1234 A", "ordinary", True),
    ("HAB 4567", "taxi", False),
    ("29-53-DC", "diplomatic", False),
)


def main() -> None:
    folder = Path(__file__).with_name("plates")
    folder.mkdir(exist_ok=True)
    lettering = Lettering(font_folders=())
    for number, kind, two_rows in SAMPLES:
        rng = Random(number)
        crop = frame(draw_face(number, kind, two_rows, lettering, rng), rng, 28, Backdrops(), 0.6)
        cv2.imwrite(str(folder / f"{crop.text}.jpg"), degrade(crop.image, 28, rng, strength=0.35))


if __name__ == "__main__":
    main()
