"""Grey crops to plates. Every backend, and training's validation, runs this one pipeline."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np

from lpr.runtime.arrays import Grey, Quads
from lpr.runtime.pipeline.acceptance import (
    WHOLE_FROM,
    Judgement,
    Observation,
    has_hope,
    is_past_mending,
    judge,
    needs_second_look,
)
from lpr.runtime.pipeline.batching import in_batches
from lpr.runtime.pipeline.boxes import clipped
from lpr.runtime.pipeline.flags import Flags, as_flags
from lpr.runtime.pipeline.interlace import deinterlaced
from lpr.runtime.pipeline.network import Network, Run, as_batch
from lpr.runtime.pipeline.preprocess import lay_out_strip, stretch
from lpr.runtime.pipeline.rows import Rows, decode_rows, row_inputs
from lpr.runtime.pipeline.windows import window_around_rows
from lpr.runtime.results import Candidate, Plate, Row
from lpr.runtime.settings import ReaderSettings
from lpr.runtime.text.alphabet import Alphabet
from lpr.runtime.text.decoder import BestPath, Decoder
from lpr.runtime.text.grammar import Grammar

_TIGHT, _LOOSE = 0.4, 1.8
"""The second look's margins, as multiples of the crop filter's."""


class _View(NamedTuple):
    """One way to show a crop's text to the recogniser."""

    crop: Grey
    rows: Quads
    margins: float = 1.0
    negative: bool = False


class _Look(NamedTuple):
    """A view, the column at which each row ends in its strip, and what the recogniser said."""

    view: _View
    ends: list[int]
    path: BestPath
    flags: Flags | None


@dataclass(frozen=True)
class CropRead:
    """What was read in a crop, before any judgement of whether it is a plate."""

    seen: Observation
    rows: Quads
    last_steps: list[float]
    """For each row, the recogniser's step at which it ends."""
    paths: tuple[BestPath, ...]
    """The recogniser's output for each look. `Decoder.rank` can pool them with other frames'."""

    def row_texts(self) -> list[str]:
        """For each row, the characters from its part of the strip."""
        reading = self.seen.reading
        ends = [bisect_left(reading.begins, last_step) for last_step in self.last_steps]
        return [reading.candidates[0].text[start:end] for start, end in pairwise([0, *ends])]

    def as_plate(self, judgement: Judgement, shape: tuple[int, ...]) -> Plate:
        """In a picture of that shape."""
        reading = self.seen.reading
        best = reading.candidates[0]
        rows = [
            Row(text, tuple([(x, y) for x, y in quad]))
            for text, quad in zip(self.row_texts(), self.rows.tolist(), strict=True)
            if text
        ]
        xs, ys = zip(*[corner for row in rows for corner in row.corners], strict=True)
        box = clipped((min(xs), min(ys), max(xs), max(ys)), shape)
        real, right = judgement.is_plate * judgement.whole, judgement.right
        # The other candidates share what the first leaves.
        share = real * (1 - right) / max(1 - best.probability, 1e-9)
        rivals = [
            Candidate(rival.text, share * rival.probability) for rival in reading.candidates[1:]
        ]
        return Plate(
            best.text,
            real * right,
            tuple([real * max(confidence, right) for confidence in reading.char_confidences]),
            tuple(rows),
            box,
            (Candidate(best.text, real * right), *rivals),
            whole=judgement.whole >= WHOLE_FROM,
        )


