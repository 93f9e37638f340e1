"""Patches of real scenes for the plate finder, with plates, signs and captions set into them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from random import Random

import cv2
import numpy as np

from lpr.dataset.labels import LabelledFrame
from lpr.runtime.arrays import Array, Grey
from lpr.runtime.io.images import load_grey
from lpr.runtime.pipeline.boxes import Box, area, bounds, centre, clipped, cover, grown
from lpr.runtime.pipeline.crop_filter import CropFilter
from lpr.runtime.pipeline.network import as_batch
from lpr.runtime.pipeline.preprocess import side_lengths, straighten, stretch
from lpr.train.data.real import FAVOUR
from lpr.train.data.synthetic.camera import degrade
from lpr.train.data.synthetic.generator import Generator
from lpr.train.data.synthetic.lettering import CAP
from lpr.train.data.synthetic.occlusion import paint_over, post
from lpr.train.data.synthetic.plates import stamp
from lpr.train.data.synthetic.sample import section, upright
from lpr.train.data.synthetic.scene import draw_collage, set_plate
from lpr.train.data.synthetic.signs import draw_sign_text, render_sign

PATCH = (160, 224)
NARROWEST, WIDEST = 13, 180
"""The plate widths that the finder learns, in its input's pixels."""
STEEPEST = 50
"""Degrees by which a patch may be turned."""
KEPT_PIXELS = 500_000_000
"""Frames past this are decoded each time that they are drawn."""
_MOST_PLATES = 8
_LOOK_ALIKES = 0.015
"""Of patches, with a sign; and as many with a caption. At the finder's scale a Malaysian plate is
white letters on a black bar, so with many more it learns to miss those. Later stages see better."""
_BARE, _ON_A_PANEL = 0.25, 0.45
"""Of the plates that are set into a patch: with no edge, and on plain bodywork, as on a van."""


def _log_uniform(low: float, high: float, rng: Random) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


