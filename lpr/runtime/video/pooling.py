"""Reading a plate from all of its track at once, where no frame gave it clearly."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lpr.runtime.pipeline.crops import Pipeline
from lpr.runtime.results import Candidate
from lpr.runtime.text import ctc
from lpr.runtime.text.alphabet import Labels
from lpr.runtime.text.decoder import BestPath, Decoder
from lpr.runtime.video.stacking import stacked
from lpr.runtime.video.voting import CANDIDATES, Sighting, Vote

_MOST_READS = 10
"""The best of a track's. More would add time, and little else."""
_STACK_SHARE = 0.35
"""The say of the stacked crops' read. The frames share the rest."""
_STACKED_WEIGHT = 3
"""A small plate's read from a stack counts as this many from single frames."""
_FLOOR = 1e-6
"""Added to a likelihood, so that one spoilt frame cannot veto a text."""
_BEAM_WIDTH, _BEAM_CUTOFF, _RIVALS = 8, 0.01, 4
"""Each read proposes this many texts, beside those that it plainly spells."""


def pool(pipeline: Pipeline, sightings: Iterable[Sighting], result: Vote) -> Vote:
    """`result`, or a vote for the text that the recogniser's outputs support better together."""
    decoder = pipeline.decoder
    usable = [(_weight(s), s.evidence) for s in sightings if s.evidence and s.whole == result.whole]
    usable = sorted(usable, key=lambda pair: pair[0], reverse=True)[:_MOST_READS]
    if len(usable) < 2 or decoder.kind != "ctc":
        return result
    reads = [evidence.paths for _, evidence in usable]
    shares = [weight / sum(weight for weight, _ in usable) for weight, _ in usable]
    stack = stacked([evidence.cutout for _, evidence in usable])
    if stack is not None and (read := next(pipeline.examine([stack]))):
        reads.append(read.paths)
        shares = [*((1 - _STACK_SHARE) * share for share in shares), _STACK_SHARE]
    voted = [decoder.alphabet.encode(candidate.text) for candidate in result.candidates]
    ranked = _TrackDecoder(**vars(decoder), reads=reads, shares=shares).best_texts(voted)
    if ranked[0].text == result.text:
        return result
    # The frames disagree with it, so it claims no more than their own choice did.
    scale = min(result.confidence / ranked[0].probability, 1.0)
    candidates = tuple(Candidate(c.text, scale * c.probability) for c in ranked)
    return replace(result, candidates=candidates, clear_reads=0)


def _weight(sighting: Sighting) -> float:
    """Nearer views count for much more, and confident ones for a little more."""
    plate = sighting.plate
    frames = _STACKED_WEIGHT if sighting.evidence and sighting.evidence.is_stack else 1
    return frames * (plate.box[2] - plate.box[0]) ** 2 * (plate.confidence + 0.05) ** 0.5


@dataclass(frozen=True)
class _TrackDecoder(Decoder):
    """A text's likelihood is its geometric mean over several reads, and the region weighs it.

    So it must be possible in every frame, and yet a fault that they share counts only once.
    """

    reads: Sequence[Sequence[BestPath]] = ()
    shares: Sequence[float] = ()

    def best_texts(self, proposed: Iterable[Labels]) -> list[Candidate]:
        texts = set(proposed)
        for paths in self.reads:
            clearest = max(paths, key=lambda path: path.probability)
            found = ctc.beam_search(clearest.probs, _BEAM_WIDTH, _BEAM_CUTOFF)
            texts.update(sorted(found, key=found.__getitem__)[-_RIVALS:])
            texts.update(path.labels for path in paths)
        likelihoods = self._likelihoods((), sorted(texts - {()}))
        weights = self._weigh((), likelihoods)
        total = sum(weights.values())
        best = sorted(weights, key=weights.__getitem__, reverse=True)[:CANDIDATES]
        return [Candidate(self.alphabet.decode(labels), weights[labels] / total) for labels in best]

    def _likelihoods(self, views: Sequence[BestPath], texts: list[Labels]) -> dict[Labels, float]:
        each = [[*Decoder._likelihoods(self, paths, texts).values()] for paths in self.reads]
        means = np.exp(np.array(self.shares) @ np.log(np.array(each) + _FLOOR))
        return dict(zip(texts, means.tolist(), strict=True))