@dataclass(frozen=True)
class Pipeline:
    """Holds no state between calls, so threads can share one."""

    rows: Network
    recognizer: Network
    decoder: Decoder
    plates: Network | None
    """The plate detector, which only frames need."""
    settings: ReaderSettings

    @classmethod
    def assemble(
        cls,
        networks: Mapping[str, Network],
        alphabet: Alphabet,
        decoder_kind: str,
        grammar: Grammar | None,
        settings: ReaderSettings = ReaderSettings(),
    ) -> "Pipeline":
        """From networks by role, whether they come from a bundle or are still in training."""
        decoder = Decoder(alphabet, grammar, decoder_kind, settings.decoder)
        return cls(
            networks["rows"], networks["recognizer"], decoder, networks.get("plates"), settings
        )

    def with_settings(self, settings: ReaderSettings) -> "Pipeline":
        decoder = replace(self.decoder, settings=settings.decoder)
        return replace(self, decoder=decoder, settings=settings)

    def wrapped(self, wrap: Callable[[str, Run], Run]) -> "Pipeline":
        """The same pipeline with each network's function replaced by `wrap(role, function)`."""
        return replace(
            self,
            rows=replace(self.rows, run=wrap("rows", self.rows.run)),
            recognizer=replace(self.recognizer, run=wrap("recognizer", self.recognizer.run)),
            plates=self.plates and replace(self.plates, run=wrap("plates", self.plates.run)),
        )

    def read(self, crops: Iterable[Grey], top_k: int = 1) -> Iterator[Plate | None]:
        """A result for each localised plate, taking them a batch at a time."""
        rules = self.settings.acceptance
        for batch in in_batches(crops):
            for crop, read in zip(batch, self._examine_batch(batch, top_k, 0.0, ()), strict=True):
                judgement = read and judge(read.seen, None, rules)
                yield read.as_plate(judgement, crop.shape) if read and judgement else None

    def examine(
        self,
        crops: Iterable[Grey],
        top_k: int = 1,
        min_fill: float = 0.0,
        detections: Iterable[float] | None = None,
    ) -> Iterator[CropRead | None]:
        """What each crop reads as. Text that spans under `min_fill` of its width is not read.

        `detections` is, for crops from a scene, the log-odds of a plate in each. One is then given
        up as soon as it has no hope of being accepted.
        """
        odds = iter(detections or ())
        for batch in in_batches(crops):
            yield from self._examine_batch(batch, top_k, min_fill, list(islice(odds, len(batch))))

    def _examine_batch(
        self, crops: Sequence[Grey], top_k: int, min_fill: float, detections: Sequence[float]
    ) -> list[CropRead | None]:
        rules, crops = self.settings.acceptance, [deinterlaced(crop) for crop in crops]

        def hopeful(i: int, rows: Rows, text_flags: Flags | None = None) -> bool:
            return not detections or has_hope(detections[i], rows, text_flags, rules)

        def worth_another(i: int, look: _Look) -> bool:
            rows, probability = found[i], look.path.probability
            flags = rows.flags, look.flags
            if detections and is_past_mending(detections[i], rows.score, flags, probability, rules):
                return False
            return needs_second_look(probability, rows.flags, rules)

        found = {
            i: rows
            for i, rows in enumerate(self._find_rows(crops))
            if rows
            and (not min_fill or np.ptp(rows.quads[..., 0]) >= min_fill * crops[i].shape[1])
            and hopeful(i, rows)
        }
        first = self._look([_View(crops[i], rows.quads) for i, rows in found.items()])
        looks = {
            i: [look]
            for i, look in zip(found, first, strict=True)
            if hopeful(i, found[i], look.flags)
        }
        unsure = [i for i, (look,) in looks.items() if worth_another(i, look)]
        if unsure and self.decoder.kind == "ctc":
            views = self._further_views([(crops[i], found[i].quads) for i in unsure])
            further = iter(self._look(list(chain(*views))))
            for i, own in zip(unsure, views, strict=True):
                looks[i] += islice(further, len(own))
        return [
            self._conclude(found[i], looks[i], top_k) if i in looks else None
            for i in range(len(crops))
        ]

    def _find_rows(self, crops: Sequence[Grey]) -> list[Rows | None]:
        maps = self.rows.run(row_inputs(self.rows, crops))
        return decode_rows(self.rows, maps, crops, self.settings)

    def _further_views(self, plates: Sequence[tuple[Grey, Quads]]) -> list[list[_View]]:
        """The second look. For each crop and its rows: other strips that hold the same text.

        Most misreads come from rows that are a little off, and the row detector does better on a
        level picture that the text fills. A negative, or other margins, move the remaining errors
        about, so that they are outvoted.
        """
        size = self.rows.height, self.rows.width
        windows = [window_around_rows(crop, rows, *size) for crop, rows in plates]
        again = self._find_rows([window.image for window in windows])
        views = []
        for (crop, rows), window, found in zip(plates, windows, again, strict=True):
            closer = window.in_frame(found.quads) if found else rows
            views.append(
                [
                    _View(crop, rows, margins=_TIGHT),
                    _View(crop, closer, negative=True),
                    _View(crop, closer, margins=_LOOSE),
                ]
            )
        return views

    def _look(self, views: Sequence[_View]) -> list[_Look]:
        if not views:
            return []
        strips, ends = zip(*map(self._lay_out, views), strict=True)
        outputs = self.recognizer.run(as_batch(strips))
        classes, steps = self.decoder.classes, outputs.shape[1]
        paths = self.decoder.best_paths(outputs[..., :classes])
        flags = as_flags(np.add.reduce(outputs[..., classes:], axis=1) / steps)
        return list(map(_Look, views, ends, paths, flags))

    def _lay_out(self, view: _View) -> tuple[Grey, list[int]]:
        """The recogniser's input, and the column at which each row ends in it."""
        height, width = self.recognizer.height, self.recognizer.width
        if self.decoder.kind != "ctc":  # a fixed-length recogniser reads the whole crop
            return stretch(view.crop, height, width), [width]
        quads = self.settings.crop_filter.enlarge(view.rows, view.margins)
        strip, ends = lay_out_strip(view.crop, quads, height, width)
        return 255 - strip if view.negative else strip, ends

    def _conclude(self, found: Rows, looks: Sequence[_Look], top_k: int) -> CropRead | None:
        paths = tuple([look.path for look in looks])
        if not (reading := self.decoder.rank(paths, top_k)):
            return None
        view, ends, path, flags = looks[reading.clearest]
        rows = view.rows
        if len(ends) < len(rows):  # they were read as one
            rows = np.concatenate([rows[:1, :2], rows[-1:, 2:]], axis=1)
        # A character is in the row that holds the middle of its first step.
        last_steps = [end * len(path.probs) / self.recognizer.width - 0.5 for end in ends]
        seen = Observation(reading, found.score, found.flags, flags)
        return CropRead(seen, rows, last_steps, paths)
