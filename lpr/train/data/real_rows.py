"""Where the rows of a labelled crop are. Labels give only its text, so the networks find them."""

from collections.abc import Iterator

import numpy as np

from lpr.dataset.labels import LabelledCrop
from lpr.dataset.metrics import edit_distance
from lpr.runtime.arrays import Grey, Quads
from lpr.runtime.pipeline.acceptance import CERTAIN
from lpr.runtime.pipeline.crop_filter import CropFilter
from lpr.runtime.pipeline.crops import CropRead, Pipeline
from lpr.runtime.pipeline.network import as_batch
from lpr.runtime.pipeline.preprocess import lay_out_strip, side_lengths
from lpr.runtime.text import ctc
from lpr.train.data.synthetic.sample import NO_ROWS, Sample, section

_REACHES = (0.4, 0.8, 1.3, 1.9)
"""In row heights: from half a character to a whole one beyond a wide space."""
_TIGHT = CropFilter(margin_x=0.12)
"""With so little margin, a row reads as its label only if it holds all of the text."""
_READS_AS_LABEL = 0.3
_COST_OF_REACH = 0.8
"""Of two rows that read about as well, this makes the shorter one win."""


def derive_rows(
    crop: LabelledCrop, image: Grey, read: CropRead | None, pipeline: Pipeline, tolerance: int
) -> Sample | None:
    """The crop with the rows of `read`, if their text is within `tolerance` edits of the label.

    Rows that read otherwise are first mended if they can be. Those are the crops that the row
    detector has most to learn from.
    """
    if not crop.text:
        return Sample(image, NO_ROWS, "", is_plate=False)
    if not read:
        return None
    plate = read.as_plate(CERTAIN, image.shape)  # the label says that it is one
    rows = np.array([row.corners for row in plate.rows], np.float32)
    if new := sum(c not in pipeline.decoder.alphabet.characters for c in crop.text):
        # The recogniser has yet to learn some of the label, so only the rest can agree.
        if edit_distance(plate.text, crop.text) > tolerance + new:
            return None
    elif plate.text != crop.text:
        near = edit_distance(plate.text, crop.text) <= min(tolerance, len(crop.text) // 2)
        if (mended := _mended(image, rows, crop.text, pipeline)) is not None:
            rows = mended
        elif not near or plate.text in crop.text:  # if in it, the rows stop short of its ends
            return None
    return Sample(image, rows, crop.text) if crop.rows in (None, len(rows)) else None


def _mended(image: Grey, rows: Quads, text: str, pipeline: Pipeline) -> Quads | None:
    reaches, variants = zip(*_variants(rows), strict=True)
    size = pipeline.recognizer.height, pipeline.recognizer.width
    strips = [lay_out_strip(image, _TIGHT.enlarge(variant), *size)[0] for variant in variants]
    outputs = pipeline.recognizer.run(as_batch(strips))
    labels = [pipeline.decoder.alphabet.encode(text)] * len(strips)
    fits = np.array(ctc.probabilities(outputs, labels))
    best = int((fits * np.exp(-_COST_OF_REACH * np.array(reaches))).argmax())
    return variants[best] if fits[best] >= _READS_AS_LABEL else None


def _variants(rows: Quads) -> Iterator[tuple[float, Quads]]:
    """The rows, or one of them alone, with one end of one reaching further; and by how far."""
    for kept in [rows, *rows[:, None]] if len(rows) > 1 else [rows]:
        yield 0.0, kept
        for i, quad in enumerate(kept):
            across, down = side_lengths(quad)
            for reach in _REACHES:
                share = reach * down / max(across, 1)
                for span in ((-share, 1.0), (0.0, 1 + share)):
                    variant = kept.copy()
                    variant[i] = section(quad, *span)
                    yield reach, variant
