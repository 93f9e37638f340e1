"""The recogniser's output to ranked texts, with the region's grammar as a prior."""

from dataclasses import dataclass

import numpy as np

from lpr.runtime import ctc, slots
from lpr.runtime.arrays import Array
from lpr.runtime.grammar import Grammar
from lpr.runtime.results import Candidate

CLEAR = 0.9
"""A greedy read this probable stands, whatever the grammar thinks of it."""
GRAMMAR_ODDS = 8.0
"""How much likelier a text is, before looking, for having one of the region's formats."""
MAX_TOP_K = 100
SCHEMES = {"ctc": ctc, "slots": slots}
"""How each kind of output spells a text."""
_CONTENDERS = 5
_HOPELESS = 0.002


@dataclass(frozen=True)
class Reading:
    candidates: tuple[Candidate, ...]
    begins: list[int]
    """The step at which each character of the first candidate begins."""
    char_confidences: tuple[float, ...]


@dataclass(frozen=True)
class Decoder:
    alphabet: str
    grammar: Grammar | None = None
    kind: str = "ctc"
    floor: float = 0.0
    """Rivals that need a label less likely than this are not looked for."""

    def decode(self, probs: Array, top_k: int = 1) -> Reading | None:
        """None when the likeliest text is the empty one. `top_k` never changes the first."""
        scheme = SCHEMES[self.kind]
        path, begins = scheme.greedy(probs)
        likelihoods = {path: scheme.probability(probs, path)}
        odds = {path: 1.0}
        if _HOPELESS < likelihoods[path] < CLEAR:
            found = scheme.beam_search(probs, width=12, cutoff=5e-3)
            for labels in sorted(found, key=lambda k: -found[k] * self._odds(k))[:_CONTENDERS]:
                if labels not in likelihoods:
                    likelihoods[labels] = scheme.probability(probs, labels)
            odds = {labels: self._odds(labels) for labels in likelihoods}
        # Bayes' rule, in which every text that was not weighed keeps odds of 1.
        total = 1 + sum(likelihoods[labels] * (odds[labels] - 1) for labels in odds)
        posterior = {labels: likelihoods[labels] * odds[labels] / total for labels in odds}
        best = max(posterior, key=posterior.__getitem__)
        if not best:
            return None
        if top_k > 1 and 1 - posterior[best] >= self.floor:
            # Enough of the likeliest cells for the best path, its shifts, and each rival.
            cells = min(len(probs) + 2 * len(best) + 4 * top_k, probs.size)
            cutoff = max(float(np.partition(probs, -cells, axis=None)[-cells]), self.floor, 1e-12)
            for labels in scheme.beam_search(probs, 2 * top_k + 2, cutoff):
                if labels not in posterior:
                    posterior[labels] = scheme.probability(probs, labels) / total

        others = sorted(posterior.keys() - {best, ()}, key=lambda k: (-posterior[k], k))
        candidates = tuple(
            Candidate(ctc.spell(labels, self.alphabet), min(posterior[labels], posterior[best]))
            for labels in [best, *others[: top_k - 1]]
        )
        if best != path:
            begins = scheme.align(probs, best)
        each = scheme.character_confidences(probs, best, begins)
        return Reading(candidates, begins, tuple([max(p, posterior[best]) for p in each]))

    def _odds(self, labels: ctc.Labels) -> float:
        fits = self.grammar and self.grammar.accepts(ctc.spell(labels, self.alphabet))
        return GRAMMAR_ODDS if fits else 1.0
