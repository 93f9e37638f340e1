"""Timing readers side by side, from decoded BGR arrays to text."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice, pairwise
from typing import Any

import numpy as np

from lpr.runtime.arrays import Array
from lpr.runtime.images import load_grey
from lpr.runtime.pipeline import Pipeline, Run

STAGES = ("prepare", "EAST", "NMS, filter, straighten", "CRNN", "decode")
_ROUNDS = 10
_WARM_UP = 4


@dataclass(frozen=True)
class Contender:
    name: str
    read: Callable[[Sequence[Array]], object]
    """Returns with its results on the host, so any device has been synchronised."""
    pipeline: Pipeline | None = None
    """Given if its stages can be timed."""
    start_up: str | None = None
    """Python that defines `read` in a fresh process."""


def time_together(
    contenders: Sequence[Contender], images: Sequence[Array], batch: int, plates: int
) -> list[dict[str, Any]]:
    """Each reads the same `plates` crops. They take turns, so drift in the machine falls on all."""
    supply = cycle(images)
    calls = max(plates // batch // _ROUNDS, 1)
    rounds = [[list(islice(supply, batch)) for _ in range(calls)] for _ in range(_ROUNDS)]
    times: list[list[float]] = [[] for _ in contenders]
    for contender in contenders:
        for _ in range(_WARM_UP):
            contender.read(rounds[0][0])
    for batches in rounds:
        for contender, taken in zip(contenders, times, strict=True):
            for crops in batches:
                start = time.perf_counter()
                contender.read(crops)
                taken.append(1000 * (time.perf_counter() - start))
    sample = [crops for batches in rounds[:3] for crops in batches]
    return [
        {
            "name": contender.name,
            "batch": batch,
            "calls": len(taken),
            **{f"p{p}_ms": float(np.percentile(taken, p)) for p in (50, 95, 99)},
            "plates_per_second": 1000 * batch * len(taken) / sum(taken),
            "stages_ms": _time_stages(contender.pipeline, sample) if contender.pipeline else None,
        }
        for contender, taken in zip(contenders, times, strict=True)
    ]


def _time_stages(pipeline: Pipeline, batches: Sequence[Sequence[Array]]) -> dict[str, float] | None:
    """The median of each stage, in a pass of its own so that the clocks cost the totals nothing."""
    marks: list[float] = []

    def clocked(_role: str, run: Run) -> Run:
        def timed(images: Array) -> Array:
            marks.append(time.perf_counter())
            outputs = run(images)
            marks.append(time.perf_counter())
            return outputs

        return timed

    watched, spans = pipeline.wrapped(clocked), []
    for crops in batches:
        marks[:] = [time.perf_counter()]
        list(watched.read(map(load_grey, crops)))
        marks.append(time.perf_counter())
        if len(marks) == len(STAGES) + 1:  # fewer when no crop had a row to read
            spans.append([1000 * (end - start) for start, end in pairwise(marks)])
    return dict(zip(STAGES, np.median(spans, axis=0).tolist(), strict=True)) if spans else None