@dataclass
class SceneBatches:
    """Like Batches, for the plate finder. `crops` are real plates to set into the scenes."""

    frames: Sequence[LabelledFrame]
    crops: Sequence[Grey]
    generator: Generator
    favour: Sequence[str]
    size: int
    seed: int
    kept_pixels: int | None = None

    def __post_init__(self) -> None:
        self._kept: dict[int, Grey] = {}
        room = self.kept_pixels or KEPT_PIXELS
        for index, frame in enumerate(self.frames):  # all of them, so that a bad file shows now
            image = load_grey(frame.path)
            if (room := room - image.size) >= 0:
                self._kept[index] = image
        favour = tuple(self.favour)
        shares = (FAVOUR if frame.source.startswith(favour) else 1 for frame in self.frames)
        self._weights = list(accumulate(shares))

    def __getitem__(self, step: int) -> tuple[Array, Array, Array]:
        """Patches, their plates' corners padded with zeros, and no flags."""
        rng = Random(f"{self.seed}/{step}")
        images, targets = [], np.zeros((self.size, _MOST_PLATES, 4, 2), np.float32)
        for target in targets:
            image, plates = self.draw(rng)
            images.append(image)
            for place, corners in zip(target, plates, strict=False):
                place[:] = corners
        most = max(int(targets.any(axis=(0, 2, 3)).sum()), 1)
        return as_batch(images), targets[:, :most], np.empty((self.size, 0), np.float32)

    def draw(self, rng: Random) -> tuple[Grey, list[Array]]:
        """A patch, and the corners of each plate in it."""
        turn = math.radians(
            rng.uniform(-STEEPEST, STEEPEST) if rng.random() < 0.2 else rng.gauss(0, 2.5)
        )
        drawn = rng.random() < 0.06  # so that a drawing of a plate, as in the samples, is found too
        image, plates = (draw_collage(*PATCH, rng), []) if drawn else self._real_patch(turn, rng)
        if drawn or rng.random() < 0.15:  # seldom, since a plate is as a rule on a vehicle
            width = _log_uniform(NARROWEST + 3, 150, rng)
            if at := _free_place(width, plates, rng):
                plates.append(self._set_plate(image, at, width, turn, rng, not plates))
        if plates and rng.random() < 0.14:
            _shorten(image, rng.choice(plates), rng)
        if plates and rng.random() < 0.12:
            self._set_neighbour(image, plates, turn, rng)
        if plates and rng.random() < 0.1:
            x0, y0, x1, y1 = bounds(rng.choice(plates))
            x, width = rng.uniform(x0, x1), (x1 - x0) * rng.uniform(0.03, 0.1)
            outline = post(x - width, x + width, (y0 + y1) / 2, PATCH[0], rng)
            image = paint_over(image, outline, self.generator.backdrops, rng)
        if rng.random() < _LOOK_ALIKES:
            self._set_sign(image, plates, turn, rng)
        if plates and rng.random() < 0.06:  # the shadow of a bumper or a boot's lid
            edge = max(round(centre(bounds(rng.choice(plates)))[1] + rng.gauss(0, 2)), 0)
            image[:edge] = image[:edge] * rng.uniform(0.2, 0.5)
        if rng.random() < 0.55:
            image = cv2.convertScaleAbs(image, alpha=rng.uniform(0.7, 1.25))
        else:
            image = degrade(image, rng.uniform(3, 12), rng, strength=rng.uniform(0.2, 0.9))
        if rng.random() < _LOOK_ALIKES:  # last, since a camera writes on its finished picture
            self._set_caption(image, plates, rng)
        return image, plates

    def _real_patch(self, turn: float, rng: Random) -> tuple[Grey, list[Array]]:
        (index,) = rng.choices(range(len(self.frames)), cum_weights=self._weights)
        frame = self.frames[index]
        image = self._kept[index] if index in self._kept else load_grey(frame.path)
        image, found = _cut(image, [plate.box for plate in frame.plates], turn, rng)
        plates = []
        for corners in found:
            box, (width, _), fate = bounds(corners), side_lengths(corners), rng.random()
            if width < NARROWEST * 0.75 or area(clipped(box, PATCH)) < 0.45 * area(box):
                continue
            if fate < 0.38:  # so that the car around a plate is not enough
                paint_out(image, box, rng)
            if 0.1 < fate < 0.38:
                corners = self._set_plate(
                    image, centre(box), width * rng.uniform(0.9, 1.3), turn, rng, len(found) == 1
                )
            if fate > 0.1:
                plates.append(corners)
        return image, plates

    def _plate(self, rng: Random) -> tuple[Grey, bool]:
        """A plate's picture, and whether it is a photograph."""
        if self.crops and rng.random() < 0.5:
            return rng.choice(self.crops), True
        return self.generator.clean_plate(rng, 0.25).image, False

    def _set_plate(
        self,
        image: Grey,
        at: tuple[float, float],
        width: float,
        turn: float,
        rng: Random,
        alone: bool,
    ) -> Array:
        """Only a plate that is `alone` gets a panel, which could cover another."""
        if alone and rng.random() < _ON_A_PANEL:
            reach = np.array([rng.uniform(0.6, 1.6), rng.uniform(0.35, 0.9)]) * width
            near, far = np.array([at - reach, at + reach], int).tolist()
            cv2.rectangle(image, near, far, (rng.randint(30, 240),), -1)
        if rng.random() < _BARE and width > 2 * NARROWEST:
            return self._set_bare_number(image, at, width, turn, rng)
        plate, real = self._plate(rng)
        if not real and plate.shape[1] < 2.2 * len(plate):
            width *= 0.75
        return set_plate(
            image, plate, at, max(round(width), NARROWEST), rng, 0.4 if real else 0.9, turn
        )

    def _set_bare_number(
        self, image: Grey, at: tuple[float, float], width: float, turn: float, rng: Random
    ) -> Array:
        """Light characters on a dark bumper, with no edge to show where the plate ends."""
        sample = self.generator.clean_plate(rng, 0.2)
        text = bounds(sample.rows.reshape(-1, 2))
        x0, y0, x1, y1 = clipped(grown(text, 0.02, 0.08), sample.image.shape)
        number = sample.image[y0:y1, x0:x1]
        number = cv2.absdiff(number, np.full_like(number, np.median(sample.image)))
        spare = max(round(3 * CAP * rng.random() - number.shape[1] / 2), CAP // 4)
        number = np.pad(number, ((CAP // 6,) * 2, (spare,) * 2))
        ink = np.zeros_like(image)
        corners = set_plate(ink, number, at, round(width), rng, 0.6, turn)
        bumper = CropFilter(margin_x=rng.uniform(0.3, 5), margin_y=rng.uniform(0.1, 1.5))
        shade = np.ones(image.shape, np.float32)
        outline = bumper.enlarge(corners[None])[0].round().astype(np.int32)
        cv2.fillConvexPoly(shade, outline, (rng.uniform(0.05, 0.35),))
        image[:] = np.maximum(image * cv2.blur(shade, (rng.randint(1, 9),) * 2), ink)
        return corners

    def _set_neighbour(self, image: Grey, plates: list[Array], turn: float, rng: Random) -> None:
        """A second plate that touches the first, as on a lorry that crosses borders."""
        a, b, c, d = corners = rng.choice(plates)
        (width, height), (plate, _) = side_lengths(corners), self._plate(rng)
        if rng.random() < 0.7:
            apart = (height + width * len(plate) / plate.shape[1]) / 2 + rng.uniform(0, 3)
            step = (d - a + c - b) / 2 * apart / max(height, 1)
        else:
            step = (b - a) * rng.uniform(1, 1.1)
        x, y = corners.mean(axis=0) + step * rng.choice((1, 1, -1))
        if width > 2 * NARROWEST and 0 < x < PATCH[1] and 0 < y < PATCH[0]:
            plates.append(set_plate(image, plate, (x, y), round(width), rng, 0.1, turn))

    def _set_sign(self, image: Grey, plates: Sequence[Array], turn: float, rng: Random) -> None:
        board = render_sign(self.generator.lettering, False, rng).image
        width = _log_uniform(NARROWEST + 6, 170, rng)
        if at := _free_place(width, plates, rng, len(board) / board.shape[1]):
            if rng.random() < 0.3:
                _paste(image, board, at, width)
            else:
                set_plate(image, board, at, round(width), rng, rng.random(), turn)

    def _set_caption(self, image: Grey, plates: Sequence[Array], rng: Random) -> None:
        """A camera's name or clock: on a bar, or outlined."""
        if rng.random() < 0.3:
            return self._set_outlined_text(image, plates, rng)
        bar = render_sign(self.generator.lettering, True, rng).image
        width = bar.shape[1] * _log_uniform(4, 24, rng) / CAP
        if at := _free_place(width, plates, rng, len(bar) / bar.shape[1]):
            _paste(image, bar, at, width)
        return None

    def _set_outlined_text(self, image: Grey, plates: Sequence[Array], rng: Random) -> None:
        _, mask = draw_sign_text(self.generator.lettering, True, rng)
        scale = _log_uniform(4, 26, rng) / CAP
        mask = stretch(mask, round(len(mask) * scale), max(round(mask.shape[1] * scale), 1))
        x, y = rng.randint(-10, PATCH[1] - 30), rng.randint(-2, PATCH[0] - len(mask))
        place = clipped((x, y, x + mask.shape[1], y + len(mask)), PATCH)
        if area(place) and not any(cover(place, bounds(corners)) for corners in plates):
            stamp(image, cv2.dilate(mask, np.ones((3, 3), np.uint8)), x, y, 0)
            stamp(image, mask, x, y, rng.randint(235, 255))


def _shorten(image: Grey, corners: Array, rng: Random) -> None:
    """Blank both ends of a plate, so that it shows only two or three characters."""
    if side_lengths(corners)[0] > 2.5 * NARROWEST:
        inner = CropFilter(margin_x=-0.12, margin_y=-0.12).enlarge(corners[None])[0]
        ground, kept = float(np.median(straighten(image, inner, 8, 24))), rng.uniform(0.13, 0.25)
        for span in ((0, 0.5 - kept), (0.5 + kept, 1)):
            cv2.fillConvexPoly(image, section(inner, *span).round().astype(np.int32), (ground,))


def _free_place(
    width: float, plates: Sequence[Array], rng: Random, aspect: float = 0.7
) -> tuple[float, float] | None:
    """The centre for something `width` wide and `aspect` times as tall, clear of every plate."""
    for _ in range(3):
        x, y = rng.uniform(0.1, 0.9) * PATCH[1], rng.uniform(0.08, 0.92) * PATCH[0]
        half_width, half_height = 0.6 * width, 0.7 * aspect * width
        room = (x - half_width, y - half_height, x + half_width, y + half_height)
        if not any(cover(room, bounds(corners)) for corners in plates):
            return x, y
    return None


def _paste(image: Grey, picture: Grey, at: tuple[float, float], width: float) -> None:
    """Level, and at its own brightness."""
    tall = max(round(len(picture) * width / picture.shape[1]), 3)
    picture = stretch(picture, tall, round(width))
    x, y = round(at[0] - width / 2), round(at[1] - tall / 2)
    x0, y0, x1, y1 = clipped((x, y, x + picture.shape[1], y + tall), PATCH)
    image[y0:y1, x0:x1] = picture[y0 - y : y1 - y, x0 - x : x1 - x]


def _cut(image: Grey, boxes: Sequence[Box], turn: float, rng: Random) -> tuple[Grey, list[Array]]:
    """A patch, as a rule around a plate brought to a random size, and each box's corners in it."""
    tall, wide = image.shape
    widths = [box[2] - box[0] for box in boxes]
    if boxes and rng.random() < 0.7:
        (box,) = rng.choices(boxes, [min(width, 50) + 1 for width in widths])
        own = max(box[2] - box[0], 1)
        wanted = _log_uniform(NARROWEST, WIDEST if rng.random() < 0.7 else 50, rng)
        scale = min(wanted / own, 1.8 if own > 30 else 1.2)
        slack = max(PATCH[1] - own * scale * 0.7, 0) / 2, max(PATCH[0] - own * scale / 2, 0) / 2
        x, y = (v + rng.uniform(-s, s) / scale for v, s in zip(centre(box), slack, strict=True))
    else:
        scale = min(_log_uniform(0.25, 1.4, rng), WIDEST / max([*widths, 1]))
        x, y = rng.uniform(0.1, 0.9) * wide, rng.uniform(0.1, 0.9) * tall
    if rng.random() < 0.85:  # keep the patch on the picture, but for the odd canvas's edge
        scale = max(scale, min(PATCH[1] / wide, WIDEST / max([*widths, 1])))
        reach_x, reach_y = min(PATCH[1] / scale, wide) / 2, min(PATCH[0] / scale, tall) / 2
        x, y = min(max(x, reach_x), wide - reach_x), min(max(y, reach_y), tall - reach_y)
    if scale < 0.6:
        image = stretch(image, max(round(tall * scale), 1), max(round(wide * scale), 1))
    flipped = rng.random() < 0.25
    matrix: Array = cv2.getRotationMatrix2D((0, 0), -math.degrees(turn), scale)
    matrix[:, 0] *= math.exp(rng.gauss(0, 0.12)) * (-1 if flipped else 1)
    matrix[:, 2] = np.array(PATCH[::-1]) / 2 - matrix[:, :2] @ (x, y)
    shrunk = matrix * (wide / image.shape[1], tall / len(image), 1)
    shrunk[:, 2] += shrunk[:, :2].sum(axis=1) / 2 - 0.5  # OpenCV counts from pixel centres
    patch = cv2.warpAffine(image, shrunk, PATCH[::-1], borderValue=(rng.choice((114, 114, 60, 0)),))
    clockwise = [1, 0, 3, 2] if flipped else [0, 1, 2, 3]
    return patch, [upright(*box)[0, clockwise] @ matrix[:, :2].T + matrix[:, 2] for box in boxes]


def paint_out(image: Grey, box: Box, rng: Random) -> None:
    """Cover a plate with one grey, or with its surroundings blended across it."""
    x0, y0, x1, y1 = clipped((box[0] - 2, box[1] - 2, box[2] + 2, box[3] + 2), image.shape)
    part = image[y0:y1, x0:x1]
    if rng.random() < 0.3:
        part[:] = rng.choice((0, 128, int(part.mean())))
    else:
        part[:] = cv2.resize(cv2.blur(part[[0, -1]], (9, 1)), part.shape[::-1])
