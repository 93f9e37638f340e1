"""Whole synthetic photographs of plates."""

import math
from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np

from lpr.runtime.text.grammar import Format, Grammar
from lpr.train.data.synthetic.backdrops import Backdrops
from lpr.train.data.synthetic.camera import degrade, detail_size, frame, random_turn, text_height
from lpr.train.data.synthetic.lettering import Lettering
from lpr.train.data.synthetic.numbers import EMBLEM, WORLD, Numbers, draw_free_form
from lpr.train.data.synthetic.plates import render_plate
from lpr.train.data.synthetic.sample import NO_ROWS, Sample
from lpr.train.data.synthetic.signs import render_sign
from lpr.train.data.synthetic.wear import weathered

HOME_SHARE = 0.33
"""Of plates, in the region's formats. With more, the recogniser reads formats and not glyphs."""

_WORLD_SHARE = 0.4
"""Of the other plates, in some country's format. The rest are in none."""
_DISTANT = 0.07
"""Of pictures, with characters only 5 to 8 pixels tall."""
_PRISTINE = 0.04
"""Of pictures, left undegraded, so that a sharp one is not taken for a caption."""


def _on_wide_ground(sample: Sample) -> Sample:
    image = np.pad(sample.image, 30, constant_values=float(np.median(sample.image)))
    return replace(sample, image=image, rows=sample.rows + 30)


class Generator:
    """Draws plates of one region, plates in no format at all, and things that are not plates."""

    def __init__(
        self, lettering: Lettering, backdrops: Backdrops, formats: Sequence[Format] | None = None
    ) -> None:
        """`formats` are the region's: by default Malaysia's, and if empty the world's."""
        self.home_share = HOME_SHARE
        self.lettering, self.backdrops = lettering, backdrops
        self._world = Numbers(Grammar(WORLD).formats)
        formats = Grammar("my").formats if formats is None else formats
        self._home = Numbers(formats, lettering.can_set) if formats else self._world

    def clean_plate(self, rng: Random, two_row_share: float) -> Sample:
        if rng.random() < self.home_share:
            number, kind = self._home.draw(rng)
        else:
            abroad = rng.random() < _WORLD_SHARE
            number, kind = self._world.draw(rng) if abroad else draw_free_form(rng)
        if kind == "american" and rng.random() < 0.3:  # the state's outline parts the groups
            number = number.replace(" ", EMBLEM, 1) if EMBLEM not in number else number
        return render_plate(number, kind, rng.random() < two_row_share, self.lettering, rng)

    def plate(self, rng: Random, two_row_share: float = 0.3) -> Sample:
        clean = weathered(self.clean_plate(rng, two_row_share), rng)
        if rng.random() < 0.05:  # letters stuck straight on a bumper
            clean = _on_wide_ground(clean)
        return self._photograph(clean, rng, strength=1.0, turn=random_turn(rng))

    def sign(self, rng: Random) -> Sample:
        """Lettering that is no plate. A camera's caption is level, and no lens has blurred it."""
        caption = rng.random() < 0.4
        sign = render_sign(self.lettering, caption, rng)
        if rng.random() < 0.25:  # with no board or bar of its own
            sign = _on_wide_ground(sign)
        return self._photograph(sign, rng, 0.05 if caption else rng.uniform(0.1, 1), turn=0.0)

    def _photograph(self, clean: Sample, rng: Random, strength: float, turn: float) -> Sample:
        smallest = min(8.5 * text_height(clean.rows) / detail_size(clean), 30)
        text_px = math.exp(rng.uniform(math.log(smallest), math.log(30)))
        if rng.random() < _DISTANT:  # so few pixels leave no room for other defects
            text_px, strength = smallest * rng.uniform(0.62, 1), 0.6 * strength
        crop = frame(clean, rng, text_px, self.backdrops, strength, turn)
        if rng.random() < _PRISTINE:
            return crop
        return replace(crop, image=degrade(crop.image, detail_size(crop), rng, strength))

    def decoy(self, rng: Random) -> Sample:
        image = self.backdrops.draw_decoy(self.lettering, rng)
        return Sample(degrade(image, rng.uniform(5, 20), rng), NO_ROWS, "", is_plate=False)
