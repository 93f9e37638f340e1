"""A plate seen head on: layout, colours, frame, screws and dealer lettering."""

import re
from random import Random

import cv2
import numpy as np

from lpr.runtime.arrays import Grey
from lpr.runtime.text.patterns import ROW_BREAK
from lpr.train.data.synthetic.lettering import CAP, HEIGHT, TOP, Lettering, draw_emblem
from lpr.train.data.synthetic.numbers import EMBLEM, draw_text, text_of
from lpr.train.data.synthetic.sample import Sample, upright

# The networks see brightness only, so each colour is its range of grey levels.
WHITE, BLACK, RED, BLUE, YELLOW, GREEN = (
    (185, 255), (0, 60), (55, 105), (35, 95), (160, 225), (100, 165),
)  # fmt: skip
COLOURS = {  # ink on ground
    "ordinary": [(WHITE, BLACK)] * 11 + [(BLACK, WHITE)],
    "taxi": [(BLACK, WHITE)] * 3 + [(RED, WHITE), (BLACK, YELLOW), (WHITE, BLACK)],
    "electric": [(BLACK, WHITE)] * 2 + [(WHITE, BLACK)],
    "diplomatic": [(WHITE, RED), (WHITE, BLACK)],
    "trade": [(WHITE, BLUE)],
    "european": [(BLACK, WHITE)] * 3 + [(BLACK, YELLOW)],
    "american": [(BLACK, WHITE), (BLUE, WHITE), (BLUE, WHITE), (RED, WHITE), (BLACK, YELLOW)],
    "foreign": [(BLACK, WHITE)] * 3 + [(BLUE, WHITE), (RED, WHITE), (BLACK, YELLOW), (WHITE, BLUE)],
}
_SMALL_PRINT = (
    "[A-Z]{4,7} [A-Z]{3,6} (SDN BHD|MOTOR|AUTO|TRADING)",
    "(TEL|HP) 0[0-9]{2}-[0-9]{7}",
    "[A-Z][a-z]{4,8} [A-Z][a-z]{3,7}",
    "[A-Z]{5,10}",
    "[0-9]{2}-[0-9]{2}",
)
_EXPIRY, _TALLEST_PRINT = r"[01][0-9](-|\.| - )[0-3][0-9]", 14
"""A month and year, as under an Indonesian number, is the only print that may be taller."""


def stamp(canvas: Grey, mask: Grey, x: int, y: int, level: int) -> None:
    """Paint `level` through `mask`, whose top left corner goes at x, y."""
    left, top = max(-x, 0), max(-y, 0)
    area = canvas[y + top : max(y + len(mask), 0), x + left : max(x + mask.shape[1], 0)]
    alpha = mask[top : top + area.shape[0], left : left + area.shape[1]] * np.float32(1 / 255)
    area[:] = area + (np.float32(level) - area) * alpha


