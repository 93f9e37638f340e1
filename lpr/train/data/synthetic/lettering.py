"""Glyphs from the machine's fonts and the stroke typefaces, set into lines of text."""

import logging
import re
import string
from collections.abc import Sequence
from pathlib import Path
from random import Random

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lpr.runtime.arrays import Array, Grey
from lpr.runtime.io.fonts import FONT_FOLDERS, find_fonts
from lpr.runtime.text.alphabet import LATIN, clusters, in_capitals, is_readable
from lpr.train.data.synthetic.numbers import EMBLEM, SERIF_ONE, STACK
from lpr.train.data.synthetic.scripts import draw_glyph, fonts_with
from lpr.train.data.synthetic.strokes import draw_typeface

TOP, CAP, HEIGHT = 2, 28, 38
"""A line of text is HEIGHT pixels tall; its capitals span CAP of them, from row TOP."""
MAX_FONTS = 400
_CAPITALS = "".join(sorted(LATIN.characters, key=str.isdigit))  # letters, then digits
_WARPS = 4
_STROKE_TYPEFACES = 120
_REAL_SHARE = 0.36
_ENOUGH_GLYPHS = 3

Typeface = dict[str, list[Grey]]
log = logging.getLogger(__name__)


def _trim(glyph: Grey) -> Grey:
    inked = np.flatnonzero(glyph.max(axis=0) > 40)
    return glyph[:, inked[0] : inked[-1] + 1] if len(inked) else glyph[:, :1]


def _render_font(path: Path) -> dict[str, Grey]:
    """Every letter and digit, scaled so that all fonts are about equally wide."""
    size = 96
    font = ImageFont.truetype(path, size)
    cap = max(-font.getbbox("H", anchor="ls")[1], 8)
    large = {}
    for character in _CAPITALS + string.ascii_lowercase:
        canvas = Image.new("L", (2 * size, round(cap * HEIGHT / CAP)))
        origin = (size // 4, cap * (TOP + CAP) / CAP)
        ImageDraw.Draw(canvas).text(origin, character, fill=255, font=font, anchor="ls")
        large[character] = _trim(np.asarray(canvas))
    scale = 0.6 * CAP / np.mean([large[character].shape[1] for character in "0368BHNRS"])
    return {
        character: cv2.resize(
            glyph, (max(round(glyph.shape[1] * scale), 1), HEIGHT), interpolation=cv2.INTER_AREA
        )
        for character, glyph in large.items()
    }


def _shapes(glyphs: dict[str, Grey]) -> Array:
    """A unit vector for each capital's rough shape."""
    cells = [_trim(glyphs[character])[TOP : TOP + CAP] for character in _CAPITALS]
    small = np.array([cv2.resize(cell, (6, 9), interpolation=cv2.INTER_AREA) for cell in cells])
    vectors = small.reshape(len(cells), -1).astype(float)
    vectors -= vectors.mean(axis=1, keepdims=True)
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6)


def _warp(glyph: Grey, rng: Random) -> Grey:
    """The glyph bent a little and made bolder or thinner, as another maker would cut it."""
    padded = np.pad(glyph, ((0, 0), (3, 3)))
    height, width = padded.shape
    knots = np.array([rng.gauss(0, 0.65) for _ in range(24)], np.float32).reshape(4, 3, 2)
    knots[[0, -1], :, 1] *= 0.3
    flow = cv2.resize(knots, (width, height), interpolation=cv2.INTER_CUBIC)
    flow += np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    soft = cv2.GaussianBlur(cv2.remap(padded, flow[..., 0], flow[..., 1], 1), (0, 0), 0.8)
    edge = rng.uniform(80, 140)
    return _trim(np.clip((soft - edge) * 2.2 + 128, 0, 255).astype(np.uint8))


