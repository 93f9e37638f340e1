"""What a camera and a plate finder do to a plate: angle, framing, light, blur, noise, JPEG."""

import math
from dataclasses import replace
from random import Random

import cv2
import numpy as np

from lpr.runtime.arrays import Array, Grey, Quads
from lpr.runtime.pipeline.preprocess import side_lengths
from lpr.train.data.synthetic.backdrops import Backdrops
from lpr.train.data.synthetic.sample import Sample, upright

STEEPEST = 36
"""Degrees of roll in a crop. In a frame, the finder's corners take out more than this."""
_NOISE = np.random.default_rng(0).standard_normal((512, 1024), np.float32)
_JPEG, _WEBP = (".jpg", cv2.IMWRITE_JPEG_QUALITY), (".webp", cv2.IMWRITE_WEBP_QUALITY)
_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)


def text_height(rows: Quads) -> float:
    return min(side_lengths(row)[1] for row in rows)


def detail_size(sample: Sample) -> float:
    """The text's height, or less for narrow lettering: what blur must be measured against."""
    pitch = sum(side_lengths(row)[0] for row in sample.rows) / len(sample.text)
    return min(text_height(sample.rows), 1.45 * pitch)


def project(points: Array, matrix: Array) -> Array:
    return cv2.perspectiveTransform(points.reshape(1, -1, 2), matrix).reshape(points.shape)


def pose(height: int, width: int, rng: Random, strength: float, turn: float = 0.0) -> Array:
    """A view from the side and from above, about the picture's centre, rolled by about `turn`."""
    spread = strength * (0.2 if rng.random() < 0.25 else 0.07)
    roll, rise, lean = (
        rng.gauss(turn, spread * 0.7),
        rng.gauss(0, spread),
        rng.gauss(0, 0.09 * strength),
    )
    squeeze = rng.uniform(1 - 0.35 * strength, 1 + 0.1 * strength)
    cos, sin = math.cos(roll), math.sin(roll)
    tilt = (rng.gauss(0, 0.08 * strength) / width, rng.gauss(0, 0.04 * strength) / height)
    view = np.array([[squeeze * cos, lean - sin, 0], [squeeze * (sin + rise), cos, 0], [*tilt, 1]])
    return view @ np.array([[1, 0, -width / 2], [0, 1, -height / 2], [0, 0, 1]])


def random_turn(rng: Random) -> float:
    """In radians: as a rule none, but one crop in ten is from a steeply mounted camera."""
    return math.radians(rng.uniform(-STEEPEST, STEEPEST)) if rng.random() < 0.1 else 0.0


def frame(
    plate: Sample,
    rng: Random,
    text_px: float,
    backdrops: Backdrops | None,
    strength: float = 1.0,
    turn: float = 0.0,
) -> Sample:
    """A crop of `plate` at an angle, with characters `text_px` tall.

    The crop runs from clipping the characters to well outside the plate. Without `backdrops`,
    as for a photograph that has its own, the picture's edge is extended.
    """
    height, width = plate.image.shape
    scale = text_px / text_height(plate.rows)
    matrix = np.diag([scale, scale, 1]) @ pose(height, width, rng, strength, turn)
    text = project(plate.rows, matrix).reshape(-1, 2)
    whole = project(upright(0, 0, width, height), matrix)[0]
    inner = np.concatenate([-text.min(axis=0), text.max(axis=0)])
    outer = np.concatenate([-whole.min(axis=0), whole.max(axis=0)])
    style = rng.random()
    if style < 0.25:
        reach = inner + [rng.uniform(-0.08, 0.45) * text_px for _ in range(4)]
        if style < 0.03:  # it takes the characters' heads or feet off
            reach[rng.choice((1, 3))] -= rng.uniform(0, 0.25) * text_px
    elif style < 0.55 or backdrops is None:
        reach = inner + (outer - inner) * [rng.uniform(0.2, 1.1) for _ in range(4)]
    else:
        slack = text_px * (0.6 if style < 0.85 else 2.0 if style < 0.96 else 4.0)
        reach = outer + [rng.uniform(-0.1, 1) * slack for _ in range(4)]
    size = (max(round(reach[0] + reach[2]), 8), max(round(reach[1] + reach[3]), 8))
    matrix = np.array([[1, 0, reach[0]], [0, 1, reach[1]], [0, 0, 1]]) @ matrix

    source = cv2.GaussianBlur(plate.image, (0, 0), 0.36 / scale) if scale < 0.8 else plate.image
    # OpenCV puts whole coordinates at pixel centres; regions put them at pixel corners.
    shift = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    centred = np.linalg.inv(shift) @ matrix @ shift
    image = cv2.warpPerspective(source, centred, size, borderMode=cv2.BORDER_REPLICATE)
    if backdrops is not None:
        cover = cv2.warpPerspective(np.ones(source.shape, np.float32), centred, size)
        image = cv2.blendLinear(image, backdrops.draw(size[1], size[0], rng), cover, 1 - cover)
    return replace(plate, image=image, rows=project(plate.rows, matrix))


def noise(shape: tuple[int, ...], rng: Random) -> Array:
    y, x = rng.randrange(256), rng.randrange(256)
    patch = _NOISE[y : y + shape[0], x : x + shape[1]]
    return patch if patch.shape == shape else cv2.resize(patch, shape[::-1])


