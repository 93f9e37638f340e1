"""Several reads of one plate to one text, by character confidence."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from lpr.runtime.pipeline.boxes import Box
from lpr.runtime.results import Candidate, Plate
from lpr.runtime.settings import TrackerSettings
from lpr.runtime.text.decoder import BestPath
from lpr.runtime.video.stacking import Cutout

CANDIDATES = 5
_LEAST_WEIGHT = 0.02
"""Added to each read's squared confidence, so that hopeless reads still have a vote among them."""
_STACK_WEIGHT = 0.25
"""A read from a stack of frames is never clear, and must not drown the reads that are."""
_PARTIAL_CONFIDENCE = 0.49
"""The most that a partial read counts for: its text is likelier than not to lack a character."""


@dataclass(frozen=True)
class Evidence:
    """What a read was made from."""

    paths: tuple[BestPath, ...]
    """The recogniser's output for each view of the plate."""
    cutout: Cutout
    is_stack: bool = False
    """Whether it was several frames, laid over each other."""


@dataclass(frozen=True)
class Sighting:
    """One read of a tracked plate."""

    plate: Plate
    weight: float
    """Its say in the vote. Near and confident views count for most."""
    whole: bool
    clear: bool
    """Whether it is whole, and confident enough to count by itself."""
    evidence: Evidence | None = None

    @classmethod
    def of(
        cls, plate: Plate, bounds: Box, settings: TrackerSettings, evidence: Evidence | None = None
    ) -> "Sighting":
        """`bounds` is the part searched. At its edge, even a confident read may lack characters."""
        x0, y0, x1, y1 = plate.box
        room = min(x0 - bounds[0], bounds[2] - x1)
        inside = room > settings.edge_pixels + settings.edge_share * (x1 - x0)
        whole = plate.whole and inside and y0 > bounds[1] and y1 < bounds[3]
        weight = (y1 - y0 + 1) * (_LEAST_WEIGHT + plate.confidence**2)
        weight *= _STACK_WEIGHT if evidence and evidence.is_stack else 1
        return cls(plate, weight, whole, whole and plate.confidence >= settings.sure_at, evidence)

    @property
    def confidence(self) -> float:
        return min(self.plate.confidence, 1.0 if self.whole else _PARTIAL_CONFIDENCE)


@dataclass(frozen=True)
class Vote:
    candidates: tuple[Candidate, ...]
    whole: bool
    """Whether whole reads gave it."""
    reads: int
    """Sightings that gave the winning text."""
    clear_reads: int
    """The clear ones among them."""

    @property
    def text(self) -> str:
        return self.candidates[0].text

    @property
    def confidence(self) -> float:
        return self.candidates[0].probability


def vote(sightings: Sequence[Sighting]) -> Vote:
    """Frames of one plate share their errors, so evidence is averaged and never multiplied.

    Reads of the same length support a character at each position. A text's confidence is its
    weakest character's support, as a share of all the weight. The best character at each position
    makes a candidate too, so the winner may be a text that no frame gave.

    Partial reads vote only if there is no whole one.
    """
    sightings = [sighting for sighting in sightings if sighting.whole] or sightings
    total = sum(sighting.weight for sighting in sightings)
    support: defaultdict[tuple[int, int], defaultdict[str, float]] = defaultdict(
        lambda: defaultdict(float)
    )
    for sighting in sightings:
        plate, share = sighting.plate, sighting.weight / total
        most = 1.0 if sighting.whole else sighting.confidence
        for i, (character, p) in enumerate(zip(plate.text, plate.char_confidences, strict=True)):
            support[len(plate.text), i][character] += share * min(p, most)
    texts = {sighting.plate.text for sighting in sightings}
    for length in {len(text) for text in texts}:
        tallies = (support[length, i] for i in range(length))
        texts.add("".join(max(tally, key=tally.__getitem__) for tally in tallies))
    scores = {text: min(support[len(text), i][c] for i, c in enumerate(text)) for text in texts}
    ranked = sorted(scores, key=lambda text: (-scores[text], text))[:CANDIDATES]
    scale = max(math.fsum(scores.values()), 1.0)  # fsum, because a set's order varies by process
    agreeing = [sighting for sighting in sightings if sighting.plate.text == ranked[0]]
    return Vote(
        candidates=tuple(Candidate(text, scores[text] / scale) for text in ranked),
        whole=sightings[0].whole,
        reads=len(agreeing),
        clear_reads=sum(sighting.clear for sighting in agreeing),
    )