class Lettering:
    """Sets text in a random typeface."""

    def __init__(self, font_folders: Sequence[Path] = FONT_FOLDERS) -> None:
        rng = Random(0)
        drawn = [draw_typeface(rng, TOP, CAP, HEIGHT) for _ in range(_STROKE_TYPEFACES)]
        self._strokes = [{c: [_trim(glyph)] for c, glyph in typeface.items()} for typeface in drawn]
        block = np.mean([_shapes(typeface) for typeface in drawn[:20]], axis=0)
        self._paths = find_fonts(font_folders)
        rng.shuffle(self._paths)
        self._fonts_with: dict[str, list[Path]] = {}
        self._others: Typeface = {}
        self._unlike_plates: set[Path] = set()
        self._fonts: list[Typeface] = []
        self._weights: list[float] = []
        self._real: list[Typeface] = []
        for path in self._paths:
            try:
                glyphs = _render_font(path)
            except OSError as error:
                log.warning("%s: font skipped (%s)", path, error)
                continue
            # Symbol, script and hairline fonts are unlike block capitals, and would mislead.
            likeness = float((_shapes(glyphs) * block).sum(axis=1).mean())
            if likeness > 0.45 and glyphs["H"][TOP : TOP + CAP].mean() > 58:
                self._weights.append((likeness - 0.35) ** 2)
                self._fonts.append(
                    {c: [g, *(_warp(g, rng) for _ in range(_WARPS))] for c, g in glyphs.items()}
                )
            else:
                self._unlike_plates.add(path)
            if len(self._fonts) == MAX_FONTS:
                break
        if font_folders:
            log.info("%d usable fonts", len(self._fonts))

    def add_characters(self, characters: str) -> str:
        """Find fonts for characters beyond A to Z and 0 to 9. Returns those that none has."""
        plain = [path for path in self._paths if path not in self._unlike_plates]
        self._fonts_with |= fonts_with(characters, plain)
        # A font for one script may have odd Latin letters, or none.
        rest = [path for path in self._paths if path in self._unlike_plates]
        self._fonts_with |= fonts_with(self._lacking(characters), rest)
        return self._lacking(characters)

    def _lacking(self, text: str) -> str:
        return "".join(c for c in text if not c.isascii() and c not in self._fonts_with)

    def can_set(self, text: str) -> bool:
        return not self._lacking(text)

    def _other_glyphs(self, cluster: str) -> list[Grey]:
        """They are drawn when first needed, since a script has too many clusters to list."""
        if cluster not in self._others:
            rng, (base, *marks) = Random(cluster), (self._fonts_with[c] for c in cluster)
            paths = [path for path in base if all(path in fonts for fonts in marks)] or base
            drawn = [draw_glyph(path, cluster, TOP, CAP, HEIGHT) for path in paths]
            self._others[cluster] = drawn + [_warp(g, rng) for g in drawn for _ in range(_WARPS)]
        return self._others[cluster]

    def add_real(self, typeface: Typeface) -> None:
        """Use glyphs cut from photographs too. Stroke glyphs make up for characters with few."""
        if len(typeface) >= len(_CAPITALS) / 2:
            self._real.append({})
            for character in _CAPITALS:
                glyphs = typeface.get(character, [])
                spare = self._strokes[: max(_ENOUGH_GLYPHS - len(glyphs), 0)]
                self._real[-1][character] = glyphs + [drawn[character][0] for drawn in spare]

    def _pick(self, rng: Random, needs_font: bool) -> Typeface:
        if self._real and not needs_font and rng.random() < _REAL_SHARE:
            return rng.choice(self._real)
        if self._fonts and (needs_font or rng.random() < 0.58):
            return rng.choices(self._fonts, self._weights)[0]
        return rng.choice(self._strokes)

    def set_lines(self, lines: Sequence[str], rng: Random, fonts_only: bool = False) -> list[Grey]:
        """An ink mask for each line, all in one style."""
        needs_font = fonts_only or any(line != line.upper() for line in lines)
        mixed = rng.random() < 0.25 and not fonts_only
        typefaces = [self._pick(rng, needs_font) for _ in range(3 if mixed else 1)]
        bare_one = rng.random() < 0.3
        gap = rng.choice((0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 7))
        space = rng.choice((0, 2, 4, 6, 8, 8, 10, 10, 12, 14, 18, 26, 38))
        pitch = rng.choice((0, 0, 8, 15))
        scale = rng.uniform(0.75, 1.3) if rng.random() < 0.85 else rng.uniform(1.3, 1.7)
        widest = rng.choice((18, 20, 23, 2 * CAP, 2 * CAP))  # plates squeeze their M and W
        masks = []
        for line in lines:
            cells = []
            for character in (
                re.findall(rf"\{STACK}..|.", line) if STACK in line else clusters(line)
            ):
                typeface = rng.choice(typefaces)
                if character[0] == STACK:
                    cell = _stacked([rng.choice(typeface[letter]) for letter in character[1:]], rng)
                elif character == EMBLEM:
                    cell = np.pad(draw_emblem(rng), ((0, 0), (2, 2)))
                elif character == SERIF_ONE:
                    cell = _serif_one(rng.choice(typeface["I"]), rng)
                elif not is_readable(character[0]):
                    cell = _separator(character, space, rng)
                elif not character.isascii():
                    cell = rng.choice(self._other_glyphs(in_capitals(character)))
                elif character == "1" and bare_one:
                    cell = rng.choice(self._strokes)["I"][0]
                else:
                    cell = rng.choice(typeface.get(character) or typeface[character.upper()])
                if character in "MW" and cell.shape[1] > widest:
                    cell = cv2.resize(cell, (widest, HEIGHT))
                cells.append(cell)
            mask = np.zeros((HEIGHT, sum(c.shape[1] + gap + pitch for c in cells)), np.uint8)
            x = 0
            for cell in cells:
                pad = max(pitch - cell.shape[1], 0) // 2
                mask[:, x + pad : x + pad + cell.shape[1]] = cell
                x += cell.shape[1] + 2 * pad + gap
            mask = _trim(mask)
            masks.append(cv2.resize(mask, (max(round(mask.shape[1] * scale), 2), HEIGHT)))
        return masks