def _light(image: Array, rng: Random) -> Array:
    """Uneven light, a shadow with an edge, and glare."""
    height, width = image.shape
    if rng.random() < 0.5:
        image = image * np.exp(
            cv2.resize(noise((2, 4), rng), (width, height)) * rng.uniform(0, 0.35)
        )
    if rng.random() < 0.2:
        angle = rng.gauss(0, 0.15) if rng.random() < 0.7 else rng.uniform(0, 2 * math.pi)
        xs = (np.arange(width, dtype=np.float32) - rng.uniform(0, width)) * math.sin(angle)
        ys = (np.arange(height, dtype=np.float32) - rng.uniform(0.2, 0.7) * height) * math.cos(
            angle
        )
        lit = np.clip((xs + ys[:, None]) / rng.uniform(0.5, 5), 0, 1)
        depth = rng.uniform(0.3, 0.82)
        image = image * (1 - depth + depth * lit)
    if rng.random() < 0.15:
        glare = cv2.resize(noise((3, 5), rng), (width, height), interpolation=cv2.INTER_CUBIC)
        image = image + np.maximum(glare, 0) * rng.uniform(10, 55)
    return image


def _blur(image: Array, text_px: float, rng: Random, strength: float) -> Array:
    """Defocus or motion, in proportion to the characters so that they stay legible."""
    budget = text_px * strength
    if rng.random() < 0.22:
        length = rng.uniform(0.08, 0.4) * budget
        angle = rng.gauss(0, 0.5) if rng.random() < 0.6 else rng.uniform(0, math.pi)
        half = math.ceil(length / 2) + 1
        kernel = np.zeros((2 * half + 1, 2 * half + 1), np.float32)
        for t in np.linspace(-length / 2, length / 2, 9).tolist():
            kernel[round(half + t * math.sin(angle)), round(half + t * math.cos(angle))] += 1 / 9
        image = cv2.filter2D(image, -1, kernel)
        budget *= 0.6
    sigma = budget * (rng.uniform(0.04, 0.105) if rng.random() < 0.55 else rng.uniform(0, 0.04))
    return cv2.GaussianBlur(image, (0, 0), sigma) if sigma > 0.3 else image


def degrade(image: Grey, text_px: float, rng: Random, strength: float = 1.0) -> Grey:
    """The picture under bad light, through a cheap lens, sensor and codec."""
    light = _light(image.astype(np.float32), rng)
    if text_px > 12 and rng.random() < 0.08:  # under an infrared lamp, what is bright spreads
        light += (cv2.dilate(light, np.ones((3, 3))) - light) * rng.uniform(0, min(text_px / 28, 1))
    if rng.random() < 0.04:  # a camera's noise filter leaves a trace of the frame before
        step = [round(rng.gauss(0, spread * text_px * strength)) for spread in (0.12, 0.2)]
        light += (np.roll(light, step, axis=(0, 1)) - light) * rng.uniform(0.15, 0.4)
    light = _blur(light, text_px, rng, strength)
    if rng.random() < 0.25:  # cameras sharpen, which leaves halos
        amount = rng.uniform(0.4, 1.6)
        soft = cv2.GaussianBlur(light, (0, 0), rng.uniform(0.8, 1.8))
        light = cv2.addWeighted(light, 1 + amount, soft, -amount, 0)
    exposure = (
        rng.uniform(1.1, 1 + 1.1 * strength) if rng.random() < 0.2 else rng.uniform(0.8, 1.05)
    )
    contrast = rng.uniform(1 - 0.82 * strength, 1)
    if unlit := text_px > 11 and rng.random() < 0.05:  # only a few grey levels are left
        contrast = rng.uniform(0.07, 0.2)
    floor = (1 - contrast) * rng.random() ** (6 if unlit else 2)
    curve = (floor + contrast * _LEVELS ** math.exp(rng.gauss(0, 0.3))) * 255
    light = cv2.LUT(np.clip(light * exposure, 0, 255).astype(np.uint8), curve)
    grain = noise(light.shape, rng)
    if rng.random() < 0.5:
        grain = cv2.blur(grain, (2, 2)) * 1.5
    noisiness = rng.uniform(0.2, 0.5) if rng.random() < 0.06 else rng.random() ** 2 * 0.2 * strength
    light = light + grain * (noisiness * float(light.std()) + 0.4)
    image = np.clip(light, 0, 255).astype(np.uint8)
    if rng.random() < 0.6:
        worst = 25 if text_px > 14 and contrast > 0.45 and strength > 0.8 else 60
        # WebP smears as H.264 does, where JPEG leaves blocks.
        kind, option = _WEBP if contrast > 0.4 and rng.random() < 0.16 else _JPEG
        _, packed = cv2.imencode(kind, image, [option, rng.randint(85 if unlit else worst, 95)])
        image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE))
    if text_px > 14 and rng.random() < 0.1 * strength:  # enlarged from fewer pixels
        scale = rng.uniform(10, 14) / text_px
        small = cv2.resize(image, None, fx=scale, fy=scale)
        how = rng.choice((cv2.INTER_NEAREST_EXACT, cv2.INTER_LINEAR, cv2.INTER_CUBIC))
        image = cv2.resize(small, image.shape[::-1], interpolation=how)
    return image
