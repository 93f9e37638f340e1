"""A line of text as a picture, in any script."""

import logging
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lpr.runtime.arrays import Grey
from lpr.runtime.io import fonts

_FONT_SIZE = 30
"""In pixels, at which a font is about as tall as OpenCV's own at a scale of 1."""
log = logging.getLogger(__name__)


def draw_caption(text: str, scale: float) -> Grey:
    """White ink on black. A character that no font has is written as its code, like U+4EAC."""
    others = "".join(sorted({character for character in text if not character.isascii()}))
    if not others or not (font := _font_for(others)):
        return _in_ascii("".join(c if c.isascii() else f"<U+{ord(c):04X}>" for c in text), scale)
    opened = ImageFont.truetype(str(font), round(_FONT_SIZE * scale))
    left, top, right, bottom = map(round, opened.getbbox(text))
    canvas = Image.new("L", (right - left + 4, bottom - top + 4))
    ImageDraw.Draw(canvas).text((2 - left, 2 - top), text, 255, opened)
    return np.asarray(canvas)


def _in_ascii(text: str, scale: float) -> Grey:
    face, thickness = cv2.FONT_HERSHEY_SIMPLEX, max(round(2 * scale), 1)
    (width, height), descent = cv2.getTextSize(text, face, scale, thickness)
    canvas = np.zeros((height + 2 + descent, width), np.uint8)
    cv2.putText(canvas, text, (0, height + 2), face, scale, (255,), thickness, cv2.LINE_AA)
    return canvas


@lru_cache(maxsize=1024)
def _font_for(characters: str) -> Path | None:
    found = next(
        (f for f in _all_fonts() if fonts.characters_in(f, characters) == characters), None
    )
    if not found:
        _advise(fonts.packages_for(characters))
    return found


@cache
def _advise(packages: str) -> None:
    """Once, and not for every plate."""
    log.warning(
        "no font has some of a plate's characters, so they are drawn as codes; install %s", packages
    )


@cache
def _all_fonts() -> list[Path]:
    """Those with the digits and letters that the rest of a caption needs, plain ones first."""
    usable = [
        f for f in fonts.find_fonts(fonts.FONT_FOLDERS) if fonts.characters_in(f, "0A") == "0A"
    ]
    return sorted(usable, key=lambda font: ("sans" not in font.name.lower(), len(font.name)))
