"""Glyphs beyond A to Z and 0 to 9, from whichever of the machine's fonts have them."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lpr.runtime.arrays import Grey
from lpr.runtime.io.fonts import characters_in

_SIZE = 64
_FONTS_FOR_EACH = 24
_WIDEST = 0.68
"""Of the capitals' height. A plate squeezes a wide character into the same cell as the rest."""


@lru_cache(maxsize=64)
def _open(path: Path) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, _SIZE)


def _render(path: Path, text: str) -> Grey:
    """With its baseline two thirds of the way down."""
    canvas = Image.new("L", (3 * _SIZE, 3 * _SIZE))
    ImageDraw.Draw(canvas).text((_SIZE, 2 * _SIZE), text, 255, _open(path), anchor="ls")
    return np.asarray(canvas)


def fonts_with(characters: str, paths: Sequence[Path]) -> dict[str, list[Path]]:
    """By character, some of the fonts that have it. One that no font has is left out."""
    found: dict[str, list[Path]] = {}
    for path in paths:
        if wanted := "".join(c for c in characters if len(found.get(c, ())) < _FONTS_FOR_EACH):
            for character in characters_in(path, wanted):
                found.setdefault(character, []).append(path)
    return found


def draw_glyph(path: Path, cluster: str, top: int, cap: int, height: int) -> Grey:
    """A character with its marks, as tall as the capitals: plates leave no room above or below."""
    image = _render(path, cluster)
    x, y, wide, tall = cv2.boundingRect((image > 40).astype(np.uint8))
    if tall < 0.35 * _SIZE:  # a dot or a bar, such as the Arabic zero, keeps its place in the line
        y, tall = round(1.28 * _SIZE), round(0.72 * _SIZE)
    width = max(round(cap * min(0.8 * wide / tall, _WIDEST)), 2)
    ink = image[y : y + tall, x : x + max(wide, 1)]
    glyph = cv2.resize(ink, (width, cap), interpolation=cv2.INTER_AREA)
    return np.pad(glyph, ((top, height - top - cap), (0, 0)))
