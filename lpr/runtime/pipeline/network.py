"""A network as the pipeline sees it: a function on arrays, whichever backend runs it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lpr.runtime.arrays import Array, Grey

Run = Callable[[Array], Array]
SIZE_STEP = 32
"""The plate detector halves its maps five times, and they must come out whole."""


@dataclass(frozen=True)
class Network:
    """Maps uint8 pictures, batch x height x width x 1, to one float32 array."""

    run: Run
    height: int
    width: int
    any_size: bool = False
    """Whether it also takes smaller pictures, whose sides are multiples of SIZE_STEP."""


def as_batch(images: Sequence[Grey]) -> Array:
    return np.array(images)[..., None]
