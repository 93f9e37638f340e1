"""Finding the layers that INT8 hurts, to leave them in float."""

import logging
from collections.abc import Callable, Sequence

Layer = tuple[str, str]
"""A network's role, and a convolution's name in its graph."""

log = logging.getLogger(__name__)


def layers_to_keep_in_float(
    layers: Sequence[Layer],
    drop_with: Callable[[Sequence[Layer]], float],
    harm_of: Callable[[Layer], float],
    max_drop: float,
) -> list[Layer]:
    """The most harmful layers, as few as bring the drop within `max_drop`.

    `drop_with` gives the accuracy lost with just those layers in INT8. `harm_of` ranks single
    layers by a finer measure, since one alone seldom changes a read.
    """
    if (drop := drop_with(layers)) <= max_drop:
        return []
    log.info("INT8 loses %.2f points; trying its %d layers one by one", drop, len(layers))
    ranked = sorted(layers, key=harm_of, reverse=True)
    for count in range(1, len(ranked)):
        drop = drop_with(ranked[count:])
        log.info("also %s %s in float: %.2f points lost", *ranked[count - 1], drop)
        if drop <= max_drop:
            return ranked[:count]
    return ranked