def _stacked(glyphs: Sequence[Grey], rng: Random) -> Grey:
    """Two letters, one over the other, in the place of one character."""
    width, tall = rng.randint(9, 14), CAP // 2 - 1
    cell = np.zeros((HEIGHT, width), np.uint8)
    for glyph, y in zip(glyphs, (TOP, TOP + CAP - tall), strict=True):
        wide = min(round(glyph.shape[1] * width / (0.6 * CAP)) + 1, width)
        small = cv2.resize(glyph[TOP : TOP + CAP], (wide, tall), interpolation=cv2.INTER_AREA)
        cell[y : y + tall, (width - wide) // 2 :][:, :wide] = small
    return cell


def _serif_one(stem: Grey, rng: Random) -> Grey:
    """A bar across the head and the foot of a typeface's I."""
    cell, thickness = np.pad(stem, ((0, 0), (3, 3))), rng.randint(3, 4)
    cell[TOP : TOP + thickness] = cell[TOP + CAP - thickness : TOP + CAP] = 255
    return cell


def draw_emblem(rng: Random) -> Grey:
    """A crest, a state's outline or a sticker, as an ink mask as tall as a line of text."""
    width, tall = rng.randint(7, 24), rng.randint(8, CAP)
    cell, level = np.zeros((HEIGHT, width), np.uint8), rng.randint(110, 255)
    middle, kind = (width // 2, TOP + CAP // 2), rng.random()
    if kind < 0.2:  # a maker's badge: strokes in a ring
        axes, pen = (width // 2 - 1, min(tall, width + 4) // 2), rng.randint(1, 2)
        cv2.ellipse(cell, middle, axes, 0, 0, 360, (level,), pen, cv2.LINE_AA)
        points = [
            [rng.uniform(-0.8, 0.8), rng.uniform(-0.8, 0.8)] for _ in range(rng.randint(3, 7))
        ]
        strokes = (middle + np.array(points) * axes).astype(np.int32)
        cv2.polylines(cell, [strokes], False, (level,), pen, cv2.LINE_AA)
        return cell
    if kind < 0.5:
        angles = np.sort([rng.uniform(0, 2 * np.pi) for _ in range(rng.randint(5, 12))])
        reach = np.array([[rng.uniform(0.4, 1)] for _ in angles]) * (width / 2, tall / 2)
        outline = middle + reach * np.stack([np.cos(angles), np.sin(angles)], axis=1)
        cv2.fillPoly(cell, [outline.astype(np.int32)], (level,), cv2.LINE_AA)
        return cell
    if kind < 0.75:
        cv2.ellipse(cell, middle, (width // 2, min(tall, width + 4) // 2), 0, 0, 360, (level,), -1)
    else:
        cell[middle[1] - tall // 2 : middle[1] + tall // 2] = level
    detail = np.array([rng.uniform(0.1, 1.3) for _ in range(35)], np.float32).reshape(7, 5)
    return np.minimum(cell * cv2.resize(detail, (width, HEIGHT)), 255).astype(np.uint8)


def _separator(character: str, space: int, rng: Random) -> Grey:
    cell = np.zeros((HEIGHT, space if character == " " else rng.randint(5, 10)), np.uint8)
    middle, base = TOP + CAP // 2, TOP + CAP
    if character == "-":
        cell[middle - 2 : middle + 2] = 255
    elif character == ".":
        cell[base - 4 : base, 1:5] = 255
    elif character == "·":
        cell[middle - 2 : middle + 2, 1:5] = 255
    elif character == ":":
        cell[base - 4 : base, 1:5] = cell[middle - 6 : middle - 2, 1:5] = 255
    elif character == "/":
        cv2.line(cell, (1, base), (cell.shape[1] - 2, TOP), (255,), 2)
    return cell
