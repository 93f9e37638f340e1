"""How close reads are to their labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_FOLD = str.maketrans("OI", "01")


def fold(text: str) -> str:
    """O as 0 and I as 1, for labels that do not tell them apart."""
    return text.translate(_FOLD)


def edit_distance(a: str, b: str) -> int:
    previous = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        current = [i]
        for j, y in enumerate(b):
            current.append(min(previous[j] + (x != y), previous[j + 1] + 1, current[j] + 1))
        previous = current
    return previous[-1]


@dataclass(frozen=True)
class Score:
    plates: int
    correct: int
    accuracy: float
    interval: tuple[float, float]
    """95%, over vehicles: crops of one plate number are not independent."""
    character_accuracy: float
    mean_edit_distance: float


def score_reads(labels: Sequence[str], reads: Sequence[str]) -> Score:
    distances = np.array([edit_distance(a, b) for a, b in zip(labels, reads, strict=True)])
    right = distances == 0
    return Score(
        plates=len(labels),
        correct=int(right.sum()),
        accuracy=float(right.mean()),
        interval=_interval(labels, right.tolist()),
        character_accuracy=max(1 - float(distances.sum()) / max(sum(map(len, labels)), 1), 0.0),
        mean_edit_distance=float(distances.mean()),
    )


def _interval(labels: Sequence[str], right: Sequence[bool]) -> tuple[float, float]:
    """Wilson's interval, at the sample size that the spread between vehicles is worth."""
    _, vehicle = np.unique(
        [label or f"#{i}" for i, label in enumerate(labels)], return_inverse=True
    )
    p, sizes = float(np.mean(right)), np.bincount(vehicle)
    variance = float(((np.bincount(vehicle, right) - p * sizes) ** 2).sum()) / len(labels) ** 2
    n = min(p * (1 - p) / variance, len(labels)) if variance > 1e-12 else len(sizes)
    z2 = 1.96**2
    centre, reach = p + z2 / (2 * n), (z2 * (p * (1 - p) / n + z2 / (4 * n * n))) ** 0.5
    return max((centre - reach) / (1 + z2 / n), 0.0), min((centre + reach) / (1 + z2 / n), 1.0)
