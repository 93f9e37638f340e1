"""Connectionist temporal classification: from a probability for each step to labels.

`probs` is steps x classes, and class 0 is the blank.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from operator import eq

import numpy as np

from lpr.runtime.arrays import Array

ALPHABET = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"

Labels = tuple[int, ...]


def encode(text: str, alphabet: str) -> Labels:
    return tuple(alphabet.index(character) + 1 for character in text)


def spell(labels: Sequence[int], alphabet: str) -> str:
    return "".join([alphabet[label - 1] for label in labels])


def greedy(probs: Array) -> tuple[Labels, list[int]]:
    """The labels on the best path, and the step at which each begins."""
    path = [0, *probs.argmax(axis=1).tolist()]
    begins = [step for step, label in enumerate(path[1:]) if label and label != path[step]]
    return tuple([path[step + 1] for step in begins]), begins


@lru_cache(maxsize=512)
def _moves(repeats: tuple[bool, ...]) -> Array:
    """Which state may follow which. A path may skip the blank between two different labels."""
    count = 2 * len(repeats) + 1
    moves = np.eye(count) + np.eye(count, k=1)
    for i in range(1, len(repeats)):
        moves[2 * i - 1, 2 * i + 1] = not repeats[i]
    return moves


def _transitions(probs: Array, labels: Labels) -> Array:
    """Steps x from x to: the odds of each move between the states blank, label, blank, ..."""
    states = [0] * (2 * len(labels) + 1)
    states[1::2] = labels
    moves = _moves(tuple(map(eq, labels, (0, *labels))))
    return probs.take(states, axis=1).astype(np.float64)[:, None] * moves


def probability(probs: Array, labels: Labels) -> float:
    """The sum over every path that spells `labels`: the product of the steps' matrices."""
    matrices = _transitions(probs, labels)
    mass, matrices = matrices[0, 0], matrices[1:]
    while len(matrices):  # multiplied in pairs, which halves them at each call
        if len(matrices) % 2:
            mass, matrices = mass @ matrices[0], matrices[1:]
        matrices = matrices[::2] @ matrices[1::2]
    return min(sum(mass[-2:].tolist()), 1.0)


def align(probs: Array, labels: Labels) -> list[int]:
    """The step at which each label begins, on the best path that spells them."""
    matrices = _transitions(probs, labels)
    mass, came_from = matrices[0, 0], []
    for matrix in matrices[1:]:
        routes = mass[:, None] * matrix
        came_from.append(routes.argmax(axis=0))
        mass = routes.max(axis=0)
    path = [max(range(len(mass))[-2:], key=mass.__getitem__)]
    for previous in reversed(came_from):
        path.insert(0, int(previous[path[0]]))
    return [path.index(2 * i + 1) for i in range(len(labels))]


def character_confidences(probs: Array, labels: Labels, begins: Sequence[int]) -> list[float]:
    """For each label, the lesser of the odds that it is within a step, and is no other."""
    odds, last, confidences = probs.item, len(probs) - 1, []
    for label, step in zip(labels, begins, strict=True):
        own = odds(step, label)
        before = odds(step - 1, label) if step else 0.0
        after = odds(step + 1, label) if step < last else 0.0
        confidences.append(min(before + own + after, own / max(1 - odds(step, 0), own, 1e-9), 1.0))
    return confidences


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
