"""Saving what lpr-read found in image files."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from lpr.runtime.io.annotation import Annotator
from lpr.runtime.io.crop_writer import CropWriter
from lpr.runtime.io.faults import Losses, OptionalWrite
from lpr.runtime.io.images import load_bgr
from lpr.runtime.pipeline.boxes import cut_out
from lpr.runtime.results import Plate


class PictureKeeper:
    """Saves annotated pictures and crops, where asked. What it cannot save is in `losses`."""

    def __init__(self, annotate: Path | None, save_crops: Path | None, localised: bool) -> None:
        self.losses, self._localised = Losses(), localised
        self._annotator = Annotator(annotate) if annotate else None
        self._crop_writer = CropWriter(save_crops) if save_crops else None
        self._picture_guard = OptionalWrite(str(annotate), "pictures", self.losses)
        self._crop_guard = OptionalWrite(str(save_crops), "crops", self.losses)

    def keep(self, source: str, plates: Sequence[Plate]) -> None:
        pixels = cache(partial(load_bgr, source))
        if self._annotator:
            with self._picture_guard:
                self._annotator.save_picture(Path(source).stem, pixels(), plates)
        if not self._crop_writer:
            return
        if self._localised and not plates:
            with self._crop_guard:
                self._crop_writer.add(pixels(), "", 0.0, source)
        for plate in plates:
            with self._crop_guard:
                crop = pixels() if self._localised else cut_out(pixels(), plate.box)
                self._crop_writer.add(crop, plate.text, plate.confidence, source)
