"""Saving what lpr-read found in image files."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from lpr.runtime.arrays import Array
from lpr.runtime.io.annotation import Annotator
from lpr.runtime.io.crop_writer import CropWriter, Draft
from lpr.runtime.io.drafts import drafts_of, unread_among
from lpr.runtime.io.faults import Losses, OptionalWrite
from lpr.runtime.io.images import load_bgr
from lpr.runtime.pipeline.boxes import Box, clipped, shifted
from lpr.runtime.reader import PlateReader
from lpr.runtime.results import Plate


class PictureKeeper:
    """Saves annotated pictures and crops, where asked. What it cannot save is in `losses`."""

    def __init__(
        self,
        reader: PlateReader,
        annotate: Path | None,
        crops: CropWriter | None,
        localised: bool,
        roi: Box | None,
    ) -> None:
        self.losses, self._reader, self._localised, self._roi = Losses(), reader, localised, roi
        self._annotator, self._crops = Annotator(annotate) if annotate else None, crops
        self._picture_guard = OptionalWrite(str(annotate), "pictures", self.losses)
        self._crop_guard = OptionalWrite(str(crops and crops.folder), "crops", self.losses)

    def keep(self, source: str, plates: Sequence[Plate], min_confidence: float) -> None:
        """Plates under `min_confidence` are not drawn, but are saved: training needs them most."""
        pixels = cache(partial(load_bgr, source))
        if self._annotator:
            with self._picture_guard:
                shown = [plate for plate in plates if plate.confidence >= min_confidence]
                self._annotator.save_picture(Path(source).stem, pixels(), shown)
        if self._crops:
            with self._crop_guard:
                self._save(self._crops, source, pixels(), drafts_of(plates))

    def close(self) -> None:
        if self._crops:
            with self._crop_guard:
                self._crops.close()

    def _save(self, writer: CropWriter, source: str, pixels: Array, drafts: list[Draft]) -> None:
        if self._localised:
            writer.add_crop(pixels, drafts[0] if drafts else Draft(), source)
            return
        if self._roi:  # plates outside it have no box, so the frame is only what was searched
            x0, y0, x1, y1 = clipped(self._roi, pixels.shape)
            pixels = pixels[y0:y1, x0:x1]
            drafts = [d._replace(box=d.box and shifted(d.box, -x0, -y0)) for d in drafts]
        writer.add_frame(pixels, drafts + unread_among(self._reader.detect(pixels), drafts), source)
