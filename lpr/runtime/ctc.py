"""Connectionist temporal classification: from a probability for each step to labels.

`probs` is steps x classes, and class 0 is the blank.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from lpr.runtime.arrays import Array

ALPHABET = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
MAX_STEPS = 32
_FLOOR = 1e-9
"""To the power of MAX_STEPS, this must still fit a float64."""

Labels = tuple[int, ...]


def encode(text: str, alphabet: str) -> Labels:
    return tuple(alphabet.index(character) + 1 for character in text)


def spell(labels: Sequence[int], alphabet: str) -> str:
    return "".join([alphabet[label - 1] for label in labels])


def greedy(probs: Array) -> tuple[Labels, list[int]]:
    """The labels on the best path, and the step at which each begins."""
    path = probs.argmax(axis=1)
    begins = path != 0
    begins[1:] &= path[1:] != path[:-1]
    return tuple(path[begins].tolist()), np.flatnonzero(begins).tolist()


def _lattice(probs: Array, labels: Labels, combine: np.ufunc) -> tuple[Array, Array]:
    """The mass in each state (blank, label, blank, ...) after each step, and what enters it.

    `combine` is add for all paths, or maximum for the best. Staying in a state only multiplies,
    so dividing by the running product turns the recursion over steps into one accumulation.
    """
    states = np.zeros(2 * len(labels) + 1, np.intp)
    states[1::2] = labels
    stay = np.ones((len(states), len(probs) + 1))
    np.cumprod(np.maximum(probs.T[states], _FLOOR), axis=1, dtype=np.float64, out=stay[:, 1:])
    mass = np.zeros_like(stay)
    entering = np.zeros((len(states), len(probs)))
    mass[0] = stay[0]
    for s in range(1, len(states)):
        inflow = mass[s - 1, :-1]
        if s & 1 and s > 1 and labels[s >> 1] != labels[(s >> 1) - 1]:
            inflow = combine(inflow, mass[s - 2, :-1])
        np.divide(inflow, stay[s, :-1], out=entering[s])
        np.multiply(combine.accumulate(entering[s]), stay[s, 1:], out=mass[s, 1:])
    return mass, entering


def probability(probs: Array, labels: Labels) -> float:
    """The sum over every path that spells `labels`."""
    mass, _ = _lattice(probs, labels, np.add)
    return min(float(mass[-2:, -1].sum()), 1.0)


def align(probs: Array, labels: Labels) -> list[int]:
    """The step at which each label begins, on the best path that spells them."""
    mass, entering = _lattice(probs, labels, np.maximum)
    state, end, begins = len(mass) - 1, len(probs), []
    if labels and mass[-2, -1] > mass[-1, -1]:
        state -= 1
    while state > 0:
        end = int(entering[state, :end].argmax())
        if state & 1:
            begins.append(end)
            differs = state > 1 and labels[state >> 1] != labels[(state >> 1) - 1]
            if differs and mass[state - 2, end] > mass[state - 1, end]:
                state -= 1
        state -= 1
    return begins[::-1]


def character_confidences(probs: Array, labels: Labels, begins: Sequence[int]) -> Array:
    """For each label, the lesser of the odds that something is there and that it is this."""
    around = np.add.outer(begins, (-1, 0, 1))
    inside = (around >= 0) & (around < len(probs))
    around *= inside
    own = (probs[around, np.array(labels)[:, None]] * inside).sum(axis=1)
    share = probs[begins, labels] / np.maximum(probs[begins, 1:].sum(axis=1), _FLOOR)
    return np.minimum(np.minimum(own, share), 1.0)


def beam_search(probs: Array, width: int, cutoff: float) -> dict[Labels, float]:
    """Prefix beam search: the likeliest label sequences, each with the mass of the paths kept.

    Classes under `cutoff` at a step are not followed, so the masses are lower bounds.
    """
    options: list[list[tuple[int, float]]] = [[] for _ in probs]
    steps, classes = np.nonzero(probs >= cutoff)
    for step, label, p in zip(
        steps.tolist(), classes.tolist(), probs[steps, classes].tolist(), strict=True
    ):
        options[step].append((label, p))

    beams: list[tuple[Labels, list[float]]] = [((), [1.0, 0.0])]  # ending in blank, in a label
    for choices in options:
        grown: defaultdict[Labels, list[float]] = defaultdict(lambda: [0.0, 0.0])
        for prefix, (after_blank, after_label) in beams:
            for label, p in choices:
                if not label:
                    grown[prefix][0] += (after_blank + after_label) * p
                elif prefix and prefix[-1] == label:
                    if after_label:
                        grown[prefix][1] += after_label * p
                    if after_blank:
                        grown[(*prefix, label)][1] += after_blank * p
                else:
                    grown[(*prefix, label)][1] += (after_blank + after_label) * p
        beams = list(grown.items())
        if len(beams) > width:
            beams.sort(key=lambda beam: beam[1][0] + beam[1][1], reverse=True)
            del beams[width:]
    return {prefix: sum(masses) for prefix, masses in beams}