def _break_rows(number: str, rng: Random) -> list[str]:
    """Letters over digits, as a rule."""
    breaks = [match.start() for match in re.finditer(" ", number)]
    breaks = breaks or [match.start() for match in re.finditer("-", number)]
    breaks = [at for at in breaks if text_of(number[:at]) and text_of(number[at:])]
    if not breaks:
        return [number]
    at = breaks[(len(breaks) - 1) // 2] if rng.random() < 0.93 else breaks[-1]
    return [number[:at], number[at + 1 :]]


def _small_print(lettering: Lettering, rng: Random, height: int, width: int) -> Grey:
    pattern = _EXPIRY if height > _TALLEST_PRINT else rng.choice(_SMALL_PRINT)
    (mask,) = lettering.set_lines([draw_text(pattern, rng)], rng)
    size = (min(round(mask.shape[1] * height / CAP * 1.2), width), height)
    return cv2.resize(mask[TOP : TOP + CAP], size, interpolation=cv2.INTER_AREA)


def _paint_scenery(plate: Grey, darkest: int, rng: Random) -> None:
    height, width = plate.shape
    for _ in range(rng.choice((0, 0, 1, 2, 4))):
        x, y, reach = rng.randrange(width), rng.randrange(height), rng.randint(6, width // 2 + 6)
        points = [(rng.gauss(x, reach), rng.gauss(y, 10)) for _ in range(rng.randint(3, 9))]
        cv2.fillPoly(plate, [np.array(points, np.int32)], (rng.uniform(darkest, 255),))


def _paint_seal(
    plate: Grey, mask: Grey, x: int, y: int, levels: tuple[int, int], rng: Random
) -> None:
    """A crest or an inspection seal, in the widest gap of the row that is at x, y."""
    inked = np.flatnonzero(mask.max(axis=0) > 100)
    gaps = np.diff(inked, append=0)
    if len(inked) and (reach := min(int(gaps.max()) // 2 - 1, 7)) >= 2:
        x += int(inked[gaps.argmax()] + gaps.max() // 2)
        for share in rng.choice(((0.5,), (0.28, 0.72))):
            for radius in (reach, rng.randint(0, reach)):
                level = rng.uniform(*levels)
                cv2.circle(plate, (x, y + round(share * CAP)), radius, (level,), -1, cv2.LINE_AA)


def _with_end_emblem(mask: Grey, line: str, rng: Random) -> tuple[Grey, tuple[float, float]]:
    """The line with any emblem at either end, and the shares of its width that the text spans."""
    if EMBLEM not in (line[0], line[-1]):
        return mask, (0.0, 1.0)
    parts = [draw_emblem(rng), np.zeros((HEIGHT, rng.randint(2, 10)), np.uint8), mask]
    joined = np.hstack(parts if line[0] == EMBLEM else parts[::-1])
    share = mask.shape[1] / joined.shape[1]
    return joined, (1 - share, 1.0) if line[0] == EMBLEM else (0.0, share)


def render_plate(
    number: str, kind: str, two_rows: bool, lettering: Lettering, rng: Random
) -> Sample:
    """The plate that carries `number`."""
    lines = number.split(ROW_BREAK)
    # Narrow type among a state's name, a motto and a picture.
    american = kind == "american" and len(lines) == 1
    if two_rows and not american and len(lines) == 1:
        lines = _break_rows(number, rng)
    masks, spans = (
        lettering.set_lines([line.strip(f"{EMBLEM} ") for line in lines], rng),
        [(0.0, 1.0)] * len(lines),
    )
    for i, line in enumerate(lines):
        masks[i], spans[i] = _with_end_emblem(masks[i], line, rng)
    if american:
        masks = [cv2.resize(masks[0], None, fx=rng.uniform(0.6, 0.85), fy=1)]
    scales = [1.0] * len(masks)
    if len(masks) == 2 and rng.random() < 0.2:
        scales[0] = rng.uniform(0.75, 1.0)
        size = (max(round(masks[0].shape[1] * scales[0]), 2), round(HEIGHT * scales[0]))
        masks[0] = cv2.resize(masks[0], size)
    banded = kind in ("european", "electric") or (kind == "ordinary" and rng.random() < 0.02)
    ink, ground = (rng.randint(*c) for c in rng.choice(COLOURS.get(kind, COLOURS["ordinary"])))
    band = rng.randint(10, 18) if banded and rng.random() < 0.8 else 0
    header = rng.randint(6, 13) if kind == "foreign" and rng.random() < 0.4 else 0
    footer = rng.randint(4, 17) if rng.random() < 0.33 else 0
    pad_x = rng.randint(4, 22) if rng.random() < 0.7 else rng.randint(22, 60)
    pad_y, leading = rng.randint(4, 13), rng.choice((1, 2, 3, 3, 4, 4, 5, 6, 7, 9, 12))
    if american:
        header, footer, pad_x, pad_y = rng.randint(6, 12), rng.randint(4, 9), rng.randint(3, 16), 3
    if len(text_of(number)) <= 3:  # a short number is on a plate of the usual size
        pad_x *= 2
    text_width = max(mask.shape[1] for mask in masks)
    far_band = band if kind == "european" and rng.random() < 0.3 else 0
    width = text_width + 2 * pad_x + band + far_band
    height = round(CAP * sum(scales)) + leading * (len(masks) - 1) + 2 * pad_y + header + footer
    plate = np.full((height, width), ground, np.uint8)

    if american:
        _paint_scenery(plate, (ink + 2 * ground) // 3, rng)
    if band:
        plate[:, :band] = rng.randint(*(BLUE if kind == "european" else GREEN))
        stamp(plate, _small_print(lettering, rng, 7, band - 3), 2, height - 14, 235)
        cv2.circle(plate, (band // 2, height // 3), band // 4, (rng.randint(120, 230),), 1)
    if far_band:
        plate[:, -band:] = rng.randint(*BLUE)
        stamp(plate, _small_print(lettering, rng, 9, band - 3), width - band + 1, height - 16, 235)
    if rng.random() < 0.55:
        inset, level = rng.randint(0, 2), rng.choice((ink, ink, rng.randint(0, 255)))
        far = (width - 1 - inset, height - 1 - inset)
        cv2.rectangle(plate, (inset, inset), far, (level,), rng.randint(1, 3))
    for tall, y in ((header, 3), (footer, height - footer - rng.randint(1, 3))):
        if tall:
            mask = _small_print(lettering, rng, tall, width - 6)
            x = round((width - mask.shape[1]) * (0.5 if rng.random() < 0.7 else rng.random()))
            stamp(plate, mask, x, y, round(ink + (ground - ink) * rng.random() / 3))

    rows, y = [], pad_y + header
    align = 0.5 if rng.random() < 0.85 else rng.random()
    relief = rng.randint(0, 160) if rng.random() < 0.2 else None
    for mask, scale, span in zip(masks, scales, spans, strict=True):
        x = band + pad_x + round((text_width - mask.shape[1]) * align)
        top = y - round(TOP * scale)
        if relief is not None:  # the side of raised lettering
            stamp(plate, mask, x + rng.randint(-2, 2), top + rng.randint(-1, 2), relief)
        stamp(plate, mask, x, top, ink)
        if kind in ("american", "european") and rng.random() < 0.45:
            _paint_seal(plate, mask, x, y, (ink, ground), rng)
        start, end = span
        rows.append(upright(x + start * mask.shape[1], y, x + end * mask.shape[1], y + CAP * scale))
        y += round(CAP * scale) + leading

    if rng.random() < 0.35:
        x = rng.choice((rng.randint(3, max(pad_x, 4)), rng.randint(3, width // 3 + 3)))
        y = rng.choice((height // 2, rng.randint(3, pad_y + 6)))
        radius, level = rng.randint(1, 3), rng.choice((ink, rng.randint(60, 255)))
        for centre in ((x, y), (width - x, y)):
            cv2.circle(plate, centre, radius, (level,), -1, cv2.LINE_AA)
    if pad_x > 20 and rng.random() < 0.2:  # a sticker
        x, y = rng.choice((2, width - pad_x + 4)), rng.randint(2, height - 12)
        for i in range(rng.randint(1, 3)):
            stamp(plate, _small_print(lettering, rng, 5, pad_x - 7), x, y + 7 * i, ink)
    for _ in range(rng.choice((0, 0, 0, 0, 0, 1, 2, 5))):  # dirt and chips
        spot = (rng.randrange(width), rng.randrange(height))
        axes = (rng.randint(1, 4), rng.randint(0, 2))
        cv2.ellipse(plate, spot, axes, rng.uniform(0, 180), 0, 360, ((ground * 3 + ink) // 4,), -1)
    return Sample(plate, np.concatenate(rows), text_of(number))
